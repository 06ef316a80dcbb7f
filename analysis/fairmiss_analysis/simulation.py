"""Monte Carlo error: the seeds that a target needs, and an estimator's performance against known truth."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import chdtri, ndtri

from fairmiss_analysis.cubes import CubeError, difference, metric_and_baseline, with_holes
from fairmiss_analysis.inference import ALPHA, check_number, flat_table, label_rows, with_intervals
from fairmiss_analysis.paired import over_seeds

_MEASURES = ["bias", "empirical_se", "mse", "coverage"]


def seeds_needed(cube: xr.Dataset, metric: str, mcse: float = 0.005, *, of: str = "change") -> pd.DataFrame:
    """The seeds that bring each cell's Monte Carlo standard error down to `mcse`, for its "change" or its "value".

    That is `(std_dev / mcse) ** 2`, and more where fits fail. The interval is the chi-squared one for a variance, so
    it is too narrow for heavy tails. `population_floor` is the population's standard error with endless seeds.
    With folds, the answer counts shuffles, as the study file's `seeds` does.
    """
    values, baseline = metric_and_baseline(cube, metric)
    mcse = check_number("mcse", mcse, positive=True)
    if of not in ("change", "value"):
        raise CubeError(f'of is "change" or "value", not "{of}".')
    values = with_holes(difference(values, baseline) if of == "change" else values)
    found = with_intervals(over_seeds(values.values), "dataset", {})
    deviation = found.std_error * np.sqrt(found.n_seeds)
    return flat_table(
        {
            **label_rows(values, values.dims[:-1]),
            "metric": metric,
            "mcse": np.full(deviation.shape, mcse),
            **count_seeds(found.std_error / mcse, found.n_seeds, seeds_run(values)),
            "n_seeds": found.n_seeds,
            "std_dev": deviation,
            "population_floor": deviation * np.sqrt(float(cube.attrs.get("test_train_ratio", np.nan))),
            "note": found.note,
        }
    )


def seeds_run(values: xr.DataArray) -> int:
    """What the study file's `seeds` counts. With folds, each of those is several entries on the seed axis."""
    return len(np.unique(values["trial"])) if "trial" in values.coords else values.sizes["seed"]


def count_seeds(excess: np.ndarray, used: np.ndarray, tried: int) -> dict[str, np.ndarray]:
    """The seeds that it takes where the error is now `excess` times the target."""
    freedom = np.maximum(used - 1, 1)
    low, high = freedom / chdtri(freedom, ALPHA / 2), freedom / chdtri(freedom, 1 - ALPHA / 2)
    factors = {"estimate": 1, "ci_low": low, "ci_high": high}
    return {name: np.maximum(np.ceil(np.round(excess**2 * tried * each, 9)), 2) for name, each in factors.items()}


def performance(estimates: ArrayLike, truth: float, std_errors: ArrayLike | None = None) -> pd.DataFrame:
    """An estimator's bias, empirical standard error, mean squared error and coverage over simulated runs.

    Each `value` has its Monte Carlo error, `mcse` (Morris, White and Crowther 2019). Coverage is that of 95% normal
    intervals. Runs with NaN are left out, and `attrs["note"]` counts them and says why any figure is NaN.
    """
    values, truth = _runs("estimates", estimates), check_number("truth", truth)
    errors = np.full(values.shape, np.nan) if std_errors is None else _runs("std_errors", std_errors)
    if len(errors) != len(values) or (errors < 0).any():
        raise CubeError(f"Give one standard error, not below 0, for each of the {len(values)} estimates.")
    is_infinite = bool(np.isinf(values).any())
    misses = pd.Series(values - truth).mask(np.full(len(values), is_infinite))
    is_covered = (misses.abs() <= ndtri(1 - ALPHA / 2) * errors)[misses.notna() & ~np.isnan(errors)]
    runs, spread, coverage = int(misses.count()), misses.std(), is_covered.mean()
    rows = [
        (misses.mean(), misses.sem()),
        (spread, spread / np.sqrt(2 * max(runs - 1, 1))),
        ((misses**2).mean(), (misses**2).sem()),
        (coverage, np.sqrt(coverage * (1 - coverage) / len(is_covered)) if len(is_covered) > 1 else np.nan),
    ]
    reasons = {
        "an estimate is infinite": is_infinite,
        f"no value in {np.isnan(values).sum()} of {len(values)} runs": np.isnan(values).any() or not len(values),
        "one run gives no Monte Carlo error": runs == 1,
        f"no standard error in {runs - len(is_covered)} of {runs} runs": len(is_covered) < runs,
    }
    table = pd.DataFrame(rows, _MEASURES, ["value", "mcse"], dtype=float)
    table.attrs["note"] = "; ".join(reason for reason, applies in reasons.items() if applies)
    return table


def _runs(name: str, values: ArrayLike) -> np.ndarray:
    try:
        runs = np.atleast_1d(np.asarray(values, dtype=float).squeeze())
    except (TypeError, ValueError):
        raise CubeError(f"{name} must be numbers, one for each run.") from None
    if runs.ndim > 1:
        raise CubeError(f"{name} has the shape {runs.shape}. Give one number for each run, of one method and cell.")
    return runs
