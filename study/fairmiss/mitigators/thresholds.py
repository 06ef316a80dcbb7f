"""Trying many thresholds on a score at once, with no sorting, and moving the chosen one to a half."""

from typing import Any

import numpy as np

_STEPS = 1000


def even_steps(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each score's level, from 0 to `count - 1`, and the threshold below each level and above the last.

    Thresholds lie midway between the levels, so that rounding cannot move the extreme rows across one.
    """
    low, step = scores.min(), max(np.ptp(scores), 1e-9) / (count - 1)
    return ((scores - low) / step + 0.5).astype(np.intp), low + step * (np.arange(count + 1) - 0.5)


def cheapest_threshold(scores: np.ndarray, costs: np.ndarray) -> float:
    """The threshold below which the rows' costs have the least sum. Of several, the middle one."""
    levels, thresholds = even_steps(scores, _STEPS)
    sums = np.append(0, np.bincount(levels, costs, _STEPS).cumsum())
    cheapest = np.flatnonzero(sums <= sums.min() + 1e-12 * abs(sums).max())
    return thresholds[cheapest[len(cheapest) // 2]]


def recentre(scores: np.ndarray, thresholds: Any) -> np.ndarray:
    """Stretch scores from 0 to 1 so that the threshold falls at a half, which keeps their order."""
    excess = scores - thresholds
    room = np.where(excess > 0, 1 - thresholds, thresholds)
    return 0.5 + 0.5 * np.divide(excess, room, out=np.zeros_like(excess), where=room > 0)
