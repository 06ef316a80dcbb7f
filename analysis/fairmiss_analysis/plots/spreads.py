"""Figures of what a mean hides: each group's own rate, and the spread over seeds."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from fairmiss_analysis.cubes import PARITY, metric_and_baseline
from fairmiss_analysis.groups import group_rates
from fairmiss_analysis.paired import five_numbers
from fairmiss_analysis.plots import axes
from fairmiss_analysis.reporting.style import COLOURS, look

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BASELINE = "no holes added"


def plot_groups(
    cube: xr.Dataset, metric: str = "selection_rate", inference: str = "population", *, ax: Axes | None = None
) -> Axes:
    """Each group's rate under each mechanism at the slice's highest rate. `metric` is as for `group_rates`."""
    cube, title = axes.at_highest_rate(*axes.one_of_each(cube, "dataset", "imputer", "model", "test"))
    table, names = group_rates(cube, metric, inference), _row_names(cube)
    groups = list(table.groupby("group", sort=False))
    with axes.drawing_on(ax, 0.7 + 0.22 * len(names)) as ax:
        for position, (_, rows) in enumerate(groups):
            start = axes.interval(rows.head(1), metric, "baseline")
            centre, low, high = np.hstack([start, axes.interval(rows, metric)])[:, : len(names)]
            places = np.arange(len(names)) + axes.dodge(position, len(groups)) / 2
            ax.hlines(places, low, high, color=look(position)["color"], linewidth=0.8)
            ax.plot(centre, places, linestyle="none", **look(position))
            ax.axvline(centre[0], **axes.GUIDE | {"color": look(position)["color"]})
        axes.label_rows(ax, names)
        axes.finish_axis(ax, "x", metric, metric.replace("_", " "))
        keys = [(group, look(position)) for position, (group, _) in enumerate(groups)]
        axes.legend_above(ax, title, keys, max(map(len, names)))
        axes.explain(ax, f"95% intervals for {axes.scope(inference)}", table["note"])
        axes.say_if_empty(ax, table["estimate"])
    return ax


def plot_seeds(cube: xr.Dataset, metric: str = PARITY, *, ax: Axes | None = None) -> Axes:
    """Each seed's value under each mechanism at the slice's highest rate, over a box of the quartiles."""
    cube, title = axes.at_highest_rate(*axes.one_of_each(cube, "dataset", "imputer", "model", "test"))
    values, baseline = (each.values.reshape(cube.sizes["mechanism"], -1) for each in metric_and_baseline(cube, metric))
    names = _row_names(cube)
    runs = np.vstack([baseline[:1], values])[: len(names)]
    _, lower, median, upper, _ = axes.shown(five_numbers(runs), metric)
    places, count = np.arange(len(names)), runs.shape[1]
    with axes.drawing_on(ax, 0.7 + 0.22 * len(names)) as ax:
        ax.barh(places, upper - lower, 0.7, lower, color="0.87")
        ax.use_sticky_edges = False
        ax.vlines(median, places - 0.35, places + 0.35, "black", linewidth=1, zorder=3)
        # Seeds lie in order from top to bottom, which keeps them apart without random jitter.
        heights = places[:, None] + 0.6 * axes.dodge(np.arange(count), count)
        dots = axes.shown(np.where(np.isfinite(runs), runs, np.nan), metric)
        size, alpha = (2, 0.9) if count <= 50 else (1, 0.5)
        ax.plot(dots.ravel(), heights.ravel(), "o", color=COLOURS[0], markersize=size, markeredgewidth=0, alpha=alpha)
        axes.label_rows(ax, names)
        axes.finish_axis(ax, "x", metric, axes.name_of(cube, metric))
        off_the_axis = f"; {np.isinf(runs).sum()} at 0 or infinity" * bool(np.isinf(runs).any())
        axes.legend_above(ax, title + off_the_axis, [], max(map(len, names)))
        axes.explain(ax, "each seed, the median and the quartiles")
        axes.say_if_empty(ax, runs)
    return ax


def _row_names(cube: xr.Dataset) -> list[str]:
    return [_BASELINE, *(map(str, cube["mechanism"].values) if cube["rate"].item() else [])]
