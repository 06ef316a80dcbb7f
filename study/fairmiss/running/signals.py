"""Stopping at a safe moment."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fairmiss.running.worker import STOP_SIGNALS


@contextmanager
def stop_requests() -> Iterator[threading.Event]:
    """Within the block, Ctrl-C, SIGTERM or a closed terminal only sets the event."""
    stop = threading.Event()
    numbers = list(STOP_SIGNALS) if threading.current_thread() is threading.main_thread() else []
    if numbers and hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        numbers.remove(signal.SIGHUP)  # Under `nohup`.
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in numbers}
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
