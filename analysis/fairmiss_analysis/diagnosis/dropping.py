"""What dropping rows does in each case of a diagnosis: harm to the model, and mismeasurement of it."""

import json
from typing import Any

import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import PARITY, CubeError
from fairmiss_analysis.inference import ALPHA, holm
from fairmiss_analysis.paired import seed_intervals

#: The mechanism's name for the holes that a table came with.
OWN_HOLES = "as it came"
_CASE = ["dataset", "mechanism", "rate", "model"]


def cases_of(results: xr.Dataset) -> list[dict[str, Any]]:
    if "cases" not in results.attrs or not {"dataset", "mechanism", "rate", "imputer", "model", "test"} <= set(
        results.dims
    ):
        raise CubeError("This needs the whole of a diagnosis. Give diagnosis.nc, or what fairmiss.diagnose returned.")
    cases = [case | {"mechanism": case["mechanism"] or OWN_HOLES} for case in json.loads(results.attrs["cases"])]
    return [case for case in cases if case["dataset"] in results["dataset"]]


def dropping_effects(results: xr.Dataset, inference: str = "population") -> pd.DataFrame:
    """For the model trained on complete rows: its accuracy and parity gap on each set of rows, and two differences.

    `harm` is on all the test rows as they came. For added holes it is the change from the same model with none added.
    For a table's own holes there is no such model, so it is the change from keeping every row and filling in means.
    `mismeasurement` is the figure on complete cases minus that on all the test rows with their holes.
    `clear` marks a difference that is significant at 5% after Holm's correction.
    """
    parts, cases = [], cases_of(results)
    own = [case["dataset"] for case in cases if case["mechanism"] == OWN_HOLES]
    added = results.sel(rate=results["rate"] > 0, mechanism=results["mechanism"] != "none")
    for metric in ("accuracy", PARITY):
        baseline = results[f"baseline_{metric}"]
        training = {"accuracy": [added["train_accuracy"], results["baseline_train_accuracy"].sel(dataset=own)]}.get(
            metric, [None] * 2
        )
        for values, trained, reference, labels in (
            (added[metric], training[0], baseline.sel(imputer="drop", drop=True), {}),
            (
                baseline.sel(dataset=own),
                training[1],
                baseline.sel(dataset=own, imputer="mean", drop=True),
                {"mechanism": OWN_HOLES, "rate": 0.0},
            ),
        ):
            if values.size:
                for quantity, array in _quantities(values, trained, reference).items():
                    parts.append(
                        seed_intervals(array, results.attrs, inference).assign(
                            **labels, metric=metric, quantity=quantity
                        )
                    )
    table = pd.concat(parts, ignore_index=True)
    is_test = table["quantity"].isin(["harm", "mismeasurement"])
    table["p_value"] = table["p_value"].where(is_test)
    first = [*_CASE, "metric", "quantity"]
    return table[first + [name for name in table if name not in first]].assign(clear=holm(table["p_value"]) < ALPHA)


def _quantities(values: xr.DataArray, trained: xr.DataArray | None, reference: xr.DataArray) -> dict[str, xr.DataArray]:
    def on(test: str, imputer: str = "drop") -> xr.DataArray:
        return values.sel(test=test, imputer=imputer, drop=True)

    return {
        **({} if trained is None else {"training rows": trained.sel(imputer="drop", drop=True)}),
        "complete cases": on("complete_cases"),
        "all rows, with holes": on("amputed"),
        "all rows": on("original"),
        "all rows, none dropped": on("original", "mean"),
        "harm": on("original") - reference.sel(test="original", drop=True),
        "mismeasurement": on("complete_cases") - on("amputed"),
    }
