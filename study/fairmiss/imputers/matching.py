"""Predictive mean matching: a hole takes the value of a row whose predicted value is near its own."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.spatial import KDTree
from sklearn.utils.extmath import randomized_svd

from fairmiss.imputers.regressions import Moments, widened

#: A category is matched on at most this many scores of its levels, so up to seven levels lose nothing.
_MOST_SCORES = 6
#: On several scores a donor may be further than the true nearest by this share, which makes the search far quicker.
_SLACK = 0.5


class Scoring(NamedTuple):
    slopes: np.ndarray
    means: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        return X @ self.slopes - self.means @ self.slopes


def fit_and_draw(moments: Moments, own: slice, alpha: float, random: np.random.Generator) -> tuple[Scoring, Scoring]:
    """A ridge regression of one feature on the others, and the same with its slopes drawn from their posterior.

    A category of several columns becomes its canonical scores: the uncorrelated scorings of its levels that are best
    predicted. Each score has slopes of its own.
    """
    _, scatter, cross = moments.normal_equations(own, alpha)
    (predictors, levels), means = cross.shape, moments.sums / moments.rows
    factor = linalg.cholesky(scatter, lower=True, overwrite_a=True, check_finite=False)
    # Scaled so that each score's sum of squares is 1, and a column's below is the share that is explained.
    squares = moments.products.diagonal()[own] - (moments.sums[own] * means[own] if levels == 1 else 0)
    whitened = linalg.solve_triangular(factor, cross / np.sqrt(np.where(squares > 1e-9, squares, np.inf)), lower=True)
    if levels > 1 and predictors:
        directions, sizes, _ = randomized_svd(whitened, min(levels - 1, _MOST_SCORES), random_state=0)
        whitened = directions * sizes
    unexplained = np.maximum(1 - (whitened**2).sum(axis=0), 0)
    variances = unexplained / random.chisquare(max(moments.rows - predictors - 1, moments.rows / 2), len(unexplained))
    both = np.hstack([whitened, whitened + np.sqrt(variances) * random.standard_normal(whitened.shape)])
    slopes = widened(linalg.solve_triangular(factor, both, lower=True, trans="T", check_finite=False), own)
    fitted, drawn = np.hsplit(slopes, 2)
    return Scoring(fitted, means), Scoring(drawn, means)


class Donors:
    """Rows with a value, and their predictions. Rows with equal predictions are equally likely to be picked."""

    def __init__(self, predictions: np.ndarray, values: np.ndarray) -> None:
        predictions = predictions.astype(np.float32)  # So that rounding does not part the rows that are alike.
        order = np.lexsort(predictions.T) if predictions.shape[1] > 1 else _stable_order(predictions[:, 0])
        predictions, self._values = predictions[order], values[order]
        self._starts = np.flatnonzero(np.append(True, (predictions[1:] != predictions[:-1]).any(axis=1)))
        self._counts = np.diff(self._starts, append=len(values))
        self._points = predictions[self._starts].astype(float)
        self._tree = KDTree(self._points, balanced_tree=False) if predictions.shape[1] > 1 else None

    def pick(self, predictions: np.ndarray, nearest: int, uniforms: np.ndarray) -> np.ndarray:
        """For each prediction, the value of one of its nearest donors."""
        # A uniform's whole part chooses the first, second or later nearest, and the rest chooses among its ties.
        shares, ranks = np.modf(uniforms * min(nearest, len(self._values)))
        near = self._nearest_points(predictions, min(nearest, len(self._points)))
        points = near[np.arange(len(near)), (self._counts[near].cumsum(axis=1) <= ranks[:, None]).sum(axis=1)]
        return self._values[self._starts[points] + (shares * self._counts[points]).astype(int)]

    def _nearest_points(self, predictions: np.ndarray, count: int) -> Any:
        if self._tree is not None:
            return self._tree.query(predictions, range(1, count + 1), eps=_SLACK)[1]
        line, width = self._points[:, 0], min(2 * count, len(self._points))
        order, places = np.argsort(predictions[:, 0]), np.empty(len(predictions), int)
        places[order] = np.searchsorted(line, predictions[order, 0])  # Searches in order are several times quicker.
        firsts = np.clip(places - count, 0, len(line) - width)[:, None]
        distances = abs(line[firsts + np.arange(width)] - predictions)
        return firsts + np.argsort(distances, axis=1, kind="stable")[:, :count]


def _stable_order(values: np.ndarray) -> np.ndarray:
    """Of float32 values. NumPy sorts integers by vectors, so each value's bits go above its place in one of those."""
    bits = (values + np.float32(0)).view(np.int32).astype(np.int64)
    return np.sort((bits ^ (bits >> 32 & 0x7FFFFFFF)) << 32 | np.arange(len(values))) & 0xFFFFFFFF
