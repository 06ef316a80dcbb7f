"""A two-class tree by Gini impurity, with no sorting at its nodes.

Columns are ranked once. A node tallies its rows by rank, and finds the ranks in order from a bitmap of those that it
met. Weights are whole numbers, so every sum is exact. Columns are drawn as scikit-learn draws them, which settles ties.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fairmiss.compiling import entry_point, inlined, strictly

#: A tally holds three sums in one integer, from the lowest bits: rows, their weight, and the weight of label 1.
_BITS = 21
MOST_WEIGHT = 2**_BITS - 1
#: A node's children are next to each other. A leaf's `left` is 0, and `share` is that of label 1.
NODE = np.dtype(
    [("cut", float), ("share", float), ("column", np.int32), ("left", np.int32), ("holes_go_right", bool)], align=True
)
#: Values that are no further apart are not split.
_NEAR = np.float32(1e-7)
u64 = np.uint64


class Limits(NamedTuple):
    depth: int
    rows_to_split: int
    rows_in_leaf: int
    columns_tried: int


class Grower(NamedTuple):
    """The ranked columns, and room to work in."""

    ranks: np.ndarray
    #: Each column's distinct values in order, from its place in `starts`.
    values: np.ndarray
    starts: np.ndarray
    limits: Limits
    #: The rows, node by node, and their tallies. Each has a spare second row.
    rows: np.ndarray
    tallies: np.ndarray
    by_rank: np.ndarray
    #: A bit for each rank that was met, and a bit for each word of those that is not 0.
    met: np.ndarray
    met_words: np.ndarray
    #: The columns in the order of drawing, and in a second row those known to be constant.
    columns: np.ndarray
    #: For each node that waits: its number, first and last row, depth, and count of constant columns.
    waiting: np.ndarray
    state: np.ndarray
    nodes: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, limits: Limits) -> "Grower":
        (rows, width), lowest, highest = X.shape, X.min(axis=0), X.max(axis=0)
        is_high = highest == X
        ranks, values = is_high.T.astype(np.uint32, order="C"), list(np.column_stack([lowest, highest]))
        for column in np.flatnonzero(~(is_high | (lowest == X)).all(axis=0)):
            values[column], ranks[column] = np.unique(X[:, column], return_inverse=True)
        return cls(
            ranks=ranks,
            values=np.concatenate(values),
            starts=np.cumsum([0, *map(len, values)]),
            limits=limits,
            rows=np.empty((2, rows), np.uint32),
            tallies=np.empty((2, rows), np.int64),
            by_rank=np.zeros(rows, np.int64),
            met=np.zeros(rows // 64 + 1, u64),
            met_words=np.zeros(rows // 64**2 + 1, u64),
            columns=np.empty((2, width), np.int64),
            waiting=np.empty((rows + 1, 5), np.int64),
            state=np.empty(1, np.uint32),
            nodes=np.zeros(2 * rows, NODE),
        )

    def grow(self, labels: np.ndarray, counts: np.ndarray, seed: int) -> np.ndarray:
        used = np.flatnonzero(counts)
        self.rows[0, : len(used)], self.columns[0], self.state[0] = used, np.arange(len(self.ranks)), seed or 1
        self.tallies[0, : len(used)] = 1 + (counts[used] << _BITS) + (counts[used] * labels[used] << 2 * _BITS)
        return self.nodes[: _grow(self, len(used))].copy()


@inlined
def _draw(low: int, high: int, state: np.ndarray) -> int:
    """From a 32-bit xorshift generator."""
    state[0] ^= state[0] << 13
    state[0] ^= state[0] >> 17
    state[0] ^= state[0] << 5
    return low + int(state[0] & 0x7FFFFFFF) % (high - low)


@strictly
@inlined
def _impurity(tally: int) -> float:
    """Gini's, times the weight."""
    weight, ones = float(tally >> _BITS & MOST_WEIGHT), float(tally >> 2 * _BITS)
    return weight * (1.0 - ((weight - ones) * (weight - ones) + ones * ones) / (weight * weight))


@strictly
@inlined
def _cost(left: int, total: int, rows_in_leaf: int) -> float:
    is_allowed = min(left & MOST_WEIGHT, (total - left) & MOST_WEIGHT) >= rows_in_leaf
    return _impurity(total - left) + _impurity(left) if is_allowed else np.inf


