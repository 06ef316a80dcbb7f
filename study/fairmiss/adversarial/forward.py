"""The classifier's forward pass over one batch.

A *gate* is one bit for a row and a hidden unit: open if dropout kept the unit and its input is positive. Bit `row % 32`
of `gates[row // 32, unit]` holds it. The gates are all that the backward pass needs of the hidden layer.
"""

import numpy as np

from fairmiss.adversarial.batches import Batch, allocate_batch, gather
from fairmiss.adversarial.flags import Flags, code_flags, tabulate_flags
from fairmiss.adversarial.layout import BIAS, OUTPUT, OUTPUT_BIAS, SCALARS, Entries, Features
from fairmiss.adversarial.strips import (
    WIDTH,
    Memory,
    Vector,
    at,
    folding,
    load_strips,
    load_vectors,
    store_strips,
    store_vectors,
    stripwise,
    total,
)
from fairmiss.compiled.decorators import entry_point, inlined, kernel

_SCORING_BATCH = 128
# The weights of this many dense columns stay in the first-level cache while every row passes over them.
_BLOCK = 36


@stripwise
def _add_column(upper: Vector, lower: Vector, weights: Memory, above: Vector, below: Vector) -> tuple[Vector, Vector]:
    weight = weights.load()
    return upper + weight * above, lower + weight * below


@stripwise
def _add_entry(row: Vector, other: Vector, weights: Memory, value: Vector) -> tuple[Vector, Vector]:
    return row + weights.load() * value, other


@folding
def _activate(
    upper_logit: Vector,
    lower_logit: Vector,
    upper: Vector,
    lower: Vector,
    upper_bit: Vector,
    lower_bit: Vector,
    kept: Memory,
    gates: Memory,
    output: Memory,
) -> tuple[Vector, Vector]:
    keeps, word, weight = kept.load(), gates.load(), output.load()
    upper_open, lower_open = keeps.has(upper_bit) & upper.is_positive(), keeps.has(lower_bit) & lower.is_positive()
    word = (word | upper_bit).where(upper_open, word)
    gates.store((word | lower_bit).where(lower_open, word))
    return upper_logit + upper.where(upper_open) * weight, lower_logit + lower.where(lower_open) * weight


@stripwise
def _add_pair(upper: Vector, lower: Vector, above: Memory, below: Memory) -> tuple[Vector, Vector]:
    return upper + above.load(), lower + below.load()


@inlined
def _flag_sum(batch: Batch, row: int, code: int) -> Memory:
    return at(batch.flag_sums, (batch.choices[np.uintp(row), np.uintp(code)], 0))


@inlined
def _add_block(
    weights: np.ndarray, batch: Batch, numbers: np.ndarray, top: int, start: int, begin: int
) -> tuple[Vector, Vector]:
    """Two rows' sums over the block of numbers from `begin`, added to the block before, or else to the first code."""
    above, below = _flag_sum(batch, top, 0), _flag_sum(batch, top + 1, 0)
    if begin:
        above, below = at(batch.partial_sums, (top, 0)), at(batch.partial_sums, (top + 1, 0))
    upper, lower = load_strips(above, below)
    for index in range(begin, min(begin + _BLOCK, len(numbers))):
        column = numbers[np.uintp(index)]
        top_value, bottom_value = batch.dense[np.uintp(top), column], batch.dense[np.uintp(top + 1), column]
        upper, lower = _add_column(upper, lower, at(weights, (BIAS + column, start)), top_value, bottom_value)
    return upper, lower


@kernel
def forward(
    weights: np.ndarray,
    dense: np.ndarray,
    flags: Flags,
    entries: Entries,
    order: np.ndarray,
    first: int,
    count: int,
    kept: np.ndarray,
    scale: np.float32,
    batch: Batch,
) -> None:
    """Fill `batch` for `count` rows of the order, which `entries` already follow. `kept` has dropout's bits.

    Rows go in pairs, which share each load of a weight.
    """
    numbers, (starts, places, values) = flags.numbers, entries
    gather(dense, flags.codes, order, first, count, batch)
    batch.gates.fill(0)
    batch.partial_logits.fill(0)
    for start in range(0, weights.shape[1], WIDTH):
        tabulate_flags(weights, flags.columns, start, batch.flag_sums)
        begin = 0
        while begin + _BLOCK < len(numbers):
            for top in range(0, count, 2):
                upper, lower = _add_block(weights, batch, numbers, top, start, begin)
                store_strips(upper, lower, at(batch.partial_sums, (top, 0)), at(batch.partial_sums, (top + 1, 0)))
            begin += _BLOCK
        for top in range(0, count, 2):
            upper, lower = _add_block(weights, batch, numbers, top, start, begin)
            for code in range(1, batch.choices.shape[1]):
                upper, lower = _add_pair(upper, lower, _flag_sum(batch, top, code), _flag_sum(batch, top + 1, code))
            middle = starts[np.uintp(first + top + 1)]
            for entry in range(starts[np.uintp(first + top)], middle):
                upper, lower = _add_entry(upper, lower, at(weights, (places[entry], start)), values[entry])
            for entry in range(middle, starts[np.uintp(first + min(top + 2, count))]):
                lower, upper = _add_entry(lower, upper, at(weights, (places[entry], start)), values[entry])

            above, below = at(batch.partial_logits, (top, 0)), at(batch.partial_logits, (top + 1, 0))
            upper_logit, lower_logit = load_vectors(above, below)
            word, bit = (top >> 5, start), np.uint32(1 << (top & 31))
            keeps, gates, output = at(kept, word), at(batch.gates, word), at(weights, (OUTPUT, start))
            upper_logit, lower_logit = _activate(
                upper_logit, lower_logit, upper, lower, bit, np.uint32(2 * bit), keeps, gates, output
            )
            store_vectors(upper_logit, lower_logit, above, below)
    for top in range(0, count, 2):
        upper_logit, lower_logit = load_vectors(
            at(batch.partial_logits, (top, 0)), at(batch.partial_logits, (top + 1, 0))
        )
        batch.logits[np.uintp(top)] = weights[SCALARS, OUTPUT_BIAS] + scale * total(upper_logit)
        batch.logits[np.uintp(top + 1)] = weights[SCALARS, OUTPUT_BIAS] + scale * total(lower_logit)


@entry_point
def _score(
    weights: np.ndarray,
    features: Features,
    flags: Flags,
    order: np.ndarray,
    kept: np.ndarray,
    batch: Batch,
    logits: np.ndarray,
) -> None:
    for first in range(0, len(order), _SCORING_BATCH):
        count = min(_SCORING_BATCH, len(order) - first)
        forward(weights, features.dense, flags, features.entries, order, first, count, kept, np.float32(1), batch)
        for row in range(count):
            logits[first + row] = batch.logits[row]


def compute_logits(weights: np.ndarray, features: Features) -> np.ndarray:
    """Every row's logit, with no dropout."""
    rows, columns = features.dense.shape
    # No column counts as a flag, so that not even a row's rounding depends on the rows scored with it.
    flags = code_flags(features.dense, np.zeros(columns, bool))
    batch = allocate_batch(features.dense, flags, _SCORING_BATCH, weights.shape[1])
    order, logits = np.arange(rows, dtype=np.uint32), np.empty(rows, np.float32)
    _score(weights, features, flags, order, np.full_like(batch.gates, 0xFFFFFFFF), batch, logits)
    return logits
