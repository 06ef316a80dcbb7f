"""The diagnosis as a kind of study: a small grid, with a description of each set of holes beside its cube."""

import base64
import json
from os import PathLike
from typing import Any, Unpack

import numpy as np
import xarray as xr

from fairmiss.cube.assembly import assemble, check_size
from fairmiss.diagnosis.describing import describe_holes
from fairmiss.diagnosis.slicing import find_slices
from fairmiss.running.journal import Journal
from fairmiss.running.kinds import Files, Kind, Step
from fairmiss.running.runner import Options, conduct
from fairmiss.running.workload import NO_HOLES, Cell, Record, Workload, load_workload
from fairmiss.spec.study import Study
from fairmiss.stages.holes import Holed, draw_holes
from fairmiss.stages.splitting import choose_test_rows

DROP, KEEP = "drop", "mean"
_MOST_DRAWS = 9


def diagnose(
    study: Study | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> xr.Dataset:
    """Describe the holes that each dataset came with or is given, and measure what dropping their rows does.

    The result is a grid's cube for the imputers `drop` and `mean`, with the descriptions as JSON in its attribute
    `cases`. It is written to `diagnosis.nc`. The options are those of `run`.
    """
    return conduct(_Diagnosis(), study, out, jobs, **options)


class _KeepingErrors(Workload):
    def more_facts(self, cell: Cell, holed: Holed, predictions: np.ndarray) -> Record:
        if cell.imputer != DROP:
            return {}
        rows = holed.test_sets["original"]
        is_wrong = (predictions[rows, 0] == 1) != holed.test.favorable[rows]
        return {"errors": base64.b64encode(np.packbits(is_wrong).tobytes()).decode()}


class _Diagnosis(Kind):
    files = Files.named("diagnosis")

    def first_step(self, study: Study) -> Step:
        grid = dict(study.grid) | {"imputers": [DROP, KEEP], "test_mechanisms": []}
        study = study.with_tables(grid=grid | {"models": study.grid.models or ["logistic"]}, imputer={})
        step = Step.of(study, _KeepingErrors(**vars(load_workload(study))))._replace(reports_levels=True)
        check_size(step)
        if not _cases(step):
            problems = study.problems()
            problems.add(
                "[grid]",
                "the features have no holes, and the grid adds none. Give mechanisms and rates, "
                "or list the spellings of a hole in missing.",
            )
            problems.raise_any()
        return step

    def assemble(self, steps: list[Step], journal: Journal) -> xr.Dataset:
        cases = [_describe_case(steps[0], journal, *case) for case in _cases(steps[0])]
        return assemble(steps[0], journal).assign_attrs(kind="diagnosis", cases=json.dumps(cases))


def _cases(step: Step) -> list[tuple[str, str, float]]:
    """Each dataset's own holes, and each mechanism's at the highest rate, where they show best."""
    highest = {mechanism: rate for mechanism, rate in step.agenda.holes if mechanism != "none"}
    return [
        (name, mechanism, rate)
        for name, dataset in step.workload.datasets.items()
        for mechanism, rate in highest.items()
        if mechanism != NO_HOLES or dataset.row_counts["incomplete"]
    ]


def _describe_case(step: Step, journal: Journal, name: str, mechanism: str, rate: float) -> dict[str, Any]:
    dataset, split, seeds = step.workload.datasets[name], step.workload.split, step.agenda.seeds
    draws = [np.isnan(dataset.values) for _ in seeds[: 1 if mechanism == NO_HOLES else _MOST_DRAWS]]
    for seed, holes in zip(seeds, draws if mechanism != NO_HOLES else [], strict=False):
        is_train = ~choose_test_rows(dataset, split, seed)
        for column, rows in draw_holes(step.workload.plans[name][mechanism], is_train, rate, seed).items():
            holes[:, dataset.features.index(column)] |= rows
    completeness = np.mean([~holes.any(axis=1) for holes in draws], axis=0)

    wrong, tested = np.zeros((2, len(step.agenda.models), len(completeness)))
    for seed in seeds:
        is_test = choose_test_rows(dataset, split, seed)
        for place, model in enumerate(step.agenda.models):
            if errors := (journal.record(Cell(name, mechanism, rate, DROP, model, seed)) or {}).get("errors"):
                wrong[place, is_test] += np.unpackbits(
                    np.frombuffer(base64.b64decode(errors), np.uint8), count=is_test.sum()
                )
                tested[place] += is_test
    with np.errstate(invalid="ignore"):
        slices = {
            model: find_slices(dataset, errors, completeness)
            for model, errors in zip(step.agenda.models, wrong / tested, strict=True)
        }
    labels = {
        "dataset": name,
        "mechanism": mechanism or None,
        "rate": rate,
        "came_with_holes": bool(dataset.row_counts["incomplete"]),
    }
    return labels | describe_holes(dataset, draws) | {"slices": slices}
