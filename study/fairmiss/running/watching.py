"""What a run tells the person who started it: messages, a log, and its progress."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from fairmiss.errors import StudyError

log = logging.getLogger("fairmiss")
_FIRST_LINE_SECONDS, _LONGEST_SILENCE_SECONDS = 10, 300


class _ConsoleHandler(logging.Handler):
    def __init__(self, console: Console, level: int) -> None:
        super().__init__(level)
        self.console = console

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # A terminal that has gone must not end the run.
            self.console.print(record.getMessage(), markup=False, highlight=False, emoji=False, soft_wrap=True)


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported once, by the journal."""

    def close(self) -> None:
        with suppress(OSError):
            super().close()


@contextmanager
def _handled_by(handler: logging.Handler) -> Iterator[None]:
    level, propagate = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.DEBUG)
    log.propagate = False
    try:
        yield
    finally:
        log.removeHandler(handler)
        handler.close()
        log.setLevel(level)
        log.propagate = propagate


@contextmanager
def talking(quiet: bool) -> Iterator[Console]:
    console = Console(stderr=True)
    with _handled_by(_ConsoleHandler(console, logging.WARNING if quiet else logging.INFO)):
        yield console


@contextmanager
def logging_to(path: Path) -> Iterator[None]:
    try:
        handler = _LogFile(path, encoding="utf-8")
    except OSError as error:
        raise StudyError(f"Cannot write {path} ({error.strerror}). Choose another folder with --out.") from None
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    with _handled_by(handler):
        yield


def spell_duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Meter:
    """A bar in a terminal or notebook. Elsewhere, and in the log, a plain line at intervals that grow."""

    def __init__(self, total: int, console: Console, quiet: bool) -> None:
        self.total, self.done, self.failed = total, 0, 0
        self._started, self._next_line = time.monotonic(), float(_FIRST_LINE_SECONDS)
        self._has_bar = (console.is_interactive or console.is_jupyter) and not quiet
        columns = BarColumn(), TextColumn("{task.description}")
        self._bar = Progress(*columns, console=console, transient=True, refresh_per_second=4, disable=not self._has_bar)
        self._task = self._bar.add_task(self._describe(), total=total)

    def __enter__(self) -> "Meter":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._has_bar:
            with suppress(OSError):
                self._bar.stop()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def advance(self, done: int, failed: int) -> None:
        self.done, self.failed = self.done + done, self.failed + failed
        self._bar.update(self._task, completed=self.done, description=self._describe())
        if self.seconds >= self._next_line:
            self._next_line += min(self._next_line, _LONGEST_SILENCE_SECONDS)
            log.log(logging.DEBUG if self._has_bar else logging.INFO, self._describe())

    def _describe(self) -> str:
        text = f"{self.done:,} of {self.total:,} fits" + (f", {self.failed:,} failed" if self.failed else "")
        if not self.done:
            return text
        # Every seed has the same mix of quick and slow fits, so the mean pace so far is the best guide.
        return f"{text}, about {spell_duration(self.seconds * (self.total - self.done) / self.done)} left"
