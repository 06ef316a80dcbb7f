"""Numbers as people write them: with a decimal comma, in thousands, or as money or a percentage."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

_UNIT = "[$€£¥%]"
_THOUSANDS = {".": "[, '\u2019]", ",": "[. '\u2019]"}


def _pattern(mark: str) -> str:
    apart, point = _THOUSANDS[mark], re.escape(mark)
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{apart}\d{{3}})+|[1-9]\d?(?:{apart}\d\d)+{apart}\d{{3}})"
    return rf"[-+]?(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[-+]?\d+)?"


_PATTERNS = {mark: re.compile(_pattern(mark)) for mark in _THOUSANDS}


def as_numbers(keys: Any) -> np.ndarray:
    """Plain numbers alone. Anything else is NaN."""
    return np.array(pd.to_numeric(np.asarray(keys, dtype=object), errors="coerce"), dtype=float)


def marks_that_fit(cell: str) -> str:
    """The decimal marks under which this is a number."""
    bare = re.sub(_UNIT, "", cell).strip()
    return "".join(mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(bare))


def evident_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of the numbers that can be read in one way alone."""
    return {marks_that_fit(cell) for cell in cells if "," in cell or "." in cell} & {".", ","}


def written_numbers(keys: np.ndarray, mark: str) -> np.ndarray:
    """Folded cells as numbers with this decimal mark. What is none, or is not in the commonest unit, is NaN."""
    cells = pd.Series(keys, dtype="string").str.replace("\u2212", "-")
    cells = cells.str.replace(r"^\((.*)\)$", r"-\1", regex=True)  # A bookkeeper's minus.
    units = cells.str.replace(f"[^{_UNIT[1:]}", "", regex=True).fillna("")
    unit = units[units != ""].mode().get(0, "")
    cells = cells.str.replace(f" ?{_UNIT} ?", "", regex=True)
    # Beside "12%", a bare 12 could be 12% or 1200%.
    is_in_unit = (units == unit) | ((units == "") & (unit != "%"))
    is_number = (cells.str.fullmatch(_PATTERNS[mark].pattern).fillna(False) & is_in_unit).to_numpy(bool)
    plain = cells.str.replace(_THOUSANDS[mark], "", regex=True).str.replace(",", ".")
    numbers = np.where(is_number, as_numbers(plain.to_numpy(object, na_value=None)), np.nan)
    return numbers / 100 if unit == "%" else numbers
