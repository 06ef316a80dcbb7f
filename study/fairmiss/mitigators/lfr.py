"""Learning fair representations (Zemel, Wu, Swersky, Pitassi and Dwork 2013), with AIF360's objective."""

from typing import Any, ClassVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.utils.extmath import row_norms

from fairmiss.estimators.constraints import COUNT, NON_NEGATIVE, SEVERAL, WRAPPING, Constraints
from fairmiss.estimators.delegating import favorable_score, fit_copy
from fairmiss.estimators.matrices import compact
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators.base import Wrapper
from fairmiss.mitigators.thresholds import cheapest_threshold

BUILT_IN = {
    "lfr": {
        "class": "LFR",
        "stage": "pre",
        "sparse": True,
        "growth": "steep",
        "settings": [{"k": [5, 10]}, {"Az": 0.5}, {"relabel": False}],
    }
}
#: The corner of |x| is rounded over this width, since L-BFGS stalls on a corner.
_ROUNDING = 1e-2
_TINY = 1e-9


class LFR(Wrapper):
    """Trains a classifier on each row's memberships of k prototypes, which both groups use equally.

    Memberships are `softmax(-distance)`. The prototypes, and a chance of the favourable label for each, minimise
    `Ax * reconstruction error + Ay * log loss + Az * mean |gap between the groups' mean memberships|`.
    Standardise numeric columns first.

    Parameters
    ----------
    estimator : the classifier.
    k : the number of prototypes.
    Ax, Ay, Az : the weights of the three terms.
    relabel : whether the classifier learns the labels that the prototypes predict at their most accurate threshold,
        unless those are all one class. From the true labels a flexible classifier can learn the gap again.
    max_iter : the most steps of L-BFGS.
    random_state : seed of the first prototypes, and of the classifier if it has none.

    Attributes
    ----------
    prototypes_ : one in each row.
    chances_ : each prototype's chance of the favourable label.
    estimator_ : the fitted classifier.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **WRAPPING,
        "k": SEVERAL,
        **dict.fromkeys(["Ax", "Ay", "Az"], NON_NEGATIVE),
        "relabel": ["boolean"],
        "max_iter": COUNT,
    }

    def __init__(
        self,
        estimator: Any = None,
        *,
        k: int = 5,
        Ax: float = 0.01,
        Ay: float = 1.0,
        Az: float = 2.0,
        relabel: bool = True,
        max_iter: int = 50,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.k = k
        self.Ax = Ax
        self.Ay = Ay
        self.Az = Az
        self.relabel = relabel
        self.max_iter = max_iter
        self.random_state = random_state

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        objective = Objective(rows, self.Ax, self.Ay, self.Az)
        found = minimize(
            objective, self._start(rows, generator), jac=True, method="L-BFGS-B", options={"maxiter": self.max_iter}
        )
        self.chances_, self.prototypes_ = objective.unpack(found.x)
        self.n_iter_ = found.nit
        memberships = self._represent(objective.X)
        # A row's chance is a mean over the prototypes, so for a rare class it seldom reaches a half.
        risks = 1 - memberships @ self.chances_
        predicted = (risks < cheapest_threshold(risks, rows.weights * (1 - 2 * rows.y))).astype(np.intp)
        labels = predicted if self.relabel and np.ptp(predicted) else rows.y
        # Memberships vary so little that a classifier's penalty would shrink them to nothing.
        self._centre, self._spread = memberships.mean(axis=0), max(np.sqrt(memberships.var(axis=0).mean()), _TINY)
        self.estimator_ = fit_copy(self._inner(), rows._replace(X=self._scaled(memberships), y=labels), generator)

    def _start(self, rows: Rows, generator: np.random.Generator) -> np.ndarray:
        """Prototypes start near each class's mean in turn. From AIF360's uniform numbers they learn little."""
        labels = np.arange(self.k) % 2
        shares = rows.weights * (rows.y == labels[:, None]) * generator.exponential(size=(self.k, len(rows.y))) ** 4
        prototypes = (shares / shares.sum(axis=1, keepdims=True)) @ rows.X
        return np.append(4.0 * labels - 2, prototypes)

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        return favorable_score(self.estimator_, self._scaled(self._represent(X)), groups)

    def _scaled(self, memberships: np.ndarray) -> np.ndarray:
        return (memberships - self._centre) / self._spread

    def _represent(self, X: Any) -> np.ndarray:
        return _memberships(self.prototypes_, self.prototypes_ @ X.T, row_norms(X, squared=True))[0].T

    def _takes_holes(self) -> bool:
        return False


def _memberships(prototypes: np.ndarray, products: np.ndarray, norms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Memberships and distances, each with a row for each prototype."""
    distances = norms - 2 * products + row_norms(prototypes, squared=True)[:, None]
    np.sqrt(np.maximum(distances, _TINY, out=distances), out=distances)
    memberships = np.exp(distances.min(axis=0) - distances)
    memberships /= memberships.sum(axis=0)
    return memberships, distances


class Objective:
    """The loss and its gradient. The reconstruction is never formed, so a wide sparse matrix stays cheap."""

    def __init__(self, rows: Rows, Ax: float, Ay: float, Az: float, rounding: float = _ROUNDING) -> None:
        self.X = compact(rows.X)
        self.y, self.norms = rows.y, row_norms(self.X, squared=True)
        self.Az, self.rounding = Az, rounding
        within_group = rows.weights / rows.totals().sum(axis=1)[rows.groups]
        self.contrast = within_group * (2 * rows.groups - 1) * np.ptp(rows.groups)
        self.reconstruction_weights = Ax * within_group / rows.X.shape[1]
        self.label_weights = Ay * rows.weights / rows.weights.sum()

    def unpack(self, parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        k = len(parameters) // (self.X.shape[1] + 1)
        return expit(parameters[:k]), parameters[k:].reshape(k, -1)

    def __call__(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        chances, prototypes = self.unpack(parameters)
        products = np.ascontiguousarray((self.X @ prototypes.T).T)
        memberships, distances = _memberships(prototypes, products, self.norms)

        # Each reconstruction's error, projected on each prototype.
        errors = (prototypes @ prototypes.T) @ memberships - products
        squared_errors = np.einsum("kn,kn->n", memberships, errors - products) + self.norms
        predicted = np.clip(chances @ memberships, _TINY, 1 - _TINY)
        likelihoods = np.where(self.y, predicted, 1 - predicted)
        gaps = memberships @ self.contrast
        sizes = np.sqrt(gaps**2 + self.rounding**2)
        loss = self.reconstruction_weights @ squared_errors - self.label_weights @ np.log(likelihoods)
        loss += self.Az * sizes.mean()

        by_predicted = self.label_weights * (1 - 2 * self.y) / likelihoods
        by_gap = self.Az * gaps / sizes / len(gaps)
        by_membership = 2 * self.reconstruction_weights * errors
        by_membership += np.column_stack([chances, by_gap]) @ np.stack([by_predicted, self.contrast])
        by_membership -= np.einsum("kn,kn->n", memberships, by_membership)
        pulls = by_membership * memberships / distances
        weighted = 2 * self.reconstruction_weights * memberships
        by_prototype = (self.X.T @ (pulls - weighted).T).T - pulls.sum(axis=1)[:, None] * prototypes
        by_prototype += (weighted @ memberships.T) @ prototypes
        return loss, np.append(chances * (1 - chances) * (memberships @ by_predicted), by_prototype)
