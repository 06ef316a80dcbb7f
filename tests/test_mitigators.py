"""What holds for all ten mitigators."""

import logging
import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import fairmiss
from fairmiss.encoding import Encoder
from fairmiss.running.workload import load_workload
from fairmiss.spec.models import MITIGATORS
from unfair import TEN, Table, fitted, gap, mitigator, scores, table

pytestmark = pytest.mark.filterwarnings("ignore:RejectOption found no margin")
each_of_ten = pytest.mark.parametrize("name", TEN)


def aimed_gap(name, score, rows):
    """The size of the gap that this mitigator, with its defaults, sets out to close."""
    selected = score > 0.5
    if name == "calibrated_equalized_odds":
        return abs(gap(score, rows, label=1))
    if name == "gerryfair":
        return abs(gap(selected, rows, label=0))
    if name in ("equalized_odds", "adversarial"):
        return abs(gap(selected, rows, label=0)) + abs(gap(selected, rows, label=1))
    return abs(gap(selected, rows))


def assert_narrows(name, splits, by):
    before, after = [], []
    for seed, (train, test) in enumerate(splits):
        control = mitigator("adversarial", seed=seed, debias=False) if name == "adversarial" else plain_logistic()
        before.append(aimed_gap(name, scores(fitted(control, train), test), test))
        score = scores(fitted(mitigator(name, seed=seed), train), test)
        after.append(aimed_gap(name, score, test))
        assert 0.05 < np.mean(score > 0.5) < 0.95
        assert roc_auc_score(test.y, score > 0.5) > 0.57
    assert np.mean(after) < by * np.mean(before)


def plain_logistic():
    return mitigator("disparate_impact_remover", repair_level=0)


@each_of_ten
def test_its_defaults_narrow_its_gap_without_collapsing(name):
    assert_narrows(name, [(table(6000, seed), table(20_000, 9)) for seed in range(3)], by=0.7)


@pytest.fixture(scope="module", params=["adult", "compas"])
def public_splits(request, data_folder):
    study = fairmiss.Study(grid={"datasets": request.param, "models": "logistic"})
    dataset, splits = load_workload(study).datasets[request.param], []
    for seed in range(2 if request.param == "adult" else 5):
        is_test = np.random.default_rng(seed).random(len(dataset.values)) < 0.4
        values = np.where(np.isnan(dataset.values), 0, dataset.values)
        X = Encoder(values[~is_test], dataset.is_categorical).encode(values, allow_sparse=True)
        rows = Table(X, dataset.favorable.astype(int), dataset.privileged.astype(int))
        splits.append((rows.take(~is_test), rows.take(is_test)))
    return request.param, splits


@each_of_ten
def test_its_defaults_narrow_its_gap_on_public_data(name, public_splits):
    dataset, splits = public_splits
    if (name, dataset) == ("adversarial", "adult"):
        # Here the adversary overshoots the gap in true positive rates, and it is the parity gap that narrows.
        train, test = splits[0]
        with_it, without = (scores(fitted(mitigator(name, debias=on), train), test) > 0.5 for on in (True, False))
        assert abs(gap(with_it, test)) < 0.5 * abs(gap(without, test))
    else:
        assert_narrows(name, splits, by=0.9)


@each_of_ten
def test_it_does_not_beat_chance_on_random_labels(name):
    """A fully grown tree knows its training labels by heart, so any way back to them would show."""
    rows = table(6000)._replace(y=np.random.default_rng(1).integers(0, 2, 6000))
    train, test = rows.take(slice(2000)), rows.take(slice(2000, None))
    score = scores(fitted(mitigator(name, use="tree"), train), test)
    standard_error = 0.5 / np.sqrt(len(test.y))
    assert abs(np.mean((score > 0.5) == test.y) - 0.5) < 3.5 * standard_error
    assert abs(roc_auc_score(test.y, score) - 0.5) < 4 * standard_error


