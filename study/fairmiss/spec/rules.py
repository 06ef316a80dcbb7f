"""A rule picks rows by one column: a value, a condition, or a list of these, any of which may hold."""

import operator
from typing import Annotated, Any

from pydantic import AfterValidator

from fairmiss.errors import StudyError, quoted, unknown

COMPARISONS = {"at_least": operator.ge, "above": operator.gt, "at_most": operator.le, "below": operator.lt}
_OPPOSITES = {"at_least": "below", "above": "at_most", "at_most": "above", "below": "at_least"}
_CONDITIONS = [*COMPARISONS, "starts_with", "not", "present"]


def check_rule(rule: Any) -> Any:
    rule = rule.tolist() if hasattr(rule, "tolist") else rule
    if isinstance(rule, str | int | float):
        return rule
    if isinstance(rule, list | tuple) and rule:
        return [check_rule(part) for part in rule]
    if not isinstance(rule, dict) or not rule:
        raise StudyError(f"{quoted(rule)} is not a rule. Give a value, a list, or a condition like {{ above = 25 }}.")
    for key, operand in rule.items():
        if key not in _CONDITIONS:
            raise StudyError(unknown("condition", str(key), _CONDITIONS))
        wanted, kind = {"starts_with": ("text", str), "present": ("true or false", bool)}.get(
            key, ("a number", int | float)
        )
        if key != "not" and not isinstance(operand, kind):
            raise StudyError(f"{key} takes {wanted}, not {quoted(operand)}.")
    return {key: check_rule(operand) for key, operand in rule.items()}


def spell_rule(rule: Any) -> str:
    if isinstance(rule, list):
        return f"[{', '.join(map(spell_rule, rule))}]"
    if isinstance(rule, dict):
        return f"{{ {', '.join(f'{key} = {spell_rule(operand)}' for key, operand in rule.items())} }}"
    return quoted(rule)


def rule_in_words(rule: Any, holds: bool = True) -> str:
    """For a label that follows a column's name, as in "at least 26" and "below 26"."""
    if isinstance(rule, dict) and len(rule) == 1 and (key := next(iter(rule))) in COMPARISONS:
        return f"{(key if holds else _OPPOSITES[key]).replace('_', ' ')} {quoted(rule[key])}"
    return f"{'=' if holds else 'other than'} {spell_rule(rule)}"


Rule = Annotated[Any, AfterValidator(check_rule)]
