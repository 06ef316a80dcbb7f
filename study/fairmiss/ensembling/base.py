"""Carrying each row's group through scikit-learn's ensembles, which pass only X, y and weights to their members.

The group travels as one more column of X, so it follows its row through every resample and fold. Each member takes
that column off again, so it is never a feature.
"""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import BaseDecisionTree

from fairmiss.estimators.delegating import (
    draw_seed,
    favorable_score,
    fit_copy,
    generator_from,
    input_tags,
    takes_groups,
)
from fairmiss.estimators.grouped import GroupClassifier
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators.base import Wrapper

_NOT_GIVEN = -1


class Member(ClassifierMixin, BaseEstimator):
    """Lets any classifier take weights, a sparse matrix and, if `has_groups`, the group as X's last column.

    With `total_weight`, the weights are scaled to that sum.
    """

    def __init__(
        self, estimator: Any, has_groups: bool, random_state: Any = None, total_weight: float | None = None
    ) -> None:
        self.estimator = estimator
        self.has_groups = has_groups
        self.random_state = random_state
        self.total_weight = total_weight

    def fit(self, X: Any, y: np.ndarray, sample_weight: np.ndarray | None = None) -> Self:
        weights = None if sample_weight is None else sample_weight.astype(float, copy=False)
        if weights is not None and self.total_weight:
            weights = weights * (self.total_weight / weights.sum())
        features, groups = self._apart(X)
        self.classes_ = np.arange(2)
        self.estimator_ = fit_copy(
            self.estimator, Rows(features, y, groups, weights), generator_from(self.random_state)
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        score = favorable_score(self.estimator_, *self._apart(X))
        return np.column_stack([1 - score, score])

    def predict(self, X: Any) -> np.ndarray:
        return (self.predict_proba(X)[:, 1] > 0.5).astype(np.intp)

    def _apart(self, X: Any) -> tuple[Any, np.ndarray | None]:
        if not self.has_groups:
            return X, None
        groups = (X[:, -1:].toarray().ravel() if sparse.issparse(X) else X[:, -1]).astype(np.intp)
        return X[:, :-1], None if groups[0] == _NOT_GIVEN else groups

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class Ensemble(GroupClassifier):
    """A subclass gives `_parts` and `_assemble`. The fitted scikit-learn ensemble is `ensemble_`."""

    _needs_groups_to_fit = False

    def _parts(self) -> list[Any]:
        """The classifiers that are given X."""
        raise NotImplementedError

    def _assemble(self, members: list[Member], rows: Rows, generator: np.random.Generator) -> Any:
        """The unfitted scikit-learn ensemble, from a member for each part."""
        raise NotImplementedError

    @property
    def estimators_(self) -> list[Any]:
        """The fitted members."""
        return [member.estimator_ for member in self.ensemble_.estimators_]

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        parts = self._parts()
        self._has_groups = rows.groups is not None and needs_groups(self)
        members = [Member(part, self._has_groups, draw_seed(generator)) for part in parts]
        with _plain_settings():
            ensemble = self._assemble(members, rows, generator)
            self.ensemble_ = self._train(ensemble, rows._replace(X=self._with_groups(rows.X, rows.groups)))

    def _train(self, ensemble: Any, rows: Rows) -> Any:
        weights = {} if rows.given_weights is None else {"sample_weight": rows.given_weights}
        return ensemble.fit(rows.X, rows.y, **weights)

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        with _plain_settings():
            return self._combine(X, groups)

    def _combine(self, X: Any, groups: Any) -> np.ndarray:
        return self.ensemble_.predict_proba(self._with_groups(X, groups))[:, 1]

    def _with_groups(self, X: Any, groups: Any) -> Any:
        if not self._has_groups:
            return X
        column = (np.full(X.shape[0], _NOT_GIVEN) if groups is None else groups).astype(X.dtype)[:, None]
        return sparse.hstack([X, sparse.csr_matrix(column)], "csr") if sparse.issparse(X) else np.hstack([X, column])

    def _input_checks(self) -> dict[str, Any]:
        # Trees work in single precision, and each would otherwise make its own copy.
        return super()._input_checks() | ({"dtype": np.float32} if all(map(_is_tree, self._parts())) else {})

    def _takes_holes(self) -> bool:
        return all(input_tags(part).allow_nan for part in self._parts())


def _is_tree(estimator: Any) -> bool:
    return _is_tree(estimator.estimator) if isinstance(estimator, Wrapper) else isinstance(estimator, BaseDecisionTree)


def _plain_settings() -> Any:
    """X has been checked once, so members need not each do so. Routing would ask them to request their weights."""
    return config_context(assume_finite=True, enable_metadata_routing=False)


def classifiers(estimators: list[Any]) -> list[Any]:
    """Takes scikit-learn's list of (name, classifier) pairs as well as a plain list."""
    found = [each[1] if isinstance(each, tuple) else each for each in estimators]
    if not found or not all(hasattr(each, "fit") for each in found):
        raise ValueError("estimators must be a list of one or more classifiers.")
    return found


def named(members: list[Member]) -> list[tuple[str, Member]]:
    return [(f"member_{position}", member) for position, member in enumerate(members)]


def needs_groups(estimator: Any) -> bool:
    """An ensemble or a network with no adversary takes the groups, but can do without."""
    if isinstance(estimator, Ensemble):
        return any(map(needs_groups, estimator._parts()))
    return takes_groups(estimator, "fit") and getattr(estimator, "debias", True)
