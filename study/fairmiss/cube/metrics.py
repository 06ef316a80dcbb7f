"""The metrics that follow from the two groups' confusion counts. What is undefined is NaN."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

GROUPS = ["unprivileged", "privileged"]
OUTCOMES = ["tp", "fp", "fn", "tn"]

Counts = np.ndarray
#: Takes the counts tp, fp, fn and tn.
Rate = Callable[..., np.ndarray]


class Metric(NamedTuple):
    long_name: str
    #: Takes counts whose last two axes are `GROUPS` and `OUTCOMES`.
    of: Callable[[np.ndarray], np.ndarray]


def _overall(rate: Rate) -> Callable[[np.ndarray], np.ndarray]:
    return lambda counts: rate(*np.moveaxis(counts.sum(axis=-2), -1, 0))


def _between(rate: Rate, compare: Callable[..., np.ndarray] = np.subtract) -> Callable[[np.ndarray], np.ndarray]:
    """The unprivileged group's rate against the privileged one's."""
    return lambda counts: compare(*(rate(*group) for group in np.moveaxis(counts, (-2, -1), (0, 1))))


def _selection(tp: Counts, fp: Counts, fn: Counts, tn: Counts) -> np.ndarray:
    return (tp + fp) / (tp + fp + fn + tn)


def _precision(tp: Counts, fp: Counts, fn: Counts, tn: Counts) -> np.ndarray:
    return tp / (tp + fp)


def _recall(tp: Counts, fp: Counts, fn: Counts, tn: Counts) -> np.ndarray:
    return tp / (tp + fn)


def _false_positives(tp: Counts, fp: Counts, fn: Counts, tn: Counts) -> np.ndarray:
    return fp / (fp + tn)


_odds_gaps = _between(_recall), _between(_false_positives)

METRICS = {
    "accuracy": Metric("accuracy", _overall(lambda tp, fp, fn, tn: (tp + tn) / (tp + fp + fn + tn))),
    "balanced_accuracy": Metric("balanced accuracy", _overall(lambda *n: (_recall(*n) + 1 - _false_positives(*n)) / 2)),
    "precision": Metric("precision", _overall(_precision)),
    "recall": Metric("recall", _overall(_recall)),
    "f1": Metric("F1 score", _overall(lambda tp, fp, fn, tn: 2 * tp / (2 * tp + fp + fn))),
    "selection_rate": Metric("selection rate", _overall(_selection)),
    "statistical_parity_difference": Metric("statistical parity difference", _between(_selection)),
    "disparate_impact": Metric("disparate impact", _between(_selection, np.divide)),
    "equal_opportunity_difference": Metric("equal opportunity difference", _between(_recall)),
    "false_positive_rate_difference": Metric("false positive rate difference", _between(_false_positives)),
    "average_odds_difference": Metric(
        "average odds difference", lambda counts: np.mean([gap(counts) for gap in _odds_gaps], axis=0)
    ),
    "equalized_odds_difference": Metric(
        "equalized odds difference", lambda counts: np.abs([gap(counts) for gap in _odds_gaps]).max(axis=0)
    ),
    "predictive_parity_difference": Metric("predictive parity difference", _between(_precision)),
}


def metrics_of(confusion: np.ndarray) -> dict[str, np.ndarray]:
    # 0 / 0 is NaN. Only disparate impact can be more than that over 0, and it is then infinite.
    with np.errstate(divide="ignore", invalid="ignore"):
        return {name: metric.of(confusion) for name, metric in METRICS.items()}
