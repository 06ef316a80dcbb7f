"""Opening a cube, and taking one metric from it or from any slice of it."""

from os import PathLike
from pathlib import Path

import numpy as np
import xarray as xr

FORMAT_VERSION = 1
METRICS = (
    "statistical_parity_difference",
    "disparate_impact",
    "equal_opportunity_difference",
    "false_positive_rate_difference",
    "average_odds_difference",
    "equalized_odds_difference",
    "predictive_parity_difference",
    "accuracy",
    "balanced_accuracy",
    "precision",
    "recall",
    "f1",
    "roc_auc",
    "brier",
    "selection_rate",
)
#: Ratios are analysed as logarithms, on which a half and a double are equally far from parity.
RATIOS = ("disparate_impact",)
DIMENSIONS = ("dataset", "mechanism", "rate", "imputer", "model", "seed", "test")


class CubeError(ValueError):
    """A cube, or a request of it, that the user can mend."""


def cube_file(path: str | PathLike[str]) -> Path:
    return Path(path, "cube.nc") if Path(path).is_dir() else Path(path)


def open_cube(path: str | PathLike[str]) -> xr.Dataset:
    """The whole cube, in memory, with its file closed again. A folder stands for the `cube.nc` in it."""
    path = cube_file(path)
    try:
        cube = xr.load_dataset(path, engine="netcdf4")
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


def with_all_dimensions(data: xr.Dataset) -> xr.Dataset:
    """Give back, with length 1, the dimensions that selecting one label took away."""
    return data.expand_dims([name for name in DIMENSIONS if name in data.coords and data[name].ndim == 0])


def metric_and_baseline(cube: xr.Dataset, metric: str) -> tuple[xr.DataArray, xr.DataArray]:
    """Both on the scale of analysis and with the same dimensions: the cube's own in their order, and `seed` last."""
    if not isinstance(cube, xr.Dataset):
        raise CubeError(
            f"Give the cube as a Dataset that holds the metric and its baseline, not a {type(cube).__name__}."
        )
    if not isinstance(metric, str) or metric.startswith("baseline_"):
        raise CubeError(f'Name one metric, like "accuracy", not {metric!r}. For baselines, use means(baseline=True).')
    for name in (metric, f"baseline_{metric}"):
        if name not in cube:
            paired = [str(each) for each in cube.data_vars if f"baseline_{each}" in cube]
            raise CubeError(f'This cube has no "{name}". It has, with their baselines: {", ".join(paired) or "none"}.')
    pair = with_all_dimensions(cube[[metric, f"baseline_{metric}"]])
    pair = pair if "seed" in pair.dims else pair.expand_dims("seed")
    if metric in RATIOS:
        with np.errstate(divide="ignore"):
            pair = pair.map(np.log)
    order = [name for name in DIMENSIONS if name in pair.dims and name != "seed"]
    values, baseline = (each.transpose(*order, ..., "seed") for each in xr.broadcast(*pair.data_vars.values()))
    return values, baseline
