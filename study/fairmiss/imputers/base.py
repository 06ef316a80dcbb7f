"""What all imputers share: they work on a coded table, and DataFrames are coded on the way in and out."""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fairmiss.columnwise import column_sums, columns_of, holed_columns, observed_values
from fairmiss.estimators.constraints import Constraints


class Rows(NamedTuple):
    """All that an imputer is told. Rows to fill come without labels, so no imputer can see a test label."""

    values: np.ndarray
    #: A row's random draws depend on its number, and not on the other rows.
    numbers: np.ndarray
    #: Codes from 0, and -1 for a group that training never saw. None unless the imputer has `uses_groups`.
    groups: np.ndarray | None
    #: None unless these are training rows and the imputer has `uses_labels`.
    labels: np.ndarray | None = None

    def uniforms(self, *seeds: int) -> np.ndarray:
        """One number for each row."""
        return np.random.default_rng(seeds).random(self.numbers.max(initial=0) + 1)[self.numbers]


def typical_values(table: np.ndarray, is_categorical: np.ndarray, centre: Any = None) -> np.ndarray:
    """Each column's mean or other `centre`, or its mode for a category. A column with no values gets 0, and is kept."""
    typical = column_sums(table) / max(len(table), 1)
    for position, seen in observed_values(table, is_categorical | np.isnan(typical) | bool(centre)):
        find = _mode if is_categorical[position] else centre or np.mean
        typical[position] = find(seen) if len(seen) else 0
    return typical


def _mode(codes: np.ndarray) -> float:
    return float(np.bincount(codes.astype(int)).argmax())


def filled_with(table: np.ndarray, values: np.ndarray) -> np.ndarray:
    """A copy with each hole at its column's value."""
    filled, holes = table.copy(), np.flatnonzero(np.isnan(table))
    filled.ravel()[holes] = values[holes % table.shape[1]]
    return filled


def holes_by_column(table: np.ndarray) -> dict[int, np.ndarray]:
    """The rows that lack a value, for each column that has any. The columns with fewest come first."""
    holed = holed_columns(table)
    found = zip(holed.tolist(), (np.flatnonzero(np.isnan(each)) for each in columns_of(table, holed)), strict=True)
    return dict(sorted(found, key=lambda item: len(item[1])))


def to_predict(table: np.ndarray) -> dict[int, np.ndarray]:
    """The same, without the columns that have no value to learn from."""
    return {column: rows for column, rows in holes_by_column(table).items() if len(rows) < len(table)}


