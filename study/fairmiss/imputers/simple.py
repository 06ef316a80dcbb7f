"""Imputers that fill each column with one value."""

from typing import Any

import numpy as np

from fairmiss.imputers.base import Imputer, typical_values


class MeanImputer(Imputer):
    """The training mean, or the mode for a category."""

    def _learn(self, table: np.ndarray) -> None:
        self.statistics_ = typical_values(table, self.is_categorical_)

    def _fill(self, table: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(table), self.statistics_, table)


class MedianImputer(MeanImputer):
    """The training median, or the mode for a category."""

    def _learn(self, table: np.ndarray) -> None:
        self.statistics_ = typical_values(table, self.is_categorical_, np.median)


class DropImputer(MeanImputer):
    """Complete-case analysis. Only complete rows are trained on, and their means and modes fill the rows to predict."""

    def training_rows(self, table: np.ndarray) -> np.ndarray:
        return ~np.isnan(table).any(axis=1)

    def _learn(self, table: np.ndarray) -> None:
        is_complete = self.training_rows(table)
        if not is_complete.any():
            raise ValueError("No training row is complete, so dropping the others leaves nothing.")
        super()._learn(table[is_complete])


class IndicatorImputer(MeanImputer):
    """The mean or mode, and a was-missing flag for each column that had holes in training."""

    def _learn(self, table: np.ndarray) -> None:
        super()._learn(table)
        self.flagged_ = np.flatnonzero(np.isnan(table).any(axis=0))

    def _fill(self, table: np.ndarray) -> np.ndarray:
        return np.hstack([super()._fill(table), np.isnan(table[:, self.flagged_])])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = super().get_feature_names_out(input_features)
        return np.append(names, [f"{name}_was_missing" for name in names[self.flagged_]]).astype(object)
