"""A summary of a cube for the terminal."""

import numpy as np
import pandas as pd
import xarray as xr
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairmiss_analysis.reporting.formatting import fixed, signed
from fairmiss_analysis.reporting.overview import Overview

_MOST_MODELS = 8
_COLUMN_WIDTH = 19


def print_summary(cube: xr.Dataset) -> None:
    print_overview(Overview(cube))


def print_overview(overview: Overview) -> None:
    """For each dataset and model: its baseline, and the change in the parity gap by mechanism and imputer."""
    console = Console(markup=False, highlight=False, emoji=False)
    baselines = list(overview.baselines.groupby(["dataset", "model"], sort=False))
    for (dataset, model), rows in baselines[:_MOST_MODELS]:
        console.print(f"\n{model} on {dataset}", style="bold")
        for row in (rows if rows["imputers_differ"].any() else rows.head(1)).itertuples():
            console.print(
                f"No holes added{f', {row.imputer}' * row.imputers_differ}: parity gap {signed(row.estimate)}, "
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
        console.print(
            f"\nThe gap is the unprivileged group's selection rate minus the other's, on the {overview.test} test "
            "rows. ± is a 95% interval for the population. * marks a change that survives Holm's correction.",
            style="dim",
        )
    console.print(f"\n{overview.finding()}")
    for line in overview.cautions():
        console.print(line, style="yellow")


def _table(changes: pd.DataFrame) -> Table:
    table = Table("change in gap", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for imputer in changes["imputer"].unique():
        table.add_column(Text(imputer), overflow="fold")
    for mechanism, rows in changes.groupby("mechanism", sort=False):
        cells = []
        for row in rows.itertuples():
            margin = "" if np.isnan(row.ci_high) else f" ± {row.ci_high - row.estimate:.3f}"
            cells.append(Text(f"{signed(row.estimate)}{margin}{' *' * row.clear}", style="bold" if row.clear else ""))
        table.add_row(Text(str(mechanism)), *cells)
    return table
