"""Sending rows down trees, node by node, so that no branch is hard to foresee."""

from typing import Any

import numpy as np

from fairmiss.compiled.decorators import entry_point, inlined
from fairmiss.models.trees.columns import Columns, is_high

#: Where a flag is high in fewer of the rows than this, it is quicker to move only those.
_SELDOM = 0.05
u64 = np.uint64


def mean_share(trees: list[np.ndarray], X: np.ndarray) -> np.ndarray:
    """The mean over the trees of the share of label 1 in each row's leaf."""
    total, columns, rows = np.zeros(len(X)), Columns.of(X), np.empty((2, len(X)), np.uint32)
    spans = np.empty((max(map(len, trees)), 2), np.int64)
    for nodes in trees:
        _add_shares(nodes, columns, rows[0], rows[1], spans, total)
    return total / len(trees)


@inlined
def _partition(node: Any, columns: Columns, rows: np.ndarray, spare: np.ndarray) -> int:
    """Put first the rows that go left, and count them."""
    column, cut, holes_go_right, left, right = node.column, node.cut, node.holes_go_right, u64(0), u64(0)
    bits = columns.bits[column]
    if not columns.is_flag[column]:
        values = columns.numbers[columns.places[column]]
        for place in range(len(rows)):
            rows[left] = spare[right] = row = rows[place]
            right += u64((values[row] > cut) | (np.isnan(values[row]) & holes_go_right))
            left = u64(place + 1) - right
    elif columns.lowest[column] > cut or columns.highest[column] <= cut:
        return 0 if columns.lowest[column] > cut else len(rows)
    elif columns.high_shares[column] < _SELDOM:
        left = u64(len(rows))
        for back in range(len(rows)):
            other = u64(len(rows) - 1 - back)
            if is_high(bits, rows[other]):
                left -= u64(1)
                rows[other], rows[left] = rows[left], rows[other]
    else:
        for place in range(len(rows)):
            rows[left] = spare[right] = row = rows[place]
            right += is_high(bits, row)
            left = u64(place + 1) - right
    for moved in range(right):
        rows[left + moved] = spare[moved]
    return int(np.int64(left))


@entry_point
def _add_shares(
    nodes: np.ndarray, columns: Columns, order: np.ndarray, spare: np.ndarray, spans: np.ndarray, total: np.ndarray
) -> None:
    """A node's rows are a span of `order`, and it comes before its children."""
    for row in range(len(order)):
        order[row] = row
    spans[0, 0], spans[0, 1] = 0, len(order)
    for number, node in enumerate(nodes):
        start, end = spans[number]
        rows = order[start:end]
        if not node.left:
            for row in rows:
                total[row] += node.share
            continue
        spans[node.left, 0], spans[node.left + 1, 1] = start, end
        spans[node.left, 1] = spans[node.left + 1, 0] = start + _partition(node, columns, rows, spare)
