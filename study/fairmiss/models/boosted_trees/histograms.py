"""The sums of gradients in each column's bins, for the rows of one leaf."""

from typing import NamedTuple

import numpy as np

from fairmiss.compiled.alignment import aligned_zeros
from fairmiss.compiled.decorators import inlined, kernel, strictly
from fairmiss.models.boosted_trees.binning import MISSING
from fairmiss.models.boosted_trees.sums import COUNT, WIDTH, add_sums

#: So many columns' bins are filled together: enough to keep the processor busy, and few enough to stay in cache.
BLOCK = 8
u64 = np.uint64


class Histograms(NamedTuple):
    """A histogram has every column's bins, end to end, in blocks. Columns with two bins, like one-hot ones, come last.

    Those are filled from a list of each row's second bins. The first bins get the rest, which is the same sum to the
    last bit unless the gradients span more than eight digits: they are in single precision, and their sums in double.
    """

    #: The columns in this order. -1 pads a block.
    columns: np.ndarray
    starts: np.ndarray
    #: A column with holes has a last bin for them.
    has_holes: np.ndarray
    #: For each block that is not listed, row after row: the place of the row's bin in the block's part of a histogram.
    places: np.ndarray
    list_starts: np.ndarray
    listed: np.ndarray
    #: Each row's own.
    sums: np.ndarray
    #: Room for a histogram for each leaf, with the leaf's total after it.
    tables: np.ndarray

    @classmethod
    def of(cls, bins: np.ndarray, sizes: np.ndarray, leaves: int) -> "Histograms":
        has_holes, rows = bins.max(axis=1) == MISSING, bins.shape[1]
        is_listed = (sizes <= 2) & ~has_holes
        is_listed &= is_listed.sum() >= BLOCK
        dense, listed = (np.flatnonzero(each) for each in (~is_listed, is_listed))
        dense, padded = (np.pad(each, (0, -len(each) % BLOCK), constant_values=-1) for each in (dense, listed))
        columns = np.concatenate([dense, padded])
        sizes, has_holes = np.append(sizes, 1)[columns], np.append(has_holes, False)[columns]
        starts = np.append(0, np.cumsum(sizes + has_holes))

        offsets = starts[: len(dense)].reshape(-1, 1, BLOCK)
        blocks = np.minimum(bins[dense], (sizes - 1 + has_holes)[: len(dense), None].astype(np.uint8))
        blocks = blocks.reshape(-1, BLOCK, rows).transpose(0, 2, 1)
        which, listed_rows = np.divmod(np.flatnonzero(bins[listed]), rows)
        sums = aligned_zeros((rows, WIDTH), float)
        sums[:, COUNT] = 1
        return cls(
            columns=columns,
            starts=starts,
            has_holes=has_holes,
            places=np.add(blocks, (offsets - offsets[..., :1]).astype(np.uint16), order="C").reshape(-1, rows * BLOCK),
            list_starts=np.cumsum(np.bincount(listed_rows + 1, minlength=rows + 1)).astype(u64),
            listed=(starts[len(dense) + which] + 1)[np.argsort(listed_rows, kind="stable")].astype(np.uint32),
            sums=sums,
            tables=aligned_zeros((leaves, (starts[-1] + 1) * WIDTH), float),
        )


@inlined
def part_of(histograms: Histograms, table: int, block: int) -> np.ndarray:
    start, end = histograms.starts[block * BLOCK], histograms.starts[(block + 1) * BLOCK]
    return histograms.tables[table][start * WIDTH : end * WIDTH]


@strictly
@kernel
def fill_block(histograms: Histograms, table: int, block: int, rows: np.ndarray) -> None:
    """Take the blocks in order: the first that is listed fills all those that are."""
    if block == len(histograms.places):
        _fill_listed(histograms, histograms.tables[table], rows)
    elif block < len(histograms.places):
        part, places, sums = part_of(histograms, table, block), histograms.places[block], histograms.sums
        for place in range(len(part)):
            part[place] = 0
        for row in rows:
            for column in range(BLOCK):
                add_sums(part, places[row * u64(BLOCK) + u64(column)], sums, row)


@strictly
@inlined
def _fill_listed(histograms: Histograms, table: np.ndarray, rows: np.ndarray) -> None:
    starts, sums, total = histograms.starts[len(histograms.places) * BLOCK :], histograms.sums, histograms.starts[-1]
    list_starts, listed = histograms.list_starts, histograms.listed
    table[starts[0] * WIDTH :].fill(0)
    for row in rows:
        add_sums(table, total, sums, row)
        for entry in range(list_starts[row], list_starts[row + u64(1)]):
            add_sums(table, listed[entry], sums, row)
    for column in range(len(starts) - 1):
        first, last = u64(starts[column] * WIDTH), u64((starts[column + 1] - 1) * WIDTH)
        for lane in range(u64(WIDTH)):
            table[first + lane] = table[u64(total * WIDTH) + lane] - table[last + lane]
