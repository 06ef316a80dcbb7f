"""What the study file's tables share: strict keys, and errors in the user's terms."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from fairmiss.errors import Problems, StudyError, listed, quoted, unknown

_TABLES = ("grid", "split", "ensembles", "decompose")
_NAMED_TABLES = ("dataset", "mechanism", "imputer", "model")


class Section(BaseModel):
    """A table of the study file."""

    model_config = ConfigDict(extra="forbid", frozen=True, arbitrary_types_allowed=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, table: Any) -> Any:
        if isinstance(table, dict):
            faults = [unknown("key", str(key), cls.model_fields) for key in table if key not in cls.model_fields]
            if faults:
                raise PydanticCustomError("unknown_key", "{faults}", {"faults": " Also, ".join(faults)})
        return table


def as_list(value: Any) -> Any:
    """Let one item stand for a list of one, and take ranges and arrays as lists."""
    value = value.tolist() if hasattr(value, "tolist") else value
    return list(value) if isinstance(value, list | tuple | range) else [value]


def distinct(values: list[Any]) -> list[Any]:
    seen: set[Any] = set()
    repeated = {value: None for value in values if value in seen or seen.add(value)}  # type: ignore[func-returns-value]
    if repeated:
        raise StudyError(f"{listed(repeated)} is listed more than once. Remove the repeat.")
    return values


Names = Annotated[list[str], BeforeValidator(as_list), AfterValidator(distinct)]


def explain(error: ValidationError, source: str) -> StudyError:
    problems = Problems(source)
    for fault in error.errors():
        path = [part for part in fault["loc"] if isinstance(part, str)]
        depth = 2 if path[:1] and path[0] in _NAMED_TABLES else 1 if path[:1] and path[0] in _TABLES else 0
        table = f"[{'.'.join(path[:depth])}]" if depth else ""
        problems.add(f"{table} {'.'.join(path[depth:])}".strip(), _in_words(fault))
    return StudyError("\n".join(dict.fromkeys(problems.found)))


def _in_words(fault: Any) -> str:
    if fault["type"] == "missing":
        built_in = " Only a table with a built-in's exact name can leave it out." * (fault["loc"][-1] == "use")
        return f"this is required. Add it.{built_in}"
    if fault["type"] in ("value_error", "unknown_key"):
        return fault["msg"].removeprefix("Value error, ")
    wanted = (
        "should be a table" if fault["type"] in ("model_type", "dict_type") else fault["msg"].removeprefix("Input ")
    )
    return f"{wanted[0].lower()}{wanted[1:]}, but is {quoted(fault['input'])[:80]}."
