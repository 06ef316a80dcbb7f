"""The regression of a metric's change on mechanism and rate."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import DIMENSIONS, difference, ending_in, metric_and_baseline
from fairmiss_analysis.inference import Estimates, label_rows, tidy, with_intervals
from fairmiss_analysis.paired import describe_gaps

_COEFFICIENTS = ("mean_change", "slope")


class _Term(NamedTuple):
    """One coefficient of a mechanism, less the same of `other` if that is another mechanism."""

    coefficient: int
    mechanism: int
    other: int


def effects(cube: xr.Dataset, metric: str, inference: str = "population") -> pd.DataFrame:
    """Fit `(metric - baseline) ~ 0 + mechanism + mechanism:(rate - mean rate)`, leaving out rate 0.

    There is one regression for each dataset, imputer, model and test set. The cells of one seed share a split, so
    errors are clustered by seed, with t quantiles on one degree of freedom fewer than there are seeds. `term` is
    `mean_change` (at the mean rate), `slope` (for a rise in rate of 1), or either of them `vs` another mechanism:
    this row's mechanism minus that one.
    """
    labels, estimates = estimate_effects(difference(*metric_and_baseline(cube, metric)))
    return tidy(labels, with_intervals(estimates, inference, cube.attrs), metric, inference)


def estimate_effects(changes: xr.DataArray) -> tuple[dict[str, np.ndarray], Estimates]:
    """The rows' labels, and estimates whose last axis runs over the terms."""
    changes = ending_in(changes, "mechanism", "rate")
    changes = changes.isel(rate=changes["rate"].values > 0)
    mechanisms, rates, shape = changes["mechanism"].values, changes["rate"].values, changes.shape[:-3]
    terms = _terms(changes) if len(rates) else []

    labels = {name: np.repeat(each, len(terms)) for name, each in label_rows(changes, changes.dims[:-3]).items()}
    labels["mechanism"] = np.tile(mechanisms[[term.mechanism for term in terms]], math.prod(shape))
    labels = {name: labels[name] for name in sorted(labels, key=lambda name: (*DIMENSIONS, name).index(name))}
    names = [_COEFFICIENTS[c] + ("" if other == own else f" vs {mechanisms[other]}") for c, own, other in terms]
    labels["term"] = np.tile(np.array(names, dtype=str), math.prod(shape))

    estimates = Estimates(*(np.empty((*shape, len(terms)), kind) for kind in (float, float, int, object)))
    values = changes.values
    for cell in np.ndindex(shape) if terms else ():
        for column, found in zip(estimates, _fit(values[cell], rates, terms), strict=True):
            column[cell] = found
    return labels, estimates


def _terms(changes: xr.DataArray) -> list[_Term]:
    count = changes.sizes["mechanism"]
    # Mechanisms confined to different rows have rates that mean different things, so they are not contrasted.
    scopes = np.broadcast_to(changes["scope"].values if "scope" in changes.coords else "", count)
    pairs = [(each, each) for each in range(count)]
    pairs += [(later, earlier) for earlier, later in combinations(range(count), 2) if scopes[earlier] == scopes[later]]
    return [_Term(coefficient, *pair) for pair in pairs for coefficient in range(len(_COEFFICIENTS))]


def _fit(changes: np.ndarray, rates: np.ndarray, terms: list[_Term]) -> tuple[np.ndarray, ...]:
    """The terms' estimates, errors, seeds and notes, from one array of changes by mechanism, rate and seed."""
    is_infinite = np.isinf(changes).any(axis=(1, 2))
    is_used = np.isfinite(changes) & ~is_infinite[:, None, None]
    notes = describe_gaps(is_used.sum(axis=(1, 2)), changes[0].size, is_infinite, "fits")
    # One rate out of several gives no line, and so no value at the mean rate.
    is_used &= (is_used.any(axis=2).sum(axis=1) >= min(len(rates), 2))[:, None, None]
    seeds = is_used.any(axis=1).sum(axis=1)
    is_estimable = np.array([seeds > 0, (seeds > 0) & (len(rates) > 1)])
    coefficients, covariance = _regress(changes, rates, is_used, is_estimable)

    coefficient, own, other = np.array(terms).T
    first, second = (np.ravel_multi_index((coefficient, each), is_estimable.shape) for each in (own, other))
    is_contrast, term_seeds = own != other, np.minimum(seeds[own], seeds[other])
    estimate = coefficients[first] - np.where(is_contrast, coefficients[second], 0)
    rest = covariance[second, second] - 2 * covariance[first, second]
    variance = covariance[first, first] + np.where(is_contrast, rest, 0)
    # statsmodels corrects for few clusters by counting them all. A term with failed fits has fewer of its own.
    clusters = is_used.any(axis=(0, 1)).sum()
    variance = variance * term_seeds / np.maximum(term_seeds - 1, 1) * (clusters - 1) / max(clusters, 1)
    term_notes = np.where(notes[own] != "", notes[own], notes[other])
    is_lone = _rests_on_one_seed(is_used)
    is_lone = (is_lone[own] | is_lone[other]) & (term_seeds > 1)
    variance[is_lone], term_notes[is_lone] = np.nan, "the line rests on one seed, which gives no interval"
    term_notes[(coefficient == 1) & (len(rates) == 1)] = "one rate gives no slope"
    return estimate, np.sqrt(np.maximum(variance, 0)), term_seeds, term_notes


def _rests_on_one_seed(is_used: np.ndarray) -> np.ndarray:
    """Which mechanisms have no line without some seed. The line runs through its fit, whose noise is then unseen."""
    rates_left = (is_used.sum(axis=2, keepdims=True) > is_used).sum(axis=1)
    return rates_left.min(axis=1) < min(is_used.shape[1], 2)


def _regress(
    changes: np.ndarray, rates: np.ndarray, is_used: np.ndarray, is_estimable: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every mechanism's mean change, then every slope, and their covariance. What cannot be estimated is NaN."""
    from statsmodels.regression.linear_model import OLS  # Half a second, which the other reports need not pay.

    kept = np.flatnonzero(is_estimable)
    coefficients, covariance = np.full(is_estimable.size, np.nan), np.full((is_estimable.size,) * 2, np.nan)
    if not len(kept):
        return coefficients, covariance
    mechanism, rate, seed = np.nonzero(is_used)
    indicators = np.eye(len(changes))[mechanism]
    design = np.hstack([indicators, indicators * (rates - rates.mean())[rate, None]])[:, kept]
    model = OLS(changes[is_used], design, hasconst=True)
    if seed.min() < seed.max() and len(design) > len(kept):
        fitted = model.fit(cov_type="cluster", cov_kwds={"groups": seed}, use_t=True)
        covariance[np.ix_(kept, kept)] = fitted.cov_params()
    else:
        fitted = model.fit()
    coefficients[kept] = fitted.params
    return coefficients, covariance
