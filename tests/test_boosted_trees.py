"""The built-in `boosted_trees` grows scikit-learn's very trees."""

import pickle

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from fairmiss.boosted_trees.estimator import BINS_AS_WE_DO, BoostedTrees


def table(rows, seed):
    """Continuous, rounded, two-valued, rare and constant columns. The last 300 rows, for testing, have holes."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows + 300, random.integers(6, 12)))
    X[:, 1], X[:, 2], X[:, 3], X[:, 4], X[:, 5] = X[:, 1].round(2), X[:, 2].round(), X[:, 3] > 0, X[:, 4] > 2, 1
    y = np.where(X[:, 0] * X[:, 1] + X[:, 2] + X[:, 3] > random.logistic(size=len(X)), "yes", "no")
    X[rows:][random.random(X[rows:].shape) < 0.1] = np.nan
    return X, y


def both(X, y, rows, weights=None, **params):
    kinds = BoostedTrees, HistGradientBoostingClassifier
    ours, theirs = (kind(random_state=rows, **params).fit(X[:rows], y[:rows], sample_weight=weights) for kind in kinds)
    ours = pickle.loads(pickle.dumps(ours))
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    return ours


@pytest.mark.parametrize(
    ("rows", "params"),
    [
        (30, {}),
        (255 * 3, {"max_iter": 40}),
        (10_001, {"learning_rate": 0.5}),
        (200_100, {"max_iter": 1, "early_stopping": False}),
        (900, {"max_iter": 20, "max_depth": 3, "l2_regularization": 2, "min_samples_leaf": 1}),
        (900, {"max_iter": 10, "max_leaf_nodes": 128, "max_bins": 16, "min_samples_leaf": 3}),
        (900, {"early_stopping": True, "validation_fraction": 200, "n_iter_no_change": 3, "tol": 1e-3}),
    ],
)
def test_predictions_equal_scikit_learns(rows, params):
    assert bool(both(*table(rows, rows), rows, **params).trees_) == BINS_AS_WE_DO


@pytest.mark.parametrize("kind", ["counts", "shares"])
def test_so_do_those_with_weights(kind):
    random = np.random.default_rng(0)
    weights = random.poisson(size=1200) if kind == "counts" else random.exponential(size=1200)
    assert bool(both(*table(1200, 0), 1200, weights, early_stopping=True, max_bins=60).trees_) == BINS_AS_WE_DO


@pytest.mark.parametrize(
    ("rows", "params"), [(500, {}), (300, {"class_weight": "balanced"}), (300, {"max_leaf_nodes": None})]
)
def test_holes_in_training_and_rarer_settings_go_to_scikit_learn(rows, params):
    assert both(*table(300, 0), rows, max_iter=5, **params).trees_ is None
