"""Building the study's imputers and models, and asking a model for its decisions."""

import inspect
from copy import deepcopy
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor
from sklearn.utils.validation import has_fit_parameter

from fairmiss.errors import StudyError, unknown
from fairmiss.spec.methods import Method, Model
from fairmiss.streams import stream_seed

_PLATT_FOLDS = 3


def build(method: Method, seed: int) -> Any:
    """A fresh estimator. Each `random_state` that the study leaves open comes from the seed.

    All models of one seed get the same one, so that two settings of a model are compared on the same random numbers.
    """
    if isinstance(method.use, str):
        estimator = _construct(method.built_in.path if method.built_in else method.use, method.all_params)
    else:
        _check_names(method.params, method.use.get_params())
        estimator = clone(method.use).set_params(**deepcopy(method.params))
    open_seeds = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None
    ]
    return estimator.set_params(**{name: stream_seed(seed, method.KIND, name) for name in open_seeds})


def check(method: Method) -> None:
    """Raise a `StudyError` for whatever can be known to be wrong without data."""
    estimator = build(method, seed=0)
    try:
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except (ValueError, ImportError) as error:
        raise StudyError(str(error)) from None
    if not isinstance(method, Model):
        return
    name = type(estimator).__name__
    if not hasattr(estimator, "predict") or (hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)):
        raise StudyError(f"{name} is not a classifier. Name one that is.")
    if method.threshold and not (method.built_in or hasattr(estimator, "predict_proba")):
        raise StudyError(f"{name} gives no probabilities, so it cannot take a threshold. Take the threshold out.")


def load(method: Method) -> None:
    """Import and compile what a fit will need."""
    estimator = build(method, seed=0)
    if method.built_in and "engine" in estimator.get_params():
        estimator.set_params(num_epochs=1).fit(np.eye(2), [0, 1], sensitive_features=[0, 1]).predict(np.eye(2))


def _construct(path: str, params: dict[str, Any]) -> Any:
    module_name, _, class_name = path.rpartition(".")
    try:
        module = import_module(module_name)
    except Exception as error:  # The user's own module may raise anything.
        raise StudyError(f'cannot import "{module_name}" ({error}). Check its spelling, or install it.') from None
    if not hasattr(module, class_name):
        classes = [name for name in dir(module) if name[0].isupper()]
        raise StudyError(unknown(f"class in {module_name} named", class_name, classes))
    kind = getattr(module, class_name)
    if not (isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "get_params")):
        raise StudyError(f'"{path}" is not a scikit-learn estimator. Name a class with fit and get_params.')
    accepted = inspect.signature(kind).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        _check_names(params, accepted)
    try:
        return kind(**deepcopy(params))  # A nested estimator would keep one fit's seed for the next.
    except TypeError as error:
        raise StudyError(f"{error}. Give it in params.") from None


def _check_names(params: dict[str, Any], accepted: Any) -> None:
    if faults := [unknown("parameter", name, accepted) for name in params if name not in accepted]:
        raise StudyError(" Also, ".join(faults))


def fit_model(model: Model, seed: int, X: Any, favorable: np.ndarray, privileged: np.ndarray) -> Any:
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
    estimator.fit(_input(model, X), favorable.astype(int), **groups)
    return estimator


def decide(model: Model, estimator: Any, X: Any) -> np.ndarray:
    """For each row: its decision, a score to rank it by, and its probability. What the model cannot give is NaN."""
    probabilities = ranks = np.full(X.shape[0], np.nan)
    if hasattr(estimator, "predict_proba"):
        probabilities = ranks = _finite(estimator.predict_proba(_input(model, X)))[:, 1]
    elif hasattr(estimator, "decision_function"):
        ranks = _finite(estimator.decision_function(_input(model, X)))
    # An estimator from elsewhere may have a rule of its own.
    has_own_rule = not (model.built_in or model.threshold)
    decisions = (
        _finite(estimator.predict(_input(model, X))) == 1 if has_own_rule else probabilities > (model.threshold or 0.5)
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
