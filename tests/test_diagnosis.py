"""The diagnosis: its statistics against theory and SciPy, and its verdicts where the truth is known."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import fairmiss
import fairmiss_analysis as fa
from fairmiss import Study, StudyError
from fairmiss.diagnosis.describing import describe_holes, histograms
from fairmiss.diagnosis.little import littles_test
from fairmiss.diagnosis.slicing import find_slices
from fairmiss.running.workload import load_workload
from fairmiss_analysis.diagnosis.dropping import dropping_effects
from fairmiss_analysis.diagnosis.findings import predictors_of
from studies import command, loans

DESIGNS = Path(__file__).parents[1] / "study" / "designs"
ROLES = {"label": "decision", "favorable": "approved", "group": "sex", "privileged": "male"}


def dataset_of(frame, **options):
    return load_workload(
        Study(grid={"datasets": "d", "models": "logistic"}, dataset={"d": {"data": frame, **ROLES, **options}})
    ).datasets["d"]


def test_with_one_incomplete_column_littles_statistic_is_the_between_groups_sum_of_squares():
    """Little (1988) gives this closed form for two columns."""
    random = np.random.default_rng(0)
    x = random.normal(size=300)
    is_hole = random.random(300) < 0.3 + 0.1 * (x > 0)
    between = sum(rows.sum() * (x[rows].mean() - x.mean()) ** 2 for rows in (is_hole, ~is_hole))
    found = littles_test(np.column_stack([x, np.where(is_hole, np.nan, x + random.normal(size=300))]))
    assert found == pytest.approx((between / x.var(), 1, stats.chi2.sf(between / x.var(), 1)), rel=1e-4)


def test_under_mcar_littles_p_values_are_uniform_and_under_mar_they_are_small():
    random, chances = np.random.default_rng(0), []
    for _ in range(150):
        table = random.normal(size=(200, 3)) + random.normal(size=(200, 1))
        chances.append(littles_test(np.where(random.random((200, 3)) < 0.2, np.nan, table)).p_value)
    assert stats.kstest(chances, "uniform").pvalue > 0.01
    table[table[:, 0] > 0.5, 1:] = np.nan
    assert littles_test(table).p_value < 1e-10


def test_the_holes_are_counted_and_regressed_as_by_hand():
    frame, random = loans(4000), np.random.default_rng(1)
    is_hole = random.random(4000) < np.where(frame["sex"] == "female", 0.4, 0.1)
    frame = frame.drop(columns="job").assign(income=frame["income"].mask(is_hole))
    dataset = dataset_of(frame)
    found = describe_holes(dataset, [np.isnan(dataset.values)])
    women, men = (int((is_hole & (frame["sex"] == sex)).sum()) for sex in ("female", "male"))
    assert found["columns"] == [{"column": "income", "unprivileged": women, "privileged": men}]
    assert [each["columns"] for each in found["patterns"]] == [[], ["income"]]
    terms = np.column_stack([frame["decision"] == "approved", stats.zscore(frame["age"]), frame["sex"] == "female"])
    plain = sm.Logit(is_hole, sm.add_constant(terms)).fit(disp=False)
    np.testing.assert_allclose(
        [each["odds_ratio"] for each in found["predictors"]], np.exp(plain.params[1:]), rtol=0.005
    )
    assert {each["column"] for each in found["shifts"][:2]} == {"sex", "the group"}


def test_a_small_level_and_one_column_among_many_are_named_as_predictors():
    frame, random = loans(3000), np.random.default_rng(1)
    noise = pd.DataFrame(random.normal(size=(3000, 70))).add_prefix("q")
    frame = frame.assign(race=random.choice(list("WBHN"), 3000, p=[0.6, 0.2, 0.16, 0.04]), weight=random.random(3000))
    frame["income"] = frame["income"].mask((frame["race"] == "N") | (random.random(3000) < 0.4 * frame["weight"]))
    dataset = dataset_of(frame.join(noise), group="race", privileged="W")
    found = predictors_of(describe_holes(dataset, [np.isnan(dataset.values)]))
    assert set(found.query("p_adjusted < 0.01")["term"]) == {"race = N", "weight, per SD"}


def test_the_shift_is_kolmogorov_and_smirnovs_distance_or_the_total_variation():
    values = np.random.default_rng(0).lognormal(size=500)
    shift = histograms("x", values, None, values < 2)
    assert shift["shift"] == pytest.approx(stats.ks_2samp(values, values[values < 2]).statistic)
    assert [sum(shift["before"]), sum(shift["after"])] == pytest.approx([1, 1], abs=1e-3)
    assert histograms("x", np.array([0, 0, 1, 2.0]), list("abc"), np.array([1, 0, 0, 1], bool))["shift"] == 0.25


def test_a_planted_slice_is_found_and_noise_seldom_gives_one():
    frame, random = loans(4000), np.random.default_rng(1)
    dataset, is_complete = dataset_of(frame), np.ones(4000, bool)
    chance = np.where((frame["age"] >= 50) & (frame["job"] == "driver"), 0.6, 0.1)
    (found,) = find_slices(dataset, 1.0 * (random.random(4000) < chance), is_complete)
    assert set(found["slice"].split(" and ")) == {"age at least 50", "job = driver"}
    assert found["error_rate_low"] < 0.6 < found["error_rate_high"]
    assert sum(bool(find_slices(dataset, 1.0 * (random.random(4000) < 0.2), is_complete)) for _ in range(60)) <= 6


def diagnosed(design, seeds, folder):
    study = Study.from_file(DESIGNS / f"{design}.toml")
    forest = {"params": study.models["forest"].params | {"n_estimators": 30}}
    study = study.with_tables(grid=dict(study.grid) | {"seeds": seeds}, model={"forest": forest})
    results = fairmiss.diagnose(study, folder, jobs=1, quiet=True)
    return results, dropping_effects(results).query("metric == 'accuracy'").set_index(["mechanism", "quantity"])


@pytest.mark.parametrize(("example", "is_harmed"), [("harm", True), ("mismeasurement", False)])
def test_the_clinic_examples_tell_harm_from_mismeasurement(example, is_harmed, tmp_path, open_page):
    results, effects = diagnosed(f"clinic_{example}", 12, tmp_path)
    effects = effects.loc["under_40"]
    assert effects.loc[["harm", "mismeasurement"], "clear"].tolist() == [is_harmed, True]
    # The best possible: 14% of labels are flipped; or 12% among 30% of the rows, and a coin for the rest.
    best = 0.86 if is_harmed else 0.3 * 0.88 + 0.7 * 0.5
    assert effects.loc["all rows", "estimate"] - effects.loc["harm", "estimate"] == pytest.approx(best, abs=0.03)
    assert effects.loc["complete cases", "estimate"] == pytest.approx(0.845, abs=0.04)
    page = open_page(fa.report(results, tmp_path))
    assert ("Dropping rows harms the model" in page.inner_text("#finding")) == is_harmed
    assert "overstates its accuracy" in page.inner_text("#finding")
    assert "rule out that values are missing not at random (MNAR)" in page.inner_text("#case-1")
    assert page.locator("#slices-1 tbody td").nth(1).inner_text() == "age below 40"
    assert page.locator(".histogram b").first.inner_text() in ("age", "the group")


def test_on_nhanes_complete_cases_understate_the_accuracy(data_folder, tmp_path):
    results, effects = diagnosed("nhanes", 4, tmp_path)
    assert json.loads(results.attrs["datasets"])["nhanes"]["rows"]["used"] == 9481
    assert effects.loc["under_40"].loc[["complete cases", "all rows"], "estimate"].tolist() == pytest.approx(
        [0.782, 0.841], abs=0.015
    )


def test_of_the_three_doctors_littles_test_sees_only_the_coin_under_40(tmp_path):
    results, _ = diagnosed("clinic_mechanisms", 3, tmp_path)
    cases = json.loads(results.attrs["cases"])
    assert [case["little"]["p_value"] < 0.01 for case in cases] == [False, True, False]
    assert [case["shifts"][0]["column"] for case in cases[1:]] in (["age", "pressure"], ["the group", "pressure"])


def test_a_tables_own_holes_through_the_command_which_leaves_a_grids_files_alone(study_file, tmp_path, open_page):
    markup = "<img src=x>$a^$"
    frame = loans()
    frame[markup] = np.where(frame["income"] > 55, np.nan, np.arange(1000) % 7)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "report.html").write_text("the grid's")
    done = command(
        "diagnose",
        study_file(('mechanisms = ["MCAR"]\nrates = [0.3]', ""), frame=frame),
        "--out",
        tmp_path / "out",
        "-j",
        1,
    )
    assert done.returncode == 0, done.stderr
    assert f"Dropping loses {(frame['income'] > 55).mean():.0%} of the rows" in done.stdout
    assert (tmp_path / "out" / "report.html").read_text() == "the grid's"
    page = open_page(tmp_path / "out" / "diagnosis.html")
    assert "Predictors: income" in page.inner_text(".randomness")
    assert markup in page.inner_text("#holes-1")
    assert "against keeping every row" in page.inner_text(".verdict")
    assert pd.read_csv(tmp_path / "out" / "tables" / "diagnosis_shifts.csv")["column"][0] == "income"


def test_with_no_complete_row_or_no_hole_it_says_so(study_file, tmp_path):
    frame, no_holes_added = loans(200), ('mechanisms = ["MCAR"]\nrates = [0.3]', "")
    with pytest.raises(StudyError, match="have no holes, and the grid adds none"):
        fairmiss.diagnose(study_file(no_holes_added, frame=frame), tmp_path)
    frame.loc[::2, "age"] = frame.loc[1::2, "job"] = None
    results = fairmiss.diagnose(study_file(no_holes_added, frame=frame), tmp_path, jobs=1, quiet=True)
    assert "Every row has a hole" in fa.report(results, tmp_path).read_text()
