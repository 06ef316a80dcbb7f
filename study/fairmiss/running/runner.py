"""Running, resuming or extending a study, from its description to its cube."""

import logging
import threading
from contextlib import ExitStack, closing
from os import PathLike

import xarray as xr

from fairmiss.cube.assembly import assemble
from fairmiss.cube.storage import write_cube
from fairmiss.cube.troubles import cause_of, describe_troubles
from fairmiss.errors import StudyError
from fairmiss.running.agenda import Agenda
from fairmiss.running.definitions import describe_change
from fairmiss.running.folder import CUBE, JOURNAL, LOG, output_folder
from fairmiss.running.journal import Journal, open_journal
from fairmiss.running.pool import Pool, count_jobs, open_pool
from fairmiss.running.preflight import preflight
from fairmiss.running.reuse import changed_definitions, mark_finished
from fairmiss.running.signals import stop_requests
from fairmiss.running.watching import Meter, logging_to, spell_duration, talking
from fairmiss.running.workload import Workload, import_folders, load_workload
from fairmiss.spec.study import Study

log = logging.getLogger("fairmiss")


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
    study = study if isinstance(study, Study) else Study.from_file(study)
    jobs = count_jobs(jobs)
    if time_limit is not None and not 0 < time_limit < 1e6:
        raise StudyError(f"The time limit is {time_limit:g}. Give seconds, above 0 and below a million.")
    with talking(quiet) as console, ExitStack() as stack:
        workload, agenda = load_workload(study), Agenda(study)
        folder = stack.enter_context(output_folder(study, out))
        journal = stack.enter_context(open_journal(folder / JOURNAL))
        stack.enter_context(logging_to(folder / LOG))
        changed = changed_definitions(study, workload, journal, folder, redo_changed)
        old_versions = mark_finished(agenda, journal, changed)
        total, pending = agenda.is_pending.size, int(agenda.is_pending.sum())

        pool, stop = None, stack.enter_context(stop_requests())
        if pending:
            pool = stack.enter_context(closing(open_pool(workload, import_folders(study), jobs, scheduler)))
            versions = preflight(
                pool, min(pool.jobs, pending), agenda.one_of_each(), study.problems(), time_limit, stop
            )
            for stored in old_versions:
                if versions and (change := describe_change(stored, versions)):
                    log.warning("Library versions differ from those of stored fits: %s. The cube records both.", change)
        journal.redefine(changed)
        _introduce(study, workload)
        log.info("%s fits: %s stored, %s to do.", f"{total:,}", f"{total - pending:,}", f"{pending:,}")
        try:
            if pool and not stop.is_set():
                with closing(pool), Meter(pending, console, quiet) as meter:
                    _fit(pool, agenda, workload, journal, meter, time_limit, stop)
        finally:
            cube = assemble(study, workload, agenda, journal)
            write_cube(cube, folder / CUBE)
        for line in describe_troubles(cube.attrs):
            log.warning(line)
        if stop.is_set():
            log.warning("Stopped. Finished fits are in %s; the same command goes on from here.", folder / CUBE)
            raise KeyboardInterrupt
        return cube


def _introduce(study: Study, workload: Workload) -> None:
    """Say how the study was understood, while a mistake has still cost nothing."""
    for name, dataset in workload.datasets.items():
        rows = dataset.row_counts
        came_with_holes = f", of which {rows['incomplete']:,} came with holes" * bool(rows["incomplete"])
        log.info("%s: %s of %s rows used%s.", name, f"{rows['used']:,}", f"{rows['read']:,}", came_with_holes)
        for side, values in dataset.sides.items():
            log.info("  %-13s %s", f"{side}:", values)
    if unused := study.unused_tables():
        log.info("Not listed in [grid], so not run: %s.", ", ".join(unused))


def _fit(
    pool: Pool,
    agenda: Agenda,
    workload: Workload,
    journal: Journal,
    meter: Meter,
    time_limit: float | None,
    stop: threading.Event,
) -> None:
    causes = set()
    for batch in pool.results(agenda.tasks(workload, pool.jobs), time_limit, stop):
        failures = [result for result in batch if "failure" in result.record]
        for cell, record, _ in failures:
            # A traceback is long and names this machine's files, so it goes to the log alone, once for each cause.
            trace, cause = record.pop("traceback", ""), cause_of(record["failure"])
            log.debug("Failed (%s): %s%s", cell, record["failure"], "" if cause in causes else f"\n{trace}".rstrip())
            causes.add(cause)
        journal.add(batch)
        meter.advance(len(batch), len(failures))
    log.info("Ran %s fits in %s.", f"{meter.done:,}", spell_duration(meter.seconds))
