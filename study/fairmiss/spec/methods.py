"""What imputers and models share. Their classes are given as import paths, so that only workers need load them."""

from typing import Any, ClassVar

from pydantic import field_validator

from fairmiss.errors import StudyError, unknown
from fairmiss.spec.base import Section
from fairmiss.spec.built_in import BuiltIn


class Method(Section):
    """`use` is a built-in name, an import path or an unfitted estimator."""

    KIND: ClassVar[str]
    BUILT_IN: ClassVar[dict[str, BuiltIn]]
    #: An import path to show in messages.
    EXAMPLE: ClassVar[str]

    use: Any
    params: dict[str, Any] = {}

    @property
    def built_in(self) -> BuiltIn | None:
        return self.BUILT_IN.get(self.use) if isinstance(self.use, str) else None

    @property
    def pieces(self) -> list["Method"]:
        """All within it that has a `use`."""
        return [self]

    @property
    def all_params(self) -> dict[str, Any]:
        return (self.built_in.defaults if self.built_in else {}) | self.params

    @field_validator("use")
    @classmethod
    def _is_known(cls, use: Any) -> Any:
        if isinstance(use, type):
            raise StudyError(f"give an estimator, not its class: {use.__name__}().")
        is_own_code = "." in use if isinstance(use, str) else hasattr(use, "get_params")
        if not (str(use) in cls.BUILT_IN or is_own_code):
            other = f' Or give an import path, like "{cls.EXAMPLE}".'
            raise StudyError(unknown(f"built-in {cls.KIND}", str(use), cls.BUILT_IN) + other)
        return use
