"""`HistGradientBoostingClassifier`, with the same trees grown several times faster."""

from typing import Any, Self

import numpy as np
from scipy.special import expit, logit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import train_test_split
from sklearn.utils import check_random_state
from sklearn.utils.validation import validate_data

from fairmiss.models.boosted_trees.binning import find_cuts, to_bins
from fairmiss.models.boosted_trees.growing import MOST_LEAVES, Grower, Limits, Tree, add_predictions
from fairmiss.models.shortcuts import RELEASE, Compiled, is_plain_fit, learn_classes

BUILT_IN = {"boosted_trees": {"class": "BoostedTrees", "growth": "steep"}}
_UNDERSTOOD = {
    *("learning_rate", "max_iter", "max_leaf_nodes", "max_depth", "min_samples_leaf", "l2_regularization", "max_bins"),
    *("early_stopping", "validation_fraction", "n_iter_no_change", "tol", "random_state"),
}
_STOPS_EARLY_ABOVE = 10_000


class BoostedTrees(Compiled, HistGradientBoostingClassifier):
    """Compiled code fits two classes on an array of floats. Other input and rare settings go to the parent."""

    trees_: list[Tree] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._validate_params()
        self.trees_ = None
        is_usual = (self.max_leaf_nodes or np.inf) <= MOST_LEAVES and self.validation_fraction
        if not (is_usual and is_plain_fit(self, _UNDERSTOOD, X, y, sample_weight, takes_holes=True)):
            return super().fit(X, y, sample_weight)
        X, labels = X.astype(float, copy=False), learn_classes(self, X, y)
        weights = np.ones(len(X)) if sample_weight is None else np.array(sample_weight, float)
        seed = check_random_state(self.random_state).randint(np.iinfo(np.uint32).max, dtype="u8")
        train, held_out = np.arange(len(X)), np.arange(0)
        if self.early_stopping and (self.early_stopping != "auto" or len(X) > _STOPS_EARLY_ABOVE):
            train, held_out = train_test_split(
                train, test_size=self.validation_fraction, stratify=labels, random_state=seed
            )
        rows = np.concatenate([train, held_out])
        self.cuts_ = find_cuts(X, train, None if sample_weight is None else weights[train], self.max_bins, seed)
        bins = to_bins(X, self.cuts_).take(rows, axis=1)
        self.trees_ = self._boost(bins, labels[rows].astype(float), weights[rows], len(train))
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        if self.trees_ is None:
            return super().decision_function(X)
        bins = to_bins(validate_data(self, X, reset=False, dtype=float, ensure_all_finite=False), self.cuts_)
        scores, leaves = np.full(bins.shape[1], self.intercept_), np.empty(bins.shape[1], np.uint8)
        for tree in self.trees_:
            add_predictions(tree, bins, leaves, scores)
        return scores

    def predict_proba(self, X: Any) -> np.ndarray:
        chances = expit(self.decision_function(X)) if self.trees_ else None
        return super().predict_proba(X) if chances is None else np.column_stack([1 - chances, chances])

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[(self.decision_function(X) > 0).astype(int)] if self.trees_ else super().predict(X)

    @property
    def n_iter_(self) -> int:
        return len(self.trees_) if self.trees_ else super().n_iter_

    def _boost(self, bins: np.ndarray, labels: np.ndarray, weights: np.ndarray, rows: int) -> list[Tree]:
        """Trees are grown on the first `rows`, and stop when the loss of any others has not fallen for a while."""
        limits = Limits(
            self.max_leaf_nodes,
            self.max_depth or -1,
            self.min_samples_leaf,
            float(self.l2_regularization),
            RELEASE >= (1, 10),
        )
        grower = Grower.of(np.ascontiguousarray(bins[:, :rows]), np.isfinite(self.cuts_).sum(axis=1) + 1, limits)
        margin = 10 * np.finfo(float).eps
        self.intercept_ = logit(np.clip(np.average(labels[:rows], weights=weights[:rows]), margin, 1 - margin))
        scores, leaves = np.full(len(labels), self.intercept_), np.empty(len(labels), np.uint8)
        trees: list[Tree] = []
        losses, patience = [], self.n_iter_no_change
        while len(trees) < self.max_iter:
            if rows < len(labels):
                each = np.logaddexp(0, scores[rows:]) - labels[rows:] * scores[rows:]
                losses.append(each @ weights[rows:] / weights[rows:].sum())
                if len(losses) > patience and not min(losses[-patience:]) < losses[-patience - 1] - self.tol:
                    break
            trees.append(grower.grow(scores[:rows], labels, weights, self.max_bins + 1, self.learning_rate))
            add_predictions(trees[-1], bins, leaves, scores)
        return trees
