"""Estimates that carry their two errors, from the test rows and from the refits, through sums and differences."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.special import stdtrit

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """An array of values. On a further, last axis each has deviations whose squares add up to its variance.

    Estimates from the same test rows and seeds have matching deviations, so their difference is a paired one.
    """

    value: np.ndarray
    by_rows: np.ndarray
    by_refits: np.ndarray
    #: Degrees of freedom. NaN where there is too little for an interval.
    row_freedom: np.ndarray
    refit_freedom: np.ndarray

    @classmethod
    def stack(cls, estimates: list["Estimate"], axis: int = 0) -> "Estimate":
        axis %= estimates[0].value.ndim + 1
        return cls(*(np.stack([getattr(each, field.name) for each in estimates], axis) for field in fields(cls)))

    def __getitem__(self, index: Any) -> "Estimate":
        return Estimate(*(getattr(self, field.name)[index] for field in fields(self)))

    def __add__(self, other: "Estimate") -> "Estimate":
        return Estimate(
            self.value + other.value,
            self.by_rows + other.by_rows,
            self.by_refits + other.by_refits,
            np.minimum(self.row_freedom, other.row_freedom),
            np.minimum(self.refit_freedom, other.refit_freedom),
        )

    def __sub__(self, other: "Estimate") -> "Estimate":
        return self + other * -1

    def __mul__(self, factor: float) -> "Estimate":
        scaled = self.value * factor, self.by_rows * factor, self.by_refits * factor
        return Estimate(*scaled, self.row_freedom, self.refit_freedom)

    def with_gap(self) -> "Estimate":
        """The last axis, of the two groups, gains a third entry: unprivileged minus privileged."""
        unprivileged, privileged = (self[(slice(None),) * (self.value.ndim - 1) + (group,)] for group in (0, 1))
        return Estimate.stack([unprivileged, privileged, unprivileged - privileged], axis=-1)

    def summary(self, level: float = LEVEL) -> np.ndarray:
        """On a last axis: the estimate, its standard error, and the ends of a t interval (Satterthwaite's)."""
        rows, refits = (self.by_rows**2).sum(axis=-1), (self.by_refits**2).sum(axis=-1)
        total = rows + refits
        share = np.divide(rows, total, out=np.ones_like(total), where=total > 0)
        freedom = 1 / (share**2 / self.row_freedom + (1 - share) ** 2 / self.refit_freedom)
        error = np.where(np.isnan(freedom), np.nan, np.sqrt(total))
        margin = stdtrit(freedom, (1 + level) / 2) * error
        return np.stack([self.value, error, self.value - margin, self.value + margin], axis=-1)

    def is_positive(self, level: float = LEVEL) -> bool:
        """Whether the whole interval of a single value lies above 0."""
        return bool(self.summary(level)[2] > 0)

    def draws(self, count: int, random: np.random.Generator) -> np.ndarray:
        """On a first axis: the values themselves, then what other test rows and refits might have given."""
        drawn = np.tile(self.value[..., None], count + 1)
        for deviations, freedom in ((self.by_rows, self.row_freedom), (self.by_refits, self.refit_freedom)):
            widening = np.sqrt(freedom.min() / random.chisquare(freedom.min(), count))
            drawn[..., 1:] += deviations @ random.standard_normal((deviations.shape[-1], count)) * widening
        return np.moveaxis(drawn, -1, 0)

    def through(self, function: Callable[[np.ndarray], np.ndarray]) -> "Estimate":
        """A smooth function of each value, with its errors by the delta method."""
        step = 1e-4
        slope = ((function(self.value + step) - function(self.value - step)) / (2 * step))[..., None]
        scaled = function(self.value), self.by_rows * slope, self.by_refits * slope
        return Estimate(*scaled, self.row_freedom, self.refit_freedom)


def summarise_draws(draws: np.ndarray) -> np.ndarray:
    """As `Estimate.summary`, with a percentile interval, for anything computed from `Estimate.draws`."""
    low, high = np.quantile(draws[1:], [(1 - LEVEL) / 2, (1 + LEVEL) / 2], axis=0, method="nearest")
    with np.errstate(invalid="ignore"):  # A number of rows may be infinite.
        return np.stack([draws[0], draws[1:].std(axis=0), low, high], axis=-1)
