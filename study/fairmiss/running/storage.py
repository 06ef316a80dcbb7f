"""Writing `cube.nc`, or another kind of result, so that a whole one is always there."""

import os
import shutil
from pathlib import Path
from typing import Any

import xarray as xr

from fairmiss.errors import StudyError

_COUNTS = ("confusion", "level_confusion", "train_rows")


def _suits_netcdf(path: Path) -> bool:
    """On Windows, netCDF cannot open a path with other letters. Python can, at the price of a copy in memory."""
    return str(path.absolute()).isascii()


def stored_version(path: Path) -> int:
    """The format version of the cube at this path, or 0 if there is none that can be read."""
    try:
        with xr.open_dataset(path if _suits_netcdf(path) else path.read_bytes(), engine="netcdf4") as cube:
            return int(cube.attrs.get("format_version", 0))
    except (OSError, ValueError):
        return 0


def write_cube(cube: xr.Dataset, path: Path) -> None:
    # netCDF truncates a file that it then fails to lock, as when a notebook has it open. So: write beside, and rename.
    draft = path.with_name(f".{path.name}.draft")
    counts = [name for name in cube.data_vars if str(name).removeprefix("baseline_") in _COUNTS]
    encoding: dict[Any, Any] = {name: {"dtype": "int32", "_FillValue": -1} for name in counts}
    encoding |= {"rate": {"_FillValue": None}} if "rate" in cube.coords else {}
    try:
        if _suits_netcdf(draft):
            cube.to_netcdf(draft, engine="netcdf4", encoding=encoding)
        else:
            draft.write_bytes(cube.to_netcdf(engine="netcdf4", encoding=encoding))
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except (OSError, RuntimeError):  # netCDF reports even a full disk as a permission error.
        free = f"{shutil.disk_usage(path.parent).free / 1e6:,.0f} MB free"
        raise StudyError(
            f"Cannot write {path} ({free}). Finished fits are kept: see that the disk has room and, on Windows, that "
            "no program has the cube open. Then run again."
        ) from None
    finally:
        draft.unlink(missing_ok=True)
