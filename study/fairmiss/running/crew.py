"""One machine's worker processes, seen from outside.

Each worker has a pipe of its own and a thread that waits on it. So every fit is reported as it ends, and a fit that
crashes or overruns costs its own worker alone, and is known by name.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import psutil
from joblib.externals.loky.backend.process import LokyProcess

from fairmiss.errors import StudyError
from fairmiss.running.worker import serve
from fairmiss.running.workload import Cell, Record, Task

#: Takes a cell, its record, and the versions of the libraries that made it.
Report = Callable[[Cell, Record, dict[str, str]], None]

_ONE_THREAD = dict.fromkeys(
    [
        *(f"{library}_NUM_THREADS" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")),
        "VECLIB_MAXIMUM_THREADS",
    ],
    "1",
)
_STARTS_TRIED = 3
_WINDOWS_DESCRIPTORS = 8192


def _keep_files_to_ourselves() -> None:
    """On Windows loky's resource tracker would inherit a cube that a notebook has open, and hold it until exit."""
    if sys.platform == "win32":
        for descriptor in range(3, _WINDOWS_DESCRIPTORS):
            with suppress(OSError):
                os.set_inheritable(descriptor, False)


class _Worker:
    def __init__(self, folders: list[str]) -> None:
        self.connection, far_end = multiprocessing.Pipe()
        watched_end, self._lifeline = multiprocessing.Pipe(duplex=False)
        # loky starts a fresh interpreter on every system, and needs no `__main__` guard in the user's script.
        self.process = LokyProcess(target=serve, args=(far_end, watched_end, folders), daemon=False, env=_ONE_THREAD)
        self.process.start()
        far_end.close()
        watched_end.close()
        self.versions: dict[str, str] = {}

    def kill(self) -> None:
        if self.process.exitcode is None:
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(self.process.pid)
                for each in [process, *process.children(recursive=True)]:
                    with suppress(psutil.Error):  # Windows denies access to a process that is already ending.
                        each.kill()
        self.process.join()

    def cause_of_death(self) -> str:
        self.process.join(timeout=5)
        code = self.process.exitcode or 0
        if code >= 0:
            return f"The worker exited with status {code}."
        hint = ", as when memory runs out" if code == -9 else ""
        return f"The worker was killed by {signal.Signals(-code).name}{hint}."


class Crew:
    """Starts a worker for each thread that asks at once, and replaces those that die."""

    def __init__(self, workload: bytes, folders: list[str]) -> None:
        _keep_files_to_ourselves()
        self._workload, self._folders = workload, folders
        self._lock = threading.Lock()
        # Linux ends a worker with the thread that started it, so one thread starts them all, and lasts.
        self._starter = ThreadPoolExecutor(1)
        self._idle: list[_Worker] = []
        self._all: set[_Worker] = set()
        self._is_closed = False

    def perform(self, task: Task, time_limit: float | None, report: Report) -> None:
        """Report each of the task's cells, unless the crew is closed first."""
        cells = list(task.cells)
        while cells and (worker := self._take_worker()):
            try:
                worker.connection.send(task._replace(cells=cells))
                while cells and worker.connection.poll(time_limit):
                    record = worker.connection.recv()
                    report(cells.pop(0), record, worker.versions)
                if not cells:
                    self._idle.append(worker)
                    return
                failure = f"It ran past the time limit of {time_limit:g} s."
            except (EOFError, ConnectionError):
                failure = worker.cause_of_death()
            self._dismiss(worker)
            if not self._is_closed:
                report(cells.pop(0), {"failure": failure}, worker.versions)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for worker in list(self._all):
            self._dismiss(worker)
        self._starter.shutdown()

    def _dismiss(self, worker: _Worker) -> None:
        with self._lock:
            worker.kill()
            self._all.discard(worker)

    def _take_worker(self) -> _Worker | None:
        for _ in range(_STARTS_TRIED):
            with self._lock:
                if self._is_closed:
                    return None
                while self._idle:
                    if (worker := self._idle.pop()).process.is_alive():
                        return worker
                    self._all.discard(worker)
                worker = self._starter.submit(_Worker, self._folders).result()
                self._all.add(worker)
            answer = self._introduce(worker)
            if isinstance(answer, dict):
                worker.versions = answer
                return worker
            self._dismiss(worker)
        if self._is_closed:
            return None
        raise StudyError(f"A worker process could not start and take in the study. {answer}")

    def _introduce(self, worker: _Worker) -> Any:
        try:
            worker.connection.send_bytes(self._workload)
            return worker.connection.recv()
        except (EOFError, ConnectionError):
            return worker.cause_of_death()
