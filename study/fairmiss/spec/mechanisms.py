"""The missingness mechanisms' options."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, PositiveFloat, StrictBool, ValidationError, field_validator, model_validator

from fairmiss.errors import StudyError, unknown
from fairmiss.spec.base import Section, as_list, distinct, explain
from fairmiss.spec.rules import Rule

#: Each built-in name, and the mechanism that it stands for.
MECHANISMS = {name: name for name in ("MCAR", "MAR", "MNAR", "MAR_label", "MAR_group_label", "none")} | {"NMAR": "MNAR"}


def _as_weights(columns: Any) -> Any:
    return columns if isinstance(columns, dict) else dict.fromkeys(distinct(list(map(str, as_list(columns)))), 1.0)


class Mechanism(Section):
    """A value is blanked with probability `sigmoid(strength * shape(z) + b)`, where b gives the rate asked for.

    Parameters
    ----------
    on : the column that gives z, a list of columns, or a dict of their weights.
    levels : the levels of a categorical driver that count as high, or a dict of them by column. Default: the rarer.
    shape : "right" is z, "left" -z, "mid" -|z| and "tail" |z|.
    strength : the change in the log odds of a hole for each unit of the shape.
    where : rules by column. Only the rows that meet them all get holes, and the rate is the rate among them.
    together : one random number for all of a row's columns, so that they go missing together.
    by_cluster : one random number for all of a cluster's rows.
    parts, weights : a mixture's mechanisms, and their weights, which are equal by default.
    """

    use: str
    on: Annotated[dict[str, float], BeforeValidator(_as_weights)] = {}
    levels: Any = None
    shape: Literal["right", "left", "mid", "tail"] = "right"
    strength: float = 1.0
    where: dict[str, Rule] = {}
    together: StrictBool = False
    by_cluster: StrictBool = False
    parts: list["Mechanism"] | None = None
    weights: list[PositiveFloat] | None = None

    @field_validator("use")
    @classmethod
    def _is_built_in(cls, use: str) -> str:
        if use not in (*MECHANISMS, "mixture"):
            raise StudyError(unknown("built-in mechanism", use, [*MECHANISMS, "mixture"]))
        return MECHANISMS.get(use, use)

    @field_validator("parts", mode="before")
    @classmethod
    def _are_mechanisms(cls, parts: Any) -> Any:
        return parts and [{"use": part} if isinstance(part, str) else part for part in as_list(parts)]

    @field_validator("levels")
    @classmethod
    def _are_values(cls, levels: Any) -> Any:
        lists = {key: as_list(each) for key, each in (levels if isinstance(levels, dict) else {None: levels}).items()}
        if levels is None:
            return None
        if not all(each and all(isinstance(level, str | int | float) for level in each) for each in lists.values()):
            raise StudyError('give the levels that count as high, like ["a", "b"], or a table of such lists by column.')
        return lists.get(None, lists)

    @model_validator(mode="after")
    def _is_what_it_says(self) -> Self:
        is_driven = self.on or self.levels or self.shape != "right" or self.strength != 1
        if self.use in ("MCAR", "none", "mixture") and is_driven:
            mend = "Give them to its parts." if self.use == "mixture" else "Use MAR or MNAR."
            raise StudyError(f"{self.use} has no driver, so it takes no on, levels, shape or strength. {mend}")
        if self.use.endswith("label") and (self.on or self.levels):
            raise StudyError(f"{self.use} has a driver of its own, so it takes no on or levels. Use MAR.")
        if self.strength == 0 or (self.on and not any(self.on.values())):
            raise StudyError(f"with a strength or weights of 0 nothing drives the holes: that is MCAR, not {self.use}.")
        return self

    @model_validator(mode="after")
    def _mixes_whole_mechanisms(self) -> Self:
        if self.use != "mixture":
            if self.parts or self.weights:
                raise StudyError('only a mixture has parts and weights. Write use = "mixture", or take them out.')
            return self
        if not self.parts or len(self.parts) < 2:
            raise StudyError('a mixture needs two or more parts, like parts = ["MCAR", "MNAR"].')
        if self.weights and len(self.weights) != len(self.parts):
            raise StudyError(f"there are {len(self.parts)} parts and {len(self.weights)} weights. Give one for each.")
        if any(part.where or part.together or part.by_cluster or part.use == "none" for part in self.parts):
            raise StudyError(
                "every part must add holes to the same rows at the full rate. Give where, together and by_cluster to "
                'the mixture itself, and leave "none" out.'
            )
        return self


class _BuiltIn(Mechanism):
    def __init__(self, /, **options: Any) -> None:
        try:
            super().__init__(**options)
        except ValidationError as error:
            raise explain(error, type(self).__name__) from None


class MCAR(_BuiltIn):
    """Missing completely at random."""

    use: str = "MCAR"


class MAR(_BuiltIn):
    """Missing at random: driven by being unprivileged, or by the complete columns in `on`."""

    use: str = "MAR"


class MNAR(_BuiltIn):
    """Missing not at random: driven by the value itself, or by the hidden columns in `on`."""

    use: str = "MNAR"


class MAR_label(_BuiltIn):
    """Driven by having the favourable label."""

    use: str = "MAR_label"


class MAR_group_label(_BuiltIn):
    """Driven by being unprivileged and having the favourable label."""

    use: str = "MAR_group_label"


class Mixture(_BuiltIn):
    """The weighted mean of the chances under each of `parts`, which are each calibrated to the full rate."""

    use: str = "mixture"


NMAR = MNAR
