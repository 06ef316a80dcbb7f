"""The two sides of the label and of the group."""

from typing import Any

import numpy as np

from fairmiss.errors import StudyError
from fairmiss.spec.dataset import DatasetSpec
from fairmiss.spec.rules import spell_rule
from fairmiss.spelling import fold
from fairmiss.tables.coding import Column
from fairmiss.tables.columns import Columns
from fairmiss.tables.matching import refuse_stray_words, rows_meeting


def two_sides(columns: Columns, rules: dict[str, Any], fault: str) -> np.ndarray:
    """The rows that meet the rules. It is this fault if all do."""
    for name in rules:
        refuse_stray_words(columns[name])
    rows = rows_meeting(columns, rules)
    if rows.all():
        name, rule = next(iter(rules.items()))
        values = columns[name].describe_values()
        raise StudyError(f"every row used has {name} = {spell_rule(rule)}, so {fault}. {values}")
    if len(rules) == 1:
        _refuse_split_spellings(columns[next(iter(rules))], rows)
    return rows


def _refuse_split_spellings(column: Column, rows: np.ndarray) -> None:
    """Adult's two files, for one, write ">50K" and ">50K."."""
    if column.levels is None:
        return
    spellings = [[column.levels[int(code)] for code in column.tally(side)[0]] for side in (rows, ~rows)]
    inside, outside = ({fold(level).rstrip(".").strip("\"'"): level for level in side} for side in spellings)
    for key in sorted(inside.keys() & outside.keys()):
        both = spell_rule([inside[key], outside[key]])
        raise StudyError(f'this matches "{inside[key]}" but not "{outside[key]}", which looks the same. Give {both}.')


def describe_sides(
    columns: Columns, spec: DatasetSpec, favorable: np.ndarray, privileged: np.ndarray
) -> dict[str, str]:
    def in_words(names: list[str], rows: np.ndarray) -> str:
        return "; ".join(f"{columns[name].name} = {columns[name].spell_values(rows)}" for name in names)

    label = {"favourable": favorable, "unfavourable": ~favorable}
    if spec.favorable is None:
        label = {"label": np.ones_like(favorable)}
    return {
        **{side: in_words([spec.label], rows) for side, rows in label.items()},
        "privileged": in_words(spec.group, privileged),
        "unprivileged": in_words(spec.group, ~privileged)
        if len(spec.group) == 1
        else f"the other {sum(~privileged)} rows",
    }
