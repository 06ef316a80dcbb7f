"""A column as numbers, or as codes of levels. Either way it is a float array with NaN for a hole."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from fairmiss.errors import quoted
from fairmiss.reading.numbers import as_numbers, written_numbers
from fairmiss.spelling import fold
from fairmiss.tables.doubts import LIKE_A_NUMBER, Doubt, doubt_of

#: The name under which cells that are empty, or NaN already, are counted.
EMPTY = "empty"
_EXACT_IN_A_FLOAT = 1e15


@dataclass(frozen=True)
class Column:
    name: str
    values: np.ndarray
    #: How each code is most often spelt, in the order of the folded spellings. None for numbers.
    levels: list[str] | None
    #: Why a column of text may not be the categories that it seems to be.
    doubt: Doubt | None = None
    #: How many cells of each spelling were read as holes.
    read_as_missing: dict[str, int] = field(default_factory=dict)
    #: The spellings that were taken for one level.
    folded: list[list[str]] = field(default_factory=list)
    #: How a number that was not plainly written was read.
    example: str | None = None

    def tally(self, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The values that these rows have, in order, and how often. By default, all the rows with a value."""
        values = np.compress(~np.isnan(self.values) if rows is None else rows, self.values)
        if self.levels is None:
            return np.unique(values, return_counts=True)
        counts = np.bincount(values.astype(int))
        return np.flatnonzero(counts), counts[counts > 0]

    def describe_values(self) -> str:
        is_present = ~np.isnan(self.values)
        return f"Values in that column: {self.spell_values(is_present)}." if is_present.any() else "It has no values."

    def spell_values(self, rows: np.ndarray) -> str:
        values, counts = self.tally(rows)
        if self.levels is None and len(values) > 10:
            return f"from {values[0]:g} to {values[-1]:g} ({counts.sum()})"
        commonest = np.sort(np.argsort(-counts, kind="stable")[:12])
        shown = [
            f"{quoted(self.levels[int(values[i])] if self.levels else values[i])} ({counts[i]})" for i in commonest
        ]
        more = f" and {len(values) - len(shown)} more" if len(values) > len(shown) else ""
        return ", ".join(shown) + more


def code_column(
    name: str, cells: pd.Series, missing: Iterable[object], is_categorical: bool, decimal: str | None = None
) -> Column:
    spellings = {"", *map(fold, missing)}
    missing_numbers = as_numbers([each.replace(",", ".") if decimal == "," else each for each in spellings])
    if cells.dtype.kind == "f" and cells.dtype.itemsize < 8:  # 0.7 in Stata's floats would fall short of 0.7.
        codes, distinct = pd.factorize(cells.to_numpy(np.float32, na_value=np.nan), use_na_sentinel=False)
        cells = pd.Series(distinct.astype(str).astype(float)[codes], cells.index)
    if cells.dtype.kind in "iuf" and not is_categorical:
        numbers = cells.to_numpy(float, na_value=np.nan)
        holes = {EMPTY: int(np.isnan(numbers).sum())}
        for code in np.unique(missing_numbers[~np.isnan(missing_numbers)]):
            holes[quoted(code)], numbers = int((numbers == code).sum()), np.where(numbers == code, np.nan, numbers)
        return Column(name, numbers, None, read_as_missing={key: count for key, count in holes.items() if count})

    # All work on text is done once for each distinct cell. The last of them stands for NaN.
    positions, distinct = pd.factorize(cells)
    spelt = [*distinct.tolist(), ""]
    counts = np.roll(np.bincount(positions + 1, minlength=len(spelt)), -1)
    keys = np.array([None if (key := fold(cell)) in spellings else key for cell in spelt], dtype=object)
    numbers, rival = _read_numbers(keys, spelt, decimal)
    is_missing_number = np.isin(numbers, missing_numbers)
    keys[is_missing_number], numbers[is_missing_number] = None, np.nan
    is_present, holes = pd.notna(keys), defaultdict(int)
    for place in np.flatnonzero(~is_present & (counts > 0)):
        holes[_spell(spelt[place]) or EMPTY] += int(counts[place])
    is_categorical = is_categorical or isinstance(cells.dtype, pd.CategoricalDtype)
    are_numbers = not np.isnan(numbers[is_present]).any()
    if are_numbers and not is_categorical and rival is None:
        unplain = np.flatnonzero(is_present & (as_numbers(keys) != numbers))
        example = f'"{spelt[unplain[0]]}" is {quoted(numbers[unplain[0]])}' if len(unplain) else None
        return Column(name, numbers[positions], None, read_as_missing=dict(holes), example=example)

    if are_numbers and rival is None and not (abs(numbers) >= _EXACT_IN_A_FLOAT).any():
        # The codes "1" and "1.0" are one level, but "250.1" and "250.10" are two.
        plain = [re.sub(r"[.,]0+$", "", key) for key in keys[is_present]]
        by_value = list(map(fold, numbers[is_present].tolist()))
        keys[is_present] = by_value if len(set(by_value)) == len(set(plain)) else plain
    codes, _ = pd.factorize(keys, sort=True)
    by_level: list[dict[str, None]] = [{} for _ in range(codes.max() + 1)]
    for place in np.argsort(-counts, kind="stable"):
        if is_present[place]:
            by_level[codes[place]][str(spelt[place]) if isinstance(spelt[place], str) else _spell(spelt[place])] = None
    levels = [_spell(next(iter(each))) for each in by_level]
    doubt = None
    if not is_categorical and rival is not None:
        place = np.flatnonzero(is_present & (rival != numbers))[0]
        doubt = Doubt(
            f'"{name}" has "{spelt[place]}" in row {cells.index[(positions == place).argmax()]}, which could be '
            f'{quoted(numbers[place])} or {quoted(rival[place])}. Name the decimal mark, like decimal = ",".',
            is_numbers=True,
        )
    elif not is_categorical:
        doubt = doubt_of(name, cells, keys, counts, positions, numbers)
    folded = [list(each) for each in by_level if len(each) > 1]
    return Column(name, np.where(codes < 0, np.nan, codes)[positions], levels, doubt, dict(holes), folded)


def _spell(cell: object) -> str:
    return fold(cell) if isinstance(cell, float) else " ".join(str(cell).split())


def _read_numbers(keys: np.ndarray, spelt: list[object], decimal: str | None) -> tuple[np.ndarray, np.ndarray | None]:
    """Each cell as a number, or NaN. Where the other decimal mark fits as well and none is known, that reading too."""
    plain, is_present = as_numbers(keys), pd.notna(keys)
    is_text = is_present & np.array([isinstance(cell, str) for cell in spelt])
    texts = keys[is_text]
    is_plain = not np.isnan(plain[is_text]).any()
    if (is_plain and decimal == ".") or not any(map(LIKE_A_NUMBER.fullmatch, texts)):
        return plain, None
    readings = {mark: plain.copy() for mark in ".,"}
    for mark, numbers in readings.items():
        numbers[is_text] = written_numbers(texts, mark)
        numbers[np.isinf(plain)] = plain[np.isinf(plain)]
    strays = {mark: int(np.isnan(numbers[is_present]).sum()) for mark, numbers in readings.items()}
    if decimal:
        return readings[decimal], None
    if any(strays.values()) or np.array_equal(readings["."], readings[","], equal_nan=True):
        return readings[min(readings, key=strays.__getitem__)], None
    return readings["."], readings[","]
