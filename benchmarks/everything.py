"""Every command, imputer, model, mitigator and analysis function, at several sizes and shapes, beside its peer.

Each timing has a process of its own, one core and a time limit. It leaves out making the input and, but for commands,
imports and compiling. Memory is what the work added, worker processes included. For an analysis function, rows are the
cube's cells. The tables come worst first: by the ratio to the peer, by time where there is no peer, and by growth.

    python benchmarks/everything.py --quick
    python benchmarks/everything.py --only imputer,boosted_trees --shapes wide --rows 3000,30000

`--only` and `--skip` take kinds and names; `--list` shows them. Without them, and without `--quick`, it takes hours.
"""

import math
import multiprocessing
import os
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

# Before NumPy is imported, and for every process started from here.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}

import psutil

from bench import arguments
from cases import CASES, Input
from fairmiss.running.metering import metered
from generated import SHAPES

QUICK = {"rows": "1000,10000", "shapes": "narrow", "limit": 10.0, "skip": "study,python"}
WARM_UP_ROWS, MOST_GROWTH = 300, 12
#: Below these, noise would decide a growth.
LEAST_SECONDS, LEAST_MEGABYTES = 0.002, 2.0


class Timing(NamedTuple):
    seconds: float
    megabytes: float = math.nan
    #: Why there is no timing. After "over the limit", `seconds` is a lower bound.
    trouble: str = ""

    def __str__(self):
        return {"": f"{self.seconds:.3g}", "over the limit": f"over {self.seconds:g}"}.get(self.trouble, "fails")


def read(clock, process):
    """From outside a process. Its processor time takes in that of all the processes that it started."""
    if clock == "wall":
        return time.perf_counter()
    return sum(sum(each.cpu_times()[:4]) for each in [process, *process.children(recursive=True)])


def work(key, side, given, clock, connection):
    def now():
        if clock == "wall":
            return time.perf_counter()
        return time.process_time() + os.times().children_user + os.times().children_system

    warnings.simplefilter("ignore")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    case = CASES[key]
    try:
        prepare = getattr(case, side)
        if side in case.warmed:
            prepare(given._replace(rows=WARM_UP_ROWS))()
        action = prepare(given)
        connection.send("started")
        with metered() as usage:
            started = now()
            result = action()
            seconds = result if type(result) is float else now() - started
        connection.send(Timing(seconds, usage["fit_megabytes"]))
    except (Exception, SystemExit) as error:
        connection.send(Timing(math.nan, trouble=f"{type(error).__name__}: {' '.join(str(error).split())}"[:160]))


def timed(context, key, side, given, clock):
    mine, theirs = context.Pipe()
    child = context.Process(target=work, args=(key, side, given, clock, theirs))
    child.start()
    theirs.close()
    process, workers_megabytes = psutil.Process(child.pid), 0.0
    try:
        if (first := mine.recv()) != "started":
            return first
        deadline = read(clock, process) + given.limit + CASES[key].start_up
        while not mine.poll(0.1):
            with suppress(psutil.Error):
                if read(clock, process) > deadline:
                    return Timing(given.limit, trouble="over the limit")
                held = sum(each.memory_info().rss for each in process.children(recursive=True))
                workers_megabytes = max(workers_megabytes, held / 1e6)
        timing = mine.recv()
        if math.isinf(timing.seconds):
            return Timing(given.limit, trouble="over the limit")
        return timing._replace(megabytes=timing.megabytes + workers_megabytes)
    except EOFError:
        return Timing(math.nan, trouble="its process died")
    finally:
        with suppress(psutil.Error):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        child.join()


