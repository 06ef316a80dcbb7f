"""Checksums of data, which are the same on every machine."""

import hashlib
from typing import Any

import numpy as np


def checksum(*arrays: Any) -> str:
    digest = hashlib.sha256()
    for array in arrays:  # NaN and zero each have several bit patterns.
        digest.update(np.where(np.isnan(array), np.inf, np.add(array, 0.0)).astype("<f8").tobytes())
    return digest.hexdigest()[:32]


def text_checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:32]
