"""Reject option classification (Kamiran, Karim and Zhang 2012), with AIF360's search."""

import warnings
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.utils._param_validation import Interval, StrOptions

from fairmiss.estimators.constraints import COUNT, SHARE, Constraints
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators.base import ratio
from fairmiss.mitigators.postprocessing import HOLDING_OUT, PostProcessor
from fairmiss.mitigators.thresholds import recentre

BUILT_IN = {
    "reject_option": {
        "class": "RejectOption",
        "stage": "post",
        "decides": True,
        "settings": [{}, {"metric_name": "Average odds difference"}],
    }
}
_PARITY, _ODDS, _OPPORTUNITY = (
    "Statistical parity difference",
    "Average odds difference",
    "Equal opportunity difference",
)


class RejectOption(PostProcessor):
    """Within a margin of the threshold, where a classifier is unsure, selects the group that is behind and no other.

    Of the thresholds and margins that bring the gap within its bounds, it takes those with the best balanced accuracy.
    If none do, it warns, and takes the nearest. Scores are stretched so that each group's threshold is at a half.

    Parameters
    ----------
    estimator : the classifier. One whose scores are all 0 or 1, as an unpruned tree's are, is never unsure.
    metric_name : the gap: "Statistical parity difference", "Average odds difference" or "Equal opportunity difference".
    metric_lb, metric_ub : its bounds. The gap is the first group's rate minus the second's.
    low_class_thresh, high_class_thresh, num_class_thresh : the thresholds to try.
    num_ROC_margin : how many margins to try for each.
    holdout : the share of the rows that is kept from the classifier, to search on.
    folds : if given, the search is on cross-validated scores instead, and the classifier gets every row.
    random_state : seed of the split, and of the classifier if it has none.

    Attributes
    ----------
    thresholds_ : by group, the score above which a row is selected.
    estimator_ : the fitted classifier.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **HOLDING_OUT,
        "metric_name": [StrOptions({_PARITY, _ODDS, _OPPORTUNITY})],
        **{name: [Interval(Real, -1, 1, closed="both")] for name in ("metric_lb", "metric_ub")},
        **dict.fromkeys(["low_class_thresh", "high_class_thresh"], SHARE),
        **dict.fromkeys(["num_class_thresh", "num_ROC_margin"], COUNT),
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        metric_name: str = _PARITY,
        metric_lb: float = -0.05,
        metric_ub: float = 0.05,
        low_class_thresh: float = 0.01,
        high_class_thresh: float = 0.99,
        num_class_thresh: int = 100,
        num_ROC_margin: int = 50,
        holdout: float = 0.3,
        folds: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.metric_name = metric_name
        self.metric_lb = metric_lb
        self.metric_ub = metric_ub
        self.low_class_thresh = low_class_thresh
        self.high_class_thresh = high_class_thresh
        self.num_class_thresh = num_class_thresh
        self.num_ROC_margin = num_ROC_margin
        self.holdout = holdout
        self.folds = folds
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        for low, high in (("metric_lb", "metric_ub"), ("low_class_thresh", "high_class_thresh")):
            if getattr(self, low) > getattr(self, high):
                raise ValueError(f"{low} is {getattr(self, low)}, which is above {high}, {getattr(self, high)}.")

    def _learn(self, rows: Rows, scores: np.ndarray) -> None:
        centres = np.linspace(self.low_class_thresh, self.high_class_thresh, self.num_class_thresh)[:, None]
        margins = np.minimum(centres, 1 - centres) * np.linspace(0, 1, self.num_ROC_margin)
        totals = rows.totals()[..., None, None]
        plain_gaps = self._gaps(_selected(rows, scores, np.stack([centres, centres])), totals)
        # The margin favours the first group, unless that is too far ahead already, or the gap is undefined.
        margins *= np.select([np.isnan(plain_gaps), plain_gaps > self.metric_ub], [0, -1], 1)
        thresholds = np.stack([centres - margins, centres + margins])

        selected = _selected(rows, scores, thresholds)
        gaps = self._gaps(selected, totals)
        overshoots = np.nan_to_num(np.maximum(self.metric_lb - gaps, gaps - self.metric_ub).clip(min=0))
        false_rate, true_rate = np.nan_to_num(ratio(selected.sum(axis=0), totals.sum(axis=0)))
        # Selecting all of a group or none can close a gap, but is a last resort. Doing no better than chance is worse.
        shares = ratio(selected.sum(axis=1), totals.sum(axis=1))
        constant_groups = ((shares < 1e-9) | (shares > 1 - 1e-9)).sum(axis=0)
        misses = overshoots + constant_groups + 4 * (true_rate - false_rate < 1e-9)
        gains = np.where(misses <= misses.min() + 1e-12, true_rate - false_rate, -np.inf)
        self.thresholds_ = thresholds.reshape(2, -1)[:, gains.argmax()]
        if overshoots.flat[gains.argmax()] > 1e-9:
            warnings.warn(
                "RejectOption found no margin that brings the gap within its bounds, and took the nearest. It needs "
                "scores that vary, which a stump or an unpruned tree does not give, and enough rows of each group.",
                stacklevel=4,
            )

    def _gaps(self, selected: np.ndarray, totals: np.ndarray) -> np.ndarray:
        """NaN where a group lacks the rows that the metric needs."""
        if self.metric_name == _PARITY:
            rates = ratio(selected.sum(axis=1), totals.sum(axis=1))
        else:
            by_label = ratio(selected, totals)
            rates = by_label.mean(axis=1) if self.metric_name == _ODDS else by_label[:, 1]
        return rates[0] - rates[1]

    def _adjust(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        return recentre(scores, self.thresholds_[groups])


def _selected(rows: Rows, scores: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """The weight above each group's thresholds, by group and label. One sort serves every threshold."""
    order = np.argsort(scores)
    ordered, cells, weights = scores[order], rows.cells[order], rows.weights[order]
    selected = []
    for cell in range(4):
        above = np.append(weights[cells == cell][::-1].cumsum()[::-1], 0)
        selected.append(above[np.searchsorted(ordered[cells == cell], thresholds[cell // 2], side="right")])
    return np.reshape(selected, (2, 2, *thresholds.shape[1:]))
