"""Means over seeds, cell by cell."""

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import metric_and_baseline, subtract
from fairmiss_analysis.inference import Attributes, Estimates, label_rows, tidy, with_intervals

NO_LOGARITHM = "a ratio is 0 or infinite, so it has no logarithm"


def costs(cube: xr.Dataset, metric: str, inference: str = "population") -> pd.DataFrame:
    """Each cell's change from its baseline on the same split, with a paired 95% t interval.

    `baseline` is the mean with no holes. `change_in_magnitude` is the mean of `|metric| - |baseline|`, so for a gap it
    is positive where the holes made the model less fair, whatever the gap's sign.
    """
    values, baseline = metric_and_baseline(cube, metric)
    estimates, extras = estimate_costs(values.values, baseline.values)
    found = with_intervals(estimates, inference, cube.attrs)
    return tidy(label_rows(values, values.dims[:-1]), found, metric, inference, **extras)


def means(cube: xr.Dataset, metric: str, inference: str = "population", *, baseline: bool = False) -> pd.DataFrame:
    """Each cell's mean over seeds, or each baseline's, with a 95% t interval."""
    values = metric_and_baseline(cube, metric)[baseline]
    if baseline:
        values = values.isel(mechanism=0, rate=0, missing_dims="ignore", drop=True)
    return interval_table(values, metric, inference, cube.attrs)


def seed_intervals(
    values: xr.DataArray, attributes: Attributes, inference: str = "population", over: str = "seed"
) -> pd.DataFrame:
    """The mean of any array over its seeds, with a 95% t interval: a row for each label of its other dimensions.

    `attributes` are the cube's. For a paired contrast, give a difference. The values are taken as they are, never as
    logarithms.
    """
    values = (values if over in values.dims else values.expand_dims(over)).transpose(..., over)
    table = interval_table(values, "", inference, attributes).drop(columns=["metric", "scale"])
    return table.replace({"note": {NO_LOGARITHM: "a value is infinite"}})


def interval_table(values: xr.DataArray, metric: str, inference: str, attributes: Attributes) -> pd.DataFrame:
    found = with_intervals(over_seeds(values.values), inference, attributes)
    return tidy(label_rows(values, values.dims[:-1]), found, metric, inference)


def estimate_costs(values: np.ndarray, baseline: np.ndarray) -> tuple[Estimates, dict[str, np.ndarray]]:
    changes = subtract(values, baseline)
    is_used = _is_used(changes)
    return over_seeds(changes), {
        "baseline": _mean(baseline, is_used),
        "change_in_magnitude": _mean(subtract(abs(values), abs(baseline)), is_used),
    }


def over_seeds(values: np.ndarray) -> Estimates:
    """The mean along the last axis. Failed fits are NaN, so each cell has its own count."""
    mean, errors, seeds = split_errors(values)
    note = describe_gaps(seeds, values.shape[-1], np.isinf(values).any(axis=-1), "seeds")
    return Estimates(mean, length(errors), seeds, note)


def over_cells(values: np.ndarray, weights: np.ndarray | None = None) -> Estimates:
    """Weighted sums of cell means, with errors clustered by seed. `values` ends in the axes cell and seed.

    Each row of `weights` gives one sum, along a new last axis. Without it, the cells are averaged: each counts the
    same however many of its fits failed, and an empty one leaves no average.
    """
    cells, possible = values.shape[-2], values.shape[-2] * values.shape[-1]
    matrix = np.full((1, cells), 1 / cells) if weights is None else weights
    mean, errors, counts = split_errors(values)
    seeds = np.where(counts.min(axis=-1) > 1, np.isfinite(values).any(axis=-2).sum(axis=-1), counts.min(axis=-1))
    note = describe_gaps(counts.sum(axis=-1), possible, np.isinf(values).any(axis=(-2, -1)), "fits")
    estimate = mean @ matrix.T
    found = estimate, length(matrix @ errors), *(np.broadcast_to(x[..., None], estimate.shape) for x in (seeds, note))
    return Estimates(*(each[..., 0] if weights is None else each for each in found))


def split_errors(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each mean along the last axis, each seed's part in its error, and the number of seeds.

    The parts' `length` is the standard error. Those of a sum of means are the sum of theirs, which pairs the seeds.
    """
    is_used = _is_used(values)
    mean, seeds = _mean(values, is_used), is_used.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = np.where(is_used, values - mean[..., None], 0)
        errors /= np.sqrt(seeds * (seeds - 1))[..., None]
    return mean, errors, seeds


def length(errors: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("...i,...i->...", errors, errors))


def five_numbers(values: np.ndarray) -> np.ndarray:
    """The least, the quartiles and the greatest of the finite values along the last axis, on a new first axis."""
    # NumPy's nanquantile would loop over the cells in Python.
    is_finite = np.isfinite(values)
    ordered = np.sort(np.where(is_finite, values, np.nan), axis=-1)
    places = np.maximum(is_finite.sum(axis=-1, keepdims=True) - 1, 0) * np.linspace(0, 1, 5)
    below, above = (np.take_along_axis(ordered, each(places).astype(int), -1) for each in (np.floor, np.ceil))
    return np.moveaxis(below + (places % 1) * (above - below), -1, 0)


def describe_gaps(used: np.ndarray, possible: int, is_infinite: np.ndarray, unit: str) -> np.ndarray:
    """Why an estimate is NaN, or rests on fewer results than the grid has."""
    counts, places = np.unique(used, return_inverse=True)
    notes = [f"no value in {possible - count} of {possible} {unit}" if count < possible else "" for count in counts]
    places = np.where(is_infinite, len(notes), places.reshape(np.shape(used)))
    return np.array([*notes, NO_LOGARITHM], dtype=object)[places.ravel()].reshape(places.shape)


def _is_used(values: np.ndarray) -> np.ndarray:
    # Leaving out an infinite ratio would hide the worst case.
    return np.isfinite(values) & ~np.isinf(values).any(axis=-1, keepdims=True)


def _mean(values: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.where(is_used, values, 0).sum(axis=-1) / is_used.sum(axis=-1)
