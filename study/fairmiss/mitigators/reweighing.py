"""Reweighing (Kamiran and Calders 2012)."""

from typing import Any, ClassVar

import numpy as np

from fairmiss.estimators.constraints import WRAPPING, Constraints
from fairmiss.estimators.delegating import favorable_score, fit_copy
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators.base import Wrapper, ratio

BUILT_IN = {"reweighing": {"class": "Reweighing", "stage": "pre"}}


class Reweighing(Wrapper):
    """Trains a classifier on rows weighted so that the label is independent of the group.

    A row's weight is multiplied by `P(group) P(label) / P(group, label)`.

    Parameters
    ----------
    estimator : the classifier. If it takes no weights, it gets a resample in proportion to them.
    random_state : seed of that resample, and of the classifier if it has none.

    Attributes
    ----------
    factors_ : the multipliers, by group and label. NaN where there are no such rows.
    estimator_ : the fitted classifier.
    """

    _parameter_constraints: ClassVar[Constraints] = {**WRAPPING}

    def __init__(self, estimator: Any = None, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        totals = rows.totals()
        self.factors_ = ratio(np.outer(totals.sum(axis=1), totals.sum(axis=0)) / totals.sum(), totals)
        weights = rows.weights * self.factors_[rows.groups, rows.y]
        self.estimator_ = fit_copy(self._inner(), rows._replace(given_weights=weights), generator)

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        return favorable_score(self.estimator_, X, groups)
