"""A regression of the user's own."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import (
    DIMENSIONS,
    CubeError,
    check_is_dataset,
    difference,
    metric_and_baseline,
    variables,
    with_holes,
)
from fairmiss_analysis.inference import inflation, label_rows

_OF_THE_METRIC = {"value", "baseline", "change"}
_TOLERANCE = 1e-9


def regress(cube: xr.Dataset, formula: str, metric: str | None = None, inference: str = "population") -> Any:
    """Fit a formula by least squares, with errors clustered by seed and t quantiles. Returns statsmodels' result.

    The formula may name the cube's dimensions and variables and, given `metric`, its `value`, `baseline` and `change`
    on the scale of analysis. Rate 0 and fits with no value are left out. What the data cannot tell is NaN; a warning
    and the result's `note` say why.
    """
    from statsmodels.formula.api import ols

    table = _long_table(cube, set(re.findall(r"\w+", formula)), metric)
    if table.dropna().empty:
        raise CubeError("No fit in this slice has a value for all that the formula names.")
    is_infinite = np.isinf(table.select_dtypes(float)).any(axis=None)
    try:
        # The formula sees the caller's names, as it does when it is given to statsmodels itself.
        model = ols(formula, table.replace([np.inf, -np.inf], 0.0) if is_infinite else table, eval_env=2)
    except Exception as error:  # Each formula engine has its own errors.
        raise CubeError(f'Cannot fit "{formula}": {error}\nIt may name: {", ".join(table)}.') from None
    # A formula drops rows with NaN, but not their clusters.
    seeds = pd.factorize(table.loc[model.data.row_labels, "seed"])[0]
    count, is_unknown = seeds.max() + 1, _is_unidentified(model.exog.T @ model.exog)
    is_infinite |= not np.isfinite(model.endog).all()

    with warnings.catch_warnings(action="ignore"):  # Its warnings of a singular design are replaced by the note.
        if count > 1 and len(seeds) > model.exog.shape[1]:
            result = model.fit(cov_type="cluster", cov_kwds={"groups": seeds}, use_t=True)
        else:
            result = model.fit(use_t=True)
        fitted = result._results
        fitted.cov_params_default = fitted.cov_params() * inflation(count, inference, cube.attrs)
        errors = np.sqrt(np.diag(fitted.cov_params_default))
    # If one seed alone tells a coefficient, its residuals there are 0, and so would the clustered error be.
    is_lone = _rests_on_one_seed(model.exog, seeds) & ~is_unknown
    fitted.params = np.where(is_unknown | is_infinite, np.nan, fitted.params)
    fitted._cache["bse"] = np.where(is_unknown | is_lone | is_infinite, np.nan, errors)
    if count == 1:
        fitted.cov_params_default = fitted.cov_params_default * np.nan
        fitted._cache["fvalue"] = fitted._cache["f_pvalue"] = np.nan

    names = np.array(model.exog_names)
    reasons = [
        "a value is infinite, or a ratio is 0 and has no logarithm" * bool(is_infinite),
        f"an empty cell or a term with one value leaves no estimate of {', '.join(names[is_unknown])}"
        * bool(is_unknown.any()),
        f"one seed gives no interval for {', '.join(names[is_lone])}" * bool(is_lone.any()),
    ]
    result.note = "; ".join(filter(None, reasons))
    if result.note:
        warnings.warn(result.note, stacklevel=2)
    return result


def _long_table(cube: xr.Dataset, words: set[str], metric: str | None) -> pd.DataFrame:
    """A row for each fit, with the variables that the formula names."""
    check_is_dataset(cube)
    named = {str(name): variables(cube, str(name))[0] for name in cube.data_vars if name in words}
    if metric is not None:
        values, baseline = metric_and_baseline(cube, metric)
        of_the_metric = {"value": values, "baseline": baseline, "change": difference(values, baseline)}
        named |= {name: each for name, each in of_the_metric.items() if name in words}
    if not named or (metric is None and words & _OF_THE_METRIC):
        raise CubeError(
            'Name a variable of the cube, as in regress(cube, "accuracy ~ rate"), or give a metric and name its '
            'value, baseline or change, as in regress(cube, "change ~ rate", "accuracy").'
        )
    arrays = [with_holes(each) for each in variables(xr.Dataset(named), *named)]
    for name, size in arrays[0].sizes.items():
        # These are other measures of the same fits, and an average over them would mean nothing.
        if size > 1 and name not in words and (name == "test" or name not in DIMENSIONS):
            first = arrays[0][name].values[0]
            raise CubeError(f'Put "{name}" in the formula, or select one, as in cube.sel({name}="{first}").')
    labels = label_rows(arrays[0], arrays[0].dims)
    # The first label in the cube is the reference level.
    columns = {
        name: each if each.dtype.kind in "if" else pd.Categorical(each, arrays[0][name].values)
        for name, each in labels.items()
    }
    return pd.DataFrame(columns | {str(each.name): each.values.ravel() for each in arrays})


def _is_unidentified(gram: np.ndarray, scales: np.ndarray | None = None) -> np.ndarray:
    """Which coefficients have a part in the null space of a design, from its cross-products."""
    scales = np.sqrt(np.diag(gram) if scales is None else scales)
    scales = np.where(scales > 0, scales, 1)
    sizes, directions = np.linalg.eigh(gram / np.outer(scales, scales))
    return (directions[:, sizes < _TOLERANCE] ** 2).sum(axis=1) > _TOLERANCE


def _rests_on_one_seed(design: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    gram = design.T @ design
    by_seed = np.split(design[np.argsort(seeds)], np.cumsum(np.bincount(seeds))[:-1])
    return np.any([_is_unidentified(gram - rows.T @ rows, np.diag(gram)) for rows in by_seed], axis=0)
