"""The table `[ensembles]`."""

from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, field_validator, model_validator

from fairmiss.errors import StudyError, listed, unknown
from fairmiss.spec.base import Names, Section, as_list, distinct

#: By stage and mitigator, the settings that step 1 tries. Within a table, every combination of the lists is tried.
SETTINGS: dict[str, dict[str, list[dict[str, Any]]]] = {
    "pre": {
        "reweighing": [{}],
        "disparate_impact_remover": [{"repair_level": [0.5, 0.8, 1.0]}],
        "lfr": [{"k": [5, 10]}, {"Az": 5}],
    },
    "in": {
        "adversarial": [{"adversary_loss_weight": [0.1, 0.5, 1.0]}],
        "gerryfair": [{"fairness_def": ["FP", "FN"]}],
        "metafair": [{"tau": [0.8, 0.9, 1.0]}],
        "prejudice_remover": [{"eta": [5, 25, 100]}],
    },
    "post": {
        "calibrated_equalized_odds": [{"cost_constraint": ["fnr", "fpr", "weighted"]}],
        "equalized_odds": [{}],
        "reject_option": [{"metric_name": ["Statistical parity difference", "Average odds difference"]}],
    },
}
STAGE_OF = {mitigator: stage for stage, mitigators in SETTINGS.items() for mitigator in mitigators}
MOST_CANDIDATES = 1000

_Sizes = Annotated[list[Annotated[StrictInt, Field(ge=1)]], BeforeValidator(as_list), AfterValidator(distinct)]


class Ensembles(Section):
    """The options of the command `ensembles`. A model is given by name, as in `[grid]`, or as a table."""

    trials: Annotated[StrictInt, Field(ge=1, le=1000)] = 5
    folds: Annotated[StrictInt, Field(ge=2, le=1000)] = 3
    max_rows: Annotated[StrictInt, Field(ge=20)] | None = None
    imputer: str = "mean"
    estimator: Any = "tree"
    mitigators: Annotated[Names, Field(min_length=1)] = list(STAGE_OF)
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
    ensemble_params: dict[Literal["bagging", "boosting", "voting", "stacking"], dict[str, Any]] = {}

    @field_validator("mitigators", "settings")
    @classmethod
    def _are_mitigators(cls, names: Any) -> Any:
        if faults := [unknown("mitigator", name, STAGE_OF) for name in names if name not in STAGE_OF]:
            raise StudyError(" Also, ".join(faults))
        return names

    @model_validator(mode="after")
    def _settings_can_be_tried(self) -> Self:
        if unused := [name for name in self.settings if name not in self.mitigators]:
            raise StudyError(f"settings has {listed(unused)}, which mitigators does not list. Add it there.")
        count = 0
        for mitigator, tables in self.settings.items():
            for table in tables:
                combinations = 1
                for key, values in table.items():
                    if not as_list(values):
                        raise StudyError(f"settings.{mitigator}.{key} is an empty list. Give a value, or leave it out.")
                    combinations *= len(as_list(values))
                count += combinations
        if count > MOST_CANDIDATES:
            raise StudyError(f"settings makes {count:,} candidates, past the limit of {MOST_CANDIDATES:,}. Try fewer.")
        return self

    def settings_of(self, mitigator: str) -> list[dict[str, Any]]:
        """Each set of parameters to try."""
        tables = self.settings.get(mitigator, SETTINGS[STAGE_OF[mitigator]][mitigator])
        return [
            dict(zip(table, values, strict=True))
            for table in tables
            for values in product(*map(as_list, table.values()))
        ]
