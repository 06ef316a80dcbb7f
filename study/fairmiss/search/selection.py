"""Step 1's choice among the candidates of one stage on one dataset."""

import numpy as np
import pandas as pd

FAIR_BAND = (0.8, 1.25)
#: As in a grid's report: a classifier that gives one answer to all but this share of the rows is nearly constant.
NEARLY_CONSTANT = 0.02
# So is one that gives an answer under this many times as often as the label has it.
_SELDOM = 0.25
# Where a label is itself that rare, a good classifier gives it as rarely.
_SHOWS_SKILL = 0.6
_CONSTANT_FOLDS = 0.2


def is_nearly_constant(
    selection_rate: np.ndarray, favorable_share: np.ndarray, balanced_accuracy: np.ndarray
) -> np.ndarray:
    """Whether it is so on over a fifth of the finished folds, which lie along the last axis."""
    answers, labels = (np.stack([each, 1 - each]) for each in (selection_rate, favorable_share))
    is_one_answer = (answers < np.maximum(NEARLY_CONSTANT, _SELDOM * labels)).any(axis=0)
    folds = (is_one_answer & ~(balanced_accuracy > _SHOWS_SKILL)).sum(axis=-1)
    return folds > _CONSTANT_FOLDS * np.isfinite(selection_rate).sum(axis=-1)


def choose(means: pd.DataFrame) -> tuple[str, dict[str, str]]:
    """The winner, and why each other candidate lost. A filter that would leave nothing is skipped.

    `means` has a row for each candidate, with its `disparate_impact`, `precision`, `f1` and `recall`.
    """
    filters = {
        "disparate impact outside 0.8 to 1.25": lambda left: left["disparate_impact"].between(*FAIR_BAND),
        "no precision": lambda left: left["precision"] > 0,
        "F1 not above the mean and median": lambda left: left["f1"] > max(left["f1"].mean(), left["f1"].median()),
    }
    left = means
    reasons: dict[str, str] = {}
    for reason, test in filters.items():
        passes = test(left)
        if passes.any():
            reasons |= dict.fromkeys(left.index[~passes], reason)
            left = left[passes]
    # Names settle an exact tie, so that the order of the study's lists does not.
    winner, *others = left.sort_index().sort_values(["recall", "f1"], ascending=False).index
    return winner, reasons | dict.fromkeys(others, "recall not the highest")


def rank(means: pd.DataFrame, places: int) -> list[str]:
    """The winner, then the winner among the rest, and so on."""
    ranked: list[str] = []
    while len(ranked) < min(places, len(means)):
        ranked.append(choose(means.drop(ranked))[0])
    return ranked
