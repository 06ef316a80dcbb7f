"""What a worker does: split, add holes, impute, encode, fit and count. Each stage is shared by all below it."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from fairmiss.errors import StudyError
from fairmiss.running.attempts import attempt, reason_for
from fairmiss.running.metering import metered
from fairmiss.running.workload import NO_HOLES, Cell, Record, Task, Workload
from fairmiss.spec.grid import TESTS
from fairmiss.stages.building import check, load
from fairmiss.stages.counting import confusion, count
from fairmiss.stages.holes import Holed, add_holes
from fairmiss.stages.imputation_error import imputation_errors
from fairmiss.stages.imputing import Completion, impute
from fairmiss.stages.predicting import fit_each, predict
from fairmiss.stages.splitting import choose_test_rows


class _Fit(NamedTuple):
    estimators: list[Any]
    facts: Record


def perform(workload: Workload, task: Task) -> Iterator[Record]:
    """One record for each of the task's cells, in order. A stage that fails fails all the cells below it."""
    if task.check_only:
        yield from (find_faults(workload, cell) for cell in task.cells)
        return
    first = task.cells[0]
    workload = workload.sample(first.dataset, task.rows) if task.rows else workload
    holed, from_holes = attempt({}, _add_holes, workload, first)
    from_holes |= {"realised_rate": holed.realised_rate} if holed else {}
    shared_fits: dict[str, _Fit] = {}
    for imputer, cells in groupby(task.cells, key=lambda cell: cell.imputer):
        completions, from_imputer = attempt(from_holes, _impute, workload, imputer, first.seed, holed)
        fits = {}
        if holed and completions:
            from_imputer |= {"imputation": imputation_errors(holed, completions)}
            # Imputers that leave the training rows as they were share their fits.
            fits = shared_fits if _is_unchanged(holed, completions) else {}
        for cell in cells:
            counts, record = attempt(from_imputer, _fit_and_count, workload, cell, holed, completions, fits)
            yield record | (counts or {})


def load_code(workload: Workload) -> None:
    """Import the imputers and models now, so that no fit's time limit pays for it. The preflight reports faults."""
    for method in [*workload.imputers.values(), *workload.models.values()]:
        with suppress(Exception):
            load(method)


def find_faults(workload: Workload, cell: Cell, check_model: Callable[[Any], None] = check) -> Record:
    """What is wrong with the cell's imputer and model, by their tables."""
    faults = {}
    for place, method, trial in (
        (f"[imputer.{cell.imputer}]", workload.imputers[cell.imputer], check),
        (f"[model.{cell.model}]", workload.models[cell.model], check_model),
    ):
        try:
            trial(method)
        except Exception as error:
            faults[place] = str(error) if isinstance(error, StudyError) else reason_for(error)
    return {"faults": faults}


@lru_cache(maxsize=1)
def _test_rows(workload: Workload, dataset: str, seed: int) -> np.ndarray:
    return choose_test_rows(workload.datasets[dataset], workload.split, seed)


def _add_holes(workload: Workload, cell: Cell) -> Holed:
    dataset, plans = workload.datasets[cell.dataset], workload.plans[cell.dataset]
    is_test = _test_rows(workload, cell.dataset, cell.seed)
    if cell.mechanism == NO_HOLES:
        return add_holes(dataset, None, is_test, 0.0, cell.seed)
    test_plans = {key: plans[name] for name, key in workload.test_keys[cell.dataset].items()}
    return add_holes(dataset, plans[cell.mechanism], is_test, cell.rate, cell.seed, test_plans)


def _impute(workload: Workload, name: str, seed: int, holed: Holed) -> list[Completion]:
    return impute(workload.imputers[name], seed, holed.train, holed.test)


def _is_unchanged(holed: Holed, completions: list[Completion]) -> bool:
    first, *others = completions
    return not others and first.weights is None and np.array_equal(first.train.values, holed.train.values)


def _fit_and_count(
    workload: Workload, cell: Cell, holed: Holed, completions: list[Completion], fits: dict[str, _Fit]
) -> Record:
    model, train, test = workload.models[cell.model], completions[0].train, holed.test
    if cell.model not in fits:
        for each in completions:  # Encoding is no part of the fit's time or memory.
            each.matrices(model.allows_sparse)
        with metered() as usage:
            estimators = fit_each(model, cell.seed, completions)
        facts: Record = {"train_rows": len(train.favorable)}
        if workload.SCORES_TRAINING:
            is_right = predict(model, estimators, completions, on_train=True)[:, 0] == train.favorable
            facts["train_accuracy"] = float(is_right.mean())
        fits[cell.model] = _Fit(estimators, usage | facts)
    fit, subgroups = fits[cell.model], test.subgroups
    predictions, tests = predict(model, fit.estimators, completions), dict[str, Record]()
    for name, rows in holed.test_sets.items():
        if twin := next((other for other in tests if np.array_equal(holed.test_sets[other], rows)), None):
            tests[name] = tests[twin]
            continue
        favorable, predicted = test.favorable[rows], predictions[rows]
        by_atom = confusion(favorable, predicted, subgroups.atoms[rows], subgroups.members.shape[1])
        tests[name] = count(favorable, test.privileged[rows], predicted) | {
            "levels": (subgroups.members @ by_atom).tolist()
        }
    scored = {"levels": subgroups.keys, "extra_tests": [name for name in tests if name not in TESTS]}
    return fit.facts | scored | {"tests": tests} | workload.more_facts(cell, holed, predictions)
