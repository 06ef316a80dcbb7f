"""Learning curves: the power law `alpha * n^-beta + delta`, and how far the data pin it down."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fairmiss.decomposition.estimates import LEVEL, Estimate
from fairmiss.errors import StudyError

#: One more than the law has parameters.
FEWEST_SIZES = 4
PINNED, LOOSE, FLAT, MISFIT, TOO_FEW = "pinned down", "not pinned down", "flat", "not a power law", "too few rows"
#: Sizes within a smaller ratio than this show no bend, however many they are.
_LEAST_SPAN = 5
_EXPONENTS = np.geomspace(0.1, 2, 120)
#: A point is off the curve if it misses by this many standard errors, and by this share of the losses' range.
_OFF_BY_ERRORS, _OFF_BY_SHARE = 3.5, 0.1
#: A curve is flat if it has not been seen to fall, and can fall by no more than this share of the loss.
_NEGLIGIBLE_SHARE = 0.05


class PowerLaw(NamedTuple):
    alpha: np.ndarray
    beta: np.ndarray
    delta: np.ndarray

    def __call__(self, rows: ArrayLike) -> np.ndarray:
        """The loss with this many training rows. Many laws at once give the sizes a last axis."""
        alpha, beta, delta = (each[..., None] if np.ndim(each) else each for each in self)
        return alpha * np.asarray(rows, float) ** -beta + delta


def fit_power_law(rows: ArrayLike, losses: ArrayLike) -> PowerLaw:
    """Fit `alpha * rows^-beta + delta`, with alpha and delta at least 0 and beta from 0.1 to 2.

    It is least squares with weights in proportion to `rows`, since a loss varies less the more rows were trained on.
    `losses` has the sizes on its last axis, and each of its other entries gets a fit of its own.
    """
    rows, losses = np.asarray(rows, float), np.asarray(losses, float)
    if rows.ndim != 1 or losses.shape[-1:] != rows.shape or len(set(rows)) < 3 or not (rows > 0).all():
        raise StudyError("A power law needs three or more different sizes above 0, and a loss for each.")
    if not np.isfinite(losses).all():
        raise StudyError("A loss is NaN or infinite. Leave that size out.")
    # For a given exponent the law is a straight line, so every exponent can be tried at once.
    weights, shapes = rows / rows.sum(), rows ** -_EXPONENTS[:, None]
    mean_shape, mean_loss = shapes @ weights, (losses @ weights)[..., None]
    centred = shapes - mean_shape[:, None]
    spread, covariance = centred**2 @ weights, losses @ (centred * weights).T
    alpha = (covariance / spread).clip(0)
    through_zero = (losses @ (shapes * weights).T / (shapes**2 @ weights)).clip(0)
    is_below_zero = mean_loss < alpha * mean_shape
    alpha, delta = (
        np.where(is_below_zero, through_zero, alpha),
        np.where(is_below_zero, 0, mean_loss - alpha * mean_shape),
    )
    misfit = alpha**2 * spread - 2 * alpha * covariance + (mean_loss - alpha * mean_shape - delta) ** 2
    best = misfit.argmin(axis=-1)
    alpha, delta = (np.take_along_axis(each, best[..., None], -1)[..., 0][()] for each in (alpha, delta))
    return PowerLaw(alpha, _EXPONENTS[best], delta)


def possible_starts(rows: np.ndarray) -> list[int]:
    """The places in these rising sizes from which a law may be fitted."""
    later = range(1, len(rows) - FEWEST_SIZES + 1)
    return [0, *(first for first in later if rows[-1] >= _LEAST_SPAN * rows[first])]


def fit_curve(rows: np.ndarray, losses: Estimate, draws: np.ndarray) -> tuple[PowerLaw, str, float]:
    """One group's law for each of its `draws`, what that can say, and the smallest size that the estimate rests on.

    The law holds only once a model has begun to learn, and nothing says at which size that is. So the estimate is the
    fit to the most sizes that misses none, and the draws take turns among all such fits. From the longest fit alone,
    a curve that starts near chance is carried on down to 0, with an interval that is far too narrow.
    """
    fits = {first: fit_power_law(rows[first:], draws[:, first:]) for first in possible_starts(rows)}
    starts = [first for first, laws in fits.items() if not _misses(laws(rows[first:]), draws[:, first:])]
    if not starts:
        return fits[0], MISFIT, rows[0]
    turns = np.arange(len(draws))
    laws = PowerLaw(*np.array([fits[first] for first in starts])[turns % len(starts), :, turns].T)
    return laws, _judge_fit(rows, losses[starts[0] :], laws), rows[starts[0]]


def _misses(fitted: np.ndarray, draws: np.ndarray) -> bool:
    misses = draws - fitted
    allowed = np.maximum(_OFF_BY_ERRORS * misses[1:].std(axis=0), _OFF_BY_SHARE * np.ptp(draws[0]))
    return bool((abs(misses[0]) > allowed + 1e-12).any())


def _judge_fit(rows: np.ndarray, losses: Estimate, laws: PowerLaw) -> str:
    fall, tail = losses[0] - losses[-1], (1 - LEVEL) / 2
    least, most = np.quantile(laws.alpha[1:] * rows[-1] ** -laws.beta[1:], [tail, 1 - tail])  # Still to fall.
    if not fall.is_positive():
        return FLAT if most <= _NEGLIGIBLE_SHARE * losses.value[-1] else LOOSE
    is_at_bound = np.mean(laws.beta[1:] == _EXPONENTS[0]) > tail
    return LOOSE if is_at_bound or most - least > fall.value else PINNED
