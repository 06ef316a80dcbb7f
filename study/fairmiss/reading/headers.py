"""Finding the header among a file's first rows, under any title."""

from collections import Counter
from typing import NamedTuple

from fairmiss.errors import StudyError
from fairmiss.reading.table import Hints
from fairmiss.spelling import fold

#: How many of a file's first rows are looked at to learn its layout.
SAMPLE_ROWS = 300
_LONGEST_TITLE = 100

Rows = list[list[str]]


class Layout(NamedTuple):
    names: list[str]
    #: The rows before the first of the data, the header among them.
    skipped: int
    notes: list[str]


def usual_width(rows: Rows) -> tuple[int, float]:
    """The commonest number of cells above one, and the share of rows that have it."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = max(widths, key=lambda each: (widths[each], each), default=1)
    return width, widths[width] / max(sum(map(any, rows)), 1)


def row_with(names: list[str], rows: Rows) -> int | None:
    wanted = set(map(fold, names))
    return next(
        (place for place, row in enumerate(rows[:_LONGEST_TITLE]) if wanted and wanted <= set(map(fold, row))), None
    )


def find_layout(rows: Rows, hints: Hints, source: str) -> Layout:
    if not any(len(row) > 1 for row in rows):
        if hints.is_part and rows and rows[0]:
            return Layout(rows[0], 1, [])
        raise StudyError(
            f"{source} is empty."
            if not any(map(any, rows))
            else f"{source} has one column: nothing parts its cells. Give a table, or name the mark with separator."
        )
    width, _ = usual_width(rows)
    header = row_with(hints.columns or hints.expected, rows)
    if hints.columns and header is None:
        first = next((place for place, row in enumerate(rows) if _filled(row) > 1), 0)
        used = _used_columns(rows[first:])
        if not max(used, default=0) < len(hints.columns) <= max(map(len, rows[first:])):
            raise StudyError(
                f"columns has {len(hints.columns)} names, but {source} has {width} columns. Name each one once."
            )
        if sum(fold(name) == fold(cell) for name, cell in zip(hints.columns, rows[first], strict=False)) > width / 2:
            raise StudyError(f"{source} has a header row of its own. Take columns out of the study file.")
        return Layout(hints.columns + [""] * (width - len(hints.columns)), first, _note_title(rows[:first]))

    header = _first_full_row(rows) if header is None else header
    names, used = list(rows[header]), _used_columns(rows[header + 1 :])
    if len(names) + 1 == width and len(names) in used and all(len(row) != len(names) for row in rows[header + 1 :]):
        names.insert(0, "")  # R writes no name over its row numbers.
    names += [""] * (width - len(names))
    if len(unnamed := [place + 1 for place in used if place < len(names) and not fold(names[place])]) > 1:
        raise StudyError(
            f"the header of {source}, in row {header + 1}, has no name for columns {unnamed[0]} and {unnamed[1]}, "
            "which have values. Name every column in one row, or give the names in columns."
        )
    return Layout(names, header + 1, _note_title(rows[:header]))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _used_columns(rows: Rows) -> list[int]:
    return sorted({place for row in rows if _filled(row) > 1 for place, cell in enumerate(row) if cell.strip()})


def _first_full_row(rows: Rows) -> int:
    """A header names every column but perhaps the row numbers. A title, or a line of facts above it, has few cells."""
    used = _used_columns(rows)
    allowed = len(used) > 4  # In a wide table, one more column may lack a name.
    unnamed = [sum(place >= len(row) or not row[place].strip() for place in used[1:]) for row in rows]
    # R's header, with no name over the row numbers, is one cell short.
    is_full = [
        count <= allowed or len(row) == _filled(row) == len(used) - 1 > 2
        for count, row in zip(unnamed, rows, strict=True)
    ]
    return is_full.index(True) if any(is_full) else unnamed.index(min(unnamed))


def _note_title(rows: Rows) -> list[str]:
    lines = [" ".join(cell for cell in row if cell.strip()) for row in rows if _filled(row)]
    more = f" and {len(lines) - 1} more lines" * (len(lines) > 1)
    return [f'Skipped above the table: "{lines[0][:60]}"{more}.'] if lines else []
