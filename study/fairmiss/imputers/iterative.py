"""Chained regressions (van Buuren and Groothuis-Oudshoorn 2011), each hole taking its predicted value."""

from numbers import Integral, Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import linalg
from sklearn.utils._param_validation import Interval
from sklearn.utils.extmath import safe_sparse_dot

from fairmiss.imputers.base import Imputer, typical_values
from fairmiss.stages.encoding import Encoder


class _Moments(NamedTuple):
    """Of some encoded rows. They are all that the regressions need, and a few rows' share is quick to swap."""

    rows: int
    sums: np.ndarray
    products: np.ndarray

    def plus(self, other: "_Moments", sign: int = 1) -> "_Moments":
        return _Moments(
            self.rows + sign * other.rows, self.sums + sign * other.sums, self.products + sign * other.products
        )


class _Regression(NamedTuple):
    """A number is the linear score. A category is the level with the highest score."""

    column: int
    coefficients: np.ndarray
    intercept: np.ndarray
    levels: np.ndarray | None = None

    def predict(self, X: Any) -> np.ndarray:
        scores = X @ self.coefficients + self.intercept
        return scores if self.levels is None else self.levels[scores.argmax(axis=1)]


class IterativeImputer(Imputer):
    """Starts from means and modes, then predicts each incomplete column from all the others, in rounds.

    Numbers use ridge regression and categories linear discriminant analysis, with the penalty `alpha` on standardised
    and one-hot columns. Rounds end after `max_iter`, or when no category changes and no number moves by `tol` standard
    deviations. New rows go through the same regressions in the same order.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
        "alpha": [Interval(Real, 0, None, closed="neither")],
    }

    def __init__(self, max_iter: int = 10, tol: float = 1e-3, alpha: float = 1.0) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.alpha = alpha

    def _learn(self, table: np.ndarray) -> None:
        holes = np.isnan(table)
        self.statistics_ = typical_values(table, self.is_categorical_)
        self.encoder_ = Encoder(table, self.is_categorical_)
        filled = np.where(holes, self.statistics_, table)
        self.seen_levels_ = {column: np.unique(filled[:, column]) for column in self.encoder_.levels}
        self.moments_ = self._moments(self._encode(filled))
        self.complete_ = np.flatnonzero(~holes.any(axis=0)).tolist()
        counts = holes.sum(axis=0)
        targets = [column for column in np.argsort(counts, kind="stable") if 0 < counts[column] < len(table)]

        self.sequence_: list[_Regression] = []
        self.n_iter_ = 0
        # With one incomplete column, a second round would repeat the first.
        while self.n_iter_ < (self.max_iter if len(targets) > 1 else 1):
            self.n_iter_ += 1
            largest_move = max((self._refit(filled, holes[:, column], column) for column in targets), default=0)
            if largest_move < self.tol:
                break

    def _refit(self, filled: np.ndarray, rows: np.ndarray, column: int) -> float:
        """Regress a column on the others where it is observed, refill it, and return how far it moved."""
        holed = filled[rows]
        X = self._encode(holed)
        observed = self.moments_.plus(self._moments(X), sign=-1)
        self.sequence_.append(self._regress(column, observed))
        predicted = self.sequence_[-1].predict(X)
        move = np.abs(predicted - holed[:, column]).max() / self.encoder_.scales[column]
        filled[rows, column] = holed[:, column] = predicted
        self.moments_ = observed.plus(self._moments(self._encode(holed)))
        return float(move)

    def _fill(self, table: np.ndarray) -> np.ndarray:
        holes = np.isnan(table)
        filled = np.where(holes, self.statistics_, table)
        newly_holed = [self._regress(column, self.moments_) for column in self.complete_ if holes[:, column].any()]
        for regression in [*self.sequence_, *newly_holed]:
            rows = holes[:, regression.column]
            if rows.any():
                filled[rows, regression.column] = regression.predict(self._encode(filled[rows]))
        return filled

    def _encode(self, filled: np.ndarray) -> Any:
        return self.encoder_.encode(filled, allow_sparse=True)

    @staticmethod
    def _moments(X: Any) -> _Moments:
        return _Moments(X.shape[0], np.asarray(X.sum(axis=0)).ravel(), safe_sparse_dot(X.T, X, dense_output=True))

    def _regress(self, column: int, moments: _Moments) -> _Regression:
        own = slice(*self.encoder_.starts[column : column + 2])
        means = moments.sums / moments.rows
        scatter = moments.products - np.outer(moments.sums, means)
        cross = scatter[:, own].copy()
        # With its own rows and columns zeroed, the target gets a coefficient of 0.
        cross[own] = scatter[own] = scatter[:, own] = 0
        scatter[np.diag_indices_from(scatter)] += self.alpha

        if column not in self.seen_levels_:
            scale = np.nan_to_num(self.encoder_.scales[column], posinf=0)
            slopes = linalg.solve(scatter, cross[:, 0], assume_a="pos")
            intercept = self.statistics_[column] + scale * (means[own][0] - means @ slopes)
            return _Regression(column, scale * slopes, intercept)

        levels, counts = self.seen_levels_[column], moments.sums[own]
        if len(levels) == 1:
            return _Regression(column, cross, np.zeros(1), levels)
        if len(levels) == 2:  # The first level has no column of its own.
            counts, cross = np.append(moments.rows - counts, counts), np.hstack([-cross, cross])
        centres = cross / counts
        slopes = linalg.solve(scatter - centres @ cross.T, centres, assume_a="pos") * moments.rows
        intercepts = np.log(counts) - means @ slopes - (centres * slopes).sum(axis=0) / 2
        return _Regression(column, slopes, intercepts, levels)
