"""Intervals over seeds, for this dataset or for the population that it came from."""

import math
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from fairmiss_analysis.cubes import RATIOS, CubeError

INFERENCES = ("population", "dataset")
ALPHA = 0.05
#: Below this a standard error is rounding error.
NO_SPREAD = 1e-12
ONE_SEED, SAME_VALUE = "one seed gives no interval", "every seed gave the same value"
Attributes = Mapping[Any, Any]
#: The least and the greatest value that a quantity can take, where it has one.
Limits = tuple[float | None, float | None]
SHARE: Limits = (0, 1)


class Estimates(NamedTuple):
    """Arrays of one shape. The error is Monte Carlo error, and a note says why a figure is NaN or what it lacks."""

    estimate: np.ndarray
    std_error: np.ndarray
    n_seeds: np.ndarray
    note: np.ndarray


class Intervals(NamedTuple):
    """`Estimates` under one kind of inference. The margin is half of a 95% interval."""

    estimate: np.ndarray
    std_error: np.ndarray
    n_seeds: np.ndarray
    note: np.ndarray
    margin: np.ndarray
    p_value: np.ndarray

    def columns(self, name: str) -> dict[str, np.ndarray]:
        """For a second quantity in a table."""
        low, high = self.estimate - self.margin, self.estimate + self.margin
        return {name: self.estimate, f"{name}_low": low, f"{name}_high": high}


def inflation(seeds: ArrayLike, inference: str, attributes: Attributes) -> np.ndarray:
    """What the variance of a mean over so many seeds is multiplied by.

    Splits of one table overlap, so their spread understates that over new tables. For the population, the factor is
    `1 + splits * test_train_ratio` (Nadeau and Bengio 2003).
    """
    if inference not in INFERENCES:
        raise CubeError(f'inference is "population" or "dataset", not "{inference}".')
    if inference == "population" and "test_train_ratio" not in attributes:
        raise CubeError(
            'Population inference needs the attribute "test_train_ratio", which this slice has lost. '
            'Copy it from the whole cube\'s attrs, or ask for inference="dataset".'
        )
    return 1 + np.asarray(seeds) * (float(attributes["test_train_ratio"]) if inference == "population" else 0.0)


def t_quantile(seeds: np.ndarray, alpha: float = ALPHA) -> np.ndarray:
    freedom, positions = np.unique(np.maximum(seeds - 1, 1), return_inverse=True)
    return stdtrit(freedom, 1 - alpha / 2)[positions].reshape(np.shape(seeds))


def with_intervals(estimates: Estimates, inference: str, attributes: Attributes) -> Intervals:
    """95% t intervals and two-sided tests of 0, on one degree of freedom fewer than there are seeds."""
    estimate, error, seeds, note = estimates
    error = np.where(seeds > 1, error, np.nan) * np.sqrt(inflation(seeds, inference, attributes))
    has_no_spread = error < NO_SPREAD
    note = np.array(note, dtype=object)
    for applies, reason in ((seeds == 1, ONE_SEED), (has_no_spread, SAME_VALUE)):
        if applies.any():
            note[applies & (note == "")] = reason
    chance = 2 * stdtr(np.maximum(seeds - 1, 1), -abs(estimate) / np.where(has_no_spread, np.nan, error))
    return Intervals(estimate, error, seeds, note, t_quantile(seeds) * error, chance)


def infer(estimates: pd.DataFrame, metric: str, inference: str, attributes: Attributes) -> pd.DataFrame:
    """`with_intervals` for a table that has the columns of `Estimates`. Its other columns are kept."""
    found = with_intervals(
        Estimates(*(estimates[name].to_numpy() for name in Estimates._fields)), inference, attributes
    )
    return tidy(dict(estimates.drop(columns=list(Estimates._fields))), found, metric, inference)


def label_rows(array: xr.DataArray, dimensions: Iterable[Hashable]) -> dict[str, np.ndarray]:
    """Columns with a row for each combination of these dimensions' labels, in the array's order."""
    labels = {str(name): array[name].values for name in dimensions}
    places = np.indices([len(each) for each in labels.values()])
    return {name: each[place.ravel()] for (name, each), place in zip(labels.items(), places, strict=True)}


def tidy(labels: Mapping[str, Any], found: Intervals, metric: str, inference: str, **extras: Any) -> pd.DataFrame:
    """The table that every statistic returns."""
    columns = {
        **labels,
        "metric": metric,
        "inference": inference,
        "estimate": found.estimate,
        "std_error": found.std_error,
        "ci_low": found.estimate - found.margin,
        "ci_high": found.estimate + found.margin,
        "p_value": found.p_value,
        "n_seeds": found.n_seeds,
        **extras,
        "scale": "log" if metric in RATIOS else "linear",
        "note": found.note,
    }
    return flat_table(columns)


def within(table: pd.DataFrame, limits: Limits, *names: str) -> pd.DataFrame:
    """With these columns' intervals cut to the values that are possible, which costs them no coverage."""
    ends = [f"{'ci' if name == 'estimate' else name}_{end}" for name in names for end in ("low", "high")]
    return table.assign(**{end: table[end].clip(*limits) for end in ends})


def flat_table(columns: Mapping[str, Any]) -> pd.DataFrame:
    return pd.DataFrame({name: each if isinstance(each, str) else np.ravel(each) for name, each in columns.items()})


def check_number(name: str, value: Any, *, positive: bool = False) -> float:
    try:
        if math.isfinite(value) and (value > 0 or not positive):
            return float(value)
    except TypeError:
        pass
    raise CubeError(f"{name} must be a {'positive' if positive else 'finite'} number, not {value!r}.")


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's (1979) adjusted p-values. Each run along the last axis is one family, and NaN counts as no test."""
    # statsmodels takes one family at a time, and collects the garbage after each.
    chances = np.asarray(p_values, dtype=float)
    order = np.argsort(chances, axis=-1)
    remaining = np.isfinite(chances).sum(axis=-1, keepdims=True) - np.arange(chances.shape[-1])
    stepped = np.maximum.accumulate(np.take_along_axis(chances, order, -1) * remaining, axis=-1)
    return np.take_along_axis(np.minimum(stepped, 1), np.argsort(order, axis=-1), -1)
