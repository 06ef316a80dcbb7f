"""What a worker does: draw a training set, impute, fit, and predict the fixed test rows."""

import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from fairmiss.decomposition.design import MAIN, SURVEY, Condition, Design
from fairmiss.decomposition.regressors import as_regressor
from fairmiss.decomposition.workload import RefitWorkload
from fairmiss.errors import StudyError
from fairmiss.running.attempts import attempt
from fairmiss.running.fitting import find_faults
from fairmiss.running.workload import Cell, Record, Task
from fairmiss.spec.models import Model
from fairmiss.spelling import fold
from fairmiss.stages.building import build, check
from fairmiss.stages.holes import add_holes
from fairmiss.stages.imputing import Completion, impute
from fairmiss.stages.modelling import estimate, fit_model
from fairmiss.stages.predicting import fit_each, predict
from fairmiss.tables.dataset import Dataset


class _Tables(NamedTuple):
    pool: Dataset
    #: The design's `rows_to_predict`, then any copies of test rows that were given holes.
    asked: Dataset
    #: The rows of `asked` that are the test rows with their holes, if holes were added.
    amputed: np.ndarray | None


def perform(workload: RefitWorkload, task: Task) -> Iterator[Record]:
    """One record for each of the task's cells, in order."""
    if task.check_only:
        yield from (_check(workload, cell) for cell in task.cells)
        return
    first = task.cells[0]
    name, condition = first.dataset, (first.mechanism, first.rate)
    if task.rows:  # A trial on a sample, which has too few rows to spare for a curve's smallest size.
        workload = cast(RefitWorkload, workload.sample(name, task.rows))
        condition = condition if first.mechanism in workload.plans[name] else MAIN
    if condition[0] == SURVEY:
        found, record = attempt({}, _survey, workload, name)
        yield record | (found or {})
        return
    design = workload.designs[name]
    tables, from_holes = attempt({}, _tables, workload, name, condition)
    rows = design.training_rows(condition, first.seed)
    for imputer, cells in groupby(task.cells, key=lambda cell: cell.imputer):
        completions, from_imputer = attempt(from_holes, _impute, workload, imputer, first.seed, tables, rows)
        for cell in cells:
            arguments = design, condition, workload.models[cell.model], cell.seed, tables, rows, completions
            found, record = attempt(from_imputer, _refit, *arguments)
            yield record | (found or {})


def _check(workload: RefitWorkload, cell: Cell) -> Record:
    return find_faults(workload, cell, check if workload.datasets[cell.dataset].outcome is None else _check_regressor)


def _check_regressor(model: Model) -> None:
    estimator = build(as_regressor(model).model_copy(update={"per_group": None}), seed=0)
    if not hasattr(estimator, "predict") or (hasattr(estimator, "__sklearn_tags__") and is_classifier(estimator)):
        raise StudyError(
            f"{type(estimator).__name__} is not a regressor, but the label is a number. Name a regressor, or give "
            "the dataset a favorable."
        )


@lru_cache(maxsize=1)
def _tables(workload: RefitWorkload, name: str, condition: Condition) -> _Tables:
    """The holes are drawn once, as part of the table. Drawn again for each refit, they would pass for its variance."""
    dataset, design = workload.datasets[name], workload.designs[name]
    if (plan := workload.plans[name].get(condition[0])) is None:
        return _Tables(dataset.take(design.pool), dataset.take(design.rows_to_predict(condition)), None)
    holed = add_holes(dataset, plan, design.is_test, condition[1], design.options.split_seed)
    return _Tables(holed.train, holed.test, holed.test_sets["amputed"])


def _impute(workload: RefitWorkload, imputer: str, seed: int, tables: _Tables, rows: np.ndarray) -> list[Completion]:
    return impute(workload.imputers[imputer], seed, tables.pool.take(rows), tables.asked)


def _refit(
    design: Design,
    condition: Condition,
    model: Model,
    seed: int,
    tables: _Tables,
    rows: np.ndarray,
    completions: list[Completion],
) -> Record:
    is_numeric = tables.pool.outcome is not None
    for each in completions:  # Encoding is no part of the model's time.
        each.matrices(model.allows_sparse and not is_numeric)
    started = time.process_time()
    if is_numeric:
        predictions = np.mean([_regress(model, seed, each) for each in completions], axis=0)
    else:
        predictions = predict(model, fit_each(model, seed, completions), completions)[:, 0]
    record: Record = {"model_seconds": time.process_time() - started}
    amputed = {} if tables.amputed is None else {"amputed": design.pack(predictions[tables.amputed])}
    return record | design.record(condition, rows, predictions) | amputed


def _regress(model: Model, seed: int, completion: Completion) -> np.ndarray:
    regressor, (train, test), rows = as_regressor(model), completion.matrices(allow_sparse=False), completion.train
    outcome: Any = rows.outcome
    # The defaults of the support vector machine and the network suit a label of unit scale.
    centre, scale = (outcome.mean(), outcome.std() or 1) if model.built_in else (0, 1)
    fitted = fit_model(regressor, seed, train, (outcome - centre) / scale, rows.privileged, completion.weights)
    return centre + scale * estimate(regressor, fitted, test, completion.test.privileged)


def _survey(workload: RefitWorkload, name: str) -> Record:
    from fairmiss.decomposition.surveying import survey

    dataset, columns = workload.datasets[name], {}
    for column, levels, values in zip(dataset.names, dataset.levels, dataset.values.T, strict=True):
        columns[column] = (
            values if levels is None else pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), levels)
        )
    of_group = [column for column in columns if fold(column) in map(fold, workload.group_columns[name])]
    index = pd.RangeIndex(len(dataset.values))
    return survey(
        workload.designs[name], pd.DataFrame(columns, index), pd.DataFrame(dataset.documents, index), of_group
    )
