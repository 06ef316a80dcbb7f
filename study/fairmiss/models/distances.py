"""Squared distances between many rows at once, as one product of matrices in single precision."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches
from sklearn.utils.extmath import row_norms

#: The distances of so many rows to so many points stay in the second-level cache.
_ROWS, _POINTS = 256, 512


class Points:
    """Rows to measure to. `[row, 1, |row|^2] @ table` is the squared distance from a row to each of them."""

    def __init__(self, X: Any) -> None:
        # Far from the origin, single precision would lose the distances in the norms. One-hot columns keep their zeros.
        means = np.asarray(X.mean(axis=0)).ravel()
        self.centre = np.where(abs(means) > 1, means, 0)
        extended = self.extend(X)
        self.table = (extended.toarray("F") if sparse.issparse(extended) else np.asfortranarray(extended)).T
        self.table[:-2] *= -2
        self.table[-2:] = self.table[[-1, -2]]

    def extend(self, X: Any) -> Any:
        if self.centre.any():
            X = (X.toarray() if sparse.issparse(X) else X) - self.centre
        more = np.column_stack([np.ones(X.shape[0]), row_norms(X, squared=True)])
        if sparse.issparse(X):
            return sparse.hstack([X, sparse.csr_matrix(more)], "csr", np.float32)
        return np.hstack([X, more], dtype=np.float32)

    def squares(self, X: Any) -> Iterator[tuple[slice, slice, np.ndarray]]:
        """Some of X's rows, some of the points, and their squared distances. Each row meets the points in order."""
        extended = self.extend(X)
        batches = [(rows, extended[rows]) for rows in gen_batches(X.shape[0], _ROWS)]
        for points in gen_batches(self.table.shape[1], _POINTS):
            table = np.ascontiguousarray(self.table[:, points])
            for rows, batch in batches:
                yield rows, points, batch @ table
