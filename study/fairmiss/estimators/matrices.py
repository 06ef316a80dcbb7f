"""Linear algebra that takes dense and sparse matrices alike."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import LinearOperator, cg

#: Past this many columns, forming and factoring their cross-products costs more than iterating does.
_MOST_FACTORED = 500
_SPARSE_SHARE = 0.2
#: Below this many cells, the fixed cost of a sparse product is most of its time.
_FEWEST_SPARSE = 50_000


def to_sparse(X: np.ndarray) -> Any:
    """Several times quicker than SciPy's own conversion."""
    is_stored = X != 0
    columns = np.flatnonzero(is_stored) % X.shape[1]
    return sparse.csr_matrix((X[is_stored], columns, np.append(0, is_stored.sum(axis=1).cumsum())), X.shape)


def compact(X: Any) -> Any:
    """In double precision, and in the form in which many products with it are quickest."""
    X = X.astype(np.float64, copy=False)
    if X.shape[0] * X.shape[1] < _FEWEST_SPARSE:
        return X.toarray() if sparse.issparse(X) else X
    return to_sparse(X) if not sparse.issparse(X) and np.count_nonzero(X != 0) < _SPARSE_SHARE * X.size else X


class LeastSquares:
    """Weighted ridge regressions of many targets on one matrix, which is prepared once. The intercept is free."""

    def __init__(self, X: Any, weights: np.ndarray, alpha: float) -> None:
        self.X, self.weights, self.alpha = compact(X), weights, alpha
        self.means = weights @ self.X / weights.sum()
        self._solve: Callable[[np.ndarray], np.ndarray] = self._iterate
        if X.shape[1] <= _MOST_FACTORED:
            if sparse.issparse(self.X):
                products = (self.X.T @ (sparse.diags(weights) @ self.X)).toarray()
                products -= weights.sum() * np.outer(self.means, self.means)
            else:
                centred = (self.X - self.means) * np.sqrt(weights)[:, None]
                products = centred.T @ centred
            # One-hot columns are collinear, so the penalty must outweigh rounding.
            products[np.diag_indices_from(products)] += alpha + 1e-11 * products.diagonal()
            self._solve = partial(cho_solve, cho_factor(products))

    def regress(self, target: np.ndarray) -> np.ndarray:
        """The coefficients, and last the intercept."""
        mean = np.average(target, weights=self.weights)
        coefficients = self._solve((self.weights * (target - mean)) @ self.X)
        return np.append(coefficients, mean - self.means @ coefficients)

    def _iterate(self, moments: np.ndarray) -> np.ndarray:
        def times(vector: np.ndarray) -> np.ndarray:
            return (self.weights * (self.X @ vector - self.means @ vector)) @ self.X + self.alpha * vector

        return cg(LinearOperator((len(moments),) * 2, times, dtype=float), moments, rtol=1e-6)[0]


def linear(X: Any, coefficients: np.ndarray) -> np.ndarray:
    """The fitted values of one regression, or of one in each column."""
    return X @ coefficients[:-1] + coefficients[-1]
