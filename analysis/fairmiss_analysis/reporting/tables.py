"""One table in three forms: exact for CSV, and rounded for a page and for LaTeX."""

import re
import textwrap
import unicodedata
from typing import NamedTuple

import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from fairmiss_analysis.reporting import formatting

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a row's end, LaTeX would take a bracket or a star as an option.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    | {"≤": r"$\leq$", "≥": r"$\geq$", "≠": r"$\neq$", "\u2212": "$-$", "±": r"$\pm$", "→": r"$\to$"}
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
)
# A float cannot cross a page, so a long table is cut into several. That needs no package but booktabs.
_LINES_A_PAGE, _CHARACTERS_A_LINE, _NARROWEST = 42, 84, 11


class Rounded(NamedTuple):
    heads: list[str]
    is_number: list[bool]
    rows: list[tuple[str, ...]]


def as_csv(table: pd.DataFrame) -> str:
    """Every digit, with an apostrophe before any text that a spreadsheet would run as a formula."""
    table = table.rename(columns=_defuse)
    for name in table:
        if not is_numeric_dtype(table[name]) and any(each is not _defuse(each) for each in table[name].unique()):
            table[name] = table[name].map(_defuse)
    # With this line end, text that holds either kind of break is quoted, and cannot start a cell of its own.
    return table.to_csv(index=False, lineterminator="\r\n")


def _defuse(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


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
        [str(name).replace("_", " ") + " (95% CI)" * (name in ends) for name in names],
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


def latex_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_LATEX).replace("--", "-{}-")


def as_latex(table: pd.DataFrame, caption: str, label: str) -> str:
    """A booktabs table to `\\input`."""
    heads, is_number, rows = rounded(table)
    widths = [max([*map(len, head.split()), *(len(row[place]) for row in rows), 1]) for place, head in enumerate(heads)]
    # Only text wraps, and the longest first.
    widest = max(widths, default=0)
    while widest > _NARROWEST and _line_length(widths, is_number, widest) > _CHARACTERS_A_LINE:
        widest -= 1
    layout = "".join(
        "r" if number else "l" if width <= widest else f"p{{{widest / 2:g}em}}"
        for width, number in zip(widths, is_number, strict=True)
    )
    head = " & ".join(
        _stacked(each, min(width, widest), number) for each, width, number in zip(heads, widths, is_number, strict=True)
    )
    pages: list[list[str]] = [[]]
    lines = 0
    for row in rows:
        cells = list(zip(row, is_number, strict=True))
        height = max([1, *(-(-len(text) // widest) for text, number in cells if not number)])
        if pages[-1] and lines + height > _LINES_A_PAGE:
            pages.append([])
            lines = 0
        lines += height
        texts = (latex_text(text).replace("-", "$-$") if number else latex_text(text) for text, number in cells)
        pages[-1].append(" & ".join(texts) + r" \\")
    size = r"\footnotesize" if _line_length(widths, is_number, widest) <= _CHARACTERS_A_LINE else r"\scriptsize"
    floats = [
        [
            r"\begin{table}[htbp]",
            rf"\centering{size}\setlength{{\tabcolsep}}{{4pt}}",
            r"\emph{Continued.}\par\smallskip" if page else rf"\caption{{{latex_text(caption)}}}\label{{tab:{label}}}",
            rf"\begin{{tabular}}{{@{{}}{layout}@{{}}}}",
            *(r"\toprule", head + r" \\", r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"),
        ]
        for page, body in enumerate(pages)
    ]
    return "% Needs \\usepackage{booktabs}.\n" + "\n\\clearpage\n".join(map("\n".join, floats)) + "\n"


def _line_length(widths: list[int], is_number: list[bool], widest_text: int) -> int:
    return sum(
        2 + (width if number else min(width, widest_text)) for width, number in zip(widths, is_number, strict=True)
    )


def _stacked(head: str, width: int, is_number: bool) -> str:
    """A heading that is wider than its column takes several lines."""
    lines = textwrap.wrap(head, max(width, 8), break_long_words=False)
    if len(lines) < 2:
        return latex_text(head)
    return rf"\shortstack[{'r' if is_number else 'l'}]{{" + r"\strut\\".join(map(latex_text, lines)) + "}"
