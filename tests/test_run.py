"""Whole runs with real workers, and the cube that they write."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr
from sklearn.ensemble import ExtraTreesClassifier

import fairmiss
import fairmiss_analysis
from fairmiss.spec.models import MODELS
from studies import assert_same_numbers, command, loans

CELL = ("dataset", "mechanism", "rate", "imputer", "model", "seed")
ROLES = {"label": "decision", "favorable": "approved", "group": "sex", "privileged": "male", "incomplete": "income"}


@pytest.fixture(scope="module")
def cube(loans_run):
    return xr.load_dataset(loans_run / "cube.nc")


def test_the_cube_has_its_documented_shape(cube):
    for metric in fairmiss_analysis.METRICS:
        assert cube[metric].dims == (*CELL, "test")
    assert cube["confusion"].dims == (*CELL, "test", "group", "outcome")
    assert cube["group_roc_auc"].dims == cube["group_calibration"].dims == (*CELL, "test", "group")
    assert cube["realised_rate"].dims == ("dataset", "mechanism", "rate", "seed", "group")
    errors = {"imputation_rmse", "imputation_mean_error", "imputation_error_rate"}
    assert {cube[name].dims for name in errors} == {
        ("dataset", "mechanism", "rate", "imputer", "seed", "column", "group")
    }
    for name in set(cube.data_vars) - {"realised_rate", *errors}:
        if not name.startswith("baseline_"):
            assert cube[f"baseline_{name}"].dims == tuple(d for d in cube[name].dims if d not in ("mechanism", "rate"))
    assert cube["test"].values.tolist() == ["original", "amputed", "complete_cases"]
    assert cube["outcome"].values.tolist() == ["tp", "fp", "fn", "tn"]
    assert all(variable.attrs["long_name"] for variable in cube.variables.values())
    assert (cube["status"] == 0).all()
    assert (cube.attrs["format_version"], cube.attrs["test_train_ratio"]) == (1, 0.25)
    assert json.loads(cube.attrs["study"])["mechanism"]["MAR"]["strength"] == 1
    assert json.loads(cube.attrs["datasets"])["loans"]["rows"]["used"] == 1000
    assert json.loads(cube.attrs["versions"])["numpy"] == np.__version__


def test_what_the_cube_says_happened_adds_up(cube):
    rows = cube["confusion"].sum(["group", "outcome"])
    assert (rows.sel(test="original") == rows.sel(test="amputed")).all()
    assert (rows.sel(test="original") + cube["train_rows"].sel(imputer="knn") == 1000).all()
    half = cube.sel(rate=0.5)
    assert abs((rows.sel(rate=0.5, test="complete_cases") / 200).mean() - 0.5) < 0.04
    assert abs(half["train_rows"].sel(imputer="drop").mean() / 800 - 0.5) < 0.03
    unprivileged, privileged = half["realised_rate"].sel(mechanism="MAR").mean(["dataset", "seed"]).values
    assert np.log(unprivileged / (1 - unprivileged) * (1 - privileged) / privileged) == pytest.approx(2, abs=0.3)


def test_rate_zero_is_the_baseline(cube):
    assert (cube["confusion"].sel(rate=0) == cube["baseline_confusion"]).all()
    assert (cube["confusion"].sel(rate=0.5) != cube["baseline_confusion"]).any()


def test_a_cell_is_the_same_for_any_jobs_order_source_or_other_cells(cube):
    grid = {"datasets": "loans", "mechanisms": ["MNAR", "MAR"], "rates": [0.5, 0.1 + 0.1], "seeds": [4, 1, 77]}
    grid |= {"imputers": ["knn", "median", "drop"], "models": ["adversarial", "tree", "logistic"]}
    other = fairmiss.run(fairmiss.Study(grid=grid, dataset={"loans": {"data": loans(), **ROLES}}), jobs=1)
    assert_same_numbers(*xr.align(cube, other, join="inner"))
    assert xr.align(cube, other, join="inner")[0]["status"].size == 16


def test_every_model_works_after_each_kind_of_imputer_on_numbers_and_categories_with_holes_of_their_own():
    frame = loans(500)
    frame.loc[::9, "job"], frame.loc[::11, "age"] = None, np.nan
    models = {
        "forest": {"params": {"n_estimators": 20}},
        "boosted_trees": {"params": {"max_iter": 20}},
        "reference": {"use": "adversarial", "params": {"engine": "tensorflow"}},
        "instance": ExtraTreesClassifier(20, min_samples_leaf=3),
        "eager": {"use": "logistic", "threshold": 0.2},
    }
    names = list({**MODELS, **models, "sklearn.svm.LinearSVC": None})
    grid = {
        "datasets": "d",
        "mechanisms": "MNAR",
        "rates": 0.2,
        "imputers": ["drop", "weighted", "indicator", "knn"],
        "models": names,
        "seeds": 1,
    }
    dataset = {"d": {"data": frame, **ROLES, "incomplete": ["income", "job"]}}
    cube = fairmiss.run(fairmiss.Study(grid=grid, dataset=dataset, model=models)).squeeze()
    assert (cube["status"] == 0).all(), cube.attrs["failures"]
    assert cube.attrs["warnings"] == "[]"
    assert (cube["roc_auc"].sel(test="original").mean("imputer") > 0.5).all()
    assert (cube["train_accuracy"].drop_sel(model="eager") > frame["decision"].value_counts(normalize=True).max()).all()
    assert cube["brier"].isnull().any(["imputer", "test"]).values.tolist() == [name.endswith("SVC") for name in names]
    assert (cube["selection_rate"].sel(model="eager") > cube["selection_rate"].sel(model="logistic")).all()
    assert (cube["brier"].sel(model="eager") == cube["brier"].sel(model="logistic")).all()
    assert (cube["brier"].sel(model="mlp") != cube["brier"].sel(model="adversarial")).all()
    assert "tensorflow" in json.loads(cube.attrs["versions"])


def test_folds_without_holes_through_the_command_line(study_file, tmp_path):
    path = study_file(
        ('mechanisms = ["MCAR"]\nrates = [0.3]', ""), ("seeds = 3", "seeds = [0, 5]"), extra="[split]\nfolds = 3"
    )
    done = command("run", path, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    cube = xr.load_dataset(tmp_path / "outputs" / "loans" / "cube.nc")
    assert cube["trial"].values.tolist() == [0, 0, 0, 5, 5, 5]
    assert cube.attrs["test_train_ratio"] == 0.5
    assert (cube["confusion"].sel(test="original").groupby("trial").sum(...) == 1000).all()
    assert "adds no holes" in done.stdout


def test_a_worker_has_one_thread_and_models_cannot_spoil_each_others_input(study_file, tmp_path, cube):
    extra = f"[model.vandal]\nuse = 'odd_models.Odd'\nparams = {{ trick = 'scribble', diary = '{tmp_path / 'diary'}' }}"
    path = study_file(('["logistic"]', '["vandal", "logistic"]'), ('"mean"', '"drop"'), ("0.3", "0.2"), extra=extra)
    threads = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "8")
    assert command("run", path, "--out", tmp_path, "--jobs", 1, env=os.environ | threads).returncode == 0
    assert {line.split()[1] for line in (tmp_path / "diary").read_text().splitlines()} == {"1"}
    assert_same_numbers(*xr.align(cube, xr.load_dataset(tmp_path / "cube.nc"), join="inner"))


def loaded_by(script):
    report = "; import sys; print(*{name.partition('.')[0] for name in sys.modules})"
    return set(subprocess.check_output([sys.executable, "-c", script + report], text=True).split())


def test_analysis_needs_nothing_that_fits_models(loans_run, tmp_path):
    loaded = loaded_by(f"import fairmiss_analysis as fa; fa.report({str(loans_run / 'cube.nc')!r}, {str(tmp_path)!r})")
    assert "statsmodels" in loaded
    assert not loaded & {"fairmiss", "sklearn", "numba", "tensorflow"}


def test_fitting_loads_neither_tensorflow_nor_the_analysis():
    fit = "fairmiss.AdversarialDebiasing(debias=False).fit([[0], [1]], [0, 1])"
    loaded = loaded_by(f"import fairmiss, fairmiss.running.fitting; fairmiss.run; {fit}")
    assert "numba" in loaded
    assert not loaded & {"tensorflow", "aif360", "fairmiss_analysis"}


def test_help_loads_no_numerical_library():
    assert not loaded_by("import fairmiss.cli") & {"numpy", "pandas", "sklearn"}
