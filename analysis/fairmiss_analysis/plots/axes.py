"""What the figures share: choosing the part of the cube to draw, and axes that suit the metric."""

import textwrap
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import RATIOS, CubeError, check_is_dataset, is_gap, with_all_dimensions
from fairmiss_analysis.paired import NO_LOGARITHM
from fairmiss_analysis.reporting.formatting import percent
from fairmiss_analysis.reporting.style import GREY, new_figure, paper_style, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Side = Literal["x", "y"]
_TALLEST, _KEY_LINE, _LEGEND_CHARACTERS = 8.5, 0.11, 50
_STEPS = [1, 2, 5, 10]
_IN_TITLE = {"dataset": "{}", "imputer": "imputer\xa0{}", "model": "model\xa0{}", "test": "{}\xa0test\xa0rows"}
_WARNINGS = {
    "no value": "fits are missing from {} estimates",
    NO_LOGARITHM: "a ratio is 0 or infinite in {}",
    "nearly constant": "nearly constant: {}",
}
_UNJOINED: dict[str, Any] = {"linestyle": "none"}
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.6, "linestyle": (0, (4, 3)), "zorder": 0}
THRESHOLD: dict[str, Any] = GUIDE | {"linestyle": ":", "linewidth": 0.9}


@contextmanager
def drawing_on(ax: "Axes | None", height: float = 2.5) -> Iterator["Axes"]:
    """The user's axes in the user's style, or new ones in ours, whose figure is `height` plus that of its keys."""
    if ax is not None:
        yield ax
        return
    with paper_style():
        figure = new_figure(height)
        yield (new := figure.subplots())
        if legend := new.get_legend():
            height += legend.get_window_extent().height / figure.dpi
        height += _KEY_LINE * sum(text.get_text().count("\n") for text in new.texts)
        figure.set_figheight(min(height, _TALLEST))


def one_of_each(cube: xr.Dataset, *dimensions: str) -> tuple[xr.Dataset, str]:
    """The cube with one label of each of these dimensions, and those labels as a title. `test` defaults to original."""
    check_is_dataset(cube)
    cube = with_all_dimensions(cube)
    if absent := [name for name in ("mechanism", "rate", "imputer") if name not in cube.coords]:
        raise CubeError(f'This slice has lost its "{absent[0]}" labels. Select from the cube without drop=True.')
    if "test" in dimensions and cube.sizes.get("test", 1) > 1 and "original" in cube["test"]:
        cube = cube.sel(test=["original"])
    present = [name for name in dimensions if name in cube.dims]
    for name in present:
        if cube.sizes[name] != 1:
            labels = ", ".join(map(str, cube[name].values))
            raise CubeError(f"This figure is of one {name}. Select it with cube.sel({name}=...), from: {labels}.")
    names = [_IN_TITLE[name].format(plain(cube[name].item(), 20)) for name in present]
    return cube, ", ".join(names)


def at_highest_rate(cube: xr.Dataset, title: str) -> tuple[xr.Dataset, str]:
    rate = float(cube["rate"].max())
    return cube.sel(rate=[rate]), f"{title}, rate\xa0{percent(rate, None)}" if rate else title


def name_of(cube: xr.Dataset, metric: str) -> str:
    return plain(cube[metric].attrs.get("long_name", metric.replace("_", " ")), 60)


def name_of_change(cube: xr.Dataset, metric: str) -> str:
    return (
        f"{name_of(cube, metric)}, as a multiple of its baseline"
        if metric in RATIOS
        else f"change in {name_of(cube, metric)}"
    )


def shown(values: Any, metric: str) -> np.ndarray:
    """Back from the scale of analysis."""
    values = np.asarray(values, dtype=float)
    return np.exp(np.clip(values, -20, 20)) if metric in RATIOS else values


def interval(table: pd.DataFrame, metric: str, name: str = "estimate") -> tuple[np.ndarray, ...]:
    ends = ("ci_low", "ci_high") if name == "estimate" else (f"{name}_low", f"{name}_high")
    return tuple(shown(table[each], metric) for each in (name, *ends))


def finish_axis(ax: "Axes", side: Side, metric: str, label: str, *, is_change: bool = False) -> None:
    """Label an axis, put a ratio on a logarithmic one, and mark parity or no change."""
    from matplotlib import ticker

    axis, line = (ax.xaxis, ax.axvline) if side == "x" else (ax.yaxis, ax.axhline)
    if is_change or is_gap(metric):
        line(float(shown(0, metric)), **GUIDE)
    axis.set_major_locator(ticker.MaxNLocator(6, steps=_STEPS))
    if metric in RATIOS:
        ax.set(**{f"{side}scale": "log"})
        low, high = axis.get_view_interval()
        axis.set_major_locator(
            ticker.MaxNLocator(7, steps=_STEPS) if high < 4 * low else ticker.LogLocator(2, numticks=7)
        )
        axis.set_major_formatter(ticker.StrMethodFormatter("{x:.3g}"))
        axis.set_minor_locator(ticker.NullLocator())
    axis.set_label_text(textwrap.fill(label, 44 if side == "x" else 34))


def label_rows(ax: "Axes", names: Collection[object]) -> None:
    ax.set_yticks(range(len(names)), [plain(name, 20) for name in names])
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0)


def dodge(position: Any, count: int) -> Any:
    """The offset of one of several series within a row."""
    return (position - (count - 1) / 2) * 0.8 / max(count, 2)


def legend_above(ax: "Axes", title: str, keys: Iterable[tuple[object, dict[str, Any]]], beside: int = 0) -> None:
    """`keys` are names with their looks. `beside` is how many characters the row labels take from the width."""
    from matplotlib.lines import Line2D

    handles = [Line2D([], [], label=plain(name, 22), **_UNJOINED | style) for name, style in keys]
    room, widths = _LEGEND_CHARACTERS - min(beside, 20), [len(str(each.get_label())) + 5 for each in handles]
    columns = max(len(widths) if sum(widths) <= room else room // max(widths), 1)
    ax.legend(
        handles=handles,
        title=textwrap.fill(title, room, break_long_words=False) or None,
        ncols=columns,
        frameon=False,
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        borderaxespad=0.1,
    ).get_title().set_multialignment("center")


def explain(ax: "Axes", key: str, notes: Collection[str] = ()) -> None:
    """A key under the axis, so that the figure can be read without a caption, and what the estimates' notes warn of."""
    counts = {words: sum(note.startswith(start) for note in notes) for start, words in _WARNINGS.items()}
    lines = [key, *(words.format(f"{count} of {len(notes)}") for words, count in counts.items() if count)]
    text = "\n".join(textwrap.fill(line, 42) for line in lines)
    place: dict[str, Any] = {"xycoords": ax.xaxis.label, "xytext": (0, -3), "textcoords": "offset points"}
    ax.annotate(text, (0.5, 0), ha="center", va="top", size="small", color=GREY, **place)


def scope(inference: str) -> str:
    return "the population" if inference == "population" else "this dataset"


def say_if_empty(ax: "Axes", values: Any) -> None:
    if not np.isfinite(np.asarray(values, dtype=float)).any():
        ax.text(0.5, 0.6, "no estimates", transform=ax.transAxes, ha="center", color=GREY)
