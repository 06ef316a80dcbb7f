"""Building the cube from the journal."""

import json
import math
from collections import Counter
from importlib import metadata
from typing import Any

import numpy as np
import xarray as xr

from fairmiss.cube.metrics import GROUPS, OUTCOMES, metrics_of
from fairmiss.cube.names import DONE, FAILED, LONG_NAMES, OTHER_LONG_NAMES, PENDING, STATUS_MEANINGS, TESTS
from fairmiss.cube.troubles import Tally
from fairmiss.running.agenda import Agenda
from fairmiss.running.definitions import dataset_checksum
from fairmiss.running.journal import FORMAT_VERSION, Journal
from fairmiss.running.workload import NO_HOLES, Workload
from fairmiss.spec.study import Study

_OF_A_FIT = ("train_rows", "train_accuracy", "fit_seconds")
_OF_A_TEST = {
    "roc_auc": (),
    "brier": (),
    "confusion": ("group", "outcome"),
    "group_roc_auc": ("group",),
    "group_calibration": ("group",),
}
# Counts take 4 bytes and the other numbers 8.
_HEADER_BYTES, _MEAN_BYTES_PER_NUMBER = 70_000, 7
_LABELS = {"test": TESTS, "group": GROUPS, "outcome": OUTCOMES}


def assemble(study: Study, workload: Workload, agenda: Agenda, journal: Journal) -> xr.Dataset:
    arrays, realised_rate, attributes = _read_fits(agenda, journal)
    arrays |= metrics_of(arrays["confusion"])
    mechanisms, rates = study.grid.mechanisms or ["none"], study.grid.rates or [0.0]
    # At rate 0 every mechanism is the baseline.
    places = {holes: place for place, holes in enumerate(agenda.holes)}
    holes = np.array([[places[(mechanism if rate else NO_HOLES), rate] for rate in rates] for mechanism in mechanisms])

    variables: dict[str, Any] = {}
    for name, long_name in LONG_NAMES.items():
        by_fit = np.moveaxis(arrays.pop(name), 0, 4)
        inner = () if by_fit.ndim == 5 else ("test", *_OF_A_TEST.get(name, ()))
        flags = (
            {"flag_values": np.arange(4, dtype=np.int8), "flag_meanings": STATUS_MEANINGS} if name == "status" else {}
        )
        dimensions = ("dataset", "mechanism", "rate", "imputer", "model", "seed", *inner)
        variables[name] = dimensions, by_fit.take(holes, axis=1), {"long_name": long_name} | flags
        baseline = {"long_name": f"{long_name}, with no holes added"} | flags
        variables[f"baseline_{name}"] = dimensions[:1] + dimensions[3:], by_fit[:, 0].copy(), baseline
    by_holes = np.moveaxis(realised_rate, 0, 2).take(holes, axis=1)
    variables["realised_rate"] = ("dataset", "mechanism", "rate", "seed", "group"), by_holes

    resolved = study.resolved()
    scopes = [json.dumps(resolved["mechanism"].get(name, {}).get("where", {}), sort_keys=True) for name in mechanisms]
    coordinates: dict[str, Any] = {
        "dataset": agenda.datasets,
        "mechanism": mechanisms,
        "rate": rates,
        "imputer": agenda.imputers,
        "model": agenda.models,
        "seed": agenda.seeds,
        **_LABELS,
    }
    if len(set(scopes)) > 1:
        coordinates["scope"] = "mechanism", scopes
    if study.split.folds:
        coordinates["trial"] = "seed", np.array(agenda.seeds) // study.split.folds
    datasets = {
        name: {
            "checksum": dataset_checksum(dataset),
            "rows": dataset.row_counts,
            "features": dataset.features,
            "sides": dataset.sides,
        }
        for name, dataset in workload.datasets.items()
    }
    attributes = {
        "title": study.name or ", ".join(agenda.datasets),
        "format_version": FORMAT_VERSION,
        "test_train_ratio": study.split.test_train_ratio,
        "study": json.dumps(resolved),
        "datasets": json.dumps(datasets),
    } | attributes
    cube = xr.Dataset(variables, coordinates, attributes)
    for name in OTHER_LONG_NAMES.keys() & cube.variables.keys():
        cube[name].attrs["long_name"] = OTHER_LONG_NAMES[name]
    return cube


def cube_bytes(study: Study) -> int:
    """About the size of the study's `cube.nc`."""
    grid = study.grid
    per_test = sum(math.prod(len(_LABELS[each]) for each in _OF_A_TEST.get(name, ())) for name in LONG_NAMES)
    per_cell = _MEAN_BYTES_PER_NUMBER * (len(TESTS) * (per_test - len(_OF_A_FIT) - 1) + len(_OF_A_FIT) + 1)
    per_holes = len(grid.datasets) * len(grid.seeds) * (study.split.folds or 1) * len(grid.imputers) * len(grid.models)
    return _HEADER_BYTES + per_cell * per_holes * (1 + max(len(grid.mechanisms) * len(grid.rates), 1))


def _read_fits(agenda: Agenda, journal: Journal) -> tuple[dict[str, np.ndarray], np.ndarray, dict[str, Any]]:
    """Arrays along the agenda's axes, the realised rates, and the attributes that sum up the records."""
    shape = agenda.is_pending.shape
    arrays = {name: np.full(shape, np.nan) for name in _OF_A_FIT} | {"status": np.full(shape, PENDING, np.int8)}
    for name, inner in _OF_A_TEST.items():
        arrays[name] = np.full([*shape, *(len(_LABELS[dimension]) for dimension in ("test", *inner))], np.nan)
    realised_rate = np.full((*shape[:3], len(GROUPS)), np.nan)
    failures, warnings, fits_by_versions = Tally(), Tally(), Counter[int]()

    for cell, versions, record in journal.fits():
        if not (place := agenda.locate(cell)):
            continue
        if "realised_rate" in record:
            realised_rate[place[:3]] = record["realised_rate"]
        for reason in record.get("warnings", ()):
            warnings.add(reason, cell)
        if "failure" in record:
            arrays["status"][place] = FAILED
            failures.add(record["failure"], cell)
            continue
        arrays["status"][place] = DONE
        fits_by_versions[versions] += 1
        for name in _OF_A_FIT:
            arrays[name][place] = record[name]
        tests = [record["tests"][test] for test in TESTS]
        for name in _OF_A_TEST:
            arrays[name][place] = [test[name] for test in tests]

    known = journal.versions()
    history = [{"fits": fits, "versions": known[number]} for number, fits in sorted(fits_by_versions.items())]
    writers = {name: metadata.version(name) for name in ("fairmiss", "joblib", "xarray", "netCDF4", "statsmodels")}
    attributes = {
        "versions": json.dumps(writers | (history[-1]["versions"] if history else {})),  # type: ignore[operator]
        "fits_by_versions": json.dumps(history),
        "failures": failures.as_json(),
        "warnings": warnings.as_json(),
    }
    return arrays, realised_rate, attributes
