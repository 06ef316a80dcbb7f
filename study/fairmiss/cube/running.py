"""The grid as a kind of study."""

from os import PathLike
from typing import Unpack

import xarray as xr

from fairmiss.cube.assembly import assemble, check_size
from fairmiss.running.journal import Journal
from fairmiss.running.kinds import Files, Kind, Step
from fairmiss.running.runner import Options, conduct
from fairmiss.running.workload import load_workload
from fairmiss.spec.study import Study


class Grid(Kind):
    files = Files("cube.nc", "journal.sqlite", "run.log")

    def first_step(self, study: Study) -> Step:
        step = Step.of(study, load_workload(study))._replace(reports_levels=True)
        check_size(step)
        return step

    def assemble(self, steps: list[Step], journal: Journal) -> xr.Dataset:
        return assemble(steps[0], journal)


def run(
    study: Study | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> xr.Dataset:
    """Compute the cells that the folder does not hold yet, write `cube.nc` there, and return the cube.

    Parameters
    ----------
    study : a study file's path, or a `Study`.
    out : the folder for results. Default: `outputs/<study file's name>`; for a `Study` built in Python, a
        temporary folder that is kept only if the run is cut short.
    jobs : worker processes. Default: the cores that this process may use.
    scheduler : the address of a Dask scheduler whose workers do the fits.
    time_limit : seconds after which a fit, with its imputation, is stopped and recorded as failed.
    redo_changed : where the data or a name's meaning has changed, replace the fits that depend on it.
    quiet : show only warnings.

    Raises `StudyError` for bad input. After Ctrl-C it writes the cube so far, then raises `KeyboardInterrupt`.
    """
    return conduct(Grid(), study, out, jobs, **options)
