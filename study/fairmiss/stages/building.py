"""Building the study's imputers and models."""

import inspect
import warnings
from contextlib import suppress
from copy import deepcopy
from functools import cache
from importlib import import_module
from typing import Any

from sklearn.base import clone

from fairmiss.ensembling.per_group import PerGroup
from fairmiss.errors import StudyError, unknown
from fairmiss.estimators.delegating import predicts_numbers, with_seeds
from fairmiss.models.logistic import Logistic
from fairmiss.spec.methods import Method
from fairmiss.spec.models import ENSEMBLES, Mitigator, Model
from fairmiss.streams import stream_seed

_PLATT_FOLDS = 3
_signature = cache(inspect.signature)


def build(method: Method, seed: int) -> Any:
    """A fresh estimator. Each `random_state` that the study leaves open comes from the seed.

    All models of one seed get the same one, so that two settings of a model are compared on the same random numbers.
    So are a model with a mitigator and without.
    """
    return _assemble(method, seed) if isinstance(method, Model) else _build_alone(method, seed)


def check(method: Method) -> None:
    """Raise a `StudyError` for whatever can be known to be wrong without data."""
    estimator = build(method, seed=0)
    for part in method.pieces:
        _check_values(_build_alone(part, seed=0))
    if not isinstance(method, Model):
        if not hasattr(estimator, "transform"):
            name = type(estimator).__name__
            raise StudyError(f"{name} is not a transformer. Name an imputer, which has fit and transform.")
        return
    wrapped = estimator
    while method.ensemble and wrapped is not None:  # The ensemble may lie inside a mitigator.
        _check_values(wrapped)
        wrapped = getattr(wrapped, "estimator", None)
    for part in method.pieces:
        alone = _build_alone(part, seed=0)
        if not hasattr(alone, "predict") or predicts_numbers(alone):
            raise StudyError(f"{type(alone).__name__} is not a classifier. Name one that is.")
    if method.threshold and not hasattr(estimator, "predict_proba"):
        name = type(_build_alone(method, seed=0)).__name__
        raise StudyError(f"{name} gives no probabilities, so it cannot take a threshold. Take the threshold out.")


def load(method: Method) -> None:
    """Import and compile what a fit will need."""
    build(method, seed=0)
    for part in method.pieces:
        if part.built_in and hasattr(estimator := _build_alone(part, seed=0), "load_code"):
            estimator.load_code()


def _assemble(model: Model, seed: int) -> Any:
    """From the inside out: the estimators, their mitigator, the ensemble, a copy for each group, and its mitigator."""
    inner, outer = (model.mitigator, None) if model.level == "estimator" else (None, model.mitigator)
    arguments = dict(model.ensemble_params or {})
    if model.members:
        arguments["estimators"] = []
        for position, member in enumerate(model.members):
            repeats = model.members[:position].count(member)
            own_seed = stream_seed(seed, "repeat", str(repeats)) if repeats else seed
            arguments["estimators"].append(_mitigated(_assemble(member, own_seed), inner, own_seed))
        if model.ensemble == "stacking":
            arguments["final_estimator"] = _assemble(model.final, seed) if model.final else None
            arguments["passthrough"] = bool(model.passthrough)
    else:
        estimator = _mitigated(_with_probabilities(model, seed), inner, seed)
        arguments |= {"estimator": estimator, "n_estimators": model.ensemble_size}
    if model.ensemble:
        estimator = _construct(ENSEMBLES[model.ensemble], {"random_state": stream_seed(seed, "ensemble")} | arguments)
    if model.per_group:
        estimator = PerGroup(estimator, random_state=stream_seed(seed, "per_group"))
    return _mitigated(estimator, outer, seed)


def _with_probabilities(model: Model, seed: int) -> Any:
    estimator = _build_alone(model, seed)
    if model.use != "svm":
        return estimator
    from sklearn.calibration import CalibratedClassifierCV

    # Platt scaling gives the margins the probabilities that thresholds, Brier scores and calibration need.
    return CalibratedClassifierCV(estimator, cv=_PLATT_FOLDS, ensemble=False)


def _mitigated(estimator: Any, mitigator: Mitigator | None, seed: int) -> Any:
    return estimator if mitigator is None else _build_alone(mitigator, seed).set_params(estimator=estimator)


def _build_alone(method: Method, seed: int) -> Any:
    """Without its parts. A mitigator gets a stand-in for its model, since its constructor may require one."""
    params = method.all_params | ({"estimator": Logistic()} if isinstance(method, Mitigator) else {})
    if isinstance(method.use, str):
        estimator = _construct(method.built_in.path if method.built_in else method.use, params)
    else:
        _check_names(params, method.use.get_params())
        estimator = clone(method.use).set_params(**deepcopy(params))
    return with_seeds(estimator, seed, method.KIND)


def _check_values(estimator: Any) -> None:
    try:
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
    except (ValueError, ImportError) as error:
        raise StudyError(str(error)) from None


def _construct(path: str, params: dict[str, Any]) -> Any:
    if path == "sklearn.impute.IterativeImputer":  # Older releases hide it until this module is imported.
        with warnings.catch_warnings(action="ignore"), suppress(ImportError):
            import_module("sklearn.experimental.enable_iterative_imputer")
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
    accepted = _signature(kind).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        _check_names(params, accepted)
    try:
        return kind(**deepcopy(params))  # A nested estimator would keep one fit's seed for the next.
    except TypeError as error:
        raise StudyError(f"{error}. Give it in params.") from None


def _check_names(params: dict[str, Any], accepted: Any) -> None:
    if faults := [unknown("parameter", name, accepted) for name in params if name not in accepted]:
        raise StudyError(" Also, ".join(faults))
