"""Going through text row by row: for its first rows, and for what the quick parser does not tell."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from fairmiss.errors import StudyError, quoted
from fairmiss.reading.headers import Layout
from fairmiss.reading.text import Text
from fairmiss.spelling import fold

#: In order of preference: a comma may also be a decimal mark, and a space anything.
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_EXCEL_BLOCK = 16


def records(text: str, separator: str) -> Iterator[list[str]]:
    lines: Iterator[str] = io.StringIO(text, newline="")
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    csv.field_size_limit(2**31 - 1)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def name_of(separator: str) -> str:
    return SEPARATORS.get(separator, quoted(separator))


def _numbered(text: Text, separator: str, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    return islice(enumerate(records(str(text.data, "utf-8-sig"), separator), 1), layout.skipped, None)


def number_rows(frame: pd.DataFrame, text: Text, lines: int, separator: str, layout: Layout, path: Path) -> list[str]:
    """Index the rows as a spreadsheet would, and refuse one that has lost cells, which would pass for holes."""
    frame.index += layout.skipped + 1
    named = max(place for place, name in enumerate(layout.names) if fold(name))
    if lines == layout.skipped + len(frame) and not _may_have_short_rows(frame[named], text, separator, layout):
        return []
    shapes = []
    for number, row in _numbered(text, separator, layout):
        if len(row) > 1 or any(map(str.strip, row)):
            shapes.append((number, len(row), row[-1] == ""))
        if "\n" in "".join(row) and any(_holds_rows(cell, separator, layout) for cell in row):
            raise StudyError(
                f"a quotation mark in row {number} of {path} makes one cell of the rows after it. Take it out, or put "
                "quotes around its cell and write it twice."
            )
    numbers, widths, ends_empty = np.array(shapes, int).reshape(-1, 3).T
    if len(numbers) == len(frame):
        frame.index = numbers
    short = np.flatnonzero((widths > 1) & (widths <= named))
    if not len(short):
        return []
    # Some programs leave out the empty cells at the end of every row, and Excel those of 16 rows at a time.
    runs = np.split(short, np.flatnonzero(np.diff(short) > 1) + 1)
    lone = [run[0] for run in runs if len(run) < (2 if run[-1] == len(widths) - 1 else _EXCEL_BLOCK)]
    # Between spaces, any cell could be the one that is left out.
    if separator != " " and len(short) > 1 and not (lone and ends_empty.any()):
        return [f"Row {numbers[short[0]]} and {len(short) - 1:,} more end early. Their last cells are read as holes."]
    place = (lone or short)[0]
    raise StudyError(
        f"row {numbers[place]} of {path} has {widths[place]} cells, and the header {named + 1}. It may be cut "
        "off, or have lost a cell. Delete the row, or give it every cell, with NA for one that has no value."
    )


def _holds_rows(cell: str, separator: str, layout: Layout) -> bool:
    """Prose may have a line break and a few commas, but not line after line with just the table's number."""
    counts, usual = [line.count(separator) for line in cell.split("\n")], len(layout.names) - 1
    if len(counts) > 3:
        return usual > 1 and counts[1:-1].count(usual) > 0.8 * (len(counts) - 2)
    return separator not in ", " and len(counts) > 1 and sum(counts) == usual * (len(counts) - 1)


def _may_have_short_rows(last: pd.Series, text: Text, separator: str, layout: Layout) -> bool:
    """A short row has a hole in the last column. Outside quotes, the separators can simply be counted."""
    if not last.isna().any():
        return False
    bare = text._replace(data=re.sub(b'"[^"]*"', b"", text.data)) if text.data.find(b'"') >= 0 else text
    above = sum(max(len(row) - 1, 0) for row in islice(records(text.head, separator), layout.skipped))
    return separator == " " or bare.count_of(separator) != above + len(last) * (len(layout.names) - 1)


def explain_failure(text: Text, separator: str, layout: Layout, path: Path) -> str:
    number, width = layout.skipped, len(layout.names)
    for number, row in _numbered(text, separator, layout):
        if len(row) > width:
            return (
                f"row {number} of {path} has {len(row)} cells, and the header {width}. Put quotes around any cell "
                f"that holds {name_of(separator)}, or name every column."
            )
    return f"a quotation mark in row {number} of {path} is never closed. Close it, or take it out."
