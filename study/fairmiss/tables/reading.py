"""Reading a delimited text file."""

import warnings
from functools import partial
from pathlib import Path

import pandas as pd

from fairmiss.errors import StudyError
from fairmiss.spelling import fold

_DELIMITERS = ",;\t"
_ONE_HEADER = "The first row must name every column: take out any title above it, or give the names in columns."


def read_table(path: Path, columns: list[str] | None) -> pd.DataFrame:
    """The file's cells, indexed by row as a spreadsheet numbers them. Only empty cells are missing so far."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            first_line = file.readline()
        delimiter = max(_DELIMITERS, key=first_line.count)
        read = partial(pd.read_csv, path, sep=delimiter, keep_default_na=False, skipinitialspace=True)
        first_row = read(header=None, nrows=1, dtype=str).iloc[0].tolist()
        _check_first_row(first_row, columns, path)
        # pandas only warns when it drops the cells of rows that are longer than the header.
        with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):
            frame = read(names=columns, index_col=False, na_values=[""], low_memory=False)
        if not columns:  # pandas would rename a second copy of the label, and it would become a feature.
            frame.columns = first_row
    except OSError as error:
        raise StudyError(f"cannot read {path} ({error.strerror}). Paths start from the study file's folder.") from None
    except UnicodeDecodeError:
        raise StudyError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except (pd.errors.ParserError, pd.errors.ParserWarning, pd.errors.EmptyDataError) as error:
        raise StudyError(f"{path} is not a table ({str(error).strip()}). {_ONE_HEADER}") from None
    if sum(name == "" for name in frame.columns[frame.notna().any().to_numpy()]) > 1:
        raise StudyError(f"the first row of {path} leaves several columns without a name. {_ONE_HEADER}")
    frame.index += 1 if columns else 2
    return frame


def _check_first_row(cells: list[str], columns: list[str] | None, path: Path) -> None:
    if len(cells) == 1:
        raise StudyError(
            f"the first row of {path} has no commas, semicolons or tabs to part its columns. {_ONE_HEADER}"
        )
    if columns and len(columns) != len(cells):
        raise StudyError(f"columns has {len(columns)} names, but {path} has {len(cells)} columns. Name each one once.")
    if columns and sum(fold(name) == fold(cell) for name, cell in zip(columns, cells, strict=True)) > len(cells) / 2:
        raise StudyError(f"{path} has a header row of its own. Take columns out of the study file.")
