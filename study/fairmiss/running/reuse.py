"""Which stored fits still hold."""

import logging
from pathlib import Path

from fairmiss.errors import StudyError
from fairmiss.running.agenda import Agenda
from fairmiss.running.definitions import Definitions, define, describe_change
from fairmiss.running.journal import Journal
from fairmiss.running.workload import Workload
from fairmiss.spec.study import Study

log = logging.getLogger("fairmiss")


def changed_definitions(study: Study, workload: Workload, journal: Journal, folder: Path, redo: bool) -> Definitions:
    """The definitions that are new or differ. Without `redo`, it is an error if a stored fit depends on one."""
    stored, changed, problems = journal.definitions(), {}, study.problems()
    for key, definition in define(study, workload).items():
        dataset, kind, name = key
        change = describe_change(stored[key], definition) if key in stored else None
        if change == "":
            continue
        changed[key] = definition
        if change and (fits := journal.count_depending_on(key)):
            problems.add(f"[{kind}.{name}]" if name else f"[{kind}]", f"{change} ({fits:,} stored fits on {dataset}).")
    if problems.found and not redo:
        raise StudyError(
            "\n".join(problems.found) + f"\nThe results in {folder} are untouched. To replace just those fits, add "
            "--redo-changed (redo_changed=True in Python). To keep them, use a new name or another folder with --out."
        )
    for line in problems.found:
        log.info("Redoing: %s", line)
    return changed


def mark_finished(agenda: Agenda, journal: Journal, changed: Definitions) -> list[dict[str, str]]:
    """Take the stored fits that still hold off the agenda, and return the library versions that made them."""
    numbers = set()
    for *cell, versions in journal.finished_cells(but_for=changed):
        if place := agenda.locate(tuple(cell)):
            agenda.is_pending[place] = False
            numbers.add(versions)
    return [versions for number, versions in journal.versions().items() if number in numbers]
