"""The classifier's forward pass over one batch.

A *gate* is one bit for a row and a hidden unit: open if dropout kept the unit and its input is positive. Bit `row % 32`
of `gates[row // 32, unit]` holds it. The gates are all that the backward pass needs of the hidden layer.
"""

import numpy as np

from fairmiss.adversarial.layout import BIAS, OUTPUT, OUTPUT_BIAS, SCALARS, Entries, Features, aligned_zeros
from fairmiss.adversarial.strips import LANES, WIDTH, Memory, Vector, at, stripwise, total, vectorwise
from fairmiss.compiling import entry_point, inlined, kernel

_SCORING_BATCH = 128
# The weights of this many dense columns stay in the first-level cache while every row passes over them.
_BLOCK = 36


@vectorwise
def _copy(source: Memory, target: Memory, count: Vector) -> None:
    target.copy(source, count)


@kernel
def gather(dense: np.ndarray, order: np.ndarray, first: int, count: int, batch: np.ndarray) -> None:
    """Copy a batch's dense columns. The batch's first column stays 1, for the bias."""
    columns = dense.shape[1]
    for row in range(count):
        source = order[np.uintp(first + row)]
        for offset in range(0, columns, LANES):
            _copy(at(dense, (source, offset)), at(batch, (row, offset + 1)), np.int32(columns - offset))


@stripwise
def _load_pair(above: Memory, below: Memory) -> tuple[Vector, Vector]:
    return above.load(), below.load()


@stripwise
def _store_pair(upper: Vector, lower: Vector, above: Memory, below: Memory) -> None:
    above.store(upper)
    below.store(lower)


@stripwise
def _add_column(upper: Vector, lower: Vector, weights: Memory, above: Vector, below: Vector) -> tuple[Vector, Vector]:
    weight = weights.load()
    return upper + weight * above, lower + weight * below


@stripwise
def _add_entry(row: Vector, other: Vector, weights: Memory, value: Vector) -> tuple[Vector, Vector]:
    return row + weights.load() * value, other


@stripwise
def _activate(
    upper: Vector, lower: Vector, upper_bit: Vector, lower_bit: Vector, kept: Memory, gates: Memory, output: Memory
) -> tuple[Vector, Vector]:
    keeps, word, weight = kept.load(), gates.load(), output.load()
    upper_open, lower_open = keeps.has(upper_bit) & upper.is_positive(), keeps.has(lower_bit) & lower.is_positive()
    word = (word | upper_bit).where(upper_open, word)
    gates.store((word | lower_bit).where(lower_open, word))
    return (upper * weight).where(upper_open), (lower * weight).where(lower_open)


@inlined
def _add_block(
    weights: np.ndarray, batch: np.ndarray, partial_sums: np.ndarray, top: int, start: int, begin: int, end: int
) -> tuple[Vector, Vector]:
    """A pair of rows' sums up to the dense column `end`, going on from those up to `begin`."""
    above = below = at(weights, (BIAS, start))
    if begin > 1:
        above, below = at(partial_sums, (top, 0)), at(partial_sums, (top + 1, 0))
    upper, lower = _load_pair(above, below)
    for column in range(begin, end):
        top_value, bottom_value = batch[np.uintp(top), np.uintp(column)], batch[np.uintp(top + 1), np.uintp(column)]
        upper, lower = _add_column(upper, lower, at(weights, (BIAS + column, start)), top_value, bottom_value)
    return upper, lower


@kernel
def forward(
    weights: np.ndarray,
    batch: np.ndarray,
    entries: Entries,
    first: int,
    count: int,
    kept: np.ndarray,
    scale: np.float32,
    partial_sums: np.ndarray,
    gates: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Fill `logits` and `gates`. `kept` has dropout's bits. Rows go in pairs, which share each load of a weight."""
    starts, places, values = entries
    logits.fill(weights[SCALARS, OUTPUT_BIAS])
    gates.fill(0)
    for start in range(0, weights.shape[1], WIDTH):
        begin = 1
        while begin + _BLOCK < batch.shape[1]:
            for top in range(0, count, 2):
                upper, lower = _add_block(weights, batch, partial_sums, top, start, begin, begin + _BLOCK)
                _store_pair(upper, lower, at(partial_sums, (top, 0)), at(partial_sums, (top + 1, 0)))
            begin += _BLOCK
        for top in range(0, count, 2):
            upper, lower = _add_block(weights, batch, partial_sums, top, start, begin, batch.shape[1])
            middle = starts[np.uintp(first + top + 1)]
            for entry in range(starts[np.uintp(first + top)], middle):
                upper, lower = _add_entry(upper, lower, at(weights, (places[entry], start)), values[entry])
            for entry in range(middle, starts[np.uintp(first + min(top + 2, count))]):
                lower, upper = _add_entry(lower, upper, at(weights, (places[entry], start)), values[entry])

            word, bit = (top >> 5, start), np.uint32(1 << (top & 31))
            output = at(weights, (OUTPUT, start))
            upper, lower = _activate(upper, lower, bit, np.uint32(2 * bit), at(kept, word), at(gates, word), output)
            logits[np.uintp(top)] += scale * total(upper)
            logits[np.uintp(top + 1)] += scale * total(lower)


@entry_point
def _score(
    weights: np.ndarray,
    features: Features,
    order: np.ndarray,
    batch: np.ndarray,
    kept: np.ndarray,
    partial_sums: np.ndarray,
    gates: np.ndarray,
    logits: np.ndarray,
) -> None:
    for block in range(len(logits)):
        first = block * len(batch)
        count = min(len(batch), len(order) - first)
        gather(features.dense, order, first, count, batch)
        forward(weights, batch, features.entries, first, count, kept, np.float32(1), partial_sums, gates, logits[block])


def compute_logits(weights: np.ndarray, features: Features) -> np.ndarray:
    """Every row's logit, with no dropout."""
    rows, columns = features.dense.shape
    batch = np.ones((_SCORING_BATCH, columns + 1), np.float32)
    logits = np.empty((-(-rows // _SCORING_BATCH), _SCORING_BATCH), np.float32)
    kept = np.full((_SCORING_BATCH // 32, weights.shape[1]), 0xFFFFFFFF, np.uint32)
    order, partial_sums = np.arange(rows, dtype=np.uint32), aligned_zeros(_SCORING_BATCH, WIDTH)
    _score(weights, features, order, batch, kept, partial_sums, np.empty_like(kept), logits)
    return logits.ravel()[:rows]
