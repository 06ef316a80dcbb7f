"""The regression of a metric's change on mechanism and rate."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from statsmodels.regression.linear_model import OLS

from fairmiss_analysis.cubes import DIMENSIONS, CubeError, metric_and_baseline
from fairmiss_analysis.inference import describe_gaps, infer
from fairmiss_analysis.paired import label_rows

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
    return infer(estimate_effects(cube, metric), metric, inference, cube.attrs)


def estimate_effects(cube: xr.Dataset, metric: str) -> pd.DataFrame:
    values, baseline = metric_and_baseline(cube, metric)
    if absent := [name for name in ("mechanism", "rate") if name not in values.coords]:
        raise CubeError(f'This slice has lost its "{absent[0]}" labels. Select from the cube without drop=True.')
    with np.errstate(invalid="ignore"):
        changes = xr.where(np.isinf(values) | np.isinf(baseline), np.inf, values - baseline)
    changes = changes.isel(rate=changes["rate"].values > 0).transpose(..., "mechanism", "rate", "seed")
    mechanisms, rates = changes["mechanism"].values, changes["rate"].values
    terms = _terms(changes) if len(rates) else []

    cells = label_rows(changes, list(map(str, changes.dims[:-3])))
    table = cells.iloc[np.repeat(np.arange(len(cells)), len(terms))].reset_index(drop=True)
    table["mechanism"] = [mechanisms[term.mechanism] for term in terms] * len(cells)
    table = table[sorted(table, key=lambda name: (*DIMENSIONS, name).index(name))]
    names = [_COEFFICIENTS[c] + ("" if other == own else f" vs {mechanisms[other]}") for c, own, other in terms]
    fits = [_fit(each, rates, terms) for each in changes.values.reshape(-1, *changes.shape[-3:])] if terms else []
    columns = {
        name: np.concatenate([fit[position] for fit in fits] or [np.empty(0)])
        for position, name in enumerate(("estimate", "std_error", "n_seeds", "note"))
    }
    return table.assign(term=names * len(cells), **columns)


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
    term_notes[(coefficient == 1) & (len(rates) == 1)] = "one rate gives no slope"
    return estimate, np.sqrt(np.maximum(variance, 0)), term_seeds, term_notes


def _regress(
    changes: np.ndarray, rates: np.ndarray, is_used: np.ndarray, is_estimable: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Every mechanism's mean change, then every slope, and their covariance. What cannot be estimated is NaN."""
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
