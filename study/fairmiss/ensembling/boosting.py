"""Boosting, on scikit-learn's `AdaBoostClassifier`."""

import warnings
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, VotingClassifier
from sklearn.tree import DecisionTreeClassifier

from fairmiss.ensembling.base import Ensemble, Member, named
from fairmiss.estimators.constraints import COUNT, POSITIVE, WRAPPING, Constraints
from fairmiss.estimators.delegating import draw_seed
from fairmiss.estimators.rows import Rows


class Boosting(Ensemble):
    """A weighted vote of copies of a classifier, each trained with more weight on the rows that the last got wrong.

    It stops early at a copy that is perfect, or no better than chance.

    Parameters
    ----------
    estimator : the classifier, which may be a mitigator. By default a tree with one split.
    n_estimators : the most copies.
    learning_rate : shrinks each copy's say, and the change in the rows' weights.
    random_state : seed of the copies.
    """

    _parameter_constraints: ClassVar[Constraints] = {**WRAPPING, "n_estimators": COUNT, "learning_rate": POSITIVE}

    def __init__(
        self, estimator: Any = None, *, n_estimators: int = 50, learning_rate: float = 1.0, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.random_state = random_state

    def _parts(self) -> list[Any]:
        return [DecisionTreeClassifier(max_depth=1) if self.estimator is None else self.estimator]

    def _assemble(self, members: list[Member], rows: Rows, generator: np.random.Generator) -> Any:
        return AdaBoostClassifier(
            # Its weights sum to 1, which would let a member's penalty swamp its data.
            members[0].set_params(total_weight=rows.weights.sum()),
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            random_state=draw_seed(generator),
        )

    def _train(self, ensemble: Any, rows: Rows) -> Any:
        try:
            return super()._train(ensemble, rows)
        except ValueError as error:
            if "worse than random" not in str(error):
                raise
        # A mitigator may give up that much accuracy. That is a result to be measured, not a failure.
        warnings.warn("Boosting's first member is no better than chance, so it stands alone.", stacklevel=4)
        return super()._train(VotingClassifier(named([ensemble.estimator]), voting="soft"), rows)
