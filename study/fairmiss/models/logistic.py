"""`LogisticRegression`, with the same steps of L-BFGS on a loss that takes a third of the time."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.utils import gen_batches

from fairmiss.models.shortcuts import is_plain_fit, learn_classes

BUILT_IN = {"logistic": {"class": "Logistic", "defaults": {"max_iter": 1000}, "sparse": True}}
_UNDERSTOOD = {"max_iter", "tol", "random_state"}
#: A block of this many cells is still in the cache when its gradient is taken.
_BLOCK = 64_000


class Logistic(LogisticRegression):
    """Rare settings, and a fit that does not converge, go to the parent."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._validate_params()
        # From scikit-learn 1.10 on, the penalty is alpha, unless C is given.
        name, penalty = ("alpha", self.alpha) if isinstance(self.C, str) else ("C", 1 / self.C)
        if is_plain_fit(self, {name, *_UNDERSTOOD}, X, y, sample_weight, takes_sparse=True) and X.dtype == float:
            weights = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
            loss = _Loss(X, learn_classes(self, X, y), weights, penalty)
            options = {"maxiter": self.max_iter, "maxls": 50, "gtol": self.tol, "ftol": 64 * np.finfo(float).eps}
            found = minimize(loss, np.zeros(X.shape[1] + 1), jac=True, method="L-BFGS-B", options=options)
            if found.success:
                self.coef_, self.intercept_, self.n_iter_ = found.x[None, :-1], found.x[-1:], np.array([found.nit])
                return self
        return super().fit(X, y, sample_weight)


class _Loss:
    """The mean log loss with its ridge penalty, and the gradient. The intercept comes last."""

    def __init__(self, X: Any, labels: np.ndarray, weights: np.ndarray, penalty: float) -> None:
        self.penalty = penalty / weights.sum()
        shares, signs = weights / weights.sum(), 1 - 2.0 * labels
        if sparse.issparse(X):
            self.blocks = [(X, X.T, signs, shares, signs * shares)]
        else:
            batches = gen_batches(len(X), max(_BLOCK // X.shape[1], 256))
            self.blocks = [
                (X[rows], X[rows].T, signs[rows], shares[rows], signs[rows] * shares[rows]) for rows in batches
            ]

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        slopes = parameters[:-1]
        loss, gradient = self.penalty / 2 * slopes @ slopes, np.append(self.penalty * slopes, 0)
        for X, transposed, signs, shares, signed_shares in self.blocks:
            # The log odds of the wrong class. NumPy's `exp` and `log` work by vectors, where `expit` does not.
            against = X @ slopes
            against += parameters[-1]
            against *= signs
            capped = np.minimum(against, 700)
            odds = np.exp(capped)
            total = odds + 1
            odds /= total
            odds *= signed_shares
            against -= capped
            against += np.log(total, out=total)
            loss += shares @ against
            gradient[:-1] += transposed @ odds
            gradient[-1] += odds.sum()
        return loss, gradient
