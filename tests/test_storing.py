"""Extending a study, changing it, failing fits, and the files that hold it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import xarray as xr

import fairmiss
import fairmiss_analysis as fa
from fairmiss import StudyError
from processes import Diary
from studies import assert_same_numbers, command, loans

VERSION_1 = Path(__file__).parent / "fixtures" / "format_1"
ODD = ('["logistic"]', '["odd"]')


def edit_journal(folder, statement):
    with closing(sqlite3.connect(folder / "journal.sqlite")) as connection, connection:
        connection.execute(statement)


def test_growing_computes_only_new_cells_and_shrinking_loses_nothing(study_file, tmp_path):
    diary, out = Diary(tmp_path), tmp_path / "out"
    tables = diary.table() + diary.table("other")
    small = fairmiss.run(study_file(ODD, extra=tables), out)
    assert diary.fits == 3 * 2

    grow = [('["logistic"]', '["other", "odd"]'), ("seeds = 3", "seeds = 4"), ("[0.3]", "[0.1, 0.3]")]
    grow += [('["MCAR"]', '["MAR", "MCAR"]'), ('["mean"]', '["drop", "mean"]')]
    large = fairmiss.run(study_file(*grow, extra=tables), out)
    # The two imputers share a baseline's fit, which the new imputer makes once more for the three old seeds.
    assert diary.fits == 4 * 2 * (2 * 2 * 2 + 1) + 3
    before = diary.fits
    xr.testing.assert_identical(fairmiss.run(study_file(ODD, extra=tables), out), small)
    xr.testing.assert_identical(fairmiss.run(study_file(*grow, extra=tables), out), large)
    assert diary.fits == before
    assert_same_numbers(large, fairmiss.run(tmp_path / "loans.toml", tmp_path / "fresh"))


@pytest.fixture
def stored(tmp_path):
    """A copy of the folder that format version 1 wrote, and a function that edits its study file."""
    folder = shutil.copytree(VERSION_1, tmp_path / "stored")

    def edit(old, new, name="loans.toml"):
        text = (folder / name).read_text()
        assert old in text
        (folder / name).write_text(text.replace(old, new, 1))

    return folder, edit


def test_results_of_format_version_1_open_whole(stored):
    folder, _ = stored
    kept = fa.open_cube(folder / "cube.nc")
    assert fa.report(folder / "cube.nc").exists()
    # Even the timings are equal, so no fit was made again.
    xr.testing.assert_equal(fairmiss.run(folder / "loans.toml", folder)[list(kept.data_vars)], kept)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("C = 1.0", "C = 2.0"), "[model.logistic]: params.C was 1.0 and is now 2.0 (6 stored fits on loans)"),
        (("[model.logistic]", "[model.logistic]\nthreshold = 0.4"), "threshold was not set and is now 0.4"),
        (
            ("[model.logistic]", "[mechanism.MAR]\nstrength = 2\n[model.logistic]"),
            "strength was 1.0 and is now 2.0 (4 stored",
        ),
        (
            ("[model.logistic]", "[split]\ntest_size = 0.5\n[model.logistic]"),
            "[split]: test_size was 0.2 and is now 0.5",
        ),
        (('["income"]', '["age"]'), '[mechanism.MCAR]: incomplete was ["income"] and is now ["age"]'),
        (('"male"', '"female"'), "[dataset.loans]: the data differ in the group"),
        (('["income"]', '["income"]\nexclude = ["job"]'), "[dataset.loans]: features was"),
        (("clerk", "nurse", "loans.csv"), '[dataset.loans]: the data differ in column "job" (12 stored fits'),
    ],
)
def test_a_changed_meaning_is_refused_and_the_old_results_stay_whole(stored, edit, message):
    folder, change = stored
    before = {name: (folder / name).read_bytes() for name in ("cube.nc", "journal.sqlite")}
    change(*edit)
    with pytest.raises(StudyError, match="--redo-changed") as caught:
        fairmiss.run(folder / "loans.toml", folder)
    assert message in str(caught.value)
    assert before == {name: (folder / name).read_bytes() for name in before}


def test_moving_or_saving_the_file_again_is_no_change(stored):
    folder, edit = stored
    (folder / "moved.csv").write_text((folder / "loans.csv").read_text().replace(",", ";"), newline="\r\n")
    edit("loans.csv", "moved.csv")
    assert "0 to do" in command("run", folder / "loans.toml", "--out", folder).stderr


def test_redoing_replaces_only_what_changed_and_not_before_the_new_settings_are_checked(stored):
    folder, edit = stored
    old, arguments = xr.load_dataset(folder / "cube.nc"), ("run", folder / "loans.toml", "--out", folder)
    edit("C = 1.0", "C = -1.0")
    assert command(*arguments, "--redo-changed").returncode == 2
    edit("C = -1.0", "C = 0.001")
    refused = command(*arguments)
    assert (refused.returncode, "(6 stored fits" in refused.stderr) == (2, True)
    assert "6 stored, 6 to do" in command(*arguments, "--redo-changed").stderr
    new = xr.load_dataset(folder / "cube.nc")
    xr.testing.assert_equal(new[list(old.data_vars)].sel(model="tree"), old.sel(model="tree"))
    assert_same_numbers(
        new.sel(model="logistic"), fairmiss.run(folder / "loans.toml", folder / "fresh").sel(model="logistic")
    )


def test_a_change_of_library_versions_is_recorded_and_shown(stored):
    folder, edit = stored
    edit_journal(folder, "UPDATE versions SET versions = json_set(versions, '$.scikit-learn', '0.1')")
    edit("seeds = 2", "seeds = 3")
    done = command("run", folder / "loans.toml", "--out", folder)
    assert done.returncode == 0
    assert 'scikit-learn was "0.1" and is now' in done.stderr
    assert "scikit-learn 0.1 and " in (folder / "report.html").read_text()
    assert [each["fits"] for each in json.loads(xr.load_dataset(folder / "cube.nc").attrs["fits_by_versions"])] == [
        12,
        6,
    ]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: edit_journal(folder, "PRAGMA user_version = 99"), "format version 99.*Upgrade"),
        (lambda folder: (folder / "journal.sqlite").write_text("not a journal" * 99), "is damaged"),
        (lambda folder: (folder / "journal.sqlite").unlink(), "no journal.sqlite"),
    ],
)
def test_a_cube_is_never_replaced_without_a_journal_that_can_be_read(stored, spoil, message):
    folder, _ = stored
    spoil(folder)
    with pytest.raises(StudyError, match=message):
        fairmiss.run(folder / "loans.toml", folder)
    assert (folder / "cube.nc").read_bytes() == (VERSION_1 / "cube.nc").read_bytes()


def test_writing_while_a_notebook_has_the_cube_open_leaves_both_whole(stored):
    folder, edit = stored
    edit("seeds = 2", "seeds = 3")
    with xr.open_dataset(folder / "cube.nc") as in_notebook:
        assert command("run", folder / "loans.toml", "--out", folder).returncode == 0
        xr.testing.assert_equal(in_notebook.load(), xr.load_dataset(VERSION_1 / "cube.nc"))
    assert xr.load_dataset(folder / "cube.nc").sizes["seed"] == 3


def test_failures_are_recorded_by_cause_the_rest_go_on_and_the_next_run_tries_them_again(study_file, tmp_path):
    diary, switch = Diary(tmp_path), tmp_path / "switch"
    causes = {"raise": "RuntimeError: singular", "hang": "time limit of 1.5 s", "exit": "status 7", "kill": "SIGKILL"}
    tables = "".join(diary.table(trick, trick=trick, switch=str(switch)) for trick in [*causes, "warn"])
    study = study_file(('["logistic"]', str([*causes, "warn", "logistic"])), ("seeds = 3", "seeds = 2"), extra=tables)
    switch.touch()
    done = command("run", study, "--out", tmp_path / "out", "--time-limit", 1.5)
    assert done.returncode == 1
    cube = xr.load_dataset(tmp_path / "out" / "cube.nc").squeeze()
    for name in ("status", "baseline_status"):
        assert cube[name].values.tolist() == [[1, 1]] * 4 + [[0, 0]] * 2
    assert cube["accuracy"].isnull().all(["seed", "test"]).values.tolist() == [True] * 4 + [False] * 2
    by_model = {entry["models"][0]: entry for entry in json.loads(cube.attrs["failures"])}
    for model, cause in causes.items():
        assert (by_model[model]["fits"], cause in by_model[model]["reason"]) == (4, True)
    for cause in [*causes.values(), "did not converge"]:
        assert (done.stdout + done.stderr).count(cause) == 1
        assert cause in (tmp_path / "out" / "report.html").read_text()
    assert "chatter" not in done.stdout
    assert (tmp_path / "out" / "run.log").read_text().count("Traceback") == 1

    switch.unlink()
    before, mended = diary.fits, fairmiss.run(study, tmp_path / "out")
    assert diary.fits - before == 4 * 4
    assert_same_numbers(mended, fairmiss.run(study, tmp_path / "fresh"))


def test_the_preflight_warns_of_a_model_that_cannot_fit_before_the_run_begins(study_file, tmp_path):
    errors = command("run", study_file(('"logistic"', '"odd_models.Broken"')), cwd=tmp_path).stderr
    assert errors.index("on a sample of loans failed") < errors.index("6 to do")


def test_dropping_every_row_fails_that_imputer_alone(study_file, tmp_path):
    frame = loans(200)
    frame.loc[::2, "age"] = frame.loc[1::2, "job"] = None
    cube = fairmiss.run(study_file(('["mean"]', '["drop", "mean"]'), frame=frame), tmp_path / "out")
    assert cube["status"].squeeze().values.tolist() == [[1] * 3, [0] * 3]
    assert "No training row is complete" in cube.attrs["failures"]


def test_a_folder_whose_name_is_not_ascii_holds_the_same_cube(stored):
    folder = stored[0].rename(stored[0].with_name("Anträge"))
    cube = fairmiss.run(folder / "loans.toml", folder)
    for opened in (xr.load_dataset(folder / "cube.nc"), fa.open_cube(folder)):
        xr.testing.assert_equal(opened, cube)


def test_a_newer_cube_is_not_replaced(stored):
    folder, _ = stored
    xr.load_dataset(folder / "cube.nc").assign_attrs(format_version=99).to_netcdf(folder / "cube.nc")
    with pytest.raises(StudyError, match=r"cube\.nc has format version 99"):
        fairmiss.run(folder / "loans.toml", folder)


def test_a_new_workers_imports_do_not_count_against_the_time_limit(study_file, tmp_path):
    extra = (
        Diary(tmp_path).table(trick="kill") + '[model.adversarial]\nparams = { engine = "tensorflow", num_epochs = 1 }'
    )
    edits = (
        ('["logistic"]', '["odd", "adversarial"]'),
        ("seeds = 3", "seeds = 1"),
        ('mechanisms = ["MCAR"]\nrates = [0.3]', ""),
    )
    cube = fairmiss.run(study_file(*edits, extra=extra), tmp_path / "out", jobs=1, time_limit=3)
    assert cube["status"].values.ravel().tolist() == [1, 0]
