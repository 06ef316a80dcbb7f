"""One call of a command, with its folder open: checking a step against what is stored, and making its fits."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console

from fairmiss.running.definitions import describe_change
from fairmiss.running.journal import Journal
from fairmiss.running.kinds import Step
from fairmiss.running.pool import Pool, open_pool
from fairmiss.running.preflight import preflight
from fairmiss.running.reuse import changed_definitions, mark_finished
from fairmiss.running.troubles import cause_of
from fairmiss.running.watching import Meter, spell_duration
from fairmiss.running.workload import import_folders

log = logging.getLogger("fairmiss")


@dataclass(frozen=True)
class Sitting:
    folder: Path
    journal: Journal
    stop: threading.Event
    console: Console
    jobs: int
    scheduler: str | None
    time_limit: float | None
    redo_changed: bool
    quiet: bool

    @contextmanager
    def checked(self, step: Step, is_first: bool) -> Iterator[Pool | None]:
        """Raise before anything stored is touched, or give the workers for the step, if it has fits to do."""
        study, workload, agenda = step.study, step.workload, step.agenda
        changed = changed_definitions(step, self.journal, self.folder, self.redo_changed)
        old_versions = mark_finished(step, self.journal, changed)
        total, pending = int(agenda.is_wanted.sum()), int(agenda.is_pending.sum())
        with ExitStack() as stack:
            pool = None
            if pending:
                pool = stack.enter_context(
                    closing(open_pool(workload, import_folders(study), self.jobs, self.scheduler))
                )
                workers, cells = min(pool.jobs, pending), agenda.one_of_each()
                versions = preflight(pool, workers, cells, study.problems(), self.time_limit, self.stop)
                for stored in old_versions:
                    if versions and (change := describe_change(stored, versions)):
                        log.warning(
                            "Library versions differ from those of stored fits: %s. The cube records both.", change
                        )
            self.journal.redefine(changed)
            if is_first:
                _introduce(step)
            log.info("%s fits: %s stored, %s to do.", f"{total:,}", f"{total - pending:,}", f"{pending:,}")
            yield pool

    def fit(self, step: Step, pool: Pool) -> None:
        causes, tasks = set(), step.agenda.tasks(step.workload, pool.jobs)
        with Meter(int(step.agenda.is_pending.sum()), self.console, self.quiet) as meter:
            for batch in pool.results(tasks, self.time_limit, self.stop):
                failures = [result for result in batch if "failure" in result.record]
                for cell, record, _ in failures:
                    # A traceback is long and names this machine's files, so it goes to the log alone, once a cause.
                    trace, cause = record.pop("traceback", ""), cause_of(record["failure"])
                    details = "" if cause in causes else f"\n{trace}".rstrip()
                    log.debug("Failed (%s): %s%s", cell, record["failure"], details)
                    causes.add(cause)
                self.journal.add(batch)
                meter.advance(len(batch), len(failures))
            log.info("Ran %s fits in %s.", f"{meter.done:,}", spell_duration(meter.seconds))


def _introduce(step: Step) -> None:
    """Say how the study was understood, while a mistake has still cost nothing."""
    for name, dataset in step.workload.datasets.items():
        rows = dataset.row_counts
        came_with_holes = f", of which {rows['incomplete']:,} came with holes" * bool(rows["incomplete"])
        log.info("%s: %s of %s rows used%s.", name, f"{rows['used']:,}", f"{rows['read']:,}", came_with_holes)
        for side, values in dataset.sides.items():
            log.info("  %-13s %s", f"{side}:", values)
    if unused := step.study.unused_tables():
        log.info("Not listed in [grid], so not run: %s.", ", ".join(unused))
