"""missForest (Stekhoven and Bühlmann 2012): chained random forests."""

import math
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils._param_validation import Interval

from fairmiss.columnwise import observed_values
from fairmiss.estimators.constraints import COUNT, SEEDED, Constraints
from fairmiss.imputers.base import Imputer, Rows, filled_with, to_predict, typical_values
from fairmiss.imputers.trees import grow_forest, predict_forest

BUILT_IN = {"forest": {"class": "ForestImputer", "growth": "steep"}}
#: A level's mean counts this many rows of the overall mean, so that rare levels do not crowd the ends of the order.
_PRIOR_ROWS = 5
_POWER_STEPS = 20
#: Trying few columns costs much where one of them nearly gives the target.
_LEAST_TRIED = 20


class _Forest(NamedTuple):
    column: int
    trees: list[np.ndarray]
    #: For each categorical predictor, the rank of each of its levels. The last is for a level that is new.
    orders: dict[int, np.ndarray]
    #: The target's mean and standard deviation, or else its levels.
    centre: float = 0.0
    scale: float = 1.0
    levels: np.ndarray | None = None

    def predict(self, ranks: np.ndarray) -> np.ndarray:
        predictors = np.ascontiguousarray(_predictors(ranks, self.column, self.orders))
        if self.levels is None:
            return self.centre + self.scale * predict_forest(self.trees, predictors, 0).astype(float)
        return self.levels[predict_forest(self.trees, predictors, len(self.levels))]


