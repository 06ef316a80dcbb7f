"""Adam as TensorFlow computes it, with a decaying rate, taking a feature's idle steps all at once.

While a one-hot column is absent from the batches, its gradient is zero, yet Adam goes on moving its weights: after u
idle steps by `rate * m * b1**u / (sqrt(v) * r**u + eps)`, with `r = sqrt(b2)`. Nothing reads those weights until the
column is next in a batch, and the shuffle says when that is. So one update takes this step and the idle ones after it.
It sums the rates exactly and uses their mean of `eps / r**u`, which is within 3e-5 of the move where `sqrt(v)` is near
`eps` and within float32 rounding elsewhere.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fairmiss.adversarial.losses import ADVERSARY, CLASSIFIER
from fairmiss.adversarial.strips import LANES, Memory, Vector, at, vectorwise
from fairmiss.compiled.decorators import kernel

LEARNING_RATE, DECAY, DECAY_STEPS = 0.001, 0.96, 1000
BETA1, BETA2, EPSILON = 0.9, 0.999, 1e-8
# Keeps a dead unit's moments out of the subnormal range, where many processors are a hundred times slower.
_FLOOR = 1e-36
# By then b1**u has fallen below 1e-18.
_HORIZON = 400


class Schedule(NamedTuple):
    """`tails[k, t]` sums `rate[t + u] * ratio**u` over u, for the two ratios `b1 / r` and `b1 / r**2`.

    `powers[:, u]` holds those two ratios, b1 and b2, each to the power u.
    """

    tails: np.ndarray
    powers: np.ndarray


@lru_cache(maxsize=4)
def schedule(steps: int, steps_per_epoch: int) -> Schedule:
    done = np.arange(steps + _HORIZON)
    rates = LEARNING_RATE * DECAY ** (done // DECAY_STEPS)
    # Both corrections are 1 long before the cap, which spares the slow powers that underflow.
    rates *= np.sqrt(-np.expm1((done + 1) * np.log(BETA2))) / -np.expm1(np.minimum(done + 1, _HORIZON) * np.log(BETA1))
    ratios = np.array([BETA1 / np.sqrt(BETA2), BETA1 / BETA2, BETA1, BETA2])
    tails = np.array([np.correlate(rates, ratio ** np.arange(_HORIZON)) for ratio in ratios[:2]])
    powers = ratios[:, None] ** np.arange(steps_per_epoch + 1)
    return Schedule(tails, np.where(powers < 1e-18, 0, powers))


@vectorwise
def _update(
    weight: Memory,
    mean: Memory,
    square: Memory,
    own: Memory,
    adverse: Memory,
    own_share: Vector,
    adverse_share: Vector,
    rate: Vector,
    epsilon: Vector,
    mean_decay: Vector,
    square_decay: Vector,
) -> None:
    gradient = own.load() * own_share + adverse.load() * adverse_share
    new_mean = mean.load() + gradient * (1 - BETA1)
    new_square = square.load() + gradient * (1 - BETA2) * gradient
    weight.store(weight.load() - new_mean / (new_square.sqrt() + epsilon) * rate)
    mean.store(new_mean * mean_decay + _FLOOR)
    square.store(new_square * square_decay + _FLOOR)


@kernel
def advance(
    weights: np.ndarray,
    moments: np.ndarray,
    row: int,
    gradients: np.ndarray,
    slot: int,
    own_share: np.float32,
    adverse_share: np.float32,
    plan: Schedule,
    step: int,
    span: int,
) -> None:
    """Move one row of weights through `span` steps: one with the given mix of the two gradients, then idle ones.

    `moments` are stored already multiplied by b1 and b2 for the step that will next use them.
    """
    now, gap, later = np.uintp(step), np.uintp(span), np.uintp(step + span)
    rates = plan.tails[0, now] - plan.powers[0, gap] * plan.tails[0, later]
    epsilon = np.float32(EPSILON * (plan.tails[1, now] - plan.powers[1, gap] * plan.tails[1, later]) / rates)
    rate, mean_decay, square_decay = np.float32(rates), np.float32(plan.powers[2, gap]), np.float32(plan.powers[3, gap])
    for vector in range(weights.shape[1] // LANES):
        start = vector * LANES
        _update(
            at(weights, (row, start)),
            at(moments, (0, row, start)),
            at(moments, (1, row, start)),
            at(gradients, (CLASSIFIER, slot, start)),
            at(gradients, (ADVERSARY, slot, start)),
            own_share,
            adverse_share,
            rate,
            epsilon,
            mean_decay,
            square_decay,
        )
