"""Which set-ups to try first, by the size of a dataset, its baseline disparity and the reader's goal."""

from collections.abc import Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.ensembles.estimates import COSTS, checked, is_usable, min_max_scaled, over_folds, raw_estimates

#: A dataset is large from this many rows, and very unfair below this symmetric disparate impact of its labels.
LARGE_ROWS, VERY_UNFAIR = 8000, 0.49
BEST, FEW_DATASETS = 3, 3


class Goal(NamedTuple):
    words: str
    measure: str
    statistic: str
    #: +1 where higher is better.
    sign: int
    is_shortlisted: bool = True


GOALS = {
    "fairness": Goal("fairness", "fairness", "level", +1),
    # The shortlist asks for a good F1 too, and can pass over set-ups that are far fairer.
    "fairest": Goal("fairness at any cost", "fairness", "level", +1, is_shortlisted=False),
    "stability": Goal("stability of fairness", "fairness", "volatility", -1),
    "f1": Goal("F1", "f1", "level", +1),
    "f1_stability": Goal("stability of F1", "f1", "volatility", -1),
    "time": Goal("time", "seconds", "level", -1),
    "memory": Goal("memory", "megabytes", "level", -1),
}
QUADRANTS = list(product(["small", "large"], ["very unfair", "less unfair"]))
#: Stands in for a quadrant that has nothing to recommend.
EVERY_DATASET = ("any", "any")
_COLUMNS = "size disparity goal rank setup estimate std_error ci_low ci_high tied raw raw_ci_low raw_ci_high"
_COLUMNS += " n_datasets n_top_third example"


def label_fairness(results: xr.Dataset) -> pd.Series:
    """Each dataset's symmetric disparate impact before any model."""
    impact = results["label_disparate_impact"].to_series()
    return np.minimum(impact, 1 / impact)


def quadrant_of(results: xr.Dataset) -> pd.DataFrame:
    sizes = np.where(results["rows"] >= LARGE_ROWS, "large", "small")
    disparities = np.where(label_fairness(results) < VERY_UNFAIR, "very unfair", "less unfair")
    return pd.DataFrame({"size": sizes, "disparity": disparities}, results.indexes["dataset"])


def can_guide(results: xr.Dataset) -> xr.DataArray:
    """By dataset. One on which most set-ups are unusable would bar them from its whole quadrant."""
    return is_usable(results).mean("setup") >= 0.5


def datasets_by_quadrant(results: xr.Dataset) -> dict[tuple[str, str], list[str]]:
    places = quadrant_of(results)[can_guide(results).to_series()]
    return {
        quadrant: [name for name, *place in places.itertuples() if quadrant in (tuple(place), EVERY_DATASET)]
        for quadrant in [*QUADRANTS, EVERY_DATASET]
    }


def guidance(results: xr.Dataset, inference: str = "population") -> pd.DataFrame:
    """Each quadrant's shortlist, ranked for each goal. Ranks 1 to 3 make the diagram.

    `estimate` is the goal's scaled value and `raw` the unscaled one, each a mean over all the quadrant's datasets with
    a 95% interval. `tied` marks a set-up whose paired difference from the first has an interval that includes 0.
    `n_top_third` counts the datasets that shortlisted it, and `example` is one with its commonest mitigator.
    """
    raw = raw_estimates(checked(results))
    tables = [
        table.assign(size=size, disparity=disparity)
        for (size, disparity), datasets in datasets_by_quadrant(results).items()
        if datasets
        for table in _rankings(results.sel(dataset=datasets), raw.sel(dataset=datasets), inference)
    ]
    return pd.concat(tables, ignore_index=True)[_COLUMNS.split()] if tables else pd.DataFrame(columns=_COLUMNS.split())


def shortlist(raw: xr.Dataset) -> pd.DataFrame:
    """For each set-up, on how many datasets it is in the top third on both fairness and F1, and if it is listed.

    Only those that are usable on every dataset qualify, so that all are judged on the same ones. Where that leaves
    fewer than three, those that came nearest are listed too, with a count of 0.
    """
    fairness, f1 = (
        raw["value"].sel(measure=measure, statistic="level").to_series().unstack("dataset", sort=False)
        for measure in ("fairness", "f1")
    )
    share_ahead = np.maximum(_share_ahead(fairness), _share_ahead(f1)).dropna()
    counts = (share_ahead < 1 / 3).sum(axis=1)
    nearest_first = share_ahead.min(axis=1).sort_values(kind="stable").index
    is_listed = counts.index.isin(nearest_first[: max(BEST, (counts > 0).sum())])
    return pd.DataFrame({"count": counts, "is_listed": is_listed})


def _share_ahead(values: pd.DataFrame) -> pd.DataFrame:
    return (values.rank(ascending=False, method="min") - 1) / values.count()


def _rankings(results: xr.Dataset, raw: xr.Dataset, inference: str) -> Iterator[pd.DataFrame]:
    counts, scaled = shortlist(raw), min_max_scaled(raw)
    if counts.empty:
        return
    examples = {setup: _example(results["mitigator"].sel(setup=setup).to_series()) for setup in counts.index}
    for name, goal in GOALS.items():
        setups = counts.index[counts["is_listed"] | (not goal.is_shortlisted)].tolist()
        chosen: dict[str, Any] = {"setup": setups, "measure": goal.measure, "statistic": goal.statistic}
        estimates = scaled.sel(chosen)
        table = over_folds(estimates, inference, results.attrs).dropna(subset="estimate")
        if table.empty:
            continue
        table = table.sort_values("estimate", ascending=goal.sign < 0, kind="stable")
        behind = goal.sign * (estimates.sel(setup=table.index[0], drop=True) - estimates)
        # With too few folds for an interval, nothing is known to be behind.
        is_tied = ~(over_folds(behind, inference, results.attrs)["ci_low"] > 0)
        unscaled = over_folds(raw.sel(chosen), inference, results.attrs)[["estimate", "ci_low", "ci_high"]]
        unscaled = unscaled.clip(0, None if goal.measure in COSTS else 1)
        yield table.assign(
            goal=name,
            rank=np.arange(1, len(table) + 1),
            tied=is_tied & (is_tied.index != table.index[0]),
            raw=unscaled["estimate"],
            raw_ci_low=unscaled["ci_low"],
            raw_ci_high=unscaled["ci_high"],
            n_top_third=counts["count"],
            example=pd.Series(examples),
        ).reset_index()


def _example(mitigators: pd.Series) -> str:
    """The first dataset whose winner is of the method that won most often, in its commonest setting."""
    methods = mitigators.str.partition(" ")[0]
    commonest = mitigators[methods == methods.value_counts(sort=False).idxmax()]
    return commonest.eq(commonest.value_counts(sort=False).idxmax()).idxmax()
