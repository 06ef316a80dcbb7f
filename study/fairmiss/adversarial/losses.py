"""The two cross-entropy losses: their slopes at each row's logit, and the adversary's own gradient."""

import numpy as np

from fairmiss.adversarial.layout import ADVERSARY_BIAS, ADVERSARY_WEIGHTS, OUTPUT_BIAS, SCALARS, SHARPNESS
from fairmiss.compiled.decorators import kernel
from fairmiss.compiled.exponential import exponential

#: Gradients and slopes come in pairs: of the classifier's loss, and of the adversary's.
CLASSIFIER, ADVERSARY = 0, 1

f32 = np.float32


@kernel
def sigmoid(x: np.float32) -> np.float32:
    return f32(1) / (f32(1) + exponential(-x))


@kernel
def loss_slopes(
    weights: np.ndarray,
    logits: np.ndarray,
    targets: np.ndarray,
    count: int,
    debias: bool,
    scale: np.float32,
    slopes: np.ndarray,
    gradients: np.ndarray,
) -> None:
    """Fill `slopes`, and the gradients of the row of scalars.

    `targets` holds the labels, the groups and the weights. The slopes carry dropout's `scale` back to the hidden layer.
    """
    share = f32(1) / f32(count)
    bias_gradient = f32(0)
    for row in range(count):
        error = (sigmoid(logits[row]) - targets[0, row]) * (share * targets[2, row])
        slopes[CLASSIFIER, row] = error * scale
        bias_gradient += error
    gradients[CLASSIFIER, SCALARS, OUTPUT_BIAS] = bias_gradient
    if not debias:
        return

    sharpness = f32(1) + abs(weights[SCALARS, SHARPNESS])
    intercept, common = weights[SCALARS, ADVERSARY_BIAS], weights[SCALARS, ADVERSARY_WEIGHTS]
    if_favorable, if_not = weights[SCALARS, ADVERSARY_WEIGHTS + 1], weights[SCALARS, ADVERSARY_WEIGHTS + 2]
    bias_gradient = sharpness_gradient = intercept_gradient = favorable_gradient = unfavorable_gradient = f32(0)
    for row in range(count):
        label = targets[0, row]
        soft = sigmoid(sharpness * logits[row])
        weight = common + if_favorable * label + if_not * (f32(1) - label)
        error = (sigmoid(weight * soft + intercept) - targets[1, row]) * (share * targets[2, row])
        through_soft = error * weight * soft * (f32(1) - soft)
        slopes[ADVERSARY, row] = through_soft * sharpness * scale
        bias_gradient += through_soft * sharpness
        sharpness_gradient += through_soft * logits[row]
        intercept_gradient += error
        favorable_gradient += error * soft * label
        unfavorable_gradient += error * soft * (f32(1) - label)
    gradients[ADVERSARY, SCALARS, OUTPUT_BIAS] = bias_gradient
    # The adversary descends its own loss, so these take the place of a classifier's gradient.
    gradients[CLASSIFIER, SCALARS, SHARPNESS] = sharpness_gradient * np.sign(weights[SCALARS, SHARPNESS])
    gradients[CLASSIFIER, SCALARS, ADVERSARY_BIAS] = intercept_gradient
    gradients[CLASSIFIER, SCALARS, ADVERSARY_WEIGHTS] = favorable_gradient + unfavorable_gradient
    gradients[CLASSIFIER, SCALARS, ADVERSARY_WEIGHTS + 1] = favorable_gradient
    gradients[CLASSIFIER, SCALARS, ADVERSARY_WEIGHTS + 2] = unfavorable_gradient
