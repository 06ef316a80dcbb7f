"""A two-class tree by Gini impurity, with no sorting at its nodes.

Columns are ranked once. A node tallies its rows by rank, and finds the ranks in order from a bitmap of those that it
met. Weights are in whole units, so every sum is exact. Ties are settled by drawing columns as scikit-learn does.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from fairmiss.compiled.decorators import entry_point, inlined, kernel, strictly
from fairmiss.models.trees.columns import Columns, is_high

#: A tally is two integers: a count of rows in the lowest bits with their weight above it, and the weight of label 1.
_BITS = 21
MOST_ROWS, MOST_WEIGHT = 2**_BITS - 1, 2**41
#: A node's children are next to each other. A leaf's `left` is 0, and `share` is that of label 1.
NODE = np.dtype(
    [("cut", float), ("share", float), ("column", np.int32), ("left", np.int32), ("holes_go_right", bool)], align=True
)
#: Values that are no further apart are not split.
_NEAR = np.float32(1e-7)
#: Reading a row's list takes about as long as reading this many of its columns.
_COLUMNS_A_LIST = 12
u64 = np.uint64
Tally = tuple[int, int]
#: The ranks on either side of a cut, and the side on which it puts the holes.
Cut = tuple[Any, Any, int]
_NO_HOLES, _LEFT, _RIGHT = range(3)


class Limits(NamedTuple):
    depth: int
    rows_to_split: int
    rows_in_leaf: int
    columns_tried: int


class Grower(NamedTuple):
    """The ranked columns, and room to work in."""

    #: As in `Columns`, with ranks for its numbers.
    is_flag: np.ndarray
    bits: np.ndarray
    ranks: np.ndarray
    places: np.ndarray
    #: Each column's distinct values in order, from its place in `starts`. Any hole comes last.
    values: np.ndarray
    starts: np.ndarray
    limits: Limits
    #: Flags that are seldom high are tallied together from a list for each row.
    is_rare: np.ndarray
    list_starts: np.ndarray
    listed: np.ndarray
    by_column: np.ndarray
    #: The rows, node by node, and their tallies. Each has a spare second row.
    rows: np.ndarray
    sizes: np.ndarray
    ones: np.ndarray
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
        (rows, width), table = X.shape, Columns.of(X)
        ranks, values = np.empty(table.numbers.shape, np.uint32), list(np.column_stack([table.lowest, table.highest]))
        for place, column in enumerate(np.flatnonzero(~table.is_flag)):
            values[column], ranks[place] = np.unique(table.numbers[place], return_inverse=True)
        # A list is read at every node, and a column only where it is drawn.
        chance = min(limits.columns_tried / width, 1)
        is_rare = table.is_flag & (table.high_shares < chance / 3)
        is_rare &= chance * is_rare.sum() > _COLUMNS_A_LIST
        listed_rows, listed = np.divmod(np.flatnonzero(np.where(is_rare, table.highest, np.nan) == X), width)
        return cls(
            is_flag=table.is_flag,
            bits=table.bits,
            ranks=ranks,
            places=table.places,
            values=np.concatenate(values),
            starts=np.cumsum([0, *map(len, values)]),
            limits=limits,
            is_rare=is_rare,
            list_starts=np.cumsum(np.bincount(listed_rows + 1, minlength=rows + 1)).astype(u64),
            listed=listed.astype(np.uint32),
            by_column=np.zeros((width, 2), np.int64),
            rows=np.empty((2, rows), np.uint32),
            sizes=np.empty((2, rows), np.int64),
            ones=np.empty((2, rows), np.int64),
            by_rank=np.zeros((rows, 2), np.int64),
            met=np.zeros(rows // 64 + 1, u64),
            met_words=np.zeros(rows // 64**2 + 1, u64),
            columns=np.empty((2, width), np.int64),
            waiting=np.empty((rows + 1, 5), np.int64),
            state=np.empty(1, np.uint32),
            nodes=np.zeros(2 * rows, NODE),
        )

    def grow(self, labels: np.ndarray, counts: np.ndarray, seed: int) -> np.ndarray:
        used = np.flatnonzero(counts)
        self.rows[0, : len(used)], self.columns[0], self.state[0] = used, np.arange(len(self.bits)), seed or 1
        self.sizes[0, : len(used)], self.ones[0, : len(used)] = 1 + (counts[used] << _BITS), (counts * labels)[used]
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
def _impurity(size: int, ones: float) -> float:
    """Gini's, times the weight."""
    weight = float(size >> _BITS)
    return weight * (1.0 - ((weight - ones) * (weight - ones) + ones * ones) / (weight * weight))


