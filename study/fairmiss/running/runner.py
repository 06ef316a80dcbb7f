"""Running, resuming or extending a study, of any kind, from its description to its result."""

import logging
from contextlib import ExitStack
from os import PathLike
from typing import TypedDict

import xarray as xr

from fairmiss.errors import StudyError
from fairmiss.running.folder import output_folder
from fairmiss.running.journal import open_journal
from fairmiss.running.kinds import Kind, Step
from fairmiss.running.pool import count_jobs
from fairmiss.running.signals import stop_requests
from fairmiss.running.sitting import Sitting
from fairmiss.running.storage import write_cube
from fairmiss.running.troubles import describe_troubles
from fairmiss.running.watching import logging_to, talking
from fairmiss.spec.study import Study

log = logging.getLogger("fairmiss")


class Options(TypedDict, total=False):
    """The keywords of every command that makes fits. `fairmiss.run` describes them."""

    scheduler: str | None
    time_limit: float | None
    redo_changed: bool
    quiet: bool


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
    """Make the fits that the folder does not hold yet, step by step, and write the result there."""
    study = Study.of(study)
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
