"""The compiled random forest behind `ForestImputer`.

Predictors are ranks, and each node cuts the range of its own rows into equal bins. So a split costs no sorting, and
deep nodes still split between neighbouring values.
"""

from typing import NamedTuple

import numpy as np

from fairmiss.compiled.decorators import entry_point, inlined, kernel

_MOST_BINS, _LEAF = 64, -1
#: A node's children are next to each other. A leaf's `cut` is its prediction.
NODE = np.dtype([("feature", np.int32), ("left", np.int32), ("cut", np.float32)])
f32 = np.float32


class _Room(NamedTuple):
    """Compiled code allocates nothing, so it is lent this."""

    rows: np.ndarray
    spare_rows: np.ndarray
    #: For each of a node's rows: its weight, weight times target (or its class), and bin.
    weights: np.ndarray
    targets: np.ndarray
    bins: np.ndarray
    #: For each bin: its weight and its sum of targets, and its first row, from which `links` lead to the others.
    totals: np.ndarray
    heads: np.ndarray
    links: np.ndarray
    #: For each class: its weight in the node, and on the left of a cut.
    classes: np.ndarray
    features: np.ndarray
    #: For each node: where its rows start and end.
    spans: np.ndarray
    state: np.ndarray


def grow_forest(
    ranks: np.ndarray, target: np.ndarray, classes: int, trees: int, tried: int, leaf: int, random: np.random.Generator
) -> list[np.ndarray]:
    """`ranks` has a row for each predictor. `classes` is 0 for a regression. Each split tries `tried` predictors."""
    features, rows = ranks.shape
    room = _Room(
        rows=np.empty(rows, np.uint32),
        spare_rows=np.empty(rows, np.uint32),
        weights=np.empty(rows, f32),
        targets=np.empty(rows, f32),
        bins=np.empty(rows, np.uint32),
        totals=np.empty((_MOST_BINS, 2), f32),
        heads=np.empty(_MOST_BINS, np.int32),
        links=np.empty(rows, np.int32),
        classes=np.zeros((2, classes)),
        features=np.arange(features),
        spans=np.empty((2 * rows, 2), np.int64),
        state=random.integers(1, 2**63, 1, np.uint64),
    )
    nodes, counts, target = np.empty(2 * rows, NODE), np.empty(rows, f32), target.astype(f32)
    return [nodes[: _grow(ranks, target, counts, tried, leaf, room, nodes)].copy() for _ in range(trees)]


def predict_forest(forest: list[np.ndarray], ranks: np.ndarray, classes: int) -> np.ndarray:
    """The trees' mean, or the class with most votes. Here `ranks` has a column for each predictor."""
    tallies = np.zeros((len(ranks), max(classes, 1)), f32)
    for nodes in forest:
        _add_predictions(nodes, ranks, classes, tallies)
    return tallies.argmax(axis=1) if classes else tallies[:, 0] / float(len(forest))


@inlined
def _below(limit: int, state: np.ndarray) -> int:
    """A random whole number, from a xorshift generator."""
    bits = state[0]
    bits ^= bits << np.uint64(13)
    bits ^= bits >> np.uint64(7)
    bits ^= bits << np.uint64(17)
    state[0] = bits
    return np.int64((bits >> np.uint64(32)) * np.uint64(limit) >> np.uint64(32))  # type: ignore[return-value]


@inlined
def _best_for_numbers(size: int, bins: int, weight: float, leaf: int, room: _Room) -> tuple[float, int]:
    """The cut that explains most squared error. The targets are centred on the node's mean."""
    totals = room.totals
    for place in range(bins):
        totals[place, 0] = totals[place, 1] = 0
    for row in range(size):
        totals[room.bins[row], 0] += room.weights[row]
        totals[room.bins[row], 1] += room.targets[row]
    best, last_on_left, left, left_sum = f32(0), -1, f32(0), f32(0)
    for place in range(bins - 1):
        left += totals[place, 0]
        left_sum += totals[place, 1]
        right = f32(weight) - left
        gain = left_sum * left_sum / (left * right) if min(left, right) >= leaf else f32(0)
        last_on_left = place if gain > best else last_on_left
        best = max(gain, best)
    return float(best), last_on_left


@inlined
def _best_for_classes(size: int, bins: int, weight: float, leaf: int, room: _Room) -> tuple[float, int]:
    """The cut with the least Gini impurity. Rows cross it one by one, so the cost does not grow with the classes."""
    in_node, on_left = room.classes[0], room.classes[1]
    for place in range(bins):
        room.heads[place] = -1
    left_squares = right_squares = left = 0.0
    for row in range(size):
        room.links[row], room.heads[room.bins[row]] = room.heads[room.bins[row]], row
        on_left[np.uint32(room.targets[row])] = 0
        right_squares += room.weights[row] * in_node[np.uint32(room.targets[row])]
    best, last_on_left = 0.0, -1
    for place in range(bins - 1):
        row = room.heads[place]
        while row >= 0:
            own, moved = np.uint32(room.targets[row]), room.weights[row]
            left_squares += moved * (2 * on_left[own] + moved)
            right_squares -= moved * (2 * (in_node[own] - on_left[own]) - moved)
            on_left[own] += moved
            left += moved
            row = room.links[row]
        if min(left, weight - left) >= leaf and left_squares / left + right_squares / (weight - left) > best:
            best, last_on_left = left_squares / left + right_squares / (weight - left), place
    return best, last_on_left


