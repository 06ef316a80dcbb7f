"""Estimating a run's time and memory from a small pilot."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from itertools import product
from os import PathLike
from statistics import fmean

from fairmiss.cube.assembly import cube_bytes
from fairmiss.cube.running import Grid
from fairmiss.errors import listed
from fairmiss.running.agenda import Agenda
from fairmiss.running.metering import peak_megabytes
from fairmiss.running.pool import Pool, count_jobs
from fairmiss.running.preflight import preflight
from fairmiss.running.watching import spell_duration, talking
from fairmiss.running.workload import NO_HOLES, Cell, Record, Task, Workload, import_folders
from fairmiss.spec.methods import Method
from fairmiss.spec.study import Study

# A task is tried on four times the rows for as long as that is expected to take less than this.
_PILOT_SECONDS = 8
_FEWEST_ROWS, _GROWTH = 500, 4
# Beyond the study itself: the libraries of the report, and the copies of the cube that writing and analysing make.
_REPORT_MEGABYTES, _CUBE_COPIES = 120, 2
#: For each `growth` of a built-in method: how many times as long ten times the rows can take.
_TENFOLD = {"square": "a hundred", "steep": "thirty"}

#: For each size of sample, in order, what a cell's fit took.
_Trials = dict[Cell, list[tuple[int, Record]]]


@dataclass(frozen=True)
class Plan:
    """What a whole run will take, with none of it stored yet."""

    fits: int
    jobs: int
    hours: float
    worker_megabytes: float
    peak_megabytes: float
    cube_megabytes: float
    #: Processor time by model, with the imputation that it shares.
    hours_by_model: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        total = sum(self.hours_by_model.values()) or 1
        shares = ", ".join(f"{model} {hours / total:.0%}" for model, hours in self.hours_by_model.items())
        in_short = f"{spell_duration(3600 * self.hours)} ({self.hours:.2f} hours)"
        duration = in_short if self.hours < 1.5 else f"{self.hours:,.1f} hours"
        return "\n".join(
            [
                f"Fits:        {self.fits:,}, baselines included",
                f"Time:        {duration} on {self.jobs} core{'s' * (self.jobs > 1)}; by model: {shares}",
                f"Peak memory: {self.peak_megabytes:,.0f} MB, of which {self.worker_megabytes:,.0f} MB for each worker",
                f"Cube:        {self.cube_megabytes:,.1f} MB",
                *self.notes,
            ]
        )


def plan(study: Study | str | PathLike[str], jobs: int | None = None) -> Plan:
    """Check a study as `run` would, time each imputer and model, and scale that up to the grid. It writes nothing."""
    study = Study.of(study)
    jobs, started = count_jobs(jobs), time.perf_counter()
    with talking(quiet=True):
        step = Grid().first_step(study)
        workload, agenda = step.workload, step.agenda
        # The cores that this machine has, however many the plan is for.
        with closing(Pool(workload, import_folders(study), min(jobs, count_jobs(None)))) as pool:
            preflight(pool, pool.jobs, agenda.one_of_each(), study.problems())
            start_up = time.perf_counter() - started
            trials = _run_pilot(pool, workload, _pilot_tasks(study, agenda))

    hours, worker_megabytes, notes = defaultdict[str, float](float), 0.0, dict[object, str]()
    for cell, sizes in trials.items():
        rows, (sampled, last) = len(workload.datasets[cell.dataset].values), sizes[-1]
        if "failure" in last:
            notes[cell.model] = f"The pilot of {cell.model} failed, so its time is left out. {last['failure']}"
            continue
        repeats = len(agenda.seeds) * (1 if cell.mechanism == NO_HOLES else len(agenda.holes) - 1)
        hours[cell.model] += repeats * _seconds(sizes, rows) / 3600
        worker_megabytes = max(worker_megabytes, _megabytes(sizes, rows))
        if sampled < rows and _exponent(sizes) > 1.5:
            growth = f"grows as rows to the power {_exponent(sizes):.1f}"
            notes[cell.imputer, cell.model] = (
                f"With {cell.imputer} and {cell.model}, time {growth}, measured up to {sampled:,} rows."
            )
    cube_megabytes, fits = cube_bytes(step) / 1e6, agenda.is_pending.size
    at_the_end = _REPORT_MEGABYTES + _CUBE_COPIES * cube_megabytes
    return Plan(
        fits=fits,
        jobs=jobs,
        hours=2 * start_up / 3600 + sum(hours.values()) / min(jobs, fits),
        worker_megabytes=worker_megabytes,
        peak_megabytes=peak_megabytes() + max(min(jobs, fits) * worker_megabytes, at_the_end),
        cube_megabytes=cube_megabytes,
        hours_by_model={model: hours[model] for model in agenda.models},
        notes=[*notes.values(), *_warn_of_growth(study)],
    )


def _warn_of_growth(study: Study) -> Iterator[str]:
    """A pilot on a small table cannot show this, and the user may plan on a sample."""
    for (growth, times), kind in product(_TENFOLD.items(), ("imputer", "model")):
        if names := [name for name, method in getattr(study, f"{kind}s").items() if _growth_of(method) == growth]:
            which = f"the {kind}{'s' * (len(names) > 1)} {listed(names)}"
            yield f"Ten times the rows can take {times} times as long with {which}."


def _growth_of(method: Method) -> str | None:
    """That of its steepest part."""
    growths = [part.built_in.growth for part in method.pieces if part.built_in]
    return next((each for each in _TENFOLD if each in growths), None)


def _pilot_tasks(study: Study, agenda: Agenda) -> list[list[Cell]]:
    """For each dataset: the baseline, and each imputer at the mean rate."""
    tasks, seed = [], agenda.seeds[0]
    for dataset in agenda.datasets:
        tasks.append(
            [
                Cell(dataset, NO_HOLES, 0.0, imputer, model, seed)
                for imputer in agenda.imputers
                for model in agenda.models
            ]
        )
        if len(agenda.holes) > 1:
            holes = study.grid.mechanisms[0], fmean(rate for _, rate in agenda.holes[1:])
            tasks += [
                [Cell(dataset, *holes, imputer, model, seed) for model in agenda.models] for imputer in agenda.imputers
            ]
    return tasks


def _run_pilot(pool: Pool, workload: Workload, tasks: list[list[Cell]]) -> _Trials:
    trials: _Trials = defaultdict(list)
    rows = {name: len(dataset.values) for name, dataset in workload.datasets.items()}
    sizes = {name: _sample_sizes(count) for name, count in rows.items()}
    while tasks:
        sample = {name: left.pop(0) for name, left in sizes.items() if left}
        for batch in pool.results([Task(cells, sample[cells[0].dataset]) for cells in tasks]):
            for cell, record, _ in batch:
                earlier = [
                    trial for trial in trials[cell] if trial[0] < sample[cell.dataset] and "failure" not in trial[1]
                ]
                trials[cell] = [*earlier, (sample[cell.dataset], record)]
        tasks = [
            cells for cells in tasks if (left := sizes[cells[0].dataset]) and _is_worth_trying(cells, trials, left[0])
        ]
    return trials


def _sample_sizes(rows: int) -> list[int]:
    """The smallest comes twice, since a worker's first fit of a model also loads its code."""
    sizes = [rows // _GROWTH**step for step in range(12) if step == 0 or rows // _GROWTH**step >= _FEWEST_ROWS]
    return [sizes[-1], *reversed(sizes)]


def _is_worth_trying(cells: list[Cell], trials: _Trials, rows: int) -> bool:
    # A curve takes two points, and a fit that failed on few rows may work on more.
    if any(len(trials[cell]) < 2 for cell in cells):
        return True
    return sum(_seconds(trials[cell], rows) for cell in cells) < _PILOT_SECONDS


def _exponent(sizes: list[tuple[int, Record]]) -> float:
    if len(sizes) < 2:
        return 1.0
    (fewer, before), (more, after) = sizes[-2:]
    return min(max(math.log(after["seconds"] / before["seconds"]) / math.log(more / fewer), 1.0), 2.5)


def _seconds(sizes: list[tuple[int, Record]], rows: int) -> float:
    sampled, record = sizes[-1]
    return record["seconds"] * (rows / sampled) ** _exponent(sizes)


def _megabytes(sizes: list[tuple[int, Record]], rows: int) -> float:
    (fewer, before), (more, after) = sizes[-2:] if len(sizes) > 1 else sizes * 2
    per_row = max(after["megabytes"] - before["megabytes"], 0) / max(more - fewer, 1)
    return after["megabytes"] + per_row * (rows - more)
