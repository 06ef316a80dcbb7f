"""Cutting each column into at most 255 bins, where scikit-learn 1.9 and later cut it."""

from functools import lru_cache

import numpy as np

from fairmiss.columnwise import columns_of
from fairmiss.compiled.decorators import entry_point

MISSING = 255
_MOST_ROWS = 200_000


def find_cuts(X: np.ndarray, rows: np.ndarray, weights: np.ndarray | None, max_bins: int, seed: int) -> np.ndarray:
    """For each column, from these rows and their weights: its cuts in order, and then infinities up to 256."""
    if len(rows) > _MOST_ROWS:
        chances = None if weights is None else weights / weights.sum()
        rows, weights = np.random.RandomState(seed).choice(rows, _MOST_ROWS, p=chances), None
    if weights is not None:
        rows, weights = rows[weights != 0], weights[weights != 0]
    cuts = np.full((X.shape[1], MISSING + 1), np.inf)
    for own, column in zip(cuts, columns_of(X), strict=True):
        found = np.unique(_cut(column[rows], weights, max_bins))
        own[: len(found)] = found
    return cuts


def _cut(cells: np.ndarray, weights: np.ndarray | None, max_bins: int) -> np.ndarray:
    ordered = np.sort(cells)
    ordered = ordered[: np.searchsorted(ordered, np.nan)]
    steps = np.flatnonzero(ordered[1:] != ordered[:-1])
    if len(steps) < max_bins:
        return (ordered[steps] + ordered[steps + 1]) / 2
    if weights is not None:
        is_seen = ~np.isnan(cells)
        return _weighted_percentiles(ordered, weights[is_seen][np.argsort(cells[is_seen])], _percentiles(max_bins))
    places = _places(len(ordered), max_bins)
    below, above = ordered[np.floor(places).astype(int)], ordered[np.ceil(places).astype(int)]
    return above - (above - below) / 2


def _percentiles(max_bins: int) -> np.ndarray:
    return np.linspace(0, 100, max_bins + 1)[1:-1]


@lru_cache(maxsize=16)
def _places(values: int, max_bins: int) -> np.ndarray:
    """Where the cuts lie among so many values in order: on one, or halfway between two."""
    return np.percentile(np.arange(values), _percentiles(max_bins), method="averaged_inverted_cdf")


def _weighted_percentiles(ordered: np.ndarray, weights: np.ndarray, percentiles: np.ndarray) -> np.ndarray:
    totals = np.cumsum(weights)
    wanted = percentiles / 100 * totals[-1]
    places = np.searchsorted(totals, wanted)
    halfway = (ordered[places] + ordered.take(places + 1, mode="clip")) / 2
    return np.where(totals[places] - wanted > np.finfo(float).eps, ordered[places], halfway)


def to_bins(X: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    """A row of bins for each column. A value's bin is the number of cuts below it."""
    bins = np.empty(X.shape[::-1], np.uint8)
    _search(np.require(X, requirements=["C", "W"]), cuts, np.isfinite(cuts).sum(axis=1), bins)
    return bins


@entry_point
def _search(X: np.ndarray, cuts: np.ndarray, counts: np.ndarray, bins: np.ndarray) -> None:
    for first in range(0, len(X), 64):
        for column in range(X.shape[1]):
            own = cuts[column]
            for row in range(first, min(first + 64, len(X))):
                value, place = X[row, column], np.uint64(0)
                if counts[column] < 2:
                    place += np.uint64(own[0] < value)
                else:
                    for power in range(8):
                        step = np.uint64(128 >> power)
                        place += step * np.uint64(own[place + step - np.uint64(1)] < value)
                bins[column, row] = MISSING if np.isnan(value) else place
