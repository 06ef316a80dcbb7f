"""The stacked terms, the learning curves, the clusters and the holes' effects. Each takes one dataset and measure."""

import textwrap

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from fairmiss_analysis.cubes import GROUPS
from fairmiss_analysis.decomposition.findings import inflated_terms, stack_of
from fairmiss_analysis.plots.axes import dodge
from fairmiss_analysis.reporting.formatting import percent
from fairmiss_analysis.reporting.style import COLOURS, COLUMN_WIDTH, GREY, PAGE_WIDTH, look, new_figure, plain

_TERM_COLOURS = {"noise": "#b8bec6", "main_loss": "#8d96a1", "net_bias": COLOURS[3], "net_variance": COLOURS[2]}
_FURTHEST_MULTIPLE, _CURVES_A_ROW = 10, 3


def stacked_terms(one: xr.Dataset, measure: str) -> Figure:
    """Each group's loss as a stack, and beside it the gap in each term with its interval."""
    terms, stack, models = one["terms"].sel(imputer=one.attrs["imputer"]), stack_of(one), one["model"].values
    figure = new_figure(0.9 + 0.55 * len(models), PAGE_WIDTH)
    bars, gaps = figure.subplots(1, 2, width_ratios=[3, 2])
    places = np.arange(len(models))[:, None] + dodge(np.arange(2), 2)
    ends = np.zeros(places.shape)
    for term, words in stack.items():
        widths = terms.sel(term=term, side=GROUPS, statistic="estimate").to_numpy()
        # A negative term is a thin bar that leads back, so that the stack still ends at the loss.
        heights = np.where(widths < 0, 0.14, 0.34).ravel()
        bars.barh(places.ravel(), widths.ravel(), heights, ends.ravel(), color=_TERM_COLOURS[term], label=words)
        ends = ends + widths
    _whiskers(bars, terms.sel(term="loss", side=GROUPS), places.ravel(), color="black", marker="|", label="loss")
    bars.set_yticks(places.ravel(), [f"{plain(model)}, {group}" for model in models for group in GROUPS])
    bars.set(xlabel=measure, xlim=(0, None))
    for position, term in enumerate(["loss", *stack]):
        lines = np.arange(len(models)) + dodge(position, len(stack) + 1)
        _whiskers(gaps, terms.sel(term=term, side="gap"), lines, color=_TERM_COLOURS.get(term, "black"), marker="o")
    gaps.axvline(0, color=GREY, linewidth=0.6)
    gaps.set(xlabel="gap: unprivileged minus privileged", yticks=[])
    for ax in (bars, gaps):
        ax.set_ylim(len(models) - 0.5, -0.5)
        ax.locator_params(axis="x", nbins=5)
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def learning_curves(one: xr.Dataset, measure: str) -> Figure:
    models, pool = one["model"].values, one["pool_rows"].sum().item()
    columns, rows = min(len(models), _CURVES_A_ROW), -(-len(models) // _CURVES_A_ROW)
    figure = new_figure(0.4 + 1.9 * rows, COLUMN_WIDTH if columns == 1 else PAGE_WIDTH)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for ax in panels[len(models) :]:
        ax.remove()
    for ax, model in zip(panels, models, strict=False):
        points = one["curve_loss"].sel(model=model).dropna("share", how="all")
        for position, group in enumerate(GROUPS):
            estimate, _, low, high = points.sel(side=group).to_numpy().T
            style = look(position) | {"label": group if ax is panels[0] else None}
            ax.errorbar(points["share"] * pool, estimate, [estimate - low, high - estimate], linestyle="", **style)
            fitted = one["fitted_loss"].sel(model=model, side=group, multiple=slice(_FURTHEST_MULTIPLE))
            estimate, _, low, high = fitted.to_numpy().T
            is_trusted = one["curve_fit"].sel(model=model, group=group).item() in ("pinned down", "flat")
            ax.plot(fitted["multiple"] * pool, estimate, "-" if is_trusted else "--", color=style["color"])
            ax.fill_between(fitted["multiple"] * pool, low, high, color=style["color"], alpha=0.15, linewidth=0)
        ax.axvline(pool, color=GREY, linewidth=0.6, linestyle=":")
        ax.set(xscale="log", xlabel="training rows", title=plain(model))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda rows, _: f"{rows:,.0f}"))
        ax.xaxis.set_minor_formatter(NullFormatter())
    for ax in panels[::columns]:
        ax.set_ylabel(measure)
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def cluster_gaps(clusters: pd.DataFrame, measure: str) -> Figure:
    """`clusters` are one model's rows of `tables.clusters`."""
    figure = new_figure(0.6 + 0.36 * len(clusters), PAGE_WIDTH)
    ax, places, gap = figure.subplots(), np.arange(len(clusters)), clusters["gap"]
    ax.errorbar(gap, places, xerr=[gap - clusters["gap_low"], clusters["gap_high"] - gap], linestyle="", **look(0))
    ax.axvline(0, color=GREY, linewidth=0.6)
    labels = [
        "\n".join(plain(line, 80) for line in textwrap.wrap(words, 80, max_lines=2, placeholder=" …"))
        for words in clusters["description"]
    ]
    ax.set_yticks(places, labels)
    ax.set(xlabel=f"gap in {measure}", ylim=(len(clusters) - 0.5, -0.5))
    return figure


def inflation(one: xr.Dataset, model: str) -> Figure:
    """At the highest rate, with holes in the test rows too: the change in each term, by group."""
    terms, rate = inflated_terms(one), one["rate"].max().item()
    changes = one["inflation"].sel(model=model, test="amputed", rate=rate)
    names = [
        f"{plain(mechanism)}, {plain(imputer)}"
        for mechanism in one["mechanism"].values
        for imputer in one["imputer"].values
    ]
    figure = new_figure(1 + 0.24 * len(names), PAGE_WIDTH)
    for ax, (term, words) in zip(figure.subplots(1, 3, sharex=True, sharey=True), terms.items(), strict=True):
        for position, group in enumerate(GROUPS):
            style = look(position) | {"label": group if term == "loss" else None}
            _whiskers(ax, changes.sel(term=term, side=group), np.arange(len(names)) + dodge(position, 2), **style)
        ax.axvline(0, color=GREY, linewidth=0.6)
        ax.set_yticks(range(len(names)), names)
        ax.locator_params(axis="x", nbins=4)
        ax.set(xlabel=f"change in {words}", ylim=(len(names) - 0.5, -0.5))
    figure.legend(loc="outside upper center", ncols=2, title=f"At a rate of {percent(rate, None)}")
    return figure


def _whiskers(ax: Axes, estimates: xr.DataArray, places: np.ndarray, **style: object) -> None:
    estimate, _, low, high = estimates.to_numpy().reshape(-1, 4).T
    ax.errorbar(estimate, places, xerr=[estimate - low, high - estimate], linestyle="", **style)  # type: ignore[arg-type]
