"""Finding a card's files on this machine, or downloading them once."""

import logging
import os
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import fairmiss
from fairmiss.catalogue.cards import CARD_FOLDER, Card
from fairmiss.errors import StudyError

log = logging.getLogger("fairmiss")
_PATIENCE_SECONDS = 30


def cache_folder() -> Path:
    """`FAIRMISS_CACHE`, or the system's place for caches."""
    import pooch

    return Path(os.environ.get("FAIRMISS_CACHE") or pooch.os_cache("fairmiss")).expanduser()


def files_at_hand(card: Card, study_folder: Path) -> list[Path] | None:
    """From the first of these that has them all: `FAIRMISS_DATA`, the study file's folder, `data`, the cache."""

    def within(folder: Path) -> list[Path] | None:
        paths = [folder / name for name in card.files]
        return paths if all(path.is_file() for path in paths) else None

    given = [Path(folder).expanduser() for folder in [os.environ.get("FAIRMISS_DATA")] if folder]
    folders = [*given, study_folder, study_folder / "data", Path("data"), CARD_FOLDER]
    return next(filter(None, map(within, folders)), None) or within(cache_folder())


def find_files(card: Card, study_folder: Path) -> list[Path]:
    if found := files_at_hand(card, study_folder):
        return found
    where = f"as {' and '.join(str(cache_folder() / name) for name in card.files)}, or say where it is with path."
    if not card.urls:
        raise StudyError(f"{card.title} cannot be downloaded for you. {card.how_to_get} Save it {where}")
    try:
        _download(card)
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        reason = " ".join(str(error).split())[:300]
        raise StudyError(
            f"cannot download {card.title} ({reason}). Get {' and '.join(card.urls)}, and save it {where}"
        ) from None
    return [cache_folder() / name for name in card.files]


def _download(card: Card) -> None:
    """Files reach the cache only once they are seen to be the table, so a login page or half a file is never kept."""
    import pooch

    from fairmiss.reading.files import read_table
    from fairmiss.reading.table import Hints

    cache, mirror = cache_folder(), os.environ.get("FAIRMISS_MIRROR")
    cache.mkdir(parents=True, exist_ok=True)
    pooch.get_logger().setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        for url, name in zip(card.urls, card.files, strict=True):
            url = f"{mirror.rstrip('/')}/{url.rpartition('/')[2]}" if mirror else url
            log.warning("Downloading %s, once, from %s. Terms: %s", card.title, url, card.terms)
            downloader = pooch.HTTPDownloader(timeout=_PATIENCE_SECONDS)
            is_archive = url.endswith(".zip")
            saved = pooch.retrieve(url, card.sha256, name + ".zip" * is_archive, scratch, downloader=downloader)
            if is_archive:
                with zipfile.ZipFile(saved) as archive:
                    archive.extract(name, scratch)
        paths = [Path(scratch, name) for name in card.files]
        if (rows := len(read_table(paths, Hints(columns=card.dataset.get("columns"))).frame)) != card.rows:
            raise ValueError(f"it has {rows:,} rows, not {card.rows:,}")
        for path in paths:
            shutil.move(path, cache / path.name)


def generate(card: Card) -> Any:
    return getattr(fairmiss, str(card.generator))(**card.arguments)
