"""Workers on a Dask cluster. Each Dask worker keeps a crew of its own, so fits fail there just as they do here."""

import logging
import multiprocessing
import pickle
import threading
import uuid
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import distributed
import joblib
from distributed.utils import silence_logging_cmgr
from joblib._dask import DaskDistributedBackend

from fairmiss.errors import StudyError
from fairmiss.running.crew import Crew, Report
from fairmiss.running.pool import Pool, pickled
from fairmiss.running.workload import Task, Workload

log = logging.getLogger("fairmiss")
# joblib fixes this before the first task, when a batch system may have granted few of its workers.
_TASKS_IN_FLIGHT = 1024
_CONNECT_SECONDS = 10


class _CrewPlugin(distributed.WorkerPlugin):
    """The scheduler sends this once to each worker, also to those that join later."""

    def __init__(self, workload: bytes, folders: list[str]) -> None:
        self.workload, self.folders = workload, folders

    def setup(self, worker: Any) -> None:
        multiprocessing.current_process().daemon = False  # Dask marks its workers as processes that start no others.
        self.crew = Crew(self.workload, self.folders)

    def teardown(self, worker: Any) -> None:
        self.crew.close()


class _Janitor(distributed.SchedulerPlugin):
    """Takes a run's crews off the workers when its client has gone, even by `kill -9`."""

    def __init__(self, run: str, client: str) -> None:
        self.run, self.client = run, client

    def remove_client(self, scheduler: Any, client: str) -> None:
        if client == self.client:
            scheduler.remove_plugin(self.run)
            scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, self.run)


class _Backend(DaskDistributedBackend):
    def effective_n_jobs(self, n_jobs: int) -> int:
        # Told of one core, joblib would run the tasks in this process. Told of none, it would not wait.
        return _TASKS_IN_FLIGHT

    def submit(self, func: Any, callback: Any = None) -> Any:
        """joblib would wait for ever on a task that Dask has given up, so such a task ends with no results."""
        future = super().submit(func, callback)
        future.add_done_callback(lambda ended: ended.exception() and callback([[]]))
        return future


def _perform(run: str, topic: str, task: Task, time_limit: float | None) -> list[Any]:
    worker, results = distributed.get_worker(), []

    def report(*result: Any) -> None:
        results.append(result)
        # Events come at once but may be dropped. The return value is sure but waits for the whole task.
        worker.log_event(topic, pickle.dumps(result))

    plugin: Any = worker.plugins[run]
    plugin.crew.perform(task, time_limit, report)
    return results


class ClusterPool(Pool):
    def __init__(self, workload: Workload, folders: list[str], address: str) -> None:
        self._address, self._run = address, f"fairmiss-{uuid.uuid4().hex}"
        try:
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise StudyError(f"No Dask scheduler answers at {address} ({error}). Start one, or correct it.") from None
        self.jobs = sum(self._client.nthreads().values())
        if not self.jobs:
            log.info("The scheduler has no workers yet. Waiting for them.")
        try:
            self._client.register_plugin(_Janitor(self._run, self._client.id), name=self._run)
            self._client.register_plugin(_CrewPlugin(pickled(workload), folders), name=self._run)
        except Exception as error:
            self.close()
            mend = "Install the same fairmiss on its scheduler and workers."
            raise StudyError(f"The cluster at {address} cannot take the study ({error}). {mend}") from None

    def close(self) -> None:
        # Dask logs a traceback for each connection that it finds gone.
        with suppress(OSError), silence_logging_cmgr(logging.CRITICAL):
            self._client.close()

    def check(self) -> None:
        if self._client.status != "running":
            raise StudyError(f"Lost the scheduler at {self._address}. Finished fits are kept: run again to go on.")

    def _dispatch(self, tasks: Iterable[Task], time_limit: float | None, report: Report) -> None:
        waiting: set[Any] = set()
        lock = threading.Lock()
        # A topic of its own, so that a late event of the preflight is never taken for a result of the run.
        topic = f"{self._run}-{uuid.uuid4().hex}"

        def report_once(cell: Any, *others: Any) -> None:
            with lock, suppress(KeyError):
                waiting.remove(cell)
                report(cell, *others)

        def calls() -> Iterable[Any]:
            for task in tasks:
                waiting.update(task.cells)
                yield joblib.delayed(_perform)(self._run, topic, task, time_limit)

        self._client.subscribe_topic(topic, lambda event: report_once(*pickle.loads(event[1])))
        backend = _Backend(client=self._client, fifo_timeout=0)
        parallel = joblib.Parallel(-1, backend, return_as="generator_unordered", batch_size=1, pre_dispatch="n_jobs")
        for results in parallel(calls()):
            for result in results:
                report_once(*result)
        with lock:
            lost = list(waiting)
        for cell in lost:
            report_once(cell, {"failure": "Dask gave the fit up, after losing several workers that ran it."}, {})
