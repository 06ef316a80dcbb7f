"""Fitting one model on an encoded matrix, and asking it for its decisions."""

from typing import Any

import numpy as np
from scipy import sparse

from fairmiss.errors import NotApplicable
from fairmiss.estimators.delegating import ask, fit_on, input_tags
from fairmiss.estimators.rows import Rows
from fairmiss.spec.models import Model
from fairmiss.stages.building import build
from fairmiss.streams import stream, stream_seed


def fit_model(
    model: Model, seed: int, X: Any, label: np.ndarray, privileged: np.ndarray, weights: np.ndarray | None = None
) -> Any:
    """`label` is true where favourable, or else numbers. A model that takes no weights gets a weighted resample."""
    estimator = build(model, seed)
    _refuse_holes(estimator, X)
    if label.dtype == bool:
        if label.all() or not label.any():
            raise ValueError("The training rows that are left have only one class.")
        label = label.astype(int)
    if not model.is_built_in:  # For what `random_state` does not reach, such as a shuffled `KFold` inside a search.
        np.random.seed(stream_seed(seed, "global"))  # noqa: NPY002
    rows = Rows(_input(model, X), label, privileged.astype(int), weights)
    return fit_on(estimator, rows, stream(seed, "resample"))


def decide(model: Model, estimator: Any, X: Any, privileged: np.ndarray) -> np.ndarray:
    """For each row: its decision, a score to rank it by, and its probability. What the model cannot give is NaN."""
    _refuse_holes(estimator, X)

    def answer(method: str) -> np.ndarray:
        return _finite(ask(estimator, method, _input(model, X), privileged.astype(int)))

    probabilities = ranks = np.full(X.shape[0], np.nan)
    if hasattr(estimator, "predict_proba"):
        probabilities = ranks = answer("predict_proba")[:, 1]
    elif hasattr(estimator, "decision_function"):
        ranks = answer("decision_function")
    decisions = answer("predict") == 1 if model.has_own_rule else probabilities > (model.threshold or 0.5)
    return np.column_stack([decisions, ranks, probabilities])


def estimate(model: Model, regressor: Any, X: Any, privileged: np.ndarray) -> np.ndarray:
    _refuse_holes(regressor, X)
    return ask(regressor, "predict", _input(model, X), privileged.astype(int)).ravel()


def _refuse_holes(estimator: Any, X: Any) -> None:
    if np.isnan(X.data if sparse.issparse(X) else X).any() and not input_tags(estimator).allow_nan:
        raise NotApplicable(f"The imputer leaves holes, which {type(estimator).__name__} cannot take.")


def _input(model: Model, X: Any) -> Any:
    """Code from elsewhere may write to its input, which other models share."""
    return X if model.is_built_in else X.copy()


def _finite(output: Any) -> np.ndarray:
    numbers = np.asarray(output, dtype=float)
    if np.isnan(numbers).any():
        raise ValueError("The model's predictions are NaN.")
    return numbers
