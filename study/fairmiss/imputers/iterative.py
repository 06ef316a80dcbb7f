"""Chained regressions (van Buuren and Groothuis-Oudshoorn 2011), each hole taking its predicted value."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import linalg
from sklearn.utils import gen_batches

from fairmiss.columnwise import column_sums
from fairmiss.encoding import Encoder
from fairmiss.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, Constraints
from fairmiss.imputers.base import Imputer, Rows, filled_with, holes_by_column, to_predict, typical_values
from fairmiss.imputers.regressions import Design, Moments, widened

BUILT_IN = {"iterative": {"class": "IterativeImputer"}}
#: Rows times levels, scored at once.
_MOST_SCORES = 4_000_000


class _Regression(NamedTuple):
    """A number is the linear score. A category is the level with the highest score."""

    column: int
    own: slice
    slopes: np.ndarray
    intercept: np.ndarray
    levels: np.ndarray | None = None

    def predict(self, X: Any) -> np.ndarray:
        slopes = widened(self.slopes, self.own)
        if self.levels is None:
            return X @ slopes + self.intercept
        batches = gen_batches(X.shape[0], _MOST_SCORES // len(self.levels))
        best = [(X[rows] @ slopes + self.intercept).argmax(axis=1) for rows in batches]
        return self.levels[np.concatenate(best)]


class IterativeImputer(Imputer):
    """Starts from means and modes, then predicts each incomplete column from all the others, in rounds.

    Numbers use ridge regression and categories linear discriminant analysis, with the penalty `alpha` on standardised
    and one-hot columns. Rounds end after `max_iter`, or when no category changes and no number moves by `tol` standard
    deviations. New rows go through the same regressions in the same order.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "max_iter": COUNT,
        "tol": NON_NEGATIVE,
        "alpha": POSITIVE,
    }

    def __init__(self, max_iter: int = 10, tol: float = 1e-3, alpha: float = 1.0) -> None:
        self.max_iter = max_iter
        self.tol = tol
        self.alpha = alpha

    def _learn(self, rows: Rows) -> list[np.ndarray]:
        self.statistics_ = typical_values(rows.values, self.is_categorical_)
        self.encoder_ = Encoder(rows.values, self.is_categorical_)
        design = Design(self.encoder_, filled_with(rows.values, self.statistics_))
        self.seen_levels_ = {column: np.unique(design.table[:, column]) for column in self.encoder_.levels}
        self.moments_ = Moments.of(design.X)
        self.complete_ = np.flatnonzero(~np.isnan(column_sums(rows.values))).tolist()
        targets = to_predict(rows.values)

        self.sequence_: list[_Regression] = []
        self.n_iter_ = 0
        # With one incomplete column, a second round would repeat the first.
        while self.n_iter_ < (self.max_iter if len(targets) > 1 else 1):
            self.n_iter_ += 1
            if max((self._refit(design, *target) for target in targets.items()), default=0) < self.tol:
                break
        return [design.table]

    def _refit(self, design: Design, column: int, holed: np.ndarray) -> float:
        """Regress a column on the others where it is observed, refill it, and return how far it moved."""
        X = design.rows(holed)
        observed = self.moments_.without(X)
        self.sequence_.append(self._regress(column, observed))
        predicted = self.sequence_[-1].predict(X)
        move = np.abs(predicted - design.table[holed, column]).max() / self.encoder_.scales[column]
        design.refill(column, holed, predicted)
        design.update(self.moments_, observed, column, holed)
        return float(move)

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        design = Design(self.encoder_, filled_with(rows.values, self.statistics_))
        targets = holes_by_column(rows.values)
        newly_holed = [self._regress(column, self.moments_) for column in self.complete_ if column in targets]
        for regression in [*self.sequence_, *newly_holed]:
            if (holed := targets.get(regression.column)) is not None:
                design.refill(regression.column, holed, regression.predict(design.rows(holed)))
        return [design.table]

    def _regress(self, column: int, moments: Moments) -> _Regression:
        own = self.encoder_.columns(column)
        means, scatter, cross = moments.normal_equations(own, self.alpha)
        if column not in self.seen_levels_:
            scale = np.nan_to_num(self.encoder_.scales[column], posinf=0)
            slopes = linalg.solve(scatter, cross[:, 0], assume_a="pos")
            intercept = self.statistics_[column] + scale * (moments.sums[own][0] / moments.rows - means @ slopes)
            return _Regression(column, own, scale * slopes, intercept)

        levels, counts = self.seen_levels_[column], moments.sums[own]
        if len(levels) == 1:
            return _Regression(column, own, cross, np.zeros(1), levels)
        if len(levels) == 2:  # The first level has no column of its own.
            counts, cross = np.append(moments.rows - counts, counts), np.hstack([-cross, cross])
        centres = cross / counts
        slopes = linalg.solve(scatter - centres @ cross.T, centres, assume_a="pos") * moments.rows
        intercepts = np.log(counts) - means @ slopes - (centres * slopes).sum(axis=0) / 2
        return _Regression(column, own, slopes, intercepts, levels)