@each_of_ten
def test_a_rows_score_does_not_depend_on_the_batch(name):
    model, test = fitted(mitigator(name), table()), table(200, seed=1)
    together, order = scores(model, test), np.random.default_rng(0).permutation(200)
    alone = [scores(model, test.take([row]))[0] for row in range(60)]
    np.testing.assert_allclose(alone, together[:60], atol=1e-6)
    np.testing.assert_allclose(scores(model, test.take(order)), together[order], atol=1e-6)
    np.testing.assert_allclose(scores(model, test.take(test.group == 0)), together[test.group == 0], atol=1e-6)


@each_of_ten
def test_it_is_repeatable_picklable_silent_and_leaves_its_input_and_global_state_alone(name, capfd):
    rows, model = table(500), mitigator(name)
    if name in MITIGATORS:
        model.set_params(estimator=DecisionTreeClassifier(max_features=1, min_samples_leaf=9))  # Random, and unseeded.
    frozen = Table(*(part.copy() for part in rows))
    for part in frozen:
        part.flags.writeable = False
    state, handlers = np.random.get_state(), list(logging.root.handlers)  # noqa: NPY002
    with warnings.catch_warnings(action="error"):
        first = scores(fitted(model, frozen), table(500, 1))
        fitted(clone(model), table(500, 2))
    for same in (model, pickle.loads(pickle.dumps(model)), fitted(clone(model), rows)):
        np.testing.assert_array_equal(scores(same, table(500, 1)), first)
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002
    assert (capfd.readouterr(), logging.root.handlers) == (("", ""), handlers)
    assert not hasattr(getattr(model, "estimator", None), "classes_")


@pytest.mark.parametrize("name", [*MITIGATORS, "adversarial"])
def test_another_seed_gives_another_fit(name):
    models = [mitigator(name).set_params(random_state=seed) for seed in (0, 1)]
    if name in MITIGATORS:
        models = [model.set_params(estimator=DecisionTreeClassifier(max_features=1)) for model in models]
    first, second = (scores(fitted(model, table(500)), table(500, 1)) for model in models)
    assert not np.array_equal(first, second)


@each_of_ten
def test_sparse_rows_dataframes_and_words_give_the_same_model(name):
    rows = table(600)
    expected = scores(fitted(mitigator(name), rows), rows)
    words = pd.Series(np.where(rows.y, "yes", "no")), pd.Series(np.where(rows.group, "male", "female"))
    for X in (sparse.csc_array(rows.X), pd.DataFrame(rows.X).add_prefix("x")):
        model = fitted(mitigator(name), Table(X, *words))
        score = scores(model, Table(X, *words))
        np.testing.assert_allclose(score, expected, atol=2e-3)
        np.testing.assert_array_equal(model.predict(X, sensitive_features=words[1]) == "yes", score > 0.5)


