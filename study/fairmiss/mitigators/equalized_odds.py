"""Equalized odds by post-processing (Hardt, Price and Srebro 2016)."""

from itertools import combinations, product
from typing import Any, ClassVar

import numpy as np

from fairmiss.estimators.constraints import Constraints
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators.base import ratio
from fairmiss.mitigators.postprocessing import HOLDING_OUT, PostProcessor

BUILT_IN = {"equalized_odds": {"class": "EqualizedOdds", "stage": "post", "decides": True}}
_UNCHANGED = np.array([0.0, 1.0, 0.0, 1.0])
_TOLERANCE = 1e-9


class EqualizedOdds(PostProcessor):
    """Overturns a classifier's decisions at random, so that the groups have the same true and false positive rates.

    Of the chances that do so, it takes those with the best balanced accuracy, summed over the groups, as AIF360 does.
    But it never overturns most of the decisions. It gives decisions alone, so its probabilities are 0 or 1.

    Parameters
    ----------
    estimator : the classifier.
    holdout : the share of the rows that is kept from the classifier, to learn the chances on.
    folds : if given, they are learnt on cross-validated scores instead, and the classifier gets every row.
    random_state : seed of the split and of the rows' coins, and of the classifier if it has none.

    Attributes
    ----------
    chances_ : the chance of being selected, by group and by the classifier's decision.
    estimator_ : the fitted classifier.
    """

    _parameter_constraints: ClassVar[Constraints] = {**HOLDING_OUT}

    def __init__(
        self, estimator: Any = None, *, holdout: float = 0.3, folds: int | None = None, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.holdout = holdout
        self.folds = folds
        self.random_state = random_state

    def _learn(self, rows: Rows, scores: np.ndarray) -> None:
        rates = ratio(rows.totals(scores > 0.5), rows.totals())
        # What each of the four chances adds to its group's false and true positive rates.
        effects = np.stack([1 - rates, rates], axis=1).reshape(4, 2).T
        gaps = (effects * [1, 1, -1, -1])[~np.isnan(rates).any(axis=0)]  # A rate with no rows constrains nothing.
        shares = np.stack([rows.totals(scores <= 0.5), rows.totals(scores > 0.5)], axis=1).reshape(4, 2)
        shares /= shares.sum()
        gains = shares @ [-1, 1] if np.isnan(rates).any() else effects[1] - effects[0]
        corners = _corners(gaps)
        # Where a group's decisions are no better than chance, a sliver of gain can lie in turning nearly all of them
        # round. One of the two constant rules always changes half at most. A tie goes to the least change.
        changes, sizes = abs(corners - _UNCHANGED), shares.sum(axis=1)
        merits = corners @ gains - _TOLERANCE * changes @ (sizes + 1e-3)  # Even a chance that no row has stays.
        merits[changes @ sizes > 0.5 + _TOLERANCE] = -np.inf
        self.chances_ = corners[merits.argmax()].reshape(2, 2)

    def _adjust(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        return (self._coins(X, groups) < self.chances_[groups, (scores > 0.5).astype(int)]).astype(float)


def _corners(gaps: np.ndarray) -> np.ndarray:
    """The corners of that part of the unit cube where `gaps @ x = 0`.

    At each of them at least two chances are 0 or 1. Trying them all is quicker than starting a solver.
    """
    corners = [np.array(list(product([0.0, 1.0], repeat=4)))]
    for free in map(list, [*combinations(range(4), 1), *combinations(range(4), 2)] if len(gaps) else []):
        points = corners[0][~corners[0][:, free].any(axis=1)]
        points[:, free] = np.linalg.lstsq(gaps[:, free], -gaps @ points.T)[0].T
        corners.append(points)
    points = np.clip(np.concatenate(corners), 0, 1)
    return points[(abs(points @ gaps.T) < _TOLERANCE).all(axis=1)]
