"""The dense columns' gated sums on any processor, by the method of the Four Russians.

Gates are bits, so whatever the unit, four rows add up to one of 16 sums. Those are tabled once, and each unit then adds
one entry for every four rows, with no multiplication. An entry is a line: 8 columns for the classifier's loss, then the
same 8 for the adversary's.
"""

from functools import reduce
from itertools import product
from operator import add
from typing import NamedTuple

import numpy as np

from fairmiss.adversarial.layout import COLUMNS
from fairmiss.adversarial.losses import ADVERSARY, CLASSIFIER
from fairmiss.adversarial.strips import LANES, LINE, WIDTH, Memory, Vector, at, linewise, vectorwise
from fairmiss.compiled.alignment import aligned_zeros
from fairmiss.compiled.decorators import kernel

#: The tables of two words of gates, 16 kB, stay in the first-level cache while every unit reads them.
ROWS = 64
_TABLES = ROWS // 4


class Subsets(NamedTuple):
    """`sums` has a line for each unit. `turned` is a strip of them, transposed."""

    tables: np.ndarray
    sums: np.ndarray
    turned: np.ndarray


def allocate_subsets(width: int) -> Subsets:
    return Subsets(aligned_zeros((_TABLES, 16 * LINE)), aligned_zeros((width, LINE)), aligned_zeros((LINE, WIDTH)))


@linewise
def _tabulate(table: Memory, own: Memory, adverse: Memory, a: Memory, b: Memory, c: Memory, d: Memory) -> None:
    sums: list[Vector] = []
    for member, row in enumerate([a, b, c, d]):
        slopes = (own + member).load().mix((adverse + member).load(), [0] * COLUMNS + [LINE] * COLUMNS)
        term = slopes * row.load().mix(slopes, [*range(COLUMNS)] * 2)
        sums += [term, *(earlier + term for earlier in sums)]
    for subset, value in enumerate(sums, 1):  # The empty subset's entry stays 0.
        (table + subset * LINE).store(value)


@linewise
def _add_chosen(target: Memory, earlier: Memory, tables: Memory, first_word: Memory, second_word: Memory) -> None:
    choices = product([first_word, second_word], range(0, 32, 4))
    entries = [(tables + table * 16 * LINE).choose(*choice).load() for table, choice in enumerate(choices)]
    target.store(reduce(add, entries[::2]) + reduce(add, entries[1::2], earlier.load()))


@kernel
def sum_columns(batch: np.ndarray, column: int, slopes: np.ndarray, gates: np.ndarray, subsets: Subsets) -> None:
    """Fill `sums` for the 8 columns from this one."""
    tables, sums = at(subsets.tables, (0, 0)), subsets.sums
    for word in range(0, len(gates), 2):
        for table in range(_TABLES):
            row = 32 * word + 4 * table
            _tabulate(
                at(subsets.tables, (table, 0)),
                at(slopes, (CLASSIFIER, row)),
                at(slopes, (ADVERSARY, row)),
                at(batch, (row, column)),
                at(batch, (row + 1, column)),
                at(batch, (row + 2, column)),
                at(batch, (row + 3, column)),
            )
        for unit in range(len(sums)):
            target = at(sums, (unit, 0))
            earlier = target if word else tables  # A table starts with a line of zeros.
            _add_chosen(target, earlier, tables, at(gates, (word, unit)), at(gates, (word + 1, unit)))


@vectorwise
def _transpose(lines: Memory, strips: Memory) -> None:
    """A square of vectors, by swapping ever smaller blocks across the diagonal."""
    rows, size = [(lines + row * LINE).load() for row in range(LANES)], LANES
    while size := size // 2:
        upper = [lane + LANES - size if lane & size else lane for lane in range(LANES)]
        lower = [lane + size for lane in upper]
        rows = [rows[row & ~size].mix(rows[row | size], lower if row & size else upper) for row in range(LANES)]
    for row, vector in enumerate(rows):
        (strips + row * WIDTH).store(vector)


@kernel
def turn_strip(subsets: Subsets, start: int) -> None:
    """Fill `turned` with the sums of a strip of units, a row for each place in a line."""
    for unit in range(0, WIDTH, LANES):
        for place in range(0, LINE, LANES):
            _transpose(at(subsets.sums, (start + unit, place)), at(subsets.turned, (place, unit)))
