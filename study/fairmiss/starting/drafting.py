"""Writing the commented study file."""

import os
import re
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairmiss.errors import listed
from fairmiss.reading.table import DEFAULT_MISSING
from fairmiss.spec.writing import as_key, as_toml
from fairmiss.starting.choices import Choices
from fairmiss.starting.survey import Survey, describe_column, possible_holes

_GRID = """\
[grid]
datasets   = [{name}]
# Under the first three, dropping rows hardly biases a well-specified model. The last two are driven by the label.
mechanisms = ["MCAR", "MAR", "MNAR", "MAR_label", "MAR_group_label"]
rates      = [0.1, 0.3, 0.5]
imputers   = ["drop", "mean", "indicator", "iterative"]   # others: knn, forest, multiple, weighted, ...
models     = ["logistic"]                                 # others: boosted_trees, forest, adversarial, ...
seeds      = 20
"""


def draft(table: Survey, choices: Choices, out: Path) -> str:
    name, hints = re.sub(r"\W+", "_", bare_name(table.path)).strip("_") or "table", table.hints
    path = table.path.resolve()
    with suppress(ValueError):  # On Windows, no path leads from one drive to another.
        path = (
            Path(os.path.relpath(path, out.resolve().parent))
            if not table.path.is_absolute() or out.resolve().parent in path.parents
            else path
        )

    def setting(key: str, value: Any, meaning: str) -> str:
        if value is None or value == []:
            return f"# {key:<10} = ...   # TO DO: {meaning}"
        return f"{key:<10} = {as_toml(value)}   # {'A GUESS at ' * (key in choices.guessed)}{meaning}"

    given = {
        "sheet": table.columns.table.sheet,
        "decimal": hints.decimal,
        "encoding": hints.encoding,
        "columns": hints.columns,
        "missing": hints.missing,
    }
    lines = [
        *_comment(f"A study of {table.path.name}: {len(table.columns):,} rows. {' '.join(table.columns.table.notes)}"),
        *_comment(f"Try `fairmiss plan {as_argument(out.name)}`, then `fairmiss run {as_argument(out.name)}`."),
        "",
        _GRID.format(name=as_toml(name)),
        f"[dataset.{as_key(name)}]",
        f"path       = {as_toml(path.as_posix())}",
        *(f"{key:<10} = {as_toml(value)}" for key, value in given.items() if value),
        setting("label", choices.label, "the column to predict"),
        setting(
            "favorable", choices.favorable, "the good outcome: a value, a list, or a condition like { at_least = 70 }"
        ),
        setting("group", choices.group, "the protected column"),
        setting("privileged", choices.privileged, "the privileged group; gaps are the others minus it"),
        setting("incomplete", choices.incomplete, "the columns that get holes"),
    ]
    excluded = {
        each: why
        for each, why in (table.faults | choices.giveaways).items()
        if each not in (choices.label, choices.group)
    }
    if excluded:
        lines += [
            "",
            "# Every other column is a feature. These are left out until you have looked at them.",
            "exclude = [",
        ]
        for each, why in excluded.items():
            lines += [*(f"    {line}" for line in _comment(why)), f"    {as_toml(each)},"]
        lines.append("]")
    suspects = {each: found for each in table.names if (found := possible_holes(table.columns[each]))}
    if suspects and not hints.missing:
        where = "; ".join(f"{listed(found)} in {each}" for each, found in suspects.items())
        spellings = list(dict.fromkeys([*DEFAULT_MISSING, *(value for found in suspects.values() for value in found)]))
        lines += [
            "",
            *_comment(f"These are read as values: {where}. If they mean no value, in every column:"),
            f"# missing = {as_toml(spellings)}",
        ]
    lines += [
        "",
        "# Also: categorical (numbers that are codes), text, cluster, keep, slices. See docs/study-file.md.",
        "#",
    ]
    return "\n".join([*lines, *(f"# {line}" for line in column_lines(table))]) + "\n"


def bare_name(path: Path) -> str:
    """Without endings like .csv.gz, but with the dots of a date."""
    return re.sub(r"(\.[A-Za-z][A-Za-z0-9]{0,6}){1,2}$", "", path.name) or "study"


def as_argument(path: Path | str) -> str:
    """In the quotes that every system's shell takes."""
    return str(path) if re.fullmatch(r"[\w./\\:-]+", str(path)) else f'"{path}"'


def column_lines(table: Survey) -> list[str]:
    width = min(max(map(len, table.names), default=0), 30)
    return [_printable(f"{name:<{width}}  {describe_column(table.columns[name])}") for name in table.names]


def _printable(text: str) -> str:
    """A cell's text must not end a comment, or drive a terminal."""
    return "".join(character if character.isprintable() else " " for character in text)


def _comment(text: str) -> list[str]:
    return textwrap.wrap(_printable(text), 116, initial_indent="# ", subsequent_indent="# ")
