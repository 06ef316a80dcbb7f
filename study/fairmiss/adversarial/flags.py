"""Dense columns of zeros and ones, which the forward pass adds four at a time.

Four such *flags* add one of 16 sums of weights to a row. Each step tables those sums, and a row's *code* picks one.
"""

from typing import NamedTuple

import numpy as np

from fairmiss.adversarial.layout import BIAS
from fairmiss.adversarial.strips import WIDTH, Memory, at, stripwise
from fairmiss.compiled.decorators import kernel

FLAGS_PER_CODE = 4


class Flags(NamedTuple):
    """Which dense columns are flags, which are other `numbers`, and each row's codes. There is always a first code."""

    columns: np.ndarray
    numbers: np.ndarray
    codes: np.ndarray


def find_flags(dense: np.ndarray) -> np.ndarray:
    """Mark the columns that hold only 0 and 1."""
    is_flag = np.isin(dense[0], (0, 1))
    candidates = dense.compress(is_flag, axis=1)
    is_flag[is_flag] = ((candidates == 0) | (candidates == 1)).all(axis=0)
    return is_flag


def code_flags(dense: np.ndarray, is_flag: np.ndarray) -> Flags:
    """The first column, the bias's, is left out of both kinds."""
    columns, numbers = (1 + np.flatnonzero(kind[1:]).astype(np.uint32) for kind in (is_flag, ~is_flag))
    codes = np.zeros((len(dense), max(1, -(-len(columns) // FLAGS_PER_CODE))), np.uint8)
    for index, column in enumerate(columns):
        codes[:, index // FLAGS_PER_CODE] |= dense[:, column].astype(np.uint8) << index % FLAGS_PER_CODE
    return Flags(columns, numbers, codes)


@stripwise
def _store_sum(target: Memory, first: Memory, second: Memory) -> None:
    target.store(first.load() + second.load())


@kernel
def tabulate_flags(weights: np.ndarray, columns: np.ndarray, start: int, sums: np.ndarray) -> None:
    """For one strip, 16 sums for each code. The first code's include the bias; the others' first sum stays 0."""
    for unit in range(WIDTH):
        sums[0, unit] = weights[BIAS, np.uintp(start + unit)]
    for index in range(len(columns)):
        empty, known = index // FLAGS_PER_CODE << FLAGS_PER_CODE, 1 << index % FLAGS_PER_CODE
        weight = at(weights, (BIAS + columns[index], start))
        for subset in range(empty, empty + known):
            _store_sum(at(sums, (subset + known, 0)), at(sums, (subset, 0)), weight)
