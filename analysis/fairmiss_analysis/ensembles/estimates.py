"""Each set-up's level and volatility on each dataset, and intervals for their averages and differences.

An *estimate* here is a Dataset of `value` and, along `seed`, each fold's jackknife `influence` on it. Both are linear,
so a difference or a mean of estimates is again one, and keeps the pairing of set-ups by fold.
"""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import DONE, PENDING, CubeError, check_format
from fairmiss_analysis.inference import infer

#: The variable behind each measure.
MEASURES = {
    "fairness": "symmetric_disparate_impact",
    "f1": "f1",
    "seconds": "fit_seconds",
    "megabytes": "fit_megabytes",
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
}
#: The others are shares, from 0 to 1.
COSTS = ("seconds", "megabytes")
STATISTICS = ["level", "volatility"]
_NEEDED = (*MEASURES.values(), "status", "nearly_constant", "dataset", "setup", "seed")


def checked(results: xr.Dataset) -> xr.Dataset:
    """The results of a search or a slice of them, with any dimension that selecting one label took away."""
    if not isinstance(results, xr.Dataset) or results.attrs.get("kind") != "ensembles":
        raise CubeError("These are not the results of a search. Give the Dataset in an ensembles.nc.")
    check_format(results, "The search's results")
    if absent := [name for name in _NEEDED if name not in results.variables]:
        raise CubeError(f'These results lack "{absent[0]}". Select labels, and keep every variable.')
    for dimension in ("dataset", "setup", "seed"):
        if dimension not in results.dims:
            raise CubeError(f"Select from {dimension} with a list, like sel({dimension}=[...]), which keeps its axis.")
    return results


def finished_folds(results: xr.Dataset) -> xr.DataArray:
    """A search that was stopped counts only the folds on which a dataset's set-ups can all be compared."""
    return (results["status"] != PENDING).all("setup")


def is_usable(results: xr.Dataset) -> xr.DataArray:
    """By dataset and set-up. One that failed on some folds would be judged on the easier ones."""
    finished = finished_folds(results)
    has_run = ((results["status"] == DONE) | ~finished).all("seed") & finished.any("seed")
    return has_run & (results["nearly_constant"] == 0)


def raw_estimates(results: xr.Dataset) -> xr.Dataset:
    """The mean and SD over folds, by dataset, set-up, measure and statistic. NaN for what is not usable."""
    folds = xr.concat([results[name] for name in MEASURES.values()], pd.Index(list(MEASURES), name="measure"))
    folds = folds.where(is_usable(results) & finished_folds(results)).reset_coords(drop=True)
    count = folds.count("seed")
    mean = folds.sum("seed") / count.where(count > 0)
    deviations = folds - mean
    squares = (deviations**2).sum("seed")
    spread = np.sqrt(squares / (count - 1).where(count > 1))
    without_fold = (squares - deviations**2 * count / (count - 1).where(count > 2)).clip(min=0) / (count - 2)
    level = xr.Dataset({"value": mean, "influence": deviations})
    volatility = xr.Dataset({"value": spread, "influence": (count - 1) * (spread - np.sqrt(without_fold))})
    return xr.concat([level, volatility], pd.Index(STATISTICS, name="statistic"))


def min_max_scaled(estimates: xr.Dataset) -> xr.Dataset:
    """0 for a dataset's lowest set-up and 1 for its highest. NaN where they are all the same."""
    values = estimates["value"]
    lowest, highest = values.fillna(np.inf).min("setup"), values.fillna(-np.inf).max("setup")
    width = (highest - lowest).where(highest > lowest)
    return xr.Dataset({"value": (values - lowest) / width, "influence": estimates["influence"] / width})


def over_folds(estimates: xr.Dataset, inference: str, attributes: dict[Any, Any]) -> pd.DataFrame:
    """The mean over these very datasets, with an interval from the spread of their folds."""
    datasets, folds = estimates["value"].count("dataset"), estimates["influence"].count("seed")
    variances = (_variance(estimates["influence"], "seed") / folds).where(estimates["value"].notnull(), 0)
    table = _table(
        estimate=estimates["value"].sum("dataset") / datasets.where(datasets > 0),
        std_error=np.sqrt(variances.sum("dataset", skipna=False)) / datasets.where(datasets > 0),
        n_seeds=folds.where(estimates["value"].notnull(), folds.max()).min("dataset"),
        n_datasets=datasets,
    )
    return _with_intervals(table, inference, attributes)


def over_datasets(estimates: xr.Dataset, attributes: dict[Any, Any]) -> pd.DataFrame:
    """The mean over datasets, with each of them as one observation. A lone dataset has only its folds to go by."""
    values = estimates["value"]
    datasets = values.count("dataset")
    by_folds = over_folds(estimates, "population", attributes)
    table = _table(
        estimate=values.sum("dataset") / datasets.where(datasets > 0),
        std_error=np.sqrt(_variance(values, "dataset") / datasets),
        n_seeds=datasets,
        n_datasets=datasets,
    )
    between = _with_intervals(table, "dataset", attributes)
    return between.where(between["n_datasets"] > 1, by_folds, axis=0)


def _variance(values: xr.DataArray, dimension: str) -> xr.DataArray:
    """Unlike NumPy's, this is NaN for under two values without a warning."""
    count = values.count(dimension)
    count = count.where(count > 1)
    return ((values - values.sum(dimension) / count) ** 2).sum(dimension) / (count - 1)


def _table(**columns: Any) -> pd.DataFrame:
    return xr.Dataset(columns).reset_coords(drop=True).to_dataframe(dim_order=columns["estimate"].dims)


def _with_intervals(table: pd.DataFrame, inference: str, attributes: dict[Any, Any]) -> pd.DataFrame:
    inferred = infer(table.reset_index(drop=True).assign(note=""), "", inference, attributes).set_index(table.index)
    return inferred[["estimate", "std_error", "ci_low", "ci_high", "n_datasets"]]
