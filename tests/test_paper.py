"""What goes into a paper: the findings' wording, figures, CSV and LaTeX, and the example scripts."""

import csv
import io
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import fairmiss_analysis as fa
from cubes import GAP
from fairmiss_analysis.reporting.findings import findings
from fairmiss_analysis.reporting.formatting import with_interval
from fairmiss_analysis.reporting.latex import as_latex
from fairmiss_analysis.reporting.overview import Overview
from fairmiss_analysis.reporting.tables import as_csv

ROOT = Path(__file__).parents[1]
NAMES = [r"\input{x} 50% & $a^$ #1 ~b_c", "[2cm] <a|b>", "*star", "=1+1", " @SUM(A1)", "x\r=cmd", "-2", "é λ ≥ 3"]


@pytest.fixture(scope="module")
def cube(loans_run):
    return fa.open_cube(loans_run).sel(model="logistic")


@pytest.mark.parametrize(
    ("before", "change", "words"),
    [
        (-0.3, -0.1, "That widens the gap"),
        (-0.3, 0.1, "That narrows the gap"),
        (-0.3, 0.6, "That reverses the gap"),
        (-0.3, 0.305, "That moves the gap"),  # Its sign afterwards is not clear.
        (0.005, -0.2, "That moves the gap"),  # Nor is its sign before.
        (-0.3, 0.007, "No change in the parity gap stands clear of chance"),  # Clear for this dataset only.
    ],
)
def test_a_finding_claims_only_what_the_populations_intervals_support(cube, before, change, words):
    cube = cube.sel(mechanism="MAR", imputer="drop", rate=0.5)
    wobble = xr.DataArray([-0.006, -0.003, 0, 0.003, 0.006], dims="seed")
    cube[f"baseline_{GAP}"] = 0 * cube[f"baseline_{GAP}"] + before + 5 * wobble
    cube[GAP] = cube[f"baseline_{GAP}"] + change + wobble
    assert fa.costs(cube, GAP, "dataset")["p_value"].max() < 0.05
    assert words in findings(Overview(cube))[0]


def test_a_finding_and_a_figure_own_up_to_an_empty_rate_and_a_constant_model(cube):
    cube = cube.sel(mechanism="MAR", imputer="drop", rate=[0.2, 0.2, 0.5]).assign_coords(rate=[0.1, 0.2, 0.9])
    wobble = xr.DataArray([-0.002, -0.001, 0, 0.001, 0.002], dims="seed")
    cube[f"baseline_{GAP}"] = 0 * cube[f"baseline_{GAP}"] - 0.3 + wobble
    cube[GAP] = (cube[f"baseline_{GAP}"] + cube["rate"] + wobble).where(cube["rate"] < 0.9)
    cube["selection_rate"] = cube["selection_rate"].where(cube["rate"] != 0.2, 0.99)
    finding = findings(Overview(cube))[0]
    assert "+0.400" not in finding  # The line's value at the mean rate, where no fit is near.
    for words in ("+0.200 (95%", "narrows the gap, from -0.300", "mean of -0.150", "5 of 15 fits", "At 20% it gives"):
        assert words in finding
    assert "fits are missing from 1 of 3 estimates" in fa.plot_curves(cube).texts[0].get_text()


def test_a_figure_draws_the_estimates_on_the_axes_given_and_leaves_the_style_alone(cube):
    part, ax, settings = cube.sel(imputer="drop"), Figure().subplots(), dict(matplotlib.rcParams)
    assert fa.plot_curves(part, "disparate_impact", ax=ax) is ax
    (curve,) = (line for line in ax.lines if line.get_label() == "MAR")
    ratios = part["disparate_impact"].sel(mechanism="MAR", test="original").squeeze()
    np.testing.assert_allclose(curve.get_xydata().T, [[0, 0.2, 0.5], np.exp(np.log(ratios).mean("seed"))])
    assert ax.get_yscale() == "log"

    changes = (
        (cube[GAP] - cube[f"baseline_{GAP}"]).sel(test="original", rate=[0.2, 0.5]).mean(["rate", "seed"]).squeeze()
    )
    np.testing.assert_allclose(fa.plot_heatmap(cube).collections[0].get_array(), changes.transpose("imputer", ...))
    (dots,) = (line for line in fa.plot_effects(cube).lines if line.get_label() == "knn")
    np.testing.assert_allclose(dots.get_xdata(), changes.sel(imputer="knn"))
    assert dict(matplotlib.rcParams) == settings


