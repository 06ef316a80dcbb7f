"""A grid's tables and figures, for a paper. A CSV has every dataset and model, and the rest has those in focus."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from fairmiss_analysis.plots import choices, responses, spreads
from fairmiss_analysis.reporting.folder import ReportFolder
from fairmiss_analysis.reporting.formatting import percent
from fairmiss_analysis.reporting.listing import ESTIMATE, Table, list_tables
from fairmiss_analysis.reporting.overview import Overview
from fairmiss_analysis.reporting.style import paper_style

#: What a report writes only for some cubes. An earlier report's would describe other results.
_SOMETIMES = {
    "tables": "bends crossings contrasts ranking tradeoff model_contrasts model_ranking mismeasurement false_passes "
    "mechanisms levels imputation realised_rates seeds",
    "figures": "curves effects heatmap tradeoff audit",
}


def write_tables(overview: Overview, folder: ReportFolder) -> list[str]:
    names = []
    for table in list_tables(overview):
        folder.table(table.name, table.rows, *_in_focus(overview, table))
        names.append(table.name)
    folder.remove("tables", set(_SOMETIMES["tables"].split()) - set(names))
    return names


def _in_focus(overview: Overview, table: Table) -> tuple[str, pd.DataFrame]:
    """The caption, and the rows and columns to set in LaTeX."""
    columns, rows = table.columns.replace("=", "").split(), table.rows
    focus = {name: overview.focus[name] for name in ("dataset", "model", "test") if name not in columns}
    where = []
    for name, label in (focus | (table.only or {})).items():
        if name in rows:
            rows = rows[rows[name] == label]
            if name not in ("metric", "inference") and (overview.rates or name not in ("mechanism", "rate")):
                text = percent(label, None) if isinstance(label, float) else label
                where.append(f"{'test set' if name == 'test' else name} {text}")
    rows = table.rearrange(rows)
    for name in re.findall(r"=(\w+)", table.columns):
        rows = rows.rename(columns=dict(zip(ESTIMATE, (name, f"{name}_low", f"{name}_high"), strict=True)))
    unneeded = [] if overview.rates else ["mechanism", "rate"]
    wanted = [end for name in columns if name not in unneeded for end in (name, f"{name}_low", f"{name}_high")]
    return table.caption + f" For {', '.join(where)}." * bool(where), rows[[name for name in wanted if name in rows]]


def write_figures(overview: Overview, folder: ReportFolder) -> list[str]:
    focus, metric = overview.focus, overview.metric
    part = overview.cube.sel({name: focus[name] for name in ("dataset", "model")})
    tested = part.sel(test=focus["test"])
    one = tested.sel(imputer=focus["imputer"])
    figures: dict[str, Callable[[], Any]] = {}
    if overview.rates:
        figures["curves"] = partial(responses.plot_curves, one, metric)
        figures["effects"] = partial(responses.plot_effects, tested, metric)
        figures["heatmap"] = partial(responses.plot_heatmap, tested, metric)
    if part.sizes["imputer"] > 1:
        figures["tradeoff"] = partial(choices.plot_tradeoff, tested, metric)
    if overview.can_audit:
        figures["audit"] = partial(choices.plot_audit, part, metric)
    figures |= {"groups": partial(spreads.plot_groups, one), "seeds": partial(spreads.plot_seeds, one, metric)}
    with paper_style():
        for name, draw in figures.items():
            folder.save_figure(name, draw().figure)
    names = list(figures)
    folder.remove("figures", set(_SOMETIMES["figures"].split()) - set(names))
    return names
