"""A summary of a cube for the terminal."""

import numpy as np
import pandas as pd
import xarray as xr
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairmiss_analysis.cubes import PARITY, RATIOS
from fairmiss_analysis.reporting.cautions import cautions
from fairmiss_analysis.reporting.findings import findings
from fairmiss_analysis.reporting.formatting import fixed, signed
from fairmiss_analysis.reporting.overview import Overview

_MOST_MODELS = 8
_COLUMN_WIDTH = 19


def print_summary(cube: xr.Dataset) -> None:
    overview = Overview(cube)
    print_overview(overview, findings(overview), cautions(overview))


def print_overview(overview: Overview, found: list[str], warned: list[str]) -> None:
    """For each dataset and model: its baseline, and the change in the gap by mechanism and imputer."""
    console = Console(markup=False, highlight=False, emoji=False)
    baselines = list(overview.baselines.groupby(["dataset", "model"], sort=False))
    for (dataset, model), rows in baselines[:_MOST_MODELS]:
        console.print(f"\n{model} on {dataset}", style="bold")
        for row in (rows if rows["imputers_differ"].any() else rows.head(1)).itertuples():
            console.print(
                f"No holes added{f', {row.imputer}' * row.imputers_differ}: {overview.noun} "
                f"{overview.level(row.estimate)}, "
                f"accuracy {fixed(row.accuracy)} (majority class {fixed(row.majority)})"
            )
        changes = overview.changes[(overview.changes["dataset"] == dataset) & (overview.changes["model"] == model)]
        imputers = changes["imputer"].unique()
        per_table = max(1, console.width // _COLUMN_WIDTH - 1)
        for first in range(0, len(imputers), per_table):
            console.print(_table(changes[changes["imputer"].isin(imputers[first : first + per_table])]))
    if len(baselines) > _MOST_MODELS:
        console.print(f"\nThe report has {len(baselines) - _MOST_MODELS} more.")
    if overview.rates:
        gap = (
            "the unprivileged group's selection rate minus the other's"
            if overview.metric == PARITY
            else f"the {'log of the ' * (overview.metric in RATIOS)}{overview.noun}"
        )
        console.print(
            f"\nThe gap is {gap}, on the {overview.test} test rows. ± is a 95% interval for the population. "
            "* marks a change that survives Holm's correction.",
            style="dim",
        )
    for sentence in found:
        console.print(f"\n{sentence}")
    for line in warned:
        console.print(line, style="yellow")


def _table(changes: pd.DataFrame) -> Table:
    table = Table("change in gap", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for imputer in changes["imputer"].unique():
        table.add_column(Text(imputer), overflow="fold")
    for mechanism, rows in changes.groupby("mechanism", sort=False):
        cells = []
        for row in rows.itertuples():
            margin = "" if np.isnan(row.ci_high) else f" ± {row.ci_high - row.estimate:.3f}"
            text = f"{signed(row.estimate)}{margin}{' *' * row.clear}" if row.applies else "not applicable"
            cells.append(Text(text, style="bold" if row.clear else ""))
        table.add_row(Text(str(mechanism)), *cells)
    return table
