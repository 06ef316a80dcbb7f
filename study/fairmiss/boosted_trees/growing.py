"""One tree, grown best leaf first from histograms of gradients, and its predictions.

Two splits often tie but for rounding, and one other split changes every later tree. So each sum is taken in the order
in which scikit-learn takes it.
"""

from typing import Any, NamedTuple

import numpy as np

from fairmiss.alignment import aligned
from fairmiss.boosted_trees.binning import MISSING
from fairmiss.boosted_trees.sums import COUNT, GRADIENT, HESSIAN, WIDTH, add_sums
from fairmiss.compiling import entry_point, inlined, kernel, strictly

#: A row's node is one byte, so that a vector instruction moves many rows at once.
MOST_LEAVES = 128
#: When a leaf is split, its left child keeps its number and its right child takes the next.
SPLIT = np.dtype([("leaf", np.uint8), ("column", np.int32), ("last_bin", np.uint8), ("holes_go_left", bool)])
_LEAF = np.dtype(
    [
        *((name, np.int64) for name in ("start", "end", "depth", "histogram", "place")),
        *((name, float) for name in ("gradient", "hessian", "value", "gain", "left_gradient", "left_hessian")),
    ]
)
_LEAST_HESSIAN = 1e-3
#: So many columns' histograms are filled together: enough to keep the processor busy, and few enough to stay in cache.
_BLOCK = 8


class Limits(NamedTuple):
    leaves: int
    depth: int
    rows_in_leaf: int
    penalty: float


class Tree(NamedTuple):
    splits: np.ndarray
    values: np.ndarray


class Grower(NamedTuple):
    """The binned rows, and room to work in. A histogram has every column's bins, end to end."""

    bins: np.ndarray
    starts: np.ndarray
    #: A column with holes has a last bin for them. Its splits come twice: with the holes to the right, then the left.
    has_holes: np.ndarray
    split_starts: np.ndarray
    #: For each block of columns, row after row: the place of the row's bin in the block's part of a histogram.
    places: np.ndarray
    sums: np.ndarray
    histograms: np.ndarray
    #: For each split in a block: the sums on its left, and then its gain.
    running: np.ndarray
    rows: np.ndarray
    leaves: np.ndarray
    limits: Limits

    @classmethod
    def of(cls, bins: np.ndarray, sizes: np.ndarray, limits: Limits) -> "Grower":
        padding = -len(bins) % _BLOCK
        sizes, has_holes = np.append(sizes, np.ones(padding, int)), np.pad(bins.max(axis=1) == MISSING, (0, padding))
        starts = np.append(0, np.cumsum(sizes + has_holes))
        offsets = starts[:-1].reshape(-1, 1, _BLOCK) - starts[:-1:_BLOCK, None, None]
        blocks = np.minimum(np.pad(bins, ((0, padding), (0, 0))), sizes.astype(np.uint8)[:, None])
        blocks = blocks.reshape(-1, _BLOCK, bins.shape[1]).transpose(0, 2, 1)
        sums = aligned((bins.shape[1], WIDTH), float)
        sums[:] = np.arange(WIDTH) == COUNT
        return cls(
            bins=bins,
            starts=starts,
            has_holes=has_holes,
            split_starts=np.append(0, np.cumsum(sizes * (1 + has_holes))),
            places=np.add(blocks, offsets.astype(np.uint16), order="C").reshape(len(blocks), -1),
            sums=sums,
            histograms=aligned((limits.leaves, starts[-1] * WIDTH), float),
            running=aligned((WIDTH, _BLOCK * 2 * (MISSING + 2)), float),
            rows=np.empty((2, bins.shape[1]), np.uint32),
            leaves=np.zeros(limits.leaves, _LEAF),
            limits=limits,
        )

    def grow(self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, bins: int, rate: float) -> Tree:
        """The next tree for the log loss of these scores. `bins` counts the bin for holes."""
        _start(self, np.exp(-np.maximum(scores, -700)), labels, weights)
        # The totals are those of the first column's bins, laid out in full with the holes last.
        first, own = np.zeros((2, bins)), self.histograms[0].reshape(-1, WIDTH)[: self.starts[1], :COUNT]
        first[:, [*range(len(own) - 1), -1 if self.has_holes[0] else len(own) - 1]] = own.T
        splits = np.zeros(self.limits.leaves - 1, SPLIT)
        made = _grow(self, *first.sum(axis=1), splits)
        return Tree(splits[:made], rate * self.leaves["value"][: made + 1])


