"""Spreading tasks with joblib, and bringing their records back to the one thread that writes."""

import queue
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import cloudpickle
import joblib

from fairmiss.errors import StudyError
from fairmiss.running.crew import Crew, Report
from fairmiss.running.workload import Cell, Record, Task, Workload

_POLL_SECONDS = 0.2


class Result(NamedTuple):
    cell: Cell
    record: Record
    versions: dict[str, str]


class Pool:
    """Workers on this machine."""

    def __init__(self, workload: Workload, folders: list[str], jobs: int) -> None:
        self.jobs = jobs
        self._crew = Crew(pickled(workload), folders)

    def close(self) -> None:
        self._crew.close()

    def check(self) -> None:
        """Raise if no more results can come."""

    def _dispatch(self, tasks: Iterable[Task], time_limit: float | None, report: Report) -> None:
        parallel = joblib.Parallel(self.jobs, backend="threading", return_as="generator_unordered", batch_size=1)
        deque(parallel(joblib.delayed(self._crew.perform)(task, time_limit, report) for task in tasks), maxlen=0)

    def results(
        self, tasks: Iterable[Task], time_limit: float | None = None, stop: threading.Event | None = None
    ) -> Iterator[list[Result]]:
        """All that has finished since the last batch, which may be nothing. Setting `stop` closes the pool."""
        inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        stop, ended = stop or threading.Event(), threading.Event()
        errors: list[BaseException] = []

        def dispatch() -> None:
            try:
                wanted = takewhile(lambda _: not ended.is_set(), tasks)
                self._dispatch(wanted, time_limit, lambda *result: inbox.put(Result(*result)))
            except BaseException as error:
                errors.append(error)
            ended.set()
            inbox.put(None)

        threading.Thread(target=dispatch, daemon=True).start()
        try:
            while True:
                if stop.is_set():
                    ended.set()
                    self.close()
                is_last = ended.is_set()
                yield [result for result in _drain(inbox, 0 if is_last else _POLL_SECONDS) if result]
                if is_last:
                    break
                self.check()
        finally:
            ended.set()
        if errors and not stop.is_set():
            raise errors[0]


def _drain(inbox: queue.SimpleQueue[Any], wait: float) -> list[Any]:
    try:
        first = inbox.get(timeout=wait)
    except queue.Empty:
        return []
    return [first, *(inbox.get() for _ in range(inbox.qsize()))]


def pickled(workload: Workload) -> bytes:
    try:
        return cloudpickle.dumps(workload)
    except Exception as error:
        raise StudyError(f"The study cannot be sent to a worker ({error}). Its estimators must be picklable.") from None


def open_pool(workload: Workload, folders: list[str], jobs: int | None, scheduler: str | None) -> Pool:
    if scheduler is None:
        return Pool(workload, folders, count_jobs(jobs))
    try:
        from fairmiss.running.cluster import ClusterPool
    except ImportError:
        raise StudyError(
            "A scheduler needs Dask, which is not installed. Install fairmiss with its extra: "
            'run `pip install ".[cluster]"` in the fairmiss folder.'
        ) from None
    return ClusterPool(workload, folders, scheduler)


def count_jobs(jobs: int | None) -> int:
    """By default, the cores that this process may use. As in joblib, -1 is all of them and -2 all but one."""
    if jobs == 0:
        raise StudyError("jobs cannot be 0. Give the number of workers, or leave it out to use every core.")
    return jobs if jobs and jobs > 0 else max(joblib.cpu_count() + 1 + (jobs or -1), 1)
