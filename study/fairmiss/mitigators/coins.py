"""Random numbers that belong to a row, so that it is treated the same alone, in any batch and in any order.

They are a hash of the row's values and a seed. So rows that are alike in every column share their coins.
"""

from typing import Any

import numpy as np
from scipy import sparse

_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)


def row_keys(X: Any, seed: int) -> np.ndarray:
    """Whole-number sums, since a sum of floats depends on its order. A zero adds nothing, stored or not."""
    column_keys = np.random.default_rng(seed).integers(2**64, size=X.shape[1] + 1, dtype=np.uint64)
    bits = type(X)((_bits(X.data), X.indices, X.indptr), X.shape) if sparse.issparse(X) else _bits(X)
    return bits @ column_keys[1:] + column_keys[0]


def toss(keys: np.ndarray, turns: np.ndarray) -> np.ndarray:
    """A uniform number from 0 to 1 for each key and turn, by the SplitMix64 generator's mixing function."""
    mixed = keys + turns.astype(np.uint64) * _GOLDEN_STEP
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return (mixed >> np.uint64(11)) * 2.0**-53


def _bits(values: np.ndarray) -> np.ndarray:
    rounded = values.astype(np.float32)
    rounded += 0  # Zero and NaN each have several bit patterns.
    rounded[np.isnan(rounded)] = np.inf
    return rounded.view(np.uint32)
