"""From the journal's records to arrays along the agenda's axes."""

from functools import cache
from typing import Any

import numpy as np

from fairmiss.cube.ledger import Ledger
from fairmiss.cube.metrics import GROUPS, OUTCOMES
from fairmiss.cube.names import DONE, PENDING
from fairmiss.running.kinds import Step
from fairmiss.spec.grid import TESTS
from fairmiss.spelling import fold

OF_A_FIT = ("train_rows", "train_accuracy", "fit_seconds", "fit_megabytes")
#: What a record holds for each test set, with the dimensions that it has.
OF_A_TEST = {
    "roc_auc": (),
    "brier": (),
    "confusion": ("group", "outcome"),
    "group_roc_auc": ("group",),
    "group_calibration": ("group",),
}
IMPUTATION_ERRORS = ("imputation_rmse", "imputation_mean_error", "imputation_error_rate")


def inner_labels(step: Step) -> dict[str, list[str]]:
    """The labels of the dimensions within a cell. Levels and columns are those of all the datasets together."""
    columns = {fold(name): name for spec in step.study.datasets.values() for name in spec.incomplete}
    return {
        "test": [*TESTS, *step.study.grid.test_mechanisms],
        "group": GROUPS,
        "outcome": OUTCOMES,
        "level": list(level_kinds(step)),
        "column": [columns[name] for name in sorted(columns)] if step.study.grid.mechanisms else [],
    }


def level_kinds(step: Step) -> dict[str, str]:
    subgroups = [dataset.subgroups for dataset in step.workload.datasets.values()]
    return {label: kind for each in subgroups for label, kind in zip(each.labels, each.kinds, strict=True)}


def gather(step: Step, ledger: Ledger) -> dict[str, np.ndarray]:
    agenda, labels = step.agenda, inner_labels(step)
    shape, columns = agenda.is_pending.shape, {fold(name): place for place, name in enumerate(labels["column"])}

    def blank(outer: tuple[int, ...], *inner: str, dtype: type = float) -> np.ndarray:
        return np.full([*outer, *(len(labels[name]) for name in inner)], np.nan, dtype)

    @cache
    def level_places(dataset: int, recorded: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Where each of the dataset's levels that a record has lies: in the cube, and in the record."""
        subgroups = step.workload.datasets[agenda.datasets[dataset]].subgroups
        pairs = [
            (labels["level"].index(label), recorded.index(key))
            for label, key in zip(subgroups.labels, subgroups.keys, strict=True)
            if key in recorded
        ]
        return tuple(np.array(pairs, int).reshape(-1, 2).T)  # type: ignore[return-value]

    arrays = {name: blank(shape) for name in OF_A_FIT} | {"status": np.full(shape, PENDING, np.int8)}
    arrays |= {name: blank(shape, "test", *inner) for name, inner in OF_A_TEST.items()}
    arrays["level_confusion"] = blank(shape, "test", "level", "outcome", dtype=np.float32)
    arrays["realised_rate"] = blank(shape[:3], "group")
    errors = np.stack([blank(shape[:4], "column", "group")] * len(IMPUTATION_ERRORS), axis=-1)
    test_keys = [[*TESTS, *step.workload.test_keys[name].values()] for name in agenda.datasets]

    for place, status, record in ledger.read(agenda):
        arrays["status"][place] = status
        if "realised_rate" in record:
            arrays["realised_rate"][place[:3]] = record["realised_rate"]
        for name, by_group in record.get("imputation", {}).items():
            errors[place[:4]][columns[name]] = by_group
        if status != DONE:
            continue
        for name in OF_A_FIT:
            arrays[name][place] = record.get(name, np.nan)
        # With no holes added, every mechanism's test rows are the original ones.
        keys = test_keys[place[1]] if place[2] else [*TESTS, *["original"] * (len(labels["test"]) - len(TESTS))]
        tests: list[Any] = [record["tests"].get(key) for key in keys]
        found = [position for position, test in enumerate(tests) if test] if None in tests else slice(None)
        tests = [test for test in tests if test]
        for name in OF_A_TEST:
            arrays[name][place][found] = [test[name] for test in tests]
        in_cube, in_record = level_places(place[1], tuple(record.get("levels", ())))
        if len(in_cube):
            counts = np.full((len(tests), len(labels["level"]), len(OUTCOMES)), np.nan)
            counts[:, in_cube] = np.array([test["levels"] for test in tests])[:, in_record]
            arrays["level_confusion"][place][found] = counts
    return arrays | dict(zip(IMPUTATION_ERRORS, np.moveaxis(errors, -1, 0), strict=True))
