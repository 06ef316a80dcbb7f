"""Running, resuming or extending a study, from its description to its cube."""

import logging
from contextlib import ExitStack
from os import PathLike

import xarray as xr

from fairmiss.cube.assembly import assemble, check_size
from fairmiss.errors import StudyError
from fairmiss.running.folder import output_folder
from fairmiss.running.journal import Journal, open_journal
from fairmiss.running.kinds import Files, Kind, Step
from fairmiss.running.pool import count_jobs
from fairmiss.running.signals import stop_requests
from fairmiss.running.sitting import Sitting
from fairmiss.running.storage import write_cube
from fairmiss.running.troubles import describe_troubles
from fairmiss.running.watching import logging_to, talking
from fairmiss.running.workload import load_workload
from fairmiss.spec.study import Study

log = logging.getLogger("fairmiss")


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
    *,
    scheduler: str | None = None,
    time_limit: float | None = None,
    redo_changed: bool = False,
    quiet: bool = False,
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
    options = {"scheduler": scheduler, "time_limit": time_limit, "redo_changed": redo_changed, "quiet": quiet}
    return conduct(Grid(), study, out, jobs, **options)  # type: ignore[arg-type]


def conduct(
    kind: Kind,
    study: Study | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    *,
    scheduler: str | None = None,
    time_limit: float | None = None,
    redo_changed: bool = False,
    quiet: bool = False,
) -> xr.Dataset:
    """What `run` does, for any kind of study."""
    study = study if isinstance(study, Study) else Study.from_file(study)
    jobs = count_jobs(jobs)
    if time_limit is not None and not 0 < time_limit < 1e6:
        raise StudyError(f"The time limit is {time_limit:g}. Give seconds, above 0 and below a million.")
    with talking(quiet) as console, ExitStack() as stack:
        step: Step | None = kind.first_step(study)
        folder = stack.enter_context(output_folder(study, out, kind.files))
        journal = stack.enter_context(open_journal(folder / kind.files.journal))
        stack.enter_context(logging_to(folder / kind.files.log))
        stop = stack.enter_context(stop_requests())
        sitting = Sitting(folder, journal, stop, console, jobs, scheduler, time_limit, redo_changed, quiet)
        steps: list[Step] = []
        is_refused = False
        try:
            while step:
                is_refused = True
                with sitting.checked(step, is_first=not steps) as pool:
                    steps.append(step)
                    is_refused = False
                    if pool and not stop.is_set():
                        sitting.fit(step, pool)
                step = None if stop.is_set() else kind.next_step(steps, journal)
        finally:
            if not is_refused:  # A study that is refused leaves the stored result as it was.
                result = kind.assemble(steps, journal)
                write_cube(result, folder / kind.files.result)
        for line in describe_troubles(result.attrs):
            log.warning(line)
        if stop.is_set():
            saved = folder / kind.files.result
            log.warning("Stopped. Finished fits are in %s; the same command goes on from here.", saved)
            raise KeyboardInterrupt
        return result
