"""What chained regressions share: a table whose sums of squares are kept up to date as its columns are refilled."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import safe_sparse_dot

from fairmiss.encoding import Encoder


class Moments(NamedTuple):
    """Of some encoded rows. They are all that the regressions need, and a few rows' share is quick to swap."""

    rows: int
    sums: np.ndarray
    products: np.ndarray

    @classmethod
    def of(cls, X: Any) -> "Moments":
        return cls(X.shape[0], np.ones(X.shape[0]) @ X, safe_sparse_dot(X.T, X, dense_output=True))

    def without(self, X: Any) -> "Moments":
        share = Moments.of(X)
        return Moments(self.rows - share.rows, self.sums - share.sums, self.products - share.products)

    def normal_equations(self, own: slice, alpha: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For a ridge regression of the columns `own` on the others: those others' means, and the two sides."""
        others = np.delete(np.arange(len(self.sums)), own)
        means, products = self.sums[others] / self.rows, self.products.take(others, axis=0)
        scatter = products.take(others, axis=1) - np.outer(self.sums[others], means)
        scatter[np.diag_indices_from(scatter)] += alpha
        return means, scatter, products[:, own] - np.outer(means, self.sums[own])


def widened(slopes: np.ndarray, own: slice) -> np.ndarray:
    """With zeros for the target's own columns, so that they fit the whole matrix."""
    zeros = np.zeros((own.stop - own.start, *slopes.shape[1:]))
    return np.concatenate([slopes[: own.start], zeros, slopes[own.start :]])


class Design:
    """A filled table and its encoded matrix, kept in step."""

    def __init__(self, encoder: Encoder, filled: np.ndarray) -> None:
        self.encoder, self.table = encoder, filled
        self.X = encoder.cell_by_cell(filled) if encoder.is_mostly_zeros else encoder.encode(filled)

    def rows(self, numbers: np.ndarray) -> Any:
        return self.X[numbers] if sparse.issparse(self.X) else self.X.take(numbers, axis=0)

    def refill(self, column: int, rows: np.ndarray, cells: np.ndarray) -> None:
        self.table[rows, column] = cells
        values, places = self.encoder.entries(column, cells)
        if sparse.issparse(self.X):
            stored = rows * self.table.shape[1] + column
            self.X.data[stored], self.X.indices[stored] = values, places
        else:
            if len(self.encoder.levels.get(column, ())) > 1:
                self.X[rows, self.encoder.columns(column)] = 0
            self.X[rows, places] = values

    def update(self, moments: Moments, observed: Moments, column: int, rows: np.ndarray) -> None:
        """Bring the whole table's moments up to a refill. `observed` are those of the other rows."""
        own, X = self.encoder.columns(column), self.rows(rows)
        moments.sums[own] = observed.sums[own] + np.ones(len(rows)) @ X[:, own]
        moments.products[:, own] = observed.products[:, own] + safe_sparse_dot(X.T, X[:, own], dense_output=True)
        moments.products[own] = moments.products[:, own].T
