"""The classifier's forward pass over one batch.

A *gate* is one bit for a row and a hidden unit: open if dropout kept the unit and its input is positive. Bit `row % 32`
of `gates[row // 32, unit]` holds it. The gates are all that the backward pass needs of the hidden layer.
"""

import numpy as np

from fairmiss.adversarial.layout import BIAS, OUTPUT, OUTPUT_BIAS, SCALARS, Entries, Features
from fairmiss.adversarial.strips import WIDTH, Memory, Vector, at, stripwise, total
from fairmiss.compiling import entry_point, kernel

_SCORING_BATCH = 128


@kernel
def gather(dense: np.ndarray, order: np.ndarray, first: int, count: int, batch: np.ndarray) -> None:
    """Copy a batch's dense columns. The batch's first column stays 1, for the bias."""
    for row in range(count):
        source = order[np.uintp(first + row)]
        for column in range(dense.shape[1]):
            batch[row, column + 1] = dense[source, column]


@stripwise
def _start_pair(bias: Memory) -> tuple[Vector, Vector]:
    return bias.load(), bias.load()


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


@kernel
def forward(
    weights: np.ndarray,
    batch: np.ndarray,
    entries: Entries,
    first: int,
    count: int,
    kept: np.ndarray,
    scale: np.float32,
    gates: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Fill `logits` and `gates`. `kept` has dropout's bits. Rows go in pairs, which share each load of a weight."""
    starts, places, values = entries
    logits.fill(weights[SCALARS, OUTPUT_BIAS])
    gates.fill(0)
    for start in range(0, weights.shape[1], WIDTH):
        for pair in range((count + 1) // 2):
            top, bottom = np.uintp(2 * pair), np.uintp(2 * pair + 1)
            upper, lower = _start_pair(at(weights, (BIAS, start)))
            for column in range(1, batch.shape[1]):
                above, below = batch[top, np.uintp(column)], batch[bottom, np.uintp(column)]
                upper, lower = _add_column(upper, lower, at(weights, (BIAS + column, start)), above, below)
            middle = starts[np.uintp(first + 2 * pair + 1)]
            for entry in range(starts[np.uintp(first + 2 * pair)], middle):
                upper, lower = _add_entry(upper, lower, at(weights, (places[entry], start)), values[entry])
            for entry in range(middle, starts[np.uintp(first + min(2 * pair + 2, count))]):
                lower, upper = _add_entry(lower, upper, at(weights, (places[entry], start)), values[entry])

            word, bit = (pair >> 4, start), np.uint32(1 << (2 * pair & 31))
            output = at(weights, (OUTPUT, start))
            upper, lower = _activate(upper, lower, bit, np.uint32(2 * bit), at(kept, word), at(gates, word), output)
            logits[top] += scale * total(upper)
            logits[bottom] += scale * total(lower)


@entry_point
def _score(
    weights: np.ndarray,
    features: Features,
    order: np.ndarray,
    batch: np.ndarray,
    logits: np.ndarray,
) -> None:
    kept = np.full((len(batch) // 32, weights.shape[1]), 0xFFFFFFFF, np.uint32)
    gates = np.empty_like(kept)
    for block in range(len(logits)):
        first = block * len(batch)
        count = min(len(batch), len(order) - first)
        gather(features.dense, order, first, count, batch)
        forward(weights, batch, features.entries, first, count, kept, np.float32(1), gates, logits[block])


def compute_logits(weights: np.ndarray, features: Features) -> np.ndarray:
    """Every row's logit, with no dropout."""
    rows, columns = features.dense.shape
    batch = np.ones((_SCORING_BATCH, columns + 1), np.float32)
    logits = np.empty((-(-rows // _SCORING_BATCH), _SCORING_BATCH), np.float32)
    _score(weights, features, np.arange(rows, dtype=np.uint32), batch, logits)
    return logits.ravel()[:rows]
