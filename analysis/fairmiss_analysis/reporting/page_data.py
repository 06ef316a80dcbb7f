"""The numbers that the page's script draws, for every choice that the reader can make."""

from typing import Any

import numpy as np
import xarray as xr

from fairmiss_analysis import auditing, groups
from fairmiss_analysis.bending import find_bends
from fairmiss_analysis.contests import Entrants, entrants, hold_contest, judge
from fairmiss_analysis.cubes import (
    NOT_APPLICABLE,
    RATIOS,
    difference,
    ending_in,
    is_gap,
    is_mostly_constant,
    metric_and_baseline,
    variables,
    with_holes,
)
from fairmiss_analysis.inference import INFERENCES, Attributes, Estimates, with_intervals
from fairmiss_analysis.paired import five_numbers, over_seeds
from fairmiss_analysis.reporting.blocks import Block, block, of_estimates
from fairmiss_analysis.reporting.overview import Overview
from fairmiss_analysis.reporting.page_groups import group_data
from fairmiss_analysis.simulation import count_seeds, seeds_run
from fairmiss_analysis.thresholds import find_crossings
from fairmiss_analysis.variation import FACTORS, SOURCES, find_shares, share_intervals

_CELL = ("dataset", "mechanism", "rate", "imputer", "model", "test")
_TARGETS = np.array([0.02, 0.01, 0.005, 0.002, 0.001])


def page_data(overview: Overview) -> dict[str, Any]:
    cube, datasets = overview.cube, overview.attribute("datasets")
    selection, baseline = metric_and_baseline(cube, "selection_rate")
    (status,) = variables(cube, "status")
    terms, effects = overview.estimated_effects(overview.metric)
    count = effects.note.shape[-1]
    return {
        "labels": {name: overview.labels(name) for name in (*_CELL, "group")}
        | {"source": SOURCES, "target": _TARGETS.tolist()},
        "focus": overview.focus | {"metric": overview.metric},
        "testTrainRatio": float(cube.attrs["test_train_ratio"]),
        "fewRows": groups.FEW_ROWS,
        "terms": list(zip(terms["mechanism"][:count].tolist(), terms["term"][:count].tolist(), strict=True)),
        "sides": [datasets[name]["sides"] for name in overview.labels("dataset")],
        "majority": block(
            ["dataset"], share=overview.baselines.groupby("dataset", sort=False)["majority"].mean().to_numpy()
        ),
        "constant": block(
            _CELL, holes=is_mostly_constant(selection.values), baseline=is_mostly_constant(baseline.values)
        ),
        "status": block(_CELL[:-1], isInapplicable=(status.values == NOT_APPLICABLE).all(axis=-1)),
        "metrics": {metric: _of_metric(overview, metric) for metric in overview.metrics},
        "crossings": _crossings(cube),
        "falsePasses": _false_passes(cube) if overview.can_audit else None,
        **group_data(overview),
    }


def _of_metric(overview: Overview, metric: str) -> dict[str, Any]:
    cube, attributes = overview.cube, overview.cube.attrs
    values, baseline = metric_and_baseline(cube, metric)
    changes, start = difference(values, baseline), baseline.isel(mechanism=0, rate=0, drop=True)
    top = values.isel(rate=int(values["rate"].values.argmax()), drop=True)
    by_cell, effects = over_seeds(changes.values), overview.estimated_effects(metric)[1]
    by_rate = ending_in(with_holes(changes), "rate")
    by_factor = with_holes(values).transpose(..., *FACTORS, "seed")
    entered = entrants(cube, metric)
    shares = find_shares(by_factor)
    chances = {f"p_{kind}": with_intervals(effects, kind, attributes).p_value for kind in INFERENCES}
    blocks = {
        "name": cube[metric].attrs.get("long_name", metric),
        "isRatio": metric in RATIOS,
        "isGap": is_gap(metric),
        "measure": entered.measure,
        "direction": entered.direction,
        "value": of_estimates(_CELL, over_seeds(values.values)),
        "baseline": of_estimates(start.dims[:-1], over_seeds(start.values)),
        "change": of_estimates(_CELL, by_cell),
        "effects": of_estimates((*start.dims[:-1], "term"), effects, **chances),
        "bends": block(
            by_rate.dims[:-2], isBent=find_bends(by_rate.values, by_rate["rate"].values, "population", attributes)[2]
        ),
        "contests": {
            between: _contests(entered, between, attributes)
            for between in ("imputer", "model")
            if cube.sizes[between] > 1
        },
        "spread": _spread(top),
        "baselineSpread": _spread(start),
        "shares": {
            kind: block(("dataset", "test", "source"), **share_intervals(shares, kind, attributes))
            for kind in INFERENCES
        },
        "seeds": _seeds_needed(by_cell if overview.rates else over_seeds(values.values), seeds_run(values)),
    }
    if overview.can_audit:
        errors = difference(*(top.sel(test=name, drop=True) for name in (auditing.AUDITED, auditing.ALL_ROWS)))
        blocks["mismeasurement"] = of_estimates(errors.dims[:-1], over_seeds(errors.values))
    return blocks


def _contests(entered: Entrants, between: str, attributes: Attributes) -> dict[str, Block]:
    blocks = {}
    for name, over in (("each", ["rate"]), ("all", ["mechanism", "rate"])):
        contest = hold_contest(entered, between, over)
        ranks = {f"rank_{kind}": judge(contest, kind, attributes).rank for kind in INFERENCES}
        blocks[name] = of_estimates(
            contest.labelled.dims, contest.levels, entered.limits, **ranks, isConstant=contest.is_constant
        )
    return blocks


def _spread(values: xr.DataArray) -> Block:
    numbers = dict(zip(("least", "lower", "median", "upper", "most"), five_numbers(values.values), strict=True))
    return block(values.dims[:-1], **numbers, infinite=np.isinf(values.values).sum(axis=-1))


def _seeds_needed(cells: Estimates, tried: int) -> Block:
    """For each dataset, model and test set: the seeds that its noisiest cell needs."""
    errors, seeds = (each.reshape(len(each), -1, *each.shape[-2:]) for each in (cells.std_error, cells.n_seeds))
    noisiest = np.nan_to_num(errors, nan=-1).argmax(axis=1, keepdims=True)
    error, used = (np.take_along_axis(each, noisiest, 1)[:, 0, ..., None] for each in (errors, seeds))
    return block(("dataset", "model", "test", "target"), **count_seeds(error / _TARGETS, used, tried))


def _crossings(cube: xr.Dataset) -> dict[str, list[Block]]:
    values, baseline = (ending_in(each, "rate") for each in metric_and_baseline(cube, "disparate_impact"))

    def at(level: float, inference: str) -> Block:
        found = find_crossings(
            values.values - level, baseline.values - level, values["rate"].values, inference, cube.attrs
        )
        return block(values.dims[:-2], **found._asdict())

    return {kind: [at(level, kind) for level in np.log(auditing.FOUR_FIFTHS)] for kind in INFERENCES}


def _false_passes(cube: xr.Dataset) -> dict[str, Block]:
    top, names = cube[["disparate_impact"]].sel(rate=cube["rate"].max()), ("dataset", "mechanism", "imputer", "model")
    shape, columns = [cube.sizes[name] for name in names], ("ci_low", "ci_high", "n_seeds", "n_failing", "n_passed")
    tables = {kind: auditing.false_passes(top, inference=kind) for kind in INFERENCES}
    return {
        kind: block(names, **{name: table[name].to_numpy().reshape(shape) for name in columns})
        for kind, table in tables.items()
    }
