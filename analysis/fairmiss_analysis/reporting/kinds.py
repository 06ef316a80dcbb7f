"""Reporting on any kind of study. Each kind's code is imported only when it is needed."""

from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType

import xarray as xr

from fairmiss_analysis.cubes import OTHER_KINDS, CubeError, cube_file, open_cube


def report(
    cube: xr.Dataset | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    *,
    summary: bool = False,
    metric: str | None = None,
    dataset: str | None = None,
    imputer: str | None = None,
    model: str | None = None,
    test: str | None = None,
) -> Path:
    """Write the page, `figures/` and `tables/` for a cube, a slice of one or its file, and return the page's path.

    `out` defaults to the folder of the cube's file. With `summary`, also print what `print_summary` would.

    For a grid, `metric` and `test` choose what the findings are about: by default the parity gap on the original test
    rows. `dataset`, `imputer` and `model` choose what the paper's figures and tables show, and the page opens on: by
    default those with the largest clear change.
    """
    chosen = {"metric": metric, "dataset": dataset, "imputer": imputer, "model": model, "test": test}
    if not isinstance(cube, xr.Dataset):
        cube, out = open_cube(cube), out or cube_file(cube).parent
    elif out is None:
        raise CubeError("Say where the report should go: report(cube, out).")
    folder = Path(out).expanduser()
    if (other := _other_kind(cube)) is None:
        from fairmiss_analysis.reporting.files import write_report

        return write_report(cube, folder, summary, **chosen)
    if given := [name for name, label in chosen.items() if label is not None]:
        raise CubeError(
            f"Only a grid's report takes {given[0]}, and these results are of the kind {cube.attrs['kind']}."
        )
    page = other.write_report(cube, folder)
    if summary:
        other.print_summary(cube)
    return page


def print_summary(cube: xr.Dataset) -> None:
    """Print the main results and the findings."""
    (_other_kind(cube) or import_module("fairmiss_analysis.reporting.terminal")).print_summary(cube)


def _other_kind(results: xr.Dataset) -> ModuleType | None:
    """The module that reports on these results, unless they are a grid's."""
    if (kind := results.attrs.get("kind", "grid")) == "grid":
        return None
    # A file never chooses what is imported.
    if kind not in OTHER_KINDS:
        raise CubeError(f'These results are of the kind "{kind}", which this fairmiss does not know. Upgrade it.')
    return import_module(f"fairmiss_analysis.{kind}.page")
