"""How the hot loops are compiled, and how their machine code is kept between runs."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba

_OPTIONS = {
    "fastmath": {"contract", "reassoc", "nsz"},  # Sums may be reordered and fused, as in BLAS. NaN keeps its meaning.
    "error_model": "numpy",
    "nogil": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,  # Compiled code allocates nothing, so passing an array need not count references to it.
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled functions call."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """As `kernel`, but written into each caller, so that its arguments stay in registers."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def entry_point(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. Numba caches it beside the source, or else in the user's cache folder."""
    compiled = numba.njit(**_OPTIONS)(function)
    # Numba notices a change only in the function's own file. The name of its cache covers the files it calls into.
    sources = [
        path for each in (__file__, function.__code__.co_filename) for path in sorted(Path(each).parent.glob("*.py"))
    ]
    function.__qualname__ += "_" + hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    with suppress(RuntimeError):  # No folder can be written, as in some containers: each process compiles for itself.
        compiled.enable_caching()
    return compiled


def strictly(compiled: Any) -> Any:
    """Put over one of the above: sums are neither reordered nor fused, for code in which rounding settles ties."""
    compiled.targetoptions["fastmath"] = False
    return compiled
