"""One table in two forms: exact for CSV, and rounded for reading."""

import io
import re
from typing import NamedTuple

import pandas as pd
import pyarrow
import pyarrow.csv
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from fairmiss_analysis.reporting import formatting

_HEADS = {"p_holm": "p (Holm)", "n_failing": "failing", "n_passed": "passed", "std_dev": "SD"}
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


class Rounded(NamedTuple):
    heads: list[str]
    is_number: list[bool]
    rows: list[tuple[str, ...]]


def as_csv(table: pd.DataFrame) -> bytes:
    """Every digit, with an apostrophe before any text that a spreadsheet would run as a formula."""
    columns = [each if is_numeric_dtype(each) else _defused(each) for _, each in table.items()]
    # On a large grid, pandas' own writer would take half of the report's time.
    arrays = pyarrow.table(
        [pyarrow.array(each, from_pandas=True) for each in columns], _defused(table.columns).tolist()
    )
    file = io.BytesIO()
    pyarrow.csv.write_csv(arrays, file)
    return file.getvalue()


def _defused(texts: pd.Series | pd.Index) -> pd.Series:
    texts = pd.Series(texts).astype("string")
    mends = {each: f"'{each}" for each in texts.dropna().unique() if _FORMULA.match(each)}
    return texts.replace(mends) if mends else texts


def rounded(table: pd.DataFrame) -> Rounded:
    """The table as text. A column and its interval become one, rounded to what the interval supports.

    The interval of `estimate` is in `ci_low` and `ci_high`, and that of any other `x` in `x_low` and `x_high`.
    """
    ends = {name: ["ci_low", "ci_high"] if name == "estimate" else [f"{name}_low", f"{name}_high"] for name in table}
    ends = {name: pair for name, pair in ends.items() if set(pair) <= set(table)}
    merged = {end for pair in ends.values() for end in pair} | ({"std_error"} if "estimate" in ends else set())
    names = [name for name in table if name not in merged]
    columns = [
        map(formatting.with_interval, *(table[each].astype(float).tolist() for each in [name, *ends[name]]))
        if name in ends
        else _as_text(table[name])
        for name in names
    ]
    return Rounded(
        [_HEADS.get(name, str(name).replace("_", " ")) + " (95% CI)" * (name in ends) for name in names],
        [is_numeric_dtype(table[name]) and not is_bool_dtype(table[name]) for name in names],
        list(zip(*columns, strict=True)),
    )


def _as_text(column: pd.Series) -> list[str]:
    if is_bool_dtype(column):
        return ["yes" if each else "no" for each in column]
    if not is_numeric_dtype(column):
        return ["" if pd.isna(each) else str(each) for each in column.tolist()]
    values = column.astype(float).tolist()
    if column.name == "rate":
        return [formatting.percent(each, None) for each in values]
    if str(column.name).startswith("p_"):
        return list(map(formatting.p_value, values))
    is_count = column.name in ("rank", "rows") or not is_float_dtype(column) or column.abs().min() >= 100
    decimals = 0 if is_count else 3
    return [formatting.fixed(each, decimals) for each in values]
