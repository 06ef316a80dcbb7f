"""The table `[decompose]`."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, StrictInt

from fairmiss.spec.base import Section, as_list, distinct

_Share = Annotated[float, Field(gt=0, le=0.9)]


class Decompose(Section):
    """The options of the command `decompose`. Shares are of the pool: the rows that are not test rows."""

    #: Above a half, any two training sets have so many rows in common that little of the variance shows.
    train_share: Annotated[float, Field(gt=0, le=0.5)] = 0.5
    #: The learning curve's training sizes. An empty list leaves the curves out.
    curve_shares: Annotated[list[_Share], BeforeValidator(as_list), AfterValidator(distinct), Field(max_length=30)] = [
        0.03,
        0.06,
        0.12,
        0.25,
        0.5,
        0.8,
    ]
    #: The curves use only this many of the seeds, the lowest.
    curve_seeds: Annotated[StrictInt, Field(ge=2)] = 20
    #: In the loss's own units. By default 0.01, times the label's variance if it is a number.
    target_gap: Annotated[float, Field(gt=0)] | None = None
    #: At most this many clusters of the columns, and as many topics of the text.
    clusters: Annotated[StrictInt, Field(ge=2, le=100)] = 12
    #: Chooses the test rows and the holes, which all refits share.
    split_seed: Annotated[StrictInt, Field(ge=0, lt=2**32)] = 0
