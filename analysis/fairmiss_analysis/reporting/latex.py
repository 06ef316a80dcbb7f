"""A table as LaTeX that needs no package but booktabs."""

import textwrap
import unicodedata

import pandas as pd

from fairmiss_analysis.reporting.tables import rounded

#: As in a model named for its setting.
_GREEK = "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a row's end, LaTeX would take a bracket or a star as an option.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    | {"≤": r"$\leq$", "≥": r"$\geq$", "≠": r"$\neq$", "\u2212": "$-$", "±": r"$\pm$", "→": r"$\to$", "\xa0": "~"}
    | {unicodedata.lookup(f"greek small letter {name.replace('mb', 'm')}"): f"$\\{name}$" for name in _GREEK.split()}
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
)
# What fits the text of the article class: lines, and characters in each size of type.
_LINES_A_PAGE, _FOOTNOTE_SIZE, _SCRIPT_SIZE = 46, 80, 88
_NARROWEST, _NARROWEST_HEAD = 12, 9


def latex_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).translate(_LATEX).replace("--", "-{}-")


def as_latex(table: pd.DataFrame, caption: str, label: str) -> str:
    """A table to `\\input`. Its `note` column becomes footnotes."""
    notes = table["note"].fillna("").tolist() if "note" in table else [""] * len(table)
    heads, is_number, rows = rounded(table.drop(columns="note", errors="ignore"))
    widths = _widths(heads, is_number, rows)
    head = " & ".join(
        _stacked(text, max(width, _NARROWEST_HEAD), "b", number)
        for text, width, number in zip(heads, widths, is_number, strict=True)
    )
    size, padding = (r"\footnotesize", 4) if sum(widths) + 2 * len(widths) <= _FOOTNOTE_SIZE else (r"\scriptsize", 3)
    floats: list[str] = []
    for page in _pages(rows, notes, widths):
        marks = {note: mark for mark, note in enumerate(dict.fromkeys(note for _, note in page if note), 1)}
        body = [
            " & ".join(map(_cell, row, widths, is_number))
            + (rf"\rlap{{$^{{{marks[note]}}}$}}" if note else "")
            + r" \\"
            for row, note in page
        ]
        title = r"\emph{Continued.}\par" if floats else rf"\caption{{{latex_text(caption)}}}\label{{tab:{label}}}"
        lines = [
            *(r"\begin{table}[htbp]", rf"\centering{size}\setlength{{\tabcolsep}}{{{padding}pt}}", title + r"\medskip"),
            rf"\begin{{tabular}}{{@{{}}{''.join('r' if number else 'l' for number in is_number)}@{{}}}}",
            *(r"\toprule", head + r" \\", r"\midrule", *body, r"\bottomrule", r"\end{tabular}"),
            *(rf"\par$^{{{mark}}}${latex_text(note)}." for note, mark in marks.items()),
            r"\end{table}",
        ]
        floats.append("\n".join(lines))
    return "% Needs \\usepackage{booktabs}.\n" + "\n\\clearpage\n".join(floats) + "\n"


def _widths(heads: list[str], is_number: list[bool], rows: list[tuple[str, ...]]) -> list[int]:
    """In characters. Only text wraps to make the table fit, the longest first, and names stay whole if they can."""
    widths = [max([1, *map(len, head.split()), *(len(row[at]) for row in rows)]) for at, head in enumerate(heads)]
    words = [max([0, *(len(word) for row in rows for word in row[at].split())]) for at in range(len(heads))]
    for floors in ([max(each, _NARROWEST) for each in words], [2 * _NARROWEST] * len(heads)):
        while sum(widths) + 2 * len(widths) > _SCRIPT_SIZE:
            if not (loose := [at for at, width in enumerate(widths) if not is_number[at] and width > floors[at]]):
                break
            widths[max(loose, key=widths.__getitem__)] -= 1
    return widths


def _pages(rows: list[tuple[str, ...]], notes: list[str], widths: list[int]) -> list[list[tuple[tuple[str, ...], str]]]:
    """A float cannot cross a page, so a long table is cut into several."""
    pages: list[list[tuple[tuple[str, ...], str]]] = [[]]
    lines = 0
    for row, note in zip(rows, notes, strict=True):
        height = max([1, *map(len, map(textwrap.wrap, row, widths))])
        height += bool(note) and all(note != other for _, other in pages[-1])
        if pages[-1] and lines + height > _LINES_A_PAGE:
            pages.append([])
            lines = 0
        lines += height
        pages[-1].append((row, note))
    return pages


def _cell(text: str, width: int, is_number: bool) -> str:
    return latex_text(text).replace("-", "$-$") if is_number else _stacked(text, width, "t", False)


def _stacked(text: str, width: int, edge: str, is_number: bool) -> str:
    """Text that is wider than its column takes several lines, whose top or bottom is in line with the row."""
    if len(text) <= width:
        return latex_text(text)
    lines = r"\\".join(map(latex_text, textwrap.wrap(text.replace("95% CI", "95%\xa0CI"), width)))
    return rf"\begin{{tabular}}[{edge}]{{@{{}}{'r' if is_number else 'l'}@{{}}}}{lines}\end{{tabular}}"