@strictly
@kernel
def _cost(size: int, ones: int, total: Tally, rows_in_leaf: int) -> float:
    """Of a split that has this tally on its left."""
    is_allowed = min(size & MOST_ROWS, (total[0] - size) & MOST_ROWS) >= rows_in_leaf
    return _impurity(total[0] - size, float(total[1] - ones)) + _impurity(size, float(ones)) if is_allowed else np.inf


@inlined
def _span(grower: Grower, start: int, end: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    return grower.rows[0][start:end], grower.sizes[0][start:end], grower.ones[0][start:end]


@inlined
def _tally_rare_columns(grower: Grower, start: int, end: int, tallied_end: int) -> None:
    """If the tallies are those of this node's parent, which ends further on, take off its other child's rows."""
    sign, by_column = 1, grower.by_column
    if end < tallied_end < 2 * end - start:
        start, end, sign = end, tallied_end, -1
    else:
        by_column.fill(0)
    rows, sizes, row_ones = _span(grower, start, end)
    for place, row in enumerate(rows):
        for entry in range(grower.list_starts[row], grower.list_starts[row + u64(1)]):
            by_column[grower.listed[entry], 0] += sign * sizes[place]
            by_column[grower.listed[entry], 1] += sign * row_ones[place]


@strictly
@inlined
def _best_cut(grower: Grower, column: int, start: int, end: int, total: Tally) -> tuple[bool, float, Cut]:
    """Whether the column is constant in these rows, its least cost, and the cut that has it."""
    rows, sizes, row_ones = _span(grower, start, end)
    values, fewest = grower.values[grower.starts[column] : grower.starts[column + 1]], grower.limits.rows_in_leaf
    size = ones = 0
    if grower.is_flag[column]:
        flags = grower.bits[column]
        if grower.is_rare[column]:
            size, ones = total[0] - grower.by_column[column, 0], total[1] - grower.by_column[column, 1]
        for place in range(0 if grower.is_rare[column] else len(rows)):
            is_low = np.int64(is_high(flags, rows[place])) - 1
            size, ones = size + (sizes[place] & is_low), ones + (row_ones[place] & is_low)
        is_constant = size == 0 or size == total[0] or values[1] <= values[0] + _NEAR
        return is_constant, np.inf if is_constant else _cost(size, ones, total, fewest), (0, 1, _NO_HOLES)

    ranks = grower.ranks[grower.places[column]]
    by_rank, met, met_words = grower.by_rank, grower.met, grower.met_words
    for place in range(len(rows)):
        rank = u64(ranks[rows[place]])
        by_rank[rank, 0] += sizes[place]
        by_rank[rank, 1] += row_ones[place]
        met[rank >> u64(6)] |= u64(1) << (rank & u64(63))
        met_words[rank >> u64(12)] |= u64(1) << (rank >> u64(6) & u64(63))
    holes, holes_ones = (by_rank[len(values) - 1, 0], by_rank[len(values) - 1, 1]) if np.isnan(values[-1]) else (0, 0)
    least, below, above, first, last = np.inf, u64(0), u64(0), u64(0), u64(0)
    least_with_holes, below_with_holes, above_with_holes = np.inf, u64(0), u64(0)
    for group in range(len(values) // 64**2 + 1):
        words, met_words[group] = met_words[group], 0
        while words:
            word = u64(64 * group) + trailing_zeros(words)
            words &= words - u64(1)
            bits, met[word] = met[word], 0
            while bits:
                rank = u64(64) * word + trailing_zeros(bits)
                bits &= bits - u64(1)
                if not size:
                    first = rank
                elif not values[rank] <= values[last] + _NEAR:
                    cost = _cost(size, ones, total, fewest)
                    if cost < least:
                        least, below, above = cost, last, rank
                    if holes and size + holes < total[0]:
                        cost = _cost(size + holes, ones + holes_ones, total, fewest)
                        if cost < least_with_holes:
                            least_with_holes, below_with_holes, above_with_holes = cost, last, rank
                size, ones = size + by_rank[rank, 0], ones + by_rank[rank, 1]
                by_rank[rank, 0], by_rank[rank, 1], last = 0, 0, rank
    if least_with_holes < least:
        return False, least_with_holes, (np.intp(below_with_holes), np.intp(above_with_holes), _LEFT)
    is_constant = first == last or values[last] <= values[first] + _NEAR
    return is_constant, least, (np.intp(below), np.intp(above), _RIGHT if holes else _NO_HOLES)


@strictly
@inlined
def _best_split(grower: Grower, start: int, end: int, total: Tally, known: int) -> tuple[int, Cut, int]:
    """The column or -1, its cut, and how many columns are now known to be constant.

    Columns are drawn without replacement. Those known to be constant come first in the list, and are not looked at.
    """
    columns, constants = grower.columns[0], grower.columns[1]
    undrawn, visited, drawn_known, found = len(columns), 0, 0, 0
    least, best, best_cut = np.inf, -1, (0, 0, _NO_HOLES)
    while undrawn > known + found and (visited < grower.limits.columns_tried or visited <= found + drawn_known):
        visited += 1
        place = _draw(drawn_known, undrawn - found, grower.state)
        if place < known:
            other = drawn_known
            drawn_known += 1
        else:
            place += found
            is_constant, cost, cut = _best_cut(grower, columns[place], start, end, total)
            other = known + found if is_constant else undrawn - 1
            found += is_constant
            undrawn -= not is_constant
            if cost < least:
                least, best, best_cut = cost, columns[place], cut
        columns[place], columns[other] = columns[other], columns[place]
    for place in range(known):
        columns[place] = constants[place]
    for place in range(known, known + found):
        constants[place] = columns[place]
    return best, best_cut, known + found


@inlined
def _partition(grower: Grower, column: int, cut: Cut, start: int, end: int) -> int:
    below, highest = cut[0], grower.starts[column + 1] - grower.starts[column] - (cut[2] == _LEFT)
    rows, sizes, row_ones = _span(grower, start, end)
    is_flag = grower.is_flag[column]
    cells = grower.bits[column] if is_flag else grower.ranks[grower.places[column]]
    if grower.is_rare[column]:
        # Few rows go right, so only they are moved.
        left = u64(len(rows))
        for back in range(len(rows)):
            other = u64(len(rows) - 1 - back)
            if is_high(cells, rows[other]):
                left -= u64(1)
                rows[other], rows[left] = rows[left], rows[other]
                sizes[other], sizes[left] = sizes[left], sizes[other]
                row_ones[other], row_ones[left] = row_ones[left], row_ones[other]
        return start + int(np.int64(left))
    spare_rows, spare_sizes, spare_ones, left, right = grower.rows[1], grower.sizes[1], grower.ones[1], u64(0), u64(0)
    for place in range(len(rows)):
        rows[left] = spare_rows[right] = row = rows[place]
        sizes[left] = spare_sizes[right] = sizes[place]
        row_ones[left] = spare_ones[right] = row_ones[place]
        left += u64(1) - is_high(cells, row) if is_flag else u64((cells[row] <= below) | (cells[row] >= highest))
        right = u64(place + 1) - left
    for moved in range(right):
        rows[left + moved] = spare_rows[moved]
        sizes[left + moved], row_ones[left + moved] = spare_sizes[moved], spare_ones[moved]
    return start + int(np.int64(left))


@inlined
def _wait(entry: np.ndarray, number: int, start: int, end: int, depth: int, constants: int) -> None:
    entry[0], entry[1], entry[2], entry[3], entry[4] = number, start, end, depth, constants


@strictly
@entry_point
def _grow(grower: Grower, size: int) -> int:
    """Depth first, and left before right. Returns how many nodes there are."""
    _wait(grower.waiting[0], 0, 0, size, 0, 0)
    made, waiting, limits, tallied = 1, 1, grower.limits, (0, 0)
    while waiting:
        waiting -= 1
        number, start, end, depth, known = grower.waiting[waiting]
        node, (_, sizes, row_ones), total = grower.nodes[number], _span(grower, start, end), (0, 0)
        for place in range(len(sizes)):
            total = total[0] + sizes[place], total[1] + row_ones[place]
        node.share = total[1] / (total[0] >> _BITS)
        node.left = 0
        if depth == limits.depth or end - start < limits.rows_to_split or node.share == 0 or node.share == 1:
            continue
        if len(grower.listed):
            _tally_rare_columns(grower, start, end, tallied[1] if tallied[0] == start else 0)
            tallied = start, end
        column, cut, known = _best_split(grower, start, end, total, known)
        if column < 0:
            continue
        middle, values = _partition(grower, column, cut, start, end), grower.values[grower.starts[column] :]
        below, above = np.float64(values[cut[0]]), np.float64(values[cut[1]])
        node.column, node.left, node.cut = column, made, np.inf if np.isnan(above) else below / 2 + above / 2
        node.holes_go_right = middle - start <= end - middle if cut[2] == _NO_HOLES else cut[2] == _RIGHT
        _wait(grower.waiting[waiting], made + 1, middle, end, depth + 1, known)
        _wait(grower.waiting[waiting + 1], made, start, middle, depth + 1, known)
        made, waiting = made + 2, waiting + 2
    return made
