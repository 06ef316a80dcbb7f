"""What the benchmarks share: their arguments, the NYPD study, and measuring a whole command."""

import argparse
import platform
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parents[1]
FAIRMISS = [sys.executable, "-m", "fairmiss"]
NYPD_FILE = "nypd_ccrb_allegations.csv"


def arguments(description, **options):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--data", type=Path, default=ROOT / "data", help="folder of the public datasets' files")
    for name, default in options.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    print(f"{platform.machine()}, {psutil.cpu_count()} cores, Python {platform.python_version()}")
    return parser.parse_args()


def write_nypd_study(folder, data, **grid):
    """The shipped design, reading from `data`, with these lines of its grid replaced."""
    text = (ROOT / "study" / "designs" / "nypd.toml").read_text()
    text = text.replace(f"../../data/{NYPD_FILE}", (data / NYPD_FILE).resolve().as_posix())
    for key, value in grid.items():
        text = re.sub(rf"(?m)^{key} *=.*$", f"{key} = {value!r}", text)
    (folder / "nypd.toml").write_text(text)
    return folder / "nypd.toml"


class Usage(NamedTuple):
    seconds: float
    parent_megabytes: float
    worker_megabytes: float
    total_megabytes: float


def measure(*command):
    """Run a command to its end, with its progress on stderr. Resident memory is sampled five times a second."""
    started, peaks = time.perf_counter(), [0, 0, 0]
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            parent, *others = (each.memory_info().rss / 1e6 for each in [process, *process.children(recursive=True)])
            peaks = list(map(max, peaks, [parent, max(others, default=0), parent + sum(others)]))
        with suppress(psutil.TimeoutExpired):
            process.wait(0.2)
    if process.returncode:
        raise SystemExit(f"{command} ended with status {process.returncode}")
    return Usage(time.perf_counter() - started, *peaks)
