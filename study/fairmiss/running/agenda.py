"""The fits that a study needs, and which of them are still to do."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fairmiss.running.workload import NO_HOLES, Cell, Task, Workload
from fairmiss.spec.study import Study
from fairmiss.stages.splitting import seed_axis

# With fewer tasks left than this for each worker, some would idle at the end, and sharing a stage is not worth that.
_TASKS_PER_WORKER = 2


class Agenda:
    """Fits lie along seed, dataset, holes, imputer and model. The first holes are none: the baseline, and rate 0."""

    def __init__(self, study: Study, holes: list[tuple[str, float]] | None = None) -> None:
        """`holes` takes the place of the grid's mechanisms and rates, for a workload that gives it its own meaning."""
        grid = study.grid
        self.seeds = seed_axis(grid.seeds, study.split)
        self.datasets, self.imputers, self.models = grid.datasets, grid.imputers, grid.models
        self.holes = holes or [
            (NO_HOLES, 0.0),
            *((mechanism, rate) for mechanism in grid.mechanisms for rate in grid.rates if rate),
        ]
        axes: list[list[Any]] = [self.seeds, self.datasets, self.holes, self.imputers, self.models]
        self._places = [{label: place for place, label in enumerate(axis)} for axis in axes]
        self.is_wanted = np.ones([len(axis) for axis in axes], bool)
        self.is_pending = self.is_wanted.copy()

    def leave_out(self, dataset: str, model: str) -> None:
        place = np.s_[:, self.datasets.index(dataset), :, :, self.models.index(model)]
        self.is_wanted[place] = self.is_pending[place] = False

    def locate(self, cell: tuple[Any, ...]) -> tuple[int, ...] | None:
        """None for a cell that is not in this study."""
        dataset, mechanism, rate, imputer, model, seed = cell
        seeds, datasets, holes, imputers, models = self._places
        try:
            place = seeds[seed], datasets[dataset], holes[mechanism, rate], imputers[imputer], models[model]
        except KeyError:
            return None
        return place if self.is_wanted[place] else None

    def tasks(self, workload: Workload, jobs: int) -> Iterator[Task]:
        """Seed by seed, so that a run stopped early is a smaller balanced study."""
        is_whole = [not workload.datasets[name].row_counts["incomplete"] for name in self.datasets]
        fewest = _TASKS_PER_WORKER * jobs * (jobs > 1)
        is_scarce = self.is_pending.any(axis=-1).sum() < fewest
        with_work = np.argwhere(self.is_pending.any(axis=(-2, -1)))
        for done, place in enumerate(with_work):
            seed, dataset, holes = map(int, place)
            groups: dict[Any, list[Cell]] = {}
            for imputer, model in np.argwhere(self.is_pending[seed, dataset, holes]).tolist():
                names = self.datasets[dataset], *self.holes[holes], self.imputers[imputer], self.models[model]
                # With nothing to impute, one fit serves every imputer. Otherwise one set of holes serves every
                # imputer and, in the last few tasks, one imputation every model.
                key: Any = (imputer, model) if is_scarce else imputer if len(with_work) - done <= fewest else None
                key = model if holes == 0 and is_whole[dataset] else key
                groups.setdefault(key, []).append(Cell(*names, self.seeds[seed]))
            yield from map(Task, groups.values())

    def one_of_each(self) -> list[Cell]:
        """A few cells that between them use every imputer and model with work left, on each dataset with work left."""
        cells = []
        for place, dataset in enumerate(self.datasets):
            pending = np.asarray(self.is_pending[:, place].any(axis=(0, 1)))
            imputers, models = np.flatnonzero(pending.any(axis=1)), np.flatnonzero(pending.any(axis=0))
            for turn in range(max(len(imputers), len(models))):
                imputer, model = self.imputers[imputers[turn % len(imputers)]], self.models[models[turn % len(models)]]
                cells.append(Cell(dataset, *self.holes[min(1, len(self.holes) - 1)], imputer, model, self.seeds[0]))
        return cells
