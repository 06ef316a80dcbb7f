"""The manual's examples work as they are written, and its links lead somewhere. Some pages have tests of their own."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr

import fairmiss
from studies import blocks, command, loans

ROOT = Path(__file__).parents[1]


def test_the_python_page_runs(tmp_path):
    script = "\n".join(blocks("docs/python.md", "python"))
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "outputs" / "complaints" / "report.html").exists()


def test_the_tutorial_runs_and_finds_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make, slice_cube = blocks("docs/tutorial.md", "python")
    exec(make)
    for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
        done = command(*shlex.split(line)[1:])
        assert done.returncode == 0, done.stderr
    assert "largest change is under MAR_group_label, with the imputer drop" in " ".join(done.stdout.split())
    exec(slice_cube)


@pytest.mark.parametrize("page", ["README.md", "docs/study-file.md", "docs/data.md"])
def test_the_example_study_file_runs(page, tmp_path, monkeypatch, capsys):
    (text,) = blocks(page, "toml")
    loans(300).to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "loans.toml").write_text(re.sub(r"seeds *= *\d+", "seeds = 1", text))
    monkeypatch.chdir(tmp_path)
    assert (fairmiss.run("loans.toml", jobs=1)["status"] == 0).all()
    if page == "README.md":
        exec(*blocks(page, "python"))
        assert "MAR_group_label" in capsys.readouterr().out


def test_the_slurm_script_runs_with_a_local_cluster_in_place_of_slurm(study_file, tmp_path):
    (script,) = blocks("docs/running.md", "python")
    local = 'LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1)'
    script = re.sub(r"SLURMCluster\(.*\)", local, script).replace("scale(jobs=4)", "scale(1)")
    (tmp_path / "cluster.py").write_text(
        script.replace("dask_jobqueue import SLURMCluster", "distributed import LocalCluster")
    )
    study_file()
    subprocess.run([sys.executable, "cluster.py"], cwd=tmp_path, check=True)
    assert (tmp_path / "outputs" / "loans" / "report.html").exists()


def test_one_file_adds_an_imputer_a_mitigator_or_a_metric(study_file, tmp_path):
    package = shutil.copytree(ROOT / "study" / "fairmiss", tmp_path / "fairmiss", ignore=lambda *_: ["__pycache__"])
    imputer, mitigator, metric = blocks("docs/code.md", "python")
    (package / "imputers" / "highest.py").write_text(imputer)
    (package / "mitigators" / "undersampling.py").write_text(mitigator)
    with (package / "cube" / "metrics.py").open("a") as file:
        file.write(metric)
    tables = '[model.even]\nuse = "logistic"\nmitigator = "undersampling"\n'
    study = study_file(('"mean"', '"mean", "highest"'), ('"logistic"', '"logistic", "even"'), extra=tables)
    done = command("run", study, "--jobs", 1, cwd=tmp_path)  # The copy lies in the working folder, so it comes first.
    assert done.returncode == 0, done.stderr

    cube = xr.load_dataset(tmp_path / "outputs" / "loans" / "cube.nc").sel(test="original").squeeze()
    errors = cube["imputation_mean_error"].mean(["seed", "group"])
    assert errors.sel(imputer="highest") > 2 > abs(errors.sel(imputer="mean"))
    gaps = abs(cube["baseline_statistical_parity_difference"].sel(imputer="mean").mean("seed"))
    assert gaps.sel(model="even") < gaps.sel(model="logistic") / 2
    shares = cube["confusion"].sel(outcome="tn") / cube["confusion"].sel(outcome=["tn", "fn"]).sum("outcome")
    np.testing.assert_allclose(cube["negative_predictive_difference"], -shares.diff("group").squeeze("group"))
    assert "negative_predictive_difference" in (tmp_path / "outputs" / "loans" / "tables" / "effects.csv").read_text()


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("data/*.md")]:
        for file, heading in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            headings = (
                re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if heading and target.exists() else []
            )
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            if not target.exists() or (heading and heading not in anchors):
                broken.append(f"{page.name}: {file}#{heading}")
    assert broken == []
