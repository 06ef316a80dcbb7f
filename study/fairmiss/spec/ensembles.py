"""The table `[ensembles]`."""

import math
from itertools import product
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StrictBool,
    StrictInt,
    ValidationInfo,
    field_validator,
    model_validator,
)

from fairmiss.errors import StudyError, listed, unknown
from fairmiss.spec.base import Names, Section, as_list, distinct
from fairmiss.spec.models import ALL_MITIGATORS, ENSEMBLES

MOST_CANDIDATES = 1000

_Sizes = Annotated[list[Annotated[StrictInt, Field(ge=1)]], BeforeValidator(as_list), AfterValidator(distinct)]


class Ensembles(Section):
    """The options of the command `ensembles`. A model is given by name, as in `[grid]`, or as a table."""

    trials: Annotated[StrictInt, Field(ge=1, le=1000)] = 5
    folds: Annotated[StrictInt, Field(ge=2, le=1000)] = 3
    max_rows: Annotated[StrictInt, Field(ge=20)] | None = None
    imputer: str = "mean"
    estimator: Any = "tree"
    mitigators: Annotated[Names, Field(min_length=1)] = list(ALL_MITIGATORS)
    settings: dict[str, Annotated[list[dict[str, Any]], BeforeValidator(as_list), Field(min_length=1)]] = {}
    bagging: _Sizes = [10]
    boosting: _Sizes = [50]
    voting: StrictBool = True
    stacking: StrictBool = True
    passthrough: Annotated[
        list[StrictBool], BeforeValidator(as_list), AfterValidator(distinct), Field(min_length=1)
    ] = [False, True]
    members: Annotated[list[Any], BeforeValidator(as_list), Field(min_length=2)] = [
        "boosted_trees",
        "forest",
        "knn",
        "svm",
    ]
    final: Any = "logistic"
    ensemble_params: dict[str, dict[str, Any]] = {}

    @field_validator("mitigators", "settings", "ensemble_params")
    @classmethod
    def _are_known(cls, names: Any, info: ValidationInfo) -> Any:
        kind, known = ("ensemble", ENSEMBLES) if info.field_name == "ensemble_params" else ("mitigator", ALL_MITIGATORS)
        if faults := [unknown(kind, name, known) for name in names if name not in known]:
            raise StudyError(" Also, ".join(faults))
        return names

    @model_validator(mode="after")
    def _settings_can_be_tried(self) -> Self:
        if unused := [name for name in self.settings if name not in self.mitigators]:
            raise StudyError(f"settings has {listed(unused)}, which mitigators does not list. Add it there.")
        tables = [(mitigator, table) for mitigator, tables in self.settings.items() for table in tables]
        if empty := [f"settings.{name}.{key}" for name, table in tables for key in table if not as_list(table[key])]:
            raise StudyError(f"{empty[0]} is an empty list. Give a value, or leave it out.")
        count = sum(math.prod(len(as_list(values)) for values in table.values()) for _, table in tables)
        if count > MOST_CANDIDATES:
            raise StudyError(f"settings makes {count:,} candidates, past the limit of {MOST_CANDIDATES:,}. Try fewer.")
        return self

    def settings_of(self, mitigator: str) -> list[dict[str, Any]]:
        """Each set of parameters to try."""
        tables = self.settings.get(mitigator, ALL_MITIGATORS[mitigator].settings)
        return [
            dict(zip(table, values, strict=True))
            for table in tables
            for values in product(*map(as_list, table.values()))
        ]
