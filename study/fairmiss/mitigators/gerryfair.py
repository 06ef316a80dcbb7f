"""GerryFair: fictitious play between a learner and an auditor (Kearns, Neel, Roth and Wu 2018)."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_array
from sklearn.utils._param_validation import StrOptions

from fairmiss.estimators.constraints import COUNT, NON_NEGATIVE, POSITIVE, SEEDED, Constraints
from fairmiss.estimators.grouped import GroupClassifier
from fairmiss.estimators.matrices import LeastSquares, linear
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators.thresholds import cheapest_threshold

BUILT_IN = {
    "gerryfair": {
        "class": "GerryFair",
        "stage": "in",
        "sparse": True,
        "settings": [{"gamma": [0.0, 0.002]}, {"fairness_def": "FN"}],
    }
}


class GerryFair(GroupClassifier):
    """A vote of linear classifiers, trained until no subgroup's false positive (or negative) rate stands out.

    In each round the learner regresses the cost of selecting a row on X, and selects where that is below a threshold.
    The auditor then looks for the subgroup with the greatest `P(in it, y = 0) * |its rate - the overall rate|` under
    the average of the classifiers so far. If that is above `gamma`, the subgroup's costs are raised or lowered.

    `sensitive_features` may have several numeric columns here. A subgroup is then any linear threshold on them.

    Parameters
    ----------
    C : the auditor's penalty.
    max_iters : the number of rounds.
    gamma : the violation that is let pass. It is weighed by the subgroup's size, so any but 0 can hide a small one.
    fairness_def : "FP" for false positive rates, or "FN" for false negative rates.
    alpha : the ridge penalty of the learner's regressions.
    fit_threshold : whether each round's threshold is the one of least cost, or else 0, as in AIF360. A straight line
        seldom crosses 0 for a rare class, so at 0 the vote is nearly constant.
    random_state : unused, since the fit is not random.

    Attributes
    ----------
    coef_ : a column for the regression of the plain costs, then one for each subgroup found. Intercepts come last.
    multipliers_ : each round's classifier, as a weight for each of those regressions.
    thresholds_ : each round's threshold.
    violations_ : what the auditor found after each round.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "C": POSITIVE,
        "max_iters": COUNT,
        "gamma": NON_NEGATIVE,
        "fairness_def": [StrOptions({"FP", "FN"})],
        "alpha": POSITIVE,
        "fit_threshold": ["boolean"],
        **SEEDED,
    }

    def __init__(
        self,
        *,
        C: float = 2.0,
        max_iters: int = 200,
        gamma: float = 0.0,
        fairness_def: str = "FP",
        alpha: float = 1.0,
        fit_threshold: bool = True,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.max_iters = max_iters
        self.gamma = gamma
        self.fairness_def = fairness_def
        self.alpha = alpha
        self.fit_threshold = fit_threshold
        self.random_state = random_state

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        learner = LeastSquares(rows.X, rows.weights, self.alpha)
        # A gap in false negative rates is one in true positive rates, so both are gaps in selection within a class.
        audited = np.flatnonzero(rows.y == (self.fairness_def == "FN"))
        auditor = Auditor(rows.groups[audited], rows.weights[audited] / rows.weights.sum())

        # A regression is linear in its target, so each subgroup's costs are regressed once, when it is first found.
        regressions: list[np.ndarray] = []

        def regressed(costs: np.ndarray) -> np.ndarray:
            """Each row's fitted cost, and its weighted true one."""
            regressions.append(learner.regress(costs))
            return np.stack([linear(learner.X, regressions[-1]), rows.weights * costs])

        parts, places = [regressed(1.0 - 2 * rows.y)], {}
        self.violations_, self.thresholds_ = np.zeros((2, self.max_iters))
        penalties, votes = np.zeros_like(parts[0]), np.zeros(len(audited))
        plays = []
        for turn in range(self.max_iters):
            fitted, true = parts[0] + penalties / max(turn, 1)
            if self.fit_threshold:
                self.thresholds_[turn] = cheapest_threshold(fitted, true)
            votes += fitted[audited] < self.thresholds_[turn]
            subgroup, excess = auditor.worst_subgroup(votes / (turn + 1))
            self.violations_[turn] = abs(excess)
            if abs(excess) <= self.gamma:
                continue
            if (key := subgroup.tobytes()) not in places:
                places[key] = len(regressions)
                costs = np.zeros(len(rows.y))
                costs[audited] = auditor.centred(subgroup)
                parts.append(regressed(costs))
            plays.append((turn + 1, places[key], np.sign(excess) * self.C))
            penalties += np.sign(excess) * self.C * parts[places[key]]

        steps = np.zeros((self.max_iters + 1, len(regressions)))
        for turn, place, step in plays:
            steps[turn, place] = step
        self.multipliers_ = steps.cumsum(axis=0)[:-1] / np.arange(self.max_iters).clip(min=1)[:, None]
        self.multipliers_[:, 0] = 1
        self.coef_ = np.column_stack(regressions)

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        costs, votes = np.ascontiguousarray(linear(X, self.coef_).T), np.zeros(X.shape[0])
        for multipliers, threshold in zip(self.multipliers_, self.thresholds_, strict=True):
            votes += multipliers @ costs < threshold
        return votes / len(self.multipliers_)

    def _learn_groups(self, sensitive_features: Any, count: int) -> Any:
        if np.ndim(sensitive_features) < 2 or np.shape(sensitive_features)[1] == 1:
            return super()._learn_groups(sensitive_features, count)
        self.groups_ = None
        attributes = check_array(sensitive_features, dtype=np.float64, input_name="sensitive_features")
        if len(attributes) != count:
            raise ValueError(f"sensitive_features has {len(attributes)} rows, but X has {count}.")
        return attributes


class Auditor:
    """Looks for a subgroup of one class's rows. Rows alike in every protected attribute are taken together."""

    def __init__(self, attributes: np.ndarray, shares: np.ndarray) -> None:
        kinds, self.kind_of_row = np.unique(attributes, axis=0 if attributes.ndim > 1 else None, return_inverse=True)
        self.shares, self.kind_shares = shares, np.bincount(self.kind_of_row, shares)
        self.design = np.column_stack([kinds, np.ones(len(kinds))])
        self.inverse = np.linalg.pinv(self.design.T * self.kind_shares @ self.design, hermitian=True)

    def worst_subgroup(self, selected: np.ndarray) -> tuple[np.ndarray, float]:
        """The kinds of row in it, and `P(in it) * (its rate - the overall rate)`, which its complement has negated."""
        sums = np.bincount(self.kind_of_row, self.shares * selected)
        excesses = sums - self.kind_shares * sums.sum() / self.kind_shares.sum()
        is_above = self.design @ (self.inverse @ (excesses @ self.design)) > 0
        subgroup = is_above ^ is_above[0]
        return subgroup, excesses @ subgroup

    def centred(self, subgroup: np.ndarray) -> np.ndarray:
        """Each row's membership less the subgroup's share, which is what selecting the row adds to the excess."""
        return subgroup[self.kind_of_row] - np.average(subgroup, weights=self.kind_shares)
