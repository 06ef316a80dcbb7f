"""The page: one file, with its numbers as JSON and a script that draws the ones that the reader picks."""

import math
from pathlib import Path
from typing import Any

import pandas as pd

from fairmiss_analysis.cubes import METRICS, RATIOS
from fairmiss_analysis.inference import INFERENCES
from fairmiss_analysis.paired import means
from fairmiss_analysis.reporting.folder import ReportFolder
from fairmiss_analysis.reporting.overview import NEARLY_CONSTANT, Overview, is_nearly_constant

_CELL = ["dataset", "mechanism", "rate", "imputer", "model", "test"]


def write_page(folder: ReportFolder, overview: Overview, effects: pd.DataFrame, costs: pd.DataFrame) -> Path:
    cube = overview.cube
    realised = cube["realised_rate"].sel(rate=overview.rates).mean("seed").to_series().unstack("group", sort=False)
    return folder.page(
        "report.html",
        "report.html",
        overview=overview,
        title=cube.attrs.get("title", "study"),
        sizes=cube.sizes,
        has_folds="trial" in cube.coords,
        realised=realised.reset_index().to_dict("records"),
        nearly_constant=NEARLY_CONSTANT,
        data=_page_data(overview, effects, costs),
    )


def _page_data(overview: Overview, effects: pd.DataFrame, costs: pd.DataFrame) -> dict[str, Any]:
    """Cells are flat arrays in the order of `_CELL`, and effects in the order dataset, imputer, model, test, term."""
    cube, metrics = overview.cube, {}
    effects_by_metric, costs_by_metric = (dict(list(table.groupby("metric"))) for table in (effects, costs))
    for metric in METRICS:
        value, baseline = (
            pd.concat([means(cube, metric, kind, baseline=each) for kind in INFERENCES]) for each in (False, True)
        )
        metrics[metric] = {
            "name": cube[metric].attrs.get("long_name", metric),
            "isRatio": metric in RATIOS,
            "isGap": metric.endswith("_difference") or metric in RATIOS,
            "value": _columns(value),
            "baseline": _columns(baseline),
            "change": _columns(costs_by_metric[metric]),
            "effects": _columns(effects_by_metric.get(metric, effects), with_p_values=True),
        }
    selection, baseline_selection = cube["selection_rate"], cube["baseline_selection_rate"]
    majority = overview.baselines.groupby("dataset", sort=False)["majority"].mean()
    return {
        "labels": {name: cube[name].values.tolist() for name in _CELL},
        "terms": effects[["mechanism", "term"]].drop_duplicates().to_numpy().tolist(),
        "metrics": metrics,
        "sides": [overview.attribute("datasets")[name]["sides"] for name in cube["dataset"].values.tolist()],
        "majority": _numbers(majority),
        "test": overview.test,
        **{
            key: (2 * is_nearly_constant(rates).sum("seed") > rates.count("seed")).values.ravel().astype(int).tolist()
            for key, rates in (("constant", selection), ("constantBaseline", baseline_selection))
        },
    }


def _columns(table: pd.DataFrame, with_p_values: bool = False) -> dict[str, Any]:
    by_kind = {kind: table[table["inference"] == kind] for kind in INFERENCES}
    first = by_kind[INFERENCES[0]]
    codes, notes = pd.factorize(first["note"])
    return {
        "estimate": _numbers(first["estimate"]),
        "margin": {kind: _numbers(rows["ci_high"] - rows["estimate"]) for kind, rows in by_kind.items()},
        "p": {kind: _numbers(rows["p_value"]) for kind, rows in by_kind.items() if with_p_values},
        "note": codes.tolist(),
        "notes": notes.tolist(),
    }


def _numbers(values: pd.Series) -> list[float | None]:
    return [value if math.isfinite(value) else None for value in values.to_numpy(float).round(5).tolist()]
