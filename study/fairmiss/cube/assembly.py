"""Building the cube from the journal."""

import json
import math
from typing import Any

import numpy as np
import xarray as xr

from fairmiss.cube.gathering import IMPUTATION_ERRORS, OF_A_FIT, OF_A_TEST, gather, inner_labels, level_kinds
from fairmiss.cube.ledger import Ledger
from fairmiss.cube.metrics import metrics_of
from fairmiss.cube.names import LONG_NAMES, OTHER_LONG_NAMES, STATUS_MEANINGS
from fairmiss.running.journal import Journal
from fairmiss.running.kinds import Step
from fairmiss.running.workload import NO_HOLES

MOST_CUBE_BYTES = 8 * 10**9
_HEADER_BYTES = 85_000
_WITHIN_A_TEST = OF_A_TEST | {"level_confusion": ("level", "outcome")}


def assemble(step: Step, journal: Journal) -> xr.Dataset:
    study, agenda, ledger = step.study, step.agenda, Ledger(journal)
    arrays = gather(step, ledger)
    arrays |= metrics_of(arrays["confusion"])
    mechanisms, rates = study.grid.mechanisms or ["none"], study.grid.rates or [0.0]
    # At rate 0 every mechanism is the baseline.
    places = {holes: place for place, holes in enumerate(agenda.holes)}
    holes = np.array([[places[(mechanism if rate else NO_HOLES), rate] for rate in rates] for mechanism in mechanisms])

    variables: dict[str, Any] = {}
    for name, long_name in LONG_NAMES.items():
        by_fit = np.moveaxis(arrays.pop(name), 0, 4)
        inner = () if by_fit.ndim == 5 else ("test", *_WITHIN_A_TEST.get(name, ()))
        flags = (
            {"flag_values": np.arange(4, dtype=np.int8), "flag_meanings": STATUS_MEANINGS} if name == "status" else {}
        )
        dimensions = ("dataset", "mechanism", "rate", "imputer", "model", "seed", *inner)
        variables[name] = dimensions, by_fit.take(holes, axis=1), {"long_name": long_name} | flags
        baseline = {"long_name": f"{long_name}, with no holes added"} | flags
        variables[f"baseline_{name}"] = dimensions[:1] + dimensions[3:], by_fit[:, 0].copy(), baseline
    by_holes = np.moveaxis(arrays["realised_rate"], 0, 2).take(holes, axis=1)
    variables["realised_rate"] = ("dataset", "mechanism", "rate", "seed", "group"), by_holes
    for name in IMPUTATION_ERRORS if study.grid.mechanisms else ():
        by_imputer = np.moveaxis(arrays[name], 0, 3).take(holes, axis=1)
        variables[name] = ("dataset", "mechanism", "rate", "imputer", "seed", "column", "group"), by_imputer

    resolved = study.resolved()
    scopes = [json.dumps(resolved["mechanism"].get(name, {}).get("where", {}), sort_keys=True) for name in mechanisms]
    coordinates: dict[str, Any] = {
        "dataset": agenda.datasets,
        "mechanism": mechanisms,
        "rate": rates,
        "imputer": agenda.imputers,
        "model": agenda.models,
        "seed": agenda.seeds,
        **{name: labels for name, labels in inner_labels(step).items() if labels},
        "level_kind": ("level", list(level_kinds(step).values())),
    }
    if len(set(scopes)) > 1:
        coordinates["scope"] = "mechanism", scopes
    if study.split.folds:
        coordinates["trial"] = "seed", np.array(agenda.seeds) // study.split.folds
    cube = xr.Dataset(variables, coordinates, ledger.attributes(step))
    for name in OTHER_LONG_NAMES.keys() & cube.variables.keys():
        cube[name].attrs["long_name"] = OTHER_LONG_NAMES[name]
    return cube


def cube_bytes(step: Step) -> int:
    """About the size of the study's `cube.nc`."""
    grid, sizes = step.study.grid, {name: len(labels) for name, labels in inner_labels(step).items()}
    per_test = sum(
        (4 if name.endswith("confusion") else 8) * math.prod(sizes[each] for each in _WITHIN_A_TEST.get(name, ()))
        for name in LONG_NAMES.keys() - {"status", *OF_A_FIT}
    )
    per_imputation = 8 * len(IMPUTATION_ERRORS) * sizes["column"] * sizes["group"]
    per_imputation += len(grid.models) * (sizes["test"] * per_test + 8 * len(OF_A_FIT))
    per_holes = len(grid.datasets) * len(step.agenda.seeds) * len(grid.imputers)
    return _HEADER_BYTES + per_imputation * per_holes * (1 + max(len(grid.mechanisms) * len(grid.rates), 1))


def check_size(step: Step) -> None:
    """Refuse before the run a cube that could not be put together after it."""
    if (size := cube_bytes(step)) > MOST_CUBE_BYTES:
        problems, labels = step.study.problems(), inner_labels(step)
        problems.add(
            "[grid]",
            f"with {len(labels['level']):,} levels and slices and {len(labels['test'])} test sets the cube would take "
            f"{size / 1e9:.0f} GB, past the limit of {MOST_CUBE_BYTES / 1e9:.0f} GB. Split it into several studies.",
        )
        problems.raise_any()
