"""What all imputers share: they work on a coded table, and DataFrames are coded on the way in and out."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data


def typical_values(table: np.ndarray, is_categorical: np.ndarray, centre: Any = np.mean) -> np.ndarray:
    """Each column's centre, or its mode for a category. A column with no values gets 0, and is kept."""
    typical = np.zeros(table.shape[1])
    for position, column in enumerate(table.T):
        seen = column[~np.isnan(column)]
        if len(seen):
            typical[position] = np.bincount(seen.astype(int)).argmax() if is_categorical[position] else centre(seen)
    return typical


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills the holes of a DataFrame or of a float array, and returns the same kind.

    A DataFrame's columns that are not numbers are categories. In an array, `fit`'s `categorical` marks the columns that
    hold codes from 0. A category is always filled with one of its levels.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {}

    def fit(self, X: Any, y: Any = None, *, categorical: Any = None) -> Self:
        self._validate_params()
        self.levels_: dict[int, pd.Index] = {}
        if isinstance(X, pd.DataFrame):
            texts = [position for position, dtype in enumerate(X.dtypes) if dtype.kind not in "iuf"]
            self.levels_ = {position: pd.factorize(X.iloc[:, position], sort=True)[1] for position in texts}
        table = self._coded(X, reset=True)
        self.is_categorical_ = np.zeros(table.shape[1], bool)
        self.is_categorical_[list(self.levels_) if categorical is None else categorical] = True
        self._learn(table)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        table = self._coded(X, reset=False)
        filled = self._fill(table)
        return self._as_frame(X, np.isnan(table), filled) if isinstance(X, pd.DataFrame) else filled

    def training_rows(self, table: np.ndarray) -> np.ndarray:
        """Which of the training rows a model should be fitted on."""
        return np.ones(len(table), bool)

    def _learn(self, table: np.ndarray) -> None:
        raise NotImplementedError

    def _fill(self, table: np.ndarray) -> np.ndarray:
        """A copy with no holes. It may have further numeric columns after the table's own."""
        raise NotImplementedError

    def _coded(self, X: Any, reset: bool) -> np.ndarray:
        if isinstance(X, pd.DataFrame):
            X = X.copy()
            for position, levels in self.levels_.items():
                cells = X.iloc[:, position]
                codes = levels.get_indexer(cells)
                # A level that training never saw is not a hole.
                X.isetitem(position, np.where(cells.isna(), np.nan, np.where(codes < 0, len(levels), codes)))
        return validate_data(self, X, reset=reset, dtype=float, ensure_all_finite="allow-nan")

    def _as_frame(self, X: pd.DataFrame, holes: np.ndarray, filled: np.ndarray) -> pd.DataFrame:
        frame = pd.DataFrame(filled, index=X.index, columns=[*X.columns, *self.get_feature_names_out()[X.shape[1] :]])
        for position, levels in self.levels_.items():
            cells = X.iloc[:, position].astype(object).to_numpy(copy=True)
            if len(levels):
                cells[holes[:, position]] = levels.take(filled[holes[:, position], position].astype(int))
            is_category = isinstance(X.dtypes.iloc[position], pd.CategoricalDtype)
            frame.isetitem(position, pd.Series(cells, X.index, "category" if is_category else None).infer_objects())
        return frame

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
