"""The table `[imputer.NAME]`, and the built-in imputers."""

from typing import Any, Self

from pydantic import field_validator, model_validator

from fairmiss.errors import StudyError
from fairmiss.spec.built_in import declared_in
from fairmiss.spec.methods import Method

IMPUTERS = declared_in("imputers")


class Imputer(Method):
    KIND = "imputer"
    BUILT_IN = IMPUTERS
    EXAMPLE = "sklearn.impute.SimpleImputer"

    #: Whether a transformer from elsewhere is given standardised numbers. By default, if it measures distances.
    standardise: bool | None = None

    @field_validator("use")
    @classmethod
    def _is_a_transformer(cls, use: Any) -> Any:
        if hasattr(use, "get_params") and not hasattr(use, "transform"):
            raise StudyError(
                f"{type(use).__name__} is not a transformer. Name an imputer, which has fit and transform."
            )
        return use

    @model_validator(mode="after")
    def _only_imported_ones_are_standardised(self) -> Self:
        if self.built_in and self.standardise is not None:
            raise StudyError(
                f'standardise is for a transformer from elsewhere, and "{self.use}" is built in. Remove it.'
            )
        return self
