"""Every command, imputer, model, mitigator and analysis function, at several sizes and shapes, beside its peer.

Each timing has a process of its own, one core and a time limit. It leaves out making the input and, but for commands,
imports and compiling. Memory is what the work added, worker processes included. For an analysis function, rows are the
cube's cells. The worst ratios come first, then the slowest with no peer. Growth past twelvefold is in bold.
A last table, `night`, ranks the stages of a typical grid by their share of its time.

    python benchmarks/everything.py --quick
    python benchmarks/everything.py --only imputer,boosted_trees --shapes wide --rows 3000,30000

`--only` and `--skip` take kinds and names; `--list` shows them. In full it takes about 80 minutes, which `--jobs`
divides. Peers are timed from `--peers_from` rows. `--clock processor` suits a busy machine. `--peer` is the interpreter
for AIF360, as in mitigators.py.
"""

import math
import multiprocessing
import os
import sys
import tempfile
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

# Before NumPy is imported, and for every process started from here.
os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TF_CPP_MIN_LOG_LEVEL": "3"}

import psutil

from bench import arguments
from cases import CASES, Input
from fairmiss.running.metering import metered
from generated import SHAPES
from night import print_shares

FULL = {"rows": "1000,30000,300000", "shapes": ",".join(SHAPES), "limit": 15.0, "skip": "", "peers_from": 0}
QUICK = {"rows": "1000,10000", "shapes": "narrow", "limit": 5.0, "skip": "study,python,demo", "peers_from": 10_000}
WARM_UP_ROWS, MOST_GROWTH = 300, 12
#: Below these, noise would decide a growth.
LEAST_SECONDS, LEAST_MEGABYTES = 0.002, 2.0


class Timing(NamedTuple):
    seconds: float
    megabytes: float = math.nan
    #: Why there is no timing. After "over the limit", `seconds` is a lower bound.
    trouble: str = ""

    def __str__(self):
        return {"": f"{self.seconds:.3g}", "over the limit": f"over {self.seconds:g}", "not tried": "not tried"}.get(
            self.trouble, "fails"
        )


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
        # AIF360 has an interpreter of its own, which keeps the limit itself, and whose memory is mostly imports.
        is_aif360 = (key[0], side) == ("mitigator", "peer")
        limit = math.inf if is_aif360 else given.limit + CASES[key].start_up
        deadline = read(clock, process) + limit
        while not mine.poll(0.1):
            with suppress(psutil.Error):
                if read(clock, process) > deadline:
                    return Timing(limit, trouble="over the limit")
                held = sum(each.memory_info().rss for each in process.children(recursive=True))
                workers_megabytes = max(workers_megabytes, held / 1e6)
        timing = mine.recv()
        if math.isinf(timing.seconds):
            return Timing(given.limit, trouble="over the limit")
        return timing._replace(megabytes=math.nan if is_aif360 else timing.megabytes + workers_megabytes)
    except EOFError:
        return Timing(math.nan, trouble="its process died")
    finally:
        with suppress(psutil.Error):
            for each in [*process.children(recursive=True), process]:
                each.kill()
        child.join()


def time_case(context, options, sizes, folder, key):
    """By shape, then by rows: our timing, and the peer's or None."""
    case, shapes, results = CASES[key], options.shapes.split(","), {}
    (folder := folder / str(threading.get_ident())).mkdir(exist_ok=True)
    for shape in shapes if case.has_shapes else shapes[:1]:
        pair = [None, None]
        for rows in sizes if case.has_rows else [0]:
            given = Input(shape, rows, folder, options.limit, options.peer)
            has_peer = case.has_peer(shape) and rows >= options.peers_from
            for place, side in enumerate(["ours", "peer"] if has_peer else ["ours"]):
                last = pair[place]
                # More rows would only fail or overrun.
                if last and last.seconds > options.limit / 4 + case.start_up and not last.trouble:
                    pair[place] = Timing(math.nan, trouble="not tried")
                elif not (last and last.trouble):
                    pair[place] = timed(context, key, side, given, options.clock)
            results.setdefault((key, shape if case.has_shapes else ""), {})[rows] = tuple(pair)
            print(*key, shape, rows, *filter(None, pair), pair[0].trouble, file=sys.stderr, flush=True)
    return results


