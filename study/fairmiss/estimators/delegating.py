"""Fitting and asking any scikit-learn estimator, whether or not it takes groups, weights or a sparse matrix."""

import inspect
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn import get_config
from sklearn.base import clone, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import InputTags, get_tags

from fairmiss.estimators.rows import Rows
from fairmiss.streams import stream_seed

#: Whole weights repeat their rows, unless that would multiply the rows by more than this.
_MOST_GROWTH = 4


def takes(estimator: Any, method: str, argument: str) -> bool:
    kind: type = type(estimator)
    return argument in _arguments(kind, method)


def takes_groups(estimator: Any, method: str) -> bool:
    """A pipeline takes them for its last step."""
    if isinstance(estimator, Pipeline):
        return takes_groups(estimator[-1], method)
    return takes(estimator, method, "sensitive_features")


def _path_to_last_step(estimator: Any) -> str:
    is_pipeline = isinstance(estimator, Pipeline)
    return f"{estimator.steps[-1][0]}__{_path_to_last_step(estimator[-1])}" if is_pipeline else ""


@cache
def _arguments(kind: type, method: str) -> frozenset[str]:
    function = getattr(kind, method, None)
    return frozenset(inspect.signature(function).parameters if callable(function) else ())


def input_tags(estimator: Any) -> InputTags:
    """What input it takes. Code that does not say is taken to want complete, dense arrays."""
    if isinstance(estimator, Pipeline):  # Its own tags never allow NaN.
        steps = [input_tags(step) for _, step in estimator.steps if hasattr(step, "fit")]
        return InputTags(sparse=all(step.sparse for step in steps), allow_nan=steps[0].allow_nan)
    try:
        return get_tags(estimator).input_tags
    except AttributeError:
        return InputTags()


def predicts_numbers(estimator: Any) -> bool:
    """Code that does not say is taken to be a classifier."""
    return hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)


def with_seeds(estimator: Any, seed: int, kind: str) -> Any:
    """Set each `random_state` that was left open, from the seed and its name."""
    return estimator.set_params(**{name: stream_seed(seed, kind, name) for name in _open_seeds(estimator)})


def _open_seeds(estimator: Any) -> list[str]:
    parameters = estimator.get_params()
    return [name for name, value in parameters.items() if name.split("__")[-1] == "random_state" and value is None]


def generator_from(random_state: Any) -> np.random.Generator:
    """Unlike scikit-learn's, this never draws from NumPy's global generator."""
    is_generator = isinstance(random_state, np.random.RandomState)
    return np.random.default_rng(random_state.randint(2**31 - 1) if is_generator else random_state)


def draw_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**31 - 1))


def fit_copy(estimator: Any, rows: Rows, generator: np.random.Generator, is_classifier: bool = True) -> Any:
    """Fit a clone, with its open seeds drawn from the generator."""
    rows = rows.weighty()
    if is_classifier and (rows.y == rows.y[0]).all():  # One group, or a small resample, can have a single class.
        return DummyClassifier().fit(rows.X, rows.y)
    copy = clone(estimator)
    if seeds := {name: draw_seed(generator) for name in _open_seeds(copy)}:
        copy.set_params(**seeds)
    return fit_on(copy, rows, generator)


def fit_on(estimator: Any, rows: Rows, generator: np.random.Generator) -> Any:
    """Give `fit` what it takes. One that takes no weights gets a resample in proportion to them."""
    arguments = {}
    if rows.given_weights is not None:
        if takes(estimator, "fit", "sample_weight"):
            arguments["sample_weight"] = rows.given_weights
        else:
            rows = rows.take(resample(rows.given_weights, generator))
    if rows.groups is not None and takes_groups(estimator, "fit"):
        is_routed = get_config()["enable_metadata_routing"]
        arguments[("" if is_routed else _path_to_last_step(estimator)) + "sensitive_features"] = rows.groups
    estimator.fit(_acceptable(estimator, rows.X), rows.y, **arguments)
    return estimator


def resample(weights: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    """Systematic resampling: each row is drawn its expected number of times, rounded up or down at random.

    That adds far less noise than independent draws. Weights that count a bootstrap's draws give back just those.
    """
    if (weights == np.round(weights)).all() and weights.sum() <= _MOST_GROWTH * len(weights):
        return np.repeat(np.arange(len(weights)), weights.astype(int))
    order = generator.permutation(len(weights))  # Or else a pattern in the rows' order would round them all alike.
    ends = np.cumsum(weights[order]) * (len(weights) / weights.sum())
    return np.sort(np.repeat(order, np.diff(np.floor(ends + generator.random()), prepend=0).astype(int)))


def ask(estimator: Any, method: str, X: Any, groups: Any) -> np.ndarray:
    wants_groups = groups is not None and takes_groups(estimator, method)
    arguments = {"sensitive_features": groups} if wants_groups else {}
    return np.asarray(getattr(estimator, method)(_acceptable(estimator, X), **arguments))


def favorable_score(estimator: Any, X: Any, groups: Any) -> np.ndarray:
    """The probability of label 1. Failing that a squashed margin, and failing that the decision."""
    if len(getattr(estimator, "classes_", ())) == 1:
        return np.full(X.shape[0], float(estimator.classes_[0]))
    if hasattr(estimator, "predict_proba"):
        return ask(estimator, "predict_proba", X, groups)[:, 1].astype(float)
    if hasattr(estimator, "decision_function"):
        return expit(ask(estimator, "decision_function", X, groups).astype(float))
    return ask(estimator, "predict", X, groups).astype(float)


def _acceptable(estimator: Any, X: Any) -> Any:
    return X.toarray() if sparse.issparse(X) and not input_tags(estimator).sparse else X
