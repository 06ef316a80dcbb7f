"""A fit's peak memory, against allocations of a known size."""

import sys
import time
import tracemalloc

import numpy as np
import pytest

from fairmiss.running import metering
from fairmiss.running.metering import metered, peak_megabytes

only_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps a peak that can be reset")


@pytest.fixture(params=[pytest.param("kernel", marks=only_linux), "sampling"])
def gauge(request, monkeypatch):
    chosen = {"kernel": metering._KernelGauge, "sampling": metering._SamplingGauge}[request.param]()
    monkeypatch.setattr(metering, "_gauge", lambda: chosen)


def hold(megabytes, seconds=0.1):
    block = np.ones(int(megabytes * 1e6), np.uint8)
    time.sleep(seconds)
    del block


@pytest.mark.usefixtures("gauge")
def test_memory_that_is_freed_before_the_end_counts_and_an_earlier_larger_peak_does_not():
    for megabytes in (120, 40, 80):
        with metered() as usage:
            hold(megabytes)
        assert usage["fit_megabytes"] == pytest.approx(megabytes, abs=5)


@pytest.mark.usefixtures("gauge")
def test_memory_that_was_held_before_does_not_count():
    data = np.ones(50_000_000, np.uint8)
    with metered() as usage:
        assert data.all()
    assert usage["fit_megabytes"] < 2


@only_linux
def test_a_fit_that_reuses_freed_blocks_is_charged_for_them():
    found = []
    for _ in range(4):
        with metered() as usage:
            blocks = [np.ones(50_000, np.uint8) for _ in range(200)]
        # The last block keeps the heap from shrinking by itself.
        found.append((usage["fit_megabytes"], blocks[-1]))
        del blocks
    assert [megabytes for megabytes, _ in found] == pytest.approx([10] * 4, rel=0.2)


@pytest.mark.usefixtures("gauge")
def test_the_processs_own_peak_outlasts_later_fits():
    with metered():
        hold(100, seconds=0)
    peak = peak_megabytes()
    with metered():
        pass
    assert peak_megabytes() >= peak > 100


@pytest.mark.skipif(sys.platform == "win32", reason="there the time is the clock's")
def test_waiting_and_the_measuring_itself_are_no_part_of_the_time(monkeypatch):
    def slowly():
        until = time.process_time() + 0.05
        while time.process_time() < until:
            pass

    monkeypatch.setattr(metering, "_release_free_memory", slowly)
    monkeypatch.setattr(metering, "_clock", time.thread_time)  # Other tests may have left threads running.
    with metered() as usage:
        time.sleep(0.05)
        assert not tracemalloc.is_tracing()
    assert usage["fit_seconds"] < 0.01


def test_a_system_with_no_proc_falls_back_on_sampling(monkeypatch):
    def absent(*_):
        raise FileNotFoundError

    monkeypatch.setattr(metering, "_status", absent)
    assert isinstance(metering._gauge.__wrapped__(), metering._SamplingGauge)
