"""What a kind of study gives the runner: a grid, an ensemble search, a decomposition or a diagnosis."""

from typing import ClassVar, NamedTuple

import xarray as xr

from fairmiss.running.agenda import Agenda
from fairmiss.running.definitions import Definitions, define
from fairmiss.running.journal import Journal
from fairmiss.running.workload import Workload
from fairmiss.spec.study import Study


class Files(NamedTuple):
    """A kind's own files in the output folder, so that it leaves those of the others alone."""

    result: str
    journal: str
    log: str

    @classmethod
    def named(cls, name: str) -> "Files":
        return cls(f"{name}.nc", f"{name}.sqlite", f"{name}.log")


class Step(NamedTuple):
    """Fits that can all be made at once."""

    study: Study
    workload: Workload
    agenda: Agenda
    definitions: Definitions
    #: Whether a stored fit must have been scored on each of the study's slices and test mechanisms.
    reports_levels: bool = False

    @classmethod
    def of(cls, study: Study, workload: Workload) -> "Step":
        return cls(study, workload, Agenda(study), define(study, workload))


class Kind:
    files: ClassVar[Files]

    def first_step(self, study: Study) -> Step:
        """Read and check everything. Nothing has been written yet."""
        raise NotImplementedError

    def next_step(self, steps: list[Step], journal: Journal) -> Step | None:
        """What to fit in the light of the steps so far, which are over."""
        return None

    def assemble(self, steps: list[Step], journal: Journal) -> xr.Dataset:
        """The result, with a `Ledger`'s attributes. If the run was cut short, fits and later steps may be missing."""
        raise NotImplementedError
