"""The prejudice remover (Kamishima, Akaho, Asoh and Sakuma 2012)."""

import warnings
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, logit, rel_entr
from sklearn.exceptions import ConvergenceWarning

from fairmiss.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, SEEDED, Constraints
from fairmiss.estimators.grouped import GroupClassifier
from fairmiss.estimators.matrices import compact
from fairmiss.estimators.rows import Rows

BUILT_IN = {
    "prejudice_remover": {
        "class": "PrejudiceRemover",
        "stage": "in",
        "sparse": True,
        "settings": [{"eta": [5, 25, 100]}],
    }
}
_TINY = 1e-12


class PrejudiceRemover(GroupClassifier):
    """A logistic regression for each group, fitted together with a penalty on what their scores tell of the group.

    It minimises `-log likelihood + eta * rows * I(prediction; group) + alpha / 2 * |coefficients|^2`, where I is the
    mutual information. Standardise numeric columns first.

    Parameters
    ----------
    eta : the weight of the mutual information.
    alpha : the weight of the ridge penalty, which covers the intercepts too.
    max_iter : the most steps of L-BFGS.
    random_state : unused, since the fit is not random.

    Attributes
    ----------
    coef_, intercept_ : by group.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "eta": NON_NEGATIVE,
        "alpha": POSITIVE,
        "max_iter": COUNT,
        **SEEDED,
    }
    _needs_groups_to_predict = True

    def __init__(
        self, *, eta: float = 25.0, alpha: float = 1.0, max_iter: int = 1000, random_state: Any = None
    ) -> None:
        self.eta = eta
        self.alpha = alpha
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        objective = Objective(rows, self.eta, self.alpha)
        # Rare one-hot columns have little curvature. Evening that out saves most of the steps.
        scales = objective.curvatures() ** -0.5

        def scaled(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = objective(parameters * scales)
            return loss, gradient * scales

        options = {"maxiter": self.max_iter, "gtol": 1e-4, "ftol": 1e-7}
        found = minimize(scaled, np.zeros_like(scales), jac=True, method="L-BFGS-B", options=options)
        if found.nit >= self.max_iter:
            message = "PrejudiceRemover did not converge. Standardise the numeric columns, or raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        # A group that training never saw gets the other's regression.
        by_group = (found.x * scales).reshape(len(objective.parts), -1)[[0, -1]]
        self.coef_, self.intercept_, self.n_iter_ = by_group[:, :-1], by_group[:, -1], found.nit

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        return expit((X @ self.coef_.T + self.intercept_)[np.arange(len(groups)), groups])


class Objective:
    """The loss for each unit of weight, and its gradient. Each group's coefficients end with its intercept."""

    def __init__(self, rows: Rows, eta: float, alpha: float) -> None:
        total = rows.weights.sum()
        shares = rows._replace(X=compact(rows.X), given_weights=rows.weights / total)
        self.parts = [shares.take(np.flatnonzero(rows.groups == group)) for group in np.unique(rows.groups)]
        self.transposes = [part.X.T for part in self.parts]
        self.sizes = np.array([part.weights.sum() for part in self.parts])
        self.eta, self.alpha = eta, alpha / total

    def curvatures(self) -> np.ndarray:
        squares = [part.weights @ (part.X.power(2) if sparse.issparse(part.X) else part.X**2) for part in self.parts]
        return np.column_stack([squares, self.sizes]).ravel() / 4 + self.alpha

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        by_group = parameters.reshape(len(self.parts), -1)
        logits = [part.X @ each[:-1] + each[-1] for part, each in zip(self.parts, by_group, strict=True)]
        scores = [expit(each) for each in logits]
        sums = np.array([part.weights @ each for part, each in zip(self.parts, scores, strict=True)])
        rates, overall = np.clip(sums / self.sizes, _TINY, 1 - _TINY), np.clip(sums.sum(), _TINY, 1 - _TINY)
        information = self.sizes @ (rel_entr(rates, overall) + rel_entr(1 - rates, 1 - overall))

        loss = self.eta * information + self.alpha / 2 * parameters @ parameters
        gradient = self.alpha * by_group
        for group, (part, margins, score) in enumerate(zip(self.parts, logits, scores, strict=True)):
            softplus = np.maximum(margins, 0) - np.log(np.maximum(score, 1 - score))
            loss += part.weights @ (softplus - part.y * margins)
            pressure = self.eta * (logit(rates[group]) - logit(overall))
            slopes = part.weights * (score - part.y + pressure * score * (1 - score))
            gradient[group, :-1] += self.transposes[group] @ slopes
            gradient[group, -1] += slopes.sum()
        return loss, gradient.ravel()
