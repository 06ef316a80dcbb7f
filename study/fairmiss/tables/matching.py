"""Which rows meet a rule. A hole meets none, but for `present = false`."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from fairmiss.errors import StudyError
from fairmiss.reading.numbers import as_numbers
from fairmiss.spec.rules import COMPARISONS, spell_rule
from fairmiss.spelling import fold
from fairmiss.tables.coding import Column
from fairmiss.tables.columns import Columns

log = logging.getLogger("fairmiss")


def rows_meeting(columns: Columns, rules: dict[str, Any]) -> np.ndarray:
    """The rows that meet every column's rule. It is an error if there are none."""
    rows = np.ones(len(columns), bool)
    for name, rule in rules.items():
        column = columns[name]
        met = meets(column, rule)
        if not met.any():
            compares = isinstance(rule, str) and rule.startswith(("<", ">")) and column.levels is None
            mend = " To compare, write a condition like { at_least = 70 }." * compares
            raise StudyError(f"no row has {name} = {spell_rule(rule)}. {column.describe_values()}{mend}")
        for value in _values_in(rule):
            if not meets(column, value).any():
                log.warning("No row has %s = %s. Is it misspelt? %s", name, spell_rule(value), column.describe_values())
        rows &= met
    if not rows.any():
        raise StudyError(f"no row meets all of {spell_rule(rules)} at once. Loosen one of them.")
    return rows


def indicator(columns: Columns, name: str, rule: Any) -> np.ndarray:
    """1 where the column meets the rule and 0 where it does not. Its holes stay holes."""
    refuse_stray_words(columns[name])
    return np.where(np.isnan(columns[name].values), np.nan, rows_meeting(columns, {name: rule}))


def refuse_stray_words(column: Column) -> None:
    """Where a rule parts the rows in two, a word among numbers would land on the other side in silence."""
    if column.doubt and column.doubt.is_numbers:
        raise StudyError(column.doubt.message.replace("exclude or ", ""))


def _values_in(rule: Any) -> list[Any]:
    if isinstance(rule, list):
        return [value for part in rule for value in _values_in(part)]
    if isinstance(rule, dict):
        return _values_in(rule["not"]) if "not" in rule else []
    return [rule]


def meets(column: Column, rule: Any) -> np.ndarray:
    if isinstance(rule, list):
        return np.logical_or.reduce([meets(column, part) for part in rule])
    if isinstance(rule, dict):
        return np.logical_and.reduce([_meets_condition(column, *condition) for condition in rule.items()])
    number = pd.to_numeric(rule, errors="coerce")
    if column.levels is None:
        return column.values == number
    # Among words, 1 may also be written 1.0.
    is_that_number = np.isin(column.values, np.flatnonzero(as_numbers(column.levels) == number))
    return is_that_number | _where_spelling(column, lambda spelling: spelling == fold(rule))


def _meets_condition(column: Column, condition: str, operand: Any) -> np.ndarray:
    is_present = ~np.isnan(column.values)
    if condition == "present":
        return is_present == operand
    if condition == "not":
        return is_present & ~meets(column, operand)
    if condition == "starts_with":
        return _where_spelling(column, lambda spelling: spelling.startswith(fold(operand)))
    if column.levels is None:
        return COMPARISONS[condition](column.values, operand)
    numbers = as_numbers(column.levels)
    if np.isnan(numbers).any():
        fault = column.doubt.message if column.doubt else f'"{column.name}" holds text. {column.describe_values()}'
        raise StudyError(f"{condition} compares numbers. {fault}")
    return np.isin(column.values, np.flatnonzero(COMPARISONS[condition](numbers, operand)))


def _where_spelling(column: Column, holds: Any) -> np.ndarray:
    values = np.arange(len(column.levels)) if column.levels else column.tally()[0]
    spellings = column.levels or values
    return np.isin(column.values, values[[bool(holds(fold(spelling))) for spelling in spellings]])
