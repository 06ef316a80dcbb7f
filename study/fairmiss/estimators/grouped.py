"""A classifier that is told the groups: checking its input, and turning a score into probabilities and decisions."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from fairmiss.estimators.delegating import generator_from
from fairmiss.estimators.rows import Rows, code_groups, find_groups, require_groups


class GroupEstimator(BaseEstimator):
    """Asks scikit-learn's metadata routing for the groups, so that a pipeline or a search passes them on."""

    __metadata_request__fit: ClassVar[dict[str, Any]] = {"sensitive_features": True}
    __metadata_request__predict = __metadata_request__predict_proba = __metadata_request__fit
    __metadata_request__score: ClassVar[dict[str, Any]] = {"sensitive_features": True, "sample_weight": True}


class GroupClassifier(ClassifierMixin, GroupEstimator):
    """A binary classifier that is told each row's group. A subclass gives `_fit` and `_score`.

    The later of the two labels in sorted order is the favourable one. `sensitive_features` has two values, and no
    method here depends on which of them is the privileged one.
    """

    _needs_groups_to_fit = True
    _needs_groups_to_predict = False

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        raise NotImplementedError

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        """From 0 to 1. A row is selected if its score is above a half."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None) -> Self:
        """Train on a numeric array, sparse matrix or DataFrame."""
        self._validate_params()
        X, y = validate_data(self, X, y, **self._input_checks())
        if y.dtype.kind not in "biu":
            check_classification_targets(y)
        self.classes_ = np.unique(y)
        if len(self.classes_) != 2:
            raise ValueError(f"Only binary classification is supported. y has {len(self.classes_)} class(es).")
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, X, dtype=np.float64, ensure_non_negative=True)
        if self._needs_groups_to_fit:
            require_groups(self, sensitive_features, "fit(X, y")
        groups = self._learn_groups(sensitive_features, len(y))
        rows = Rows(X, (y == self.classes_[1]).astype(np.intp), groups, sample_weight).weighty()
        if not 0 < rows.y.sum() < len(rows.y):
            raise ValueError("The rows whose sample_weight is above zero must have both classes.")
        if self._needs_groups_to_fit and (rows.groups == rows.groups[0]).all():
            warnings.warn("The training rows are all of one group, so there is no gap to narrow.", stacklevel=2)
        self._fit(rows, generator_from(self.random_state))
        return self

    def predict_proba(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, **self._input_checks())
        if self._needs_groups_to_predict:
            require_groups(self, sensitive_features)
        score = self._score(X, self._code_groups(sensitive_features, X.shape[0]))
        return np.column_stack([1 - score, score])

    def predict(self, X: Any, *, sensitive_features: Any = None) -> np.ndarray:
        is_selected = self.predict_proba(X, sensitive_features=sensitive_features)[:, 1] > 0.5
        return self.classes_[is_selected.astype(int)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, sensitive_features: Any = None) -> float:
        """Accuracy."""
        return accuracy_score(y, self.predict(X, sensitive_features=sensitive_features), sample_weight=sample_weight)

    def _learn_groups(self, sensitive_features: Any, count: int) -> Any:
        self.groups_ = None if sensitive_features is None else find_groups(sensitive_features)
        return self._code_groups(sensitive_features, count)

    def _code_groups(self, sensitive_features: Any, count: int) -> Any:
        if sensitive_features is None or self.groups_ is None:
            return None
        return code_groups(sensitive_features, self.groups_, count)

    def _input_checks(self) -> dict[str, Any]:
        holes = "allow-nan" if self._takes_holes() else True
        return {"accept_sparse": "csr", "dtype": [np.float64, np.float32], "ensure_all_finite": holes}

    def _takes_holes(self) -> bool:
        return False

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self._takes_holes()
        tags.classifier_tags.multi_class = False
        return tags
