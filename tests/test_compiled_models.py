"""The built-in `logistic`, `knn` and `svm` give scikit-learn's answers."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from fairmiss.models.logistic import Logistic
from fairmiss.models.neighbours import Neighbours
from fairmiss.models.shortcuts import IS_RECENT
from fairmiss.models.svm import SupportVectors

FORMS = pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])


def table(rows, seed=0, numbers=4):
    """Numbers and a one-hot category. 200 more rows are for testing."""
    random = np.random.default_rng(seed)
    X = np.hstack([random.normal(size=(rows + 200, numbers)), np.eye(9)[random.integers(9, size=rows + 200)]])
    y = np.where(X[:, 0] * X[:, 1] + X[:, 2] + X[:, -1] > random.logistic(size=len(X)), "yes", "no")
    return X[:rows], y[:rows], X[rows:]


def both(ours, theirs, *training, **params):
    return pickle.loads(pickle.dumps(ours(**params).fit(*training))), theirs(**params).fit(*training)


@FORMS
@pytest.mark.parametrize(("rows", "params"), [(20, {}), (12_000, {}), (500, {"C": 0.01}), (500, {"tol": 1e-2})])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_logistic_takes_scikit_learns_steps(form, rows, params, is_weighted, monkeypatch):
    X, y, test = table(rows, rows)
    training = form(X), y, np.random.default_rng(0).poisson(1.5, rows) * 0.7 if is_weighted else None
    theirs = LogisticRegression(**params).fit(*training)
    if IS_RECENT:
        monkeypatch.setattr(LogisticRegression, "fit", None)
    ours = Logistic(**params).fit(*training)
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_allclose(ours.predict_proba(test), theirs.predict_proba(test), atol=1e-7)
    np.testing.assert_array_equal(ours.predict(test), theirs.predict(test))


def test_logistic_survives_unscaled_columns_and_warns_when_it_does_not_converge():
    X, y, test = table(300)
    ours, theirs = both(Logistic, LogisticRegression, X * 1e4, y, max_iter=1000)
    np.testing.assert_allclose(ours.predict_proba(test * 1e4), theirs.predict_proba(test * 1e4), atol=5e-3)
    with pytest.warns(ConvergenceWarning):
        Logistic(max_iter=2).fit(X, y)


@FORMS
@pytest.mark.parametrize(("rows", "neighbours", "shift"), [(7, 7, 0), (1300, 5, 0), (600, 4, 1e5), (600, 100, 0)])
def test_neighbours_are_scikit_learns(form, rows, neighbours, shift):
    X, y, test = table(rows, rows)
    X[:, 0], test[:, 0] = X[:, 0] + shift, test[:, 0] + shift
    ours, theirs = both(Neighbours, KNeighborsClassifier, form(X), y, n_neighbors=neighbours)
    assert bool(ours.points_) == IS_RECENT
    np.testing.assert_allclose(ours.predict_proba(form(test)), theirs.predict_proba(test), atol=1e-12)
    np.testing.assert_array_equal(ours.predict(test), theirs.predict(test))


@pytest.mark.skipif(not IS_RECENT, reason="scikit-learn settles the ties")
def test_of_equally_near_rows_the_earlier_are_taken():
    X, y = np.tile(np.eye(8), (100, 1)), np.arange(800) < 8 * 3
    assert Neighbours().fit(X, y).predict_proba(np.eye(8))[:, 1].tolist() == [0.6] * 8


@FORMS
@pytest.mark.parametrize(
    ("rows", "params"),
    [
        (6, {}),
        (2500, {}),
        (400, {"C": 0.001}),
        (400, {"C": 20, "cache_size": 0.001}),
        (400, {"gamma": "auto", "tol": 1e-4}),
        (400, {"gamma": 3.0}),
    ],
)
def test_margins_are_libsvms_to_within_the_tolerance(form, rows, params):
    X, y, test = table(rows, rows)
    for weights in (None, np.random.default_rng(0).poisson(2, rows) / 2):
        ours, theirs = both(SupportVectors, SVC, form(X), y, weights, **params)
        assert bool(ours.points_) == IS_RECENT
        margins = theirs.decision_function(form(test))
        np.testing.assert_allclose(ours.decision_function(form(test)), margins, atol=5 * ours.tol)
        is_clear = abs(margins) > 5 * ours.tol
        np.testing.assert_array_equal(ours.predict(form(test))[is_clear], theirs.predict(form(test))[is_clear])


def test_rows_that_are_alike_but_for_their_label_do_not_stall_the_solver():
    random = np.random.default_rng(0)
    levels = random.integers(6, size=600)
    ours, theirs = both(SupportVectors, SVC, np.eye(6)[levels], random.random(600) < (levels + 1) / 7)
    assert bool(ours.points_) == IS_RECENT
    np.testing.assert_allclose(ours.decision_function(np.eye(6)), theirs.decision_function(np.eye(6)), atol=5e-3)


@pytest.mark.parametrize(
    ("ours", "theirs", "params"),
    [
        (Logistic, LogisticRegression, {"class_weight": "balanced"}),
        (Neighbours, KNeighborsClassifier, {"weights": "distance"}),
        (SupportVectors, SVC, {"kernel": "linear"}),
    ],
)
def test_rarer_settings_go_to_scikit_learn(ours, theirs, params):
    X, y, test = table(200)
    method = "decision_function" if theirs is SVC else "predict_proba"
    np.testing.assert_array_equal(*(getattr(each, method)(test) for each in both(ours, theirs, X, y, **params)))
