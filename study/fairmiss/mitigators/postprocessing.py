"""What the mitigators that act after a classifier share: they learn from scores of rows that it was not trained on."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import Interval

from fairmiss.estimators.constraints import SEVERAL, WRAPPING, Constraints
from fairmiss.estimators.delegating import draw_seed, favorable_score, fit_copy
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators.base import Wrapper
from fairmiss.mitigators.coins import row_keys, toss

HOLDING_OUT: Constraints = {
    **WRAPPING,
    "holdout": [Interval(Real, 0, 1, closed="neither")],
    "folds": [*SEVERAL, None],
}


class PostProcessor(Wrapper):
    """A subclass gives `_learn` and `_adjust`.

    The share `holdout` of the rows is kept from the classifier. With `folds`, every row is instead scored by a copy
    trained on the other folds, and the classifier is then trained on all the rows.
    """

    holdout: float
    folds: int | None
    _needs_groups_to_predict = True

    def _learn(self, rows: Rows, scores: np.ndarray) -> None:
        raise NotImplementedError

    def _adjust(self, scores: np.ndarray, X: Any, groups: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        self._seed = draw_seed(generator)
        # Shuffled within each group and label, so that dealing the rows out in turn stratifies them.
        order = generator.permutation(len(rows.y))
        order = order[np.argsort(rows.cells[order].astype(np.uint8), kind="stable")]
        turns = np.arange(len(order))
        if self.folds:
            held_sets = [turns % self.folds == fold for fold in range(min(self.folds, len(order)))]
        else:
            held_sets = [np.diff(np.floor(turns * self.holdout), prepend=-1) > 0]

        scores, scored = [], []
        for is_held in held_sets:
            if is_held.all():
                raise ValueError(f"holdout={self.holdout} leaves none of the {len(order)} rows to train on. Lower it.")
            self.estimator_ = fit_copy(self._inner(), rows.take(np.sort(order[~is_held])), generator)
            scored.append(np.sort(order[is_held]))
            scores.append(favorable_score(self.estimator_, rows.X[scored[-1]], rows.groups[scored[-1]]))
        if self.folds:
            self.estimator_ = fit_copy(self._inner(), rows, generator)
        self._learn(rows._replace(X=None).take(np.concatenate(scored)), np.concatenate(scores))

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        return self._adjust(favorable_score(self.estimator_, X, groups), X, groups)

    def _coins(self, X: Any, groups: np.ndarray) -> np.ndarray:
        return toss(row_keys(X, self._seed), groups)
