"""A model for each group apart."""

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils._param_validation import HasMethods
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from fairmiss.estimators.constraints import SEEDED, Constraints
from fairmiss.estimators.delegating import ask, favorable_score, fit_copy, generator_from, input_tags, predicts_numbers
from fairmiss.estimators.grouped import GroupEstimator
from fairmiss.estimators.rows import Rows, code_groups, find_groups, require_groups

_INPUT_CHECKS: dict[str, Any] = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}


class PerGroup(GroupEstimator):
    """A copy of a binary classifier or a regressor for each of two groups, trained on that group's rows alone.

    A group whose rows all have one class is given that class. A group with no rows is given the other's model.

    Parameters
    ----------
    estimator : the classifier or regressor.
    random_state : its seed, if it has none.

    Attributes
    ----------
    groups_ : the groups' values, in order.
    estimators_ : the fitted copy for each.
    """

    _parameter_constraints: ClassVar[Constraints] = {"estimator": [HasMethods(["fit", "predict"])], **SEEDED}

    def __init__(self, estimator: Any, *, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def _classifies(self) -> bool:
        return not predicts_numbers(self.estimator)

    def _gives_probabilities(self) -> bool:
        return self._classifies() and hasattr(self.estimator, "predict_proba")

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, **_INPUT_CHECKS)
        require_groups(self, sensitive_features, "fit(X, y")
        self.groups_ = find_groups(sensitive_features)
        if self._classifies():
            self.classes_, y = np.unique(y, return_inverse=True)
            if len(self.classes_) != 2:
                raise ValueError(f"Only binary classification is supported. y has {len(self.classes_)} class(es).")
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        rows = Rows(X, y, code_groups(sensitive_features, self.groups_, len(y)), sample_weight).weighty()
        generator = generator_from(self.random_state)
        fitted = [
            fit_copy(self.estimator, rows.take(np.flatnonzero(rows.groups == group)), generator, self._classifies())
            for group in np.unique(rows.groups)
        ]
        self.estimators_ = [fitted[0], fitted[-1]]
        return self

    def predict(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        found = self._by_group(lambda copy, *rows: ask(copy, "predict", *rows), X, sensitive_features)
        return self.classes_[found.astype(int)] if self._classifies() else found

    @available_if(_gives_probabilities)
    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        score = self._by_group(favorable_score, X, sensitive_features)
        return np.column_stack([1 - score, score])

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> float:
        """Accuracy, or for a regressor R squared."""
        measure = accuracy_score if self._classifies() else r2_score
        return measure(y, self.predict(X, sensitive_features=sensitive_features), sample_weight=sample_weight)

    def _by_group(self, answer: Callable[..., np.ndarray], X: Any, sensitive_features: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **_INPUT_CHECKS)
        require_groups(self, sensitive_features)
        groups, found = code_groups(sensitive_features, self.groups_, X.shape[0]), np.empty(X.shape[0])
        for group in np.unique(groups):
            members = np.flatnonzero(groups == group)
            found[members] = answer(self.estimators_[group], X[members], groups[members])
        return found

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse, tags.input_tags.allow_nan = True, input_tags(self.estimator).allow_nan
        tags.target_tags.required = True
        if self._classifies():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags(multi_class=False)
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
