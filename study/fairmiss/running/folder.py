"""The folder that holds a study's results."""

import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from fairmiss.errors import StudyError
from fairmiss.running.journal import refuse_if_newer
from fairmiss.running.kinds import Files
from fairmiss.running.storage import stored_version
from fairmiss.spec.study import Study

log = logging.getLogger("fairmiss")


@contextmanager
def output_folder(study: Study, out: str | PathLike[str] | None, files: Files) -> Iterator[Path]:
    if out is None and study.name is None:
        with _scratch_folder(files) as scratch:
            yield scratch
        return
    folder = study.default_folder if out is None else Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StudyError(f"Cannot make the folder {folder} ({error.strerror}). Choose another with --out.") from None
    if (folder / files.result).exists() and not (folder / files.journal).exists():
        raise StudyError(
            f"{folder} has a {files.result} but no {files.journal}, so a run would replace results that it cannot "
            "go on from. Move the cube away, or choose another folder with --out."
        )
    refuse_if_newer(stored_version(folder / files.result), folder / files.result)
    yield folder


@contextmanager
def _scratch_folder(files: Files) -> Iterator[Path]:
    """Removed at the end, unless the run was cut short with work to go on from."""
    folder = Path(tempfile.mkdtemp(prefix="fairmiss-"))
    try:
        yield folder
    except BaseException:
        if (folder / files.result).exists():
            log.warning("To go on, run the study with out=%r.", str(folder))
        else:
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
