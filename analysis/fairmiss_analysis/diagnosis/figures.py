"""A diagnosis's figures for a paper."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from fairmiss_analysis.reporting.style import COLOURS, look, plain

_ROWS = ["training rows", "complete cases", "all rows, with holes", "all rows"]
_MOST_NAMED_BINS = 8


def plot_accuracy(effects: pd.DataFrame, ax: Axes) -> None:
    """One case's rows of `dropping_effects`: each model's accuracy on each set of rows, with 95% intervals."""
    models = list(effects[effects["metric"] == "accuracy"].groupby("model", sort=False))
    for place, (model, rows) in enumerate(models):
        rows = rows.set_index("quantity").loc[_ROWS]
        heights = np.arange(len(_ROWS)) + 0.6 * ((place + 0.5) / len(models) - 0.5)
        ax.errorbar(
            rows["estimate"], heights, xerr=rows["ci_high"] - rows["estimate"], ls="", label=plain(model), **look(place)
        )
    ax.set_yticks(range(len(_ROWS)), _ROWS)
    ax.set(xlabel="accuracy", ylim=(len(_ROWS) - 0.5, -0.5))
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=2, borderaxespad=0)


def plot_shift(shift: dict[str, Any], ax: Axes) -> None:
    """One entry of a case's `shifts`: a column's histogram before and after dropping rows."""
    edges = np.arange(len(shift["bins"]) + 1)
    ax.stairs(shift["before"], edges, fill=True, color="#c9ced4", label="all rows")
    ax.stairs(shift["after"], edges, color=COLOURS[0], linewidth=1.2, label="complete cases")
    if shift["ends"]:
        ax.set_xticks(edges[[0, -1]], shift["ends"])
    else:
        names = [plain(name, 12) for name in shift["bins"][:_MOST_NAMED_BINS]]
        slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if len(names) > 2 else {}
        ax.set_xticks(edges[: len(names)] + 0.5, names, **slanted)
    ax.set(title=f"{plain(shift['column'])}: shift {shift['shift']:.2f}", ylabel="share of rows")
