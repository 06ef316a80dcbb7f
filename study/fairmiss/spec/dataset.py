"""The table `[dataset.NAME]`."""

import codecs
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from fairmiss.catalogue.cards import find_card
from fairmiss.errors import StudyError, listed
from fairmiss.spec.base import Names, Section, as_list
from fairmiss.spec.rules import Rule, check_rule
from fairmiss.spelling import fold


class DatasetSpec(Section):
    use: str | None = None
    path: Any = None
    data: pd.DataFrame | None = Field(default=None, exclude=True, repr=False)
    columns: Names | None = None
    separator: Annotated[str, Field(pattern=r"^[\t -~]$")] | None = None
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    sheet: str | None = None
    sums: dict[str, Annotated[Names, Field(min_length=1)]] = {}
    missing: Annotated[list[str | int | float], BeforeValidator(as_list)] | None = None
    keep: dict[str, Rule] = {}
    label: str
    favorable: Rule | None = None
    truth: str | None = None
    group: Annotated[Names, Field(min_length=1)]
    privileged: dict[str, Any]
    unprivileged: dict[str, Any] = {}
    features: Names | None = None
    exclude: Names = []
    categorical: Names = []
    text: Names = []
    binary: dict[str, Rule] = {}
    hidden: Names = []
    incomplete: Names = []
    cluster: str | None = None
    slices: dict[str, Annotated[dict[str, Rule], Field(min_length=1)]] = {}

    @model_validator(mode="before")
    @classmethod
    def _start_from_card(cls, table: Any) -> Any:
        return (
            find_card(str(table["use"])).overridden_by(table) if isinstance(table, dict) and table.get("use") else table
        )

    @field_validator("path")
    @classmethod
    def _is_one_file_or_several(cls, path: Any) -> Path | list[Path] | None:
        if path is not None and not (path and all(isinstance(each, str | PathLike) for each in as_list(path))):
            raise StudyError('give a file, like "table.csv", or a list of files.')
        return path and ([Path(each) for each in path] if isinstance(path, list | tuple) else Path(path))

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str | None) -> str | None:
        try:
            return encoding and codecs.lookup(encoding).name
        except LookupError:
            raise StudyError(f'there is no encoding "{encoding}". Give one like "utf-8" or "windows-1251".') from None

    @field_validator("privileged", "unprivileged", mode="before")
    @classmethod
    def _by_column(cls, rules: Any, info: ValidationInfo) -> dict[str, Any]:
        group = info.data.get("group")
        if not group:  # Its own fault is reported.
            return {}
        if isinstance(rules, dict) and set(rules) == set(group):
            return {column: check_rule(rule) for column, rule in rules.items()}
        if len(group) > 1:
            raise StudyError(f"with several group columns, give a table with a rule for each of {listed(group)}.")
        return {group[0]: check_rule(rules)}

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.data is None) and not (self.use and self.path is None):
            raise StudyError('give the file as path = "table.csv" or, from Python, a DataFrame as data, but not both.')
        return self

    @model_validator(mode="after")
    def _roles_do_not_clash(self) -> Self:
        label, features = [self.label], self.features or []
        for first, second, fault in [
            (label, self.group, "is both the label and the group. Choose another group."),
            (label, features, "is the label, so it cannot be a feature. Take it out of features."),
            (
                label + self.group,
                self.incomplete,
                "is the label or the group, which never get holes. Take it out of incomplete.",
            ),
            (
                label + self.group,
                self.hidden,
                "is the label or the group, so it cannot be hidden. Take it out of hidden.",
            ),
            (
                label + self.group + self.hidden + self.exclude + self.categorical,
                self.text,
                "cannot also be text. Take it out of one list.",
            ),
            (self.text, self.incomplete, "is text, which gets no holes. Take it out of incomplete."),
            (
                [self.truth] if self.truth else [],
                features,
                "is the truth, so it cannot be a feature. Take it out of features.",
            ),
            (self.hidden, features, "is hidden, so it cannot be a feature. Take it out of one list."),
            (self.exclude, features, "is both in features and in exclude. Take it out of one list."),
        ]:
            if both := [column for column in first if fold(column) in map(fold, second)]:
                raise StudyError(f"{listed(both)} {fault}")
        return self
