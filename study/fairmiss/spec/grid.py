"""The tables `[grid]` and `[split]`."""

from numbers import Integral, Real
from typing import Annotated, Any, Self

from pydantic import Field, StrictInt, field_validator, model_validator

from fairmiss.errors import StudyError, quoted
from fairmiss.spec.base import Names, Section, as_list, distinct

MOST_SEEDS = 1_000_000
TESTS = ["original", "amputed", "complete_cases"]


def check_rate(rate: Any) -> float:
    """The rate, rounded so that 0.1 + 0.2 can be selected as 0.3."""
    is_number = isinstance(rate, Real) and not isinstance(rate, bool)
    if not (is_number and 0 <= round(rate, 10) < 1):
        mend = f" For {rate:g}%, write {rate / 100:g}." if is_number and 1 <= rate < 100 else ""
        raise StudyError(f"a rate is a share from 0 up to but not including 1, not {quoted(rate)}.{mend}")
    return round(float(rate), 10)


class Grid(Section):
    datasets: Annotated[Names, Field(min_length=1)]
    mechanisms: Names = []
    test_mechanisms: Names = []
    rates: list[float] = []
    imputers: Annotated[Names, Field(min_length=1)] = ["mean"]
    models: Names = []
    seeds: list[int] = list(range(20))

    @field_validator("rates", mode="before")
    @classmethod
    def _are_shares(cls, rates: Any) -> list[float]:
        return sorted(distinct([check_rate(rate) for rate in as_list(rates)]))

    @field_validator("seeds", mode="before")
    @classmethod
    def _are_seeds(cls, seeds: Any) -> list[int]:
        is_count = isinstance(seeds, Integral) and not isinstance(seeds, bool)
        if is_count and seeds > MOST_SEEDS:
            raise StudyError(f"{seeds:,} seeds are past the limit of {MOST_SEEDS:,}. Ask for fewer.")
        values = as_list(range(seeds) if is_count else seeds)
        if not values or not all(
            type(seed) is not bool and isinstance(seed, Integral) and 0 <= int(seed) < 2**32 for seed in values
        ):
            raise StudyError(
                f"give a count of at least 1, or a list of whole numbers from 0 to 2^32 - 1, not {quoted(seeds)[:80]}."
            )
        return sorted(distinct([int(seed) for seed in values]))

    @model_validator(mode="after")
    def _has_both_or_neither(self) -> Self:
        if bool(self.mechanisms) != bool(self.rates):
            raise StudyError("mechanisms and rates go together. Give both, or leave out both to add no holes.")
        if self.test_mechanisms and not self.mechanisms:
            raise StudyError('test_mechanisms needs mechanisms and rates. To train with no holes, list "none".')
        if taken := [name for name in self.test_mechanisms if name in (*TESTS, "none")]:
            raise StudyError(f'test_mechanisms cannot list "{taken[0]}": the cube has that test set already.')
        return self


class Split(Section):
    test_size: Annotated[float, Field(gt=0, lt=1)] = 0.2
    folds: Annotated[StrictInt, Field(ge=2, le=1000)] | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.folds and "test_size" in self.model_fields_set:
            raise StudyError("give test_size or folds, not both.")
        return self

    @property
    def test_train_ratio(self) -> float:
        return 1 / (self.folds - 1) if self.folds else self.test_size / (1 - self.test_size)
