"""Copying a batch's rows, which the shuffle has scattered over the table, to one place."""

from typing import NamedTuple

import numpy as np

from fairmiss.adversarial.flags import FLAGS_PER_CODE, Flags
from fairmiss.adversarial.strips import LANES, LINE, WIDTH, at, copy_line
from fairmiss.compiled.alignment import aligned_zeros
from fairmiss.compiled.decorators import kernel


class Batch(NamedTuple):
    """A batch's dense columns, and all else that the forward pass writes. `choices` are rows of `flag_sums`."""

    dense: np.ndarray
    choices: np.ndarray
    flag_sums: np.ndarray
    partial_sums: np.ndarray
    partial_logits: np.ndarray
    gates: np.ndarray
    logits: np.ndarray


def allocate_batch(dense: np.ndarray, flags: Flags, rows: int, width: int) -> Batch:
    """`rows` is a multiple of 32."""
    codes = flags.codes.shape[1]
    return Batch(
        dense=aligned_zeros((rows, -(-dense.shape[1] // LINE) * LINE)),
        choices=np.zeros((rows, codes), np.uint32),
        flag_sums=aligned_zeros((codes << FLAGS_PER_CODE, WIDTH)),
        partial_sums=aligned_zeros((rows, WIDTH)),
        partial_logits=aligned_zeros((rows, LANES)),
        gates=aligned_zeros((rows // 32, width), np.uint32),
        logits=np.zeros(rows, np.float32),
    )


@kernel
def gather(dense: np.ndarray, codes: np.ndarray, order: np.ndarray, first: int, count: int, batch: Batch) -> None:
    """Copy in whole lines. What lands beyond the last column reaches no gradient."""
    for row in range(count):
        source = order[np.uintp(first + row)]
        for offset in range(0, dense.shape[1], LINE):
            copy_line(at(dense, (source, offset)), at(batch.dense, (row, offset)))
    for code in range(codes.shape[1]):
        for row in range(count):
            batch.choices[row, code] = (code << FLAGS_PER_CODE) + codes[order[np.uintp(first + row)], code]
