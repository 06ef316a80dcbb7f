"""The sets of rows that are scored apart: each group column's levels, their intersections, and the slices."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairmiss.checksums import checksum
from fairmiss.errors import Problems, quoted
from fairmiss.spec.dataset import DatasetSpec
from fairmiss.spec.rules import rule_in_words
from fairmiss.tables.columns import Columns
from fairmiss.tables.matching import rows_meeting

#: Past this many in a column, or among the intersections, the rarest are counted as one.
MOST_COUNTED_LEVELS = 200
#: A column of numbers with more values is counted on the two sides of its rule.
_MOST_NUMBERS_AS_LEVELS = 12


@dataclass(frozen=True)
class Subgroups:
    labels: list[str]
    #: "level", "intersection" or "slice".
    kinds: list[str]
    #: A checksum of each one's rows, under which its counts are recorded. So a new name needs no new fit.
    keys: list[str]
    #: Rows that are in the same subgroups share an atom, so that one pass over the rows counts them all.
    atoms: np.ndarray
    #: 1 where a subgroup holds an atom.
    members: np.ndarray

    def take(self, rows: np.ndarray) -> "Subgroups":
        return replace(self, atoms=self.atoms[rows])


def find_subgroups(spec: DatasetSpec, columns: Columns, problems: Problems, table: str) -> Subgroups:
    by_column = [_levels(columns, name, spec.privileged[name]) for name in spec.group]
    partitions = [
        ("level", *_commonest(*each, f"{name} = any other")) for name, each in zip(spec.group, by_column, strict=True)
    ]
    if len(by_column) > 1:
        codes, first = _cross([codes for codes, _ in by_column])
        labels = [" & ".join(names[each[row]] for each, names in by_column) for row in first]
        partitions.append(("intersection", *_commonest(codes, labels, "any other intersection")))
    for name, rules in spec.slices.items():
        with problems.at(f"{table} slices.{name}"):
            # The rows outside a slice have the code 1, which has no label.
            partitions.append(("slice", (~rows_meeting(columns, rules)).astype(int), [name]))

    atoms, first = _cross([codes for _, codes, _ in partitions])
    found = [
        (label, kind, codes[first] == code) for kind, codes, labels in partitions for code, label in enumerate(labels)
    ]
    labels, kinds, members = map(list, zip(*found, strict=True))
    for name in spec.slices:
        if labels.count(name) > 1:
            problems.add(f"{table} slices", f'"{name}" is the name of a level of the group. Rename the slice.')
    keys = [checksum(np.packbits(member[atoms]))[:10] for member in members]
    return Subgroups(labels, kinds, keys, atoms, np.array(members, int))


def _levels(columns: Columns, name: str, rule: Any) -> tuple[np.ndarray, list[str]]:
    column = columns[name]
    if column.levels is not None:
        return column.values.astype(int), [f"{name} = {level}" for level in column.levels]
    values, codes = np.unique(column.values, return_inverse=True)
    if len(values) <= _MOST_NUMBERS_AS_LEVELS:
        return codes, [f"{name} = {quoted(value)}" for value in values]
    sides = [f"{name} {rule_in_words(rule, holds)}" for holds in (False, True)]
    return rows_meeting(columns, {name: rule}).astype(int), sides


def _cross(partitions: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """A code from 0 for each combination of codes that occurs, and a row that has each."""
    codes = np.zeros(len(partitions[0]), int)
    for each in partitions:
        codes = codes * (each.max() + 1) + each
        codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
    rows = np.zeros(codes.max() + 1, int)
    rows[codes] = np.arange(len(codes))
    return codes, rows


def _commonest(codes: np.ndarray, labels: list[str], rest: str) -> tuple[np.ndarray, list[str]]:
    if len(labels) <= MOST_COUNTED_LEVELS:
        return codes, labels
    kept = np.sort(np.argsort(-np.bincount(codes), kind="stable")[: MOST_COUNTED_LEVELS - 1])
    recoded = np.full(len(labels), len(kept))
    recoded[kept] = np.arange(len(kept))
    return recoded[codes], [*(labels[code] for code in kept), rest]
