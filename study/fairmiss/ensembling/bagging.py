"""Bagging, on scikit-learn's `BaggingClassifier`."""

from numbers import Real
from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import BaggingClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils._param_validation import Interval

from fairmiss.ensembling.base import Ensemble, Member
from fairmiss.estimators.constraints import COUNT, WRAPPING, Constraints
from fairmiss.estimators.delegating import draw_seed, favorable_score
from fairmiss.estimators.rows import Rows


class Bagging(Ensemble):
    """The mean score of copies of a classifier, each trained on its own bootstrap sample.

    Parameters
    ----------
    estimator : the classifier, which may be a mitigator. By default a decision tree.
    n_estimators : the number of copies.
    max_samples : the size of each sample, as a share of the rows.
    random_state : seed of the samples and of the copies.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **WRAPPING,
        "n_estimators": COUNT,
        "max_samples": [Interval(Real, 0, 1, closed="right")],
    }

    def __init__(
        self, estimator: Any = None, *, n_estimators: int = 10, max_samples: float = 1.0, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.max_samples = max_samples
        self.random_state = random_state

    def _parts(self) -> list[Any]:
        return [DecisionTreeClassifier() if self.estimator is None else self.estimator]

    def _assemble(self, members: list[Member], rows: Rows, generator: np.random.Generator) -> Any:
        # A count, since scikit-learn takes a share to be of the total weight.
        size = max(round(self.max_samples * len(rows.y)), 1)
        return BaggingClassifier(members[0], self.n_estimators, max_samples=size, random_state=draw_seed(generator))

    def _combine(self, X: Any, groups: Any) -> np.ndarray:
        # scikit-learn's own mean copies X for each member, which takes longer than a tree does to predict.
        scores = (favorable_score(member, X, groups) for member in self.estimators_)
        return sum(scores, np.zeros(X.shape[0])) / self.ensemble_.n_estimators
