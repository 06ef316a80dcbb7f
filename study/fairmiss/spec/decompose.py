"""The table `[decompose]`."""

from fairmiss.spec.base import Section


class Decompose(Section):
    """The options of the command `decompose`."""
