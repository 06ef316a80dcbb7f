"""The exact search behind `KNNImputer`. It works on category codes, so its cost does not grow with their levels.

Donors that are alike share a tile, as in the leaves of a k-d tree. A row skips each
tile whose bounding box is further off than its nearest donors so far. With few columns that is nearly every tile.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fairmiss.compiled.alignment import aligned_zeros
from fairmiss.compiled.decorators import entry_point, inlined, strictly
from fairmiss.imputers.distances import CODES, MISMATCH, NUMBERS, NUMBERS_WITH_HOLES, TILE, measure

_SAMPLE = 64
f32 = np.float32
#: So that rounding never puts a box further off than a donor in it.
_SAFETY = f32(0.999)


class Tiles(NamedTuple):
    """Standardised donors, by tile, column and place. Their boxes are by column and tile."""

    cells: np.ndarray
    #: Each donor's row in the table that was given, or -1 for padding.
    rows: np.ndarray
    kinds: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    has_holes: np.ndarray

    @classmethod
    def of(cls, donors: np.ndarray, is_categorical: np.ndarray) -> "Tiles":
        donors, holes = donors.astype(f32), np.isnan(donors)
        kinds = np.where(is_categorical, CODES, np.where(holes.any(axis=0), NUMBERS_WITH_HOLES, NUMBERS)).astype(
            np.uint8
        )
        # A column helps to rule a tile out only for the rows that have it.
        usefulness = 1 - holes.sum(axis=0) / (holes.any(axis=1).sum() + 1)
        order = np.pad(_alike_together(donors, kinds, usefulness), (0, -len(donors) % TILE), "edge")
        cells = aligned_zeros((len(order) // TILE, donors.shape[1], TILE), f32)
        cells[:] = donors[order].reshape(-1, TILE, donors.shape[1]).transpose(0, 2, 1)
        order[len(donors) :] = -1
        lowest, highest = np.fmin.reduce(cells, axis=2, initial=np.inf), np.fmax.reduce(cells, axis=2, initial=-np.inf)
        boxes = (np.ascontiguousarray(each.T) for each in (lowest, highest, np.isnan(cells).any(axis=2)))
        return cls(cells, order.reshape(-1, TILE), kinds, *boxes)

    def nearest(self, queries: np.ndarray, wanted: np.ndarray, neighbours: int) -> np.ndarray:
        """For each wanted cell, in order, the nearest donors with a value there: the earlier of two that tie, or -1."""
        starts, columns = np.append(0, wanted.sum(axis=1).cumsum()), np.nonzero(wanted)[1].copy()
        found = _Found(
            starts, columns, np.full((len(columns), neighbours), -1), np.full((len(columns), neighbours), np.inf, f32)
        )
        order, room = (
            _alike_together(queries, self.kinds, np.ones(len(self.kinds))),
            np.empty((TILE, len(self.cells)), f32),
        )
        squares, within = np.empty(TILE, f32), np.empty(TILE // 64, np.uint64)
        # A tile stays in the cache while a group of rows passes over it. The nearest tiles go first.
        for group in np.split(order, range(TILE, len(order), TILE)):
            bounds, limits = room[: len(group)], np.full(len(group), np.inf, f32)
            _bound(self, queries[group], bounds)
            tiles = np.argsort(bounds.sum(axis=0))
            _search(self, tiles, queries[group], group, bounds, limits, squares, within, found)
        return found.donors


class _Found(NamedTuple):
    """Query q's wanted cells are those from `starts[q]` up to `starts[q + 1]`."""

    starts: np.ndarray
    columns: np.ndarray
    donors: np.ndarray
    squares: np.ndarray


def _alike_together(table: np.ndarray, kinds: np.ndarray, usefulness: np.ndarray) -> np.ndarray:
    """An order of the rows: halved again and again, at a tile's edge, by the column in which a sample differs most."""
    order, spans = np.arange(len(table)), [(0, len(table))]
    while spans:
        start, end = spans.pop()
        if end - start <= TILE:
            continue
        rows, half = order[start:end], -(-(end - start) // (2 * TILE)) * TILE
        sample = table[rows[:: len(rows) // _SAMPLE][:_SAMPLE]]
        first, second = sample[: _SAMPLE // 2], sample[_SAMPLE // 2 :]
        gaps = np.where(kinds == CODES, MISMATCH * (first != second), (first - second) ** 2)
        gaps = np.where(np.isnan(first + second), np.isnan(first) != np.isnan(second), gaps)
        rows[:] = rows[np.argpartition(table[rows, (usefulness * gaps.sum(axis=0)).argmax()], half)]
        spans += [(start, start + half), (start + half, end)]
    return order


@entry_point
def _bound(tiles: Tiles, queries: np.ndarray, bounds: np.ndarray) -> None:
    """The least squared distance that each query can have to a donor of each tile."""
    for query in range(len(queries)):
        own = bounds[query]
        for tile in range(len(own)):
            own[tile] = 0
        for column, value in enumerate(queries[query]):
            lowest, highest, has_holes = tiles.lowest[column], tiles.highest[column], tiles.has_holes[column]
            if np.isnan(value):
                continue
            if tiles.kinds[column] == CODES:
                for tile in range(len(own)):
                    own[tile] += f32(MISMATCH) if (value < lowest[tile]) | (value > highest[tile]) else f32(0)
                continue
            for tile in range(len(own)):
                gap = max(lowest[tile] - value, value - highest[tile], f32(0))
                own[tile] += min(gap * gap, value * value + f32(1) if has_holes[tile] else f32(np.inf))


@inlined
def _offer(donor: int, square: float, donors: np.ndarray, squares: np.ndarray) -> None:
    """Insert a donor into a cell's list, if it is nearer than the last there."""
    place = len(donors)
    while place and (square < squares[place - 1] or (square == squares[place - 1] and donor < donors[place - 1])):
        if place < len(donors):
            donors[place], squares[place] = donors[place - 1], squares[place - 1]
        place -= 1
    if place < len(donors):
        donors[place], squares[place] = donor, square


@strictly
@entry_point
def _search(
    tiles: Tiles,
    order: np.ndarray,
    queries: np.ndarray,
    numbers: np.ndarray,
    bounds: np.ndarray,
    limits: np.ndarray,
    squares: np.ndarray,
    within: np.ndarray,
    found: _Found,
) -> None:
    """A query's limit is the squared distance beyond which none of its cells would take a donor."""
    for tile in order:
        cells, rows = tiles.cells[tile], tiles.rows[tile]
        for query in range(len(queries)):
            if _SAFETY * bounds[query, tile] > limits[query]:
                continue
            measure(queries[query], cells, tiles.kinds, limits[query], squares, within)
            if not within[0] | within[1]:
                continue
            limits[query] = 0
            for cell in range(found.starts[numbers[query]], found.starts[numbers[query] + 1]):
                for word, bits in enumerate(within):
                    while bits:
                        place = 64 * word + np.int64(trailing_zeros(bits))
                        bits &= bits - np.uint64(1)
                        if rows[place] >= 0 and not np.isnan(cells[found.columns[cell], place]):
                            _offer(rows[place], squares[place], found.donors[cell], found.squares[cell])
                limits[query] = max(limits[query], found.squares[cell, -1])
