"""Building the study's imputers and models."""

import inspect
from copy import deepcopy
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import clone, is_regressor

from fairmiss.errors import StudyError, unknown
from fairmiss.spec.methods import Method
from fairmiss.spec.models import Model
from fairmiss.streams import stream_seed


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
