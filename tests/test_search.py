"""A whole search with real workers, its report in a real browser, and its snippets run as a grid."""

import json
import shutil
import signal
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fairmiss
import fairmiss_analysis as fa
from fairmiss.running.journal import open_journal
from fairmiss.search.running import Search
from fairmiss_analysis.ensembles import guidance
from processes import Diary, started
from studies import blocks, command, loans, write_study

ODD_NAME = "</script><b>$x$ & y"
# Added to a study file for `run`. With so heavy a penalty, the prejudice remover gives every row one answer.
SEARCH = f"""
[dataset."{ODD_NAME}"]
path = "holed.csv"
label = "decision"
favorable = "approved"
group = "income"
privileged = {{ at_least = 45 }}

[ensembles]
trials = 2
folds = 2
estimator = {{ use = "tree", params = {{ max_depth = 3 }} }}
mitigators = ["reweighing", "prejudice_remover", "equalized_odds", "calibrated_equalized_odds"]
settings = {{ prejudice_remover = [{{ eta = [1, 50] }}, {{ alpha = 1e30 }}] }}
bagging = 2
boosting = 2
passthrough = true
members = ["logistic", "shallow"]
ensemble_params = {{ stacking = {{ cv = 2 }} }}

[model.shallow]
use = "tree"
params = {{ max_depth = 2 }}
"""


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    """The study file, the output folder, which held a grid's files before, and what the command said."""
    folder = tmp_path_factory.mktemp("search")
    study = write_study(folder, ('["loans"]', f'["loans", "{ODD_NAME}"]'), extra=SEARCH, frame=loans(400))
    study.write_text(study.read_text().replace('group = "income"', 'group = "income"\nincomplete = "age"'))
    holed = loans(300, seed=1)
    holed.assign(age=holed["age"].mask(holed.index % 5 == 0)).to_csv(folder / "holed.csv", index=False)
    (folder / "out").mkdir()
    for name in ("cube.nc", "journal.sqlite", "report.html"):
        (folder / "out" / name).write_text("a grid's")
    done = command("ensembles", study, "--out", folder / "out", "--jobs", 1)
    assert done.returncode == 0, done.stderr
    return study, folder / "out", done


@pytest.fixture(scope="module")
def results(search):
    return xr.load_dataset(search[1] / "ensembles.nc")


def test_a_study_file_for_run_is_searched_and_a_grids_files_are_left_alone(search, results):
    _, out, done = search
    assert "does not use [grid] mechanisms, [grid] rates" in done.stderr
    assert "Ensembles alone steady fairness" in done.stdout
    assert {(out / name).read_text() for name in ("cube.nc", "journal.sqlite", "report.html")} == {"a grid's"}
    assert all(path.name.startswith("ensembles_") for path in [*out.glob("tables/*"), *out.glob("figures/*")])
    assert (results["status"] == 0).all()
    assert results["trial"].values.tolist() == [0, 0, 1, 1]
    assert all("long_name" in variable.attrs for variable in results.variables.values())
    assert (results[["fit_seconds", "fit_megabytes"]].mean().to_dataarray() > 0).all()
    levels = pd.read_csv(out / "tables" / "ensembles_scaled.csv").query("measure == 'f1'")
    assert (levels.groupby(["dataset", "statistic"])["scaled"].agg(["min", "max"]) == [0, 1]).all(axis=None)


def test_each_trial_tests_every_row_once_in_folds_stratified_by_label_and_group(results):
    frame, counts = loans(400), results["confusion"].sel(dataset="loans", setup="alone")
    favourable = counts.sel(outcome=["tp", "fn"]).sum("outcome")
    by_group = (frame["decision"] == "approved").groupby(frame["sex"])
    assert (favourable.groupby("trial").sum() == by_group.sum().to_numpy()).all()
    assert (abs(favourable - by_group.sum().to_numpy() / 2) <= 1).all()
    shares = by_group.mean()
    assert results["label_disparate_impact"].sel(dataset="loans") == pytest.approx(shares["female"] / shares["male"])


