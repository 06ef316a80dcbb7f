"""Bounds on a group's noise, where the truth is not known."""

import numpy as np

from fairmiss.decomposition.estimates import Estimate
from fairmiss.decomposition.scoring import Scorer

BOUNDS = ["mahalanobis_upper", "neighbour_lower", "neighbour_upper"]


class NoiseBounds:
    """By group, from the test rows' errors that `surveying.plain_errors` gives."""

    def __init__(self, scorer: Scorer, errors: dict[str, np.ndarray]) -> None:
        self._is_numeric = scorer.is_numeric
        self._linear, self._neighbour, self._early = (
            scorer.mean(errors[name])[0] for name in ("linear", "neighbour", "early_neighbour")
        )

    def summary(self) -> np.ndarray:
        """By bound and group: the bound and the ends of its interval.

        Least squares leaves a 0/1 label a variance of `p0 p1 / (1 + p0 p1 D)`, so twice its squared error is the
        Mahalanobis bound. Taken on test rows, it cannot be flattered by many columns, as a D from training rows is.
        """
        linear, neighbour = (each.summary()[:, [0, 2, 3]].clip(0) for each in (self._linear, self._neighbour))
        if self._is_numeric:  # A neighbour's label has noise of its own, which doubles the error.
            return np.array([linear, neighbour / 2, neighbour / 2])
        neighbour = neighbour.clip(max=0.5)
        return np.array([(2 * linear).clip(max=0.5), (1 - np.sqrt(1 - 2 * neighbour)) / 2, neighbour])

    def is_refuted(self, main_loss: Estimate) -> bool:
        """Noise cannot exceed a model's loss. Where the lower bound does, the sample is not a large one."""
        excess = self._neighbour - self._highest_error(main_loss)
        return excess[0].is_positive() or excess[1].is_positive()

    def is_noisier(self, group: int) -> bool:
        """Whether this group's lower bound lies above the other's upper one.

        The neighbour's error is allowed to fall again by as much as it fell when its rows were made four times as many.
        """
        now, then, other = self._neighbour[group], self._early[group], self._neighbour[1 - group]
        cautious = now * 2 - then if then.value > now.value else now
        ceiling = self._highest_error(other * 0.5 if self._is_numeric else other)
        return (cautious - ceiling).is_positive() and (now - ceiling).is_positive()

    def _highest_error(self, noise: Estimate) -> Estimate:
        """The most that one nearest neighbour's error can be in a large sample, with this much noise."""
        return noise * 2 if self._is_numeric else noise.through(lambda each: 0.5 - 2 * (0.5 - each).clip(0) ** 2)