@kernel
def _gather(rows: np.ndarray, target: np.ndarray, counts: np.ndarray, room: _Room) -> tuple[float, float, bool]:
    """Copy a node's rows into the room, and return their weight, their prediction and whether they are all alike."""
    weight, total, is_pure = 0.0, 0.0, True
    for row in range(len(rows)):
        room.weights[row], room.targets[row] = counts[rows[row]], target[rows[row]]
        weight += room.weights[row]
        total += room.weights[row] * room.targets[row]
        is_pure &= room.targets[row] == room.targets[0]
    if not room.classes.shape[1]:
        for row in range(len(rows)):
            room.targets[row] = room.weights[row] * (room.targets[row] - f32(total / weight))
        return weight, total / weight, is_pure
    in_node, commonest = room.classes[0], np.uint32(room.targets[0])
    for row in range(len(rows)):
        in_node[np.uint32(room.targets[row])] = 0
    for row in range(len(rows)):
        own = np.uint32(room.targets[row])
        in_node[own] += room.weights[row]
        commonest = own if in_node[own] > in_node[commonest] else commonest
    return weight, float(commonest), is_pure


@kernel
def _best_split(
    ranks: np.ndarray, rows: np.ndarray, weight: float, tried: int, leaf: int, room: _Room
) -> tuple[int, float]:
    size, best, best_feature, best_cut = len(rows), 0.0, _LEAF, 0.0
    for turn in range(len(ranks)):
        other = turn + _below(len(ranks) - turn, room.state)
        room.features[turn], room.features[other] = room.features[other], room.features[turn]
        column, lowest, highest = ranks[room.features[turn]], np.uint32(2**31), np.uint32(0)
        for row in range(size):
            room.bins[row] = rank = column[rows[row]]
            lowest, highest = min(lowest, rank), max(highest, rank)
        if lowest == highest:  # It does not count as tried.
            continue
        # Bins are a power of two wide, and no more than the rows are worth.
        shift = np.uint32(0)
        while (highest - lowest) >> shift >= min(_MOST_BINS, 2 * size):
            shift += np.uint32(1)
        for row in range(size):
            room.bins[row] = (room.bins[row] - lowest) >> shift
        bins = np.int64((highest - lowest) >> shift) + 1
        if room.classes.shape[1]:
            gain, last_on_left = _best_for_classes(size, bins, weight, leaf, room)
        else:
            gain, last_on_left = _best_for_numbers(size, bins, weight, leaf, room)
        if gain > best:
            best, best_feature, best_cut = gain, room.features[turn], lowest + ((last_on_left + 1) << shift)
        tried -= 1
        if tried <= 0 and best_feature != _LEAF:
            break
    return best_feature, best_cut


@entry_point
def _grow(
    ranks: np.ndarray, target: np.ndarray, counts: np.ndarray, tried: int, leaf: int, room: _Room, nodes: np.ndarray
) -> int:
    """One tree on a bootstrap sample. Returns how many nodes it has."""
    for row in range(len(counts)):
        counts[row] = 0
    for _ in range(len(counts)):
        counts[_below(len(counts), room.state)] += 1
    size = 0
    for row in range(len(counts)):
        room.rows[size] = row
        size += counts[row] > 0
    room.spans[0, 0], room.spans[0, 1] = 0, size
    number, made = 0, 1
    while number < made:
        node, start, end = nodes[number], room.spans[number, 0], room.spans[number, 1]
        number += 1
        rows = room.rows[start:end]
        weight, prediction, is_pure = _gather(rows, target, counts, room)
        node.feature, node.cut = _LEAF, prediction
        if is_pure or weight < 2 * leaf:
            continue
        feature, cut = _best_split(ranks, rows, weight, tried, leaf, room)
        if feature == _LEAF:
            continue
        left, right, highest_left, lowest_right = 0, 0, 0, 2**31
        for place in range(len(rows)):
            row = rows[place]
            rank = int(ranks[feature, row])
            rows[left] = room.spare_rows[right] = row
            left += rank < cut
            right += rank >= cut
            highest_left = max(highest_left, rank if rank < cut else 0)
            lowest_right = min(lowest_right, rank if rank >= cut else 2**31)
        for place in range(right):
            rows[left + place] = room.spare_rows[place]
        node.feature, node.left, node.cut = feature, made, (highest_left + lowest_right) / 2
        room.spans[made, 0], room.spans[made, 1] = start, start + left
        room.spans[made + 1, 0], room.spans[made + 1, 1] = start + left, end
        made += 2
    return made


@entry_point
def _add_predictions(nodes: np.ndarray, ranks: np.ndarray, classes: int, tallies: np.ndarray) -> None:
    for row in range(len(ranks)):
        node = nodes[0]
        while node.feature != _LEAF:
            node = nodes[node.left + (ranks[row, node.feature] > node.cut)]
        if classes:
            tallies[row, np.uint32(node.cut)] += 1
        else:
            tallies[row, 0] += node.cut
