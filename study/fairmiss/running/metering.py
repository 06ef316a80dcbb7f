"""The time and the memory that one fit takes."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil


@contextmanager
def metered() -> Iterator[dict[str, float]]:
    """After the block, the dictionary has `fit_seconds` and `fit_megabytes`."""
    usage: dict[str, float] = {}
    before = psutil.Process().memory_info().rss
    # Processor time, which other work on the machine does not stretch. A worker has one thread.
    started = time.process_time()
    yield usage
    usage["fit_seconds"] = time.process_time() - started
    usage["fit_megabytes"] = max(psutil.Process().memory_info().rss - before, 0) / 1e6
