"""Means over seeds, cell by cell."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import metric_and_baseline
from fairmiss_analysis.inference import describe_gaps, infer


def costs(cube: xr.Dataset, metric: str, inference: str = "population") -> pd.DataFrame:
    """Each cell's change from its baseline on the same split, with a paired 95% t interval.

    `baseline` is the mean with no holes. `change_in_magnitude` is the mean of `|metric| - |baseline|`, so for a gap it
    is positive where the holes made the model less fair, whatever the gap's sign.
    """
    return infer(estimate_costs(cube, metric), metric, inference, cube.attrs)


def means(cube: xr.Dataset, metric: str, inference: str = "population", *, baseline: bool = False) -> pd.DataFrame:
    """Each cell's mean over seeds, or each baseline's, with a 95% t interval."""
    return infer(estimate_means(cube, metric, baseline), metric, inference, cube.attrs)


def seed_intervals(
    values: xr.DataArray, attributes: dict[Any, Any], inference: str = "population", over: str = "seed"
) -> pd.DataFrame:
    """The mean of any array over its seeds, with a 95% t interval: a row for each label of its other dimensions.

    `attributes` are the cube's. For a paired contrast, give a difference. The values are taken as they are, never as
    logarithms.
    """
    values = values.rename({over: "seed"}) if over != "seed" else values
    values = (values if "seed" in values.dims else values.expand_dims("seed")).transpose(..., "seed")
    table = infer(_over_seeds(values, np.isinf(values.values).any(axis=-1)), "", inference, attributes)
    return table.drop(columns=["metric", "scale"])


def estimate_costs(cube: xr.Dataset, metric: str) -> pd.DataFrame:
    values, baseline = metric_and_baseline(cube, metric)
    is_paired = np.isfinite(values.values) & np.isfinite(baseline.values)
    with np.errstate(invalid="ignore"):
        changes, growth = values.values - baseline.values, abs(values.values) - abs(baseline.values)
    is_infinite = (np.isinf(values.values) | np.isinf(baseline.values)).any(axis=-1)
    return _over_seeds(values.copy(data=changes), is_infinite).assign(
        baseline=np.where(is_infinite, np.nan, _mean(baseline.values, is_paired)).ravel(),
        change_in_magnitude=np.where(is_infinite, np.nan, _mean(growth, is_paired)).ravel(),
    )


def estimate_means(cube: xr.Dataset, metric: str, baseline: bool) -> pd.DataFrame:
    values = metric_and_baseline(cube, metric)[baseline]
    if baseline:
        values = values.isel(mechanism=0, rate=0, missing_dims="ignore", drop=True)
    return _over_seeds(values, np.isinf(values.values).any(axis=-1))


def label_rows(array: xr.DataArray, dimensions: list[str]) -> pd.DataFrame:
    """A row for each combination of these dimensions' labels, in the array's order."""
    if not dimensions:
        return pd.DataFrame(index=[0])
    return pd.MultiIndex.from_product([array[name].values for name in dimensions], names=dimensions).to_frame(
        index=False
    )


def _mean(values: np.ndarray, is_used: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.where(is_used, values, 0).sum(axis=-1) / is_used.sum(axis=-1)


def _over_seeds(array: xr.DataArray, is_infinite: np.ndarray) -> pd.DataFrame:
    # Failed fits are NaN, so each cell has its own count. Leaving out an infinite ratio would hide the worst case.
    is_used = np.isfinite(array.values) & ~is_infinite[..., None]
    mean, seeds = _mean(array.values, is_used), is_used.sum(axis=-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        error = np.sqrt(_mean((array.values - mean[..., None]) ** 2, is_used) / (seeds - 1))
    return label_rows(array, list(map(str, array.dims[:-1]))).assign(
        estimate=mean.ravel(),
        std_error=error.ravel(),
        n_seeds=seeds.ravel(),
        note=describe_gaps(seeds.ravel(), array.sizes["seed"], is_infinite.ravel(), "seeds"),
    )
