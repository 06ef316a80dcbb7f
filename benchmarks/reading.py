"""A million-row CSV beside `pandas.read_csv`: loaded, and then also checked, coded and ready to fit."""

import logging
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import fairmiss
from bench import arguments
from fairmiss.running.workload import load_workload
from fairmiss.tables.loading import load_columns


def tables(rows):
    random = np.random.default_rng(0)
    sides = {"label": random.choice(["yes", "no"], rows), "sex": random.choice(["male", "female"], rows)}
    numbers = pd.DataFrame({f"x{place}": random.normal(50, 10, rows).round(3) for place in range(18)})
    words = pd.DataFrame(
        {f"w{size}": random.choice([f"level {n}" for n in range(size)], rows) for size in (3, 5, 8, 20, 50, 200)}
    )
    mixed = pd.concat([numbers.iloc[:, :8], words], axis=1)
    holed = mixed.mask(random.random(mixed.shape) < 0.1)
    yield "18 numbers", numbers.assign(**sides), {}, {}
    yield "6 categories", words.assign(**sides), {}, {}
    yield "8 numbers and 6 categories, a tenth empty", pd.concat([pd.DataFrame(sides), holed], axis=1), {}, {}
    unlabelled = holed.assign(**sides).assign(label=lambda frame: frame["label"].mask(random.random(rows) < 0.02))
    yield "the same, with NA, and 2% of labels missing", unlabelled, {"na_rep": "NA"}, {}
    european = {"sep": ";", "decimal": ","}
    yield (
        "the same, with semicolons, decimal commas and CRLF",
        holed.assign(**sides),
        {"lineterminator": "\r\n"},
        european,
    )


def fastest(function, repeats):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        function()
        times.append(time.perf_counter() - started)
    return min(times)


def compare(path, dialect, repeats):
    dataset = {"path": path, "label": "label", "favorable": "yes", "group": "sex", "privileged": "male"}
    study = fairmiss.Study(grid={"datasets": "d", "models": "logistic"}, dataset={"d": dataset})
    steps = [
        lambda: pd.read_csv(path, **dialect),
        lambda: load_columns(study.datasets["d"], study.locate),
        lambda: load_workload(study),
    ]
    return [fastest(step, repeats) for step in steps]


if __name__ == "__main__":
    options = arguments(__doc__, rows=1_000_000, repeats=5)
    logging.disable(logging.WARNING)
    print("| table | MB | pandas, s | loaded, s | ready to fit, s |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame, style, dialect in tables(options.rows):
            frame.to_csv(path, index=False, **style, **dialect)
            theirs, *ours = compare(path, dialect, options.repeats)
            times = " | ".join(f"{seconds:.2f} ({seconds / theirs:.1f}x)" for seconds in ours)
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} | {theirs:.2f} | {times} |", flush=True)
