"""Splitting, encoding, and a whole cell against the same work done with scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, confusion_matrix
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairmiss
from fairmiss.encoding import Encoder
from fairmiss.running.fitting import perform
from fairmiss.running.workload import Cell, Task, load_workload
from fairmiss.spec.grid import Split
from fairmiss.spec.imputers import IMPUTERS
from fairmiss.spec.models import Model
from fairmiss.stages.building import build
from fairmiss.stages.holes import draw_holes
from fairmiss.stages.splitting import choose_test_rows
from studies import loans


def workload_of(frame, imputer="mean", model=None, **options):
    grid = {"datasets": "d", "mechanisms": "MNAR", "rates": 0.4, "imputers": imputer, "models": "m"}
    roles = {"label": "decision", "favorable": "approved", "group": "sex", "privileged": "male"}
    dataset = {"data": frame, "incomplete": ["income", "job"], **roles, **options}
    return load_workload(fairmiss.Study(grid=grid, dataset={"d": dataset}, model={"m": model or {"use": "logistic"}}))


def record_of(workload):
    (record,) = perform(workload, Task([Cell("d", "MNAR", 0.4, next(iter(workload.imputers)), "m", 0)]))
    assert "failure" not in record, record
    return record


@pytest.mark.parametrize("seed", range(5))
def test_each_stratum_gives_its_share_of_test_rows_to_within_one(seed):
    frame = loans(503, seed)
    is_test = choose_test_rows(workload_of(frame).datasets["d"], Split(test_size=0.27), seed)
    counts = pd.Series(is_test).groupby([frame["decision"], frame["sex"]]).agg(["sum", "size"])
    assert (abs(counts["sum"] - 0.27 * counts["size"]) < 1).all()


def test_every_row_is_as_likely_to_be_a_test_row():
    dataset = workload_of(loans(23)).datasets["d"]
    shares = np.mean([choose_test_rows(dataset, Split(), seed) for seed in range(2000)], axis=0)
    assert abs(shares - 0.2).max() < 4.5 * np.sqrt(0.2 * 0.8 / 2000)


def test_a_trials_folds_partition_the_rows_and_keep_clusters_whole():
    frame = loans(900).assign(home=np.random.default_rng(0).integers(0, 300, 900))
    dataset = workload_of(frame, cluster="home").datasets["d"]
    folds = np.array([choose_test_rows(dataset, Split(folds=3), seed) for seed in range(6)])
    assert (folds[:3].sum(axis=0) == 1).all()
    assert (folds[3:].sum(axis=0) == 1).all()
    assert (folds[0] != folds[3]).any()
    assert abs(folds.mean(axis=1) - 1 / 3).max() < 0.03
    assert (pd.DataFrame(folds.T).groupby(frame["home"]).nunique() == 1).all().all()
    assert "home" not in dataset.features


def test_the_encoding_equals_scikit_learns_dense_or_sparse():
    random = np.random.default_rng(0)
    train, test = (np.column_stack([random.normal(5, 3, 300), random.integers(0, top, 300)]) for top in (20, 25))
    reference = make_column_transformer((StandardScaler(), [0]), (OneHotEncoder(handle_unknown="ignore"), [1]))
    expected = reference.fit(train).transform(test).toarray()
    encoder = Encoder(train, np.array([False, True]))
    assert sparse.issparse(encoder.encode(test, allow_sparse=True))
    np.testing.assert_allclose(encoder.encode(test, allow_sparse=True).toarray(), expected)
    np.testing.assert_allclose(encoder.encode(test), expected)


def test_a_column_that_was_constant_in_training_is_ignored():
    encoder = Encoder(np.array([[3.0, 1], [np.nextafter(3, 4), 1]]), np.array([False, True]))
    assert not encoder.encode(np.array([[1e9, 0], [3, 1], [0, 2]])).any()


@pytest.mark.parametrize(("imputer", "threshold"), [("mean", None), ("drop", 0.3)])
def test_a_cell_equals_a_scikit_learn_pipeline_on_the_same_split_and_holes(imputer, threshold):
    frame = loans(1500)
    frame.loc[::17, "age"] = np.nan
    exact = {"tol": 1e-10, "max_iter": 1000}
    workload = workload_of(frame, imputer, {"use": "logistic", "params": exact, "threshold": threshold})
    is_test = choose_test_rows(workload.datasets["d"], Split(), 0)
    holes = draw_holes(workload.plans["d"]["MNAR"], ~is_test, 0.4, 0)
    holed = frame.assign(**{name: frame[name].mask(rows) for name, rows in holes.items()})
    train = holed[~is_test].dropna() if imputer == "drop" else holed[~is_test]
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age", "income"]),
        (make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder(drop="if_binary")), ["job", "sex"]),
    )
    pipeline = make_pipeline(columns, LogisticRegression(**exact)).fit(train, train["decision"] == "approved")

    record = record_of(workload)
    assert record["train_rows"] == len(train)
    is_right = (pipeline.predict_proba(train)[:, 1] > (threshold or 0.5)) == (train["decision"] == "approved")
    assert record["train_accuracy"] == pytest.approx(is_right.mean())
    tests = {"original": frame[is_test], "amputed": holed[is_test], "complete_cases": holed[is_test].dropna()}
    for name, rows in tests.items():
        score, label = pipeline.predict_proba(rows)[:, 1], (rows["decision"] == "approved").to_numpy()
        assert record["tests"][name]["brier"] == pytest.approx(brier_score_loss(label, score), rel=1e-6)
        for counts, sex in zip(record["tests"][name]["confusion"], ("female", "male"), strict=True):
            group = (rows["sex"] == sex).to_numpy()
            tn, fp, fn, tp = confusion_matrix(label[group], score[group] > (threshold or 0.5)).ravel()
            assert counts == [tp, fp, fn, tn]


# These two leave the model nothing to see in the changed columns, or need another model.
@pytest.mark.parametrize("imputer", [name for name in IMPUTERS if name not in ("drop_column", "native")])
def test_nothing_is_learnt_from_test_rows(imputer):
    frame = loans(600)
    model = {"use": "adversarial", "params": {"num_epochs": 3}}
    workload = workload_of(frame, imputer, model)
    is_changed = choose_test_rows(workload.datasets["d"], Split(), 0) & (frame["sex"] == "male")
    other = frame.assign(income=frame["income"].mask(is_changed, 1e6), job=frame["job"].mask(is_changed, "acrobat"))
    before, after = record_of(workload), record_of(workload_of(other, imputer, model))
    assert before["train_accuracy"] == after["train_accuracy"]
    for name in ("original", "amputed"):
        women, men = zip(
            before["tests"][name]["group_calibration"], after["tests"][name]["group_calibration"], strict=True
        )
        assert women[0] == pytest.approx(women[1], abs=1e-7)
        assert men[0] != men[1]


def test_a_nested_estimator_gets_each_seeds_own_random_state():
    model = Model(use="sklearn.ensemble.AdaBoostClassifier", params={"estimator": LogisticRegression()})
    first, second, again = (build(model, seed).estimator.random_state for seed in (0, 1, 0))
    assert first == again != second