@pytest.mark.parametrize("name", ["curves", "effects", "heatmap", "tradeoff", "audit", "groups", "seeds"])
def test_names_in_a_figure_are_never_mathtext(cube, name):
    cube = cube.assign_coords(mechanism=["$a^$", "_b", "c"], imputer=["$x$", r"\$y$"], model="$m_$")
    part = cube.isel(imputer=0) if name in ("curves", "groups", "seeds") else cube
    with fa.paper_style():
        getattr(fa, f"plot_{name}")(part).figure.savefig(svg := io.StringIO(), format="svg")
    assert "$x$" in svg.getvalue()
    assert name == "tradeoff" or ("$a^$" in svg.getvalue() and "_b<" in svg.getvalue())


def test_an_estimate_is_rounded_to_what_its_interval_supports():
    assert with_interval(0.123456, 0.111, 0.136) == "0.123 (0.111, 0.136)"
    assert with_interval(0.123456, 0.04, 0.21) == "0.12 (0.04, 0.21)"
    assert with_interval(0.123456, 0.12321, 0.12371) == "0.12346 (0.12321, 0.12371)"
    assert with_interval(-0.0001, -0.5, 0.5) == "0.0 (-0.5, 0.5)"
    assert with_interval(-0.08, -0.158, -0.002) == "-0.080 (-0.158, -0.002)"
    assert with_interval(0.41, 0.3, np.inf) == "0.41 (at least 0.30)"
    assert with_interval(np.nan, np.nan, np.nan) == "n/a"


def test_no_text_in_a_csv_starts_like_a_formula_and_numbers_stay_numbers():
    rows = list(csv.reader(io.StringIO(as_csv(pd.DataFrame({"=name": NAMES, "value": -0.5})).decode(), newline="")))
    assert [name.removeprefix("'") for name, _ in rows] == ["=name", *NAMES]
    assert not any(name.lstrip().startswith(tuple("=+-@")) for name, _ in rows)
    assert {value for _, value in rows[1:]} == {"-0.5"}


def test_latex_keeps_names_as_text():
    latex = as_latex(
        pd.DataFrame({"name": NAMES[:2], "estimate": -0.5, "ci_low": -0.6, "ci_high": -0.4}), "5% & more", "x"
    )
    assert r"\textbackslash{}input\{x\} 50\% \& \$a\textasciicircum{}\$ \#1 \textasciitilde{}b\_c & $-$0.50 (" in latex
    assert "\n{[}2cm{]}" in latex
    assert r"\caption{5\% \& more}" in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_latex_compiles_with_booktabs_alone_and_fits_its_pages(tmp_path):
    table = pd.DataFrame(
        {
            "name": NAMES * 12,
            "cause": "a long cause " * 9,
            "note": NAMES[0],
            "estimate": 1.5,
            "ci_low": -1,
            "ci_high": 4,
        }
    )
    start = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n"
    (tmp_path / "paper.tex").write_text(start + as_latex(table, NAMES[0], "x") + "\\end{document}", encoding="utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
    assert b"Overfull" not in done.stdout
    assert b"too large" not in done.stdout


@pytest.mark.parametrize("script", sorted((ROOT / "analysis" / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_the_examples_run(script, loans_run, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script), str(loans_run / "cube.nc")])
    runpy.run_path(str(script), run_name="__main__")
    assert "MAR_group_label" in capsys.readouterr().out or (tmp_path / "curves.png").stat().st_size


def test_the_statistics_page_runs(loans_run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(loans_run, tmp_path / "outputs" / "demo")
    names = {}
    for page in ("statistics", "report"):
        for block in (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8").split("```python\n")[1:]:
            exec(block.split("```")[0], names)
    assert (tmp_path / "forest.pdf").exists()
