"""`init` writes a study file that runs."""

import os
import subprocess
import sys
import tomllib

import numpy as np
import pytest
from typer.testing import CliRunner

from fairmiss import Study, StudyError
from fairmiss.cli import app
from fairmiss.running.workload import load_workload
from studies import COMMAND, loans


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(app, ["init", *map(str, arguments)])


def table_of(path):
    return next(iter(tomllib.loads(path.read_text(encoding="utf-8"))["dataset"].values()))


def test_the_label_and_the_group_are_enough_and_what_cannot_be_a_feature_is_left_out(init, tmp_path):
    frame = loans().assign(
        id=range(1000), day="2020-01-31", note='a "quote"\nand = a line', size=[-99, 1, 2, 3, 4] * 200
    )
    frame["paid on"] = np.where(frame["decision"] == "approved", 1.5, np.nan)
    frame.loc[:99, "age"] = np.nan
    frame.to_csv(tmp_path / "My loans.csv.gz", index=False, sep=";", decimal=",")
    done = init("My loans.csv.gz", "--label", "DECISION", "--group", "sex", "--out", "studies/first.toml")
    assert done.exit_code == 0, done.output
    study = tmp_path / "studies" / "first.toml"
    table = table_of(study)
    assert [table[key] for key in ("favorable", "privileged", "incomplete", "exclude")] == [
        "approved",
        "male",
        ["income"],
        ["id", "day", "paid on"],
    ]
    assert 'Guessed, so check it: privileged = "male"' in done.output
    text = study.read_text()
    assert all(
        each in text for each in ("100 missing (10%)", f'"clerk" ({(frame["job"] == "clerk").sum()})', "-99 in size")
    )
    workload = load_workload(Study.from_file(study))
    assert {"MAR_label", "MAR_group_label"} <= set(workload.plans["My_loans"])


@pytest.mark.parametrize(
    ("typed", "rule"),
    [(">=30", {"at_least": 30}), ("[18, 19]", [18, 19]), ("{ below = 40 }", {"below": 40}), ("40", 40)],
)
def test_rules_as_they_are_typed(init, tmp_path, typed, rule):
    loans().to_excel(tmp_path / "t.xlsx", index=False)
    assert (
        init(
            "t.xlsx", "--label", "decision", "--favorable", "refused", "--group", "age", "--privileged", typed
        ).exit_code
        == 0
    )
    assert [table_of(tmp_path / "t.toml")[key] for key in ("favorable", "privileged")] == ["refused", rule]


def test_without_a_label_the_file_says_what_is_left_and_is_never_written_over(init, tmp_path):
    loans().to_csv(tmp_path / "t.csv", index=False, header=False)
    assert "TO DO" in init("t.csv").output
    assert table_of(tmp_path / "t.toml")["columns"] == [f"column_{place}" for place in range(1, 6)]
    with pytest.raises(StudyError, match="label: this is required"):
        Study.from_file(tmp_path / "t.toml")
    (tmp_path / "t.toml").write_text("edited")
    assert (init("t.csv").exit_code, (tmp_path / "t.toml").read_text()) == (2, "edited")


def test_a_files_own_name_is_kept(init, tmp_path):
    loans().to_csv(tmp_path / "Anträge 01.03.2023.csv", index=False)
    done = init("Anträge 01.03.2023.csv", "--label", "decision", "--group", "sex")
    assert 'fairmiss plan "Anträge 01.03.2023.toml"' in done.output
    assert Study.from_file("Anträge 01.03.2023.toml").grid.datasets == ["Anträge_01_03_2023"]


def test_a_wrong_name_is_refused_and_nothing_is_written(init, tmp_path):
    loans().to_csv(tmp_path / "t.csv", index=False)
    done = init("t.csv", "--label", "decison", "--group", "sex")
    assert (done.exit_code, 'Did you mean "decision"?' in done.output) == (2, True)
    loans().assign(decision=np.nan).to_csv(tmp_path / "t.csv", index=False)
    assert "needs two values" in init("t.csv", "--label", "decision", "--group", "sex").output
    assert not (tmp_path / "t.toml").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_in_a_terminal_it_asks_and_asks_again_after_a_slip(tmp_path):
    loans().to_csv(tmp_path / "t.csv", index=False)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"decison\ndecision\n\nsex\nfemale\n")
    done = subprocess.run(
        [*COMMAND, "init", "t.csv"], stdin=terminal, cwd=tmp_path, capture_output=True, text=True, timeout=120
    )
    os.close(keyboard)
    os.close(terminal)
    assert 'Did you mean "decision"?' in done.stdout
    assert [table_of(tmp_path / "t.toml")[key] for key in ("favorable", "privileged")] == ["approved", "female"]
