"""The built-in `tree`, `forest` and `boosted_trees` grow scikit-learn's very trees."""

import pickle
import platform

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from fairmiss.models.boosted_trees.estimator import BoostedTrees
from fairmiss.models.shortcuts import IS_RECENT
from fairmiss.models.trees.estimators import Forest, Tree

pytestmark = pytest.mark.xfail(
    platform.machine() == "arm64", reason="scikit-learn's Arm Mac build rounds ties otherwise"
)
THEIRS = {BoostedTrees: HistGradientBoostingClassifier, Forest: RandomForestClassifier, Tree: DecisionTreeClassifier}


def table(rows, seed):
    """Continuous, rounded, two-valued, rare and constant columns. The last 300 rows, for testing, have holes."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows + 300, random.integers(6, 12)))
    X[:, 1], X[:, 2], X[:, 3], X[:, 4], X[:, 5] = X[:, 1].round(2), X[:, 2].round(), X[:, 3] > 0, X[:, 4] > 2, 1
    y = np.where(X[:, 0] * X[:, 1] + X[:, 2] + X[:, 3] > random.logistic(size=len(X)), "yes", "no")
    X[rows:][random.random(X[rows:].shape) < 0.1] = np.nan
    return X, y


def both(X, y, rows, weights=None, kind=BoostedTrees, **params):
    kinds = kind, THEIRS[kind]
    ours, theirs = (each(random_state=rows, **params).fit(X[:rows], y[:rows], sample_weight=weights) for each in kinds)
    ours = pickle.loads(pickle.dumps(ours))
    assert kind is not BoostedTrees or ours.n_iter_ == theirs.n_iter_
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-7)
    is_clear = abs(theirs.predict_proba(X)[:, 1] - 0.5) > 1e-7
    np.testing.assert_array_equal(ours.predict(X)[is_clear], theirs.predict(X)[is_clear])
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
def test_boosted_predictions_equal_scikit_learns(rows, params):
    assert bool(both(*table(rows, rows), rows, **params).trees_) == IS_RECENT


@pytest.mark.parametrize("kind", ["counts", "shares"])
def test_so_do_those_with_weights(kind):
    random = np.random.default_rng(0)
    weights = random.poisson(size=1200) if kind == "counts" else random.exponential(size=1200)
    assert bool(both(*table(1200, 0), 1200, weights, early_stopping=True, max_bins=60).trees_) == IS_RECENT


@pytest.mark.parametrize("seed", range(3))
def test_so_do_those_with_holes_in_training(seed):
    X, y = table(1500, seed)
    random = np.random.default_rng(seed)
    X[:, :5][random.random((len(X), 5)) < np.where(y == "yes", 0.3, 0.1)[:, None]] = np.nan
    weights = random.random(1500) if seed == 2 else None
    assert bool(both(X, y, 1500, weights, max_iter=25, max_bins=[255, 7, 30][seed]).trees_) == IS_RECENT


@pytest.mark.parametrize("params", [{"class_weight": "balanced"}, {"max_leaf_nodes": None}])
def test_rarer_settings_go_to_scikit_learn(params):
    assert both(*table(300, 0), 300, max_iter=5, **params).trees_ is None


@pytest.mark.parametrize("kind", [Tree, Forest])
@pytest.mark.parametrize(
    ("rows", "params"),
    [
        (12, {}),
        (5000, {}),
        (400, {"max_depth": 4, "max_features": 2}),
        (401, {"min_samples_leaf": 7, "max_features": 0.6}),
        (402, {"min_samples_split": 30, "max_features": "log2"}),
    ],
)
def test_trees_and_forests_equal_scikit_learns_even_where_values_nearly_tie(kind, rows, params):
    X, y = table(rows, rows)
    X[:, 0] *= 1e-5 if rows % 2 else 1
    trees = {"n_estimators": 5} if kind is Forest else {}
    for weights in (None, np.random.default_rng(0).poisson(2, rows)):
        assert bool(both(X, y, rows, weights, kind, **trees, **params).trees_) == IS_RECENT


@pytest.mark.parametrize("kind", [Tree, Forest])
def test_with_fractional_weights_they_are_equal_above_the_small_nodes_where_rounding_settles_ties(kind):
    weights, trees = np.random.default_rng(0).exponential(size=3000), {"n_estimators": 5} if kind is Forest else {}
    fitted = both(*table(3000, 1), 3000, weights, kind, max_depth=5, min_samples_leaf=40, **trees)
    assert bool(fitted.trees_) == IS_RECENT


def test_a_full_tree_learns_even_the_lightest_rows():
    X, y = table(500, 0)
    weights = 10.0 ** np.random.default_rng(0).uniform(-12, 3, 500)
    assert (Tree().fit(X[:500], y[:500], weights).predict(X[:500]) == y[:500]).all()


@pytest.mark.parametrize("kind", [Tree, Forest])
@pytest.mark.parametrize("seed", range(4))
def test_they_are_equal_with_holes_in_training(kind, seed):
    X, y = table(700, seed)
    X[:, :6][np.random.default_rng(seed).random((len(X), 6)) < np.where(y == "yes", 0.3, 0.1)[:, None]] = np.nan
    X[:, 5] *= np.nan if seed == 3 else 1
    params = {"min_samples_leaf": 1 + 2 * seed} | ({"n_estimators": 5} if kind is Forest else {})
    assert bool(both(X, y, 700, kind=kind, **params).trees_) == IS_RECENT


@pytest.mark.parametrize("kind", THEIRS)
def test_they_are_equal_on_one_hot_columns(kind):
    X, y = table(2000, 0)
    levels = np.random.default_rng(0).geometric(0.05, (len(X), 2)) + (y == "yes")[:, None]
    X = np.hstack([X, *(each[:, None] == np.arange(80) for each in levels.T)])
    params = {Forest: {"n_estimators": 5}, BoostedTrees: {"max_iter": 30}}.get(kind, {})
    assert bool(both(X, y, 2000, kind=kind, **params).trees_) == IS_RECENT


@pytest.mark.parametrize("kind", [Tree, Forest])
@pytest.mark.parametrize("params", [{"criterion": "entropy"}, {"min_samples_leaf": 0.1}])
def test_trees_and_forests_leave_rarer_settings_to_scikit_learn(kind, params):
    trees = {"n_estimators": 3} if kind is Forest else {}
    assert both(*table(60, 0), 60, kind=kind, **params, **trees).trees_ is None


@pytest.mark.parametrize("kind", [Tree, Forest])
def test_a_few_rows_whose_numbers_look_like_flags_get_the_same_predictions(kind):
    X, y = table(400, 0)
    model = both(X, y, 400, kind=kind)
    for rows in ([0], [1, 2], [3] * 40 + [4], [5] * 40 + [6], [400, 401]):
        np.testing.assert_array_equal(model.predict_proba(X[rows]), model.predict_proba(X)[rows])
