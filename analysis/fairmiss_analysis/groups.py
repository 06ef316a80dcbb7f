"""Who bears it: rates for each group, level and slice, and whose values are imputed worse."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import CubeError, ending_in, subtract, variables
from fairmiss_analysis.inference import SHARE, label_rows, tidy, with_intervals, within
from fairmiss_analysis.paired import over_seeds


class Rate(NamedTuple):
    counted: list[str]
    among: list[str]


_ALL = ["tp", "fp", "fn", "tn"]
RATES = {
    "selection_rate": Rate(["tp", "fp"], _ALL),
    "true_positive_rate": Rate(["tp"], ["tp", "fn"]),
    "false_positive_rate": Rate(["fp"], ["fp", "tn"]),
    "precision": Rate(["tp"], ["tp", "fp"]),
    "accuracy": Rate(["tp", "tn"], _ALL),
}
IMPUTATION_ERRORS = ("imputation_rmse", "imputation_mean_error", "imputation_error_rate")
#: A rate with fewer test rows than this behind it is coarse.
FEW_ROWS = 30


def group_rates(cube: xr.Dataset, metric: str = "selection_rate", inference: str = "population") -> pd.DataFrame:
    """Each group's rate, its `baseline`, and the paired `change`, with intervals.

    `metric` is selection_rate, true_positive_rate, false_positive_rate, precision or accuracy. `rows` is the mean
    number of test rows that the rate is a share of, and `small` marks fewer than 30.
    """
    return _rate_table(cube, "confusion", "group", metric, inference)


def level_rates(cube: xr.Dataset, metric: str = "selection_rate", inference: str = "population") -> pd.DataFrame:
    """As `group_rates`, for each level and intersection of the group columns, and each of the dataset's slices.

    `worst` marks the lowest rate in each cell. Positive means favourable, so that holds for the false positive rate
    too. A small level is often lowest by chance, so it is marked only where all are small.
    """
    table = _rate_table(cube, "level_confusion", "level", metric, inference)
    count = cube["level"].size
    if "level_kind" in cube.coords:
        kinds = np.tile(cube["level_kind"].values.ravel(), len(table) // count)
        table.insert(table.columns.get_loc("level") + 1, "level_kind", kinds)
    estimate, rows = (table[name].to_numpy().reshape(-1, count) for name in ("estimate", "rows"))
    table.insert(table.columns.get_loc("small") + 1, "worst", is_worst(estimate, rows).ravel())
    return _present(table, "level", table["rows"].notna())


def imputation_errors(cube: xr.Dataset, metric: str = "imputation_rmse", inference: str = "population") -> pd.DataFrame:
    """How far the filled values lie from those that were blanked, for each column: `unprivileged` minus `privileged`.

    `metric` is imputation_rmse or imputation_mean_error for numbers, in training standard deviations, or
    imputation_error_rate for categories. Columns of the other type are left out.
    """
    if metric not in IMPUTATION_ERRORS:
        raise CubeError(f'metric is one of {", ".join(IMPUTATION_ERRORS)}, not "{metric}".')
    errors = errors_by_group(cube, metric)
    sides = {name: errors.sel(group=name).values for name in ("unprivileged", "privileged")}
    extras: dict[str, np.ndarray] = {}
    for name, values in sides.items():
        extras |= with_intervals(over_seeds(values), inference, cube.attrs).columns(name)
    found = with_intervals(over_seeds(subtract(*sides.values())), inference, cube.attrs)
    table = tidy(label_rows(errors, errors.dims[:-2]), found, metric, inference, **extras)
    return _present(table, "column", table[list(sides)].notna().any(axis=1))


def majority_share(cube: xr.Dataset) -> xr.DataArray:
    """The accuracy of always giving the commoner answer, on the baselines' test rows."""
    counts = cube["baseline_confusion"]
    favourable = counts.sel(outcome=["tp", "fn"]).sum(["group", "outcome"], skipna=False)
    return 0.5 + abs(favourable / counts.sum(["group", "outcome"], skipna=False) - 0.5)


def errors_by_group(cube: xr.Dataset, name: str) -> xr.DataArray:
    (errors,) = variables(cube, name)
    if errors.sizes.get("group") != 2:
        raise CubeError("This compares the two groups. Select from the cube without group=.")
    if "column" in errors.coords and "column" not in errors.dims:
        errors = errors.expand_dims("column")
    return ending_in(errors, "column", "group")


def counts_by(cube: xr.Dataset, name: str, dimension: str) -> xr.DataArray:
    """A variable of confusion counts, ending in `dimension`, the outcome and the seed."""
    (counts,) = variables(cube, name)
    if dimension in counts.coords and dimension not in counts.dims:
        counts = counts.expand_dims(dimension)
    if counts.sizes.get("outcome") != len(_ALL):
        raise CubeError("Rates need all four outcomes. Select from the cube without outcome=.")
    return ending_in(counts, dimension, "outcome")


def paired_rates(counts: xr.DataArray, baseline: xr.DataArray, metric: str) -> tuple[np.ndarray, ...]:
    """The rate in each seed, its baseline in the same shape, and the mean rows that the first is a share of."""
    values, rows = _rate_of(counts, metric)
    shape = [size if name in baseline.dims else 1 for name, size in counts.sizes.items() if name != "outcome"]
    return values, np.broadcast_to(_rate_of(baseline, metric)[0].reshape(shape), values.shape), rows


def _rate_of(counts: xr.DataArray, metric: str) -> tuple[np.ndarray, np.ndarray]:
    if metric not in RATES:
        raise CubeError(f'metric is one of {", ".join(RATES)}, not "{metric}".')
    outcomes, values = counts["outcome"].values.tolist(), counts.values
    counted, among = (
        sum((values[..., outcomes.index(name), :] for name in names), np.zeros(())) for names in RATES[metric]
    )
    with np.errstate(invalid="ignore"):
        return counted / among, np.nansum(among, axis=-1) / np.isfinite(among).sum(axis=-1)


def is_worst(estimate: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which is lowest along the last axis, of those that are not small."""
    is_large = np.isfinite(estimate) & (rows >= FEW_ROWS)
    ranked = np.where(is_large | ~is_large.any(axis=-1, keepdims=True), estimate, np.nan)
    return ranked == np.fmin.reduce(ranked, axis=-1, keepdims=True)


def _rate_table(cube: xr.Dataset, name: str, dimension: str, metric: str, inference: str) -> pd.DataFrame:
    counts, baseline_counts = (counts_by(cube, each, dimension) for each in (name, f"baseline_{name}"))
    values, baseline, rows = paired_rates(counts, baseline_counts, metric)
    found, before, change = (
        with_intervals(over_seeds(x), inference, cube.attrs) for x in (values, baseline, values - baseline)
    )
    extras = {**before.columns("baseline"), **change.columns("change"), "rows": rows, "small": rows < FEW_ROWS}
    table = tidy(label_rows(counts, counts.dims[:-2]), found, metric, inference, **extras)
    return within(table, SHARE, "estimate", "baseline").drop(columns=["p_value", "scale"])


def _present(table: pd.DataFrame, dimension: str, has_value: pd.Series) -> pd.DataFrame:
    """The cube has the levels and columns of all its datasets. Keep each dataset's own."""
    keys = [table[name] for name in ("dataset", dimension) if name in table]
    return table[has_value.groupby(keys).transform("any")].reset_index(drop=True)
