"""The label, the group and the columns that get holes: as given, as answered, or as guessed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairmiss.errors import StudyError
from fairmiss.spec.rules import spell_rule
from fairmiss.starting.guessing import guess_favorable, guess_privileged, most_telling, read_rule
from fairmiss.starting.survey import Survey
from fairmiss.tables.giveaways import find_giveaways
from fairmiss.tables.matching import refuse_stray_words, rows_meeting

#: Takes a question and a default, and returns the answer.
Ask = Callable[[str, str | None], str]


@dataclass
class Choices:
    """What the user has said, and which of the rules are guesses."""

    label: str | None = None
    favorable: Any = None
    group: str | None = None
    privileged: Any = None
    incomplete: list[str] = field(default_factory=list)
    guessed: list[str] = field(default_factory=list)
    #: Columns to exclude, with the reason.
    giveaways: dict[str, str] = field(default_factory=dict)


def complete(choices: Choices, table: Survey, ask: Ask | None) -> None:
    """Check what was given, and ask for or guess the rest."""
    columns = table.columns

    def with_two_sides(name: str) -> str:
        column = columns[name]
        refuse_stray_words(column)
        values, _ = column.tally()
        if len(values) < 2 or np.isinf(values).any():
            raise StudyError(f'"{name}" needs two values or more, all finite. {column.describe_values()}')
        return column.name

    def column_for(name: str | None, question: str) -> str | None:
        return _answer(name, None, question, ask, with_two_sides)

    def rule_for(key: str, name: str, guess: Any, question: str) -> Any:
        spelt = guess if isinstance(guess, str) else spell_rule(guess)

        def checked(text: str) -> Any:
            rule = guess if text == spelt else read_rule(text, columns[name])
            rows_meeting(columns, {name: rule})
            return rule

        given = getattr(choices, key)
        choices.guessed += [key] * (given is None and ask is None)
        question = f"{columns[name].describe_values()}\n{question}"
        return _answer(given, spelt, question, ask, checked)

    choices.label = column_for(choices.label, "Which column is the label, to be predicted?")
    favorable = None
    if choices.label:
        guess = guess_favorable(columns[choices.label])
        choices.favorable = rule_for("favorable", choices.label, guess, "Which is the good outcome?")
        favorable = rows_meeting(columns, {choices.label: choices.favorable})
    choices.group = column_for(choices.group, "Which column is the protected group?")
    if choices.group and choices.label and favorable is not None:
        guess = guess_privileged(columns[choices.group], columns[choices.label], favorable)
        choices.privileged = rule_for("privileged", choices.group, guess, "Who is privileged?")

    choices.incomplete = [columns[name].name for name in choices.incomplete]
    if choices.label:
        _choose_features(choices, choices.label, table)


def _choose_features(choices: Choices, label: str, table: Survey) -> None:
    labelled = table.columns.take(~np.isnan(table.columns[label].values))
    favorable = rows_meeting(labelled, {label: choices.favorable})
    features = [labelled[name] for name in table.names if name not in (*table.faults, label, choices.group)]
    found = find_giveaways(features, favorable)
    # With all of them out, nothing would be left to study. The run still names them.
    if others := [each for each in features if each.name not in found]:
        choices.giveaways = {name: text for name, text in found.items() if name not in choices.incomplete}
    if not choices.incomplete and (telling := most_telling(others or features, favorable)):
        choices.incomplete = [telling]
        choices.guessed.append("incomplete")


def _answer(given: str | None, default: str | None, question: str, ask: Ask | None, read: Callable[[str], Any]) -> Any:
    if given is not None or ask is None:
        return None if (text := given or default) is None else read(text)
    while True:
        try:
            return read(ask(question, default))
        except StudyError as error:
            question = f"{str(error)[0].upper()}{str(error)[1:]}\n{question.splitlines()[-1]}"
