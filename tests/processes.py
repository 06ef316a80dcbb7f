"""Starting a run as a user would, watching it, and stopping it."""

import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

from studies import COMMAND


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.01)


@contextmanager
def started(*arguments, **options):
    """A run in a process group of its own, as a terminal gives it."""
    line = [*COMMAND, *map(str, arguments)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
    # Under `nohup` the run would inherit an ignored SIGHUP.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(line, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


class Diary:
    """The file in which `odd_models.Odd` notes each fit."""

    def __init__(self, folder):
        self.path = folder / "diary"
        self.path.touch()

    def table(self, name="odd", **params):
        settings = ", ".join(f"{key} = {value!r}" for key, value in {"diary": str(self.path), **params}.items())
        return f"\n[model.{name}]\nuse = 'odd_models.Odd'\nparams = {{ {settings} }}\n"

    @property
    def workers(self):
        return [int(line.split()[0]) for line in self.path.read_text().splitlines(keepends=True) if line[-1] == "\n"]

    @property
    def fits(self):
        return len(self.workers)

    def wait_for(self, fits):
        wait_until(lambda: self.fits >= fits)
