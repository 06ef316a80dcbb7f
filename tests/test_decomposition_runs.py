"""The command `decompose`, on real workers, from a study file to its report."""

import json
import re
import shutil
import signal
from pathlib import Path

import distributed
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from sklearn.linear_model import LinearRegression

import fairmiss
import fairmiss_analysis as fa
from fairmiss.decomposition.running import Decomposition
from processes import Diary, started
from studies import command

ROOT = Path(__file__).parents[1]
HOSTILE = "<b>$x_</b>"
STUDY = f"""
[grid]
datasets   = ["classes", "numbers"]
mechanisms = ["theirs"]
rates      = [0, 0.8]
imputers   = ["mean", "drop"]
models     = ["{HOSTILE}"]
seeds      = 8

[split]
folds = 2

[mechanism.theirs]
use   = "MCAR"
where = {{ sex = "female" }}

[model."{HOSTILE}"]
use       = "logistic"
per_group = true

[decompose]
curve_shares = [0.1, 0.25, 0.8]
curve_seeds  = 4
clusters     = 2
""" + "".join(
    f"""
[dataset.{name}]
path       = "table.csv"
group      = "sex"
privileged = "male"
features   = ["income", "age"]
incomplete = ["income"]
{lines}
"""
    for name, lines in {
        "classes": 'label = "approved"\nfavorable = true\ntext = ["notes"]',
        "numbers": 'label = "score"\ntruth = "mean_score"',
    }.items()
)
NO_CURVES = "[decompose]\ncurve_shares = []"
POOLED = f"{HOSTILE} (pooled)"


