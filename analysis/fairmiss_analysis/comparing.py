"""Which imputer, or which model: paired contrasts, a ranking with ties, and accuracy against fairness."""

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.contests import Contest, Over, entrants, hold_contest, judge
from fairmiss_analysis.cubes import PARITY, CubeError, is_gap
from fairmiss_analysis.inference import ALPHA, flat_table, label_rows, t_quantile, tidy, within


def contrasts(
    cube: xr.Dataset,
    metric: str,
    between: str = "imputer",
    inference: str = "population",
    *,
    over: Over = "rate",
    measure: str | None = None,
) -> pd.DataFrame:
    """Each imputer or model minus each other (`versus`), paired by seed and averaged `over` these dimensions.

    `measure` is the metric's `value`, its `size` (its distance from parity; the default for a gap), or its
    `distortion` (its distance from the baseline). `p_holm` and the `simultaneous` interval (Bonferroni's) allow for
    all the pairs among rows with the same other labels.
    """
    entered = entrants(cube, metric, measure)
    contest = hold_contest(entered, between, over)
    found = judge(contest, inference, cube.attrs)
    names = contest.labelled[between].values
    earlier, later = np.triu_indices(len(names), 1)
    outer = label_rows(contest.labelled, contest.labelled.dims[:-1])
    labels = {name: np.repeat(each, len(later)) for name, each in outer.items()}
    labels |= {
        key: np.broadcast_to(names[at], found.p_holm.shape) for key, at in ((between, later), ("versus", earlier))
    }
    margin = t_quantile(found.pairs.n_seeds, ALPHA / max(len(later), 1)) * found.pairs.std_error
    simultaneous = {
        "simultaneous_low": found.pairs.estimate - margin,
        "simultaneous_high": found.pairs.estimate + margin,
    }
    return tidy(labels, found.pairs, metric, inference, p_holm=found.p_holm, **simultaneous, measure=entered.measure)


def ranking(
    cube: xr.Dataset,
    metric: str,
    between: str = "imputer",
    inference: str = "population",
    *,
    over: Over = "rate",
    measure: str | None = None,
) -> pd.DataFrame:
    """The imputers or models, best first. `rank` is 1 plus the number that `contrasts` finds clearly better.

    So all with rank 1 are tied for best. One that is nearly constant in most of its fits gets no rank on a gap.
    """
    entered = entrants(cube, metric, measure)
    contest = hold_contest(entered, between, over)
    if entered.measure == "value" and (is_gap(metric) or metric == "selection_rate"):
        raise CubeError(f'Neither a high nor a low {metric} is better. Rank by measure="size" or "distortion".')
    found = judge(contest, inference, cube.attrs)
    beaten_by = _names(found.beats, contest.labelled[between].values)
    extras = {"rank": found.rank, "beaten_by": beaten_by, "measure": entered.measure}
    table = tidy(_labels(contest), found.levels, metric, inference, **extras).drop(columns="p_value")
    order = np.lexsort([-contest.direction * found.levels.estimate, found.rank], axis=-1)
    rows = np.take_along_axis(np.arange(len(table)).reshape(order.shape), order, -1)
    return within(table, entered.limits, "estimate").iloc[rows.ravel()].reset_index(drop=True)


def tradeoff(
    cube: xr.Dataset,
    metric: str = PARITY,
    against: str = "accuracy",
    between: str = "imputer",
    inference: str = "population",
    *,
    over: Over = "rate",
) -> pd.DataFrame:
    """Each imputer's or model's `gap` (the mean size of `metric`) and `score` (the mean of `against`), with intervals.

    It is on the `frontier` if no other has means that are as good on both and better on one. `dominated_by` names
    those that do, and whose lead on at least one is clear after Holm's correction.
    """
    if not is_gap(metric) or is_gap(against) or against == "selection_rate":
        raise CubeError(f'A trade-off is of a gap, like "{PARITY}", against a score, like "accuracy".')
    entered = entrants(cube, metric, "size"), entrants(cube, against, "value")
    contests = [hold_contest(each, between, over) for each in entered]
    gap, score = (judge(each, inference, cube.attrs) for each in contests)
    sizes = np.where(contests[0].is_constant, np.nan, gap.levels.estimate)
    goods = np.stack([-sizes, contests[1].direction * score.levels.estimate])
    lead = goods[..., :, None] - goods[..., None, :]
    is_ahead = (lead >= 0).all(axis=0) & (lead > 0).any(axis=0)
    columns = {"metric": metric, "against": against, "inference": inference}
    table = flat_table(
        {
            **_labels(contests[0]),
            **columns,
            **gap.levels.columns("gap"),
            **score.levels.columns("score"),
            "n_seeds": gap.levels.n_seeds,
            "frontier": np.isfinite(goods).all(axis=0) & ~is_ahead.any(axis=-2),
            "dominated_by": _names(is_ahead & (gap.beats | score.beats), contests[0].labelled[between].values),
            "note": gap.levels.note,
        }
    )
    return within(within(table, entered[0].limits, "gap"), entered[1].limits, "score")


def _labels(contest: Contest) -> dict[str, np.ndarray]:
    return label_rows(contest.labelled, contest.labelled.dims)


def _names(beats: np.ndarray, names: np.ndarray) -> list[str]:
    return [", ".join(map(str, names[winners])) for winners in beats.swapaxes(-1, -2).reshape(-1, len(names))]
