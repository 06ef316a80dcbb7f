"""Both losses' gradients for the classifier's weights.

For a feature j and a unit h, the *gated sum* is the sum of `x[row, j] * slope[row]` over the rows whose gate is open.
The gradient of the weight from j to h is that sum times h's output weight. The gradient of h's output weight is the
sum over j of those sums times the weights from j to h, so the hidden layer's values are never stored.

`gradients[loss, slot]` is the gradient of the weights' row `rows[slot]`. A sparse feature that is absent from the batch
has a gradient of zero, and no slot. Of each pair, `own` is for the classifier's loss and `adverse` for the adversary's.
"""

import numpy as np

from fairmiss.adversarial.layout import BIAS, OUTPUT, Entries, aligned_zeros
from fairmiss.adversarial.losses import ADVERSARY, CLASSIFIER
from fairmiss.adversarial.strips import (
    HAS_LOOK_UP,
    LANES,
    WIDTH,
    Memory,
    Vector,
    at,
    stripwise,
    total,
    vectorwise,
    zero_strips,
    zero_vectors,
)
from fairmiss.compiling import inlined, kernel

# Gates are bits, so the sums of every subset of 4 rows fill one vector of 16 lanes, and one look-up adds all 4 rows.
# Where there is no such instruction, a table is one row's value, and its selector is 0.0 or 1.0.
ROWS_PER_TABLE = 4 if HAS_LOOK_UP else 1
SELECTOR_TYPE = np.uint32 if HAS_LOOK_UP else np.float32


def subset_patterns() -> np.ndarray:
    """For each row of a table, 1 in the lanes whose subset holds it."""
    subsets = np.arange(LANES) if HAS_LOOK_UP else np.ones(LANES, int)
    patterns = aligned_zeros(ROWS_PER_TABLE, LANES)
    patterns[:] = subsets >> np.arange(ROWS_PER_TABLE)[:, None] & 1
    return patterns


@stripwise
def _write_selector(selector: Memory, gates: Memory, first_bit: Vector) -> None:
    bits = gates.load() >> first_bit
    selector.store(bits if HAS_LOOK_UP else (bits & 1).as_floats())


@vectorwise
def _add_to_tables(
    own: Vector, adverse: Vector, pattern: Memory, value: Vector, own_slope: Vector, adverse_slope: Vector
) -> tuple[Vector, Vector]:
    values = pattern.load() * value
    return own + values * own_slope, adverse + values * adverse_slope


@stripwise
def _add_selected(
    own: Vector, adverse: Vector, own_table: Vector, adverse_table: Vector, selector: Memory
) -> tuple[Vector, Vector]:
    chosen = selector.load()
    if HAS_LOOK_UP:
        return own + own_table.look_up(chosen), adverse + adverse_table.look_up(chosen)
    return own + own_table * chosen, adverse + adverse_table * chosen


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
def dense_gradients(
    weights: np.ndarray,
    batch: np.ndarray,
    slopes: np.ndarray,
    gates: np.ndarray,
    patterns: np.ndarray,
    selectors: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """The gradients of the bias and the dense columns. It also writes `selectors` and starts the output's gradient."""
    gradients[CLASSIFIER, OUTPUT].fill(0)
    gradients[ADVERSARY, OUTPUT].fill(0)
    for start in range(0, gates.shape[1], WIDTH):
        for table in range(len(selectors)):
            first = table * ROWS_PER_TABLE
            _write_selector(at(selectors, (table, start)), at(gates, (first >> 5, start)), np.uint32(first & 31))
        for column in range(batch.shape[1]):
            own, adverse = zero_strips()
            for table in range(len(selectors)):
                own_table, adverse_table = zero_vectors()
                for member in range(ROWS_PER_TABLE):
                    row = np.uintp(table * ROWS_PER_TABLE + member)
                    own_table, adverse_table = _add_to_tables(
                        own_table,
                        adverse_table,
                        at(patterns, (member, 0)),
                        batch[row, column],
                        slopes[CLASSIFIER, row],
                        slopes[ADVERSARY, row],
                    )
                own, adverse = _add_selected(own, adverse, own_table, adverse_table, at(selectors, (table, start)))
            _write_gradients(own, adverse, weights, BIAS + column, gradients, BIAS + column, start)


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
    patterns: np.ndarray,
    selectors: np.ndarray,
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
                table, member = row // np.uintp(ROWS_PER_TABLE), row % np.uintp(ROWS_PER_TABLE)
                own_table, adverse_table = zero_vectors()
                own_table, adverse_table = _add_to_tables(
                    own_table,
                    adverse_table,
                    at(patterns, (member, 0)),
                    values[entry],
                    slopes[CLASSIFIER, row],
                    slopes[ADVERSARY, row],
                )
                own, adverse = _add_selected(own, adverse, own_table, adverse_table, at(selectors, (table, start)))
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
