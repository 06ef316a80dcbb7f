"""How the hot loops are compiled, and how their machine code is kept between runs."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Sums may be reordered and fused, as in BLAS. NaN and infinity keep their meaning.
_OPTIONS = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy", "nogil": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that only other compiled functions call, and that allocates nothing."""
    # Without the runtime, passing an array costs no atomic reference count.
    return numba.njit(_nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """As `kernel`, but written into each caller, so that its arguments stay in registers."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def entry_point(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls. Numba caches it beside the source, or else in the user's cache folder."""
    compiled = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    # Numba notices a change only in the function's own file. The name of its cache covers the files it calls into.
    sources = [Path(__file__), *sorted(Path(function.__code__.co_filename).parent.glob("*.py"))]
    function.__qualname__ += "_" + hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    try:
        compiled.enable_caching()
    except RuntimeError:  # No folder can be written, as in some containers: each process compiles for itself.
        return compiled
    return compiled
