"""The versions of the libraries in a worker."""

import platform
from contextlib import suppress
from importlib import metadata

from fairmiss.running.workload import Workload

_LIBRARIES = ("fairmiss", "numpy", "scipy", "pandas", "scikit-learn", "numba")


def library_versions(workload: Workload) -> dict[str, str]:
    """The versions of what can change the numbers."""
    names = set(_LIBRARIES)
    for method in [each for whole in [*workload.imputers.values(), *workload.models.values()] for each in whole.pieces]:
        if method.params.get("engine") == "tensorflow":
            names |= {"aif360", "tensorflow"}
        if not method.built_in:
            names.add((method.use if isinstance(method.use, str) else type(method.use).__module__).partition(".")[0])
    versions = {"python": platform.python_version()}
    for name in sorted(names):
        with suppress(metadata.PackageNotFoundError, ValueError):  # The user's own module has none.
            versions[name] = metadata.version(name)
    return versions
