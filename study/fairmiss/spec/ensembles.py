"""The table `[ensembles]`."""

from fairmiss.spec.base import Section


class Ensembles(Section):
    """The options of the command `ensembles`."""