@strictly
@inlined
def _best_cut(grower: Grower, column: int, start: int, end: int, total: int) -> tuple[bool, float, int, int]:
    """Whether the column is constant in these rows, its least cost, and the ranks on either side of that cut."""
    rows, tallies, ranks = grower.rows[0][start:end], grower.tallies[0][start:end], grower.ranks[column]
    values, left = grower.values[grower.starts[column] : grower.starts[column + 1]], 0
    if len(values) == 2:
        for place in range(len(rows)):
            left += tallies[place] & (np.int64(ranks[rows[place]]) - 1)
        is_constant = left == 0 or left == total or values[1] <= values[0] + _NEAR
        return is_constant, np.inf if is_constant else _cost(left, total, grower.limits.rows_in_leaf), 0, 1
    by_rank, met, met_words = grower.by_rank, grower.met, grower.met_words
    for place in range(len(rows)):
        rank = u64(ranks[rows[place]])
        by_rank[rank] += tallies[place]
        met[rank >> u64(6)] |= u64(1) << (rank & u64(63))
        met_words[rank >> u64(12)] |= u64(1) << (rank >> u64(6) & u64(63))
    least, below, above, first, last = np.inf, u64(0), u64(0), u64(0), u64(0)
    for group in range(len(values) // 64**2 + 1):
        words, met_words[group] = met_words[group], 0
        while words:
            word = u64(64 * group) + trailing_zeros(words)
            words &= words - u64(1)
            bits, met[word] = met[word], 0
            while bits:
                rank = u64(64) * word + trailing_zeros(bits)
                bits &= bits - u64(1)
                if not left:
                    first = rank
                elif values[rank] > values[last] + _NEAR:
                    cost = _cost(left, total, grower.limits.rows_in_leaf)
                    if cost < least:
                        least, below, above = cost, last, rank
                left += by_rank[rank]
                by_rank[rank], last = 0, rank
    return values[last] <= values[first] + _NEAR, least, int(np.int64(below)), int(np.int64(above))


@strictly
@inlined
def _best_split(grower: Grower, start: int, end: int, total: int, known: int) -> tuple[int, int, int, int]:
    """The column or -1, the ranks on either side of its cut, and how many columns are now known to be constant.

    Columns are drawn without replacement. Those known to be constant come first in the list, and are not looked at.
    """
    columns, constants = grower.columns[0], grower.columns[1]
    undrawn, visited, drawn_known, found = len(columns), 0, 0, 0
    least, best = np.inf, (-1, 0, 0)
    while undrawn > known + found and (visited < grower.limits.columns_tried or visited <= found + drawn_known):
        visited += 1
        place = _draw(drawn_known, undrawn - found, grower.state)
        if place < known:
            other = drawn_known
            drawn_known += 1
        else:
            place += found
            is_constant, cost, below, above = _best_cut(grower, columns[place], start, end, total)
            other = known + found if is_constant else undrawn - 1
            found += is_constant
            undrawn -= not is_constant
            if cost < least:
                least, best = cost, (columns[place], below, above)
        columns[place], columns[other] = columns[other], columns[place]
    for place in range(known):
        columns[place] = constants[place]
    for place in range(known, known + found):
        constants[place] = columns[place]
    return best[0], best[1], best[2], known + found


@inlined
def _partition(grower: Grower, column: int, below: int, start: int, end: int) -> int:
    rows, tallies, ranks = grower.rows[0][start:end], grower.tallies[0][start:end], grower.ranks[column]
    spare_rows, spare_tallies, left, right = grower.rows[1], grower.tallies[1], u64(0), u64(0)
    for place in range(len(rows)):
        rows[left] = spare_rows[right] = row = rows[place]
        tallies[left] = spare_tallies[right] = tallies[place]
        left += u64(ranks[row] <= below)
        right = u64(place + 1) - left
    for moved in range(right):
        rows[left + moved], tallies[left + moved] = spare_rows[moved], spare_tallies[moved]
    return start + int(np.int64(left))


@inlined
def _wait(entry: np.ndarray, number: int, start: int, end: int, depth: int, constants: int) -> None:
    entry[0], entry[1], entry[2], entry[3], entry[4] = number, start, end, depth, constants


@strictly
@entry_point
def _grow(grower: Grower, size: int) -> int:
    """Depth first, and left before right. Returns how many nodes there are."""
    _wait(grower.waiting[0], 0, 0, size, 0, 0)
    made, waiting, limits = 1, 1, grower.limits
    while waiting:
        waiting -= 1
        number, start, end, depth, known = grower.waiting[waiting]
        node, total = grower.nodes[number], 0
        for tally in grower.tallies[0][start:end]:
            total += tally
        node.share = (total >> 2 * _BITS) / (total >> _BITS & MOST_WEIGHT)
        node.left = 0
        if depth == limits.depth or end - start < limits.rows_to_split or node.share == 0 or node.share == 1:
            continue
        column, below, above, known = _best_split(grower, start, end, total, known)
        if column < 0:
            continue
        middle, values = _partition(grower, column, below, start, end), grower.values[grower.starts[column] :]
        node.cut = np.float64(values[below]) / 2 + np.float64(values[above]) / 2
        node.column, node.left, node.holes_go_right = column, made, middle - start <= end - middle
        _wait(grower.waiting[waiting], made + 1, middle, end, depth + 1, known)
        _wait(grower.waiting[waiting + 1], made, start, middle, depth + 1, known)
        made, waiting = made + 2, waiting + 2
    return made
