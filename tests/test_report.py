"""A grid's report: its files, and its page in a real browser."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import fairmiss
import fairmiss_analysis as fa
from cubes import GAP, row
from fairmiss_analysis.reporting.cautions import causes
from fairmiss_analysis.reporting.overview import Overview
from studies import command, loans, write_study

MARKUP, FORMULA = "</script><img src=x>[bold]{{7*7}}$a^$", "=1+1"
FIGURES = ["audit", "curves", "effects", "groups", "heatmap", "seeds", "tradeoff"]


@pytest.fixture(scope="module")
def cube(loans_run):
    return fa.open_cube(loans_run / "cube.nc")


@pytest.fixture(scope="module")
def reported(loans_run, tmp_path_factory):
    """The folder that the command wrote from a cube alone, and what it printed."""
    folder = tmp_path_factory.mktemp("reported")
    done = command("report", shutil.copy(loans_run / "cube.nc", folder), "--model", "logistic")
    assert (done.returncode, done.stderr) == (0, "")
    return folder, done.stdout


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """A study with odd names, failures, a constant model, an imputer that does not apply, and a tiny group."""
    folder = tmp_path_factory.mktemp("troubled")
    frame = loans(200).assign(sex=["female"] * 3 + ["male"] * 196 + [None], age=lambda x: x["age"].astype(object))
    frame.loc[:1, "age"], frame["leak"] = "?", frame["decision"].str[0]
    frame.loc[frame["job"].eq("nurse").idxmax(), "job"] = "Nurse"
    extra = f"""slices = {{ "over 30" = {{ age = {{ above = 30 }} }} }}
