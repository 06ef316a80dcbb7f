"""What a reader should know first. The page and the terminal say it in the same words."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from statsmodels.stats.multitest import multipletests

from fairmiss_analysis.cubes import DIMENSIONS, METRICS, CubeError, check_format, with_all_dimensions
from fairmiss_analysis.paired import means
from fairmiss_analysis.regression import effects
from fairmiss_analysis.reporting.formatting import signed

HEADLINE = "statistical_parity_difference"
#: A classifier that gives one answer to all but this share of the rows has small gaps for that reason alone.
NEARLY_CONSTANT = 0.02
_FEW_TEST_ROWS, _MANY_INCOMPLETE = 30, 0.1
_FAILED, _PENDING = 1, 2
_NEEDED = [f"{prefix}{name}" for name in (*METRICS, "confusion", "status") for prefix in ("", "baseline_")]


def is_nearly_constant(selection_rate: xr.DataArray) -> xr.DataArray:
    return (selection_rate < NEARLY_CONSTANT) | (selection_rate > 1 - NEARLY_CONSTANT)


@dataclass
class Overview:
    cube: xr.Dataset

    def __post_init__(self) -> None:
        check_format(self.cube, "The cube")
        self.cube = with_all_dimensions(self.cube)
        if absent := [name for name in (*DIMENSIONS, *_NEEDED, "realised_rate") if name not in self.cube.variables]:
            raise CubeError(
                f'A report needs "{absent[0]}", which this cube lacks. Select labels, and keep every variable.'
            )
        self.cube = self.cube.transpose(*DIMENSIONS, ...)

    def attribute(self, name: str) -> Any:
        return json.loads(self.cube.attrs[name])

    @property
    def test(self) -> str:
        """The test set that the headline figures are for."""
        tests = self.cube["test"].values.tolist()
        return "original" if "original" in tests else tests[0]

    @property
    def rates(self) -> list[float]:
        return [rate for rate in self.cube["rate"].values.tolist() if rate > 0]

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """With no holes: the gap, the accuracy and the majority class's share, by dataset, imputer and model."""
        cube = self.cube.sel(test=self.test)
        counts = cube["baseline_confusion"].sum("group", skipna=False)
        share = counts.sel(outcome=["tp", "fn"]).sum("outcome") / counts.sum("outcome", skipna=False)
        gaps = means(cube, HEADLINE, baseline=True)
        table = gaps[["dataset", "imputer", "model", "estimate", "ci_low", "ci_high"]].assign(
            accuracy=means(cube, "accuracy", baseline=True)["estimate"],
            majority=(0.5 + abs(share - 0.5)).mean("seed").values.ravel(),
        )
        # Imputers have different baselines only where the data came with holes.
        kinds = table.groupby(["dataset", "model"])[["accuracy", "estimate"]].transform("nunique", dropna=False)
        return table.assign(imputers_differ=kinds.max(axis=1) > 1)

    @cached_property
    def changes(self) -> pd.DataFrame:
        """The headline gap's mean changes. One is `clear` if it is significant at 5% after Holm's correction."""
        table = effects(self.cube.sel(test=self.test), HEADLINE)
        table = table[table["term"] == "mean_change"].assign(clear=False)
        is_tested = table["p_value"].notna()
        if is_tested.any():
            table.loc[is_tested, "clear"] = multipletests(table.loc[is_tested, "p_value"], method="holm")[0]
        return table

    def finding(self) -> str:
        if not self.rates:
            return "This study adds no holes, so it has baselines alone."
        tested, clear = self.changes["p_value"].notna().sum(), self.changes[self.changes["clear"]]
        untested = len(self.changes) - tested
        why = "; ".join(self.changes.loc[self.changes["p_value"].isna(), "note"].value_counts().index[:2])
        if not tested:
            return f"No change in the parity gap can be tested: {why}."
        rest = f" Another {untested} cannot be tested: {why}." if untested else ""
        if clear.empty:
            return (
                f"No change in the parity gap stands clear of chance ({tested} tested). "
                f"The intervals show how large one could still be.{rest}"
            )
        top = clear.loc[clear["estimate"].abs().idxmax()]
        cell = ["dataset", "imputer", "model"]
        before = self.baselines.set_index(cell).loc[tuple(top[cell]), "estimate"]
        after = before + top["estimate"]
        verb = "reverses" if before * after < 0 else "widens" if abs(after) > abs(before) else "narrows"
        return (
            f"Holes change the parity gap beyond chance in {len(clear)} of {tested} settings. The largest change is "
            f"under {top['mechanism']}, with the imputer {top['imputer']} and the model {top['model']} on "
            f"{top['dataset']}: {signed(top['estimate'])} (95% interval {signed(top['ci_low'])} to "
            f"{signed(top['ci_high'])}) at a {'mean ' * (len(self.rates) > 1)}rate of {np.mean(self.rates):.0%}. "
            f"That {verb} the gap, from {signed(before)} with no holes added to {signed(after)}.{rest}"
        )

    def cautions(self) -> list[str]:
        with_holes = self.cube.sel(rate=self.rates)
        status = np.concatenate([with_holes["status"].values.ravel(), self.cube["baseline_status"].values.ravel()])
        lines = []
        if pending := (status == _PENDING).sum():
            lines.append(
                f"These results are partial: {pending:,} of {status.size:,} fits are pending. Run again to finish."
            )
        if failed := (status == _FAILED).sum():
            lines.append(f"{failed:,} of {status.size:,} fits failed. Estimates leave them out, and say so.")
        lines += self._thin_data()
        for model in self.cube["model"].values:
            rates = [with_holes["selection_rate"], self.cube["baseline_selection_rate"]]
            rates = [each.sel(model=model, test=self.test) for each in rates]
            if constant := sum(int(is_nearly_constant(each).sum()) for each in rates):
                lines.append(
                    f"{model} is constant or nearly so in {constant:,} of {sum(int(each.count()) for each in rates):,} "
                    f"fits: over {1 - NEARLY_CONSTANT:.0%} of rows get one answer. Small gaps there mean little."
                )
        if len(history := self.attribute("fits_by_versions")) > 1:
            names = {
                name: dict.fromkeys(each["versions"].get(name, "none") for each in history)
                for name in self.attribute("versions")
            }
            changed = [f"{name} {' and '.join(versions)}" for name, versions in names.items() if len(versions) > 1]
            lines.append(f"Fits were made with different libraries: {'; '.join(changed)}.")
        return lines

    def _thin_data(self) -> list[str]:
        lines, cube = [], self.cube.sel(test=self.test)
        for dataset in cube["dataset"].values:
            part = cube.sel(dataset=dataset)
            rows = part["baseline_confusion"].sum("outcome", skipna=False).transpose("group", ...)
            if rows.count():
                means_by_group = np.nanmean(rows.values.reshape(len(rows), -1), axis=1)
                smaller = rows[means_by_group.argmin()]
                if means_by_group.min() < _FEW_TEST_ROWS:
                    empty = f", and none in {float((smaller == 0).sum() / smaller.count()):.0%} of the splits"
                    lines.append(
                        f"{dataset} has only about {means_by_group.min():.1f} {smaller['group'].item()} test rows"
                        f"{empty * bool((smaller == 0).any())}, so its gaps are coarse and may be undefined."
                    )
            counts = self.attribute("datasets")[str(dataset)]["rows"]
            if counts["incomplete"] > _MANY_INCOMPLETE * counts["used"]:
                lines.append(
                    f"{counts['incomplete'] / counts['used']:.0%} of the rows of {dataset} came with holes. Baselines "
                    "have those too, so a change is that of the added holes alone, and dropping loses those rows too."
                )
        return lines
