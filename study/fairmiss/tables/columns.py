"""A column as numbers, or as codes of levels. Either way it is a float array with NaN for a hole."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fairmiss.errors import StudyError, quoted, unknown
from fairmiss.spelling import fold

DEFAULT_MISSING = ("NA", "N/A", "NaN", "null", "?", ".")
MOST_LEVELS = 2000
_LIKE_A_NUMBER = re.compile(r"[-+(\u2212$€£ ]*\d[\d.,' ]*(e[-+]?\d+)?[ %$€£)]*|[-+]?[.,]\d+")
_LIKE_A_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ t].*)?")


@dataclass(frozen=True)
class Column:
    name: str
    values: np.ndarray
    #: How each code is spelt, in the order of the folded spellings. None for numbers.
    levels: list[str] | None
    #: Why a column of text may not be the categories that it seems to be.
    doubt: str | None = None

    def describe_values(self) -> str:
        is_present = ~np.isnan(self.values)
        return f"Values in that column: {self.spell_values(is_present)}." if is_present.any() else "It has no values."

    def spell_values(self, rows: np.ndarray) -> str:
        values, counts = np.unique(self.values[rows], return_counts=True)
        if self.levels is None and len(values) > 10:
            return f"from {values[0]:g} to {values[-1]:g} ({counts.sum()})"
        commonest = np.sort(np.argsort(-counts, kind="stable")[:12])
        shown = [
            f"{quoted(self.levels[int(values[i])] if self.levels else values[i])} ({counts[i]})" for i in commonest
        ]
        more = f" and {len(values) - len(shown)} more" if len(values) > len(shown) else ""
        return ", ".join(shown) + more


def code_column(name: str, cells: pd.Series, missing: Iterable[object], is_categorical: bool) -> Column:
    spellings = {"", *map(fold, missing)}
    missing_numbers = as_numbers(list(spellings))
    if cells.dtype.kind in "iuf" and not is_categorical:
        numbers = cells.to_numpy(float, na_value=np.nan)
        return Column(name, np.where(np.isin(numbers, missing_numbers), np.nan, numbers), None)

    # All work on text is done once for each distinct cell.
    positions, distinct = pd.factorize(cells)
    spelt = distinct.tolist()
    keys = np.array([None if (key := fold(cell)) in spellings else key for cell in spelt] + [None], dtype=object)
    numbers = as_numbers(keys)
    is_missing_number = np.isin(numbers, missing_numbers)
    keys[is_missing_number], numbers[is_missing_number] = None, np.nan
    is_present = pd.notna(keys)
    is_categorical = is_categorical or isinstance(cells.dtype, pd.CategoricalDtype)
    if not is_categorical and not np.isnan(numbers[is_present]).any():
        return Column(name, numbers[positions], None)
    codes, _ = pd.factorize(keys, sort=True)
    first_spellings = np.unique(codes[is_present], return_index=True)[1]
    levels = [_spell(spelt[position]) for position in np.flatnonzero(is_present)[first_spellings]]
    values = np.where(codes < 0, np.nan, codes)[positions]
    doubt = None if is_categorical else _doubt(name, cells, keys, positions, numbers, len(levels))
    return Column(name, values, levels, doubt)


def _spell(cell: object) -> str:
    return fold(cell) if isinstance(cell, float) else " ".join(str(cell).split())


def as_numbers(keys: Any) -> np.ndarray:
    return np.array(pd.to_numeric(np.asarray(keys, dtype=object), errors="coerce"), dtype=float)


def _doubt(
    name: str, cells: pd.Series, keys: np.ndarray, positions: np.ndarray, numbers: np.ndarray, levels: int
) -> str | None:
    is_present = pd.notna(keys)[positions]

    def mostly(pattern: re.Pattern[str]) -> bool:
        matches = np.array([bool(key and pattern.fullmatch(key)) for key in keys])
        return matches[positions].sum() > is_present.sum() / 2 or matches.sum() > max(levels / 2, 4)

    mend = "Add it to exclude, or to categorical if it does hold categories."
    if mostly(_LIKE_A_DATE):
        return f'"{name}" holds dates, such as "{cells.iloc[is_present.argmax()]}". {mend}'
    if mostly(_LIKE_A_NUMBER):
        stray = (is_present & np.isnan(numbers[positions])).argmax()
        return (
            f'"{name}" holds numbers, but row {cells.index[stray]} has "{cells.iloc[stray]}". Write it as a plain '
            "number like 1234.5, list it in missing if it means no value, or add the column to exclude or categorical."
        )
    if levels > max(30, is_present.sum() / 2):
        return f'"{name}" has {levels:,} values in {is_present.sum():,} rows, like an identifier or free text. {mend}'
    return None


class Columns:
    """A DataFrame's columns by name, each coded when it is first asked for."""

    def __init__(
        self,
        frame: pd.DataFrame,
        missing: Sequence[object] | None = None,
        categorical: Iterable[str] = (),
        label: str | None = None,
    ):
        self.frame, self.label = frame, label
        self.missing = DEFAULT_MISSING if missing is None else missing
        self.categorical = set(map(fold, categorical))
        self.names = [" ".join(str(name).split()) for name in frame.columns]
        self._positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._positions.setdefault(fold(name), []).append(position)
        self._coded: dict[int, Column] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def position(self, name: str) -> int:
        found = self._positions.get(fold(name))
        if not found:
            headless = " If the file has no header row, give the names in columns."
            raise StudyError(
                unknown("column", name, self.names) + headless * any(map(_LIKE_A_NUMBER.fullmatch, self.names))
            )
        if not all(self.frame.iloc[:, other].equals(self.frame.iloc[:, found[0]]) for other in found[1:]):
            raise StudyError(f'{len(found)} different columns are named "{name}". Give each its own name.')
        return found[0]

    def __getitem__(self, name: str) -> Column:
        position = self.position(name)
        if position not in self._coded:
            self._coded[position] = self._code(self.names[position], self.frame.iloc[:, position])
        return self._coded[position]

    def _code(self, name: str, cells: pd.Series) -> Column:
        """Among numbers, or in the label, "NA" can only be a hole. Among other words it is one if `missing` says so."""
        is_categorical = fold(name) in self.categorical
        column = code_column(name, cells, [*self.missing, *DEFAULT_MISSING], is_categorical)
        is_label = self.label is not None and fold(name) == fold(self.label)
        if self.missing is DEFAULT_MISSING or column.levels is None or is_label:
            return column
        return code_column(name, cells, self.missing, is_categorical)

    def is_empty(self, name: str) -> bool:
        return bool(np.isnan(self[name].values).all())

    def for_fitting(self, name: str) -> Column:
        """A column that is fit to be a feature or a driver."""
        column = self[name]
        if column.doubt:
            raise StudyError(column.doubt)
        if column.levels and len(column.levels) > MOST_LEVELS:
            raise StudyError(f'"{name}" has {len(column.levels):,} levels; the limit is {MOST_LEVELS:,}. Merge some.')
        if np.isinf(column.values).any():
            row = self.frame.index[np.isinf(column.values).argmax()]
            raise StudyError(f'"{name}" is infinite in row {row}. Correct that cell, or add "inf" to missing.')
        return column

    def take(self, rows: np.ndarray) -> "Columns":
        return self if rows.all() else Columns(self.frame[rows], self.missing, self.categorical, self.label)
