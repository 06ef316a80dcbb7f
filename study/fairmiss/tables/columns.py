"""A table's columns by name, whatever their letter case, each coded when it is first asked for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from fairmiss.errors import StudyError, unknown
from fairmiss.reading.table import DEFAULT_MISSING, Table
from fairmiss.spelling import fold
from fairmiss.tables.coding import EMPTY, Column, code_column
from fairmiss.tables.doubts import LIKE_A_NUMBER

MOST_LEVELS = 2000


class Columns:
    def __init__(
        self,
        table: Table | pd.DataFrame,
        missing: Sequence[object] | None = None,
        categorical: Iterable[str] = (),
        label: str | None = None,
    ):
        self.table = table if isinstance(table, Table) else Table(table, decimal=".")
        self.frame, self.label = self.table.frame, label
        self.missing = DEFAULT_MISSING if missing is None else missing
        self.categorical = set(map(fold, categorical))
        self.names = [" ".join(str(name).split()) for name in self.frame.columns]
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._positions.setdefault(fold(name), []).append(position)
        self._coded: dict[int, Column] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def positions(self, name: str) -> list[int]:
        found = self._positions.get(fold(name))
        if not found:
            headless = " If the file has no header row, give the names in columns."
            raise StudyError(
                unknown("column", name, self.names) + headless * any(map(LIKE_A_NUMBER.fullmatch, self.names))
            )
        return found

    def position(self, name: str) -> int:
        found = self.positions(name)
        if not all(self.frame.iloc[:, other].equals(self.frame.iloc[:, found[0]]) for other in found[1:]):
            raise StudyError(
                f'{len(found)} different columns are named "{name}". Rename one, or add the name to exclude.'
            )
        return found[0]

    def __getitem__(self, name: str) -> Column:
        position = self.position(name)
        if position not in self._coded:
            self._coded[position] = self._code(self.names[position], self.frame.iloc[:, position])
        return self._coded[position]

    def _code(self, name: str, cells: pd.Series) -> Column:
        """Among numbers, or in the label, "NA" can only be a hole. Among other words it is one if `missing` says so."""
        is_categorical = fold(name) in self.categorical
        try:
            column = code_column(name, cells, [*self.missing, *DEFAULT_MISSING], is_categorical, self.table.decimal)
        except TypeError:
            raise StudyError(f'the cells of "{name}" hold lists or tables. Add it to exclude.') from None
        is_label = self.label is not None and fold(name) == fold(self.label)
        if not (self.missing is DEFAULT_MISSING or column.levels is None or is_label):
            column = code_column(name, cells, self.missing, is_categorical, self.table.decimal)
        spelt = {EMPTY: self.table.holes_spelt.get(fold(name), EMPTY)}
        return replace(column, read_as_missing={spelt.get(key, key): n for key, n in column.read_as_missing.items()})

    def is_empty(self, name: str) -> bool:
        return sum(self[name].read_as_missing.values()) == len(self)

    def for_fitting(self, name: str) -> Column:
        """A column that is fit to be a feature or a driver."""
        column = self[name]
        if column.doubt:
            raise StudyError(column.doubt.message)
        if column.levels and len(column.levels) > MOST_LEVELS:
            raise StudyError(f'"{name}" has {len(column.levels):,} levels; the limit is {MOST_LEVELS:,}. Merge some.')
        if column.levels is None and np.isinf(column.values).any():
            row = self.frame.index[np.isinf(column.values).argmax()]
            raise StudyError(f'"{name}" is infinite in row {row}. Correct that cell, or add "inf" to missing.')
        return column

    def numbers(self, name: str, mend: str = "Name a column that does.") -> np.ndarray:
        column = self.for_fitting(name)
        if column.levels is not None:
            raise StudyError(f'"{column.name}" does not hold numbers. {mend} {column.describe_values()}')
        return column.values

    def take(self, rows: np.ndarray) -> "Columns":
        return (
            self
            if rows.all()
            else Columns(replace(self.table, frame=self.frame[rows]), self.missing, self.categorical, self.label)
        )
