"""All that a worker needs to compute any cell of a study, read and checked before any work starts."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fairmiss.checksums import text_checksum
from fairmiss.errors import Problems, StudyError
from fairmiss.spec.grid import Split
from fairmiss.spec.imputers import Imputer
from fairmiss.spec.models import Model
from fairmiss.spec.study import Study
from fairmiss.stages.drivers import HolePlan, Roles, plan_holes
from fairmiss.stages.holes import Holed
from fairmiss.stages.splitting import choose_test_rows, seed_axis
from fairmiss.streams import stream
from fairmiss.tables.dataset import Dataset, prepare_dataset
from fairmiss.tables.loading import load_columns

#: The mechanism of a baseline's cell, whose rate is 0.
NO_HOLES = ""
#: What a worker sends back for a cell: plain JSON values. A failed fit's has the key "failure".
Record = dict[str, Any]


class Cell(NamedTuple):
    dataset: str
    mechanism: str
    rate: float
    imputer: str
    model: str
    seed: int

    def __str__(self) -> str:
        holes = "no holes" if self.mechanism == NO_HOLES else f"{self.mechanism} at {self.rate:g}"
        return f"{self.dataset}, {holes}, {self.imputer}, {self.model}, seed {self.seed}"


class Task(NamedTuple):
    """Cells that differ only in imputer and model, and so share a split and their holes."""

    cells: list[Cell]
    #: Use a sample of this many rows.
    rows: int | None = None
    #: Only check that the imputer and the model can be built.
    check_only: bool = False


@dataclass(frozen=True, eq=False)
class Workload:
    #: Whether a fit also predicts its training rows, which can take longer than all the rest.
    SCORES_TRAINING: ClassVar[bool] = True

    datasets: dict[str, Dataset]
    #: By dataset, then by mechanism.
    plans: dict[str, dict[str, HolePlan]]
    imputers: dict[str, Imputer]
    models: dict[str, Model]
    split: Split
    #: By dataset, then by test mechanism: a checksum of what it means, under which its counts are recorded.
    test_keys: dict[str, dict[str, str]]

    def perform(self, task: Task) -> Iterator[Record]:
        """In a worker: one record for each of the task's cells. Other kinds of study have their own."""
        from fairmiss.running.fitting import perform

        return perform(self, task)

    def more_facts(self, cell: Cell, holed: Holed, predictions: np.ndarray) -> Record:
        """What else to keep of the predictions for the rows of `holed.test`."""
        return {}

    def sample(self, name: str, rows: int) -> "Workload":
        dataset = self.datasets[name]
        chosen = np.sort(stream(0, "sample").permutation(len(dataset.values))[:rows])
        plans = {mechanism: plan.take(chosen) for mechanism, plan in self.plans[name].items()}
        return replace(self, datasets={name: dataset.take(chosen)}, plans={name: plans})


def load_workload(study: Study, allow_numeric_labels: bool = False) -> Workload:
    problems = study.problems()
    if not study.grid.models:
        problems.add("[grid] models", 'this is required. Add it, like models = ["logistic"].')
    for name, spec in study.datasets.items():
        if spec.favorable is None and not allow_numeric_labels:
            problems.add(
                f"[dataset.{name}] favorable", "this is required. Add it. Only decompose can predict a number."
            )
    problems.raise_any()
    datasets, plans, faults = {}, {}, []
    for name in study.grid.datasets:
        try:
            datasets[name], plans[name] = _load_dataset(study, name, study.problems())
        except StudyError as error:
            faults.append(str(error))
    if faults:
        raise StudyError("\n".join(faults))
    test_keys = {name: {each: _key(plans[name][each]) for each in study.grid.test_mechanisms} for name in datasets}
    return Workload(datasets, plans, study.imputers, study.models, study.split, test_keys)


def _key(plan: HolePlan) -> str:
    options = plan.mechanism.model_dump(exclude_none=True)
    return text_checksum(json.dumps([options, list(plan.eligible), plan.checksums()], sort_keys=True))[:12]


def import_folders(study: Study) -> list[str]:
    """Where a worker also looks for the code that a study names: beside its file, and in the working folder."""
    return [str(study.locate(Path())), str(Path.cwd())]


def _load_dataset(study: Study, name: str, problems: Problems) -> tuple[Dataset, dict[str, HolePlan]]:
    spec, table = study.datasets[name], f"[dataset.{name}]"
    with problems.at(f"{table} {'path' if spec.data is None else 'data'}"):
        columns = load_columns(spec, study.locate)
    problems.raise_any()
    dataset, columns = prepare_dataset(spec, columns, problems, table)
    roles = Roles(
        dataset.incomplete,
        spec.hidden,
        spec.label,
        dataset.favorable,
        dataset.privileged,
        dataset.clusters,
        seen=dataset.features + spec.group,
    )
    plans = {}
    for mechanism, options in study.mechanisms.items():
        with problems.at(f"[mechanism.{mechanism}] on {table}"):
            plans[mechanism] = plan_holes(options, columns, roles)
    with problems.at(f"[split] on {table}"):
        _check_split(dataset, study)
    problems.raise_any()
    return dataset, plans


def _check_split(dataset: Dataset, study: Study) -> None:
    # Each stratum gives its share to within a row, so with this many of each class every side has some.
    ratio, rarer = study.split.test_train_ratio, min(dataset.favorable.sum(), (~dataset.favorable).sum())
    if dataset.clusters is None and rarer * min(ratio, 1) / (1 + ratio) > 2:
        return
    for seed in seed_axis(study.grid.seeds[:1], study.split):
        is_test = choose_test_rows(dataset, study.split, seed)
        if not is_test.any() or len(np.unique(dataset.favorable[~is_test])) < 2:
            size = f"{len(is_test):,} rows" if dataset.clusters is None else f"{dataset.clusters.max() + 1:,} clusters"
            raise StudyError(
                f"{size} are too few for this split, which needs a test row and both classes among the training rows. "
                "Change the split, or use more data."
            )
