"""Facts about a worker's own process."""

import platform
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import psutil

from fairmiss.running.workload import Workload

_LIBRARIES = ("fairmiss", "numpy", "scipy", "pandas", "scikit-learn", "numba")


def library_versions(workload: Workload) -> dict[str, str]:
    """The versions of what can change the numbers."""
    names = set(_LIBRARIES)
    for model in workload.models.values():
        if model.params.get("engine") == "tensorflow":
            names |= {"aif360", "tensorflow"}
        if not model.built_in:
            names.add((model.use if isinstance(model.use, str) else type(model.use).__module__).partition(".")[0])
    versions = {"python": platform.python_version()}
    for name in sorted(names):
        with suppress(metadata.PackageNotFoundError, ValueError):  # The user's own module has none.
            versions[name] = metadata.version(name)
    return versions


def peak_megabytes() -> float:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e6
    if sys.platform == "linux":  # Here `ru_maxrss` would start from the parent's peak.
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
