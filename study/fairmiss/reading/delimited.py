"""Reading text whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from pandas.io.common import get_handle

from fairmiss.errors import StudyError, quoted
from fairmiss.reading.headers import SAMPLE_ROWS, Layout, Rows, find_layout, row_with, usual_width
from fairmiss.reading.numbers import evident_mark, marks_that_fit
from fairmiss.reading.table import DEFAULT_MISSING, Hints, Table, check_rows
from fairmiss.spelling import fold

MOST_BYTES = 4 * 10**9
#: In order of preference: a comma may also be a decimal mark, and a space anything.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_SAMPLE_CHARACTERS, _CHUNK_BYTES = 500_000, 10**8
_EXCEL_BLOCK = 16


def read_delimited(path: Path, hints: Hints) -> Table:
    text, encoding = _read_text(path, hints.encoding)
    check_rows(text.count("\n") - 1, path)
    head = text[: text.find("\n", _SAMPLE_CHARACTERS) + 1 or None]
    samples = {each: list(islice(_rows(head, each), SAMPLE_ROWS)) for each in hints.separator or _SEPARATORS}
    separator = max(samples, key=lambda each: _fit_of(samples[each], hints))
    layout = find_layout(samples[separator], hints, str(path))
    sample = samples[separator][layout.skipped :]
    by_column = [{row[place] for row in sample if place < len(row)} for place in range(len(layout.names))]
    decimal = hints.decimal or evident_mark(cell for cells in by_column for cell in cells)
    # Where commas part the cells, they are not also the decimal mark unless the numbers show it.
    decimal = decimal or ("." if separator == "," else None)
    holes = [_holes_among_numbers(cells, hints) for cells in by_column]
    # With semicolons, 1.234 may be over a thousand. As text, it is settled by its whole column or refused.
    unsure = [
        place for place, cells in enumerate(by_column) if separator == ";" and not decimal and "." in "".join(cells)
    ]

    body = text[_offset(head, separator, layout.skipped) :]
    try:
        # pandas only warns when it drops the cells of rows that are longer than the header.
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = pd.read_csv(
                io.BytesIO(body.encode()),
                sep=r"\s+" if separator == " " else separator,
                names=range(len(layout.names)),
                index_col=False,
                decimal=decimal or ".",
                dtype=dict.fromkeys(unsure, str),
                keep_default_na=False,
                na_values={place: ["", *spellings] for place, spellings in enumerate(holes)},
                skipinitialspace=True,
                low_memory=False,
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning):
        raise StudyError(_explain_failure(body, separator, layout, path)) from None
    notes = [
        f"{path.name}: {encoding} text, parted by {_SEPARATORS.get(separator, quoted(separator))}"
        + ", with decimal commas" * (decimal == ",")
        + "."
    ]
    notes += layout.notes + _number_rows(frame, body, separator, layout, path)
    frame.columns = layout.names
    holes_spelt = {
        fold(name): " or ".join([*spellings, "empty"])
        for name, spellings in zip(layout.names, holes, strict=True)
        if spellings
    }
    return Table(frame, notes, decimal, holes_spelt)


def _read_text(path: Path, encoding: str | None) -> tuple[str, str]:
    too_long = StudyError(f"{path} is past the limit of {MOST_BYTES / 1e9:g} GB of text. Use Parquet, or a sample.")
    if path.stat().st_size > MOST_BYTES:
        raise too_long
    with get_handle(path, "rb", compression="infer", is_text=False) as opened:
        data = b"".join(islice(iter(lambda: opened.handle.read(_CHUNK_BYTES), b""), MOST_BYTES // _CHUNK_BYTES))
        if opened.handle.read(1):
            raise too_long
    decoded = UnicodeDammit(data, [encoding] if encoding else [], user_encodings=["utf-8", "windows-1252", "macintosh"])
    text = decoded.unicode_markup or ""
    # Fixed-width exports may pad a cell with a NUL or two.
    if text.count("\0", 0, _SAMPLE_CHARACTERS) > min(len(text), _SAMPLE_CHARACTERS) / 500:
        raise StudyError(
            f"{path} is not text. Give delimited text, Excel, Parquet or Stata, with the ending that such files have. "
            'If it is UTF-16 with no byte-order mark, add encoding = "utf-16-le".'
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    return text.replace("\0", "").removesuffix("\x1a"), (decoded.original_encoding or "utf-8").upper()


def _rows(text: str, separator: str, lines: io.StringIO | None = None) -> Iterator[list[str]]:
    source: Iterator[str] = lines or io.StringIO(text)
    if separator == " ":
        source = (line.replace("\t", " ").strip() + "\n" for line in source)
    csv.field_size_limit(2**31 - 1)
    return csv.reader(source, delimiter=separator, skipinitialspace=True)


def _offset(head: str, separator: str, rows: int) -> int:
    lines = io.StringIO(head)
    for _ in islice(_rows(head, separator, lines), rows):
        pass
    return lines.tell()


def _fit_of(rows: Rows, hints: Hints) -> tuple[bool, float]:
    """The right separator shows the names that the study uses, and gives most rows one width."""
    width, share = usual_width(rows)
    return (width == len(hints.columns) if hints.columns else row_with(hints.expected, rows) is not None), share


def _holes_among_numbers(cells: set[str], hints: Hints) -> list[str]:
    """How a column of numbers spells its holes. Told of them, the parser need not keep a million cells as text."""
    spellings = {fold(each) for each in (*DEFAULT_MISSING, *hints.missing)}
    words = {cell for cell in cells if cell and not marks_that_fit(cell)}
    return sorted(words) if len(words) < len(cells - {""}) and set(map(fold, words)) <= spellings else []


def _number_rows(frame: pd.DataFrame, body: str, separator: str, layout: Layout, path: Path) -> list[str]:
    """Index the rows as a spreadsheet would, and refuse one that has lost cells, which would pass for holes."""
    frame.index += layout.skipped + 1
    named = max(place for place, name in enumerate(layout.names) if fold(name))
    has_one_line_a_row = body.count("\n") + (not body.endswith("\n")) == len(frame)
    if has_one_line_a_row and not _may_have_short_rows(frame[named], body, separator, layout):
        return []
    shapes = [
        (number, len(row), row[-1] == "")
        for number, row in enumerate(_rows(body, separator), layout.skipped + 1)
        if len(row) > 1 or any(map(str.strip, row))
    ]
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


def _may_have_short_rows(last: pd.Series, body: str, separator: str, layout: Layout) -> bool:
    """A short row has a hole in the last column. Outside quotes, the separators can simply be counted."""
    if not last.isna().any():
        return False
    bare = re.sub(r'"[^"]*"', "", body) if '"' in body else body
    return separator == " " or bare.count(separator) != len(last) * (len(layout.names) - 1)


def _explain_failure(body: str, separator: str, layout: Layout, path: Path) -> str:
    number, width = layout.skipped, len(layout.names)
    for number, row in enumerate(_rows(body, separator), layout.skipped + 1):
        if len(row) > width:
            return (
                f"row {number} of {path} has {len(row)} cells, and the header {width}. Put quotes around any cell "
                f"that holds {_SEPARATORS.get(separator, quoted(separator))}, or name every column."
            )
    return f"a quotation mark in row {number} of {path} is never closed. Close it, or take it out."
