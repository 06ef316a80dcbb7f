"""What a worker does: split, add holes, impute, encode, fit and count. Each stage is shared by all below it."""

import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

import numpy as np

from fairmiss.errors import StudyError
from fairmiss.running.workload import NO_HOLES, Cell, Record, Task, Workload
from fairmiss.stages.counting import count
from fairmiss.stages.encoding import Encoder
from fairmiss.stages.estimators import build, check, decide, fit_model, load
from fairmiss.stages.holes import draw_holes, realised_rates
from fairmiss.stages.splitting import choose_test_rows
from fairmiss.tables.dataset import Dataset

_Result = TypeVar("_Result")
_LONGEST_REASON = 400


class _Holed(NamedTuple):
    """A split with its holes. `test` is the original test rows, then again those that were given a hole."""

    train: Dataset
    test: Dataset
    #: The rows of `test` that make up each test set.
    test_sets: dict[str, np.ndarray]
    realised_rate: list[float]


class _Fit(NamedTuple):
    estimator: Any
    facts: Record


@dataclass
class _Imputed:
    train: Dataset
    test_values: np.ndarray
    #: Fits by model, shared between the imputers that leave the training rows as they were. None for the others.
    shared_fits: dict[str, _Fit] | None
    _matrices: dict[bool, tuple[Any, Any]] = field(default_factory=dict)

    def matrices(self, allow_sparse: bool) -> tuple[Any, Any]:
        if allow_sparse not in self._matrices:
            encoder = Encoder(self.train.values, self.train.is_categorical)
            train, test = (encoder.encode(each, allow_sparse) for each in (self.train.values, self.test_values))
            self._matrices[allow_sparse] = train, test
        return self._matrices[allow_sparse]


def perform(workload: Workload, task: Task) -> Iterator[Record]:
    """One record for each of the task's cells, in order. A stage that fails fails all the cells below it."""
    if task.check_only:
        yield from (_check(workload, cell) for cell in task.cells)
        return
    first = task.cells[0]
    workload = workload.sample(first.dataset, task.rows) if task.rows else workload
    holed, from_holes = _attempt({}, _add_holes, workload, first)
    from_holes |= {"realised_rate": holed.realised_rate} if holed else {}
    shared_fits: dict[str, _Fit] = {}
    for imputer, cells in groupby(task.cells, key=lambda cell: cell.imputer):
        imputed, from_imputer = _attempt(from_holes, _impute, workload, imputer, first.seed, holed, shared_fits)
        for cell in cells:
            counts, record = _attempt(from_imputer, _fit_and_count, workload, cell, holed, imputed)
            yield record | (counts or {})


def _attempt(so_far: Record, stage: Callable[..., _Result], *arguments: Any) -> tuple[_Result | None, Record]:
    """Run a stage unless one above it failed, and add its warnings or its failure to the record."""
    if "failure" in so_far:
        return None, so_far
    result, record = None, dict(so_far)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = stage(*arguments)
        except Exception as error:
            record |= {"failure": _reason(error), "traceback": traceback.format_exc()}
    if caught:
        record["warnings"] = sorted({*record.get("warnings", []), *(_reason(each.message) for each in caught)})
    return result, record


def _reason(error: object) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:_LONGEST_REASON].removesuffix(": ")


def load_code(workload: Workload) -> None:
    """Import the imputers and models now, so that no fit's time limit pays for it. The preflight reports faults."""
    for method in [*workload.imputers.values(), *workload.models.values()]:
        with suppress(Exception):
            load(method)


def _check(workload: Workload, cell: Cell) -> Record:
    faults = {}
    for name, method in ((cell.imputer, workload.imputers[cell.imputer]), (cell.model, workload.models[cell.model])):
        try:
            check(method)
        except Exception as error:
            faults[f"[{method.KIND}.{name}]"] = str(error) if isinstance(error, StudyError) else _reason(error)
    return {"faults": faults}


@lru_cache(maxsize=1)
def _test_rows(workload: Workload, dataset: str, seed: int) -> np.ndarray:
    return choose_test_rows(workload.datasets[dataset], workload.split, seed)


def _add_holes(workload: Workload, cell: Cell) -> _Holed:
    dataset, is_test = workload.datasets[cell.dataset], _test_rows(workload, cell.dataset, cell.seed)
    holes, realised_rate = np.zeros_like(dataset.values, bool), [0.0, 0.0]
    if cell.mechanism != NO_HOLES:
        plan = workload.plans[cell.dataset][cell.mechanism]
        by_column = draw_holes(plan, ~is_test, cell.rate, cell.seed)
        for column, rows in by_column.items():
            holes[:, dataset.features.index(column)] = rows
        realised_rate = realised_rates(plan, by_column, [~is_test & ~dataset.privileged, ~is_test & dataset.privileged])

    train_rows, test_rows = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    was_given_holes = holes[test_rows].any(axis=1)
    train, test = dataset.take(train_rows), dataset.take(np.concatenate([test_rows, test_rows[was_given_holes]]))
    train.values[holes[train_rows]] = np.nan
    test.values[len(test_rows) :][holes[test_rows[was_given_holes]]] = np.nan
    original = np.arange(len(test_rows))
    amputed = np.where(was_given_holes, len(test_rows) + np.cumsum(was_given_holes) - 1, original)
    complete_cases = amputed[~np.isnan(test.values[amputed]).any(axis=1)]
    return _Holed(
        train, test, {"original": original, "amputed": amputed, "complete_cases": complete_cases}, realised_rate
    )


def _impute(workload: Workload, name: str, seed: int, holed: _Holed, shared_fits: dict[str, _Fit]) -> _Imputed:
    imputer = build(workload.imputers[name], seed).fit(holed.train.values, categorical=holed.train.is_categorical)
    train = holed.train.take(imputer.training_rows(holed.train.values))
    filled = imputer.transform(train.values)
    is_unchanged = np.array_equal(filled, holed.train.values)
    return _Imputed(
        train.with_values(filled), imputer.transform(holed.test.values), shared_fits if is_unchanged else None
    )


def _fit_and_count(workload: Workload, cell: Cell, holed: _Holed, imputed: _Imputed) -> Record:
    model, train, test = workload.models[cell.model], imputed.train, holed.test
    X_train, X_test = imputed.matrices(allow_sparse=bool(model.built_in and model.built_in.sparse))
    fits = {} if imputed.shared_fits is None else imputed.shared_fits
    if cell.model not in fits:
        started = time.perf_counter()
        estimator = fit_model(model, cell.seed, X_train, train.favorable, train.privileged)
        facts = {"fit_seconds": time.perf_counter() - started, "train_rows": len(train.favorable)}
        decisions = decide(model, estimator, X_train)[:, 0]
        fits[cell.model] = _Fit(estimator, facts | {"train_accuracy": float(np.mean(decisions == train.favorable))})
    fit = fits[cell.model]
    predictions = decide(model, fit.estimator, X_test)
    tests = {
        name: count(test.favorable[rows], test.privileged[rows], predictions[rows])
        for name, rows in holed.test_sets.items()
    }
    return fit.facts | {"tests": tests}
