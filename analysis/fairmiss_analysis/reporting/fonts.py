"""The figures' fonts.

A PDF embeds the glyphs that it uses, and cutting them out of the whole of DejaVu Sans takes longer than drawing the
figure. So its Latin letters are cut out once and kept in matplotlib's cache. The whole font stands behind them.
"""

import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.font_manager import FontEntry, fontManager

_LATIN = "DejaVu Sans Latin"
_CHARACTERS = [*range(0x20, 0x7F), *range(0xA0, 0x100), *map(ord, "\u200b\u2026\u2212")]
_FILES = {400: "DejaVuSans.ttf", 700: "DejaVuSans-Bold.ttf"}
_OTHER_SCRIPTS = ("Noto Sans CJK JP", "Arial Unicode MS", "Microsoft YaHei", "Noto Sans")


@cache
def font_families() -> list[str]:
    """In the order in which they are searched for a character."""
    with suppress(OSError):
        fontManager.ttflist += [
            FontEntry(str(_latin_part(file)), name=_LATIN, weight=weight, size="scalable")
            for weight, file in _FILES.items()
        ]
    installed = {font.name for font in fontManager.ttflist} | {"sans-serif"}
    return [name for name in (_LATIN, "sans-serif", *_OTHER_SCRIPTS) if name in installed]


def _latin_part(file: str) -> Path:
    path = Path(matplotlib.get_cachedir(), f"fairmiss-{matplotlib.__version__}-{file}")
    if not path.exists():
        from fontTools import subset  # type: ignore[import-untyped]

        options = subset.Options(legacy_kern=True, hinting=False, notdef_outline=True)
        options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
        cutter = subset.Subsetter(options)
        cutter.populate(unicodes=_CHARACTERS)
        whole = Path(matplotlib.get_data_path(), "fonts", "ttf", file)
        # Another report must never find half a font.
        with subset.load_font(str(whole), options) as font, tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            cutter.subset(font)
            font.save(Path(scratch, file))
            Path(scratch, file).replace(path)
    return path
