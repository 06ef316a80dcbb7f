"""A grid's cube as a report sees it: the headline metric, the part in focus, and the statistics that all share."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.auditing import ALL_ROWS, AUDITED
from fairmiss_analysis.cubes import (
    DIMENSIONS,
    METRICS,
    NEARLY_CONSTANT,
    NOT_APPLICABLE,
    PARITY,
    RATIOS,
    CubeError,
    attribute,
    check_format,
    difference,
    is_gap,
    metric_and_baseline,
    with_all_dimensions,
)
from fairmiss_analysis.groups import majority_share
from fairmiss_analysis.inference import ALPHA, Estimates, holm, tidy, with_intervals
from fairmiss_analysis.paired import means
from fairmiss_analysis.regression import estimate_effects
from fairmiss_analysis.reporting.formatting import fixed, signed

_NEEDED = [f"{prefix}{name}" for name in (*METRICS, "confusion", "status") for prefix in ("", "baseline_")]
_USUAL_TESTS = ("original", "amputed", "complete_cases")


def with_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """A row is `clear` if it is significant after Holm's correction over the whole table."""
    return table.assign(clear=holm(table["p_value"]) < ALPHA)


def largest_clear(table: pd.DataFrame) -> Any:
    clear = table[table["clear"]]
    return None if clear.empty else clear.loc[clear["estimate"].abs().idxmax()]


