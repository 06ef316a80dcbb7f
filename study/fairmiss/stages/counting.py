"""What is kept of one fit's predictions on one set of test rows. Every other metric follows from the counts."""

from typing import Any

import numpy as np


def count(favorable: np.ndarray, privileged: np.ndarray, predictions: np.ndarray) -> dict[str, Any]:
    """`predictions` has the three columns that `decide` gives."""
    ranks, probabilities = predictions[:, 1], predictions[:, 2]
    residuals, groups = probabilities - favorable, (~privileged, privileged)
    return {
        "confusion": confusion(favorable, predictions, privileged, 2).tolist(),
        "roc_auc": roc_auc(favorable, ranks),
        "brier": _mean(residuals**2),
        "group_roc_auc": [roc_auc(favorable[rows], ranks[rows]) for rows in groups],
        "group_calibration": [_mean(residuals[rows]) for rows in groups],
    }


def confusion(favorable: np.ndarray, predictions: np.ndarray, codes: np.ndarray, size: int) -> np.ndarray:
    """For the rows of each code from 0 up to `size`: the counts tp, fp, fn and tn."""
    outcomes = 2 * (predictions[:, 0] != 1) + ~favorable
    return np.bincount(4 * codes + outcomes, minlength=4 * size).reshape(size, 4)


def roc_auc(favorable: np.ndarray, ranks: np.ndarray) -> float:
    """The chance that a favourable row outranks another, with ties as a half (the Mann-Whitney statistic)."""
    positives, negatives = np.sort(ranks[favorable]), np.sort(ranks[~favorable])
    if not (len(positives) and len(negatives)) or np.isnan(positives[0]):
        return np.nan
    below, up_to = np.searchsorted(negatives, positives, "left"), np.searchsorted(negatives, positives, "right")
    return float((below + up_to).sum() / (2 * len(positives) * len(negatives)))


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else np.nan
