"""The meta fair classifier (Celis, Huang, Keswani and Vishnoi 2018), on AIF360's Gaussian model of the rows."""

from typing import Any, ClassVar

import numpy as np
from scipy.special import softmax
from sklearn.utils._param_validation import StrOptions

from fairmiss.estimators.constraints import POSITIVE, SEEDED, SHARE, Constraints
from fairmiss.estimators.grouped import GroupClassifier
from fairmiss.estimators.matrices import LeastSquares, linear
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators.base import ratio
from fairmiss.mitigators.thresholds import even_steps, recentre

BUILT_IN = {
    "metafair": {
        "class": "MetaFair",
        "stage": "in",
        "sparse": True,
        "decides": True,
        "settings": [{"tau": [0.8, 0.9, 1.0]}],
    }
}
#: Group and label, in the order of `Rows.cells`.
_CELLS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
_SLOPES, _THRESHOLDS = 61, 200
#: A ratio of counts is rarely exactly 1, so `tau` is met to within this.
_SLACK = 0.01
#: Where the group is one of the columns, it has no variance left.
_LEAST_VARIANCE = 1e-9


class MetaFair(GroupClassifier):
    """The most accurate classifier whose lower rate in the two groups is at least `tau` times the higher.

    The paper shows that such a classifier thresholds the chance of the favourable label, shifted by multiples of the
    chance of each group. Here it selects where `P(y = 1 | x) - slope * P(group 1 | x)` is above a threshold, and
    slope and threshold are searched for on the training rows. It needs no group to predict.

    Parameters
    ----------
    tau : the least ratio. If nothing meets it, the classifier that comes nearest is taken.
    type : the rate: "sr" for selection, or "fdr" for false discovery.
    alpha : the ridge penalty of the Gaussian model.
    random_state : unused, since the fit is not random.

    Attributes
    ----------
    slope_ : as above.
    ratio_ : the ratio reached on the training rows. NaN if they define none.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "tau": SHARE,
        "type": [StrOptions({"sr", "fdr"})],
        "alpha": POSITIVE,
        **SEEDED,
    }

    def __init__(self, *, tau: float = 0.95, type: str = "sr", alpha: float = 1.0, random_state: Any = None) -> None:
        self.tau = tau
        self.type = type
        self.alpha = alpha
        self.random_state = random_state

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        # Under a joint Gaussian, group and label given x are Gaussian about their regressions on x.
        regression, targets = LeastSquares(rows.X, rows.weights, self.alpha), np.column_stack([rows.groups, rows.y])
        self._coef = np.column_stack([regression.regress(target) for target in targets.T])
        residuals = targets - linear(regression.X, self._coef)
        covariance = residuals.T * rows.weights @ residuals / rows.weights.sum()
        self._precision = np.linalg.inv(covariance + _LEAST_VARIANCE * np.eye(2))
        self._search(rows, *self._chances(regression.X))

    def _chances(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        """Of the favourable label, and of group 1."""
        pulls = _CELLS @ self._precision
        cells = softmax(pulls @ linear(X, self._coef).T - (pulls * _CELLS).sum(axis=1)[:, None] / 2, axis=0)
        return cells[1] + cells[3], cells[2] + cells[3]

    def _search(self, rows: Rows, favorable: np.ndarray, in_group: np.ndarray) -> None:
        # Even steps of angle, from the gentlest slope out, so that a tie goes to the least change.
        angles = np.linspace(-np.pi / 2, np.pi / 2, _SLOPES + 2)[1:-1]
        slopes = np.tan(sorted(angles, key=abs)) * favorable.std() / max(in_group.std(), 1e-3)
        selected, thresholds = np.empty((4, _SLOPES, _THRESHOLDS)), np.empty((_SLOPES, _THRESHOLDS))
        offsets, weights = rows.cells * _THRESHOLDS, rows.weights
        for turn, slope in enumerate(slopes):
            levels, edges = even_steps(_shifted(favorable, in_group, slope), _THRESHOLDS)
            counts = np.bincount(offsets + levels, weights, 4 * _THRESHOLDS).reshape(4, -1)
            selected[:, turn] = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
            thresholds[turn] = edges[:-1]

        wrongly, rightly = selected[0::2], selected[1::2]
        sizes = rows.totals().sum(axis=1)[:, None, None]
        rates = ratio(wrongly + rightly, sizes) if self.type == "sr" else ratio(wrongly, wrongly + rightly)
        ratios = ratio(rates.min(axis=0), rates.max(axis=0))
        merit = np.minimum(np.nan_to_num(ratios), min(self.tau, 1 - _SLACK))
        merit[:, 0] = -1  # Selecting everyone is no answer.
        gains = np.where(merit == merit.max(), (rightly - wrongly).sum(axis=0), -np.inf)
        best = np.unravel_index(gains.argmax(), gains.shape)
        self.slope_, self._threshold, self.ratio_ = slopes[best[0]], thresholds[best], ratios[best]

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        return recentre(_shifted(*self._chances(X), self.slope_), self._threshold)


def _shifted(favorable: np.ndarray, in_group: np.ndarray, slope: float) -> np.ndarray:
    """`favorable - slope * in_group`, brought into the range from 0 to 1."""
    return (favorable - slope * in_group + max(slope, 0)) / (1 + abs(slope))
