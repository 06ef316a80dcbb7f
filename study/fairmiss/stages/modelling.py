"""Fitting one model on an encoded matrix, and asking it for its decisions."""

from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from fairmiss.spec.models import Model
from fairmiss.stages.estimators import build
from fairmiss.streams import stream_seed

_PLATT_FOLDS = 3


def fit_model(
    model: Model, seed: int, X: Any, favorable: np.ndarray, privileged: np.ndarray, weights: np.ndarray | None = None
) -> Any:
    if favorable.all() or not favorable.any():
        raise ValueError("The training rows that are left have only one class.")
    estimator = build(model, seed)
    if not model.built_in:  # For what `random_state` does not reach, such as a shuffled `KFold` inside a search.
        np.random.seed(stream_seed(seed, "global"))  # noqa: NPY002
    if model.use == "svm":
        from sklearn.calibration import CalibratedClassifierCV

        # Platt scaling gives the margins the probabilities that thresholds, Brier scores and calibration need.
        estimator = CalibratedClassifierCV(estimator, cv=_PLATT_FOLDS, ensemble=False)
    groups = (
        {"sensitive_features": privileged.astype(int)} if has_fit_parameter(estimator, "sensitive_features") else {}
    )
    estimator.fit(
        _input(model, X), favorable.astype(int), **groups, **({} if weights is None else {"sample_weight": weights})
    )
    return estimator


def decide(model: Model, estimator: Any, X: Any, privileged: np.ndarray) -> np.ndarray:
    """For each row: its decision, a score to rank it by, and its probability. What the model cannot give is NaN."""
    probabilities = ranks = np.full(X.shape[0], np.nan)
    if hasattr(estimator, "predict_proba"):
        probabilities = ranks = _finite(estimator.predict_proba(_input(model, X)))[:, 1]
    elif hasattr(estimator, "decision_function"):
        ranks = _finite(estimator.decision_function(_input(model, X)))
    decisions = (
        _finite(estimator.predict(_input(model, X))) == 1
        if model.has_own_rule
        else probabilities > (model.threshold or 0.5)
    )
    return np.column_stack([decisions, ranks, probabilities])


def _input(model: Model, X: Any) -> Any:
    """Code from elsewhere may write to its input, which other models share."""
    return X if model.built_in else X.copy()


def _finite(output: Any) -> np.ndarray:
    numbers = np.asarray(output, dtype=float)
    if np.isnan(numbers).any():
        raise ValueError("The model's predictions are NaN.")
    return numbers
