"""Complete rows, weighted by the inverse of their estimated chance of being complete."""

from numbers import Real
from typing import ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval

from fairmiss.encoding import Encoder
from fairmiss.estimators.constraints import Constraints
from fairmiss.imputers.base import Rows
from fairmiss.imputers.predictors import label_and_group
from fairmiss.imputers.simple import DropImputer
from fairmiss.models.logistic import Logistic

BUILT_IN = {"weighted": {"class": "WeightedImputer"}}


class WeightedImputer(DropImputer):
    """As `DropImputer`, and `weights_` makes the complete rows stand for all the training rows.

    The chance of being complete is a logistic regression on the label `y`, the group `sensitive_features`, their
    product, and the columns that have no holes. No row weighs more than `max_weight` times a row of average chance, so
    that a few rows cannot decide a fit. Complete rows' weights average 1, and the others' are 0. Rows to predict take
    the weighted means and modes.
    """

    _parameter_constraints: ClassVar[Constraints] = {"max_weight": [Interval(Real, 1, None, closed="left")]}
    uses_labels = True
    uses_groups = ("fit",)

    def __init__(self, max_weight: float = 100.0) -> None:
        self.max_weight = max_weight

    def _learn(self, rows: Rows) -> None:
        super()._learn(rows)
        is_complete = self.training_rows(rows.values)
        if is_complete.all():
            return
        chances = self._chances(rows, is_complete)[is_complete]
        weights = 1 / np.maximum(chances, is_complete.mean() / self.max_weight)
        weights /= weights.mean()
        self.weights_ = np.zeros(len(is_complete))
        self.weights_[is_complete] = weights
        for position, column in enumerate(rows.values[is_complete].T):
            if self.is_categorical_[position]:
                self.statistics_[position] = np.bincount(column.astype(int), weights).argmax()
            else:
                self.statistics_[position] = np.average(column, weights=weights)

    def _chances(self, rows: Rows, is_complete: np.ndarray) -> np.ndarray:
        is_whole = ~np.isnan(rows.values).any(axis=0)
        table = np.hstack([rows.values[:, is_whole], label_and_group(rows)])
        if not table.size:
            return np.full(len(table), is_complete.mean())
        is_categorical = np.pad(self.is_categorical_[is_whole], (0, table.shape[1] - is_whole.sum()))
        X = Encoder(table, is_categorical).encode(table, allow_sparse=True)
        return Logistic(max_iter=1000).fit(X, is_complete).predict_proba(X)[:, 1]
