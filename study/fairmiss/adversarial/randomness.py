"""Shuffles and dropout masks, drawn inside the compiled loop."""

import numpy as np

from fairmiss.compiled.decorators import kernel

#: The chance of keeping a unit is rounded to this many binary places: 0.8 becomes 0.800003.
KEEP_PLACES = 16

u64 = np.uint64


@kernel
def _xoroshiro(first: np.uint64, second: np.uint64) -> tuple[np.uint64, np.uint64, np.uint64]:
    """One step of xoroshiro128+ (Blackman and Vigna 2021): 64 random bits, then the new state."""
    mixed = first ^ second
    next_first = ((first << u64(24)) | (first >> u64(40))) ^ mixed ^ (mixed << u64(16))
    return first + second, next_first, (mixed << u64(37)) | (mixed >> u64(27))


@kernel
def shuffle(order: np.ndarray, state: np.ndarray) -> None:
    """Fisher and Yates's shuffle."""
    first, second = state[0], state[1]
    for last in range(len(order) - 1, 0, -1):
        bits, first, second = _xoroshiro(first, second)
        other = ((bits >> u64(32)) * u64(last + 1)) >> u64(32)
        order[u64(last)], order[other] = order[other], order[u64(last)]
    state[0], state[1] = first, second


@kernel
def draw_dropout(words: np.ndarray, states: np.ndarray, possible: np.ndarray, keep: int) -> None:
    """Set each bit that is `possible` with chance `keep / 2**KEEP_PLACES`. Each word has its own generator.

    OR with a fair bit turns a chance p into (1 + p) / 2, and AND into p / 2. So reading the chance's binary digits from
    the last builds it for 64 bits at once.
    """
    for word in range(len(words)):
        first, second = states[0, word], states[1, word]
        kept = u64(0)
        for place in range(KEEP_PLACES):
            bits, first, second = _xoroshiro(first, second)
            digit = u64(-((keep >> place) & 1))
            kept = (kept & bits) | (digit & (kept | bits))
        states[0, word], states[1, word] = first, second
        words[word] = (kept | u64(-(keep >> KEEP_PLACES))) & possible[word]
