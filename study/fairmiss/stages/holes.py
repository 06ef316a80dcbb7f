"""Drawing holes at an exact expected rate."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from fairmiss.columnwise import complete_rows
from fairmiss.stages.drivers import HolePlan, driver_scores, varies
from fairmiss.streams import stream
from fairmiss.tables.dataset import Dataset


class Holed(NamedTuple):
    """A split with its holes. `test` is the original test rows, then again those that each mechanism gave a hole."""

    train: Dataset
    test: Dataset
    #: The rows of `test` that make up each test set. All but `complete_cases` are in the order of `original`.
    test_sets: dict[str, np.ndarray]
    #: Among the unprivileged and the privileged training rows.
    realised_rate: list[float]
    #: Each column's standard deviation in the training rows, before it was given holes.
    spreads: dict[str, float]


def add_holes(
    dataset: Dataset,
    plan: HolePlan | None,
    is_test: np.ndarray,
    rate: float,
    seed: int,
    test_plans: dict[str, HolePlan] | None = None,
) -> Holed:
    """Each of `test_plans` gives one more test set, at the same rate."""
    train_rows, test_rows = np.flatnonzero(~is_test), np.flatnonzero(is_test)
    train, realised_rate = dataset.take(train_rows), [0.0, 0.0]
    seen = {name: train.values[:, dataset.features.index(name)] for name in dataset.incomplete}
    spreads = {name: float(np.nanstd(each)) for name, each in seen.items() if not np.isnan(each).all()}
    test_sets = dict.fromkeys(["original", "amputed"], np.arange(len(test_rows)))
    sources, blanks = [test_rows], []
    for name, each in ({"amputed": plan} | (test_plans or {})).items():
        if each is None or (each is plan and name != "amputed"):
            test_sets[name] = test_sets["amputed"]
            continue
        by_column, first = draw_holes(each, ~is_test, rate, seed), sum(map(len, sources))
        places = {dataset.features.index(column): holes for column, holes in by_column.items()}
        if each is plan:
            for place, holes in places.items():
                train.values[np.flatnonzero(holes[train_rows]), place] = np.nan
            groups = [~is_test & ~dataset.privileged, ~is_test & dataset.privileged]
            realised_rate = realised_rates(each, by_column, groups)
        has_holes = np.any(list(by_column.values()), axis=0)[test_rows]
        test_sets[name] = np.where(has_holes, first + np.cumsum(has_holes) - 1, test_sets["original"])
        sources.append(test_rows[has_holes])
        blanks += [(first + np.flatnonzero(holes[sources[-1]]), place) for place, holes in places.items()]
    test = dataset.take(np.concatenate(sources))
    for cells in blanks:
        test.values[cells] = np.nan
    test_sets["complete_cases"] = test_sets["amputed"][complete_rows(test.values)[test_sets["amputed"]]]
    return Holed(train, test, test_sets, realised_rate, spreads)


def hole_probabilities(plan: HolePlan, column: str, is_train: np.ndarray, rate: float) -> np.ndarray:
    """Each row's chance of losing its value. Their mean over the eligible training rows is the rate."""
    eligible, drivers = plan.eligible[column], plan.drivers[column]
    if plan.parts:
        chances = [hole_probabilities(part, column, is_train, rate) for part in plan.parts]
        return np.average(chances, axis=0, weights=plan.mechanism.weights)
    rate = 0.0 if plan.mechanism.use == "none" else rate
    if not drivers or rate == 0:
        return rate * eligible
    scores = driver_scores(plan.mechanism, drivers, is_train)
    seen = scores[eligible & is_train]
    if not (len(seen) and varies(seen)):
        raise ValueError(f'In these training rows nothing drives the holes in "{column}": the driver is constant.')
    # The mean chance is below the rate where even the highest score's is, and likewise above.
    lowest, highest = logit(rate) - seen.max() - 1, logit(rate) - seen.min() + 1
    intercept = brentq(lambda intercept: expit(seen + intercept).mean() - rate, lowest, highest)
    return np.where(eligible, expit(scores + intercept), 0)


def draw_holes(plan: HolePlan, is_train: np.ndarray, rate: float, seed: int) -> dict[str, np.ndarray]:
    """The rows that lose their value, by column.

    The uniform numbers depend on neither mechanism nor rate, so the holes at a lower rate are among those at a higher.
    """
    holes = {}
    for column in plan.eligible:
        names = ["holes"] if plan.mechanism.together else ["holes", column]
        uniforms = stream(seed, *names).random(len(is_train))
        uniforms = uniforms if plan.clusters is None else uniforms[plan.clusters]
        holes[column] = uniforms < hole_probabilities(plan, column, is_train, rate)
    return holes


def realised_rates(plan: HolePlan, holes: dict[str, np.ndarray], groups: list[np.ndarray]) -> list[float]:
    """For each set of rows, the share of its eligible values that were blanked."""
    blanked, eligible = (np.sum(list(each.values()), axis=0) for each in (holes, plan.eligible))
    return [blanked[rows].sum() / eligible[rows].sum() if eligible[rows].any() else np.nan for rows in groups]
