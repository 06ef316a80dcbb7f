import logging
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairmiss
from fairmiss import AdversarialDebiasing
from studies import loans


@pytest.fixture(scope="module")
def data():
    frame = loans(3000)
    X = pd.get_dummies(frame.drop(columns="decision"))
    X[["income", "age"]] = (X[["income", "age"]] - X[["income", "age"]].mean()) / X[["income", "age"]].std()
    return X, frame["decision"], frame["sex"]


BATCHES_DIFFER = {
    f"check_sample_weight_equivalence_on_{form}_data": "repeated rows fall into other batches"
    for form in ("dense", "sparse")
}


@parametrize_with_checks(
    [AdversarialDebiasing(debias=False, batch_size=16)], expected_failed_checks=lambda estimator: BATCHES_DIFFER
)
def test_it_follows_scikit_learns_conventions(estimator, check):
    check(estimator)


def test_dense_sparse_and_dataframe_input_give_the_same_model(data):
    X, y, sex = data
    forms = [X, X.to_numpy(float), np.asfortranarray(X.to_numpy(float)), sparse.csr_array(X.to_numpy(float))]
    forms.append(sparse.csc_matrix(forms[1]))
    model = AdversarialDebiasing(num_epochs=5, random_state=0)
    scores = [clone(model).fit(form, y, sensitive_features=sex).predict_proba(form) for form in forms]
    for other in scores[1:]:
        np.testing.assert_array_equal(other, scores[0])


@pytest.mark.parametrize("engine", ["numba", "tensorflow"])
def test_a_fit_is_repeatable_picklable_silent_and_leaves_global_state_alone(data, engine, capsys):
    X, y, sex = data
    state, handlers = np.random.get_state()[1].copy(), list(logging.root.handlers)  # noqa: NPY002
    model = AdversarialDebiasing(num_epochs=2, engine=engine, random_state=0).fit(X, y, sensitive_features=sex)
    scores = model.predict_proba(X)
    other = clone(model).set_params(random_state=1).fit(X, y, sensitive_features=sex)
    assert not np.allclose(other.predict_proba(X), scores)
    for same in (model, pickle.loads(pickle.dumps(model)), clone(model).fit(X, y, sensitive_features=sex)):
        np.testing.assert_array_equal(same.predict_proba(X), scores)
    assert capsys.readouterr().out == ""
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002
    assert logging.root.handlers == handlers


@pytest.mark.parametrize("engine", ["numba", "tensorflow"])
def test_it_learns_from_fewer_rows_than_a_batch(engine):
    X = np.random.default_rng(0).normal(size=(61, 2))
    model = AdversarialDebiasing(num_epochs=200, engine=engine, random_state=0)
    assert model.fit(X, X[:, 0] > 0, sensitive_features=X[:, 1] > 0).score(X, X[:, 0] > 0) > 0.9


def test_the_adversary_narrows_the_parity_gap(data):
    X, y, sex = data

    def gap(**params):
        approved = AdversarialDebiasing(**params).fit(X, y, sensitive_features=sex).predict(X) == "approved"
        return abs(approved[sex == "female"].mean() - approved[sex == "male"].mean())

    with_adversary, without = (
        np.mean([gap(debias=on, random_state=seed) for seed in range(8)]) for on in (True, False)
    )
    assert with_adversary < 0.7 * without


def test_a_rows_score_does_not_depend_on_its_batch(data):
    X, y, sex = data
    model = AdversarialDebiasing(num_epochs=2, random_state=0).fit(X, y, sensitive_features=sex)
    alone = [model.decision_function(X.iloc[[row]])[0] for row in range(131)]
    np.testing.assert_allclose(alone, model.decision_function(X)[:131], atol=1e-6)


@pytest.mark.parametrize(
    ("groups", "message"),
    [(None, "sensitive_features=groups"), ([0, 1, 2, 0], "has 3 values"), ([0, 1, np.nan, 0], "missing values")],
)
def test_unusable_groups_are_refused(groups, message):
    with pytest.raises(ValueError, match=message):
        AdversarialDebiasing().fit(np.eye(4), [0, 1, 0, 1], sensitive_features=groups)


def test_asking_for_tensorflow_without_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorflow", None)
    with pytest.raises(ImportError, match=r"pip install .*\[tensorflow\]"):
        AdversarialDebiasing(engine="tensorflow").fit(np.eye(2), [0, 1], sensitive_features=[0, 1])


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is moved by a Linux convention")
def test_compiled_code_is_cached_where_the_package_cannot_be_written_and_follows_its_source(tmp_path):
    package = tmp_path / "site" / "fairmiss"
    shutil.copytree(Path(fairmiss.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions do not bind root, but no one can make a folder where a file is.
    (package / "adversarial" / "__pycache__").touch()
    script = (
        "import numpy as np, fairmiss; from fairmiss.adversarial.training import _train;"
        "fairmiss.AdversarialDebiasing(debias=False).fit(np.eye(2), [0, 1]); print(len(_train.stats.cache_hits))"
    )

    def cache_hits(cache):
        environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
        environment |= {"PYTHONPATH": str(package.parent), "XDG_CACHE_HOME": str(cache)}
        return int(subprocess.check_output([sys.executable, "-c", script], env=environment))

    assert [cache_hits(tmp_path / "cache"), cache_hits(tmp_path / "cache")] == [0, 1]
    with (package / "adversarial" / "adam.py").open("a") as callee:
        callee.write("# changed\n")
    assert cache_hits(tmp_path / "cache") == 0
    assert cache_hits(package / "adversarial" / "__pycache__") == 0


def test_equal_weights_change_nothing(data):
    X, y, sex = data
    model = AdversarialDebiasing(num_epochs=2, random_state=0)
    plain = clone(model).fit(X, y, sensitive_features=sex).decision_function(X)
    weighted = model.fit(X, y, sensitive_features=sex, sample_weight=np.full(len(y), 0.25)).decision_function(X)
    np.testing.assert_array_equal(weighted, plain)


def test_neither_loss_sees_a_row_of_no_weight(data):
    X, y, sex = data
    weights, model = np.arange(len(y)) % 2, AdversarialDebiasing(num_epochs=2, random_state=0)
    honest = clone(model).fit(X, y, sensitive_features=sex, sample_weight=weights).decision_function(X)
    model.fit(
        X, y.where(weights > 0, "refused"), sensitive_features=sex.where(weights > 0, "male"), sample_weight=weights
    )
    np.testing.assert_array_equal(model.decision_function(X), honest)


@pytest.mark.parametrize("engine", ["numba", "tensorflow"])
def test_with_nothing_to_go_on_it_learns_the_weighted_share(engine):
    X, y = np.ones((512, 1)), np.arange(512) % 2
    model = AdversarialDebiasing(debias=False, num_epochs=30, engine=engine, random_state=0)
    assert model.fit(X, y, sample_weight=1 + 3 * y).predict_proba(X)[0, 1] == pytest.approx(0.8, abs=0.03)
