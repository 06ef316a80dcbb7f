"""Runs that are stopped in every way, with real signals at random moments, and then go on."""

import os
import pty
import random
import resource
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest
import xarray as xr

import fairmiss
from processes import Diary, is_alive, started, wait_until
from studies import assert_same_numbers, command, write_study

SEEDS, JOBS = 20, 2
FITS = SEEDS * 2 * 2


def overnight(folder, sleep=0.04):
    diary = Diary(folder)
    extra = diary.table("first", sleep=sleep) + diary.table("second", sleep=sleep)
    edits = ('["logistic"]', '["first", "second"]'), ("seeds = 3", f"seeds = {SEEDS}")
    return ("run", write_study(folder, *edits, extra=extra), "--out", folder / "out", "--jobs", JOBS), diary


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    (_, study, _, out, *_), _ = overnight(tmp_path_factory.mktemp("unbroken"), sleep=0.0)
    return fairmiss.run(study, out, jobs=1)


def finish(arguments, unbroken):
    done = command(*arguments)
    assert done.returncode == 0, done.stderr
    assert_same_numbers(xr.load_dataset(arguments[3] / "cube.nc"), unbroken)


@pytest.mark.parametrize(
    ("number", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGTERM, os.killpg), (signal.SIGHUP, os.killpg)],
    ids=["ctrl-c", "sigterm", "sigterm to the whole job", "closed terminal"],
)
def test_a_signal_leaves_a_partial_balanced_cube_that_can_be_reported_and_finished(tmp_path, unbroken, number, send):
    arguments, diary = overnight(tmp_path)
    with started(*arguments) as run:
        diary.wait_for(random.Random(number).randint(15, 40))
        send(run.pid, number)
        errors = run.communicate(timeout=20)[1]
    assert run.returncode == 130
    assert "the same command goes on" in errors
    assert "Traceback" not in errors
    assert not any(map(is_alive, diary.workers))

    status = xr.load_dataset(tmp_path / "out" / "cube.nc")["status"].squeeze()
    assert set(status.values.flat) == {0, 2}
    is_started, is_finished = (status == 0).any("model"), (status == 0).all("model")
    assert status["seed"][is_started].max() <= is_finished.argmin("seed") + JOBS
    report = command("report", tmp_path / "out" / "cube.nc")
    assert report.returncode == 0
    assert "partial" in report.stdout
    assert "partial" in (tmp_path / "out" / "report.html").read_text()
    finish(arguments, unbroken)
    assert diary.fits <= FITS + JOBS


def test_kill_9_at_random_moments_loses_only_the_fits_in_progress_and_leaves_no_process(tmp_path, unbroken):
    arguments, diary = overnight(tmp_path)
    moments, kills = random.Random(0), 8
    for kill in range(kills):
        with started(*arguments) as run:
            if kill % 2:
                diary.wait_for(diary.fits + moments.randint(1, 12))
            time.sleep(moments.uniform(0, 0.05 if kill % 2 else 1.5))
            descendants = [child.pid for child in psutil.Process(run.pid).children(recursive=True)]
            run.kill()
            wait_until(lambda pids=descendants: not any(map(is_alive, pids)), seconds=10)
    finish(arguments, unbroken)
    assert diary.fits <= FITS + JOBS * kills


@pytest.mark.parametrize("trick", ["hang", "spin"] if sys.platform == "linux" else ["hang"])
def test_a_worker_in_a_long_fit_does_not_outlive_its_parent(study_file, tmp_path, trick):
    diary = Diary(tmp_path)
    with started("run", study_file(('"logistic"', '"odd"'), extra=diary.table(trick=trick)), cwd=tmp_path) as run:
        diary.wait_for(1)
        run.kill()
        wait_until(lambda: not any(map(is_alive, diary.workers)), seconds=5)


def test_a_power_cut_in_the_middle_of_a_write_costs_only_that_write(tmp_path, unbroken):
    arguments, diary = overnight(tmp_path)
    with started(*arguments) as run:
        diary.wait_for(40)
        os.killpg(run.pid, signal.SIGKILL)
    with (tmp_path / "out" / "journal.sqlite-wal").open("r+b") as torn:
        torn.seek(-1000, os.SEEK_END)
        torn.write(b"\xff" * 500)
        torn.truncate()
    (tmp_path / "out" / ".cube.nc.draft").write_bytes(b"half a cube")
    finish(arguments, unbroken)
    assert diary.fits <= FITS + 2 * JOBS


@pytest.mark.parametrize("room", [30_000, 300_000])
def test_a_full_disk_stops_the_run_with_a_message_and_loses_nothing(tmp_path, unbroken, room):
    arguments, diary = overnight(tmp_path)
    full = command(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
    assert full.returncode == 2
    assert "Finished fits are kept" in full.stderr
    assert "Traceback" not in full.stderr
    finish(arguments, unbroken)
    assert diary.fits <= FITS + 2 * JOBS


def test_a_second_run_on_the_folder_is_refused_and_does_not_disturb_the_first(tmp_path, unbroken):
    arguments, diary = overnight(tmp_path)
    with started(*arguments) as first:
        diary.wait_for(1)
        first.send_signal(signal.SIGSTOP)
        second = command(*arguments)
        first.send_signal(signal.SIGCONT)
        first.communicate(timeout=60)
    assert (first.returncode, second.returncode, diary.fits) == (0, 2, FITS)
    assert "Another run is using" in second.stderr
    assert_same_numbers(xr.load_dataset(tmp_path / "out" / "cube.nc"), unbroken)


def test_a_terminal_gets_a_bar_with_the_time_left(tmp_path):
    arguments, _ = overnight(tmp_path)
    screen, terminal = pty.openpty()
    shown = b""
    with started(*arguments, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert "━" in shown.decode()
    assert f"of {FITS} fits, about" in shown.decode()


def test_without_a_terminal_progress_is_an_occasional_plain_line_and_the_run_keeps_a_log(tmp_path):
    arguments, _ = overnight(tmp_path, sleep=0.27)
    errors = command(*arguments).stderr
    assert "\x1b" not in errors
    assert 1 <= errors.count(" left\n") <= 3
    assert all(line in (tmp_path / "out" / "run.log").read_text() for line in errors.splitlines())


def test_an_interrupted_run_leaves_no_report_of_the_results_that_it_replaced(tmp_path):
    arguments, diary = overnight(tmp_path)
    assert command(*arguments).returncode == 0
    study = tmp_path / "loans.toml"
    study.write_text(study.read_text().replace('"male"', '"female"'))
    with started(*arguments, "--redo-changed") as run:
        diary.wait_for(FITS + 10)
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=30)
    assert run.returncode == 130
    assert "partial" in (tmp_path / "out" / "report.html").read_text()
