"""Levels and slices, imputation error, test mechanisms, mixtures and text."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, confusion_matrix
from sklearn.pipeline import make_pipeline

import fairmiss
from fairmiss import MAR, MCAR, MNAR, Mixture, Study, StudyError
from fairmiss.running.workload import Cell, Task, load_workload
from fairmiss.spec.grid import Split
from fairmiss.stages.holes import draw_holes, hole_probabilities
from fairmiss.stages.splitting import choose_test_rows
from studies import loans

FRAME = loans(1200)
ROLES = {"label": "decision", "favorable": "approved", "group": "sex", "privileged": "male"}
UNDER_40 = {"under 40": {"age": {"below": 40}}}


def study_of(slices=UNDER_40, **grid):
    groups = {"group": ["sex", "job"], "privileged": {"sex": "male", "job": ["clerk", "nurse"]}}
    grid = {"datasets": "d", "mechanisms": ["MCAR", "MNAR", "none"], "test_mechanisms": ["MNAR", "mixed"]} | grid
    return Study(
        grid={"rates": 0.4, "imputers": ["mean", "hot_deck"], "models": "logistic", "seeds": 2} | grid,
        dataset={
            "d": {
                "data": FRAME.assign(town=list("abc") * 400),
                **ROLES,
                **groups,
                "incomplete": ["income", "town"],
                "slices": slices,
            }
        },
        mechanism={"mixed": {"use": "mixture", "parts": ["MCAR", "young"]}, "young": MAR(on="age", shape="left")},
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("more")


@pytest.fixture(scope="module")
def cube(folder):
    fairmiss.run(study_of(), folder, jobs=1, quiet=True)
    return xr.load_dataset(folder / "cube.nc").sel(dataset="d", model="logistic", rate=0.4)


def test_levels_intersections_and_slices_count_the_right_rows(cube):
    test = FRAME[choose_test_rows(load_workload(study_of()).datasets["d"], Split(), 0)]
    counts = cube["level_confusion"].sel(mechanism="MNAR", imputer="mean", seed=0, test="amputed")
    for level, rows in {
        "job = nurse": "job == 'nurse'",
        "sex = female & job = driver": "sex == 'female' and job == 'driver'",
        "under 40": "age < 40",
    }.items():
        tp, fp, fn, tn = counts.sel(level=level).values
        assert [tp + fn, fp + tn] == test.query(rows)["decision"].value_counts().sort_index().tolist()
    assert cube["level_kind"].to_series().value_counts().to_dict() == {"level": 6, "intersection": 8, "slice": 1}
    privileged = (
        cube["level_confusion"].sel(level=["sex = male & job = clerk", "sex = male & job = nurse"]).sum("level")
    )
    xr.testing.assert_equal(privileged, cube["confusion"].sel(group="privileged", drop=True))


def test_imputation_error_by_hand(cube):
    workload = load_workload(study_of())
    dataset = workload.datasets["d"]
    is_test = choose_test_rows(dataset, Split(), 1)
    holes = draw_holes(workload.plans["d"]["MNAR"], ~is_test, 0.4, 1)
    found = cube.sel(mechanism="MNAR", imputer="mean", seed=1, group="privileged")
    income, town, counted = FRAME["income"], pd.Series(list("abc") * 400), is_test & dataset.privileged
    misses = (income[~is_test & ~holes["income"]].mean() - income[counted & holes["income"]]) / income[~is_test].std(
        ddof=0
    )
    assert found["imputation_rmse"].sel(column="income") == pytest.approx(np.sqrt((misses**2).mean()))
    assert found["imputation_mean_error"].sel(column="income") == pytest.approx(misses.mean())
    wrong = town[counted & holes["town"]] != town[~is_test & ~holes["town"]].mode()[0]
    np.testing.assert_allclose(found["imputation_error_rate"], [np.nan, wrong.mean()])


def test_test_mechanisms_score_one_fit_on_other_holes(cube):
    brier = cube["brier"].reset_coords(drop=True)
    assert cube["test"].values.tolist() == ["original", "amputed", "complete_cases", "MNAR", "mixed"]
    np.testing.assert_array_equal(brier.sel(mechanism="MNAR", test="MNAR"), brier.sel(mechanism="MNAR", test="amputed"))
    assert (brier.sel(mechanism="MCAR", test="MNAR") != brier.sel(mechanism="MCAR", test="amputed")).all()
    np.testing.assert_array_equal(
        brier.sel(mechanism="none", test="amputed"), cube["baseline_brier"].sel(test="original")
    )
    assert (brier.sel(mechanism="none", test="MNAR") > cube["baseline_brier"].sel(test="MNAR")).all()


def test_asking_for_more_later_gives_the_same_cube_and_asking_for_less_needs_no_fit(cube, folder, tmp_path, capsys):
    few = study_of(slices={}, test_mechanisms=[])
    small = fairmiss.run(few, tmp_path, jobs=1)
    xr.testing.assert_equal(small["brier"], fairmiss.run(few, folder, jobs=1)["brier"])
    assert "16 stored, 0 to do" in capsys.readouterr().err
    grown = fairmiss.run(study_of(), tmp_path, jobs=1).sel(dataset="d", model="logistic", rate=0.4)
    xr.testing.assert_equal(grown[["brier", "level_confusion"]], cube[["brier", "level_confusion"]])


def test_a_mixtures_chance_is_the_weighted_mean_of_its_parts_and_keeps_the_rate():
    where = {"job": "clerk"}
    parts = {"a": MAR(on="age", where=where), "b": MNAR(strength=3, where=where)}
    mixture = Mixture(parts=[MAR(on="age"), MNAR(strength=3)], weights=[1, 3], where=where)
    grid = {"datasets": "d", "mechanisms": ["a", "b", "both"], "rates": 0.3, "models": "logistic"}
    study = Study(
        grid=grid, dataset={"d": {"data": FRAME, **ROLES, "incomplete": "income"}}, mechanism=parts | {"both": mixture}
    )
    is_train = np.arange(len(FRAME)) % 4 > 0
    a, b, both = (
        hole_probabilities(plan, "income", is_train, 0.3) for plan in load_workload(study).plans["d"].values()
    )
    np.testing.assert_allclose(both, a / 4 + 3 * b / 4)
    assert both[is_train & (FRAME["job"] == "clerk")].mean() == pytest.approx(0.3)
    holed = fairmiss.ampute(loans(20_000), "income", Mixture(parts=[MCAR(), "MNAR"]), 0.3)
    assert holed["income"].isna().mean() == pytest.approx(0.3, abs=4 * np.sqrt(0.21 / 20_000))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"parts": ["MCAR"]}, "two or more parts"),
        ({"parts": ["MCAR", "MNAR"], "weights": [1]}, "2 parts and 1 weights"),
        ({"parts": ["MCAR", "MNRA"]}, 'Did you mean "MNAR"'),
        ({"parts": ["MNAR", MCAR(together=True)]}, "to the mixture itself"),
    ],
)
def test_a_mixture_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(StudyError, match=message):
        Mixture(**options)


@pytest.mark.parametrize("features", [["sex"], []])
def test_text_equals_scikit_learns_tf_idf_on_the_training_rows(features):
    random = np.random.default_rng(0)
    words = np.where((FRAME["decision"] == "approved") ^ (random.random(1200) < 0.2), "Steady income", "late payments")
    frame = FRAME.assign(
        note=[f"{text} ref{number}" for text, number in zip(words, random.integers(0, 900, 1200), strict=True)]
    )
    exact = {"tol": 1e-10, "max_iter": 1000}
    dataset = {"data": frame, **ROLES, "features": features, "text": "note"}
    workload = load_workload(
        Study(
            grid={"datasets": "d", "models": "logistic"}, dataset={"d": dataset}, model={"logistic": {"params": exact}}
        )
    )
    (record,) = workload.perform(Task([Cell("d", "", 0.0, "mean", "logistic", 0)]))
    frame = frame.assign(sex=1.0 * (frame["sex"] == "male"), decision=frame["decision"] == "approved")
    is_test = choose_test_rows(workload.datasets["d"], Split(), 0)
    pipeline = make_pipeline(
        make_column_transformer((TfidfVectorizer(), "note"), ("passthrough", features)), LogisticRegression(**exact)
    )
    scores = pipeline.fit(frame[~is_test], frame["decision"][~is_test]).predict_proba(frame[is_test])[:, 1]
    assert record["tests"]["original"]["brier"] == pytest.approx(
        brier_score_loss(frame["decision"][is_test], scores), rel=1e-6
    )
    assert (
        np.sum(record["tests"]["original"]["confusion"], axis=0).tolist()
        == confusion_matrix(frame["decision"][is_test], scores > 0.5).ravel()[[3, 1, 2, 0]].tolist()
    )