def time_all(options, sizes, folder, keys):
    has_server = "forkserver" in multiprocessing.get_all_start_methods()
    context = multiprocessing.get_context("forkserver" if has_server else "spawn")
    # Imports are then paid for once. The server does not inherit this script's folder as a place to import from.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(Path(__file__).parent), os.getenv("PYTHONPATH")]))
    context.set_forkserver_preload(["cases"])
    with ThreadPoolExecutor(options.jobs) as pool:
        found = pool.map(lambda key: time_case(context, options, sizes, folder, key), keys)
        return {place: timings for each in found for place, timings in each.items()}


def chosen(options):
    keys = [*CASES, ("night",)]
    only, skip = (set(filter(None, each.split(","))) for each in (options.only, options.skip))
    if unknown := (only | skip) - {word for key in keys for word in key}:
        raise SystemExit(f"There is no kind or name {', '.join(unknown)}. --list shows them.")
    return [key for key in keys if (not only or only & set(key)) and not skip & set(key)]


def ratio(ours, peer):
    """The peer's time over ours, and that in words. NaN if either failed, or both ran over."""
    if not peer or (ours.trouble and peer.trouble) or math.isnan(value := peer.seconds / max(ours.seconds, 1e-6)):
        return math.nan, ""
    return value, f"{'under ' if ours.trouble else 'over ' if peer.trouble else ''}{value:.{int(value < 10)}f}x"


def growth(pairs, field, least):
    """Our worst factor for ten times the rows, from one size to the next."""
    found = [
        (max(getattr(after, field), least) / max(getattr(before, field), least)) ** (1 / math.log10(more / fewer))
        for (fewer, (before, _)), (more, (after, _)) in pairwise(pairs.items())
        if not before.trouble and not math.isnan(getattr(after, field))
    ]
    return ("**{:.1f}x**" if max(found) > MOST_GROWTH else "{:.1f}x").format(max(found)) if found else ""


def megabytes(timing):
    return "" if not timing or math.isnan(timing.megabytes) else f"{timing.megabytes:.0f}"


def print_tables(results, sizes):
    rows, failures = [], []
    for ((kind, name), shape), pairs in results.items():
        ratios = [ratio(*pair) for pair in pairs.values()]
        # A peer that ran over gives only a lower bound, which is no sign of a gap.
        known = ((words.startswith("over"), value, words) for value, words in ratios if words)
        *rank, worst = min(known, default=(True, math.inf, ""))
        times = [
            f"{ours} ({words})" if words else str(ours)
            for (ours, _), (_, words) in zip(pairs.values(), ratios, strict=True)
        ]
        last = list(pairs.values())[-1]
        growths = growth(pairs, "seconds", LEAST_SECONDS), growth(pairs, "megabytes", LEAST_MEGABYTES)
        peer = CASES[kind, name].peer_name if last[1] else ""
        cells = [
            kind,
            name,
            shape,
            peer,
            worst,
            *times,
            *[""] * (len(sizes) - len(times)),
            *map(megabytes, last),
            *growths,
        ]
        rows.append((rank, -last[0].seconds, cells))
        for side, each in zip(("fairmiss", "the peer"), last, strict=True):
            if each and math.isnan(each.seconds) and each.trouble != "not tried":
                failures.append(f"- {kind} {name} {shape}, {side}: {each.trouble}")
    header = ["kind", "name", "table", "peer", "worst ratio", *(f"{each:,} rows" for each in sizes)]
    header += ["MB", "the peer's", "time for 10x rows", "memory"]
    print("\nSeconds, with the peer's time over ours in brackets. MB are at the most rows.\n")
    print(f"| {' | '.join(header)} |\n{'|---' * len(header)}|")
    for *_, cells in sorted(rows):
        print(f"| {' | '.join(cells)} |")
    if failures:
        print("\nFailed:", *failures, sep="\n")


if __name__ == "__main__":
    flags = {flag for flag in ("--quick", "--list") if flag in sys.argv}
    sys.argv = [each for each in sys.argv if each not in flags]
    options = arguments(
        __doc__, **(QUICK if "--quick" in flags else FULL), only="", jobs=1, clock="wall", peer=sys.executable
    )
    if "--list" in flags:
        for kind in dict.fromkeys(kind for kind, _ in CASES):
            print(f"{kind}: {', '.join(name for own, name in CASES if own == kind)}")
    else:
        sizes = sorted(map(int, options.rows.split(",")))
        with tempfile.TemporaryDirectory() as scratch:
            keys, folder = chosen(options), Path(scratch)
            if cases := [key for key in keys if key in CASES]:
                print_tables(time_all(options, sizes, folder, cases), sizes)
            if ("night",) in keys:
                rows = sizes[len(sizes) // 2]
                print_shares([Input(shape, rows, folder, options.limit, "") for shape in options.shapes.split(",")])
