"""First guesses at the sides of a label and a group, and at the column to give holes."""

import tomllib
from typing import Any

import numpy as np

from fairmiss.errors import StudyError
from fairmiss.spec.rules import check_rule
from fairmiss.spelling import fold
from fairmiss.tables.coding import Column
from fairmiss.tables.giveaways import accuracy_alone, sample_rows

_GOOD = (
    "approved",
    "accepted",
    "admitted",
    "granted",
    "hired",
    "good",
    "pass",
    "passed",
    "survived",
    "yes",
    "true",
    "y",
)
_MOST_NUMBERS_AS_LEVELS, _SMALLEST_GROUP = 5, 0.1
_COMPARISONS = {">=": "at_least", "<=": "at_most", ">": "above", "<": "below"}


def read_rule(text: str, column: Column) -> Any:
    """A rule as it is typed: a value, a comparison like >=26, or a list or a condition as in a study file."""
    if fold(text) in map(fold, column.levels or ()):
        return text
    for sign, condition in _COMPARISONS.items():
        if text.startswith(sign) and column.levels is None:
            text = f"{{ {condition} = {text.removeprefix(sign)} }}"
    try:
        return check_rule(tomllib.loads(f"rule = {text}")["rule"])
    except (tomllib.TOMLDecodeError, StudyError):
        return text


def guess_favorable(label: Column) -> Any:
    """A word that sounds good, or else the rarer of two classes, the commonest of many, or the higher numbers."""
    values, counts = label.tally()
    if label.levels is None:
        return _plain(values[-1]) if len(values) <= _MOST_NUMBERS_AS_LEVELS else {"at_least": _middle(label)}
    good = [level for word in _GOOD for level in label.levels if fold(level) == word]
    return good[0] if good else label.levels[int(values[counts.argmin() if len(values) == 2 else counts.argmax()])]


def guess_privileged(group: Column, label: Column, favorable: np.ndarray) -> Any:
    """Of the sizeable sides, the one with the favourable label most often."""
    is_known = ~np.isnan(group.values) & ~np.isnan(label.values)
    values, counts = group.tally(is_known)
    if not len(values):
        raise StudyError(f'no row has both "{label.name}" and "{group.name}". Name another.')
    if group.levels is None and len(values) > _MOST_NUMBERS_AS_LEVELS:
        is_high = group.values >= (middle := _middle(group))
        return {"at_least" if favorable[is_known & is_high].mean() >= favorable[is_known].mean() else "below": middle}
    sizeable = values[counts >= min(_SMALLEST_GROUP * counts.sum(), counts.max())]
    best = max(sizeable, key=lambda value: favorable[is_known & (group.values == value)].mean())
    return group.levels[int(best)] if group.levels else _plain(best)


def most_telling(features: list[Column], favorable: np.ndarray) -> str | None:
    """Holes matter most in the column that says most about the label."""
    rows = sample_rows(len(favorable))
    varying = [each for each in features if len(each.tally()[0]) > 1]
    if not varying or favorable[rows].all() or not favorable[rows].any():
        return varying[0].name if varying else None
    return max(varying, key=lambda each: accuracy_alone(each.values[rows], bool(each.levels), favorable[rows])).name


def _middle(column: Column) -> int | float:
    """The median, or the next value up where the median is also the lowest."""
    seen = column.values[~np.isnan(column.values)]
    middle = max(np.quantile(seen, 0.5, method="higher"), seen[seen > seen.min()].min())
    return _plain(rounded if seen.min() < (rounded := float(f"{middle:.3g}")) <= seen.max() else middle)


def _plain(number: float) -> int | float:
    return int(number) if number == int(number) else float(number)
