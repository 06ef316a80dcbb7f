"""Opening a cube, and taking one metric from it or from any slice of it."""

import json
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

FORMAT_VERSION = 1
#: The kinds of study besides a grid. Each has a subpackage, and a file of results, of its name.
OTHER_KINDS = ("ensembles", "decomposition", "diagnosis")
#: These lie between 0 and 1. More is better or, for the Brier score, less.
SCORES = ("accuracy", "balanced_accuracy", "precision", "recall", "f1", "roc_auc", "brier")
METRICS = (
    "statistical_parity_difference",
    "disparate_impact",
    "equal_opportunity_difference",
    "false_positive_rate_difference",
    "average_odds_difference",
    "equalized_odds_difference",
    "predictive_parity_difference",
    *SCORES,
    "selection_rate",
)
#: Ratios are analysed as logarithms, on which a half and a double are equally far from parity.
RATIOS = ("disparate_impact",)
PARITY = "statistical_parity_difference"
#: A classifier that gives one answer to all but this share of the rows has small gaps for that reason alone.
NEARLY_CONSTANT = 0.02
#: The values of `status`.
DONE, FAILED, PENDING, NOT_APPLICABLE = range(4)
GROUPS = ["unprivileged", "privileged"]
DIMENSIONS = ("dataset", "mechanism", "rate", "imputer", "model", "seed", "test")
#: How the names start of the variables that do not lie along a dimension.
_NEVER_ALONG = {
    "mechanism": ("baseline_",),
    "rate": ("baseline_",),
    "imputer": ("realised_",),
    "model": ("realised_", "imputation_"),
    "test": (
        "realised_",
        "imputation_",
        "status",
        "baseline_status",
        "train_",
        "baseline_train_",
        "fit_",
        "baseline_fit_",
    ),
}


class CubeError(ValueError):
    """A cube, or a request of it, that the user can mend."""


def is_gap(metric: str) -> bool:
    """Whether it is 0 at parity, on the scale of analysis."""
    return str(metric).endswith("_difference") or metric in RATIOS


def cube_file(path: str | PathLike[str]) -> Path:
    """A folder stands for the `cube.nc` in it or, if it has none, for another kind of study's results."""
    if not (path := Path(path).expanduser()).is_dir():
        return path
    files = [path / f"{name}.nc" for name in ("cube", *OTHER_KINDS)]
    return next(filter(Path.exists, files), files[0])


