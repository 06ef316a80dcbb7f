"""Training rows with their groups and weights, and the coding of `sensitive_features`."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d


class Rows(NamedTuple):
    """`y` is 1 for the favourable label. Rows may come with no groups, and with no weights."""

    X: Any
    y: np.ndarray
    groups: Any = None
    given_weights: np.ndarray | None = None

    @property
    def weights(self) -> np.ndarray:
        return np.ones(len(self.y)) if self.given_weights is None else self.given_weights

    @property
    def cells(self) -> np.ndarray:
        """Each row's place in a flattened table of groups by labels."""
        return 2 * self.groups + self.y

    def totals(self, values: Any = 1) -> np.ndarray:
        """The weighted sums of these values, by group and label."""
        return np.bincount(self.cells, self.weights * values, minlength=4).reshape(2, 2)

    def take(self, positions: np.ndarray) -> "Rows":
        parts: list[Any] = [None if part is None else part[positions] for part in self]
        return Rows(*parts)

    def weighty(self) -> "Rows":
        """Without the rows of weight 0, such as those that a bootstrap left out."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))


def find_groups(sensitive_features: Any) -> np.ndarray:
    """The two groups' values in order. Of 0 and 1, both count even if the rows hold only one."""
    values = _column(sensitive_features)
    levels = np.sort(pd.unique(values))
    if len(levels) > 2:
        raise ValueError(f"sensitive_features has {len(levels)} values. Pass two: privileged or not.")
    return np.array([0, 1]) if set(levels) <= {0, 1} else levels


def code_groups(sensitive_features: Any, levels: np.ndarray, count: int) -> np.ndarray:
    """Each row's position in `levels`."""
    values = _column(sensitive_features)
    if len(values) != count:
        raise ValueError(f"sensitive_features has {len(values)} rows, but X has {count}.")
    is_later = values != levels[0]
    strangers = values[is_later & (values != levels[-1])]
    if len(strangers):
        raise ValueError(f'sensitive_features has "{strangers[0]}", but the groups in training were {levels.tolist()}.')
    return is_later.astype(np.intp)


def require_groups(estimator: Any, groups: Any, call: str = "predict(X") -> None:
    if groups is None:
        raise ValueError(f"{type(estimator).__name__} needs each row's group: call {call}, sensitive_features=groups).")


def _column(sensitive_features: Any) -> np.ndarray:
    values = np.asarray(sensitive_features)
    values = values if values.ndim == 1 else column_or_1d(values)
    if pd.isna(values).any():
        raise ValueError("sensitive_features has missing values. Leave those rows out.")
    return values
