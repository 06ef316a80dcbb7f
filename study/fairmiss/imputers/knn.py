"""Nearest-neighbour imputation (Troyanskaya et al. 2001), for numbers and categories."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from fairmiss.encoding import Encoder
from fairmiss.estimators.constraints import COUNT, SEEDED, Constraints
from fairmiss.imputers.base import Imputer, Rows, commonest, filled_with, typical_values
from fairmiss.imputers.neighbours import Tiles

BUILT_IN = {"knn": {"class": "KNNImputer", "growth": "square"}}


class KNNImputer(Imputer):
    """The mean, or for a category the vote, of the nearest training rows that have the value.

    Distance is Euclidean over the row's observed columns, standardised or one-hot. Where a training row has a hole of
    its own, a number counts at its expected squared distance and a category as a mismatch. `random_state` settles ties,
    which are common among categories, so that the order of the file does not.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "n_neighbors": COUNT,
        **SEEDED,
    }

    def __init__(self, n_neighbors: int = 5, random_state: Any = None) -> None:
        self.n_neighbors = n_neighbors
        self.random_state = random_state

    def load_code(self) -> None:
        self.fit_transform([[0, 0], [1, np.nan]])

    def _learn(self, rows: Rows) -> None:
        self.statistics_ = typical_values(rows.values, self.is_categorical_)
        self.encoder_ = Encoder(rows.values, self.is_categorical_)
        self.donors_ = rows.values[check_random_state(self.random_state).permutation(len(rows.values))]
        self.has_donors_ = ~np.isnan(self.donors_).all(axis=0)
        self.tiles_ = Tiles.of(self.encoder_.standardise(self.donors_), self.is_categorical_)

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        holes = np.isnan(rows.values)
        filled = filled_with(rows.values, self.statistics_)
        # With nothing observed every donor is as near as any other, so the mean or mode is the answer.
        is_query = (holes & self.has_donors_).any(axis=1) & ~holes.all(axis=1)
        if is_query.any():
            answers = self._answers(self.encoder_.standardise(rows.values[is_query]))
            filled[is_query] = np.where(np.isnan(answers), filled[is_query], answers)
        return [filled]

    def _answers(self, scaled: np.ndarray) -> np.ndarray:
        """A value for each hole that has a donor, and NaN elsewhere."""
        # Rows that are alike get the same answer, which on tables of categories saves most of the search.
        scaled = np.ascontiguousarray(scaled, np.float32)
        _, first, copies = np.unique(
            scaled.view(f"V{scaled[0].nbytes}").ravel(), return_index=True, return_inverse=True
        )
        wanted = np.isnan(scaled[first]) & self.has_donors_
        nearest = self.tiles_.nearest(scaled[first], wanted, min(self.n_neighbors, len(self.donors_)))
        columns = np.nonzero(wanted)[1]
        values = np.where(nearest >= 0, self.donors_[nearest, columns[:, None]], np.nan)
        with np.errstate(invalid="ignore"):
            found = np.nansum(values, axis=1) / (nearest >= 0).sum(axis=1)
        # Of levels with equal votes, the nearest donor's wins.
        found[self.is_categorical_[columns]] = commonest(values[self.is_categorical_[columns]])
        answers = np.full(wanted.shape, np.nan)
        answers[wanted] = found
        return answers[copies]