def table(rows=2400):
    """Age counts for men and against women, so one model for both is biased. The noise in the score is 1."""
    random = np.random.default_rng(0)
    is_male, (income, age) = np.arange(rows) % 4 > 0, random.normal(size=(2, rows))
    mean = 2 * income + np.where(is_male, 2, -2) * age
    score, notes = random.normal(mean), random.choice(["new car loan", "house mortgage"], rows)
    columns = {"income": income, "age": age, "notes": notes, "score": score, "mean_score": mean, "approved": score > 0}
    return pd.DataFrame(columns | {"sex": np.where(is_male, "male", "female")})


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The folder of a finished run, and what it printed."""
    folder = tmp_path_factory.mktemp("decompose")
    table().to_csv(folder / "table.csv", index=False)
    (folder / "study.toml").write_text(STUDY, encoding="utf-8")
    run = command("decompose", folder / "study.toml", "--out", folder / "out", "--jobs", 2)
    assert run.returncode == 0, run.stderr
    return folder, run.stdout


@pytest.fixture(scope="module")
def results(finished):
    return xr.load_dataset(finished[0] / "out" / "decomposition.nc")


def test_the_plain_variables_are_those_of_theory(results):
    assert all(results[name].dims == ("dataset", "model", "group") for name in ("loss", "main_loss", "variance"))
    assert all(each.attrs["long_name"] for each in results.data_vars.values())
    numbers = results.sel(dataset="numbers")
    np.testing.assert_allclose(numbers["main_loss"] + numbers["variance"], numbers["loss"])
    np.testing.assert_allclose(numbers["noise"], 1, atol=0.2)
    # Pooled, age gets the weight 1, which is 3 off for women and 1 off for men.
    np.testing.assert_allclose(numbers["bias"].sel(model=POOLED), [9, 1], rtol=0.25)
    np.testing.assert_allclose(numbers["bias"].sel(model=HOSTILE), 0, atol=0.05)
    assert results["noise"].sel(dataset="classes").isnull().all()
    assert (results["flips"] >= 2 * results["variance"]).sel(dataset="classes").all()


def test_a_model_for_each_group_is_compared_with_its_pooled_twin(results, finished):
    assert results["pooled"].values.tolist() == [POOLED, ""]
    verdicts = results["verdict"].sel(model=POOLED, measure=results["leading_measure"])
    assert verdicts.values.tolist() == ["another model"] * 2
    assert "the unprivileged group's loss falls" in " ".join(finished[1].split())


def test_filled_holes_inflate_bias_and_dropped_rows_variance_for_their_group_alone(results):
    changes = results["inflation"].sel(dataset="numbers", model=HOSTILE, measure="squared_error", mechanism="theirs")
    filled = changes.sel(rate=0.8, imputer="mean", test="amputed", term="bias", statistic="estimate")
    # Four in five lose an income whose part in the score has the variance 4.
    assert filled.values[:2] == pytest.approx([0.8 * 4, 0], rel=0.25, abs=1e-3)
    dropped = changes.sel(rate=0.8, imputer="drop", test="original", term="variance", statistic="estimate")
    # Three weights fitted on n rows have the variance 3 / n, of which half shows. The women's 150 rows become 30.
    assert dropped.values[:2] == pytest.approx([1.5 / 30 - 1.5 / 150, 0], rel=0.7, abs=1e-3)
    assert not changes.sel(rate=0, term="loss").any()


def test_text_gives_topics_beside_the_clusters_of_the_columns(results):
    words = results["cluster_words"].sel(dataset="classes").values
    topics = [set(each.removeprefix("text with: ").split(", ")) for each in words if each.startswith("text")]
    assert sorted(topics, key=len) == [{"house", "mortgage"}, {"new", "car", "loan"}]
    # Each test row is in one cluster and one topic.
    assert (results["cluster_rows"].sum("cluster") == 2 * results["test_rows"]).sel(dataset="classes").all()


def test_the_plain_function_draws_the_same_rows_as_the_command(results):
    frame = table()
    plain = fairmiss.decompose_estimator(
        LinearRegression(),
        frame[["income", "age"]],
        frame["score"],
        sensitive_features=frame["sex"] == "male",
        refits=8,
        test_size=0.5,
        curve_shares=[],
    )
    # Ridge's penalty of 1 is slight beside 600 rows.
    np.testing.assert_allclose(plain["loss"][0, 0], results["loss"].sel(dataset="numbers", model=POOLED), rtol=0.005)


def test_the_report_leads_with_the_verdict_and_keeps_names_as_text(finished, open_page):
    out = finished[0] / "out"
    page = open_page(out / "decomposition.html")
    assert f"Another model: {POOLED} on classes." in page.locator("#finding strong").all_inner_texts()
    assert page.locator("b").count() == 0
    assert "Bias: up by as much as" in page.locator("#holes-of-2").inner_text()
    for name in ("terms_1", "curves_2", "clusters_1_1", "holes_2_1"):
        assert page.locator(f"#figure-decomposition_{name} img").evaluate("image => image.naturalWidth") > 0
    links = page.locator("a").evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert links and all((out / link).exists() for link in links)
    assert all(path.name.startswith("decomposition") for path in out.rglob("*.*"))


def test_a_part_can_be_reported_if_it_keeps_its_dimensions(results, tmp_path):
    (tmp_path / "figures").mkdir()
    stale, users = (tmp_path / "figures" / f"decomposition_{name}.pdf" for name in ("terms_2", "terms_edited"))
    stale.touch()
    users.touch()
    page = fa.report(results.sel(dataset=["numbers"], model=[HOSTILE]), tmp_path)
    assert users.exists() and not stale.exists()
    assert "on classes" not in page.read_text(encoding="utf-8")
    with pytest.raises(fa.CubeError, match="select with a list"):
        fa.report(results.sel(dataset="numbers"), tmp_path)


def test_a_new_target_needs_no_fit_and_another_resampling_is_refused(finished, results, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    study = folder / "study.toml"
    study.write_text(STUDY.replace("[decompose]", "[decompose]\ntarget_gap = 100"), encoding="utf-8")
    again = fairmiss.decompose(study, folder / "out", quiet=True)
    assert (folder / "out" / "decomposition.log").read_text(encoding="utf-8").rstrip().endswith("stored, 0 to do.")
    xr.testing.assert_equal(again["terms"], results["terms"])
    assert again["advice"].sel(dataset="numbers", measure="squared_error").str.contains("No more rows").all()
    study.write_text(STUDY.replace("[decompose]", "[decompose]\ntrain_share = 0.25"), encoding="utf-8")
    with pytest.raises(fairmiss.StudyError, match=r"train_share was 0\.5 and is now 0\.25"):
        fairmiss.decompose(study, folder / "out", quiet=True)


def test_a_study_that_is_stopped_goes_on_in_a_cluster_to_the_same_result(study_file, tmp_path):
    diary = Diary(tmp_path)
    study = study_file(
        ('["logistic"]', '["odd"]'), ("seeds = 3", "seeds = 12"), extra=diary.table(sleep=0.05) + NO_CURVES
    )
    with started("decompose", study, "--out", tmp_path / "out", "--jobs", 1) as run:
        diary.wait_for(3)
        run.send_signal(signal.SIGINT)
        errors = run.communicate(timeout=100)[1]
    assert run.returncode == 130, errors
    assert "cut short" in fa.report(tmp_path / "out" / "decomposition.nc").read_text(encoding="utf-8")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **loopback) as cluster:
        resumed = fairmiss.decompose(study, tmp_path / "out", scheduler=cluster.scheduler_address, quiet=True)
    fits = diary.fits
    xr.testing.assert_equal(resumed, fairmiss.decompose(study, tmp_path / "fresh", jobs=1, quiet=True))
    assert fits <= diary.fits - fits + 1


def test_a_model_that_always_fails_is_shown_and_the_other_is_judged(study_file, tmp_path):
    study = study_file(('["logistic"]', '["odd_models.Broken", "logistic"]'), extra=NO_CURVES)
    results = fairmiss.decompose(study, tmp_path / "out", jobs=1, quiet=True)
    assert results["loss"].notnull().all("group").values.tolist() == [[False, True]]
    assert json.loads(results.attrs["failures"])[0]["fits"] == 6
    assert "6 fits failed" in fa.report(results, tmp_path).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("edits", "extra", "message"),
    [
        ([("seeds = 3", "seeds = 1")], "", "one refit shows no variance"),
        ([], "[decompose]\ntarget = 0.1", 'Did you mean "target_gap"'),
        ([], "[decompose]\ncurve_shares = [500, 1000]", r"\[decompose\] curve_shares"),
        ([('"decision"\nfavorable = "approved"', '"age"'), ("logistic", "adversarial")], "", "needs classes"),
        ([('"decision"\nfavorable = "approved"', '"age"')], '[model.logistic]\nmitigator = "lfr"', "needs classes"),
        ([('"decision"\nfavorable = "approved"', '"age"'), ("logistic", "sklearn.svm.SVC")], "", "not a regressor"),
    ],
)
def test_bad_input_is_named(study_file, tmp_path, edits, extra, message):
    with pytest.raises(fairmiss.StudyError, match=message):
        fairmiss.decompose(study_file(*edits, extra=extra), tmp_path / "out", jobs=1, quiet=True)


@pytest.mark.parametrize(("name", "test_rows"), [("income", 0.2 * 48_842), ("text", 0.2 * 6172), ("rating", 0.4 * 649)])
def test_the_designs_load(data_folder, name, test_rows):
    step = Decomposition().first_step(fairmiss.Study.from_file(ROOT / "study" / "designs" / f"decompose_{name}.toml"))
    (dataset,) = step.workload.datasets.values()
    assert len(dataset.values) * step.study.split.test_size == pytest.approx(test_rows)
    assert (dataset.documents is not None, dataset.outcome is not None) == (name == "text", name == "rating")


def test_the_manuals_python_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (script,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "decomposition.md").read_text("utf-8"), re.DOTALL)
    exec(script, {})
    assert (tmp_path / "outputs" / "why" / "decomposition.html").exists()