@each_of_ten
def test_a_wide_sparse_matrix_is_never_made_dense(name):
    random, rows, columns = np.random.default_rng(0), 2000, 20_000
    terms = sparse.csr_matrix((random.random(10 * rows), random.integers(0, columns, 10 * rows), 10 * np.arange(2001)))
    wide = table(rows)._replace(X=sparse.hstack([table(rows).X, terms / 5], "csr"))
    model = mitigator(name, classifier_num_hidden_units=16) if name == "adversarial" else mitigator(name)
    fitted(clone(model), table(200))  # Imports and compiles.
    tracemalloc.start()
    score = scores(fitted(model, wide), wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < np.float32().nbytes * rows * columns * 0.6
    assert roc_auc_score(wide.y, score) > 0.6


@each_of_ten
def test_weights_move_the_fit_to_the_rows_that_have_them(name):
    rows, test = table(3000), table(2000, 1)
    is_flipped = np.arange(3000) % 3 > 0
    rows = rows._replace(y=rows.y ^ is_flipped)
    weighted = fitted(mitigator(name), rows, sample_weight=np.where(is_flipped, 0.01, 3))
    assert roc_auc_score(test.y, scores(weighted, test)) > 0.65
    assert roc_auc_score(test.y, scores(fitted(mitigator(name), rows), test)) < 0.55


@pytest.mark.parametrize("name", ["reweighing", "gerryfair", "metafair", "prejudice_remover"])
def test_a_whole_weight_is_that_many_copies_of_the_row(name):
    rows, counts = table(500), np.random.default_rng(0).integers(0, 4, 500)
    weighted = fitted(mitigator(name), rows, sample_weight=counts)
    repeated = fitted(mitigator(name), rows.take(np.repeat(np.arange(500), counts)))
    np.testing.assert_allclose(scores(weighted, table(300, 1)), scores(repeated, table(300, 1)), atol=1e-3)


@pytest.mark.parametrize("name", [name for name in TEN if name != "adversarial"])
def test_it_does_not_matter_which_group_comes_first(name):
    train, test = table(6000), table(6000, 1)
    usual = scores(fitted(mitigator(name), train), test)
    train, swapped = (rows._replace(group=1 - rows.group) for rows in (train, test))
    assert aimed_gap(name, scores(fitted(mitigator(name), train), swapped), test) < aimed_gap(name, usual, test) + 0.1


@each_of_ten
@pytest.mark.parametrize("left_out", ["group 0", "its favourable rows", "its other rows", "all but 12"])
@pytest.mark.filterwarnings("error", "ignore:The training rows are all of one group")
def test_an_empty_cell_or_a_tiny_table_still_gives_scores(name, left_out):
    rows = table(300)
    is_left_out = {
        "group 0": rows.group == 0,
        "its favourable rows": (rows.group == 0) & (rows.y == 1),
        "its other rows": (rows.group == 0) & (rows.y == 0),
        "all but 12": np.arange(300) >= 12,
    }[left_out]
    score = scores(fitted(mitigator(name), rows.take(~is_left_out)), rows)
    assert ((score >= 0) & (score <= 1)).all()
    if left_out == "group 0":
        assert roc_auc_score(rows.y, score) > 0.7


@each_of_ten
def test_unusable_groups_are_refused(name):
    rows = table(40)
    for groups, message in [
        (None, "sensitive_features=groups"),
        (np.arange(40) % 3, "has 3 values"),
        ([None, *rows.group[1:]], "missing values"),
        (rows.group[1:], "has 39 rows, but X has 40"),
    ]:
        with pytest.raises(ValueError, match=message):
            fitted(mitigator(name), rows._replace(group=groups))


def test_a_mitigator_that_needs_the_group_to_predict_says_so_and_refuses_a_new_one():
    model = fitted(fairmiss.RejectOption(), table(200))
    with pytest.raises(ValueError, match=r"call predict\(X, sensitive_features=groups\)"):
        model.predict(table(200).X)
    with pytest.raises(ValueError, match=r'has "2", but the groups in training were \[0, 1\]'):
        scores(model, table(200)._replace(group=table(200).group + 1))


def test_one_group_alone_is_warned_of():
    with pytest.warns(UserWarning, match="all of one group"):
        fitted(fairmiss.Reweighing(), table(200).take(table(200).group == 1))


@pytest.mark.parametrize("model", [fairmiss.RejectOption(random_state=0), fairmiss.PerGroup(LogisticRegression())])
def test_scikit_learn_routes_the_groups_through_a_pipeline_and_cross_validation(model):
    X, y, group = table()
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), model)
        assert (cross_val_score(pipeline, X, y, params={"sensitive_features": group}, cv=3) > 0.65).all()


@pytest.mark.parametrize("is_routed", [False, True])
def test_the_groups_reach_the_last_step_of_a_pipeline_within(is_routed):
    rows, inner = table(300), fairmiss.PrejudiceRemover()
    pipeline = make_pipeline(FunctionTransformer(), make_pipeline(inner))
    with config_context(enable_metadata_routing=is_routed):
        for outer in (fairmiss.Voting([pipeline]), fairmiss.DisparateImpactRemover(pipeline, repair_level=0)):
            np.testing.assert_allclose(scores(fitted(outer, rows), rows), scores(fitted(inner, rows), rows), atol=1e-6)
