"""Words that may not be the categories that they seem: dates, identifiers, and numbers with a stray word."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairmiss.spelling import fold

LIKE_A_NUMBER = re.compile(r"[-+(\u2212$€£ ]*\d[\d.,' ]*(e[-+]?\d+)?[ %$€£)]*|[-+]?[.,]\d+")
_MONTH = (
    "(jan(uary?)?|feb(ruary?)?|mar(ch)?|märz|apr(il)?|ma[yi]|jun[ei]?|jul[yi]?|aug(ust)?|sep(t|tember)?|o[ck]t(ober)?"
    "|nov(ember)?|de[cz](ember)?)"
)
_YEAR, _DAY = r"(19|20)\d\d", r"\d\d?(st|nd|rd|th)?"
_LIKE_A_DATE = re.compile(
    "|".join(
        [
            r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([ t].*)?",
            rf"{_YEAR}([-/](0\d|1[0-2])|[- ]?q[1-4])|(0?\d|1[0-2])/{_YEAR}",
            r"(\d+ days? )?\d\d?:\d\d(:[\d.]+)?( ?[ap]m)?",
            rf"([a-z]+,? )?({_DAY}[-. ]*{_MONTH}([-., ]*\d{{2,4}})?|{_MONTH}[-., ]*({_DAY}[-, ]+)?\d{{1,4}})([ :].*)?",
        ]
    )
)
_LIKE_A_MEASURE = re.compile(r"[<>~]? ?\d[\d.,]* ?[a-z/%°]{1,6}")
_NAMED_LIKE_AN_IDENTIFIER = re.compile(r"(.*[\W_])?(id|index|key|row|case|no|nr|number)")
_LIKE_A_HOLE = re.compile(r"unknown|missing|none|not known|refused|nil|n\.a\.|[-\u2013\u2014]+|#.*[!?]")
_FEW_LEVELS = 30


class Doubt(NamedTuple):
    message: str
    #: Whether it is a column of numbers, in which a word or a doubtful mark would be taken for a value of its own.
    is_numbers: bool = False


def doubt_of(
    name: str, cells: pd.Series, keys: np.ndarray, counts: np.ndarray, positions: np.ndarray, numbers: np.ndarray
) -> Doubt | None:
    """Why the column is refused as a feature. `keys`, `counts` and `numbers` are of its distinct cells."""
    is_present = pd.notna(keys)
    rows, levels = counts[is_present].sum(), len(set(keys[is_present]))

    def mostly(pattern: re.Pattern[str]) -> bool:
        matches = np.array([bool(key and pattern.fullmatch(key)) for key in keys])
        return counts[matches].sum() > rows / 2 or matches.sum() > max(levels / 2, 4)

    if mostly(_LIKE_A_DATE):
        mend = "Add it to exclude, or to categorical if it does hold categories."
        return Doubt(f'"{name}" holds dates, such as "{cells.iloc[is_present[positions].argmax()]}". {mend}')
    is_word = is_present & np.isnan(numbers)
    if mostly(LIKE_A_NUMBER) or (is_word.sum() < levels - 1 and all(map(is_like_a_hole, keys[is_word]))):
        stray = is_word[positions].argmax()
        return Doubt(
            f'"{name}" holds numbers, but row {cells.index[stray]} has "{cells.iloc[stray]}". Write it as a plain '
            "number like 1234.5, list it in missing if it means no value, or add the column to exclude or categorical.",
            is_numbers=True,
        )
    if levels > max(_FEW_LEVELS, rows / 2):
        mend = "Add it to exclude, to text if it is free text, or to categorical if it does hold categories."
        return Doubt(f'"{name}" has {levels:,} values in {rows:,} rows, like an identifier or free text. {mend}')
    return None


def suspicion_of(name: str, values: np.ndarray, levels: list[str] | None) -> str | None:
    """What a feature looks like, where that is not sure enough to refuse it."""
    is_named_so = bool(_NAMED_LIKE_AN_IDENTIFIER.fullmatch(fold(name)) or name.endswith(("Id", "ID")))
    if levels is None:
        head = values[:10_000]
        if len(head) < _FEW_LEVELS or not (head == np.round(head)).all():
            return None
        is_identifier = (np.diff(head) > 0).all() or (is_named_so and len(np.unique(head)) > len(head) / 2)
        return "an identifier" if is_identifier else None

    def mostly(pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.fullmatch(fold(level))) for level in levels) > len(levels) / 2

    if len(levels) > _FEW_LEVELS and (is_named_so or len(levels) > len(values) / 2):
        return "an identifier"
    return (
        "dates"
        if mostly(_LIKE_A_DATE)
        else "measures with a unit"
        if len(levels) > 12 and mostly(_LIKE_A_MEASURE)
        else None
    )


def is_like_a_hole(level: str) -> bool:
    return bool(_LIKE_A_HOLE.fullmatch(fold(level)))
