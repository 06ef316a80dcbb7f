"""Comparing imputers or models in pairs, on the same seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from fairmiss_analysis.cubes import (
    SCORES,
    CubeError,
    difference,
    ending_in,
    is_gap,
    is_mostly_constant,
    metric_and_baseline,
    subtract,
    variables,
    with_holes,
)
from fairmiss_analysis.inference import ALPHA, SHARE, Attributes, Estimates, Intervals, Limits, holm, with_intervals
from fairmiss_analysis.paired import over_cells

_MEASURES = ("value", "size", "distortion")
_CONSTANT = "nearly constant, so its gaps are small for that reason alone"
Over = str | Sequence[str]


class Entrants(NamedTuple):
    """What is compared: a measure of a metric, in every fit with holes."""

    metric: str
    measure: str
    scores: xr.DataArray
    #: Given only where a constant classifier would win.
    selection_rate: xr.DataArray | None

    @property
    def direction(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        return -1 if self.measure == "distortion" or is_gap(self.metric) or self.metric == "brier" else 1

    @property
    def limits(self) -> Limits:
        return (0, None) if self.measure != "value" else SHARE if self.metric in SCORES else (None, None)


class Contest(NamedTuple):
    """The last axis of `levels` runs over the candidates, and that of `pairs` over each later minus each earlier."""

    levels: Estimates
    pairs: Estimates
    is_constant: np.ndarray
    direction: int
    #: An array of the shape of `levels`, for its labels.
    labelled: xr.DataArray


class Verdict(NamedTuple):
    levels: Intervals
    pairs: Intervals
    p_holm: np.ndarray
    #: `[..., i, j]` is true where i is clearly better than j.
    beats: np.ndarray
    rank: np.ndarray


def entrants(cube: xr.Dataset, metric: str, measure: str | None = None) -> Entrants:
    values, baseline = metric_and_baseline(cube, metric)
    measure = measure or ("size" if is_gap(metric) else "value" if metric in SCORES else "distortion")
    if measure not in _MEASURES:
        raise CubeError(f'measure is "value", "size" or "distortion", not "{measure}".')
    scores = with_holes(difference(values, baseline) if measure == "distortion" else values)
    has_rates = is_gap(metric) and "selection_rate" in cube
    selection_rate = with_holes(variables(cube, "selection_rate")[0]) if has_rates else None
    return Entrants(metric, measure, scores if measure == "value" else abs(scores), selection_rate)


def hold_contest(entered: Entrants, between: str, over: Over) -> Contest:
    over = [over] if isinstance(over, str) else list(over)
    if between not in ("imputer", "model"):
        raise CubeError(f'between is "imputer" or "model", not "{between}". For mechanisms, use effects.')
    if wrong := [name for name in over if name not in {"dataset", "mechanism", "rate", "imputer", "model"} - {between}]:
        raise CubeError(f'Cannot average over "{wrong[0]}". Name dimensions of the grid other than {between} and seed.')
    over = [name for name in dict.fromkeys(over) if name in entered.scores.dims]
    arranged = ending_in(entered.scores, between, *over)
    labelled = arranged.isel(dict.fromkeys([*over, "seed"], 0), drop=True)

    def by_cell(array: xr.DataArray) -> np.ndarray:
        return array.variable.transpose(*arranged.dims).values.reshape(*labelled.shape, -1, arranged.shape[-1])

    scores, is_constant = by_cell(arranged), np.zeros(labelled.shape, bool)
    if entered.selection_rate is not None:
        is_constant = is_mostly_constant(by_cell(entered.selection_rate), (-2, -1))
    # One candidate at a time against the later ones, since all pairs at once could take many times the cube's memory.
    pairs = [
        over_cells(subtract(scores[..., each + 1 :, :, :], scores[..., each : each + 1, :, :]))
        for each in range(max(labelled.shape[-1] - 1, 1))
    ]
    joined = Estimates(*(np.concatenate(columns, axis=-1) for columns in zip(*pairs, strict=True)))
    return Contest(over_cells(scores), joined, is_constant, entered.direction, labelled)


def judge(contest: Contest, inference: str, attributes: Attributes) -> Verdict:
    is_constant, count = contest.is_constant, contest.is_constant.shape[-1]
    earlier, later = np.triu_indices(count, 1)
    levels, pairs = (with_intervals(each, inference, attributes) for each in (contest.levels, contest.pairs))
    is_excluded = is_constant[..., later] | is_constant[..., earlier]
    levels.note[is_constant], pairs.note[is_excluded] = _CONSTANT, f"one is {_CONSTANT}"
    p_holm = holm(np.where(is_excluded, np.nan, pairs.p_value))

    beats = np.zeros((*is_constant.shape, count), bool)
    beats[..., later, earlier] = (p_holm < ALPHA) & (contest.direction * pairs.estimate > 0)
    beats[..., earlier, later] = (p_holm < ALPHA) & (contest.direction * pairs.estimate < 0)
    rank = np.where(np.isnan(levels.margin) | is_constant, np.nan, 1 + beats.sum(axis=-2))
    return Verdict(levels, pairs, p_holm, beats, rank)
