"""One tree, grown best leaf first from histograms of gradients, and its predictions.

Two splits often tie but for rounding, and one other split changes every later tree. So each sum is taken in the order
in which scikit-learn takes it.
"""

from typing import Any, NamedTuple

import numpy as np

from fairmiss.compiled.alignment import aligned_zeros
from fairmiss.compiled.decorators import entry_point, inlined, kernel, strictly
from fairmiss.models.boosted_trees.binning import MISSING
from fairmiss.models.boosted_trees.histograms import BLOCK, Histograms, fill_block, part_of
from fairmiss.models.boosted_trees.sums import COUNT, GRADIENT, HESSIAN, WIDTH

#: A row's node is one byte, so that a vector instruction moves many rows at once.
MOST_LEAVES = 128
#: When a leaf is split, its left child keeps its number and its right child takes the next.
SPLIT = np.dtype([("leaf", np.uint8), ("column", np.int32), ("last_bin", np.uint8), ("holes_go_left", bool)])
_LEAF = np.dtype(
    [
        *((name, np.int64) for name in ("start", "end", "depth", "histogram", "column", "place")),
        *((name, float) for name in ("gradient", "hessian", "value", "gain", "left_gradient", "left_hessian")),
    ]
)
_LEAST_HESSIAN = 1e-3


class Limits(NamedTuple):
    leaves: int
    depth: int
    rows_in_leaf: int
    penalty: float
    #: The order in which splits with the holes on the left are tried, which settles ties.
    holes_left_ascends: bool


class Tree(NamedTuple):
    splits: np.ndarray
    values: np.ndarray


class Grower(NamedTuple):
    """The binned rows, and room to work in."""

    bins: np.ndarray
    histograms: Histograms
    #: A column with holes has its splits twice: with the holes to the right, then to the left.
    split_starts: np.ndarray
    #: For each split in a block: the sums on its left, and then its gain.
    running: np.ndarray
    rows: np.ndarray
    leaves: np.ndarray
    limits: Limits

    @classmethod
    def of(cls, bins: np.ndarray, sizes: np.ndarray, limits: Limits) -> "Grower":
        histograms = Histograms.of(bins, sizes, limits.leaves)
        splits = (np.diff(histograms.starts) - histograms.has_holes) * (1 + histograms.has_holes)
        return cls(
            bins=bins,
            histograms=histograms,
            split_starts=np.append(0, np.cumsum(splits)),
            running=aligned_zeros((WIDTH, BLOCK * 2 * (MISSING + 2)), float),
            rows=np.empty((2, bins.shape[1]), np.uint32),
            leaves=np.zeros(limits.leaves, _LEAF),
            limits=limits,
        )

    def grow(self, scores: np.ndarray, labels: np.ndarray, weights: np.ndarray, bins: int, rate: float) -> Tree:
        """The next tree for the log loss of these scores. `bins` counts the bin for holes."""
        _start(self, np.exp(-np.maximum(scores, -700)), labels, weights)
        # The totals are those of the first column's bins, laid out in full with the holes last.
        first, place = np.zeros((2, bins)), np.argmax(self.histograms.columns == 0)
        own = self.histograms.tables[0].reshape(-1, WIDTH)[slice(*self.histograms.starts[place : place + 2]), :COUNT]
        first[:, [*range(len(own) - 1), -1 if self.histograms.has_holes[place] else len(own) - 1]] = own.T
        splits = np.zeros(self.limits.leaves - 1, SPLIT)
        made = _grow(self, *first.sum(axis=1), splits)
        return Tree(splits[:made], rate * self.leaves["value"][: made + 1])


@strictly
@inlined
def _value(gradient: float, hessian: float, penalty: float) -> float:
    return -gradient / (hessian + penalty + 1e-15)


