"""Every imputer in one real run, and the manual's page."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import fairmiss
from fairmiss.spec.imputers import IMPUTERS
from studies import write_study

PAGE = (Path(__file__).parents[1] / "docs" / "imputers.md").read_text(encoding="utf-8")
IMPORTED = ["zero", "sklearn.impute.KNNImputer", "sklearn.impute.IterativeImputer"]


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imputers")
    tables = re.search(r"```toml\n(.*?)```", PAGE, re.DOTALL)[1] + "[imputer.forest]\nparams = { n_estimators = 10 }"
    study = write_study(
        folder,
        ('["mean"]', json.dumps([*IMPUTERS, *IMPORTED])),
        ('["logistic"]', '["logistic", "tree"]'),
        ('["income"]', '["income", "job"]'),
        ("seeds = 3", "seeds = 1"),
        extra=tables,
    )
    return fairmiss.run(study, folder / "out", jobs=1, quiet=True).squeeze()


def test_every_imputer_runs_and_only_native_with_a_model_that_takes_no_holes_does_not_apply(cube):
    status = cube["status"].to_series()
    assert status[status != 0].to_dict() == {("native", "logistic"): 3}
    assert (cube["roc_auc"].sel(model="logistic", test="original").drop_sel(imputer="native") > 0.6).all()


def test_with_no_holes_one_fit_serves_every_imputer(cube):
    for name in ("baseline_fit_seconds", "baseline_brier"):
        assert (cube[name] == cube[name].sel(imputer="mean")).all()


def test_only_drop_and_weighted_lose_training_rows(cube):
    rows = cube["train_rows"].sel(model="tree").to_series()
    assert rows[rows < rows.max()].to_dict() == dict.fromkeys(["drop", "weighted"], pytest.approx(0.49 * 800, rel=0.15))


def test_a_filled_column_has_an_imputation_error_and_a_random_draw_has_twice_the_means_square(cube):
    squares = (cube["imputation_rmse"].sel(column="income") ** 2).mean("group").to_series()
    assert squares[squares.isna()].index.tolist() == ["drop_column", "native"]
    assert squares["hot_deck"] / squares["mean"] == pytest.approx(2, abs=0.8)
    assert squares["zero"] > 3 * squares["mean"] > 3 * squares["iterative"]


def test_the_page_lists_every_built_in_and_its_code_runs():
    table = PAGE[PAGE.index("| name |") : PAGE.index("```toml")]
    assert set(IMPUTERS) <= set(re.findall(r"`(\w+)`", table))
    made = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], made)
    assert len(made["for_training"]) == len(made["for_testing"]) == 5
    np.testing.assert_array_equal(made["weights"] == 0, made["holed"]["age"].isna())
