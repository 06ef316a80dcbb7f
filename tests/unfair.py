"""Generated rows in which group 0 is worse off, the ten mitigators, and the gaps between the groups."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from fairmiss.spec.models import IN_ESTIMATOR, MITIGATORS, Model
from fairmiss.stages.building import build

TEN = [*MITIGATORS, *IN_ESTIMATOR]


class Table(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    group: np.ndarray

    def take(self, rows):
        return Table(*(part[rows] for part in self))


@cache
def table(rows=2000, seed=0):
    """Three numbers, one of them a proxy of the group; three one-hot columns; and last the group itself."""
    random = np.random.default_rng(seed)
    group = (random.random(rows) < 0.6).astype(int)
    numbers = random.normal(size=(rows, 3)) + np.outer(group - 0.5, [1, 0, 0])
    job = np.eye(3)[random.integers(0, 2 + group)]
    y = random.random(rows) < expit(numbers @ [1, 1.5, 0] + 0.5 * job[:, 2] + 0.8 * group - 1.2)
    return Table(np.column_stack([numbers, job, group]), y.astype(int), group)


def mitigator(name, use="logistic", seed=0, **params):
    if name in IN_ESTIMATOR:
        return build(Model(use=name, params=params), seed)
    return build(Model(use=use, mitigator={"use": name, "params": params}), seed)


def fitted(model, rows, **weights):
    return model.fit(rows.X, rows.y, sensitive_features=rows.group, **weights)


def scores(model, rows):
    return model.predict_proba(rows.X, sensitive_features=rows.group)[:, 1]


def gap(values, rows, label=None):
    """Group 0's mean minus group 1's, among all the rows or those with this label."""
    among = np.ones(len(rows.y), bool) if label is None else rows.y == label
    return values[among & (rows.group == 0)].mean() - values[among & (rows.group == 1)].mean()
