"""Which imputer, or which model: paired contrasts, a ranking with ties, and accuracy against fairness."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import (
    GAPS,
    PARITY,
    CubeError,
    difference,
    ending_in,
    is_mostly_constant,
    metric_and_baseline,
    subtract,
    variables,
    with_holes,
)
from fairmiss_analysis.inference import (
    ALPHA,
    Attributes,
    Intervals,
    flat_table,
    holm,
    label_rows,
    t_quantile,
    tidy,
    with_intervals,
)
from fairmiss_analysis.paired import over_cells

_MEASURES = ("value", "size", "distortion")
_CONSTANT = "nearly constant, so its gaps are small for that reason alone"
Over = str | Sequence[str]


class Comparison(NamedTuple):
    """The last axis of `levels` and `rank` runs over the candidates, and that of `pairs` and `p_holm` over pairs."""

    levels: Intervals
    pairs: Intervals
    p_holm: np.ndarray
    #: `[..., i, j]` is true where i is clearly better than j.
    beats: np.ndarray
    rank: np.ndarray


class Contest(NamedTuple):
    """What is compared. `scores` ends in the axes candidate, cell and seed."""

    scores: np.ndarray
    is_constant: np.ndarray
    measure: str
    #: 1 if higher is better, and -1 if lower is.
    direction: int
    #: It has the labels of the axes up to the candidates'.
    labelled: xr.DataArray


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
    contest = set_up(cube, metric, between, over, measure)
    found = compare(contest, inference, cube.attrs)
    names = contest.labelled[between].values
    earlier, later = np.triu_indices(len(names), 1)
    outer = label_rows(contest.labelled, contest.labelled.dims[: contest.scores.ndim - 3])
    labels = {name: np.repeat(each, len(later)) for name, each in outer.items()}
    labels |= {
        key: np.broadcast_to(names[at], found.p_holm.shape) for key, at in ((between, later), ("versus", earlier))
    }
    margin = t_quantile(found.pairs.n_seeds, ALPHA / max(len(later), 1)) * found.pairs.std_error
    simultaneous = {
        "simultaneous_low": found.pairs.estimate - margin,
        "simultaneous_high": found.pairs.estimate + margin,
    }
    return tidy(labels, found.pairs, metric, inference, p_holm=found.p_holm, **simultaneous, measure=contest.measure)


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
    contest = set_up(cube, metric, between, over, measure)
    if contest.measure == "value" and metric in (*GAPS, "selection_rate"):
        raise CubeError(f'Neither a high nor a low {metric} is better. Rank by measure="size" or "distortion".')
    found = compare(contest, inference, cube.attrs)
    beaten_by = _names(found.beats, contest.labelled[between].values)
    extras = {"rank": found.rank, "beaten_by": beaten_by, "measure": contest.measure}
    table = tidy(_labels(contest), found.levels, metric, inference, **extras).drop(columns="p_value")
    order = np.lexsort([-contest.direction * found.levels.estimate, found.rank], axis=-1)
    rows = np.take_along_axis(np.arange(len(table)).reshape(order.shape), order, -1)
    return table.iloc[rows.ravel()].reset_index(drop=True)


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
    if metric not in GAPS or against in (*GAPS, "selection_rate"):
        raise CubeError(f'A trade-off is of a gap, like "{PARITY}", against a score, like "accuracy".')
    contests = [set_up(cube, each, between, over, None) for each in (metric, against)]
    gap, score = (compare(each, inference, cube.attrs) for each in contests)
    is_frontier, dominates = find_frontier(gap, score, contests[1].direction, contests[0].is_constant)
    columns = {"metric": metric, "against": against, "inference": inference}
    return flat_table(
        {
            **_labels(contests[0]),
            **columns,
            **gap.levels.columns("gap"),
            **score.levels.columns("score"),
            "n_seeds": gap.levels.n_seeds,
            "frontier": is_frontier,
            "dominated_by": _names(dominates, contests[0].labelled[between].values),
            "note": gap.levels.note,
        }
    )


def set_up(cube: xr.Dataset, metric: str, between: str, over: Over, measure: str | None) -> Contest:
    values, baseline = metric_and_baseline(cube, metric)
    over = [over] if isinstance(over, str) else list(over)
    if between not in ("imputer", "model"):
        raise CubeError(f'between is "imputer" or "model", not "{between}". For mechanisms, use effects.')
    if wrong := [name for name in over if name not in {"dataset", "mechanism", "rate", "imputer", "model"} - {between}]:
        raise CubeError(f'Cannot average over "{wrong[0]}". Name dimensions of the grid other than {between} and seed.')
    measure = measure or ("size" if metric in GAPS else "distortion" if metric == "selection_rate" else "value")
    if measure not in _MEASURES:
        raise CubeError(f'measure is "value", "size" or "distortion", not "{measure}".')
    over = [name for name in dict.fromkeys(over) if name in values.dims]

    def arranged(array: xr.DataArray) -> tuple[xr.DataArray, np.ndarray]:
        array = ending_in(with_holes(array), between, *over)
        return array, array.values.reshape(*array.shape[: -len(over) - 1], -1, array.shape[-1])

    labelled, scores = arranged(difference(values, baseline) if measure == "distortion" else values)
    is_constant = np.zeros(scores.shape[:-2], bool)
    if metric in GAPS and "selection_rate" in cube:
        is_constant = is_mostly_constant(arranged(variables(cube, "selection_rate")[0])[1], (-2, -1))
    is_loss = measure == "distortion" or metric in (*GAPS, "brier")
    return Contest(scores if measure == "value" else abs(scores), is_constant, measure, -1 if is_loss else 1, labelled)


def compare(contest: Contest, inference: str, attributes: Attributes) -> Comparison:
    scores, is_constant = contest.scores, contest.is_constant
    count = scores.shape[-3]
    earlier, later = np.triu_indices(count, 1)
    levels = with_intervals(over_cells(scores), inference, attributes)
    pairs = with_intervals(
        over_cells(subtract(scores[..., later, :, :], scores[..., earlier, :, :])), inference, attributes
    )
    is_excluded = is_constant[..., later] | is_constant[..., earlier]
    levels.note[is_constant], pairs.note[is_excluded] = _CONSTANT, f"one is {_CONSTANT}"
    p_holm = holm(np.where(is_excluded, np.nan, pairs.p_value))

    beats = np.zeros((*is_constant.shape, count), bool)
    beats[..., later, earlier] = (p_holm < ALPHA) & (contest.direction * pairs.estimate > 0)
    beats[..., earlier, later] = (p_holm < ALPHA) & (contest.direction * pairs.estimate < 0)
    rank = np.where(np.isnan(levels.margin) | is_constant, np.nan, 1 + beats.sum(axis=-2))
    return Comparison(levels, pairs, p_holm, beats, rank)


def find_frontier(
    gap: Comparison, score: Comparison, direction: int, is_constant: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Who is on the frontier, and `[..., i, j]`: whether i clearly dominates j."""
    goods = np.stack([-np.where(is_constant, np.nan, gap.levels.estimate), direction * score.levels.estimate])
    lead = goods[..., :, None] - goods[..., None, :]
    is_ahead = (lead >= 0).all(axis=0) & (lead > 0).any(axis=0)
    return np.isfinite(goods).all(axis=0) & ~is_ahead.any(axis=-2), is_ahead & (gap.beats | score.beats)


def _labels(contest: Contest) -> dict[str, np.ndarray]:
    return label_rows(contest.labelled, contest.labelled.dims[: contest.scores.ndim - 2])


def _names(beats: np.ndarray, names: np.ndarray) -> list[str]:
    return [", ".join(map(str, names[winners])) for winners in beats.swapaxes(-1, -2).reshape(-1, len(names))]
