"""Arrays as text, for a record. Decisions take a bit each."""

import base64

import numpy as np


def pack(values: np.ndarray) -> str:
    is_bits = values.dtype == bool
    data = np.packbits(values) if is_bits else values.astype("<f4")
    return f"{len(values) if is_bits else ''}:{base64.b64encode(data.tobytes()).decode()}"


def unpack(text: str) -> np.ndarray:
    bits, _, encoded = text.partition(":")
    data = base64.b64decode(encoded)
    return np.unpackbits(np.frombuffer(data, np.uint8), count=int(bits)) if bits else np.frombuffer(data, "<f4")