def time_all(options, folder):
    """By case, shape and rows: our timing, and the peer's or None."""
    has_server = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if has_server else "spawn")
    # Imports are then paid for once. The server does not inherit this script's folder as a place to import from.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
    context.set_forkserver_preload(["cases"])
    only, skip = (set(filter(None, each.split(","))) for each in (options.only, options.skip))
    if unknown := (only | skip) - {word for key in CASES for word in key}:
        raise SystemExit(f"There is no kind or name {', '.join(unknown)}. --list shows them.")
    results = {}
    for key, case in CASES.items():
        if (only and not only & set(key)) or skip & set(key):
            continue
        shapes = options.shapes.split(",")
        for shape in shapes if case.has_shapes else shapes[:1]:
            pair = [None, None]
            for rows in sorted(map(int, options.rows.split(","))) if case.has_rows else [0]:
                given = Input(shape, rows, folder, options.limit, options.peer)
                for place, side in enumerate(["ours", "peer"] if case.has_peer(shape) else ["ours"]):
                    if not (pair[place] and pair[place].trouble):  # More rows would only fail or overrun again.
                        pair[place] = timed(context, key, side, given, options.clock)
                results[key, shape if case.has_shapes else "", rows] = tuple(pair)
                print(*key, shape, rows, *filter(None, pair), pair[0].trouble, file=sys.stderr, flush=True)
    return results


def table(title, header, rows):
    """`rows` start with what they are sorted by."""
    if rows:
        print(f"\n{title}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for _, *cells in sorted(rows, key=lambda row: row[0]):
            print(f"| {' | '.join(map(str, cells))} |")


def growth(smaller, larger, times_the_rows, least):
    """The factor for ten times the rows."""
    return (max(larger, least) / max(smaller, least)) ** (1 / math.log10(times_the_rows))


def print_tables(results):
    paired, alone, grown, troubles, last = [], [], [], {}, {}
    for ((kind, name), shape, rows), (ours, peer) in results.items():
        where, case = [kind, name, shape, f"{rows:,}" if rows else ""], CASES[kind, name]
        megabytes = ["" if not each or each.trouble else f"{each.megabytes:.0f}" for each in (ours, peer)]
        for side, each in (("fairmiss", ours), ("peer", peer)):
            if each and math.isnan(each.seconds):
                troubles[kind, name, side] = [0, kind, name, side, each.trouble]
        if (
            peer
            and not math.isnan(ratio := peer.seconds / max(ours.seconds, 1e-6))
            and not (ours.trouble and peer.trouble)
        ):
            bound = "under " if ours.trouble else "over " if peer.trouble else ""
            paired.append(
                [ratio, *where, case.peer_name, ours, peer, f"{bound}{ratio:.{int(ratio < 10)}f}x", *megabytes]
            )
        elif not math.isnan(ours.seconds):
            alone.append([-ours.seconds, *where, ours, megabytes[0]])
        before_rows, before = last.get((kind, name, shape), (0, None))
        last[kind, name, shape] = rows, ours
        if before and not before.trouble and not math.isnan(ours.seconds):
            seconds = growth(before.seconds, ours.seconds, rows / before_rows, LEAST_SECONDS)
            memory = (
                0 if ours.trouble else growth(before.megabytes, ours.megabytes, rows / before_rows, LEAST_MEGABYTES)
            )
            cells = ["over " * bool(ours.trouble) + f"{seconds:.1f}x", f"{memory:.1f}x" if memory else ""]
            note = f"past {MOST_GROWTH}x" * (max(seconds, memory) > MOST_GROWTH)
            grown.append([-max(seconds, memory), *where[:3], f"{before_rows:,} to {rows:,}", *cells, note])
    place = ["kind", "name", "table", "rows"]
    table("Beside a peer", [*place, "peer", "seconds", "the peer's", "ratio", "MB", "the peer's"], paired)
    table("With no peer's time", [*place, "seconds", "MB"], alone)
    table("For ten times the rows", [*place, "time", "memory", ""], grown)
    table("Failed", ["kind", "name", "side", "why"], list(troubles.values()))


if __name__ == "__main__":
    defaults = {"rows": "1000,30000,300000", "shapes": ",".join(SHAPES), "limit": 60.0, "skip": ""}
    flags = {flag for flag in ("--quick", "--list") if flag in sys.argv}
    sys.argv = [each for each in sys.argv if each not in flags]
    # --clock processor suits a busy machine. --peer is the interpreter for AIF360, as in mitigators.py.
    options = arguments(
        __doc__, **(QUICK if "--quick" in flags else defaults), only="", clock="wall", peer=sys.executable
    )
    if "--list" in flags:
        for kind in dict.fromkeys(kind for kind, _ in CASES):
            print(f"{kind}: {', '.join(name for own, name in CASES if own == kind)}")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            print_tables(time_all(options, Path(scratch)))
