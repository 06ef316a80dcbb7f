"""One model fitted on each of an imputer's completions, and their pooled predictions."""

from typing import Any

import numpy as np

from fairmiss.spec.models import Model
from fairmiss.stages.imputing import Completion
from fairmiss.stages.modelling import decide, fit_model


def fit_each(model: Model, seed: int, completions: list[Completion]) -> list[Any]:
    return [
        fit_model(
            model,
            seed,
            each.matrices(model.allows_sparse)[0],
            each.train.favorable,
            each.train.privileged,
            each.weights,
        )
        for each in completions
    ]


def predict(model: Model, estimators: list[Any], completions: list[Completion], on_train: bool = False) -> np.ndarray:
    """The three columns of `decide`. Several completions' scores are averaged; a model's own rule goes to a vote."""
    predictions = []
    for estimator, each in zip(estimators, completions, strict=True):
        X_train, X_test = each.matrices(model.allows_sparse)
        X, rows = (X_train, each.train) if on_train else (X_test, each.test)
        predictions.append(decide(model, estimator, X, rows.privileged))
    if len(predictions) == 1:
        return predictions[0]
    votes, ranks, probabilities = np.mean(predictions, axis=0).T
    decisions = probabilities > (model.threshold or 0.5)
    if model.has_own_rule:
        decisions = np.where(votes == 0.5, decisions, votes > 0.5)
    return np.column_stack([decisions, ranks, probabilities])
