"""Random streams that depend on a seed and on the names of what they serve, and on nothing else."""

import hashlib

import numpy as np


def stream(seed: int, *names: str) -> np.random.Generator:
    digest = hashlib.sha256("\0".join([str(int(seed)), *names]).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))


def stream_seed(seed: int, *names: str) -> int:
    """The same, as a `random_state` for scikit-learn."""
    return int(stream(seed, *names).integers(2**31 - 1))