def open_cube(path: str | PathLike[str]) -> xr.Dataset:
    """The whole cube, in memory, with its file closed again. A folder stands for the `cube.nc` in it."""
    path = cube_file(path)
    try:
        # On Windows, netCDF cannot open a path that is not ASCII.
        cube = xr.load_dataset(path if str(path.absolute()).isascii() else path.read_bytes(), engine="netcdf4")
    except (OSError, ValueError, RuntimeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise CubeError(f"{path}: cannot read it as netCDF ({reason}). Give the cube.nc that a run wrote.") from None
    check_format(cube, str(path))
    return cube


def check_format(cube: xr.Dataset, name: str) -> None:
    version = cube.attrs.get("format_version")
    if version is None:
        raise CubeError(
            f"{name}: this is not a fairmiss cube, since it has no format_version. Give one that a run wrote."
        )
    if int(version) > FORMAT_VERSION:
        raise CubeError(
            f"{name} has format version {version}, and this fairmiss knows up to {FORMAT_VERSION}. Upgrade it."
        )


def attribute(results: xr.Dataset, name: str) -> Any:
    """One that holds JSON."""
    if name not in results.attrs:
        raise CubeError(f'A report needs the attribute "{name}". Copy the whole cube\'s attrs to this slice.')
    return json.loads(results.attrs[name])


def with_all_dimensions(data: xr.Dataset) -> xr.Dataset:
    """Give back, with length 1, the dimensions that selecting one label took away."""
    if not (lost := [name for name in DIMENSIONS if name in data.coords and data[name].ndim == 0]):
        return data
    whole = data.expand_dims(lost)
    narrowed = {
        name: whole.variables[name].isel(dict.fromkeys(never_had, 0))
        for name in map(str, data.data_vars)
        if (never_had := [each for each in lost if name.startswith(_NEVER_ALONG.get(each, ()))])
    }
    return whole.assign(narrowed) if narrowed else whole


def check_is_dataset(cube: object) -> None:
    if not isinstance(cube, xr.Dataset):
        raise CubeError(
            f"Give the cube as a Dataset that holds the metric and its baseline, not a {type(cube).__name__}."
        )


def variables(cube: xr.Dataset, *names: str) -> list[xr.DataArray]:
    """These variables with the same dimensions: the cube's own in their order, then any others, and `seed` last."""
    check_is_dataset(cube)
    for name in names:
        if name not in cube:
            paired = [str(each) for each in cube.data_vars if f"baseline_{each}" in cube]
            raise CubeError(f'This cube has no "{name}". It has, with their baselines: {", ".join(paired) or "none"}.')
    part = with_all_dimensions(cube[list(names)])
    part = part if "seed" in part.dims else part.expand_dims("seed")
    if empty := [name for name, size in part.sizes.items() if not size]:
        raise CubeError(f'This slice has no "{empty[0]}" left in it. Select at least one.')
    order = [name for name in DIMENSIONS if name in part.dims and name != "seed"]
    order += [*(name for name in map(str, part.dims) if name not in DIMENSIONS), "seed"]
    sizes = {name: part.sizes[name] for name in order}
    part = part.assign({name: part.variables[name].set_dims(sizes) for name in names})
    return [part[name] for name in names]


def metric_and_baseline(cube: xr.Dataset, metric: str) -> tuple[xr.DataArray, xr.DataArray]:
    """Both as `variables` gives them, and on the scale of analysis."""
    if not isinstance(metric, str) or metric.startswith("baseline_"):
        raise CubeError(f'Name one metric, like "accuracy", not {metric!r}. For baselines, use means(baseline=True).')
    with np.errstate(divide="ignore"):
        # Sums over seeds are several times faster once the seeds lie side by side.
        values, baseline = (
            each.copy(deep=False, data=(np.log if metric in RATIOS else np.array)(each.values, dtype=float, order="C"))
            for each in variables(cube, metric, f"baseline_{metric}")
        )
    return values, baseline


def difference(first: xr.DataArray, second: xr.DataArray) -> xr.DataArray:
    return first.copy(deep=False, data=subtract(first.values, second.values))


def subtract(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Infinite wherever either is, so that an infinite ratio is never taken for a failed fit."""
    with np.errstate(invalid="ignore"):
        result = first - second
    result[np.isinf(first) | np.isinf(second)] = np.inf
    return result


def ending_in(array: xr.DataArray, *names: str) -> xr.DataArray:
    """With these dimensions last but for `seed`."""
    if absent := [name for name in names if name not in array.coords]:
        raise CubeError(f'This slice has lost its "{absent[0]}" labels. Select from the cube without drop=True.')
    return array.transpose(..., *names, "seed")


def with_holes(array: xr.DataArray) -> xr.DataArray:
    """Without rate 0, which only repeats the baseline, unless there is no other."""
    if "rate" not in array.coords or (is_holed := array["rate"].values > 0).all() or not is_holed.any():
        return array
    return array.isel(rate=is_holed)


def is_nearly_constant(selection_rate: np.ndarray) -> np.ndarray:
    return (selection_rate < NEARLY_CONSTANT) | (selection_rate > 1 - NEARLY_CONSTANT)


def is_mostly_constant(selection_rate: np.ndarray, axis: int | tuple[int, ...] = -1) -> np.ndarray:
    return 2 * is_nearly_constant(selection_rate).sum(axis) > np.isfinite(selection_rate).sum(axis)
