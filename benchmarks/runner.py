"""The runner's own costs: scaling over workers, overhead for each cell, resuming, memory, and how right `plan` is."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from threadpoolctl import threadpool_limits

import fairmiss
from bench import FAIRMISS, arguments, measure, write_nypd_study
from fairmiss.running.agenda import Agenda
from fairmiss.running.fitting import perform
from fairmiss.running.workload import load_workload

# The cheapest fits there are, one to a task: 100 cells a seed.
TINY = """
[grid]
datasets = ["tiny"]
mechanisms = ["MCAR", "MAR", "MNAR"]
rates = {rates}
models = ["sklearn.dummy.DummyClassifier"]
seeds = {seeds}

[dataset.tiny]
path = "tiny.csv"
label = "disposition"
favorable = "Substantiated"
group = "gender"
privileged = "Male"
features = ["age"]
incomplete = ["age"]
"""


def tiny_study(folder, cells):
    fairmiss.generate_complaints(100).to_csv(folder / "tiny.csv", index=False)
    path = folder / f"tiny_{cells}.toml"
    path.write_text(TINY.format(rates=[rate / 100 for rate in range(1, 34)], seeds=cells // 100))
    return path


def run_without_report(study, out, jobs):
    return measure(sys.executable, "-c", f"import fairmiss; fairmiss.run({str(study)!r}, {str(out)!r}, {jobs})")


def scaling_and_plan(folder, data):
    study = write_nypd_study(folder, data)
    script = f"import fairmiss; plan = fairmiss.plan({str(study)!r}, 2);"
    script += "print(3600 * plan.hours, plan.peak_megabytes, plan.cube_megabytes)"
    planned = map(float, subprocess.check_output([sys.executable, "-c", script]).split())
    one, two = (measure(*FAIRMISS, "run", study, "--out", folder / str(jobs), "--jobs", jobs) for jobs in (1, 2))
    print(
        f"NYPD study: {one.seconds:.1f} s with 1 worker, {two.seconds:.1f} s with 2: {one.seconds / two.seconds:.2f}x"
    )
    print(f"largest worker: {two.worker_megabytes:.0f} MB")
    found = two.seconds, two.total_megabytes, (folder / "2" / "cube.nc").stat().st_size / 1e6
    for name, estimate, actual in zip(("seconds", "peak MB", "cube MB"), planned, found, strict=True):
        print(f"plan, {name}: {estimate:.1f} for an actual {actual:.1f}")


def overhead(folder, cells):
    """The peer is the same fits in a bare loop, with no worker, journal, progress or cube."""
    study = tiny_study(folder, cells)
    loaded = fairmiss.Study.from_file(study)
    workload, started = load_workload(loaded), time.perf_counter()
    with threadpool_limits(1):
        for task in Agenda(loaded).tasks(workload, jobs=1):
            list(perform(workload, task))
    bare = (time.perf_counter() - started) / cells
    start_up = run_without_report(tiny_study(folder, 100), folder / "start_up", 1).seconds
    whole = (run_without_report(study, folder / "overhead", 1).seconds - start_up) / (cells - 100)
    print(
        f"a cell: {1e3 * whole:.2f} ms run, {1e3 * bare:.2f} ms in a bare loop: overhead {1e3 * (whole - bare):.2f} ms"
    )


def resuming_and_memory(folder, sizes):
    for cells in sizes:
        study, out = tiny_study(folder, cells), folder / f"resume_{cells}"
        first, again = (run_without_report(study, out, 2) for _ in range(2))
        peak, cube = max(first.parent_megabytes, again.parent_megabytes), (out / "cube.nc").stat().st_size / 1e6
        times = f"run in {first.seconds:.1f} s, resumed in {again.seconds:.1f} s"
        print(f"{cells:,} cells: {times}; parent {peak:.0f} MB, cube {cube:.0f} MB")


if __name__ == "__main__":
    options = arguments(__doc__, cells=100_000)
    with tempfile.TemporaryDirectory() as scratch:
        overhead(Path(scratch), options.cells // 10)
        resuming_and_memory(Path(scratch), [options.cells // 10, options.cells])
        scaling_and_plan(Path(scratch), options.data)
