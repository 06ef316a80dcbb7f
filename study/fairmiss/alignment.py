"""Arrays for code that reads them by wide vectors."""

from typing import Any

import numpy as np

_CACHE_LINE = 64


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """An empty array that starts at a line of the cache, so that no vector straddles two lines."""
    room = np.empty(np.prod(shape) * np.dtype(dtype).itemsize + _CACHE_LINE, np.uint8)
    first = -room.ctypes.data % _CACHE_LINE
    return room[first : first - _CACHE_LINE].view(dtype).reshape(shape)
