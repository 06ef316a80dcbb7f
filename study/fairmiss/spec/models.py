"""The table `[model.NAME]`, and the built-in models, mitigators and ensembles."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, field_validator, model_validator

from fairmiss.errors import StudyError, unknown
from fairmiss.spec.base import as_list
from fairmiss.spec.built_in import declared_in
from fairmiss.spec.combinations import find_faults
from fairmiss.spec.methods import Method

_METHODS = declared_in("models", "mitigators", "adversarial")
#: Of every stage.
ALL_MITIGATORS = {
    name: each for stage in ("pre", "in", "post") for name, each in _METHODS.items() if each.stage == stage
}
IN_ESTIMATOR = [name for name, each in ALL_MITIGATORS.items() if each.stage == "in"]
#: Those that act on a model.
MITIGATORS = {name: each for name, each in ALL_MITIGATORS.items() if name not in IN_ESTIMATOR}
MODELS = {name: each for name, each in _METHODS.items() if name not in MITIGATORS}
ENSEMBLES = {
    name: f"fairmiss.ensembling.{name}.{name.title()}" for name in ("bagging", "boosting", "voting", "stacking")
}
#: These are made of copies of `use`, and the others of `members`.
DEFAULT_SIZES = {"bagging": 10, "boosting": 50}
_LIMITS_OF_TREE = {"max_depth", "max_leaf_nodes", "min_samples_leaf", "min_samples_split", "ccp_alpha"}


def _as_table(value: Any) -> Any:
    """A name or an estimator stands for a table that uses it."""
    return value if value is None or isinstance(value, dict | Method) else {"use": value}


class Mitigator(Method):
    """One from elsewhere must take the classifier that it mitigates as its parameter `estimator`."""

    KIND = "mitigator"
    BUILT_IN = MITIGATORS
    EXAMPLE = "my_module.MyMitigator"

    @field_validator("use", mode="before")
    @classmethod
    def _is_not_a_model(cls, use: Any) -> Any:
        if isinstance(use, list):
            raise StudyError("a model takes one mitigator. To compare several, give each a [model.NAME] table.")
        if str(use) in IN_ESTIMATOR:
            raise StudyError(f'{use} acts in the estimator, so it is a model of its own. Write use = "{use}" instead.')
        return use

    @field_validator("params")
    @classmethod
    def _leaves_the_estimator(cls, params: dict[str, Any]) -> dict[str, Any]:
        if "estimator" in params:
            raise StudyError("the estimator is the model's own `use`. Take it out of the mitigator's params.")
        return params


class Model(Method):
    """Each key is None unless it applies, so that a key added later changes no stored model's definition."""

    KIND = "model"
    BUILT_IN = MODELS
    EXAMPLE = "sklearn.naive_bayes.GaussianNB"

    threshold: Annotated[float, Field(gt=0, lt=1)] | None = None
    per_group: StrictBool | None = None
    mitigator: Annotated[Mitigator | None, BeforeValidator(_as_table)] = None
    ensemble: str | None = None
    ensemble_size: Annotated[int, Field(ge=1, le=10_000, strict=True)] | None = None
    ensemble_params: dict[str, Any] | None = None
    members: "list[Annotated[Model, BeforeValidator(_as_table)]] | None" = None
    final: "Annotated[Model | None, BeforeValidator(_as_table)]" = None
    passthrough: StrictBool | None = None
    level: Literal["estimator", "ensemble"] | None = None

    @property
    def all_params(self) -> dict[str, Any]:
        # An unpruned tree makes no error on its training rows, so boosting would stop at the first.
        is_stump = (self.use, self.ensemble) == ("tree", "boosting") and not _LIMITS_OF_TREE & set(self.params)
        return ({"max_depth": 1} if is_stump else {}) | super().all_params

    @property
    def parts(self) -> list["Model"]:
        return [*(self.members or []), *([self.final] if self.final else [])]

    @property
    def pieces(self) -> list[Method]:
        own = [each for each in (self, self.mitigator) if each and each.use is not None]
        return [*own, *(each for part in self.parts for each in part.pieces)]

    @property
    def is_built_in(self) -> bool:
        """Whether none of it is code from elsewhere."""
        return all(each.built_in for each in self.pieces)

    @property
    def is_mitigated(self) -> bool:
        return bool(self.mitigator) or self.has_mitigated_estimator

    @property
    def has_mitigated_estimator(self) -> bool:
        acts_in_estimator = str(self.use) in IN_ESTIMATOR and self.params.get("debias", True)
        return acts_in_estimator or any(part.is_mitigated for part in self.parts)

    @property
    def is_of_copies(self) -> bool:
        return self.ensemble in DEFAULT_SIZES

    @property
    def decided_by(self) -> str | None:
        """The mitigator that has the last word on who is selected, if one does."""
        if self.ensemble and self.level != "ensemble":
            return None
        name = str((self.mitigator or self).use)
        return name if name in _METHODS and _METHODS[name].decides else None

    @property
    def has_own_rule(self) -> bool:
        """Whether its decisions come from `predict`, as an estimator from elsewhere may have a rule of its own."""
        if self.mitigator and self.level != "estimator":
            return not (self.mitigator.built_in or self.threshold)
        return not (self.ensemble or self.built_in or self.threshold)

    @property
    def allows_sparse(self) -> bool:
        if self.mitigator and not self.mitigator.built_in:
            return False
        if self.members:
            return all(part.allows_sparse for part in self.parts)
        return any(each and each.built_in and each.built_in.sparse for each in (self, self.mitigator))

    @model_validator(mode="before")
    @classmethod
    def _fill_in_defaults(cls, table: Any) -> Any:
        """Saying a default and leaving it out are one definition."""
        if not isinstance(table, dict):
            return table
        table = {key: value for key, value in table.items() if value is not None}
        for key, default in (("per_group", False), ("passthrough", False), ("ensemble_params", {})):
            if type(table.get(key)) is type(default) and not table[key]:
                del table[key]
        ensemble = str(table.get("ensemble", ""))
        if "members" in table:
            table["members"] = as_list(table["members"])
        if ensemble in DEFAULT_SIZES:
            table.setdefault("ensemble_size", DEFAULT_SIZES[ensemble])
        if ensemble and "mitigator" in table:
            table.setdefault("level", "estimator")
        if ensemble or "members" in table:
            table.setdefault("use", None)
        return table

    @field_validator("use", mode="wrap")
    @classmethod
    def _is_a_model(cls, use: Any, is_known: Any) -> Any:
        if str(use) in MITIGATORS:
            raise StudyError(f'{use} needs a model to act on. Write mitigator = "{use}", with use = "logistic", say.')
        if str(use) in ENSEMBLES:
            raise StudyError(f'{use} is a kind of ensemble. Write ensemble = "{use}" in a [model.NAME] table.')
        return None if use is None else is_known(use)

    @field_validator("ensemble")
    @classmethod
    def _is_an_ensemble(cls, name: str) -> str:
        if name not in ENSEMBLES:
            raise StudyError(unknown("ensemble", name, ENSEMBLES))
        return name

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if faults := find_faults(self):
            raise StudyError(" Also, ".join(faults))
        return self

    @field_validator("params")
    @classmethod
    def _weigh_classes_by_number(cls, params: dict[str, Any]) -> dict[str, Any]:
        """TOML's keys are always text, but the classes are 0 and 1."""
        weights = params.get("class_weight")
        if not isinstance(weights, dict):
            return params
        if not set(map(str, weights)) <= {"0", "1"}:
            raise StudyError("class_weight's classes are 1 for the favourable label and 0 for the other.")
        return params | {"class_weight": {int(label): weight for label, weight in weights.items()}}
