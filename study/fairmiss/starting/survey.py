"""What can be told of a table before anyone says what it is for."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fairmiss.errors import StudyError, quoted
from fairmiss.reading.files import read_table
from fairmiss.reading.numbers import marks_that_fit
from fairmiss.reading.table import Hints
from fairmiss.spelling import fold
from fairmiss.tables.coding import Column
from fairmiss.tables.columns import Columns
from fairmiss.tables.doubts import is_like_a_hole, suspicion_of

_COMMONEST, _LONGEST_VALUE = 4, 24
_CODES_FOR_A_HOLE = (-1, -9, -99, -999, -9999, 99, 999, 9999, 99999)


@dataclass(frozen=True)
class Survey:
    path: Path
    hints: Hints
    columns: Columns
    #: The named columns that have values, and can be told apart.
    names: list[str]
    #: Why a column cannot be a feature as it stands.
    faults: dict[str, str]


def survey(path: Path, hints: Hints) -> Survey:
    columns = Columns(read_table([path], hints), hints.missing or None)
    if not hints.columns and _has_no_header(columns):
        hints = replace(hints, columns=[f"column_{place + 1}" for place in range(len(columns.names))])
        columns = Columns(read_table([path], hints), hints.missing or None)
    if not len(columns):
        raise StudyError(f"{path} has no rows.")
    names, faults = [], {}
    for name in {fold(name): name for name in columns.names if fold(name) not in ("", "unnamed: 0")}.values():
        try:
            if columns.is_empty(name):
                continue
            names.append(name)
            column = columns.for_fitting(name)
            if looks := suspicion_of(name, column.values, column.levels):
                faults[name] = f"It looks like {looks}."
        except StudyError as error:
            faults[name] = str(error).partition(" Add it to exclude")[0]
    return Survey(path, hints, columns, names, faults)


def _has_no_header(columns: Columns) -> bool:
    """The first row is data if most of its cells are numbers, or come again in their own columns."""
    head = columns.frame.head(5000)
    is_data = [
        bool(marks_that_fit(name)) or (cells.dtype.kind not in "iuf" and fold(name) in map(fold, cells.unique()))
        for name, (_, cells) in zip(columns.names, head.items(), strict=True)
        if name
    ]
    # pandas numbers the columns of an array from 0.
    is_numbered = [name for name in columns.names if name] == list(map(str, range(len(is_data))))
    return sum(is_data) > len(is_data) / 2 and not is_numbered


def describe_column(column: Column) -> str:
    """Its type, its holes and its commonest values."""
    values, counts = column.tally()
    holes = len(column.values) - counts.sum()
    kind = f"{len(values):,} levels" if column.levels else f"number, {values[0]:.6g} to {values[-1]:.6g}"
    spelt = [
        quoted(column.levels[int(value)][:_LONGEST_VALUE] if column.levels else float(f"{value:.6g}"))
        for value in values[np.argsort(-counts, kind="stable")[:_COMMONEST]]
    ]
    commonest = ", ".join(f"{text} ({count:,})" for text, count in zip(spelt, np.sort(counts)[::-1], strict=False))
    return f"{kind}; {f'{holes:,} missing ({holes / len(column.values):.0%})' if holes else 'no holes'}; {commonest}"


def possible_holes(column: Column) -> list[str | int]:
    """Values that often stand for a hole: a word like "unknown", or a code like -99 that lies apart from the rest."""
    if column.levels:
        return [level for level in column.levels if is_like_a_hole(level)]
    values, _ = column.tally()
    if len(values) < 4:
        return []
    is_apart = {values[0]: values[0] < 0 <= values[1], values[-1]: values[-1] > 2 * values[-2]}
    return [int(value) for value, apart in is_apart.items() if apart and value in _CODES_FOR_A_HOLE]
