"""Voting, on scikit-learn's `VotingClassifier`."""

from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import VotingClassifier
from sklearn.utils._param_validation import StrOptions

from fairmiss.ensembling.base import Ensemble, Member, classifiers, named
from fairmiss.estimators.constraints import SEEDED, Constraints
from fairmiss.estimators.rows import Rows


class Voting(Ensemble):
    """A vote of different classifiers, each trained on all the rows. A tie selects nobody.

    Parameters
    ----------
    estimators : a list of classifiers, any of which may be a mitigator.
    voting : "soft" for the mean of their scores, or "hard" for the share of them that select the row.
    random_state : seed of those that have none.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "estimators": [list],
        "voting": [StrOptions({"soft", "hard"})],
        **SEEDED,
    }

    def __init__(self, estimators: list[Any], *, voting: str = "soft", random_state: Any = None) -> None:
        self.estimators = estimators
        self.voting = voting
        self.random_state = random_state

    def _parts(self) -> list[Any]:
        return classifiers(self.estimators)

    def _assemble(self, members: list[Member], rows: Rows, generator: np.random.Generator) -> Any:
        return VotingClassifier(named(members), voting=self.voting)

    def _combine(self, X: Any, groups: Any) -> np.ndarray:
        if self.voting == "hard":
            return self.ensemble_.transform(self._with_groups(X, groups)).mean(axis=1)
        return super()._combine(X, groups)
