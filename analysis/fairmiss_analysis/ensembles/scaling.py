"""Level and volatility, min-max scaled within each dataset so that datasets can be averaged."""

import pandas as pd
import xarray as xr

from fairmiss_analysis.ensembles.estimates import checked, min_max_scaled, over_datasets, raw_estimates

SETUP_COLUMNS = ["architecture", "ensemble", "ensemble_size", "stage", "level"]


def describe_setups(results: xr.Dataset) -> pd.DataFrame:
    return pd.DataFrame({name: results[name].values for name in SETUP_COLUMNS}, results.indexes["setup"])


def scaled(results: xr.Dataset) -> pd.DataFrame:
    """A row for each dataset, set-up, measure and statistic, with its `raw` and `scaled` values.

    The statistic `level` is the mean over folds, and `volatility` their SD. A set-up that failed or is nearly constant
    on a dataset has NaN there, and sets neither end of the scale.
    """
    raw = raw_estimates(checked(results))
    values = xr.Dataset({"raw": raw["value"], "scaled": min_max_scaled(raw)["value"]})
    table = values.to_dataframe(dim_order=["dataset", "setup", "measure", "statistic"])
    mitigators = results["mitigator"].to_series()
    return table.reset_index().join(mitigators, on=mitigators.index.names).join(describe_setups(results), on="setup")


def scaled_means(results: xr.Dataset) -> pd.DataFrame:
    """Each set-up's scaled values averaged over the `n_datasets` where it is usable, with 95% intervals."""
    estimates = min_max_scaled(raw_estimates(checked(results))).transpose("setup", "measure", "statistic", ...)
    return over_datasets(estimates, results.attrs).reset_index().join(describe_setups(results), on="setup")