class Overview:
    nearly_constant = NEARLY_CONSTANT

    def __init__(self, cube: xr.Dataset, metric: str | None = None, **chosen: str | None) -> None:
        """`chosen` may name the dataset, imputer, model and test set to put in focus."""
        check_format(cube, "The cube")
        self.cube, self.metric = with_all_dimensions(cube), metric or PARITY
        if absent := [name for name in (*DIMENSIONS, *_NEEDED, "realised_rate") if name not in self.cube.variables]:
            raise CubeError(
                f'A report needs "{absent[0]}", which this cube lacks. Select labels, and keep every variable.'
            )
        if (self.cube.sizes.get("group"), self.cube.sizes.get("outcome")) != (2, 4):
            raise CubeError("A report needs both groups and all four outcomes. Select without group= or outcome=.")
        if self.metric not in (gaps := list(filter(is_gap, self.metrics))):
            raise CubeError(f'A report leads with a fairness metric, not "{metric}". Choose from: {", ".join(gaps)}.')
        self._chosen = {name: label for name, label in chosen.items() if label is not None}
        for name, label in self._chosen.items():
            if label not in self.labels(name):
                raise CubeError(f'This cube has no {name} "{label}". It has: {", ".join(self.labels(name))}.')
        if unknown := set(self.labels("dataset")) - set(self.attribute("datasets")):
            raise CubeError(f'The attribute "datasets" does not describe "{min(unknown)}". Report on its own cube.')
        self._effects: dict[str, tuple[dict[str, np.ndarray], Estimates]] = {}

    def labels(self, dimension: str) -> list[Any]:
        return self.cube[dimension].values.tolist()

    def attribute(self, name: str) -> Any:
        return attribute(self.cube, name)

    @cached_property
    def metrics(self) -> list[str]:
        """The usual ones, then any other variable that has a baseline and a value for each fit and test set."""
        others = [
            str(name)
            for name, values in self.cube.variables.items()
            if f"baseline_{name}" in self.cube and set(values.dims) == set(DIMENSIONS) and name not in METRICS
        ]
        return [*METRICS, *others]

    @cached_property
    def test(self) -> str:
        """The test set that the headline figures are for."""
        tests = self.labels("test")
        # A model trained with no holes can change only where its test rows get some.
        usual = [each for each in tests if each not in _USUAL_TESTS] if self.labels("mechanism") == ["none"] else []
        return self._chosen.get("test") or next(each for each in (*usual, "original", *tests) if each in tests)

    @cached_property
    def rates(self) -> list[float]:
        return sorted(rate for rate in self.labels("rate") if rate > 0)

    @cached_property
    def can_audit(self) -> bool:
        """Whether there are test rows with holes, and results both with and without them."""
        datasets = self.attribute("datasets")
        has_holes = self.rates or any(datasets[name]["rows"]["incomplete"] for name in self.labels("dataset"))
        return bool(has_holes) and {AUDITED, ALL_ROWS} <= set(self.labels("test"))

    @cached_property
    def statuses(self) -> np.ndarray:
        """Each fit's once: at rate 0, every mechanism is the baseline."""
        return np.append(self.cube["status"].sel(rate=self.rates), self.cube["baseline_status"])

    @cached_property
    def headline(self) -> xr.Dataset:
        """The cube on the headline test set."""
        return self.cube.sel(test=self.test)

    @cached_property
    def focus(self) -> dict[str, str]:
        """What the paper's figures show and the page opens on: by default, where the holes change the most."""
        rows = self.changes
        for name in self._chosen.keys() - {"test"}:
            rows = rows[rows[name] == self._chosen[name]]
        rows = rows.assign(size=rows["estimate"].abs()).sort_values(["clear", "size"], ascending=False, kind="stable")
        names = ("dataset", "mechanism", "imputer", "model")
        found = {name: self.labels(name)[0] if rows.empty else rows[name].iloc[0] for name in names}
        return found | self._chosen | {"test": self.test}

    def estimated_effects(self, metric: str) -> tuple[dict[str, np.ndarray], Estimates]:
        if metric not in self._effects:
            self._effects[metric] = estimate_effects(difference(*metric_and_baseline(self.cube, metric)))
        return self._effects[metric]

    def effects(self, metric: str, inference: str = "population") -> pd.DataFrame:
        labels, estimates = self.estimated_effects(metric)
        return tidy(labels, with_intervals(estimates, inference, self.cube.attrs), metric, inference)

    def mean_changes(self, metric: str) -> pd.DataFrame:
        """On the headline test set, with verdicts. `applies` is false where no fit of the setting does."""
        table = self.effects(metric)
        table = table[(table["term"] == "mean_change") & (table["test"] == self.test)]
        if len(table):
            status = self.cube["status"].sel(rate=self.rates)
            applies = (status != NOT_APPLICABLE).any(["rate", "seed"])
            table = table.assign(applies=applies.transpose("dataset", "imputer", "model", "mechanism").values.ravel())
        return with_verdicts(table)

    @cached_property
    def changes(self) -> pd.DataFrame:
        return self.mean_changes(self.metric)

    @cached_property
    def baselines(self) -> pd.DataFrame:
        """With no holes: the gap, the accuracy and the majority class's share, by dataset, imputer and model."""
        cell = ["dataset", "imputer", "model"]
        gaps, accuracy = (means(self.headline, each, baseline=True) for each in (self.metric, "accuracy"))
        table = gaps[[*cell, "estimate", "ci_low", "ci_high"]].assign(
            accuracy=accuracy["estimate"],
            accuracy_low=accuracy["ci_low"],
            accuracy_high=accuracy["ci_high"],
            majority=majority_share(self.headline).mean("seed").transpose(*cell).values.ravel(),
        )
        # Imputers have different baselines only where the data came with holes.
        kinds = table.groupby(["dataset", "model"])[["accuracy", "estimate"]].transform("nunique", dropna=False)
        return table.assign(imputers_differ=kinds.max(axis=1) > 1)

    @property
    def noun(self) -> str:
        return "parity gap" if self.metric == PARITY else self.metric.replace("_", " ")

    def level(self, value: float) -> str:
        """A value of the headline metric, given on the scale of analysis."""
        return fixed(np.exp(value)) if self.metric in RATIOS else signed(value)

    def change(self, value: float) -> str:
        return (
            f"\N{MULTIPLICATION SIGN}{self.level(value)}"
            if self.metric in RATIOS and not np.isnan(value)
            else signed(value)
        )
