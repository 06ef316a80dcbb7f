"""Imputers that look at one column at a time."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from fairmiss.columnwise import column_sums, complete_rows, holed_columns, observed_values
from fairmiss.estimators.constraints import SEEDED, Constraints
from fairmiss.imputers.base import Imputer, Rows, filled_with, holes_by_column, typical_values

BUILT_IN = {
    "mean": {"class": "MeanImputer"},
    "median": {"class": "MedianImputer"},
    "drop": {"class": "DropImputer"},
    "drop_column": {"class": "DropColumnImputer"},
    "indicator": {"class": "IndicatorImputer"},
    "group_mean": {"class": "GroupMeanImputer"},
    "hot_deck": {"class": "HotDeckImputer"},
    "native": {"class": "NativeImputer"},
}


class MeanImputer(Imputer):
    """The training mean, or the mode for a category."""

    def _learn(self, rows: Rows) -> None:
        self.statistics_ = typical_values(rows.values, self.is_categorical_)

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        return [filled_with(rows.values, self.statistics_)]


class MedianImputer(MeanImputer):
    """The training median, or the mode for a category."""

    def _learn(self, rows: Rows) -> None:
        self.statistics_ = typical_values(rows.values, self.is_categorical_, np.median)


class DropImputer(MeanImputer):
    """Complete-case analysis. Only complete rows are trained on, and their means and modes fill the rows to predict."""

    def training_rows(self, table: Any) -> np.ndarray:
        return complete_rows(
            table if isinstance(table, np.ndarray) and table.dtype == float else np.where(pd.isna(table), np.nan, 0)
        )

    def _learn(self, rows: Rows) -> None:
        is_complete = self.training_rows(rows.values)
        if not is_complete.any():
            raise ValueError("No training row is complete, so dropping the others leaves nothing.")
        self.statistics_ = typical_values(rows.values.compress(is_complete, axis=0), self.is_categorical_)


class DropColumnImputer(MeanImputer):
    """Removes the columns that have holes in training. A later hole in another column takes its mean or mode."""

    def _learn(self, rows: Rows) -> None:
        super()._learn(rows)
        self.kept_ = np.flatnonzero(~np.isnan(column_sums(rows.values)))

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        return [filled_with(rows.values.take(self.kept_, axis=1), self.statistics_[self.kept_])]


class IndicatorImputer(MeanImputer):
    """The mean or mode, and a was-missing flag for each column that had holes in training."""

    def _learn(self, rows: Rows) -> None:
        super()._learn(rows)
        self.flagged_ = holed_columns(rows.values)
        self.added_ = [f"{{{column}}}_was_missing" for column in self.flagged_]

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        return [np.hstack([*super()._fill(rows), np.isnan(rows.values[:, self.flagged_])])]


class GroupMeanImputer(Imputer):
    """The mean or mode within the row's group, which `fit` and `transform` take as `sensitive_features`.

    A group with no training value in a column, or one that training never saw, takes everyone's.
    """

    uses_groups = ("fit", "transform")

    def _learn(self, rows: Rows) -> None:
        everyone = typical_values(rows.values, self.is_categorical_)
        tables = (rows.values[rows.groups == group] for group in range(len(self.groups_)))
        own = [
            np.where(np.isnan(each).all(axis=0), everyone, typical_values(each, self.is_categorical_))
            for each in tables
        ]
        self.statistics_ = np.array([*own, everyone])

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        return [np.where(np.isnan(rows.values), self.statistics_[rows.groups], rows.values)]


class HotDeckImputer(Imputer):
    """Each hole takes one of its column's observed training values, drawn at random with replacement."""

    _parameter_constraints: ClassVar[Constraints] = {**SEEDED}

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def _learn(self, rows: Rows) -> None:
        self.seed_ = check_random_state(self.random_state).randint(2**31 - 1)
        self.decks_ = [seen.copy() for _, seen in observed_values(rows.values)]

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        filled = rows.values.copy()
        for column, holed in holes_by_column(rows.values).items():
            deck, draws = self.decks_[column], rows.uniforms(self.seed_, column)[holed]
            filled[holed, column] = deck[(draws * len(deck)).astype(int)] if len(deck) else 0
        return [filled]


class NativeImputer(Imputer):
    """Leaves the holes as NaN, for a model that handles them itself."""

    def _learn(self, rows: Rows) -> None:
        pass

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        return [rows.values.copy()]
