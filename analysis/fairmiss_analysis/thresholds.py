"""The rate at which a metric crosses a threshold."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import RATIOS, ending_in, metric_and_baseline
from fairmiss_analysis.inference import (
    ONE_SEED,
    Attributes,
    check_number,
    flat_table,
    inflation,
    label_rows,
    t_quantile,
)
from fairmiss_analysis.paired import describe_gaps, length, split_errors

CROSSES, MAY_CROSS, NOT_WITHIN, UNKNOWN = "crosses", "may cross", "not within the rates tried", "unknown"
# The band's edge is curved between two rates, so it is traced in this many straight steps.
_STEPS = 50


class Crossings(NamedTuple):
    estimate: np.ndarray
    ci_low: np.ndarray
    ci_high: np.ndarray
    n_seeds: np.ndarray
    starts: np.ndarray
    answer: np.ndarray
    note: np.ndarray


def crossings(
    cube: xr.Dataset, metric: str = "disparate_impact", threshold: float = 0.8, inference: str = "population"
) -> pd.DataFrame:
    """The lowest rate at which the metric's mean reaches `threshold`, from the side on which its baseline `starts`.

    Means are joined by straight lines, and never extended. The interval runs from where the 95% band first touches
    the threshold to where it has first cleared it (Fieller's method), and `ci_high` is infinite if it never does.
    `answer` is "crosses" if the band is clear of the threshold both with no holes and beyond, "not within the rates
    tried" if it never touches it, "may cross" between those, and "unknown" if a cell on the way has no interval.
    """
    values, baseline = (ending_in(each, "rate") for each in metric_and_baseline(cube, metric))
    threshold = check_number("threshold", threshold, positive=metric in RATIOS)
    level = np.log(threshold) if metric in RATIOS else threshold
    rates = values["rate"].values
    found = find_crossings(values.values - level, baseline.values - level, rates, inference, cube.attrs)
    labels = label_rows(values, values.dims[:-2]) | {"metric": metric, "inference": inference}
    return flat_table(labels | {"threshold": np.full(found.answer.shape, threshold)} | found._asdict())


def find_crossings(
    values: np.ndarray, baseline: np.ndarray, rates: np.ndarray, inference: str, attributes: Attributes
) -> Crossings:
    """Where a mean crosses 0. Both arrays end in the axes rate and seed."""
    order = [place for place in np.argsort(rates) if rates[place] > 0]
    path, rates = np.concatenate([baseline[..., :1, :], values[..., order, :]], axis=-2), np.append(0, rates[order])
    mean, errors, seeds = split_errors(path)
    starts = np.select([mean[..., 0] >= 0, mean[..., 0] < 0], ["above", "below"], "")
    mean = mean * np.where(starts == "below", -1, 1)[..., None]

    # Each point lies a share of the way from one rate to the next.
    places = np.linspace(0, len(rates) - 1, _STEPS * (len(rates) - 1) + 1)
    left, right, share = np.floor(places).astype(int), np.ceil(places).astype(int), places % 1
    variance = length(errors) ** 2
    covariance = np.einsum("...i,...i->...", errors, np.roll(errors, -1, axis=-2))
    traced = (1 - share) ** 2 * variance[..., left] + share**2 * variance[..., right]
    traced += np.where(share > 0, 2 * share * (1 - share) * covariance[..., left], 0)
    count = np.minimum(seeds[..., left], seeds[..., right])
    margin = t_quantile(count) * np.sqrt(np.maximum(traced, 0) * inflation(count, inference, attributes))
    centre, grid = ((1 - share) * each[..., left] + share * each[..., right] for each in (mean, rates))
    estimate, low, high = (_first_zero(grid, curve) for curve in (centre, centre - margin, centre + margin))

    is_clear = (low > 0) & np.isfinite(high)
    answer = np.select([is_clear, np.isinf(low), np.isnan(low)], [CROSSES, NOT_WITHIN, UNKNOWN], MAY_CROSS)
    fewest, is_infinite = seeds.min(axis=-1), np.isinf(path).any(axis=(-2, -1))
    note = describe_gaps(seeds.sum(axis=-1), seeds.shape[-1] * path.shape[-1], is_infinite, "fits")
    for applies, reason in (
        (fewest == 1, ONE_SEED),
        (np.isinf(low), NOT_WITHIN),
        (np.isinf(estimate), f"{NOT_WITHIN}, though the interval reaches it"),
        (low == 0, "with no holes added, the interval already includes the threshold"),
        (np.isinf(high), "the interval does not clear it within the rates tried"),
    ):
        note[applies & (note == "")] = reason
    low = np.where(np.isinf(low), np.nan, low)
    high = np.where(np.isnan(low), np.nan, np.where(np.isnan(high), np.inf, high))
    return Crossings(np.where(np.isinf(estimate), np.nan, estimate), low, high, fewest, starts, answer, note)


def _first_zero(grid: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """Where each curve first falls to 0: infinite if it never does, and NaN if it breaks off before."""
    has_ended = ~(curve > 0)
    end = has_ended.argmax(axis=-1)
    start = np.maximum(end - 1, 0)
    before, after = (np.take_along_axis(curve, each[..., None], -1)[..., 0] for each in (start, end))
    with np.errstate(invalid="ignore", divide="ignore"):
        share = np.where(end > 0, before / (before - after), after * 0)
    return np.where(has_ended.any(axis=-1), grid[start] + share * (grid[end] - grid[start]), np.inf)
