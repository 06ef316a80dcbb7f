"""Figures of one quantity against another: accuracy against fairness, and harm against mismeasurement."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from fairmiss_analysis.auditing import mismeasurement
from fairmiss_analysis.comparing import tradeoff
from fairmiss_analysis.cubes import PARITY, RATIOS
from fairmiss_analysis.plots import axes
from fairmiss_analysis.reporting.style import COLOURS, GREY, look

if TYPE_CHECKING:
    from matplotlib.axes import Axes

#: A key to a colour must not look like one of the shapes.
_SWATCH = [(-1, -0.3), (1, -0.3), (1, 0.3), (-1, 0.3), (-1, -0.3)]


def plot_tradeoff(
    cube: xr.Dataset,
    metric: str = PARITY,
    against: str = "accuracy",
    between: str = "imputer",
    inference: str = "population",
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each imputer's or model's score against the size of its gap, averaged over the slice's mechanisms and rates.

    Those on the frontier are filled, and the others hollow. Lines are 95% intervals.
    """
    cube, title = axes.one_of_each(cube, "dataset", "model" if between == "imputer" else "imputer", "test")
    table = tradeoff(cube, metric, against, between, inference, over=("mechanism", "rate"))
    gaps, scores = np.array(axes.interval(table, "", "gap")), np.array(axes.interval(table, "", "score"))
    with axes.drawing_on(ax, 2.3) as ax:
        keys = []
        for position, (name, is_frontier) in enumerate(zip(table[between], table["frontier"], strict=True)):
            style = look(position) | {"markersize": 5} | ({} if is_frontier else {"markerfacecolor": "white"})
            _cross(ax, gaps[:, position], scores[:, position], style)
            keys.append((name, style))
        axes.finish_axis(ax, "x", "", f"mean size of {'log ' * (metric in RATIOS)}{axes.name_of(cube, metric)}")
        axes.finish_axis(ax, "y", against, axes.name_of(cube, against))
        axes.legend_above(ax, title, keys)
        axes.explain(ax, f"95% intervals for {axes.scope(inference)}; hollow:\xa0off\xa0the\xa0frontier", table["note"])
        axes.say_if_empty(ax, gaps[0] + scores[0])
    return ax


def plot_audit(
    cube: xr.Dataset, metric: str = PARITY, inference: str = "population", *, ax: Axes | None = None
) -> Axes:
    """Mismeasurement against harm at the slice's highest rate. Colours are mechanisms, and shapes are imputers."""
    cube, title = axes.at_highest_rate(*axes.one_of_each(cube, "dataset", "model"))
    table = mismeasurement(cube, metric, inference)
    harm, error = np.array(axes.interval(table, metric, "harm")), np.array(axes.interval(table, metric))
    mechanisms, imputers = cube["mechanism"].values, cube["imputer"].values
    with axes.drawing_on(ax, 2.6) as ax:
        for row, (colour, shape) in enumerate(np.ndindex(len(mechanisms), len(imputers))):
            _cross(ax, harm[:, row], error[:, row], look(shape) | _ink(colour))
        axes.finish_axis(ax, "x", metric, f"harm: {axes.name_of_change(cube, metric)}", is_change=True)
        versus = "over" if metric in RATIOS else "minus"
        axes.finish_axis(
            ax, "y", metric, f"mismeasurement: complete\xa0cases\xa0{versus}\xa0all\xa0rows", is_change=True
        )
        keys = [(name, _ink(at) | {"marker": _SWATCH, "markersize": 11}) for at, name in enumerate(mechanisms)]
        axes.legend_above(ax, title, keys + [(name, look(at) | {"color": GREY}) for at, name in enumerate(imputers)])
        axes.explain(ax, f"95% intervals for {axes.scope(inference)}", table["note"])
        axes.say_if_empty(ax, harm[0] + error[0])
    return ax


def _ink(position: int) -> dict[str, Any]:
    """Once the colours have run out, they come again with hollow markers."""
    return {"color": look(position)["color"]} | ({"markerfacecolor": "white"} if position >= len(COLOURS) else {})


def _cross(ax: Axes, x: np.ndarray, y: np.ndarray, style: dict[str, Any]) -> None:
    """A point and its two intervals. `x` and `y` each hold an estimate and its ends."""
    ax.plot([*x[1:], np.nan, x[0], x[0]], [y[0], y[0], np.nan, *y[1:]], color=style["color"], linewidth=0.6, alpha=0.7)
    ax.plot(x[0], y[0], linestyle="none", zorder=3, **style)
