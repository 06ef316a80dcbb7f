"""Nearest-neighbour imputation (Troyanskaya et al. 2001), for numbers and categories."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from fairmiss.imputers.base import Imputer, Rows, typical_values
from fairmiss.imputers.neighbours import fill_from_neighbours
from fairmiss.stages.encoding import Encoder


class KNNImputer(Imputer):
    """The mean, or for a category the vote, of the nearest training rows that have the value.

    Distance is Euclidean over the row's observed columns, standardised or one-hot. Where a training row has a hole of
    its own, a number counts at its expected squared distance and a category as a mismatch. `random_state` settles ties,
    which are common among categories, so that the order of the file does not.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_neighbors": [Interval(Integral, 1, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(self, n_neighbors: int = 5, random_state: Any = None) -> None:
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def _learn(self, rows: Rows) -> None:
        table = rows.values
        self.statistics_ = typical_values(table, self.is_categorical_)
        self.encoder_ = Encoder(table, self.is_categorical_)
        self.donors_ = table[check_random_state(self.random_state).permutation(len(table))]

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        holes, filled = np.isnan(rows.values), rows.values.copy()
        # With nothing observed every donor is as near as any other, so the mean or mode is the answer.
        is_query = holes.any(axis=1) & ~holes.all(axis=1)
        if is_query.any():
            table = rows.values[is_query]
            queries, donors = (self.encoder_.standardise(each) for each in (table, self.donors_))
            filled[is_query] = fill_from_neighbours(
                table, queries, self.donors_, donors, self.is_categorical_, self.n_neighbors
            )
        return [np.where(np.isnan(filled), self.statistics_, filled)]
