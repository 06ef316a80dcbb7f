"""Figures of what the holes do: curves, a forest plot and a heat map."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from fairmiss_analysis.auditing import FOUR_FIFTHS
from fairmiss_analysis.cubes import PARITY, RATIOS, CubeError
from fairmiss_analysis.groups import majority_share
from fairmiss_analysis.inference import ALPHA
from fairmiss_analysis.paired import means
from fairmiss_analysis.plots import axes
from fairmiss_analysis.regression import effects
from fairmiss_analysis.reporting.formatting import fixed, signed
from fairmiss_analysis.reporting.style import DIVERGING, look, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SLANTED: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}


def plot_curves(
    cube: xr.Dataset, metric: str = PARITY, inference: str = "population", *, ax: Axes | None = None
) -> Axes:
    """The metric against the rate, with a 95% band for each mechanism. Select one dataset, imputer and model."""
    cube, title = axes.one_of_each(cube, "dataset", "imputer", "model", "test")
    table = means(cube, metric, inference).query("rate > 0").sort_values("rate", kind="stable")
    start = axes.interval(means(cube, metric, inference, baseline=True), metric)
    mechanisms = cube["mechanism"].values.tolist() if len(table) else []
    with axes.drawing_on(ax, 2.25) as ax:
        for position, mechanism in enumerate(mechanisms):
            rows = table[table["mechanism"] == mechanism]
            centre, low, high = np.hstack([start, axes.interval(rows, metric)])
            rates, style = np.append(0, rows["rate"]), look(position)
            ax.fill_between(rates, low, high, color=style["color"], alpha=min(0.15, 0.6 / len(mechanisms)), linewidth=0)
            ax.plot(rates, centre, markevery=slice(1, None), label=plain(mechanism), **style)
        ax.plot([0, 0], np.ravel(start[1:]), color="black", linewidth=0.8)
        ax.plot(0, start[0], "ko", label="no holes added")
        keys = [(name, look(position) | {"linestyle": "-"}) for position, name in enumerate(mechanisms)]
        keys.append(("no holes added", {"color": "black", "marker": "o"}))
        if metric in RATIOS:
            ax.axhline(FOUR_FIFTHS[0], **axes.THRESHOLD)
            if (table["estimate"] > 0).any():
                ax.axhline(FOUR_FIFTHS[1], **axes.THRESHOLD)
            keys.append(("four-fifths rule", axes.THRESHOLD))
        if metric == "accuracy" and "baseline_confusion" in cube:
            ax.axhline(float(majority_share(cube).mean()), **axes.GUIDE)
            keys.append(("majority class", axes.GUIDE))
        ax.xaxis.set_major_formatter(lambda rate, _: f"{100 * rate:g}%")
        if len(cube["rate"]) < 8:
            ax.set_xticks(np.union1d(0, cube["rate"]))
        ax.set_xlabel("rate of missingness")
        axes.finish_axis(ax, "y", metric, axes.name_of(cube, metric))
        axes.legend_above(ax, title, keys)
        axes.explain(ax, f"95% intervals for {axes.scope(inference)}", table["note"])
        axes.say_if_empty(ax, [*table["estimate"], *start[0]])
    return ax


def plot_effects(cube: xr.Dataset, metric: str = PARITY, term: str = "mean_change", *, ax: Axes | None = None) -> Axes:
    """A forest plot of `effects`: thin lines are 95% intervals for the population, and thick ones for this dataset."""
    cube, title = axes.one_of_each(cube, "dataset", "model", "test")
    if term not in ("mean_change", "slope"):
        raise CubeError(f'term is "mean_change" or "slope", not "{term}".')
    tables = [effects(cube, metric, each).query(f"term == '{term}'") for each in ("population", "dataset")]
    mechanisms, imputers = cube["mechanism"].values.tolist(), cube["imputer"].values
    with axes.drawing_on(ax, 0.85 + len(mechanisms) * (0.1 + 0.09 * len(imputers))) as ax:
        for position, imputer in enumerate(imputers):
            for table, width in zip(tables, (0.7, 2.0), strict=True):
                rows = table[table["imputer"] == imputer]
                centre, low, high = axes.interval(rows, metric)
                places = np.arange(len(rows)) + axes.dodge(position, len(imputers))
                ax.hlines(places, low, high, color=look(position)["color"], linewidth=width)
            ax.plot(centre, places, linestyle="none", label=plain(imputer), **look(position))
        axes.label_rows(ax, mechanisms)
        ax.hlines(np.arange(1, len(mechanisms)) - 0.5, 0, 1, "0.9", linewidth=0.5, transform=ax.get_yaxis_transform())
        label = axes.name_of_change(cube, metric) + ", for a rise in rate of 1" * (term == "slope")
        axes.finish_axis(ax, "x", metric, label, is_change=True)
        keys = [(name, look(position)) for position, name in enumerate(imputers)]
        axes.legend_above(ax, title, keys, max(map(len, map(str, mechanisms))))
        axes.explain(ax, "95% intervals: thin for the population, thick for this dataset", tables[0]["note"])
        axes.say_if_empty(ax, tables[0]["estimate"])
    return ax


def plot_heatmap(
    cube: xr.Dataset, metric: str = PARITY, inference: str = "population", *, ax: Axes | None = None
) -> Axes:
    """The mean change for each imputer and mechanism. It is bold where its 95% interval leaves out no change."""
    cube, title = axes.one_of_each(cube, "dataset", "model", "test")
    table = effects(cube, metric, inference).query("term == 'mean_change'")
    if table.empty:
        raise CubeError("This slice has no rate above 0, so it has no changes to draw.")
    mechanisms, imputers = cube["mechanism"].values, cube["imputer"].values
    change, chance = (table[name].to_numpy().reshape(len(imputers), -1) for name in ("estimate", "p_value"))
    # The darkest colours are left unused, so that black text can be read on all.
    reach = 2.2 * np.nanmax([*abs(change).ravel(), 1e-3])
    with axes.drawing_on(ax, 1.35 + 0.24 * len(imputers)) as ax:
        edges = (np.arange(len(each) + 1) - 0.5 for each in (mechanisms, imputers))
        ax.pcolormesh(*edges, change, cmap=DIVERGING, vmin=-reach, vmax=reach, edgecolors="white", linewidth=0.5)
        size = min(7, 36 / len(mechanisms))
        for (row, column), value in np.ndenumerate(change):
            text = fixed(np.exp(value), 2) if metric in RATIOS else signed(value).replace("-", "\u2212")
            weight = "bold" if chance[row, column] < ALPHA else "normal"
            ax.text(column, row, text, ha="center", va="center", size=size, weight=weight, in_layout=False)
        axes.label_rows(ax, imputers)
        names = [plain(name, 20) for name in mechanisms]
        is_crowded = len(names) * (max(map(len, names)) + 1) > 30
        ax.set_xticks(range(len(names)), names, **_SLANTED if is_crowded else {})
        axes.explain(ax, f"bold: p < 0.05 for {axes.scope(inference)}", table["note"])
        ax.tick_params(length=0)
        ax.set_frame_on(False)
        ax.set_title(
            "\n".join(textwrap.fill(each, 40) for each in (title, axes.name_of_change(cube, metric))), size="medium"
        )
    return ax