class ForestImputer(Imputer):
    """Starts from means and modes, then predicts each incomplete column from the others by a random forest, in rounds.

    Rounds end after `max_iter`, or when the filled values change no less than in the round before, which is then the
    one kept. New rows go through its forests as many times. A leaf holds at least `min_samples_leaf` of the rows drawn.
    Each split tries the share `max_features` of the columns: by default 20 of them, or a third if that is more.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "n_estimators": COUNT,
        "max_iter": COUNT,
        "max_features": [Interval(Real, 0, 1, closed="right"), None],
        "min_samples_leaf": COUNT,
        **SEEDED,
    }

    def __init__(
        self,
        n_estimators: int = 100,
        max_iter: int = 10,
        max_features: float | None = None,
        min_samples_leaf: int = 3,
        random_state: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_iter = max_iter
        self.max_features = max_features
        self.min_samples_leaf = min_samples_leaf
        self.random_state = random_state

    def load_code(self) -> None:
        self.fit_transform([[0, 0], [1, np.nan]])

    def _learn(self, rows: Rows) -> list[np.ndarray]:
        self.seed_ = check_random_state(self.random_state).randint(2**31 - 1)
        self.statistics_ = typical_values(rows.values, self.is_categorical_)
        self.distinct_ = [np.unique(seen) for _, seen in observed_values(rows.values)]
        holes = np.isnan(rows.values)
        self.complete_ = np.flatnonzero(~holes.any(axis=0)).tolist()
        self.table_, targets = filled_with(rows.values, self.statistics_), to_predict(rows.values)
        self.forests_: list[_Forest] = []
        self.n_iter_, last_change = 0, np.full(2, np.inf)
        # With one incomplete column, a second round would repeat the first.
        while self.n_iter_ < (self.max_iter if len(targets) > 1 else 1):
            filled, ranks, forests = self.table_.copy(), self._ranks(self.table_), []
            for column in targets:
                seen = ~holes[:, column]
                forests.append(self._grow(column, ranks[seen], filled[seen, column]))
                self._refill(forests[-1], filled, ranks, holes[:, column])
            change = self._change(filled, forests)
            if (change >= last_change).all():
                break
            self.table_, self.forests_, self.n_iter_, last_change = filled, forests, self.n_iter_ + 1, change
        return [self.table_.copy()]

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        holes = np.isnan(rows.values)
        filled, forests = filled_with(rows.values, self.statistics_), list(self.forests_)
        if newly_holed := [column for column in self.complete_ if holes[:, column].any()]:
            training = self._ranks(self.table_)
            forests += [self._grow(column, training, self.table_[:, column]) for column in newly_holed]
        ranks, has_several = self._ranks(filled), holes.sum(axis=1) > 1
        for turn in range(max(self.n_iter_, 2)):
            for forest in forests:
                # A row with one hole has nothing to learn from a second round.
                self._refill(forest, filled, ranks, holes[:, forest.column] & (has_several | (turn == 0)))
        return [filled]

    def _refill(self, forest: _Forest, filled: np.ndarray, ranks: np.ndarray, holed: np.ndarray) -> None:
        if holed.any():
            filled[holed, forest.column] = forest.predict(ranks[holed])
            ranks[holed, forest.column] = self._rank(forest.column, filled[holed, forest.column])

    def _change(self, filled: np.ndarray, forests: list[_Forest]) -> np.ndarray:
        """From the last round: the numbers' squared moves in standard deviations, and how many categories changed."""
        change = np.zeros(2)
        for forest in forests:
            moves = (filled[:, forest.column] - self.table_[:, forest.column]) / forest.scale
            change += np.array([moves @ moves, 0] if forest.levels is None else [0, np.count_nonzero(moves)])
        return change

    def _ranks(self, filled: np.ndarray) -> np.ndarray:
        return np.column_stack([self._rank(column, cells) for column, cells in enumerate(filled.T)])

    def _rank(self, column: int, cells: np.ndarray) -> np.ndarray:
        """A category keeps its code. A number takes the rank of the nearest value seen in training."""
        distinct = self.distinct_[column]
        ranks = cells if self.is_categorical_[column] else np.searchsorted(distinct[:-1] + np.diff(distinct) / 2, cells)
        return ranks.astype(np.uint32)

    def _grow(self, column: int, ranks: np.ndarray, cells: np.ndarray) -> _Forest:
        if self.is_categorical_[column]:
            levels, target = np.unique(cells, return_inverse=True)
            forest, classes = _Forest(column, [], {}, levels=levels), len(levels)
        else:
            forest, classes = _Forest(column, [], {}, cells.mean(), cells.std() or 1.0), 0
            target = (cells - forest.centre) / forest.scale
        for other in np.flatnonzero(self.is_categorical_).tolist():
            if other != column:
                forest.orders[other] = _order_levels(ranks[:, other], target, classes)
        predictors = np.ascontiguousarray(_predictors(ranks, column, forest.orders).T)
        tried = math.ceil((self.max_features or 1 / 3) * len(predictors))
        tried = tried if self.max_features else max(tried, _LEAST_TRIED)
        random = np.random.default_rng([self.seed_, column])
        trees = grow_forest(predictors, target, classes, self.n_estimators, tried, self.min_samples_leaf, random)
        return forest._replace(trees=trees)


def _predictors(ranks: np.ndarray, column: int, orders: dict[int, np.ndarray]) -> np.ndarray:
    ranks = ranks.copy()
    for other, order in orders.items():
        ranks[:, other] = order.take(ranks[:, other], mode="clip")
    return np.delete(ranks, column, axis=1)


def _order_levels(codes: np.ndarray, target: np.ndarray, classes: int) -> np.ndarray:
    """Rank a predictor's levels by the target's mean, so that a cut in the order is a good split of the levels.

    For a categorical target, the mean is of the first principal component of the levels' class shares.
    """
    counts = np.bincount(codes, minlength=codes.max() + 2) + _PRIOR_ROWS
    if classes:
        crossed = sparse.csr_matrix((np.ones(len(codes)), (codes, target)), (len(counts), classes))
        shares, scores = np.bincount(target) / len(target), np.arange(classes, dtype=float)
        for _ in range(_POWER_STEPS):
            scores = crossed.T @ (crossed @ (scores - scores @ shares) / counts)
            scores = (scores - shares * scores.sum()) / (abs(scores).max() or 1)
        target = (scores - scores @ shares)[target]
    return np.argsort(np.argsort(np.bincount(codes, target, len(counts)) / counts, kind="stable"))
