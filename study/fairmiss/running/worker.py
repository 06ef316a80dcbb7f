"""The inside of a worker process. It imports little at first, so that it soon ignores Ctrl-C and watches its parent."""

import ctypes
import gc
import os
import pickle
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import Any

_SET_PARENT_DEATH_SIGNAL = 1
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def serve(connection: Any, lifeline: Any, folders: list[str]) -> None:
    """Take the workload, answer with the libraries' versions, then answer each task with a record for each cell."""
    # A terminal or a batch system signals every process of a job. The parent decides what happens.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    if sys.platform == "linux":  # This works even while a fit holds the interpreter's lock, which the thread needs.
        ctypes.CDLL(None).prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
    threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()
    sys.path.extend(folders)
    # An estimator's chatter, from Python or from C, would tear the progress bar.
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)

    # Imports make many lasting objects and no garbage, so the collector would only look them over again and again.
    gc.disable()
    with suppress(EOFError, ConnectionError):
        try:
            from joblib import parallel_config

            from fairmiss.running.fitting import load_code
            from fairmiss.running.metering import peak_megabytes
            from fairmiss.running.versions import library_versions

            workload = pickle.loads(connection.recv_bytes())
            load_code(workload)
        except Exception as error:
            connection.send(f"{type(error).__name__}: {error}")
            return
        gc.freeze()
        gc.enable()
        connection.send(library_versions(workload))
        # One thread a worker, whatever `n_jobs` an estimator has.
        with parallel_config(backend="sequential"):
            while True:
                task, started = connection.recv(), time.perf_counter()
                for record in workload.perform(task):
                    seconds, started = time.perf_counter() - started, time.perf_counter()
                    connection.send(
                        record | {"seconds": seconds, "megabytes": peak_megabytes()} if task.rows else record
                    )


def _exit_with_parent(lifeline: Any) -> None:
    """The parent never writes to this pipe, and the system closes it however the parent ends."""
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)
