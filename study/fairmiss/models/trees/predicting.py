"""Sending rows down trees, node by node, so that no branch depends on a row."""

import numpy as np

from fairmiss.compiled.decorators import entry_point


def mean_share(trees: list[np.ndarray], X: np.ndarray) -> np.ndarray:
    """The mean over the trees of the share of label 1 in each row's leaf."""
    total, columns, rows = np.zeros(len(X)), np.array(X.T, order="C"), np.empty((2, len(X)), np.uint32)
    spans = np.empty((max(map(len, trees)), 2), np.int64)
    for nodes in trees:
        _add_shares(nodes, columns, rows[0], rows[1], spans, total)
    return total / len(trees)


@entry_point
def _add_shares(
    nodes: np.ndarray, columns: np.ndarray, order: np.ndarray, spare: np.ndarray, spans: np.ndarray, total: np.ndarray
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
        values, cut, holes_go_right, left, right = (
            columns[node.column],
            node.cut,
            node.holes_go_right,
            np.uint64(0),
            np.uint64(0),
        )
        for place in range(len(rows)):
            rows[left] = spare[right] = row = rows[place]
            right += np.uint64((values[row] > cut) | (np.isnan(values[row]) & holes_go_right))
            left = np.uint64(place + 1) - right
        for moved in range(right):
            rows[left + moved] = spare[moved]
        spans[node.left, 0], spans[node.left + 1, 1] = start, end
        spans[node.left, 1] = spans[node.left + 1, 0] = start + np.int64(left)
