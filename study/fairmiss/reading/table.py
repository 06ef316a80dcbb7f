"""What every format's reader takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from fairmiss.errors import StudyError
from fairmiss.spelling import fold

MOST_ROWS = 20_000_000
DEFAULT_MISSING = ("NA", "N/A", "#N/A", "NaN", "null", "?", ".")


@dataclass(frozen=True)
class Hints:
    """What the study file says about its file."""

    #: Names that the header must have.
    expected: list[str] = field(default_factory=list)
    #: The names, if the file has no header.
    columns: list[str] | None = None
    missing: Sequence[str | int | float] = ()
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    #: Columns whose numbers are codes, so that 250.1 is not 250.10.
    codes: list[str] = field(default_factory=list)
    #: Whether a column holds quantities that the study uses. Only those say what the decimal mark is.
    is_used: Callable[[str], bool] = lambda name: True
    #: Whether other files have the rest of the columns.
    is_part: bool = False


@dataclass(frozen=True)
class Table:
    #: Indexed by row as a spreadsheet numbers them.
    frame: pd.DataFrame
    #: Sentences on how the file was read, for the report.
    notes: list[str] = field(default_factory=list)
    #: The decimal mark that settles a number like 1,234, if one is known.
    decimal: str | None = None
    #: By folded name: how the file spelt the holes that are NaN already, if not as empty cells.
    holes_spelt: dict[str, str] = field(default_factory=dict)
    sheet: str | None = None


def check_rows(rows: int, source: Path | str) -> None:
    if rows > MOST_ROWS:
        raise StudyError(f"{source} has {rows:,} rows, past the limit of {MOST_ROWS:,}. Study a sample of them.")


def without_filler(table: Table) -> Table:
    """Take out what is no row of the table: empty rows, lines of comment, and the header over again."""
    frame, notes = table.frame, list(table.notes)
    has_values = [place for place in range(frame.shape[1]) if frame.iloc[:, place].first_valid_index() is not None]
    if not has_values:
        return replace(table, frame=frame.iloc[:0])
    first, *others = (frame.iloc[:, place] for place in has_values)
    bare = np.arange(len(frame))
    for cells in others:  # Nearly every row has left after one column.
        bare = bare[_is_blank(cells.iloc[bare] if len(bare) < len(frame) else cells)]
    is_empty = _is_blank(first.iloc[bare])
    # A row that has only its first cell may be someone who did not answer. A comment has a mark, or ends the file.
    texts = first.iloc[bare].astype(str)
    is_last = bare >= len(frame) - np.arange(len(bare), 0, -1)
    is_prose = texts.str.contains(r"\w[ :]+\w") & ~texts.duplicated(keep=False)
    if is_prose.any():
        is_prose &= ~texts.isin(first.iloc[np.delete(np.arange(len(frame)), bare)])
    is_comment = ~is_empty & (texts.str.startswith("#") | (is_prose & is_last)).to_numpy(bool) & (len(others) > 1)
    filler = {"empty": bare[is_empty], "a comment": bare[is_comment]}
    filler["the header again"] = _repeated_headers(frame)
    for reason, rows in filler.items():
        if len(rows):
            more = f" and {len(rows) - 1:,} more" * (len(rows) > 1)
            notes.append(f"Row {frame.index[rows[0]]}{more} skipped: {reason}.")
    if len(skipped := np.concatenate(list(filler.values()))):
        frame = frame.iloc[np.delete(np.arange(len(frame)), skipped)]
    return replace(table, frame=frame, notes=notes)


def _is_blank(cells: pd.Series) -> np.ndarray:
    is_blank = cells.isna()
    if isinstance(cells.dtype, pd.StringDtype):
        is_blank |= cells.str.isspace()
    return is_blank.to_numpy(bool)


def _repeated_headers(frame: pd.DataFrame) -> np.ndarray:
    """Files that were joined end to end have a header for each."""
    named = [(fold(name), frame.iloc[:, place]) for place, name in enumerate(frame.columns) if fold(name)]
    if len(named) < 2 or any(cells.dtype.kind in "iufb" for _, cells in named):
        return np.array([], int)
    rows = np.arange(len(frame))
    for name, cells in named[:-4:-1]:  # From the end, since a file's first cell may carry its byte-order mark.
        codes, distinct = pd.factorize(cells.iloc[rows].astype(str))
        rows = rows[np.isin(codes, np.flatnonzero([fold(cell).lstrip("\ufeff") == name for cell in distinct]))]
    return rows