[model.'{MARKUP}']
use = 'sklearn.dummy.DummyClassifier'
[model.'{FORMULA}']
use = 'odd_models.Broken'"""
    edits = [
        ('["logistic"]', str([MARKUP, FORMULA])),
        ('["mean"]', '["mean", "native"]'),
        ("seeds = 3", 'seeds = 6\ntest_mechanisms = ["MNAR"]'),
    ]
    cube = fairmiss.run(write_study(folder, *edits, extra=extra, frame=frame), folder / "out", jobs=1, quiet=True)
    return cube, fa.report(cube, folder / "out")


def pick(page, **choices):
    for name, value in choices.items():
        page.select_option(f"[name={name}]", value)


def numbers(text):
    """Each number in a text, to within its rounding."""
    found = re.findall(r"[-+]?\d+\.\d+", text.replace("\u2212", "-"))
    return [pytest.approx(float(each), abs=0.51 * 10 ** -len(each.split(".")[1])) for each in found]


def interval(found):
    return [found.estimate, found.ci_low, found.ci_high]


def tooltip(page, selector, start):
    (text,) = (each for each in page.locator(f"{selector} title").all_text_contents() if each.startswith(start))
    return numbers(text)


def cells(page, table, position):
    return page.locator(f"#{table} tbody tr").nth(position).locator("td").all_inner_texts()


def test_the_command_reports_from_a_cube_alone(reported, cube):
    folder, printed = reported
    majority = float(re.search(r"majority class ([\d.]+)", printed)[1])
    assert majority == pytest.approx(loans()["decision"].value_counts(normalize=True).max(), abs=0.005)
    for name, function in (("effects", fa.effects), ("costs", fa.costs)):
        table = pd.read_csv(folder / "tables" / f"{name}.csv")
        assert len(table.groupby(["metric", "inference"])) == 15 * 2
        written = table.query("metric == 'recall' and inference == 'dataset'").reset_index(drop=True)
        expected = function(cube, "recall", "dataset")
        pd.testing.assert_frame_equal(written.drop(columns="note"), expected.drop(columns="note"), check_dtype=False)

    latex = (folder / "tables" / "effects.tex").read_text().replace("$-$", "-")
    effect = row(
        fa.effects(cube, GAP), model="logistic", test="original", imputer="drop", mechanism="MAR", term="slope"
    )
    assert interval(effect) == numbers(re.search(r"drop & MAR & .*", latex)[0])[3:]
    assert "model logistic" in latex


def test_every_file_that_the_page_names_is_there_and_no_other(reported):
    folder, _ = reported
    linked = set(re.findall(r'href="((?:figures|tables)/.*?)"', (folder / "report.html").read_text(encoding="utf-8")))
    assert linked == {each.relative_to(folder).as_posix() for each in folder.glob("*/*")}
    for name in FIGURES:
        pdf = (folder / "figures" / f"{name}.pdf").read_bytes()
        assert float(re.search(rb"MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(3.3 * 72)
        assert b"/Type3" not in pdf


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
        with pytest.raises(fa.CubeError, match=message):
            fa.report(tmp_path / f"{name}.nc")
    done = command("report", tmp_path / "newer.nc")
    assert (done.returncode, "Upgrade" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_the_page_draws_the_cubes_numbers_for_whatever_is_picked(open_page, reported, cube):
    page = open_page(reported[0] / "report.html")
    assert page.locator("#curves polygon.band").count() == 2 * 3 * 2
    pick(page, metric="recall", test="amputed", model="adversarial")
    part, drop = cube.sel(model="adversarial", test="amputed"), "figure:first-child"
    cell = {"imputer": "drop", "mechanism": "MAR", "rate": 0.5}
    for show, function, inference in (("change", fa.costs, "dataset"), ("value", fa.means, "population")):
        pick(page, show=show, inference=inference)
        assert interval(row(function(part, "recall", inference), **cell)) == tooltip(
            page, f"#curves {drop}", "MAR at 50%"
        )

    effect = row(fa.effects(part, "recall"), imputer="drop", mechanism="MAR", term="mean_change")
    assert interval(effect) == tooltip(page, f"#forest {drop}", "MAR:")
    assert interval(effect) == numbers(cells(page, "heatmap", 0)[2])
    audit = row(fa.mismeasurement(cube, "recall"), model="adversarial", **cell)
    assert [audit.harm, audit.harm_low, audit.harm_high, *interval(audit)] == tooltip(page, f"#audit {drop}", "MAR:")
    women = row(fa.group_rates(part), group="unprivileged", **cell)
    assert interval(women) == tooltip(page, f"#groups {drop}", "unprivileged, MAR:")
    assert list(part["recall"].sel(cell).quantile([0, 0.25, 0.5, 0.75, 1]).values) == tooltip(
        page, f"#spread {drop}", "MAR:"
    )

    pick(page, under="MAR", mechanism="MAR", imputer="drop")
    best = next(fa.ranking(part.sel(mechanism="MAR"), "recall").itertuples())
    assert (cells(page, "ranking", 0)[1], numbers(cells(page, "ranking", 0)[2])) == (best.imputer, interval(best))
    worst = row(fa.level_rates(part), worst=True, **cell)
    assert (worst.level in page.inner_text("#worst"), numbers(page.inner_text("#worst"))) == (True, interval(worst))
    assert interval(row(fa.imputation_errors(cube), **cell)) == numbers(cells(page, "imputation", 0)[5])
    share = row(fa.variance_shares(cube, "recall"), test="amputed", source="mechanism")
    assert [100 * each for each in interval(share)] == numbers(" ".join(cells(page, "shares", 0)))
    assert cells(page, "seeds", 2)[1] == f"{fa.seeds_needed(part, 'recall', 0.005)['estimate'].max():,.0f}"
    passes = row(fa.false_passes(cube), model="adversarial", **cell)
    assert cells(page, "passes", 0)[2].startswith(f"{passes.n_passed} of {passes.n_failing}")
    page.get_by_role("button", name="MCAR").click()
    assert page.locator("#curves polygon.band").count() == 2 * 2 * 2


def test_every_metric_can_be_drawn_and_accuracy_has_the_majority_class(open_page, reported):
    page = open_page(reported[0] / "report.html")
    for metric in fa.METRICS:
        pick(page, metric=metric)
        assert page.locator("#curves polygon.band").count()
        assert "NaN" not in page.inner_html("form")
        assert ("majority class" in page.inner_text("#curves")) == (metric == "accuracy")


def test_the_methods_paragraph_tells_the_design(open_page, reported, cube):
    text = open_page(reported[0] / "report.html").inner_text("#methods")
    version = json.loads(cube.attrs["versions"])["scikit-learn"]
    for fact in ("5 seeds (0 to 4)", "20% held out", "rates of 20% and 50%", "1,000 usable rows", "max_iter = 1000"):
        assert fact in text
    assert f"scikit-learn {version}" in text
    assert ("Zhang et al. 2018" in text, "Zhang BH" in text, "Of 140 fits, none failed" in text) == (True,) * 3


def test_one_cell_of_one_seed_claims_nothing_and_leaves_no_older_files(open_page, reported, cube, tmp_path):
    shutil.copytree(reported[0], tmp_path, dirs_exist_ok=True)
    one = cube.sel(mechanism="MAR", rate=0.5, imputer="drop", model="logistic", seed=0, test="original")
    page = open_page(fa.report(one, tmp_path))
    assert page.inner_text("#finding") == "No change in the parity gap can be tested: one seed gives no interval."
    assert (page.locator("#curves path").count(), page.locator(".band").count()) == (2, 0)
    assert not [*tmp_path.glob("*/audit.*"), *tmp_path.glob("*/ranking.*")]


def test_with_no_holes_the_page_shows_the_baselines_and_no_audit(open_page, cube, tmp_path):
    part = cube.sel(rate=0, mechanism="MCAR", model="logistic")
    page = open_page(fa.report(part, tmp_path))
    pick(page, metric="f1")
    assert interval(row(fa.means(part, "f1"), imputer="knn", test="original")) == tooltip(page, "#values", "knn")
    assert page.locator("#audit, #curves").count() == 0


def test_a_metric_added_to_a_cube_is_reported_like_the_others(open_page, cube, tmp_path):
    part = cube.sel(model="logistic", imputer=["drop", "knn"], mechanism="MAR")
    for prefix in ("", "baseline_"):
        part[f"{prefix}half_difference"] = (part[prefix + GAP] / 2).drop_attrs(deep=False)
        part[f"{prefix}odds"] = (part[f"{prefix}f1"] / (1 - part[f"{prefix}f1"])).drop_attrs(deep=False)
    page = open_page(fa.report(part, tmp_path, metric="half_difference"))
    assert "half difference" in page.inner_text("#finding")
    for name in ("effects", "costs"):
        table = pd.read_csv(tmp_path / "tables" / f"{name}.csv").groupby("metric", sort=False)["estimate"]
        assert list(table.groups) == [*fa.METRICS, "half_difference", "odds"]
        np.testing.assert_allclose(table.get_group("half_difference"), table.get_group(GAP) / 2, atol=1e-12)
    pick(page, metric="odds")
    # Nothing says which way it is better, so it is ranked by how far it moves.
    assert "size of change in odds" in page.inner_text("#ranking")


def test_a_cube_with_no_results_yet_is_reported_as_partial(open_page, cube, tmp_path):
    empty = cube * np.nan
    empty["status"], empty["baseline_status"] = cube["status"] * 0 + 2, cube["baseline_status"] * 0 + 2
    page = open_page(fa.report(empty.assign_attrs(cube.attrs), tmp_path))
    assert "partial: 140 of 140 fits are pending" in page.inner_text("header")
    assert "no estimates" in page.inner_text("#curves")


def test_a_bend_puts_the_cell_means_first_and_a_crossing_is_shown(open_page, cube, tmp_path):
    bent = cube.sel(model="logistic", imputer="drop", rate=[0.2, 0.2, 0.5]).assign_coords(rate=[0.1, 0.3, 0.5])
    wobble = xr.DataArray(np.random.default_rng(0).normal(0, 0.002, (3, 5)), dims=["rate", "seed"])
    change = xr.DataArray([0, 0, -0.4], dims="rate") * (bent["mechanism"] == "MAR") + wobble
    bent[GAP], bent["disparate_impact"] = bent[f"baseline_{GAP}"] + change, 0 * bent[GAP] + np.exp(change)
    bent["baseline_disparate_impact"] = xr.ones_like(bent["baseline_disparate_impact"])
    page = open_page(fa.report(bent, tmp_path))
    assert re.search(
        r"under MAR: \S+ at 10%, \S+ at 30% and -0.40\d at 50%. The response bends", page.inner_text("#finding")
    )
    assert "MAR with drop" in page.inner_text("#bends")
    assert cells(page, "cells", 0)[1::4] == ["MAR", "bends"]
    rate = f"{0.3 + 0.2 * np.log(0.8) / -0.4:.0%}"
    assert f"falls below 0.8 within the rates tried under MAR, at a rate of {rate}" in page.inner_text("#finding")
    assert [text.split("\n")[0] for text in cells(page, "crossings", 0)[1:3]] == [
        "not within the rates tried",
        f"falls at {rate}",
    ]
    pick(page, metric="accuracy")
    assert "MAR with drop" not in page.inner_text("#bends")


def test_names_stay_text_and_each_kind_of_trouble_is_shown_as_what_it_is(open_page, troubled, capsys):
    cube, path = troubled
    page = open_page(path)
    assert page.locator("[name=model] option").all_text_contents() == [MARKUP, FORMULA]
    header, status = page.inner_text("header"), np.append(cube["status"], cube["baseline_status"])
    assert f"{MARKUP} is constant or nearly so in 12 of 12 fits" in header
    assert f"{(status == 1).sum()} of 48 fits failed" in header
    assert f"{(status == 3).sum()} of 48 fits are not applicable" in header
    assert "unprivileged test rows, and none in" in header
    assert "RuntimeError: never works" in page.inner_text("#failures")
    assert "cannot take" in page.inner_text("#not_applicable")

    pick(page, model=MARKUP)
    assert page.locator('#curves path[fill="#fff"]').count() == 2
    assert cells(page, "heatmap", 1) == ["native", "not applicable"]
    assert "rest on fewer seeds" in page.inner_text("#gaps")
    assert 'Privileged: sex = "male" (196)' in page.inner_text("#caption")
    assert "small" in page.locator("#levels tr", has_text="female").inner_text()
    assert "slice" in page.locator("#levels tr", has_text="over 30").inner_text()
    pick(page, metric="accuracy", test="MNAR")
    assert page.locator("#gaps").is_hidden()
    assert "holes added by MNAR" in page.inner_text("#caption")
    assert "For test rows alone, we also used: MNAR (" in page.inner_text("#methods")

    assert set(pd.read_csv(path.parent / "tables" / "costs.csv")["model"]) == {MARKUP, f"'{FORMULA}"}
    fa.print_summary(cube)
    assert f"{MARKUP} on loans" in capsys.readouterr().out


def test_the_page_says_how_the_table_was_read(open_page, troubled):
    page = open_page(troubled[1])
    flow = [text.split("\t") for text in page.locator(".flow tbody tr").all_inner_texts()]
    assert flow == [
        ["read", "3", "196", "1", "200"],
        ["left out: no group", "0", "0", "1", "1"],
        ["used", "3", "196", "0", "199"],
    ]
    assert re.search(r"\?.* \(2\)", page.locator(".columns tr", has_text="age").inner_text())
    assert "Nurse" in page.locator(".columns tr", has_text="job").inner_text()
    assert "leak" in page.inner_text(".dataset .caution")


def test_a_slice_lists_only_its_own_failures(troubled):
    cube = troubled[0]
    assert causes(Overview(cube.sel(model=MARKUP)), "failures") == []
    assert causes(Overview(cube.sel(imputer="mean")), "not_applicable") == []
    assert [each["models"] for each in causes(Overview(cube.sel(model=MARKUP)), "not_applicable")] == [[MARKUP]]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"metric": "accuracy"}, "leads with a fairness metric"), ({"model": "tree"}, "It has: logistic, adversarial")],
)
def test_a_focus_that_the_cube_lacks_is_refused(cube, tmp_path, options, message):
    with pytest.raises(fa.CubeError, match=message):
        fa.report(cube, tmp_path, **options)
