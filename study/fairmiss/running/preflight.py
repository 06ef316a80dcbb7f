"""A trial of each imputer and model in the first seconds of a run."""

import logging
import threading

from fairmiss.errors import Problems
from fairmiss.running.pool import Pool
from fairmiss.running.workload import Cell, Task

log = logging.getLogger("fairmiss")
_SAMPLE_ROWS = 300
# For what a first fit compiles or loads, which a run's own time limit need not allow for.
_START_SECONDS = 15
_LONGEST_TRIAL = 60


def preflight(
    pool: Pool,
    workers: int,
    cells: list[Cell],
    problems: Problems,
    time_limit: float | None = None,
    stop: threading.Event | None = None,
) -> dict[str, str]:
    """Raise for an imputer or model that is wrongly described, and return the workers' library versions.

    A fit that fails on the sample may work on all the rows, so that is only a warning.
    """
    versions: dict[str, str] = {}
    # At least one check a worker, so that they all start now, side by side.
    checks = [Task([cells[turn % len(cells)]], check_only=True) for turn in range(max(len(cells), workers))]
    for batch in pool.results(checks, stop=stop):
        for cell, record, versions in batch:  # noqa: B007
            for place, fault in record.get("faults", {f"[model.{cell.model}]": record.get("failure")}).items():
                problems.add(place, fault)
    problems.found.sort()
    problems.raise_any()

    trials = [Task([cell], rows=_SAMPLE_ROWS) for cell in cells]
    for batch in pool.results(trials, min(_START_SECONDS + (time_limit or _LONGEST_TRIAL), _LONGEST_TRIAL), stop):
        for cell, record, _ in batch:
            if record.get("failure", "").startswith("InvalidParameterError"):  # Of an estimator inside the model.
                problems.add(f"[model.{cell.model}]", record["failure"].partition(": ")[2])
            elif "failure" in record:
                trial = f"A trial of {cell.imputer} and {cell.model} on a sample of {cell.dataset} failed"
                log.warning("%s, so its fits may too. %s", trial, record["failure"])
    problems.raise_any()
    return versions
