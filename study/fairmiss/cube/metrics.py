"""The metrics that follow from the two groups' confusion counts. What is undefined is NaN."""

import numpy as np

GROUPS = ["unprivileged", "privileged"]
OUTCOMES = ["tp", "fp", "fn", "tn"]


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """0 / 0 is NaN. Only disparate impact can be more than that over 0, and it is then infinite."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return numerator / denominator


def _rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    tp, fp, fn, tn = np.moveaxis(counts, -1, 0)
    return {
        "accuracy": _ratio(tp + tn, tp + fp + fn + tn),
        "selection_rate": _ratio(tp + fp, tp + fp + fn + tn),
        "precision": _ratio(tp, tp + fp),
        "recall": _ratio(tp, tp + fn),
        "false_positive_rate": _ratio(fp, fp + tn),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
    }


def metrics_of(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """`confusion`'s last two axes are `GROUPS` and `OUTCOMES`. A difference is unprivileged minus privileged."""
    overall, unprivileged, privileged = map(_rates, (confusion.sum(axis=-2), *np.moveaxis(confusion, -2, 0)))
    gaps = {name: unprivileged[name] - privileged[name] for name in ("recall", "false_positive_rate")}
    return {
        "accuracy": overall["accuracy"],
        "balanced_accuracy": (overall["recall"] + 1 - overall["false_positive_rate"]) / 2,
        **{name: overall[name] for name in ("precision", "recall", "f1", "selection_rate")},
        "statistical_parity_difference": unprivileged["selection_rate"] - privileged["selection_rate"],
        "disparate_impact": _ratio(unprivileged["selection_rate"], privileged["selection_rate"]),
        "equal_opportunity_difference": gaps["recall"],
        "false_positive_rate_difference": gaps["false_positive_rate"],
        "average_odds_difference": (gaps["recall"] + gaps["false_positive_rate"]) / 2,
        "equalized_odds_difference": np.maximum(abs(gaps["recall"]), abs(gaps["false_positive_rate"])),
        "predictive_parity_difference": unprivileged["precision"] - privileged["precision"],
    }
