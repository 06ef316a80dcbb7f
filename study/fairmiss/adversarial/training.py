"""The compiled engine's training loop."""

from typing import NamedTuple

import numpy as np

from fairmiss.adversarial.adam import Schedule, advance, schedule
from fairmiss.adversarial.backward import dense_gradients, projection, sparse_gradients
from fairmiss.adversarial.batches import Batch, allocate_batch
from fairmiss.adversarial.epochs import Epoch, allocate_epoch, dequeue, enqueue, lay_out
from fairmiss.adversarial.flags import Flags, code_flags, find_flags
from fairmiss.adversarial.forward import forward
from fairmiss.adversarial.layout import BIAS, FIRST_FEATURE, OUTPUT, SCALARS, Features, Weights
from fairmiss.adversarial.lookups import LookUps, allocate_look_ups
from fairmiss.adversarial.losses import ADVERSARY, CLASSIFIER, loss_slopes
from fairmiss.adversarial.randomness import KEEP_PLACES, draw_dropout, shuffle
from fairmiss.adversarial.settings import Settings
from fairmiss.adversarial.strips import HAS_LOOK_UP
from fairmiss.adversarial.subsets import ROWS, Subsets, allocate_subsets
from fairmiss.compiled.alignment import aligned_zeros
from fairmiss.compiled.decorators import entry_point


class Workspace(NamedTuple):
    """All that training keeps beside the weights and the features."""

    epoch: Epoch
    moments: np.ndarray
    gradients: np.ndarray
    rows: np.ndarray
    flags: Flags
    batch: Batch
    targets: np.ndarray
    slopes: np.ndarray
    kept: np.ndarray
    kept_words: np.ndarray
    real_units: np.ndarray
    tables: LookUps | Subsets
    shuffle_state: np.ndarray
    dropout_states: np.ndarray


def initial_weights(features: int, units: int, generator: np.random.Generator) -> Weights:
    def glorot_uniform(inputs: int, outputs: int) -> np.ndarray:
        return generator.uniform(-1, 1, (inputs, outputs)) * np.sqrt(6 / (inputs + outputs))

    return Weights(
        hidden=glorot_uniform(features, units),
        hidden_bias=np.zeros(units),
        output=glorot_uniform(units, 1).ravel(),
        output_bias=np.zeros(()),
        sharpness=np.ones(()),
        adversary=glorot_uniform(3, 1).ravel(),
        adversary_bias=np.zeros(()),
    )


def train(
    weights: np.ndarray,
    features: Features,
    targets: np.ndarray,
    settings: Settings,
    generator: np.random.Generator,
    row_weights: np.ndarray | None = None,
) -> Workspace:
    """Train the weight matrix in place. `targets` has two float32 columns: the label and the group."""
    relative = np.ones(len(targets)) if row_weights is None else row_weights / row_weights.mean()
    targets = np.ascontiguousarray(np.column_stack([targets, relative]), np.float32)
    steps = len(targets) // settings.batch_size
    work = _allocate(weights, features, settings, steps, generator)
    _train(weights, features, targets, settings, schedule(settings.epochs * steps, steps), work)
    return work


def _allocate(
    weights: np.ndarray, features: Features, settings: Settings, steps: int, generator: np.random.Generator
) -> Workspace:
    weight_rows, width = weights.shape
    words = -(-settings.batch_size // 32)
    padded = -(-settings.batch_size // ROWS) * ROWS
    flags = code_flags(features.dense, find_flags(features.dense))
    kept = aligned_zeros((words, width), np.uint32)
    real_units = np.zeros_like(kept)
    real_units[:, : settings.units] = 0xFFFFFFFF
    # Only real units draw a state, so the masks are the same whatever padding this processor needs.
    pairs = -(-settings.units // 2)
    dropout_states = np.zeros((2, words, width // 2), np.uint64)
    dropout_states[:, :, :pairs] = generator.integers(1, 2**64, (2, words, pairs), np.uint64)
    return Workspace(
        epoch=allocate_epoch(features, weight_rows, steps),
        moments=aligned_zeros((2, weight_rows, width)),
        gradients=aligned_zeros((2, weight_rows, width)),
        rows=np.arange(weight_rows, dtype=np.uint32),
        flags=flags,
        batch=allocate_batch(features.dense, flags, padded, width),
        targets=np.zeros((3, padded), np.float32),
        slopes=aligned_zeros((2, padded)),
        kept=kept,
        kept_words=kept.reshape(-1).view(np.uint64),
        real_units=real_units.reshape(-1).view(np.uint64),
        tables=allocate_look_ups(settings.batch_size) if HAS_LOOK_UP else allocate_subsets(width),
        shuffle_state=generator.integers(1, 2**64, 2, np.uint64),
        dropout_states=dropout_states.reshape(2, -1),
    )


@entry_point
def _train(
    weights: np.ndarray, features: Features, targets: np.ndarray, settings: Settings, plan: Schedule, work: Workspace
) -> None:
    epoch, moments, gradients, rows, size = work.epoch, work.moments, work.gradients, work.rows, settings.batch_size
    batch, steps = work.batch, len(targets) // size
    columns = features.dense.shape[1]
    first_sparse = BIAS + columns
    keep = round(settings.keep_probability * 2**KEEP_PLACES)
    scale, zero, one = np.float32(1 / settings.keep_probability), np.float32(0), np.float32(1)

    for passed in range(0, settings.epochs * steps, steps):
        shuffle(epoch.order, work.shuffle_state)
        lay_out(features.entries, epoch)
        for row in range(first_sparse, len(weights)):
            idle = enqueue(epoch, row, size)
            if idle:
                advance(weights, moments, row, gradients, np.intp(SCALARS), zero, zero, plan, passed, idle)

        for step in range(steps):
            first = step * size
            for member in range(size):
                source = epoch.order[np.uintp(first + member)]
                work.targets[0, member], work.targets[1, member] = targets[source, 0], targets[source, 1]
                work.targets[2, member] = targets[source, 2]
            draw_dropout(work.kept_words, work.dropout_states, work.real_units, keep)
            forward(
                weights, features.dense, work.flags, epoch.by_row, epoch.order, first, size, work.kept, scale, batch
            )
            loss_slopes(weights, batch.logits, work.targets, size, settings.debias, scale, work.slopes, gradients)

            slots = dequeue(epoch, step, rows, first_sparse)
            gradients[CLASSIFIER, OUTPUT].fill(0)
            gradients[ADVERSARY, OUTPUT].fill(0)
            dense_gradients(weights, batch, columns, work.slopes, work.tables, gradients)
            sparse_gradients(
                weights,
                epoch.by_column,
                epoch.cursors,
                rows,
                first_sparse,
                slots,
                first,
                size,
                work.slopes,
                batch.gates,
                gradients,
            )

            adverse_share = zero
            for slot in range(slots):
                if slot <= FIRST_FEATURE:  # Each row up to the bias is a tensor, and all the features' rows are one.
                    shared = projection(gradients, slot, slot + 1 if slot <= BIAS else slots)
                    adverse_share = -shared - np.float32(settings.adversary_weight)
                row = np.intp(rows[slot])  # type: ignore[assignment]
                span = 1 if slot < first_sparse else enqueue(epoch, row, size) - step
                advance(weights, moments, row, gradients, slot, one, adverse_share, plan, passed + step, span)
