"""Reading text whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import re
import warnings
from itertools import islice
from pathlib import Path

import pandas as pd

from fairmiss.errors import StudyError
from fairmiss.reading.headers import SAMPLE_ROWS, Rows, find_layout, row_with, usual_width
from fairmiss.reading.numbers import evident_marks, marks_that_fit
from fairmiss.reading.records import SEPARATORS, explain_failure, name_of, number_rows, records
from fairmiss.reading.table import DEFAULT_MISSING, Hints, Table, check_rows
from fairmiss.reading.text import read_text
from fairmiss.spelling import fold


def read_delimited(path: Path, hints: Hints) -> Table:
    text = read_text(path, hints.encoding)
    head, lines = text.head, text.count_of("\n") + (text.data[-1:] != b"\n")
    check_rows(lines - 1, path)
    candidates = hints.separator or [each for each in SEPARATORS if each in head] or ","
    samples = {each: list(islice(records(head, each), SAMPLE_ROWS)) for each in candidates}
    separator = max(samples, key=lambda each: _fit_of(samples[each], hints))
    layout = find_layout(samples[separator], hints, str(path))
    sample = samples[separator][layout.skipped :]
    by_column = [{row[place] for row in sample if place < len(row)} for place in range(len(layout.names))]
    quantities = [cells for name, cells in zip(layout.names, by_column, strict=True) if hints.is_used(name)]
    decimal = hints.decimal or _decimal_mark(quantities, separator)
    holes = [_holes_among_numbers(cells, hints) for cells in by_column]
    as_text = [
        _would_lose_digits(cells) if fold(name) in map(fold, hints.codes) else not decimal and "." in "".join(cells)
        for name, cells in zip(layout.names, by_column, strict=True)
    ]
    try:
        # pandas only warns when it drops the cells of rows that are longer than the header.
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # A stray word is named later, with its cell.
            frame = pd.read_csv(
                text.source,
                sep=r"\s+" if separator == " " else separator,
                names=range(len(layout.names)),
                skiprows=layout.skipped,
                index_col=False,
                decimal=decimal or ".",
                dtype={place: str for place, is_text in enumerate(as_text) if is_text},
                keep_default_na=False,
                na_values={place: ["", *spellings] for place, spellings in enumerate(holes)},
                skipinitialspace=f"{separator} " in head,  # It slows the parser by half.
            )
    except (pd.errors.ParserError, pd.errors.ParserWarning):
        raise StudyError(explain_failure(text, separator, layout, path)) from None
    summary = f"{path.name}: {text.encoding} text, parted by {name_of(separator)}"
    notes = [summary + ", with decimal commas" * (decimal == ",") + ".", *layout.notes]
    notes += number_rows(frame, text, lines, separator, layout, path)
    frame.columns = layout.names
    spelt = {fold(name): " or ".join([*each, "empty"]) for name, each in zip(layout.names, holes, strict=True) if each}
    return Table(frame, notes, decimal, spelt)


def _fit_of(rows: Rows, hints: Hints) -> tuple[bool, float]:
    """The right separator shows the names that the study uses, and gives most rows one width."""
    width, share = usual_width(rows)
    return (width == len(hints.columns) if hints.columns else row_with(hints.expected, rows) is not None), share


def _decimal_mark(columns: list[set[str]], separator: str) -> str | None:
    """None leaves each column to show its own mark, and refuses one that could have either, as with 1.234."""
    marks = evident_marks(cell for cells in columns for cell in cells)
    if separator == ",":  # Commas that part the cells are seldom also the decimal mark.
        return None if marks == {","} else "."
    if marks or separator == ";":
        return marks.pop() if len(marks) == 1 else None
    # With three decimals, every number has a point. With thousands, the small ones have none.
    for cells in columns:
        in_doubt = "".join(cell for cell in cells if not cell.isdigit() and marks_that_fit(cell))
        if "," in in_doubt or ("." in in_doubt and any(map(str.isdigit, cells))):
            return None
    return "."


def _would_lose_digits(codes: set[str]) -> bool:
    return any(re.fullmatch(r" *(0\d.*|\d*[.,]\d*[1-9]\d*|\d{16,})", code) for code in codes)


def _holes_among_numbers(cells: set[str], hints: Hints) -> list[str]:
    """How a column of numbers spells its holes. Told of them, the parser need not keep a million cells as text."""
    spellings = {fold(each) for each in (*DEFAULT_MISSING, *hints.missing)}
    words = {cell for cell in cells if cell and not cell[0].isdigit() and not marks_that_fit(cell)}
    return sorted(words) if len(words) < len(cells - {""}) and set(map(fold, words)) <= spellings else []
