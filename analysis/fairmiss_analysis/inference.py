"""Intervals over seeds, for this dataset or for the population that it came from."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from fairmiss_analysis.cubes import RATIOS, CubeError

INFERENCES = ("population", "dataset")
# Below this a standard error is rounding error.
_NO_SPREAD = 1e-12


def describe_gaps(used: np.ndarray, possible: int, is_infinite: np.ndarray, unit: str) -> np.ndarray:
    """Why an estimate is NaN, or rests on fewer results than the grid has."""
    notes = np.full(used.shape, "", dtype=object)
    for count in np.unique(used[used < possible]):
        notes[used == count] = f"no value in {possible - count} of {possible} {unit}"
    notes[is_infinite] = "a ratio is 0 or infinite, so it has no logarithm"
    return notes


def infer(estimates: pd.DataFrame, metric: str, inference: str, attributes: dict[Any, Any]) -> pd.DataFrame:
    """Add 95% t intervals and p-values to a table with `estimate`, its Monte Carlo `std_error`, `n_seeds` and `note`.

    Splits of one table overlap, so their spread understates that over new tables. For the population, the variance is
    multiplied by `1 + splits * test_train_ratio` (Nadeau and Bengio 2003).
    """
    if inference not in INFERENCES:
        raise CubeError(f'inference is "population" or "dataset", not "{inference}".')
    estimate, seeds = estimates["estimate"].to_numpy(float), estimates["n_seeds"].to_numpy(int)
    error = np.where(seeds > 1, estimates["std_error"].to_numpy(float), np.nan)
    if inference == "population":
        if "test_train_ratio" not in attributes:
            raise CubeError(
                'Population inference needs the attribute "test_train_ratio", which this slice has lost. '
                'Copy it from the whole cube\'s attrs, or ask for inference="dataset".'
            )
        error = error * np.sqrt(1 + seeds * float(attributes["test_train_ratio"]))
    has_no_spread = error < _NO_SPREAD
    freedom, positions = np.unique(np.maximum(seeds - 1, 1), return_inverse=True)
    half_width = stdtrit(freedom, 0.975)[positions] * error
    note = estimates["note"].to_numpy(object, copy=True)
    note[(note == "") & (seeds == 1)] = "one seed gives no interval"
    note[(note == "") & has_no_spread] = "every seed gave the same value"

    labels = estimates.columns[: estimates.columns.get_loc("estimate")]
    inferred = estimates[labels].assign(
        metric=metric,
        inference=inference,
        estimate=estimate,
        std_error=error,
        ci_low=estimate - half_width,
        ci_high=estimate + half_width,
        p_value=2 * stdtr(freedom[positions], -abs(estimate) / np.where(has_no_spread, np.nan, error)),
        n_seeds=seeds,
    )
    extras = {name: estimates[name] for name in estimates if name not in inferred and name != "note"}
    return inferred.assign(**extras, scale="log" if metric in RATIOS else "linear", note=note)


def holm(p_values: ArrayLike) -> np.ndarray:
    """Holm's (1979) adjusted p-values. Each run along the last axis is one family, and NaN counts as no test."""
    # statsmodels takes one family at a time, and collects the garbage after each.
    chances = np.asarray(p_values, dtype=float)
    order = np.argsort(chances, axis=-1)
    remaining = np.isfinite(chances).sum(axis=-1, keepdims=True) - np.arange(chances.shape[-1])
    stepped = np.maximum.accumulate(np.take_along_axis(chances, order, -1) * remaining, axis=-1)
    return np.take_along_axis(np.minimum(stepped, 1), np.argsort(order, axis=-1), -1)