@strictly
@inlined
def _find_split(leaf: Any, block: int, grower: Grower) -> None:
    """Note the leaf's best split in this block of columns, if it beats the best so far. Of any that tie, the first."""
    part, limits, rows = part_of(grower.histograms, leaf.histogram, block), grower.limits, leaf.end - leaf.start
    columns, starts, has_holes = grower.histograms.columns, grower.histograms.starts, grower.histograms.has_holes
    if rows < 2 * limits.rows_in_leaf or leaf.depth == limits.depth:
        return
    gradients, hessians, counts = grower.running[GRADIENT], grower.running[HESSIAN], grower.running[COUNT]
    first, split = starts[block * BLOCK], np.uint64(0)
    for column in range(block * BLOCK, (block + 1) * BLOCK):
        own = part[(starts[column] - first) * WIDTH : (starts[column + 1] - first) * WIDTH]
        gradient = hessian = count = 0.0
        for place in range(np.uint64(len(own) // WIDTH)):
            gradient += own[place * np.uint64(WIDTH) + np.uint64(GRADIENT)]
            hessian += own[place * np.uint64(WIDTH) + np.uint64(HESSIAN)]
            count += own[place * np.uint64(WIDTH) + np.uint64(COUNT)]
            gradients[split], hessians[split], counts[split] = gradient, hessian, count
            split += np.uint64(1)
        if not has_holes[column]:
            continue
        if limits.holes_left_ascends:
            gradient, hessian, count = own[GRADIENT - WIDTH], own[HESSIAN - WIDTH], own[COUNT - WIDTH]
            for place in range(0, len(own) - 2 * WIDTH, WIDTH):
                gradient += own[place + GRADIENT]
                hessian += own[place + HESSIAN]
                count += own[place + COUNT]
                gradients[split], hessians[split], counts[split] = gradient, hessian, count
                split += np.uint64(1)
            continue
        gradient = hessian = count = 0.0
        for place in range(len(own) - 2 * WIDTH, 0, -WIDTH):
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
    if best and np.int64(best).view(np.float64) >= leaf.gain:
        best_place = len(bits)
        for place in range(len(bits)):
            best_place = min(best_place, place if bits[place] == best else len(bits))
        column, split_starts = block * BLOCK, grower.split_starts
        number = split_starts[column] + best_place
        while split_starts[column + 1] <= number:
            column += 1
        if gains[best_place] > leaf.gain or columns[column] < columns[leaf.column]:
            leaf.column, leaf.place, leaf.gain = column, number - split_starts[column], gains[best_place]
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
    numbers, rows = grower.histograms.sums.reshape(-1), grower.rows[0]
    for row in range(len(odds)):
        gradient = ((1 - labels[row]) - labels[row] * odds[row]) / (1 + odds[row])
        hessian = odds[row] / (1 + odds[row]) ** 2
        numbers[row * WIDTH + GRADIENT] = np.float32(weights[row] * gradient)
        numbers[row * WIDTH + HESSIAN] = np.float32(weights[row] * hessian)
        rows[row] = row
    for block in range(len(grower.histograms.columns) // BLOCK):
        fill_block(grower.histograms, 0, block, rows)


@strictly
@entry_point
def _grow(grower: Grower, gradient: float, hessian: float, splits: np.ndarray) -> int:
    leaves, root, histograms = grower.leaves, grower.leaves[0], grower.histograms
    blocks = len(histograms.columns) // BLOCK
    root.start, root.end, root.depth, root.histogram = 0, len(histograms.sums), 0, 0
    root.gradient, root.hessian, root.value, root.gain = gradient, hessian, 0, 0
    for block in range(blocks):
        _find_split(root, block, grower)
    for made in range(len(splits)):
        number = 0
        for other in range(made + 1):
            number = other if leaves[other].gain > leaves[number].gain else number
        left, right, split = leaves[number], leaves[made + 1], splits[made]
        if left.gain <= 0:
            return made
        size, has_holes = (
            histograms.starts[left.column + 1] - histograms.starts[left.column],
            histograms.has_holes[left.column],
        )
        split.leaf, split.column, split.holes_go_left = number, histograms.columns[left.column], left.place >= size
        with_holes_left = left.place - size if grower.limits.holes_left_ascends else 2 * size - 3 - left.place
        split.last_bin = with_holes_left if split.holes_go_left else left.place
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
        for block in range(blocks):
            whole, part = part_of(histograms, larger.histogram, block), part_of(histograms, smaller.histogram, block)
            fill_block(histograms, smaller.histogram, block, grower.rows[0][smaller.start : smaller.end])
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
