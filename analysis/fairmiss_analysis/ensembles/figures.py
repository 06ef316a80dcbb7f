"""The guidance diagram, and the intervals behind the three findings."""

import textwrap
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from fairmiss_analysis.ensembles.claims import FINDINGS
from fairmiss_analysis.ensembles.guiding import BEST, FEW_DATASETS, GOALS, LARGE_ROWS, QUADRANTS, VERY_UNFAIR
from fairmiss_analysis.reporting.formatting import counted, listed
from fairmiss_analysis.reporting.style import COLOURS, GREY, PAGE_WIDTH, new_figure, plain

_VERDICT_LOOKS = {
    "holds": {"color": COLOURS[0], "marker": "o"},
    "unclear": {"color": GREY, "marker": "o", "markerfacecolor": "white"},
    "does not hold": {"color": COLOURS[4], "marker": "s"},
}
_NODE = {"boxstyle": "round,pad=0.4", "facecolor": "#e3eef7", "edgecolor": COLOURS[0], "linewidth": 0.6}
_ANSWER = {"facecolor": "white", "edgecolor": "none", "pad": 1}
# The diagram's units are a quadrant's width and a line of text.
_GOAL_LINES, _FIRST_GOAL, _INCHES_A_LINE = BEST + 1.6, 12.0, 0.125


def findings_figure(claims: pd.DataFrame) -> Figure:
    figure = new_figure(3.6, PAGE_WIDTH)
    panels = figure.subplots(len(FINDINGS), sharex=True, height_ratios=claims.groupby("finding").size().tolist())
    for ax, (number, rows) in zip(panels, claims.groupby("finding"), strict=True):
        ax.axvline(0, color=GREY, linewidth=0.6)
        for place, row in enumerate(rows.itertuples()):
            if look := _VERDICT_LOOKS.get(row.verdict):
                ax.plot([row.ci_low, row.ci_high], [place, place], color=look["color"])
                ax.plot(row.estimate, place, **look)
            ax.text(1.01, place, row.verdict, transform=ax.get_yaxis_transform(), va="center", fontsize=7)
        labels = [f"{row.claim} ({'<' if row.claimed_sign < 0 else '>'} {row.margin:g})" for row in rows.itertuples()]
        ax.set_yticks(range(len(rows)), labels)
        ax.set_ylim(len(rows) - 0.5, -0.5)
        ax.set_title(FINDINGS[number], loc="left")
    panels[-1].set_xlabel("difference in scaled units, with its 95% interval")
    return figure


def guidance_figure(ranking: pd.DataFrame, datasets: dict[tuple[str, str], list[str]]) -> Figure:
    """A tree of two questions, whose leaves name the best three set-ups for each goal."""
    lines = _FIRST_GOAL + len(GOALS) * _GOAL_LINES
    figure = new_figure(lines * _INCHES_A_LINE, PAGE_WIDTH)
    ax = figure.subplots()
    ax.set(xlim=(0, 4), ylim=(lines + 1.5, 0))
    ax.set_axis_off()
    _ask(ax, f"At least {LARGE_ROWS:,} rows?", 2, 1, {"no": 1, "yes": 3})
    for middle in (1, 3):
        question = f"Disparate impact of the labels under {VERY_UNFAIR}?"
        _ask(ax, question, middle, 4.2, {"yes": middle - 0.5, "no": middle + 0.5})
    for left, (size, disparity) in enumerate(QUADRANTS):
        rows = ranking[(ranking["size"] == size) & (ranking["disparity"] == disparity) & (ranking["rank"] <= BEST)]
        _leaf(ax, left, f"{size}, {disparity}", datasets[size, disparity], rows, lines)
    key = "= tied with the first.   * in no dataset's top third on both fairness and F1."
    ax.text(0.02, lines + 0.4, key, va="top", fontsize=6.5, color=GREY)
    return figure


def _ask(ax: Axes, question: str, x: float, y: float, answers: dict[str, float]) -> None:
    for answer, end in answers.items():
        ax.plot([x, end, end], [y, y, y + 3.2], color=GREY, linewidth=0.7, zorder=0)
        ax.text(end, y + 1.7, answer, ha="center", va="center", fontsize=7, color=GREY, bbox=_ANSWER)
    ax.text(x, y, question, ha="center", va="center", bbox=_NODE)


def _leaf(ax: Axes, left: int, title: str, datasets: list[str], rows: pd.DataFrame, bottom: float) -> None:
    def write(y: float, text: str, fontsize: float = 6.5, **options: Any) -> None:
        ax.text(left + 0.05, y, text, va="top", fontsize=fontsize, **options)

    ax.add_patch(Rectangle((left + 0.02, 7.2), 0.96, bottom - 7.3, facecolor="white", edgecolor=GREY, linewidth=0.6))
    write(7.6, title, fontsize=7.5, weight="bold")
    is_thin = 0 < len(datasets) < FEW_DATASETS
    names = listed([plain(name, 16) for name in datasets], 3)
    basis = f"{'only ' * is_thin}{counted(len(datasets), 'dataset')}: {names}" if datasets else "no dataset"
    write(8.8, "\n".join(textwrap.wrap(basis, 33, max_lines=3)), fontsize=6, color=COLOURS[4] if is_thin else GREY)
    if datasets and rows.empty:
        write(_FIRST_GOAL, "No set-up is usable on them all.")
    for place, (name, goal) in enumerate(GOALS.items()):
        top, best = _FIRST_GOAL + place * _GOAL_LINES, rows[rows["goal"] == name]
        if len(best):
            write(top, f"for {goal.words}", weight="bold", color=COLOURS[0])
        for row in best.itertuples():
            write(top + row.rank, f"{'=' if row.tied else row.rank} {row.setup}{'*' * (not row.n_top_third)}", 6)
