"""All that a worker needs for any refit of a decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from fairmiss.decomposition.design import Design
from fairmiss.running.workload import Record, Task, Workload
from fairmiss.spec.decompose import Decompose
from fairmiss.stages.splitting import choose_test_rows


@dataclass(frozen=True, eq=False)
class RefitWorkload(Workload):
    options: Decompose
    #: By dataset.
    group_columns: dict[str, list[str]]

    def perform(self, task: Task) -> Iterator[Record]:
        from fairmiss.decomposition.refitting import perform

        return perform(self, task)


@lru_cache(maxsize=8)
def design_of(workload: RefitWorkload, name: str) -> Design:
    dataset, options = workload.datasets[name], workload.options
    label = dataset.favorable if dataset.outcome is None else dataset.outcome
    is_test = choose_test_rows(dataset, workload.split, options.split_seed)
    return Design(label, dataset.privileged, dataset.truth, dataset.clusters, is_test, options)
