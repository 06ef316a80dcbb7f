"""Reading a table from one file or several, in any of the formats."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from fairmiss.errors import StudyError, listed
from fairmiss.reading.delimited import read_delimited
from fairmiss.reading.numbers import as_numbers
from fairmiss.reading.table import Hints, Table, check_rows, without_filler
from fairmiss.reading.workbooks import read_workbook
from fairmiss.spelling import fold


def _read_parquet(path: Path, hints: Hints) -> Table:
    from pyarrow import dataset

    check_rows(dataset.dataset(path).count_rows(), path)
    frame = pd.read_parquet(path)
    return _stored_table(
        frame.reset_index(drop=not all(frame.index.names), allow_duplicates=True), path, "Parquet", hints
    )


def _read_stata(path: Path, hints: Hints) -> Table:
    with pd.read_stata(path, convert_categoricals=False, iterator=True) as reader:
        frame, labels = reader.read(), reader.value_labels()
        # pandas' own labelling refuses a label that two values share, and hides the values from `missing`.
        labelled = {name: labels[key] for name, key in zip(frame, reader._lbllist, strict=True) if key in labels}
    for name, words in labelled.items():
        codes = frame[name].mask(frame[name].isin(as_numbers(hints.missing)))
        cells = codes.astype(object).mask(codes.isin(list(words)), codes.map(words))
        # Numbers of which a few have labels, like 99 "refused", are numbers with a stray word.
        frame[name] = cells.astype("category") if codes.dropna().isin(list(words)).all() else cells
    return _stored_table(frame, path, "Stata, with labels in place of their values", hints)


def _stored_table(frame: pd.DataFrame, path: Path, kind: str, hints: Hints) -> Table:
    frame.index += 1
    return Table(frame, [f"{path.name}: {kind}."], hints.decimal)


_READERS: dict[str, Callable[[Path, Hints], Table]] = {
    **dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], read_workbook),
    **dict.fromkeys([".parquet", ".pq"], _read_parquet),
    ".dta": _read_stata,
}


def read_table(paths: list[Path], hints: Hints) -> Table:
    """Files with the same columns are put end to end, and files with different ones side by side."""
    if len(paths) == 1:
        return _read_file(paths[0], hints)
    tables = [_read_file(path, replace(hints, is_part=True)) for path in paths]
    names = [list(map(fold, table.frame.columns)) for table in tables]
    if all(sorted(each) == sorted(names[0]) for each in names):
        frame, how = _end_to_end(tables, names, paths), "end to end"
    else:
        frame, how = _side_by_side(tables, names, paths), "side by side"
    check_rows(len(frame), listed(path.name for path in paths))
    marks = {table.decimal for table in tables}
    return Table(
        frame,
        [*(note for table in tables for note in table.notes), f"The {len(paths)} files are joined {how}."],
        marks.pop() if len(marks) == 1 else None,
        {name: spelling for table in tables for name, spelling in table.holes_spelt.items()},
    )


def _read_file(path: Path, hints: Hints) -> Table:
    reader = _READERS.get(path.suffix.lower(), read_delimited)
    try:
        path.stat()
        table = reader(path, hints)
    except StudyError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise StudyError(f"cannot read {path} ({error.strerror}). Paths start from the study file's folder.") from None
    except Exception as error:  # Each format's library has errors of its own.
        kind = f"a {path.suffix} file" if path.suffix else "a table"
        raise StudyError(f"cannot read {path} as {kind} ({error}). Save it again, or as CSV.") from None
    check_rows(len(table.frame), path)
    return without_filler(table)


def _end_to_end(tables: list[Table], names: list[list[str]], paths: list[Path]) -> pd.DataFrame:
    frames = []
    for table, own, path in zip(tables, names, paths, strict=True):
        frame = table.frame if own == names[0] else table.frame.iloc[:, [own.index(name) for name in names[0]]]
        frames.append(
            frame.set_axis(range(len(own)), axis="columns").set_axis(frame.index.astype(str) + f" of {path.name}")
        )
    return pd.concat(frames).set_axis(tables[0].frame.columns, axis="columns")


def _side_by_side(tables: list[Table], names: list[list[str]], paths: list[Path]) -> pd.DataFrame:
    first = tables[0].frame
    for table, own, path in zip(tables[1:], names[1:], paths[1:], strict=True):
        shared = [name for name in own if name in names[0]]
        is_aligned = len(table.frame) == len(first) and all(
            table.frame.iloc[:, own.index(name)].set_axis(first.index).equals(first.iloc[:, names[0].index(name)])
            for name in shared
        )
        if not is_aligned:
            raise StudyError(
                f"{paths[0].name} and {path.name} have neither the same columns nor the same rows: only one has "
                f"{listed(sorted(set(own) ^ set(names[0])))}. Give them the same columns or the same rows."
            )
    return pd.concat([table.frame.set_axis(first.index) for table in tables], axis="columns")
