"""Reading text whose cells are parted by commas, semicolons, tabs, bars or spaces."""

import warnings
from itertools import islice
from pathlib import Path

import pandas as pd

from fairmiss.errors import StudyError
from fairmiss.reading.headers import SAMPLE_ROWS, Rows, find_layout, row_with, usual_width
from fairmiss.reading.numbers import evident_mark, marks_that_fit
from fairmiss.reading.records import SEPARATORS, explain_failure, name_of, number_rows, records
from fairmiss.reading.table import DEFAULT_MISSING, Hints, Table, check_rows
from fairmiss.reading.text import read_text
from fairmiss.spelling import fold


def read_delimited(path: Path, hints: Hints) -> Table:
    text = read_text(path, hints.encoding)
    head, lines = text.head, text.count_of("\n") + (not text.data.endswith(b"\n"))
    check_rows(lines - 1, path)
    candidates = hints.separator or [each for each in SEPARATORS if each in head] or ","
    samples = {each: list(islice(records(head, each), SAMPLE_ROWS)) for each in candidates}
    separator = max(samples, key=lambda each: _fit_of(samples[each], hints))
    layout = find_layout(samples[separator], hints, str(path))
    sample = samples[separator][layout.skipped :]
    by_column = [{row[place] for row in sample if place < len(row)} for place in range(len(layout.names))]
    decimal = hints.decimal or evident_mark(cell for cells in by_column for cell in cells)
    # Where commas part the cells, they are not also the decimal mark unless the numbers show it.
    decimal = decimal or ("." if separator == "," else None)
    holes = [_holes_among_numbers(cells, hints) for cells in by_column]
    # With semicolons, 1.234 may be over a thousand. As text, it is settled by its whole column or refused.
    is_unsure = [separator == ";" and not decimal and "." in "".join(cells) for cells in by_column]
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
                dtype={place: str for place, unsure in enumerate(is_unsure) if unsure},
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


def _holes_among_numbers(cells: set[str], hints: Hints) -> list[str]:
    """How a column of numbers spells its holes. Told of them, the parser need not keep a million cells as text."""
    spellings = {fold(each) for each in (*DEFAULT_MISSING, *hints.missing)}
    words = {cell for cell in cells if cell and not cell[0].isdigit() and not marks_that_fit(cell)}
    return sorted(words) if len(words) < len(cells - {""}) and set(map(fold, words)) <= spellings else []
