"""A dataset's columns, from its file, its DataFrame or the catalogue."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from fairmiss.catalogue.cards import find_card
from fairmiss.catalogue.fetching import find_files, generate
from fairmiss.errors import StudyError
from fairmiss.reading.files import read_table
from fairmiss.reading.table import Hints, Table, check_rows
from fairmiss.spec.dataset import DatasetSpec
from fairmiss.spelling import fold
from fairmiss.tables.columns import Columns


def load_columns(spec: DatasetSpec, locate: Callable[[Path], Path]) -> Columns:
    """`locate` turns a path in the study file into one on this machine."""
    table = _load_table(spec, locate)
    if table.frame.empty:
        raise StudyError("the table has no rows.")
    columns = Columns(table, spec.missing, spec.categorical, spec.label)
    for name, parts in spec.sums.items():
        frame = columns.frame.copy(deep=False)
        frame.insert(
            frame.shape[1], name, np.sum([columns.numbers(part) for part in parts], axis=0), allow_duplicates=True
        )
        columns = Columns(replace(table, frame=frame), spec.missing, spec.categorical, spec.label)
    return columns


def _load_table(spec: DatasetSpec, locate: Callable[[Path], Path]) -> Table:
    if spec.data is not None:
        check_rows(len(spec.data), "the DataFrame")
        return Table(spec.data, decimal=spec.decimal or ".")
    codes = [*spec.categorical, *filter(None, [spec.cluster])]
    unused = set(map(fold, [*codes, *spec.exclude, *spec.text]))
    wanted = set(map(fold, [*(spec.features or ()), spec.label, *spec.group, *spec.hidden, *spec.keep]))
    hints = Hints(
        expected=[name for name in (spec.label, *spec.group) if name not in spec.sums],
        columns=spec.columns,
        missing=spec.missing or [],
        separator=spec.separator,
        decimal=spec.decimal,
        encoding=spec.encoding,
        sheet=spec.sheet,
        codes=codes,
        is_used=lambda name: fold(name) not in unused and (spec.features is None or fold(name) in wanted),
    )
    if spec.path:
        return read_table([locate(path) for path in (spec.path if isinstance(spec.path, list) else [spec.path])], hints)
    card = find_card(str(spec.use))
    return Table(generate(card)) if card.generator else read_table(find_files(card, locate(Path())), hints)