def test_the_manuals_python_runs(results, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("outputs/search").mkdir(parents=True)
    results.assign_coords(dataset=["compas", "titanic"]).to_netcdf("outputs/search/ensembles.nc")
    names = {}
    exec(*blocks("docs/ensembles.md", "python"), names)
    assert names["results"].sizes == results.sizes


def test_a_constant_candidate_has_perfect_parity_and_still_loses(results):
    constant = results.sel(candidate="prejudice_remover alpha=1e+30")
    assert (constant["candidate_statistical_parity_difference"] == 0).all()
    assert (constant["candidate_verdict"] == "nearly constant").all()
    assert results["winner"].sel(mitigation="in").str.startswith("prejudice_remover eta").all()
    assert not results["mitigator"].str.contains("alpha").any()
    alone = results["f1"].sel(setup="alone(pre)").values
    np.testing.assert_array_equal(alone, results["candidate_f1"].sel(candidate="reweighing").values)


def test_every_snippet_runs_in_a_grid_and_gives_the_searchs_own_counts(search, results, tmp_path):
    mine = results.sel(dataset="loans", seed=[0, 1])
    snippets = "\n".join(mine["snippet"].values)
    edits = ('["logistic"]', json.dumps(list(tomllib.loads(snippets)["model"]))), ("seeds = 3", "seeds = 1")
    edits += (('mechanisms = ["MCAR"]\nrates = [0.3]\n', ""),)
    study = write_study(tmp_path, *edits, extra=f"[split]\nfolds = 2\n{snippets}", frame=loans(400))
    cube = fairmiss.run(study, tmp_path / "out", jobs=1, quiet=True)
    np.testing.assert_array_equal(cube["baseline_confusion"].sel(test="original").squeeze(), mine["confusion"])


def test_a_finished_search_resumes_with_no_fits_and_refuses_a_changed_member(search, results, tmp_path):
    study, out, _ = search
    shutil.copytree(out, tmp_path / "out")
    xr.testing.assert_equal(fairmiss.ensembles(study, tmp_path / "out", quiet=True), results)
    changed = study.with_name("changed.toml")
    changed.write_text(study.read_text().replace("max_depth = 2", "max_depth = 4"))
    with pytest.raises(fairmiss.StudyError, match=r"(?s)\[ensembles\], in voting.*--redo-changed"):
        fairmiss.ensembles(changed, tmp_path / "out", quiet=True)


def test_an_extension_that_stops_in_step_1_keeps_the_earlier_results(search, results, tmp_path):
    study = fairmiss.Study.from_file(search[0])
    kind = Search()
    step = kind.first_step(study.with_tables(ensembles=study.ensembles.model_copy(update={"trials": 9})))
    with open_journal(Path(shutil.copy(search[1] / "ensembles.sqlite", tmp_path))) as journal:
        stopped = kind.assemble([step], journal)
    assert stopped.sizes["seed"] == 18
    pd.testing.assert_frame_equal(guidance(stopped), guidance(results))


def test_a_search_that_is_stopped_is_reported_as_unfinished_and_goes_on_on_a_cluster(tmp_path, open_page):
    from test_cluster import local_cluster

    diary = Diary(tmp_path)
    options = '[ensembles]\ntrials = 1\nestimator = "odd"\nmitigators = ["equalized_odds", "prejudice_remover"]\n'
    options += "settings.prejudice_remover.alpha = 1e30\nbagging = 2\nboosting = []\nvoting = false\nstacking = false\n"
    study, out = write_study(tmp_path, extra=diary.table(sleep=0.05) + options), tmp_path / "out"
    with started("ensembles", study, "--out", out, "--jobs", 1) as run:
        diary.wait_for(4)
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=60)
    assert run.returncode == 130
    stopped = xr.load_dataset(out / "ensembles.nc")
    page = open_page(fa.report(stopped, out))
    assert "The search is unfinished" in page.inner_text("header")

    with local_cluster(1) as cluster:
        finished = fairmiss.ensembles(study, out, scheduler=cluster.scheduler_address, quiet=True)
    was_done = stopped["candidate_status"] == 0
    assert was_done.any()
    xr.testing.assert_equal(finished["candidate_fit_seconds"].where(was_done), stopped["candidate_fit_seconds"])
    # The only candidate in the estimator is constant, so that stage has no winner.
    assert (finished["status"] == xr.where(finished["stage"] == "in", 3, 0)).all()


def ask(page, rows, impact, goal):
    page.fill("[name=rows]", str(rows))
    page.fill("[name=impact]", str(impact))
    page.select_option("[name=goal]", goal)
    return page.locator("#best h3 code").all_inner_texts()


def test_the_page_answers_as_the_guidance_table_does(search, results, open_page):
    page, table = open_page(search[1] / "ensembles.html"), guidance(results)
    assert page.locator("main b", has_text="$x$").count() == 0
    for disparity, impact, dataset in (("less unfair", 0.49, "loans"), ("very unfair", 3, ODD_NAME)):
        for goal in ("fairness", "stability", "f1", "time", "memory"):
            best = table.query(f"size == 'small' and disparity == '{disparity}' and goal == '{goal}'").head(3)
            assert ask(page, 7999, impact, goal) == best["setup"].tolist()
            assert ["tied" in title for title in page.locator("#best h3").all_inner_texts()] == best["tied"].tolist()
            snippets = results["snippet"].sel(dataset=dataset, setup=best["setup"].tolist()).values.tolist()
            assert page.locator("#best .snippet").all_text_contents() == snippets
        assert f"rests on {dataset}." in page.inner_text("#basis")
        assert "Only 1 dataset stands" in page.inner_text("#advice")

    ask(page, 100, 1, "f1")
    first = table.query("disparity == 'less unfair' and goal == 'f1'").iloc[0]
    shown = page.locator("#best .score span").first.inner_text().translate(str.maketrans("", "", "(,)")).split()
    decimals = len(shown[0].partition(".")[2])
    assert shown == [f"{first[name]:.{decimals}f}" for name in ("raw", "raw_ci_low", "raw_ci_high")]
    page.locator("#best button").first.click()
    assert page.evaluate("getSelection().toString()").startswith("# Add")


def test_the_page_owns_up_to_a_quadrant_with_no_data_and_to_bad_answers(search, results, open_page):
    page = open_page(search[1] / "ensembles.html")
    everywhere = guidance(results).query("size == 'any' and goal == 'f1'")
    assert ask(page, 8000, 0.8, "f1") == everywhere["setup"].head(3).tolist()
    assert "No dataset here is like yours" in page.inner_text("#advice")
    assert ask(page, -5, 0.8, "f1") == []
    assert "Give a whole number of rows" in page.inner_text("#advice")
