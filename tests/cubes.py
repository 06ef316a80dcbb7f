"""A cube with known truth, and looking up a row of a tidy table."""

import numpy as np
import pandas as pd
import xarray as xr

GAP = "statistical_parity_difference"
RATES = np.array([0, 0.1, 0.3, 0.5])
MECHANISMS = ["MCAR", "MAR", "MNAR"]
SLOPES = np.array([0.0, -0.4, 0.1])


def synthetic(seeds=8, studies=2, seed=0, metric=GAP):
    """Each `dataset` is an independent study, whose true change is slope times rate. The slopes vary by seed."""
    random = np.random.default_rng(seed)
    baseline = random.normal(-0.2, 0.05, (studies, seeds))
    slopes = SLOPES[:, None, None] + random.normal(0, 0.1, (studies, 3, 1, seeds))
    noise = random.normal(0, 0.01, (studies, 3, 4, seeds)) + random.normal(0, 0.02, (studies, 1, 1, seeds))
    values = baseline[:, None, None] + slopes * RATES[:, None] + noise * (RATES[:, None] > 0)
    return xr.Dataset(
        {
            metric: (("dataset", "mechanism", "rate", "seed"), values),
            f"baseline_{metric}": (("dataset", "seed"), baseline),
        },
        {"dataset": np.arange(studies).astype(str), "mechanism": MECHANISMS, "rate": RATES, "seed": range(seeds)},
        {"test_train_ratio": 0.25},
    )


def row(table, **labels):
    (found,) = table[(table[list(labels)] == pd.Series(labels)).all(axis=1)].itertuples()
    return found


def cube_of(values, baseline=0.0, metric=GAP, **labels):
    """A cube of these values, whose dimensions are those named and then the seed."""
    array = xr.DataArray(np.asarray(values, dtype=float), labels, [*labels, "seed"])
    start = xr.zeros_like(array.isel(mechanism=0, rate=0, missing_dims="ignore", drop=True)) + baseline
    return xr.Dataset({metric: array, f"baseline_{metric}": start}, attrs={"test_train_ratio": 0.25})
