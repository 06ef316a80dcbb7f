"""Which rows a study uses, and the flow of those that it leaves out."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from fairmiss.errors import Problems, StudyError
from fairmiss.reading.numbers import as_numbers
from fairmiss.spec.dataset import DatasetSpec
from fairmiss.tables.coding import Column
from fairmiss.tables.columns import Columns
from fairmiss.tables.matching import meets, rows_meeting


class Choice(NamedTuple):
    used: np.ndarray
    #: For the rows read, those left out for each reason, and those used: how many are in each group.
    flow: list[dict[str, Any]]

    @property
    def counts(self) -> dict[str, int]:
        return {each["step"]: each["unprivileged"] + each["privileged"] + each["neither"] for each in self.flow}


def choose_rows(spec: DatasetSpec, columns: Columns, problems: Problems, table: str) -> Choice:
    tests = {}
    with problems.at(f"{table} keep"):
        tests["not kept"] = rows_meeting(columns, spec.keep)
    with problems.at(f"{table} label"):
        tests["no label"] = _present(columns, [spec.label])
    with problems.at(f"{table} group"):
        tests["no group"] = _present(columns, spec.group)
    if spec.unprivileged:
        with problems.at(f"{table} privileged"):
            privileged = rows_meeting(columns, spec.privileged)
            with problems.at(f"{table} unprivileged"):
                unprivileged = rows_meeting(columns, spec.unprivileged)
                if both := (privileged & unprivileged).sum():
                    raise StudyError(f"{both:,} rows meet both this rule and privileged. Make the two exclusive.")
                tests["in neither group"] = privileged | unprivileged
    problems.raise_any()

    used = np.ones(len(columns), bool)
    steps = {"read": used}
    for reason, passes in tests.items():
        steps[reason], used = used & ~passes, used & passes
    if not used.any():
        problems.add(f"{table} keep", "none of the rows kept has both a label and a group. Loosen the rules.")
        problems.raise_any()
    has_group = tests["no group"] & tests.get("in neither group", True)
    privileged = has_group & _may_be_privileged(spec, columns)
    groups = {"unprivileged": has_group & ~privileged, "privileged": privileged, "neither": ~has_group}
    flow = [
        {"step": step} | {group: int((rows & members).sum()) for group, members in groups.items()}
        for step, rows in (steps | {"used": used}).items()
    ]
    return Choice(used, flow)


def _may_be_privileged(spec: DatasetSpec, columns: Columns) -> np.ndarray:
    """A row that is left out may hold a word among the group's numbers, which is no fault, and meets no comparison."""
    rows = np.ones(len(columns), bool)
    for name, rule in spec.privileged.items():
        column = columns[name]
        if column.levels and column.doubt:
            numbers = np.append(as_numbers(column.levels), np.nan)[np.nan_to_num(column.values, nan=-1).astype(int)]
            column = Column(name, numbers, None) if np.isfinite(numbers).any() else column
        with suppress(StudyError):  # The rule is checked, with its place, on the rows that are used.
            rows &= meets(column, rule)
    return rows


def _present(columns: Columns, names: list[str]) -> np.ndarray:
    for name in names:
        if columns.is_empty(name):
            raise StudyError(f'the column "{name}" has no values. Name another.')
    return rows_meeting(columns, {name: {"present": True} for name in names})
