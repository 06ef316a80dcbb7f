"""The time and the memory that one fit takes.

Memory is how far the process's resident size rose above where it stood when the fit began. It is read from the system,
outside the timed span. Tracing allocations instead would slow a fit severalfold, and miss those made in C.
"""

import ctypes
import gc
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import psutil

# Processor time, which other work on the machine does not stretch. Windows counts it in steps of 16 ms, too coarse.
_clock = time.perf_counter if sys.platform == "win32" else time.process_time
_SAMPLE_SECONDS = 0.01
_RESET_PEAK = b"5"


@contextmanager
def metered() -> Iterator[dict[str, float]]:
    """After the block, the dictionary has `fit_seconds` and `fit_megabytes`."""
    usage: dict[str, float] = {}
    gauge = _gauge()
    _release_free_memory()
    gauge.start()
    started = _clock()
    try:
        yield usage
    finally:
        usage["fit_seconds"] = _clock() - started
        usage["fit_megabytes"] = max(gauge.stop(), 0) / 1e6


def peak_megabytes() -> float:
    """The most that this process has held since it began."""
    return _gauge().lifetime_peak() / 1e6


class _KernelGauge:
    """Linux keeps the peak itself, and lets a process reset its own."""

    def __init__(self) -> None:
        self._switch = os.open("/proc/self/clear_refs", os.O_WRONLY)
        self._earlier_peak, self._resident, self._mapped = _status(b"VmHWM:", b"VmRSS:", b"RssFile:")

    def start(self) -> None:
        self._earlier_peak = self.lifetime_peak()
        os.write(self._switch, _RESET_PEAK)
        self._resident, self._mapped = _status(b"VmRSS:", b"RssFile:")

    def stop(self) -> int:
        peak, mapped = _status(b"VmHWM:", b"RssFile:")
        # Libraries' code is paged in by whichever fit first runs it, and is no cost of that fit.
        return peak - self._resident - max(mapped - self._mapped, 0)

    def lifetime_peak(self) -> int:
        return max(self._earlier_peak, *_status(b"VmHWM:"))


class _SamplingGauge:
    """Elsewhere a thread looks every 10 ms. It can miss a brief peak, unless that is a record."""

    def __init__(self) -> None:
        self._process, self._is_running, self._lock = psutil.Process(), threading.Event(), threading.Lock()
        self._resident = self._peak = self._record = 0
        threading.Thread(target=self._watch, daemon=True).start()

    def start(self) -> None:
        with self._lock:
            self._record = self.lifetime_peak()
            self._resident = self._peak = self._process.memory_info().rss
        self._is_running.set()

    def stop(self) -> int:
        self._is_running.clear()
        self._sample()
        record = self.lifetime_peak()
        return (record if record > self._record else self._peak) - self._resident

    def lifetime_peak(self) -> int:
        if sys.platform == "win32":
            return self._process.memory_info().peak_wset
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)

    def _sample(self) -> None:
        with self._lock:
            self._peak = max(self._peak, self._process.memory_info().rss)

    def _watch(self) -> None:
        while self._is_running.wait():
            time.sleep(_SAMPLE_SECONDS)
            self._sample()


@cache
def _gauge() -> _KernelGauge | _SamplingGauge:
    try:
        return _KernelGauge() if sys.platform == "linux" else _SamplingGauge()
    except (OSError, IndexError):  # A sandbox that shows only part of /proc.
        return _SamplingGauge()


if hasattr(os, "register_at_fork"):  # A gauge belongs to one process.
    os.register_at_fork(after_in_child=_gauge.cache_clear)


def _status(*keys: bytes) -> list[int]:
    """In bytes. Python's buffered files would take longer to open than this takes in all."""
    file = os.open("/proc/self/status", os.O_RDONLY)
    try:
        text = os.read(file, 1 << 16)
    finally:
        os.close(file)
    return [1024 * int(text.partition(key)[2].split(maxsplit=1)[0]) for key in keys]


@cache
def _c_library() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if sys.platform == "linux" else None


def _release_free_memory() -> None:
    """Otherwise a fit reuses what the one before it freed, and seems to need nothing. Only glibc can be asked."""
    gc.collect(1)
    if trim := getattr(_c_library(), "malloc_trim", None):
        trim(0)
