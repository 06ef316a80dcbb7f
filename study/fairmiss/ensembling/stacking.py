"""Stacking, on scikit-learn's `StackingClassifier`."""

from typing import Any, ClassVar

import numpy as np
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import StratifiedKFold

from fairmiss.ensembling.base import Ensemble, Member, classifiers, named, needs_groups
from fairmiss.estimators.constraints import SEEDED, SEVERAL, WRAPPING, Constraints
from fairmiss.estimators.delegating import draw_seed
from fairmiss.estimators.rows import Rows
from fairmiss.models.logistic import Logistic


class Stacking(Ensemble):
    """A final classifier trained on the cross-validated scores of several others.

    Parameters
    ----------
    estimators : a list of classifiers, any of which may be a mitigator.
    final_estimator : by default a logistic regression. A mitigator here needs `passthrough`.
    passthrough : whether the final classifier is given the rows too, beside the scores.
    cv : the number of folds, which are shuffled and stratified by label.
    random_state : seed of the folds, and of the classifiers that have none.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "estimators": [list],
        "final_estimator": WRAPPING["estimator"],
        "passthrough": ["boolean"],
        "cv": SEVERAL,
        **SEEDED,
    }

    def __init__(
        self,
        estimators: list[Any],
        final_estimator: Any = None,
        *,
        passthrough: bool = False,
        cv: int = 5,
        random_state: Any = None,
    ) -> None:
        self.estimators = estimators
        self.final_estimator = final_estimator
        self.passthrough = passthrough
        self.cv = cv
        self.random_state = random_state

    def _validate_params(self) -> None:
        super()._validate_params()
        if not self.passthrough and needs_groups(self._final()):
            raise ValueError(
                f"The final estimator, {type(self._final()).__name__}, needs each row's group, but without passthrough "
                "it is given only the members' scores. Turn passthrough on."
            )

    def _final(self) -> Any:
        return Logistic(max_iter=1000) if self.final_estimator is None else self.final_estimator

    def _parts(self) -> list[Any]:
        return classifiers(self.estimators) + [self._final()] * bool(self.passthrough)

    def _assemble(self, members: list[Member], rows: Rows, generator: np.random.Generator) -> Any:
        # With passthrough the rows follow the scores, so the group is still the last column.
        final = members.pop() if self.passthrough else Member(self._final(), False, draw_seed(generator))
        folds = StratifiedKFold(self.cv, shuffle=True, random_state=draw_seed(generator))
        return StackingClassifier(named(members), final, cv=folds, passthrough=self.passthrough)
