"""Where a result came from, and what went wrong on the way: the attributes of every kind of result."""

import json
from collections import Counter
from collections.abc import Iterator
from importlib import metadata
from typing import Any

from fairmiss.cube.names import DONE, FAILED, NOT_APPLICABLE
from fairmiss.running.agenda import Agenda
from fairmiss.running.definitions import dataset_checksum
from fairmiss.running.journal import FORMAT_VERSION, Journal
from fairmiss.running.kinds import Step
from fairmiss.running.troubles import Tally
from fairmiss.running.workload import Record

_WRITERS = ("fairmiss", "joblib", "xarray", "netCDF4", "statsmodels")


class Ledger:
    def __init__(self, journal: Journal) -> None:
        self._journal, self._fits_by_versions = journal, Counter[int]()
        self._tallies = {name: Tally() for name in ("failures", "warnings", "not_applicable")}

    def read(self, agenda: Agenda) -> Iterator[tuple[tuple[int, ...], int, Record]]:
        """Each of the agenda's stored fits: its place along the agenda's axes, its status and its record."""
        for cell, versions, record in self._journal.fits():
            if not (place := agenda.locate(cell)):
                continue
            for reason in record.get("warnings", ()):
                self._tallies["warnings"].add(reason, cell)
            if "failure" in record:
                self._tallies["failures"].add(record["failure"], cell)
                yield place, FAILED, record
            elif "not_applicable" in record:
                self._tallies["not_applicable"].add(record["not_applicable"], cell)
                yield place, NOT_APPLICABLE, record
            else:
                self._fits_by_versions[versions] += 1
                yield place, DONE, record

    def attributes(self, step: Step) -> dict[str, Any]:
        """Of the step's study and data, and of the fits that have been read."""
        known = self._journal.versions()
        history: list[Any] = [
            {"fits": fits, "versions": known[number]} for number, fits in sorted(self._fits_by_versions.items())
        ]
        writers = {name: metadata.version(name) for name in _WRITERS}
        datasets = {
            name: {
                "checksum": dataset_checksum(dataset),
                "rows": dataset.row_counts,
                "features": dataset.features,
                "sides": dataset.sides,
                **dataset.account,
            }
            for name, dataset in step.workload.datasets.items()
        }
        return {
            "title": step.study.name or ", ".join(step.agenda.datasets),
            "format_version": FORMAT_VERSION,
            "test_train_ratio": step.study.split.test_train_ratio,
            "study": json.dumps(step.study.resolved()),
            "datasets": json.dumps(datasets),
            "versions": json.dumps(writers | (history[-1]["versions"] if history else {})),
            "fits_by_versions": json.dumps(history),
            **{name: tally.as_json() for name, tally in self._tallies.items()},
        }
