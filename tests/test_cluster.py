"""Runs on a real Dask cluster of processes, bound to loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import distributed
import pytest
import xarray as xr

import fairmiss
from processes import Diary, is_alive, started, wait_until
from studies import assert_same_numbers, command, loans

GRID = ('["logistic"]', '["odd", "adversarial"]'), ("seeds = 3", "seeds = 20")


def local_cluster(workers):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    return distributed.LocalCluster(n_workers=workers, threads_per_worker=1, silence_logs=50, **loopback)


@pytest.fixture
def cluster():
    with local_cluster(2) as running:
        yield running


def test_a_cluster_survives_lost_workers_needs_no_data_file_and_gives_the_same_cube(cluster, study_file, tmp_path):
    diary = Diary(tmp_path)
    study = study_file(*GRID, extra=diary.table(sleep=0.1))
    dask_workers = [nanny.pid for nanny in cluster.workers.values()]
    with started("run", study, "--out", tmp_path / "out", "--scheduler", cluster.scheduler_address) as run:
        diary.wait_for(5)
        (tmp_path / "loans.csv").rename(tmp_path / "away.csv")
        for pid in dask_workers:
            os.kill(pid, signal.SIGKILL)
        errors = run.communicate(timeout=200)[1]
    assert run.returncode == 0, errors
    assert diary.fits <= 40 + 4
    wait_until(lambda: not any(map(is_alive, diary.workers)), seconds=10)
    (tmp_path / "away.csv").rename(tmp_path / "loans.csv")
    assert_same_numbers(xr.load_dataset(tmp_path / "out" / "cube.nc"), fairmiss.run(study, tmp_path / "local"))


def test_a_dataset_reaches_each_worker_once_and_no_task_carries_it(cluster, study_file, tmp_path):
    class Scales(distributed.SchedulerPlugin):
        def __init__(self):
            self.tasks, self.plugins = [], set()

        def update_graph(self, scheduler, tasks, **_):
            self.tasks += [len(distributed.protocol.pickle.dumps(scheduler.tasks[key].run_spec)) for key in tasks]
            self.plugins |= {len(plugin) for plugin in scheduler.worker_plugins.values()}

    scales, rows = Scales(), 20_000
    cluster.scheduler.add_plugin(scales)
    fairmiss.run(study_file(frame=loans(rows)), tmp_path / "out", scheduler=cluster.scheduler_address)
    assert len(scales.tasks) >= 6
    assert max(scales.tasks) < 5000
    assert sum(size > 8 * rows for size in scales.plugins) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_client_ends_its_fits_on_the_cluster(cluster, study_file, tmp_path, number):
    diary = Diary(tmp_path)
    study = study_file(*GRID, extra=diary.table(trick="hang"))
    with started("run", study, "--out", tmp_path / "out", "--scheduler", cluster.scheduler_address) as run:
        diary.wait_for(2)
        run.send_signal(number)
        errors = run.communicate(timeout=30)[1]
    assert run.returncode == (130 if number == signal.SIGINT else -9)
    assert "Traceback" not in errors
    wait_until(lambda: not any(map(is_alive, diary.workers)), seconds=15)


def test_a_crash_fails_its_fit_alone_on_a_cluster_whose_one_worker_comes_late(study_file, tmp_path):
    study = study_file(
        ('["logistic"]', '["odd", "logistic"]'), ("seeds = 3", "seeds = 1"), extra=Diary(tmp_path).table(trick="kill")
    )
    with (
        local_cluster(0) as cluster,
        started("run", study, "--out", tmp_path, "--scheduler", cluster.scheduler_address) as run,
    ):
        assert "no workers yet" in run.stderr.readline()
        cluster.scale(1)
        run.communicate(timeout=100)
    assert run.returncode == 1
    assert xr.load_dataset(tmp_path / "cube.nc")["status"].values.ravel().tolist() == [1, 0]


@contextmanager
def dask_process(kind, address_file, *options):
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    line = [sys.executable, "-m", "dask", kind, "--scheduler-file", address_file, *loopback, *options]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def test_losing_the_scheduler_keeps_the_finished_fits(study_file, tmp_path):
    diary, address_file = Diary(tmp_path), tmp_path / "scheduler.json"
    study = study_file(*GRID, extra=diary.table(sleep=0.3))
    with ExitStack() as stack:
        scheduler = stack.enter_context(dask_process("scheduler", address_file, "--port", "0"))
        stack.enter_context(dask_process("worker", address_file, "--no-nanny", "--nthreads", "2"))
        wait_until(lambda: address_file.exists() and address_file.read_text().endswith("}"))
        address = json.loads(address_file.read_text())["address"]
        run = stack.enter_context(started("run", study, "--out", tmp_path / "out", "--scheduler", address))
        diary.wait_for(6)
        scheduler.kill()
        errors = run.communicate(timeout=60)[1]
    assert run.returncode == 2
    assert "Lost the scheduler" in errors
    assert "Traceback" not in errors, errors
    assert set(xr.load_dataset(tmp_path / "out" / "cube.nc")["status"].values.flat) == {0, 2}


def test_an_address_where_nothing_answers_is_bad_input(study_file, tmp_path):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        done = command("run", study_file(), "--scheduler", f"tcp://127.0.0.1:{reserved.getsockname()[1]}", cwd=tmp_path)
    assert done.returncode == 2
    assert "No Dask scheduler answers" in done.stderr