@inlined
def _part(grower: Grower, histogram: int, block: int) -> np.ndarray:
    start, end = grower.starts[block * _BLOCK], grower.starts[(block + 1) * _BLOCK]
    return grower.histograms[histogram][start * WIDTH : end * WIDTH]


@strictly
@kernel
def _fill(part: np.ndarray, places: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    for place in range(len(part)):
        part[place] = 0
    for row in rows:
        for column in range(_BLOCK):
            add_sums(part, places[row * np.uint64(_BLOCK) + np.uint64(column)], sums, row)


@strictly
@inlined
def _value(gradient: float, hessian: float, penalty: float) -> float:
    return -gradient / (hessian + penalty + 1e-15)


@strictly
@inlined
def _find_split(leaf: Any, block: int, grower: Grower) -> None:
    """Note the leaf's best split in this block of columns, if it beats the best so far. Of any that tie, the first."""
    part, limits, rows = _part(grower, leaf.histogram, block), grower.limits, leaf.end - leaf.start
    if rows < 2 * limits.rows_in_leaf or leaf.depth == limits.depth:
        return
    gradients, hessians, counts = grower.running[GRADIENT], grower.running[HESSIAN], grower.running[COUNT]
    first, split = grower.starts[block * _BLOCK], np.uint64(0)
    for column in range(block * _BLOCK, (block + 1) * _BLOCK):
        own = part[(grower.starts[column] - first) * WIDTH : (grower.starts[column + 1] - first) * WIDTH]
        gradient = hessian = count = 0.0
        for place in range(np.uint64(len(own) // WIDTH)):
            gradient += own[place * np.uint64(WIDTH) + np.uint64(GRADIENT)]
            hessian += own[place * np.uint64(WIDTH) + np.uint64(HESSIAN)]
            count += own[place * np.uint64(WIDTH) + np.uint64(COUNT)]
            gradients[split], hessians[split], counts[split] = gradient, hessian, count
            split += np.uint64(1)
        gradient = hessian = count = 0.0
        for place in range(len(own) - 2 * WIDTH if grower.has_holes[column] else 0, 0, -WIDTH):
            gradient += own[place + GRADIENT]
            hessian += own[place + HESSIAN]
            count += own[place + COUNT]
            gradients[split], hessians[split] = leaf.gradient - gradient, leaf.hessian - hessian
            counts[split] = rows - count
            split += np.uint64(1)
    gains = grower.running[-1][:split]
    gradient, hessian, loss = leaf.gradient, leaf.hessian, leaf.gradient * leaf.value
    fewest, most, penalty = float(limits.rows_in_leaf), float(rows - limits.rows_in_leaf), limits.penalty
    for place in range(len(gains)):
        left, left_hessian = gradients[place], hessians[place]
        right, right_hessian = gradient - left, hessian - left_hessian
        gain = loss - left * _value(left, left_hessian, penalty) - right * _value(right, right_hessian, penalty)
        has_rows = (counts[place] >= fewest) & (counts[place] <= most)
        has_weight = (left_hessian >= _LEAST_HESSIAN) & (right_hessian >= _LEAST_HESSIAN)
        gains[place] = gain if has_rows & has_weight else 0.0
    # Positive floats are in the order of their bits, and the largest of some integers is found by vectors.
    bits, best = gains.view(np.int64), 0
    for place in range(len(bits)):
        best = max(best, bits[place])
    if np.int64(best).view(np.float64) > leaf.gain:
        best_place = len(bits)
        for place in range(len(bits)):
            best_place = min(best_place, place if bits[place] == best else len(bits))
        leaf.place, leaf.gain = grower.split_starts[block * _BLOCK] + best_place, gains[best_place]
        leaf.left_gradient, leaf.left_hessian = gradients[best_place], hessians[best_place]


@kernel
def _partition(rows: np.ndarray, spare: np.ndarray, bins: np.ndarray, split: Any) -> int:
    left, right, last_bin, highest = np.uint64(0), np.uint64(0), split.last_bin, MISSING - split.holes_go_left
    for place in range(len(rows)):
        rows[left] = spare[right] = row = rows[place]
        left += np.uint64((bins[row] <= last_bin) | (bins[row] > highest))
        right = np.uint64(place + 1) - left
    moved = rows[left:]
    for place in range(len(moved)):
        moved[place] = spare[place]
    return len(rows) - len(moved)


@strictly
@entry_point
def _start(grower: Grower, odds: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> None:
    """From the odds against label 1: each row's gradient and hessian, in single precision, and the root's histogram."""
    numbers, rows = grower.sums.reshape(-1), grower.rows[0]
    for row in range(len(odds)):
        gradient = ((1 - labels[row]) - labels[row] * odds[row]) / (1 + odds[row])
        hessian = odds[row] / (1 + odds[row]) ** 2
        numbers[row * WIDTH + GRADIENT] = np.float32(weights[row] * gradient)
        numbers[row * WIDTH + HESSIAN] = np.float32(weights[row] * hessian)
        rows[row] = row
    for block in range(len(grower.places)):
        _fill(_part(grower, 0, block), grower.places[block], rows, grower.sums)


@strictly
@entry_point
def _grow(grower: Grower, gradient: float, hessian: float, splits: np.ndarray) -> int:
    leaves, root = grower.leaves, grower.leaves[0]
    root.start, root.end, root.depth, root.histogram = 0, len(grower.sums), 0, 0
    root.gradient, root.hessian, root.value, root.gain = gradient, hessian, 0, 0
    for block in range(len(grower.places)):
        _find_split(root, block, grower)
    for made in range(len(splits)):
        number = 0
        for other in range(made + 1):
            number = other if leaves[other].gain > leaves[number].gain else number
        left, right, split = leaves[number], leaves[made + 1], splits[made]
        if left.gain <= 0:
            return made
        while grower.split_starts[split.column + 1] <= left.place:
            split.column += 1
        place, has_holes = left.place - grower.split_starts[split.column], grower.has_holes[split.column]
        split.leaf, split.holes_go_left = number, place >= grower.starts[split.column + 1] - grower.starts[split.column]
        split.last_bin = grower.split_starts[split.column + 1] - 1 - left.place if split.holes_go_left else place
        rows = grower.rows[0][left.start : left.end]
        on_left = _partition(rows, grower.rows[1], grower.bins[split.column], split)
        split.holes_go_left = split.holes_go_left if has_holes else 2 * on_left > len(rows)
        right.start, right.end, left.end = left.start + on_left, left.end, left.start + on_left
        right.gradient, right.hessian = left.gradient - left.left_gradient, left.hessian - left.left_hessian
        left.gradient, left.hessian = left.left_gradient, left.left_hessian
        left.depth = right.depth = left.depth + 1
        left.value = _value(left.gradient, left.hessian, grower.limits.penalty)
        right.value = _value(right.gradient, right.hessian, grower.limits.penalty)
        if made + 1 == len(splits):
            break
        # The smaller child's histogram is counted, and the other's is what it leaves of their parent's.
        smaller, larger = (left, right) if 2 * on_left < len(rows) else (right, left)
        larger.histogram, smaller.histogram = left.histogram, made + 1
        left.gain = right.gain = 0
        for block in range(len(grower.places)):
            whole, part = _part(grower, larger.histogram, block), _part(grower, smaller.histogram, block)
            _fill(part, grower.places[block], grower.rows[0][smaller.start : smaller.end], grower.sums)
            for place in range(len(whole)):
                whole[place] -= part[place]
            for child in (smaller, larger):
                _find_split(child, block, grower)
    return len(splits)


@entry_point
def add_predictions(tree: Tree, bins: np.ndarray, leaves: np.ndarray, scores: np.ndarray) -> None:
    """Each split in turn moves rows to its right leaf. That touches every row, but by vectors and with no branch."""
    for row in range(len(leaves)):
        leaves[row] = 0
    for made, split in enumerate(tree.splits):
        column, leaf, right, last_bin = bins[split.column], split.leaf, np.uint8(made + 1), split.last_bin
        highest = np.uint8(MISSING - split.holes_go_left)
        for row in range(len(leaves)):
            moves = (leaves[row] == leaf) & (column[row] > last_bin) & (column[row] <= highest)
            leaves[row] = right if moves else leaves[row]
    for row in range(len(leaves)):
        scores[row] += tree.values[leaves[row]]
