"""Writing the tables and the page."""

from os import PathLike
from pathlib import Path

import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import METRICS, CubeError, cube_file, open_cube
from fairmiss_analysis.inference import INFERENCES, infer
from fairmiss_analysis.paired import estimate_costs
from fairmiss_analysis.regression import estimate_effects
from fairmiss_analysis.reporting.html import render_page
from fairmiss_analysis.reporting.overview import Overview

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def report(cube: xr.Dataset | str | PathLike[str], out: str | PathLike[str] | None = None) -> Path:
    """Write `report.html` and `tables/` for a cube or its file, and return the page's path.

    `out` defaults to the folder of the cube's file.
    """
    if isinstance(cube, xr.Dataset):
        if out is None:
            raise CubeError("Say where the report should go: report(cube, out).")
    else:
        cube, out = open_cube(cube), out or cube_file(cube).parent
    overview, folder = Overview(cube), Path(out).expanduser()
    tables = {}
    for name, estimate in (("effects", estimate_effects), ("costs", estimate_costs)):
        estimates = {metric: estimate(overview.cube, metric) for metric in METRICS}
        parts = [infer(estimates[metric], metric, kind, cube.attrs) for metric in METRICS for kind in INFERENCES]
        tables[name] = pd.concat(parts, ignore_index=True)
    page = render_page(overview, tables["effects"], tables["costs"])
    try:
        (folder / "tables").mkdir(parents=True, exist_ok=True)
        for name, table in tables.items():
            _as_plain_text(table).to_csv(folder / "tables" / f"{name}.csv", index=False)
        (folder / "report.html").write_text(page, encoding="utf-8")
    except OSError as error:
        mend = "See that the disk has room and that no program has it open, or choose another folder with --out."
        raise CubeError(f"Cannot write {error.filename or folder} ({error.strerror}). {mend}") from None
    return folder / "report.html"


def _as_plain_text(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before any name that a spreadsheet would run as a formula."""
    names = ("dataset", "mechanism", "imputer", "model")
    risky = {
        name: {each: f"'{each}" for each in table[name].unique() if each.startswith(_FORMULA_STARTS)} for name in names
    }
    return table.replace({name: mends for name, mends in risky.items() if mends})
