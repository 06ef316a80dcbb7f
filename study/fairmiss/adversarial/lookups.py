"""The dense columns' gated sums with AVX-512, where one column's table of subsets fits in a register.

Its 16 lanes hold the sums of every subset of four rows, and one instruction looks up 16 units' entries. That is as
quick as `subsets.py` for each column, and does not round their number up to a multiple of 8.
"""

from typing import NamedTuple

import numpy as np

from fairmiss.adversarial.losses import ADVERSARY, CLASSIFIER
from fairmiss.adversarial.strips import (
    LANES,
    WIDTH,
    Memory,
    Vector,
    at,
    stripwise,
    vectorwise,
    zero_strips,
    zero_vectors,
)
from fairmiss.compiled.alignment import aligned_zeros
from fairmiss.compiled.decorators import inlined


class LookUps(NamedTuple):
    """`patterns` has, for each of four rows, 1 in the lanes whose subset holds it. `selectors` name a strip's lanes."""

    patterns: np.ndarray
    selectors: np.ndarray


def allocate_look_ups(rows: int) -> LookUps:
    patterns = aligned_zeros((4, LANES))
    patterns[:] = np.arange(LANES) >> np.arange(4)[:, None] & 1
    return LookUps(patterns, aligned_zeros((-(-rows // 4), WIDTH), np.uint32))


@stripwise
def _write_selector(selector: Memory, gates: Memory, first_bit: Vector) -> None:
    selector.store(gates.load() >> first_bit)


@inlined
def select_strip(gates: np.ndarray, start: int, look_ups: LookUps) -> None:
    """Bring each table's four gates down to the lowest bits."""
    for table in range(len(look_ups.selectors)):
        _write_selector(at(look_ups.selectors, (table, 0)), at(gates, (table >> 3, start)), np.uint32(4 * table & 31))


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
    return own + own_table.look_up(chosen), adverse + adverse_table.look_up(chosen)


@inlined
def look_up_column(batch: np.ndarray, column: int, slopes: np.ndarray, look_ups: LookUps) -> tuple[Vector, Vector]:
    """One column's gated sums for the strip last selected."""
    own, adverse = zero_strips()
    for table in range(len(look_ups.selectors)):
        own_table, adverse_table = zero_vectors()
        for member in range(4):
            row, pattern = np.uintp(4 * table + member), at(look_ups.patterns, (member, 0))
            own_table, adverse_table = _add_to_tables(
                own_table, adverse_table, pattern, batch[row, column], slopes[CLASSIFIER, row], slopes[ADVERSARY, row]
            )
        own, adverse = _add_selected(own, adverse, own_table, adverse_table, at(look_ups.selectors, (table, 0)))
    return own, adverse
