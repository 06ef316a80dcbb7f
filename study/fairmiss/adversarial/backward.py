"""Both losses' gradients for the classifier's weights.

For a feature j and a unit h, the *gated sum* is the sum of `x[row, j] * slope[row]` over the rows whose gate is open.
The gradient of the weight from j to h is that sum times h's output weight. The gradient of h's output weight is the
sum over j of those sums times the weights from j to h, so the hidden layer's values are never stored.

`gradients[loss, slot]` is the gradient of the weights' row `rows[slot]`. A sparse feature that is absent from the batch
has a gradient of zero, and no slot. Of each pair, `own` is for the classifier's loss and `adverse` for the adversary's.
"""

import numpy as np

from fairmiss.adversarial.batches import Batch
from fairmiss.adversarial.layout import BIAS, COLUMNS, OUTPUT, Entries
from fairmiss.adversarial.lookups import LookUps, look_up_column, select_strip
from fairmiss.adversarial.losses import ADVERSARY, CLASSIFIER
from fairmiss.adversarial.strips import (
    HAS_LOOK_UP,
    WIDTH,
    Memory,
    Vector,
    at,
    load_strips,
    stripwise,
    total,
    zero_strips,
)
from fairmiss.adversarial.subsets import Subsets, sum_columns, turn_strip
from fairmiss.compiled.decorators import inlined, kernel

_BITS = (np.uint32(1) << np.arange(32, dtype=np.uint32)).view(np.int32)
_PER_BIT = (1 / _BITS).astype(np.float32)


@stripwise
def _add_gated(
    own: Vector, adverse: Vector, gates: Memory, bit: Vector, own_term: Vector, adverse_term: Vector
) -> tuple[Vector, Vector]:
    """An open gate counts as its bit's value, so the terms come divided by that."""
    gate = (gates.load() & bit).as_floats()
    return own + gate * own_term, adverse + gate * adverse_term


@stripwise
def _settle(
    own: Vector,
    adverse: Vector,
    weights: Memory,
    output_weights: Memory,
    own_gradient: Memory,
    adverse_gradient: Memory,
    own_output_gradient: Memory,
    adverse_output_gradient: Memory,
) -> None:
    weight, output = weights.load(), output_weights.load()
    own_output_gradient.add(own * weight)
    adverse_output_gradient.add(adverse * weight)
    own_gradient.store(own * output)
    adverse_gradient.store(adverse * output)


@inlined
def _write_gradients(
    own: Vector, adverse: Vector, weights: np.ndarray, row: int, gradients: np.ndarray, slot: int, start: int
) -> None:
    _settle(
        own,
        adverse,
        at(weights, (row, start)),
        at(weights, (OUTPUT, start)),
        at(gradients, (CLASSIFIER, slot, start)),
        at(gradients, (ADVERSARY, slot, start)),
        at(gradients, (CLASSIFIER, OUTPUT, start)),
        at(gradients, (ADVERSARY, OUTPUT, start)),
    )


@kernel
def _by_look_ups(
    weights: np.ndarray, batch: Batch, columns: int, slopes: np.ndarray, look_ups: LookUps, gradients: np.ndarray
) -> None:
    for start in range(0, weights.shape[1], WIDTH):
        select_strip(batch.gates, start, look_ups)
        for column in range(columns):
            own, adverse = look_up_column(batch.dense, column, slopes, look_ups)
            _write_gradients(own, adverse, weights, BIAS + column, gradients, BIAS + column, start)


@kernel
def _by_subsets(
    weights: np.ndarray, batch: Batch, columns: int, slopes: np.ndarray, subsets: Subsets, gradients: np.ndarray
) -> None:
    for first in range(0, columns, COLUMNS):
        sum_columns(batch.dense, first, slopes, batch.gates, subsets)
        for start in range(0, weights.shape[1], WIDTH):
            turn_strip(subsets, start)
            for column in range(min(COLUMNS, columns - first)):
                own, adverse = load_strips(at(subsets.turned, (column, 0)), at(subsets.turned, (COLUMNS + column, 0)))
                _write_gradients(own, adverse, weights, BIAS + first + column, gradients, BIAS + first + column, start)


#: Write the gradients of the bias and the dense columns, and add to the output's.
dense_gradients = _by_look_ups if HAS_LOOK_UP else _by_subsets


@kernel
def sparse_gradients(
    weights: np.ndarray,
    by_column: Entries,
    cursors: np.ndarray,
    rows: np.ndarray,
    first_slot: int,
    slots: int,
    first: int,
    count: int,
    slopes: np.ndarray,
    gates: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """The gradients of the batch's sparse columns. Each one's cursor moves on to its first entry after the batch."""
    _, places, values = by_column
    for slot in range(first_slot, slots):
        column = rows[np.uintp(slot)]
        entry = begin = np.uintp(cursors[column])
        for start in range(0, weights.shape[1], WIDTH):
            own, adverse = zero_strips()
            entry = begin
            while places[entry] < first + count:
                row = np.uintp(places[entry] - first)
                bit, value = _BITS[row % np.uintp(32)], values[entry] * _PER_BIT[row % np.uintp(32)]
                own_term, adverse_term = value * slopes[CLASSIFIER, row], value * slopes[ADVERSARY, row]
                own, adverse = _add_gated(own, adverse, at(gates, (row >> 5, start)), bit, own_term, adverse_term)
                entry += np.uintp(1)
            _write_gradients(own, adverse, weights, column, gradients, slot, start)
        cursors[column] = entry


@stripwise
def _add_products(overlaps: Vector, lengths: Vector, own: Memory, adverse: Memory) -> tuple[Vector, Vector]:
    direction = adverse.load()
    return overlaps + direction * own.load(), lengths + direction * direction


@kernel
def projection(gradients: np.ndarray, first_slot: int, end_slot: int) -> np.float32:
    """For one tensor, the multiple of the adversary's gradient that lies in the classifier's."""
    overlaps, lengths = zero_strips()
    for slot in range(first_slot, end_slot):
        for start in range(0, gradients.shape[2], WIDTH):
            own, adverse = at(gradients, (CLASSIFIER, slot, start)), at(gradients, (ADVERSARY, slot, start))
            overlaps, lengths = _add_products(overlaps, lengths, own, adverse)
    length = total(lengths)
    return total(overlaps) / length if length > 0 else np.float32(0)
