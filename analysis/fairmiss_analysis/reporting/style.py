"""How every figure looks: a journal's column width, and colours that colour-blind readers can tell apart."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

# matplotlib takes a third of a second to import, so that waits for the first figure.
if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: Inches: one column of a two-column page, and both.
COLUMN_WIDTH, PAGE_WIDTH = 3.3, 6.9
DOTS_AN_INCH = 300
#: Okabe and Ito's palette. Markers differ too, so that a figure survives printing in grey.
COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#000000"]
MARKERS = ["o", "s", "^", "D", "v", ">", "P", "X", "<", "*", "p", "h", "d"]
GREY, DIVERGING, SEQUENTIAL = "#56606b", "PuOr_r", "cividis"
_LONGEST_NAME = 32
_OTHER_SCRIPTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Noto Sans")
_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "axes.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "image.cmap": SEQUENTIAL,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "legend.fontsize": 7,
    "legend.columnspacing": 1.0,
    "legend.handlelength": 1.5,
    "legend.handletextpad": 0.4,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "savefig.dpi": DOTS_AN_INCH,
    "pdf.fonttype": 42,  # Many publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "fairmiss",
}


@contextmanager
def paper_style() -> Iterator[None]:
    """Draw and save in the house style, whatever the user's matplotlibrc says, and leave their settings alone."""
    import matplotlib
    from matplotlib.font_manager import fontManager

    installed = {font.name for font in fontManager.ttflist}
    fonts = ["sans-serif", *(name for name in _OTHER_SCRIPTS if name in installed)]
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE | {"font.family": fonts})
        yield


def new_figure(height: float = 2.4, width: float = COLUMN_WIDTH) -> "Figure":
    """A figure that pyplot knows nothing of, so it needs no display and no closing."""
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def look(position: int) -> dict[str, Any]:
    """The colour and marker of a series. No two of the first 91 have both in common."""
    return {"color": COLOURS[position % len(COLOURS)], "marker": MARKERS[position % len(MARKERS)]}


def plain(name: object, longest: int = _LONGEST_NAME) -> str:
    """A user's name as a label: never mathtext, never hidden from a legend, and cut in the middle if it is long."""
    text = " ".join(str(name).split())
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2 - 1) :]}"
    return ("\u200b" if text.startswith("_") else "") + text.replace("$", r"\$")
