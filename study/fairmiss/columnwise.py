"""A long table's columns. Rows lie together in memory, so reading one column touches all of it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

_COLUMNS_AT_ONCE, _CELLS_AT_ONCE = 8, 32_000


def columns_of(table: np.ndarray, chosen: Any = None) -> Iterator[np.ndarray]:
    """All of them, or those at these positions. A few are copied out at a time."""
    chosen = np.arange(table.shape[1]) if chosen is None else chosen
    for first in range(0, len(chosen), _COLUMNS_AT_ONCE):
        yield from np.ascontiguousarray(table[:, chosen[first : first + _COLUMNS_AT_ONCE]].T)


def observed_values(table: np.ndarray, among: np.ndarray | None = None) -> Iterator[tuple[int, np.ndarray]]:
    """The position of each column, or of each that is marked, and its values without the holes."""
    chosen = np.arange(table.shape[1]) if among is None else np.flatnonzero(among)
    for position, column in zip(chosen.tolist(), columns_of(table, chosen), strict=True):
        holes = np.isnan(column)
        yield position, column[~holes] if holes.any() else column


def column_sums(table: np.ndarray) -> np.ndarray:
    """NaN for a column with holes. As a product, this is several times quicker than `sum`."""
    return np.ones(len(table)) @ table


def holed_columns(table: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isnan(column_sums(table)))


def complete_rows(table: np.ndarray) -> np.ndarray:
    return ~np.isnan(table @ np.ones(table.shape[1]))


def means_and_spreads(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In one pass. Values are taken from the first row's, so nothing cancels, and a constant's spread is exactly 0."""
    sums, squares = np.zeros((2, table.shape[1]))
    rows = max(_CELLS_AT_ONCE // max(table.shape[1], 1), 1)
    origin = np.repeat(table[:1], min(rows, len(table)), axis=0)
    for first in range(0, len(table), rows):
        block = table[first : first + rows] - origin[: len(table) - first]
        sums += column_sums(block)
        squares += column_sums(np.square(block, out=block))
    return table[0] + sums / len(table), np.sqrt(np.maximum(squares / len(table) - (sums / len(table)) ** 2, 0))
