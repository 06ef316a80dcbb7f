"""A small table and its study file, which tests edit."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "fairmiss"]
LOANS = """
[grid]
datasets = ["loans"]
mechanisms = ["MCAR"]
rates = [0.3]
imputers = ["mean"]
models = ["logistic"]
seeds = 3

[dataset.loans]
path = "loans.csv"
label = "decision"
favorable = "approved"
group = "sex"
privileged = "male"
incomplete = ["income"]
"""


def loans(rows=1000, seed=0):
    random = np.random.default_rng(seed)
    is_male, age = random.random(rows) < 0.6, random.integers(18, 70, rows)
    income = np.round(np.exp(random.normal(3.2 + 0.01 * age + 0.2 * is_male, 0.4)), 2)
    job = random.choice(["clerk", "driver", "nurse", "teacher"], rows, p=[0.4, 0.3, 0.2, 0.1])
    chance = 1 / (1 + np.exp(-(0.06 * (income - 45) + 0.5 * is_male + (job == "nurse") - 0.3)))
    decision = np.where(random.random(rows) < chance, "approved", "refused")
    sex = np.where(is_male, "male", "female")
    return pd.DataFrame({"income": income, "age": age, "job": job, "sex": sex, "decision": decision})


def write_study(folder, *edits, extra="", frame=None):
    text = LOANS
    for old, new in edits:
        assert old in text
        text = text.replace(old, new)
    (loans() if frame is None else frame).to_csv(folder / "loans.csv", index=False)
    (folder / "loans.toml").write_text(text + extra, encoding="utf-8")
    shutil.copy(Path(__file__).with_name("odd_models.py"), folder)
    return folder / "loans.toml"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def assert_same_numbers(first, second):
    timings = ["fit_seconds", "baseline_fit_seconds", "fit_megabytes", "baseline_fit_megabytes"]
    xr.testing.assert_equal(first.drop_vars(timings), second.drop_vars(timings))
