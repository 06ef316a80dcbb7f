"""From a coded table with no holes to a model's matrix: standardised numbers and one-hot categories."""

from typing import Any

import numpy as np
from scipy import sparse

#: Above this share of non-zero cells a sparse matrix is no quicker.
_SPARSE_SHARE = 0.25
#: A constant column filled with its own mean varies by less than this share of its value.
_ROUNDING = 1e-13


class Encoder:
    """Learns means, scales and levels from the training rows, leaving out their holes.

    A category with two levels takes one column. A level that training never saw is all zeros, and so is a column that
    was constant there, since a model has learnt nothing about it.
    """

    def __init__(self, training: np.ndarray, is_categorical: np.ndarray) -> None:
        self.means, self.scales = np.zeros(len(is_categorical)), np.ones(len(is_categorical))
        #: For each category, the codes that have a column.
        self.levels: dict[int, np.ndarray] = {}
        for position, column in enumerate(training.T):
            seen = column[~np.isnan(column)]
            if is_categorical[position]:
                levels = np.flatnonzero(np.bincount(seen.astype(int)))
                self.levels[position] = levels if len(levels) > 2 else levels[1:]
            elif len(seen) and np.ptp(seen) > _ROUNDING * abs(seen[0]):
                self.means[position], self.scales[position] = seen.mean(), seen.std()
            else:
                self.scales[position] = np.inf
        widths = [max(len(self.levels.get(position, ())), 1) for position in range(len(is_categorical))]
        #: Feature j has the matrix's columns from `starts[j]` up to `starts[j + 1]`.
        self.starts = np.concatenate([[0], np.cumsum(widths)])
        self.is_mostly_zeros = len(widths) < _SPARSE_SHARE * self.starts[-1]

    def standardise(self, table: np.ndarray) -> np.ndarray:
        """Numbers are standardised. Codes and holes stay as they are."""
        return (table - self.means) / self.scales

    def encode(self, table: np.ndarray, allow_sparse: bool = False) -> Any:
        rows, features = table.shape
        values = self.standardise(table)
        places = np.tile(self.starts[:-1].astype(np.int32), (rows, 1))
        for position, levels in self.levels.items():
            codes = table[:, position].astype(int)
            offsets = np.full(max(codes.max(initial=0), levels.max(initial=0)) + 1, -1, np.int32)
            offsets[levels] = np.arange(len(levels))
            found = offsets[codes]
            values[:, position] = found >= 0
            places[:, position] += np.maximum(found, 0)
        if self.starts[-1] == features:
            return np.ascontiguousarray(values)
        row_starts = np.arange(0, values.size + 1, features, dtype=np.int32)
        matrix = sparse.csr_matrix((values.ravel(), places.ravel(), row_starts), shape=(rows, self.starts[-1]))
        if not (allow_sparse and self.is_mostly_zeros):
            return matrix.toarray()
        matrix.eliminate_zeros()
        return matrix
