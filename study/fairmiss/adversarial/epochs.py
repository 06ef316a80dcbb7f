"""An epoch's sparse entries in shuffled order, and which sparse columns each of its batches holds."""

from typing import NamedTuple

import numpy as np

from fairmiss.adversarial.layout import Entries, Features, with_spare_line
from fairmiss.adversarial.strips import LINE, Memory, Vector, at, copy_line, linewise
from fairmiss.compiled.decorators import kernel

_END_OF_COLUMN = np.iinfo(np.uint32).max


class Epoch(NamedTuple):
    """Columns go by their row in the weight matrix. Each waits in the queue of the next batch that holds it.

    `positions` gives each entry of `by_row` its row's place in the order.
    """

    order: np.ndarray
    by_row: Entries
    positions: np.ndarray
    by_column: Entries
    cursors: np.ndarray
    queue_heads: np.ndarray
    queue_links: np.ndarray


def allocate_epoch(features: Features, weight_rows: int, steps: int) -> Epoch:
    entries = features.entries
    # One more place for each column, whose mark ends every walk along it.
    starts = np.concatenate([[0], np.cumsum(np.bincount(entries.places, minlength=weight_rows) + 1)])
    return Epoch(
        order=np.arange(len(features.dense), dtype=np.uint32),
        by_row=Entries(*(with_spare_line(part, part.dtype) for part in entries)),
        positions=with_spare_line(entries.places, np.uint32),
        by_column=Entries(
            starts.astype(np.uint32), np.full(starts[-1], _END_OF_COLUMN, np.uint32), np.zeros(starts[-1], np.float32)
        ),
        cursors=np.zeros(weight_rows, np.uint32),
        queue_heads=np.zeros(steps + 1, np.uint32),
        queue_links=np.zeros(weight_rows, np.uint32),
    )


@kernel
def _rewind(epoch: Epoch) -> None:
    for column in range(len(epoch.cursors)):
        epoch.cursors[column] = epoch.by_column.starts[column]


@linewise
def _fill_line(target: Memory, value: Vector) -> None:
    target.store(value)


@kernel
def lay_out(entries: Entries, epoch: Epoch) -> None:
    """Copy the entries in the epoch's order, by row and by column, and empty the queues."""
    _rewind(epoch)
    _, places, values = epoch.by_row
    filled = 0
    for position in range(len(epoch.order)):
        source = np.uintp(epoch.order[position])
        begin = entries.starts[source]
        count = entries.starts[source + np.uintp(1)] - begin
        # Whole lines, which the next row overwrites. A loop as long as the row would be mispredicted.
        for offset in range(0, count | 1, LINE):
            copy_line(at(entries.places, (begin + offset,)), at(places, (filled + offset,)))
            copy_line(at(entries.values, (begin + offset,)), at(values, (filled + offset,)))
            _fill_line(at(epoch.positions, (filled + offset,)), np.uint32(position))
        filled += count
        epoch.by_row.starts[position + 1] = filled
    for entry in range(len(places)):
        cursor = epoch.cursors[places[entry]]
        epoch.by_column.places[cursor], epoch.by_column.values[cursor] = epoch.positions[entry], values[entry]
        epoch.cursors[places[entry]] = cursor + 1
    _rewind(epoch)
    for step in range(len(epoch.queue_heads)):
        epoch.queue_heads[step] = 0


@kernel
def enqueue(epoch: Epoch, column: int, batch_size: int) -> int:
    """Queue a column for the next batch that holds it, and return that batch's step, or else the epoch's length."""
    place = epoch.by_column.places[epoch.cursors[np.uintp(column)]]
    step: int = min(np.intp(place // np.uint32(batch_size)), len(epoch.queue_heads) - 1)  # type: ignore[assignment]
    epoch.queue_links[np.uintp(column)] = epoch.queue_heads[np.uintp(step)]
    epoch.queue_heads[np.uintp(step)] = column
    return step


@kernel
def dequeue(epoch: Epoch, step: int, rows: np.ndarray, slots: int) -> int:
    """Add a batch's sparse columns to the first `slots` of `rows`, and return how many that makes."""
    column = epoch.queue_heads[step]
    while column:
        rows[np.uintp(slots)] = column
        slots += 1
        column = epoch.queue_links[column]
    return slots
