"""Calibrated equalized odds (Pleiss, Raghavan, Wu, Kleinberg and Weinberger 2017)."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import StrOptions

from fairmiss.estimators.constraints import Constraints
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators.base import ratio
from fairmiss.mitigators.postprocessing import HOLDING_OUT, PostProcessor

BUILT_IN = {
    "calibrated_equalized_odds": {
        "class": "CalibratedEqualizedOdds",
        "stage": "post",
        "settings": [{"cost_constraint": ["fnr", "fpr", "weighted"]}],
    }
}


class CalibratedEqualizedOdds(PostProcessor):
    """Gives some rows of the better served group its base rate as their score, until the groups' costs are equal.

    That keeps calibrated scores calibrated. A group's generalised false positive rate is the mean score of its
    unfavourable rows, and its false negative rate is the mean of `1 - score` over its favourable rows.

    Parameters
    ----------
    estimator : the classifier.
    cost_constraint : "fnr", "fpr", or "weighted" for both, each weighted by its class's share of the group.
    holdout : the share of the rows that is kept from the classifier, to learn the mixing rates on.
    folds : if given, they are learnt on cross-validated scores instead, and the classifier gets every row.
    random_state : seed of the split and of the rows' coins, and of the classifier if it has none.

    Attributes
    ----------
    mix_rates_ : each group's chance of being given its base rate.
    base_rates_ : each group's share of favourable labels.
    estimator_ : the fitted classifier.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **HOLDING_OUT,
        "cost_constraint": [StrOptions({"fnr", "fpr", "weighted"})],
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        cost_constraint: str = "fnr",
        holdout: float = 0.3,
        folds: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.cost_constraint = cost_constraint
        self.holdout = holdout
        self.folds = folds
        self.random_state = random_state

    def _learn(self, rows: Rows, scores: np.ndarray) -> None:
        totals = rows.totals()
        self.base_rates_ = ratio(totals[:, 1], totals.sum(axis=1))
        costs, trivial_costs = self._costs(rows, scores), self._costs(rows, self.base_rates_[rows.groups])
        # Where a cost is undefined, or the base rate would not raise it, the scores stay.
        self.mix_rates_ = np.clip(np.nan_to_num(ratio(costs[::-1] - costs, trivial_costs - costs)), 0, 1)

    def _costs(self, rows: Rows, scores: np.ndarray) -> np.ndarray:
        errors, totals = rows.totals(abs(rows.y - scores)), rows.totals()
        if self.cost_constraint == "weighted":
            return ratio(errors.sum(axis=1), totals.sum(axis=1))
        return ratio(errors, totals)[:, int(self.cost_constraint == "fnr")]

    def _adjust(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        return np.where(self._coins(X, groups) < self.mix_rates_[groups], self.base_rates_[groups], scores)
