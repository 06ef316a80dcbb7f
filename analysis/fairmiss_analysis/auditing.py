"""How wrong an audit is when it drops the rows that have holes."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import ndtri

from fairmiss_analysis.cubes import RATIOS, CubeError, difference, is_gap, metric_and_baseline, variables
from fairmiss_analysis.inference import (
    ALPHA,
    ONE_SEED,
    flat_table,
    inflation,
    label_rows,
    tidy,
    with_intervals,
)
from fairmiss_analysis.paired import describe_gaps, over_seeds

AUDITED, ALL_ROWS = "complete_cases", "amputed"
FOUR_FIFTHS, SMALL_GAP = (0.8, 1.25), (-0.1, 0.1)


def mismeasurement(
    cube: xr.Dataset, metric: str, inference: str = "population", *, harm_on: str = ALL_ROWS
) -> pd.DataFrame:
    """The metric on `complete_cases` minus the same on all the `amputed` rows: the error of an audit that drops rows.

    Beside it is the `harm`: the change from the baseline on the test set `harm_on`, which is what the holes did to
    the model and not to its measurement.
    """
    values, baseline = metric_and_baseline(cube, metric)
    errors = difference(_on(values, AUDITED), _on(values, ALL_ROWS))
    changes = difference(_on(values, harm_on), _on(baseline, harm_on))
    found, harm = (with_intervals(over_seeds(each.values), inference, cube.attrs) for each in (errors, changes))
    return tidy(label_rows(errors, errors.dims[:-1]), found, metric, inference, **harm.columns("harm"))


def false_passes(
    cube: xr.Dataset,
    metric: str = "disparate_impact",
    bounds: tuple[float, float] | None = None,
    inference: str = "population",
) -> pd.DataFrame:
    """Of the fits that fail on all the `amputed` rows, the share that pass on `complete_cases`.

    To pass is to lie within `bounds`: by default 0.8 to 1.25 for disparate impact, and -0.1 to 0.1 for a difference.
    One bound may be infinite.
    The interval is Wilson's. For the population, the failing fits count as fewer, by Nadeau and Bengio's factor.
    """
    (values,) = variables(cube, metric)
    if bounds is None and not is_gap(metric):
        raise CubeError(f"Say what passes for {metric}, as in bounds=(0.7, 1).")
    if bounds is None:
        bounds = FOUR_FIFTHS if metric in RATIOS else SMALL_GAP
    if np.shape(bounds) != (2,) or np.asarray(bounds).dtype.kind not in "if" or not bounds[0] <= bounds[1]:
        raise CubeError(f"bounds are the lowest and the highest value that pass, not {bounds!r}.")
    audited, whole = _on(values, AUDITED), _on(values, ALL_ROWS)
    # A ratio of exactly four fifths passes, even where division has rounded it down.
    passes, is_fair = ((x.values >= bounds[0] - 1e-12) & (x.values <= bounds[1] + 1e-12) for x in (audited, whole))
    is_known = ~np.isnan(audited.values) & ~np.isnan(whole.values)
    seeds, failing, passed = (x.sum(axis=-1) for x in (is_known, is_known & ~is_fair, is_known & ~is_fair & passes))

    with np.errstate(invalid="ignore", divide="ignore"):
        share, weight = (
            passed / failing,
            ndtri(1 - ALPHA / 2) ** 2 * inflation(failing, inference, cube.attrs) / failing,
        )
        centre = (share + weight / 2) / (1 + weight)
        margin = np.where(seeds > 1, np.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight), np.nan)
    note = describe_gaps(seeds, whole.shape[-1], np.zeros(seeds.shape, bool), "seeds")
    note[(note == "") & (seeds == 1)] = ONE_SEED
    note[(seeds > 0) & (failing == 0)] = "no fit fails on all rows"
    return flat_table(
        {
            **label_rows(whole, whole.dims[:-1]),
            "metric": metric,
            "inference": inference,
            "estimate": share,
            "ci_low": np.clip(centre - margin, 0, share),
            "ci_high": np.clip(centre + margin, share, 1),
            "n_seeds": seeds,
            "n_failing": failing,
            "n_passed": passed,
            "note": note,
        }
    )


def _on(values: xr.DataArray, test: str) -> xr.DataArray:
    if "test" not in values.coords or test not in values["test"].values:
        raise CubeError(f'This needs the test set "{test}", which this slice lacks. Select without test=.')
    return values.sel(test=test, drop=True)
