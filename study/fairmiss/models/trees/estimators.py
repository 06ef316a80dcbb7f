"""`DecisionTreeClassifier` and `RandomForestClassifier`, with the same trees grown several times faster."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from fairmiss.models.shortcuts import Compiled, is_plain_fit, learn_classes
from fairmiss.models.trees.growing import MOST_ROWS, MOST_WEIGHT, Grower, Limits
from fairmiss.models.trees.predicting import mean_share

BUILT_IN = {"tree": {"class": "Tree", "growth": "steep"}, "forest": {"class": "Forest", "growth": "steep"}}
_UNDERSTOOD = {"n_estimators", "max_depth", "min_samples_split", "min_samples_leaf", "max_features", "random_state"}
_SEEDS = 2**31 - 1


class _Trees(Compiled, BaseEstimator):
    """Compiled code fits two classes on an array of floats. Other input and rare settings go to scikit-learn."""

    trees_: list[np.ndarray] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._validate_params()
        self.trees_, weights = None, None if sample_weight is None else np.asarray(sample_weight, float)
        counts_rows = isinstance(self.min_samples_split, Integral) and isinstance(self.min_samples_leaf, Integral)
        if not (
            counts_rows and len(y) <= MOST_ROWS and is_plain_fit(self, _UNDERSTOOD, X, y, weights, takes_holes=True)
        ):
            return super().fit(X, y, sample_weight)
        labels = learn_classes(self, X, y)
        rows_to_split = max(self.min_samples_split, 2 * self.min_samples_leaf)
        limits = (self.max_depth or -1, rows_to_split, self.min_samples_leaf, self._columns_tried(X.shape[1]))
        grower = Grower.of(self._single(X), Limits(*map(int, limits)))
        self.trees_ = [grower.grow(labels, counts, seed) for counts, seed in self._samples(len(X), weights)]
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        if self.trees_ is None:
            return super().predict_proba(X)
        X = X.toarray() if sparse.issparse(X) else X
        shares = mean_share(self.trees_, self._single(X))
        return np.column_stack([1 - shares, shares])

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)] if self.trees_ else super().predict(X)

    def _columns_tried(self, columns: int) -> float:
        if isinstance(self.max_features, Integral):
            return int(self.max_features)
        named = {"sqrt": np.sqrt(columns), "log2": np.log2(columns), None: columns}
        return max(1, named[self.max_features] if self.max_features in named else self.max_features * columns)

    def _single(self, X: Any) -> np.ndarray:
        return validate_data(self, X, reset=False, dtype=np.float32, ensure_all_finite="allow-nan")

    def _samples(self, rows: int, weights: np.ndarray | None) -> Iterator[tuple[np.ndarray, int]]:
        """For each tree: each row's weight in whole units, and the seed of its draws of columns."""
        raise NotImplementedError


class Tree(_Trees, DecisionTreeClassifier):
    def _samples(self, rows: int, weights: np.ndarray | None) -> Iterator[tuple[np.ndarray, int]]:
        weights = np.ones(rows) if weights is None else weights
        # A unit that is a power of two changes no rounding, so whole weights stay exact. Others keep about 8 digits.
        counts = np.ceil(weights * 2.0 ** np.floor(np.log2(MOST_WEIGHT / weights.sum())))
        yield counts.astype(np.int64), check_random_state(self.random_state).randint(_SEEDS)


class Forest(_Trees, RandomForestClassifier):
    def _samples(self, rows: int, weights: np.ndarray | None) -> Iterator[tuple[np.ndarray, int]]:
        seeds, random = check_random_state(self.random_state), np.random.RandomState(0)
        for _ in range(self.n_estimators):
            random.seed(seed := seeds.randint(_SEEDS))
            drawn = random.choice(rows, rows, p=None if weights is None else weights / weights.sum())
            random.seed(seed)
            yield np.bincount(drawn, minlength=rows), random.randint(_SEEDS)
