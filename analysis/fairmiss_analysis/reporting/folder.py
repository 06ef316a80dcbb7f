"""Writing a report's page, figures and tables. Every kind of study writes through this."""

import base64
import io
from collections.abc import Iterable
from contextlib import suppress
from itertools import product
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import pandas as pd

from fairmiss_analysis.cubes import CubeError
from fairmiss_analysis.reporting import formatting, tables
from fairmiss_analysis.reporting.latex import as_latex
from fairmiss_analysis.reporting.style import DOTS_AN_INCH

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PIXELS_AN_INCH = 150
_SUFFIXES = {"tables": ("csv", "tex"), "figures": ("pdf", "png")}
_FILTERS = ("fixed", "signed", "percent", "p_value", "counted", "listed")


class SavedFigure(NamedTuple):
    """What the macro `figure` needs to show a figure without reading any other file."""

    name: str
    source: str
    pixels: int


class ReportFolder:
    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).expanduser()

    def write(self, name: str, content: str | bytes) -> Path:
        path = self.path / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode("utf-8", "replace") if isinstance(content, str) else content)
        except OSError as error:
            mend = "See that the disk has room and that no program has it open, or choose another folder with --out."
            raise CubeError(f"Cannot write {error.filename or path} ({error.strerror}). {mend}") from None
        return path

    def remove(self, subfolder: str, names: Iterable[str]) -> None:
        """Take away these "tables" or "figures", if an earlier report left them."""
        for name, suffix in product(names, _SUFFIXES[subfolder]):
            with suppress(OSError):
                (self.path / subfolder / f"{name}.{suffix}").unlink()

    def table(self, name: str, table: pd.DataFrame, caption: str, for_paper: pd.DataFrame | None = None) -> None:
        """Write `tables/<name>.csv` with every digit, and `.tex` rounded. `for_paper` is the part to set in LaTeX."""
        self.write(f"tables/{name}.csv", tables.as_csv(table))
        self.write(f"tables/{name}.tex", as_latex(table if for_paper is None else for_paper, caption, name))

    def save_figure(self, name: str, figure: "Figure") -> None:
        """Write `figures/<name>.pdf` and `.png`. Call it within `paper_style`, in which the figure was drawn."""
        # For one ligature, like ff, matplotlib 3.11 embeds a second font, which takes longer than drawing does.
        for text in figure.findobj(lambda artist: hasattr(artist, "set_fontfeatures")):
            text.set(fontfeatures=["-liga"])
        # Left to itself, savefig would lay out and draw the figure once more for each file.
        if engine := figure.get_layout_engine():
            figure.set_dpi(DOTS_AN_INCH)  # At a screen's resolution, text measures too narrow.
            engine.execute(figure)
            figure.set_layout_engine(None)
        # With no date in it, the same results give the same file.
        self.write(f"figures/{name}.pdf", _saved(figure, "pdf", metadata={"CreationDate": None}))
        self.write(f"figures/{name}.png", _saved(figure, "png", pil_kwargs={"compress_level": 2}))

    def figure(self, name: str, figure: "Figure") -> SavedFigure:
        """As `save_figure`, and return it for a page too."""
        self.save_figure(name, figure)
        svg = base64.b64encode(_saved(figure, "svg", metadata={"Date": None})).decode()
        return SavedFigure(name, f"data:image/svg+xml;base64,{svg}", round(figure.get_figwidth() * _PIXELS_AN_INCH))

    def page(self, name: str, template: str, /, **context: Any) -> Path:
        """Render a template, given by its path within this package, like "diagnosis/page.html"."""
        package = Path(__file__).parents[1]
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader([package / "reporting" / "page", package]),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.filters |= {each: getattr(formatting, each) for each in _FILTERS} | {"rounded": tables.rounded}
        environment.globals["with_interval"] = formatting.with_interval
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
        return self.write(name, environment.get_template(template).render(context))


def _saved(figure: "Figure", kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, **options)
    return file.getvalue()
