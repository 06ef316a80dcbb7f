"""All that a worker needs for any refit of a decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from fairmiss.decomposition.design import Design
from fairmiss.running.workload import Record, Task, Workload
from fairmiss.spec.decompose import Decompose
from fairmiss.stages.splitting import choose_test_rows
from fairmiss.tables.dataset import Dataset


@dataclass(frozen=True, eq=False)
class RefitWorkload(Workload):
    options: Decompose
    #: By dataset.
    group_columns: dict[str, list[str]]

    def perform(self, task: Task) -> Iterator[Record]:
        from fairmiss.decomposition.refitting import perform

        return perform(self, task)

    @cached_property
    def designs(self) -> dict[str, Design]:
        return {name: self._design(dataset) for name, dataset in self.datasets.items()}

    def _design(self, dataset: Dataset) -> Design:
        label = dataset.favorable if dataset.outcome is None else dataset.outcome
        is_test = choose_test_rows(dataset, self.split, self.options.split_seed)
        return Design(label, dataset.privileged, dataset.truth, dataset.clusters, is_test, self.options)
