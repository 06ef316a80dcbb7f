"""Which stored fits still hold."""

import json
import logging
from functools import cache
from pathlib import Path

from fairmiss.errors import StudyError
from fairmiss.running.definitions import Definitions, describe_change
from fairmiss.running.journal import Journal
from fairmiss.running.kinds import Step
from fairmiss.running.workload import NO_HOLES

log = logging.getLogger("fairmiss")


def changed_definitions(step: Step, journal: Journal, folder: Path, redo: bool) -> Definitions:
    """The definitions that are new or differ. Without `redo`, it is an error if a stored fit depends on one."""
    stored, changed, problems = journal.definitions(), {}, step.study.problems()
    for key, definition in step.definitions.items():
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


def mark_finished(step: Step, journal: Journal, changed: Definitions) -> list[dict[str, str]]:
    """Take the stored fits that still hold off the agenda, and return the library versions that made them."""

    @cache
    def is_fully_scored(dataset: str, has_holes: bool, scored: str) -> bool:
        levels, extra_tests = json.loads(scored)
        subgroups = step.workload.datasets[dataset].subgroups
        # A fit that counts no levels at all is not worth making again for them, but it is for a slice.
        wanted = {key for key, kind in zip(subgroups.keys, subgroups.kinds, strict=True) if levels or kind == "slice"}
        wanted |= set(step.workload.test_keys[dataset].values() if has_holes else ())
        return not step.reports_levels or wanted <= {*(levels or ()), *(extra_tests or ())}

    numbers, unscored, uncounted = set(), 0, 0
    for *cell, versions, scored in journal.finished_cells(but_for=changed):
        if not (place := step.agenda.locate(tuple(cell))):
            continue
        if is_fully_scored(cell[0], cell[1] != NO_HOLES, scored):
            step.agenda.is_pending[place] = False
            numbers.add(versions)
            uncounted += scored == "[null,null]"
        else:
            unscored += 1
    if uncounted and step.reports_levels:
        log.info(
            "%s stored fits have no counts by level or imputation error, which are NaN. A new folder would have them.",
            f"{uncounted:,}",
        )
    if unscored:
        log.info("Models are not stored, so %s fits are made again to score new slices or test sets.", f"{unscored:,}")
    return [versions for number, versions in journal.versions().items() if number in numbers]
