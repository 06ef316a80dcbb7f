"""From a coded table to a model's matrix: standardised numbers and one-hot categories."""

from typing import Any

import numpy as np
from scipy import sparse

from fairmiss.columnwise import means_and_spreads, observed_values

#: Above this share of non-zero cells a sparse matrix is no quicker.
_SPARSE_SHARE = 0.25
#: A constant column filled with its own mean varies by less than this share of its value.
_ROUNDING = 1e-13


class Encoder:
    """Learns means, scales and levels from the training rows, leaving out their holes.

    A category with two levels takes one column. A level that training never saw is all zeros, and so is a column that
    was constant there, since a model has learnt nothing about it. A hole is NaN in each of its feature's columns.
    """

    def __init__(self, training: np.ndarray, is_categorical: np.ndarray) -> None:
        self.means, self.scales = means_and_spreads(training)
        #: For each category, the codes that have a column.
        self.levels: dict[int, np.ndarray] = {}
        for position, seen in observed_values(training, is_categorical | np.isnan(self.means)):
            if is_categorical[position]:
                levels = np.flatnonzero(np.bincount(seen.astype(int)))
                self.levels[position] = levels if len(levels) > 2 else levels[1:]
            elif len(seen):
                self.means[position], self.scales[position] = seen.mean(), (seen - seen[0]).std()
        is_constant = ~(self.scales > _ROUNDING * abs(self.means))
        self.means[is_constant], self.scales[is_constant] = 0, np.inf
        self.means[is_categorical], self.scales[is_categorical] = 0, 1
        widths = [max(len(self.levels.get(position, ())), 1) for position in range(len(is_categorical))]
        #: Feature j has the matrix's columns from `starts[j]` up to `starts[j + 1]`.
        self.starts = np.cumsum([0, *widths])
        self.is_mostly_zeros = len(widths) < _SPARSE_SHARE * self.starts[-1]

    def columns(self, position: int) -> slice:
        return slice(*self.starts[position : position + 2])

    def standardise(self, table: np.ndarray) -> np.ndarray:
        """Numbers are standardised. Codes and holes stay as they are."""
        scaled = table - self.means
        scaled /= self.scales
        return scaled

    def encode(self, table: np.ndarray, allow_sparse: bool = False) -> Any:
        """A table with holes is always dense, since no model takes NaN in a sparse matrix."""
        matrix = self.cell_by_cell(table)
        if not sparse.issparse(matrix):
            return matrix
        holes = np.isnan(matrix.data).reshape(table.shape)
        if allow_sparse and self.is_mostly_zeros and not holes.any():
            matrix.eliminate_zeros()
            return matrix
        matrix = matrix.toarray()
        for position in np.flatnonzero(holes.any(axis=0)).tolist():
            matrix[holes[:, position], self.columns(position)] = np.nan
        return matrix

    def cell_by_cell(self, table: np.ndarray) -> Any:
        """A matrix that stores one entry for each cell of the table: dense if each feature has one column."""
        values = np.ascontiguousarray(self.standardise(table))
        rows, features = table.shape
        is_dense = self.starts[-1] == features
        places = np.tile(self.starts[:-1].astype(np.int32), (0 if is_dense else rows, 1))
        for position in self.levels:
            values[:, position], found = self.entries(position, table[:, position])
            if not is_dense:
                places[:, position] = found
        if is_dense:
            return values
        row_starts = np.arange(0, values.size + 1, features, dtype=np.int32)
        return sparse.csr_matrix((values.ravel(), places.ravel(), row_starts), shape=(rows, self.starts[-1]))

    def entries(self, position: int, cells: np.ndarray) -> tuple[np.ndarray, Any]:
        """The entry that each of a feature's cells makes, and in which of the matrix's columns."""
        if position not in self.levels:
            return (cells - self.means[position]) / self.scales[position], self.starts[position]
        levels, holes = self.levels[position], np.isnan(cells)
        codes = np.where(holes, 0, cells).astype(int)
        offsets = np.full(max(codes.max(initial=0), levels.max(initial=0)) + 1, -1, np.int32)
        offsets[levels] = np.arange(len(levels))
        found = offsets[codes]
        return np.where(holes, np.nan, found >= 0), self.starts[position] + np.maximum(found, 0)
