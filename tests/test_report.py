"""The tables, and the page in a real browser."""

import re
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fairmiss
import fairmiss_analysis as fa
from pages import browser, open_page  # noqa: F401
from studies import command, loans

GAP = "statistical_parity_difference"


@pytest.fixture
def show(open_page, tmp_path):  # noqa: F811
    return lambda cube: open_page(fa.report(cube, tmp_path))


@pytest.fixture(scope="module")
def cube(loans_run):
    return fa.open_cube(loans_run / "cube.nc")


def number(value):
    return f"{value:.3f}".replace("-", "\u2212")


def test_the_command_reports_from_a_cube_alone(loans_run, cube, tmp_path):
    done = command("report", shutil.copy(loans_run / "cube.nc", tmp_path))
    assert done.returncode == 0, done.stderr
    majority = float(re.search(r"majority class ([\d.]+)", done.stdout)[1])
    assert majority == pytest.approx(loans()["decision"].value_counts(normalize=True).max(), abs=0.005)
    for name, function in (("effects", fa.effects), ("costs", fa.costs)):
        table = pd.read_csv(tmp_path / "tables" / f"{name}.csv")
        assert len(table.groupby(["metric", "inference"])) == 15 * 2
        written = table.query("metric == 'recall' and inference == 'dataset'").reset_index(drop=True)
        expected = function(cube, "recall", "dataset")
        pd.testing.assert_frame_equal(written.drop(columns="note"), expected.drop(columns="note"), check_dtype=False)


def test_what_is_not_a_cube_or_is_too_new_is_refused(cube, tmp_path):
    (tmp_path / "text.nc").write_text("words")
    xr.Dataset({"x": 1}).to_netcdf(tmp_path / "other.nc")
    cube.assign_attrs(format_version=2).to_netcdf(tmp_path / "newer.nc")
    for name, message in {
        "absent": "No such file",
        "text": "cannot read",
        "other": "not a fairmiss cube",
        "newer": "Upgrade",
    }.items():
        done = command("report", tmp_path / f"{name}.nc")
        assert done.returncode == 2
        assert message in done.stderr


def test_the_page_draws_the_cubes_numbers_for_whatever_is_picked(show, cube):
    page = show(cube)
    assert page.locator("figure").count() == 4
    assert page.locator("polygon.band").count() == 4 * 3 * 2
    page.select_option("[name=metric]", "recall")
    page.select_option("[name=test]", "amputed")
    part = cube.sel(model="adversarial", imputer="drop", test="amputed", mechanism="MAR", rate=0.5)
    for view, function, inference in (("value", fa.means, "population"), ("change", fa.costs, "dataset")):
        page.select_option("[name=show]", view)
        page.select_option("[name=inference]", inference)
        (row,) = function(part, "recall", inference).itertuples()
        expected = f"MAR at 50%: {number(row.estimate)} ({number(row.ci_low)} to {number(row.ci_high)})"
        assert expected in page.locator("figure").nth(2).locator("title").all_text_contents()

    effects = fa.effects(cube.sel(model="adversarial", imputer="knn", test="amputed"), "recall")
    effect = effects.query("mechanism == 'MAR_group_label' and term == 'slope'").iloc[0]
    cells = page.locator("#effects tbody tr").last.locator("td").all_text_contents()
    assert [cells[7].lstrip("+"), cells[8]] == [
        number(effect["estimate"]),
        f"± {effect['ci_high'] - effect['estimate']:.3f}",
    ]
    page.get_by_role("button", name="MCAR").click()
    assert page.locator("polygon.band").count() == 4 * 2 * 2


def test_every_metric_can_be_drawn_and_accuracy_has_the_majority_class(show, cube):
    page = show(cube)
    for metric in fa.METRICS:
        page.select_option("[name=metric]", metric)
        assert page.locator("polygon.band").count()
        assert ("majority class" in page.inner_text("#curves")) == (metric == "accuracy")


def test_one_cell_of_one_seed_claims_nothing(show, cube):
    page = show(cube.sel(mechanism="MAR", rate=0.5, imputer="drop", model="logistic", seed=0))
    assert "one seed gives no interval" in page.inner_text("#finding")
    assert (page.locator("figure").count(), page.locator("figure path").count(), page.locator(".band").count()) == (
        1,
        2,
        0,
    )


def test_a_cube_with_no_results_yet_is_reported_as_partial(show, cube):
    empty = cube * np.nan
    empty["status"], empty["baseline_status"] = cube["status"] * 0 + 2, cube["baseline_status"] * 0 + 2
    page = show(empty.assign_attrs(cube.attrs))
    assert "partial: 140 of 140 fits are pending" in page.inner_text("header")
    assert "no estimates" in page.inner_text("#curves")


def test_names_stay_text_and_failures_and_constant_models_are_shown(show, study_file, tmp_path, capsys):
    markup, formula = "</script><img src=x>[bold]{{7*7}}", "=1+1"
    extra = f"[model.'{markup}']\nuse = 'sklearn.dummy.DummyClassifier'\n[model.'{formula}']\nuse = 'odd_models.Broken'"
    cube = fairmiss.run(study_file(('["logistic"]', str([markup, formula])), extra=extra), tmp_path / "out")
    page = show(cube)
    assert page.locator("h3").all_text_contents() == [f"model: {markup}", f"model: {formula}"]
    assert f"{markup} is constant or nearly so in 6 of 6 fits" in page.inner_text("header")
    assert page.locator('figure path[fill="#fff"]').count() == 2
    assert "6 of 12 fits failed" in page.inner_text("header")
    assert "RuntimeError: never works" in page.inner_text("#failures")
    assert set(pd.read_csv(tmp_path / "tables" / "costs.csv")["model"]) == {markup, f"'{formula}"}
    fa.print_summary(cube)
    assert f"{markup} on loans" in capsys.readouterr().out


def test_a_tiny_group_and_points_with_few_seeds_are_flagged_and_the_sides_are_named(show, study_file, tmp_path):
    frame = loans(200).assign(sex=["female"] * 3 + ["male"] * 197)
    page = show(fairmiss.run(study_file(("seeds = 3", "seeds = 10"), frame=frame), tmp_path / "out"))
    assert "unprivileged test rows, and none in" in page.inner_text("header")
    assert "rest on fewer seeds" in page.inner_text("#gaps")
    assert 'Privileged: sex = "male" (197)' in page.inner_text("#caption")
    page.select_option("[name=metric]", "accuracy")
    assert page.locator("#gaps").is_hidden()
