"""The page's numbers on who bears the holes: groups, levels and imputation errors, at the highest rate."""

from typing import Any

import numpy as np
import xarray as xr

from fairmiss_analysis import groups
from fairmiss_analysis.inference import SHARE
from fairmiss_analysis.paired import over_seeds
from fairmiss_analysis.reporting.blocks import Block, of_estimates
from fairmiss_analysis.reporting.overview import Overview


def group_data(overview: Overview) -> dict[str, Any]:
    top = overview.cube.isel(rate=int(overview.cube["rate"].values.argmax()))
    by_dataset = [top.isel(dataset=each) for each in range(top.sizes["dataset"])]
    return {
        "groups": _rates(top, "confusion", "group"),
        "levels": [_levels(each) for each in by_dataset] if "level_confusion" in top else None,
        "imputation": [_imputation(each) for each in by_dataset]
        if overview.rates and "imputation_rmse" in top
        else None,
    }


def _rates(cube: xr.Dataset, name: str, dimension: str) -> dict[str, dict[str, Block]]:
    counts, baseline = (groups.counts_by(cube, each, dimension) for each in (name, f"baseline_{name}"))
    blocks = {}
    for metric in groups.RATES:
        values, start, rows = groups.paired_rates(counts, baseline, metric)
        found = over_seeds(values)
        is_worst = groups.is_worst(found.estimate, rows)
        blocks[metric] = {
            "value": of_estimates(counts.dims[:-2], found, SHARE, rows=rows, isWorst=is_worst),
            "baseline": of_estimates(counts.dims[:-2], over_seeds(start), SHARE),
            "change": of_estimates(counts.dims[:-2], over_seeds(values - start)),
        }
    return blocks


def _levels(cube: xr.Dataset) -> dict[str, Any]:
    cube = cube[["level_confusion", "baseline_level_confusion"]]
    cube = cube if "level" in cube.dims else cube.expand_dims("level")
    counts = cube["baseline_level_confusion"]
    cube = cube.isel(level=counts.notnull().any([name for name in counts.dims if name != "level"]).values)
    names = cube["level"].values.tolist()
    kinds = np.broadcast_to(cube["level_kind"].values, len(names)).tolist()
    return {"names": names, "kinds": kinds, "rates": _rates(cube, "level_confusion", "level") if names else None}


def _imputation(cube: xr.Dataset) -> list[dict[str, Any]]:
    found = []
    for name in groups.IMPUTATION_ERRORS:
        errors = groups.errors_by_group(cube, name)
        for place, column in enumerate(errors["column"].values.tolist()):
            first, second = (errors.isel(column=place).sel(group=each) for each in ("unprivileged", "privileged"))
            arrays = {
                "unprivileged": first.values,
                "privileged": second.values,
                "difference": first.values - second.values,
            }
            if np.isfinite([first.values, second.values]).any():
                blocks = {key: of_estimates(first.dims[:-1], over_seeds(each)) for key, each in arrays.items()}
                found.append({"column": column, "error": name, **blocks})
    return found
