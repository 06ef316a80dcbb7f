"""The command `decompose`: its refits as a kind of study for the shared runner."""

import logging
from os import PathLike
from typing import Unpack, cast

import numpy as np
import xarray as xr

from fairmiss.cube.ledger import Ledger
from fairmiss.decomposition.design import CURVE, LOPSIDED, MAIN, SURVEY, Condition
from fairmiss.decomposition.evidence import Evidence
from fairmiss.decomposition.regressors import as_regressor
from fairmiss.decomposition.results import Axes, tabulate
from fairmiss.decomposition.workload import RefitWorkload
from fairmiss.errors import StudyError
from fairmiss.running.agenda import Agenda
from fairmiss.running.definitions import define
from fairmiss.running.journal import Journal
from fairmiss.running.kinds import Files, Kind, Step
from fairmiss.running.runner import Options, conduct
from fairmiss.running.workload import Cell, Record, load_workload
from fairmiss.spec.grid import Split
from fairmiss.spec.study import Study

log = logging.getLogger("fairmiss")
#: Seeds times test rows. One model's predictions are held at once: a byte each for classes, and four for numbers.
MOST_PREDICTIONS = 500_000_000


def decompose(
    study: Study | str | PathLike[str],
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    **options: Unpack[Options],
) -> xr.Dataset:
    """Split each group's loss into bias, variance and noise, write `decomposition.nc`, and return it.

    Each seed is one resampled training set. The arguments, resuming and errors are as for `run`.
    """
    return conduct(Decomposition(), study, out, jobs, **options)


class Decomposition(Kind):
    files = Files.named("decomposition")

    def first_step(self, study: Study) -> Step:
        if study.split.folds:  # The test rows are fixed, so they are one fold.
            study = study.with_tables(split=Split(test_size=1 / study.split.folds))
        study = _with_pooled_twins(study)
        loaded = load_workload(study, allow_numeric_labels=True)
        groups = {name: spec.group for name, spec in study.datasets.items()}
        workload = RefitWorkload(**vars(loaded), options=study.decompose, group_columns=groups)
        _check(study, workload)
        definitions = define(study, workload)
        for name in workload.datasets:
            resampling = study.decompose.model_dump(include={"train_share", "split_seed"})
            definitions[name, "split", ""] = definitions[name, "split", ""] | resampling
        return Step(study, workload, _agenda(study, workload), definitions)

    def assemble(self, steps: list[Step], journal: Journal) -> xr.Dataset:
        (step,), ledger = steps, Ledger(journal)
        study, grid = step.study, step.study.grid
        pending = int(step.agenda.is_wanted.sum()) - sum(1 for _ in ledger.read(step.agenda))
        axes = Axes(grid.models, grid.imputers, _leading_imputer(study), grid.mechanisms, grid.rates, _twins(study))
        results = tabulate([_evidence(step, journal, name, axes) for name in grid.datasets], axes)
        return results.assign_attrs(ledger.attributes(step), seeds=len(grid.seeds), pending=pending)


def _check(study: Study, workload: RefitWorkload) -> None:
    problems, seeds = study.problems(), len(study.grid.seeds)
    if seeds < 2:
        problems.add("[grid] seeds", "each seed is one refit, and one refit shows no variance. Ask for 20 or more.")
    for name in set(study.grid.mechanisms) & {CURVE, SURVEY, *LOPSIDED}:
        problems.add(f"[mechanism.{name}]", "decompose uses this name itself. Rename the mechanism.")
    for name, dataset in workload.datasets.items():
        with problems.at(f"[dataset.{name}]"):
            design = workload.designs[name]
            design.check()
            if seeds * len(design.test_rows) > MOST_PREDICTIONS:
                raise StudyError(
                    f"{seeds:,} seeds by {len(design.test_rows):,} test rows are past the limit of "
                    f"{MOST_PREDICTIONS:,} predictions. Use fewer seeds, or a smaller test_size."
                )
        for model_name, model in workload.models.items() if dataset.outcome is not None else ():
            with problems.at(f"[model.{model_name}] on [dataset.{name}]"):
                as_regressor(model)
    problems.raise_any()
    if study.grid.test_mechanisms:
        log.warning("decompose does not use test_mechanisms. Its test rows are the original and the amputed ones.")


def _leading_imputer(study: Study) -> str:
    """The first, but `native` only if it is alone, since it does not serve every model."""
    return min(study.imputers, key=lambda name: study.imputers[name].use == "native")


def _twins(study: Study) -> dict[str, str]:
    """For each model with `per_group`, the grid's model that differs in that alone, or an empty name."""
    described = study.resolved()["model"]
    apart = {name for name, model in described.items() if model.pop("per_group", None)}
    return {
        name: next((other for other in described if other not in apart and described[other] == described[name]), "")
        for name in described
        if name in apart
    }


def _with_pooled_twins(study: Study) -> Study:
    lacking = [name for name, twin in _twins(study).items() if not twin]
    added = {f"{name} (pooled)": study.models[name].model_copy(update={"per_group": None}) for name in lacking}
    if not added:
        return study
    grid = study.grid.model_copy(update={"models": list(dict.fromkeys([*study.grid.models, *added]))})
    return study.with_tables(grid=grid, model=added | study.model)


def _agenda(study: Study, workload: RefitWorkload) -> Agenda:
    grid, designs = study.grid, workload.designs.values()
    holes = [(mechanism, rate) for mechanism in grid.mechanisms for rate in grid.rates if rate]
    for_curves = list(dict.fromkeys(condition for design in designs for condition in design.for_curves))
    agenda = Agenda(study, [MAIN, *holes, _survey(study), *for_curves])
    imputer, wanted = grid.imputers.index(_leading_imputer(study)), np.zeros_like(agenda.is_wanted)
    for place, (dataset, design) in enumerate(zip(workload.datasets.values(), designs, strict=True)):
        # With nothing to impute, one imputer's refits serve all.
        wanted[:, place, 0, np.s_[:] if dataset.row_counts["incomplete"] else imputer] = True
        wanted[:, place, 1 : 1 + len(holes)] = True
        wanted[0, place, 1 + len(holes), imputer, 0] = True
        for condition in design.for_curves:
            wanted[: study.decompose.curve_seeds, place, agenda.holes.index(condition), imputer] = True
    agenda.is_wanted, agenda.is_pending = wanted, wanted.copy()
    return agenda


def _survey(study: Study) -> Condition:
    return SURVEY, float(study.decompose.clusters)


def _evidence(step: Step, journal: Journal, name: str, axes: Axes) -> Evidence:
    def fetch(condition: Condition, imputer: str, model: str, seed: int) -> Record | None:
        record = journal.record(Cell(name, *condition, imputer, model, seed))
        return None if record is None or record.keys() & {"failure", "not_applicable"} else record

    seeds, incomplete = step.agenda.seeds, step.workload.datasets[name].row_counts["incomplete"]
    survey = fetch(_survey(step.study), axes.imputer, axes.models[0], seeds[0])
    return Evidence(name, cast(RefitWorkload, step.workload).designs[name], seeds, fetch, survey, bool(incomplete))
