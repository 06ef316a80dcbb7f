"""Small tables with known relations and holes, for the imputers' tests."""

import numpy as np
import pandas as pd

import fairmiss
from fairmiss.running.workload import load_workload
from fairmiss.stages.holes import add_holes
from fairmiss.stages.splitting import choose_test_rows


def mixed(rows, seed):
    random = np.random.default_rng(seed)
    shared = random.normal(size=rows)
    frame = pd.DataFrame({name: shared + 0.5 * random.normal(size=rows) for name in ("a", "b", "c")})
    frame["size"] = np.array(["small", "medium", "large"])[
        np.digitize(shared + 0.3 * random.normal(size=rows), [-0.5, 0.7])
    ]
    frame["sign"] = np.where(shared > 0.3, "up", "down")
    return frame


def holed(frame, seed, rate=0.2):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < rate)


def splits(frame, seeds=(0,), mechanism="MCAR", rate=0.3, tables=None, **options):
    """The splits of a table with a label `y` and a group `g`, as a worker would give them to an imputer."""
    study = fairmiss.Study(
        grid={"datasets": "d", "mechanisms": mechanism, "rates": 0.3, "models": "logistic"},
        dataset={"d": {"data": frame, "label": "y", "favorable": 1, "group": "g", "privileged": 1} | options},
        **(tables or {}),
    )
    workload = load_workload(study)
    dataset, plan = workload.datasets["d"], workload.plans["d"][mechanism]
    return [add_holes(dataset, plan, choose_test_rows(dataset, workload.split, seed), rate, seed) for seed in seeds]
