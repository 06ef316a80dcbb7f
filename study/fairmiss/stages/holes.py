"""Drawing holes at an exact expected rate."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from fairmiss.stages.drivers import HolePlan, driver_scores, varies
from fairmiss.streams import stream


def hole_probabilities(plan: HolePlan, column: str, is_train: np.ndarray, rate: float) -> np.ndarray:
    """Each row's chance of losing its value. Their mean over the eligible training rows is the rate."""
    eligible, drivers = plan.eligible[column], plan.drivers[column]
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
