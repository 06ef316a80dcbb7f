"""How much of `fairmiss decompose` is the model's own work, and how much memory it takes."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from bench import FAIRMISS, arguments, measure
from fairmiss.running.journal import open_journal

ADULT = """
[grid]
datasets = ["adult"]
models = ["{model}"]
seeds = 50

[decompose]
curve_seeds = {curve_seeds}
"""
LARGE = """
[grid]
datasets = ["large"]
models = ["logistic"]
seeds = 200

[split]
test_size = 0.8

[dataset.large]
path = "large.csv"
label = "{label}"
features = ["a", "b", "c", "d", "kind", "sex"]
group = "sex"
privileged = "male"
{favorable}
"""


def decompose(folder, name, text, jobs):
    """The command's usage, the processor seconds of all its processes, and those spent inside the model."""
    (folder / f"{name}.toml").write_text(text)
    before = psutil.Process().cpu_times()
    usage = measure(*FAIRMISS, "decompose", folder / f"{name}.toml", "--out", folder / name, "--jobs", jobs)
    after = psutil.Process().cpu_times()
    with open_journal(folder / name / "decomposition.sqlite") as journal:
        seconds = [record["model_seconds"] for *_, record in journal.fits() if "model_seconds" in record]
    total = after.children_user + after.children_system - before.children_user - before.children_system
    return usage, total, seconds


def write_large_table(path, rows=125_000):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    table["kind"], table["sex"] = random.choice(list("pqrstu"), rows), random.choice(["male", "female"], rows)
    table["rating"] = (table["a"] + table["b"] * table["c"] + random.normal(size=rows)).round(3)
    table.assign(passed=table["rating"] > 0).to_csv(path, index=False)


def main():
    options = arguments(__doc__, jobs=2)
    os.environ["FAIRMISS_DATA"] = str(options.data)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print("\n| Adult, 50 refits | fits | wall time | processor time | in the model | share |\n" + "|---" * 6 + "|")
        # With the default 20 seeds, the first model's curves would take three minutes more.
        for model, curve_seeds in (("sklearn.ensemble.RandomForestClassifier", 5), ("forest", 20), ("logistic", 20)):
            text = ADULT.format(model=model, curve_seeds=curve_seeds)
            usage, total, seconds = decompose(folder, model, text, options.jobs)
            print(
                f"| {model}, curves on {curve_seeds} seeds | {len(seconds)} | {usage.seconds:.1f} s "
                f"| {total:.1f} s | {sum(seconds):.1f} s | {sum(seconds) / total:.0%} |",
                flush=True,
            )
        write_large_table(folder / "large.csv")
        print("\n| 200 refits, 100,000 test rows | wall time | parent | one worker | all |\n" + "|---" * 5 + "|")
        for label, favorable in (("passed", "favorable = true"), ("rating", "")):
            usage, *_ = decompose(folder, label, LARGE.format(label=label, favorable=favorable), options.jobs)
            memory = " | ".join(f"{megabytes:.0f} MB" for megabytes in usage[1:])
            print(
                f"| {'error rate' if favorable else 'squared error'} | {usage.seconds:.1f} s | {memory} |", flush=True
            )


if __name__ == "__main__":
    main()
