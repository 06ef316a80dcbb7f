"""Reading a sheet of an Excel or OpenDocument workbook."""

from pathlib import Path

import pandas as pd

from fairmiss.errors import StudyError, listed, unknown
from fairmiss.reading.headers import SAMPLE_ROWS, Rows, find_layout, row_with
from fairmiss.reading.numbers import evident_marks
from fairmiss.reading.table import Hints, Table
from fairmiss.spelling import fold


def read_workbook(path: Path, hints: Hints) -> Table:
    sheets = pd.read_excel(
        path, None, header=None, dtype=object, keep_default_na=False, na_values=[""], engine="calamine"
    )
    samples: dict[str, Rows] = {
        name: cells.head(SAMPLE_ROWS).fillna("").astype(str).to_numpy().tolist() for name, cells in sheets.items()
    }
    sheet = _choose_sheet(samples, hints, path)
    layout = find_layout(samples[sheet], hints, f'the sheet "{sheet}" of {path}')
    frame = sheets[sheet].iloc[layout.skipped :].infer_objects().set_axis(layout.names, axis="columns")
    frame.index += 1
    # Only numbers that were typed as text say anything about the mark.
    typed = (cell for cell in frame.head(SAMPLE_ROWS).to_numpy(object).ravel() if isinstance(cell, str))
    marks = evident_marks(typed)
    decimal = hints.decimal or (marks.pop() if len(marks) == 1 else None)
    return Table(frame, [f'{path.name}: the sheet "{sheet}".', *layout.notes], decimal, sheet=sheet)


def _choose_sheet(samples: dict[str, Rows], hints: Hints, path: Path) -> str:
    if hints.sheet is not None:
        named = [name for name in samples if fold(name) == fold(hints.sheet)]
        if not named:
            raise StudyError(unknown("sheet", hints.sheet, samples))
        return named[0]
    tables = [name for name, rows in samples.items() if len(rows) > 1 and len(rows[0]) > 1]
    candidates = [name for name in tables if row_with(hints.expected, samples[name]) is not None] or tables
    if len(candidates) > 1:
        raise StudyError(
            f'{path} has tables on the sheets {listed(candidates)}. Name one, like sheet = "{candidates[0]}".'
        )
    return (candidates or list(samples))[0]