def commonest(votes: np.ndarray) -> np.ndarray:
    """Each row's commonest value, and of those that tie the first."""
    counts = np.transpose([(votes == candidate[:, None]).sum(axis=1) for candidate in votes.T])
    return votes[np.arange(len(votes)), counts.argmax(axis=1)]


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills the holes of a DataFrame or of a float array, and returns the same kind.

    A DataFrame's columns that are not numbers are categories. `fit`'s `categorical` marks others, which in an array
    must hold codes from 0. A category is always filled with one of its levels.

    After `fit`, the output has the input's columns `kept_`, then the numeric columns named in `added_`. `weights_` is
    None, or a weight for each training row.
    """

    _parameter_constraints: ClassVar[Constraints] = {}
    uses_labels: ClassVar[bool] = False
    #: Where `sensitive_features` must be given: "fit", "transform", both or neither.
    uses_groups: ClassVar[tuple[str, ...]] = ()

    def fit(self, X: Any, y: Any = None, *, categorical: Any = None, sensitive_features: Any = None) -> Self:
        self._learn(self._training(X, y, categorical, sensitive_features))
        return self

    def transform(self, X: Any, *, sensitive_features: Any = None) -> Any:
        return self.completions(X, sensitive_features=sensitive_features)[0]

    def fit_transform(self, X: Any, y: Any = None, *, categorical: Any = None, sensitive_features: Any = None) -> Any:
        return self.fit_completions(X, y, categorical=categorical, sensitive_features=sensitive_features)[0]

    def fit_completions(
        self, X: Any, y: Any = None, *, categorical: Any = None, sensitive_features: Any = None, row_numbers: Any = None
    ) -> list[Any]:
        """As `fit_transform`, but a list with each of the completed tables. Most imputers make one."""
        rows = self._training(X, y, categorical, sensitive_features, row_numbers)
        tables = self._learn(rows) or self._fill(rows._replace(labels=None))
        return [self._like(X, rows.values, table) for table in tables]

    def completions(self, X: Any, *, sensitive_features: Any = None, row_numbers: Any = None) -> list[Any]:
        """As `transform`, with one table for each of `fit_completions`. `row_numbers` default to 0, 1, 2 and so on."""
        check_is_fitted(self)
        rows = self._rows(self._coded(X, reset=False), row_numbers, sensitive_features, "transform")
        return [self._like(X, rows.values, table) for table in self._fill(rows)]

    def training_rows(self, table: Any) -> np.ndarray:
        """Which of the training rows a model should be fitted on."""
        return np.ones(len(table), bool)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = super().get_feature_names_out(input_features)
        return np.array([*names[self.kept_], *(pattern.format(*names) for pattern in self.added_)], object)

    def _learn(self, rows: Rows) -> list[np.ndarray] | None:
        """Where learning fills the training rows on the way, it returns those completed tables."""
        raise NotImplementedError

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        """The completed tables, as copies."""
        raise NotImplementedError

    def _training(self, X: Any, y: Any, categorical: Any, groups: Any, row_numbers: Any = None) -> Rows:
        self._validate_params()
        self.levels_: dict[int, pd.Index] = {}
        marked = np.asarray([] if categorical is None else categorical)
        if isinstance(X, pd.DataFrame):
            is_text = np.array([dtype.kind not in "iuf" for dtype in X.dtypes], bool)
            if marked.size:
                is_text[marked if marked.dtype.kind in "biu" else [X.columns.get_loc(name) for name in marked]] = True
            marked = np.flatnonzero(is_text)
            self.levels_ = {position: pd.factorize(X.iloc[:, position], sort=True)[1] for position in marked.tolist()}
        table = self._coded(X, reset=True)
        self.is_categorical_ = np.zeros(table.shape[1], bool)
        self.is_categorical_[marked if marked.size else []] = True
        codes = table[:, self.is_categorical_]
        if (codes < 0).any() or (codes > np.floor(codes)).any():
            raise ValueError("In an array, a categorical column holds codes 0, 1, 2 and so on. Or give a DataFrame.")
        self.kept_ = np.arange(table.shape[1])
        self.weights_: np.ndarray | None = None
        #: In a name, "{2}" stands for the name of the input's column 2.
        self.added_: list[str] = []
        if self.uses_groups:
            self.groups_ = pd.Index(pd.unique(self._one_a_row(groups, "sensitive_features", len(table)))).sort_values()
        labels = self._one_a_row(y, "y", len(table)) if self.uses_labels else None
        return self._rows(table, row_numbers, groups, "fit")._replace(labels=labels)

    def _rows(self, table: np.ndarray, numbers: Any, groups: Any, step: str) -> Rows:
        codes = None
        if step in self.uses_groups:
            codes = self.groups_.get_indexer(self._one_a_row(groups, "sensitive_features", len(table)))
        return Rows(table, np.arange(len(table)) if numbers is None else np.asarray(numbers), codes)

    def _one_a_row(self, given: Any, name: str, rows: int) -> np.ndarray:
        values = np.asarray(given)
        if values.shape not in ((rows,), (rows, 1)) or pd.isna(values).any():
            raise ValueError(f"{type(self).__name__} needs {name}: one value for each of {rows:,} rows, with no holes.")
        return values.ravel()

    def _coded(self, X: Any, reset: bool) -> np.ndarray:
        if isinstance(X, pd.DataFrame):
            X = X.copy()
            for position, levels in self.levels_.items():
                cells = X.iloc[:, position]
                codes = levels.get_indexer(cells)
                # A level that training never saw is not a hole.
                X.isetitem(position, np.where(cells.isna(), np.nan, np.where(codes < 0, len(levels), codes)))
        table = validate_data(self, X, reset=reset, dtype=float, ensure_all_finite=False)
        if np.isinf(table).any():  # Where there are holes, scikit-learn's check takes ten times as long.
            raise ValueError("X holds infinity. Make it a hole, or a number.")
        return table

    def _like(self, X: Any, table: np.ndarray, filled: np.ndarray) -> Any:
        if not isinstance(X, pd.DataFrame):
            return filled
        names = [*X.columns[self.kept_], *self.get_feature_names_out()[len(self.kept_) :]]
        frame = pd.DataFrame(filled, index=X.index, columns=names)
        for place, position in enumerate(self.kept_.tolist()):
            if (levels := self.levels_.get(position)) is None:
                continue
            cells = X.iloc[:, position].astype(object).to_numpy(copy=True)
            was_filled = np.isnan(table[:, position]) & ~np.isnan(filled[:, place])
            if len(levels):
                cells[was_filled] = levels.take(filled[was_filled, place].astype(int))
            if isinstance(dtype := X.dtypes.iloc[position], pd.CategoricalDtype):
                cells = pd.Categorical(cells, dtype.categories.union(list(levels), sort=False), dtype.ordered)
            frame.isetitem(place, pd.Series(cells, X.index).infer_objects())
        return frame

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = self.uses_labels
        return tags
