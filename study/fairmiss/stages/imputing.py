"""Filling a split's holes, and the matrices that its models are given."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairmiss.encoding import Encoder
from fairmiss.errors import NotApplicable
from fairmiss.imputers import base
from fairmiss.imputers.imported import ImportedImputer
from fairmiss.spec.imputers import Imputer
from fairmiss.stages.building import build
from fairmiss.stages.text import with_terms
from fairmiss.streams import stream_seed
from fairmiss.tables.dataset import Dataset


@dataclass
class Completion:
    """The rows to train on and all the test rows, as an imputer left them."""

    train: Dataset
    test: Dataset
    weights: np.ndarray | None = None
    _matrices: dict[bool, tuple[Any, Any]] = field(default_factory=dict)

    def matrices(self, allow_sparse: bool) -> tuple[Any, Any]:
        """For training and for testing. They are sparse only where that is allowed and quicker, and there is no NaN."""
        allow_sparse = allow_sparse and self._gains_from_sparse
        if allow_sparse not in self._matrices:
            train, test = (self._encoder.encode(each.values, allow_sparse) for each in (self.train, self.test))
            self._matrices[allow_sparse] = with_terms(
                train, test, self.train.documents, self.test.documents, allow_sparse
            )
        return self._matrices[allow_sparse]

    @cached_property
    def _encoder(self) -> Encoder:
        return Encoder(self.train.values, self.train.is_categorical)

    @cached_property
    def _gains_from_sparse(self) -> bool:
        is_mostly_zeros = self._encoder.is_mostly_zeros or self.train.documents is not None
        return is_mostly_zeros and not np.isnan(self.train.values).any()


def impute(method: Imputer, seed: int, train: Dataset, test: Dataset) -> list[Completion]:
    """Training rows with no holes come back as they were, in one completion with no weights."""
    has_holes = np.isnan(train.values).any()
    if not (has_holes or np.isnan(test.values).any()):
        return [Completion(train, test)]
    imputer = _build_imputer(method, seed)
    labels = train.favorable if train.outcome is None else train.outcome
    trains = imputer.fit_completions(
        train.values,
        labels,
        categorical=train.is_categorical,
        sensitive_features=train.privileged,
        row_numbers=train.row_numbers,
    )
    if not len(imputer.kept_) and train.documents is None:
        raise NotApplicable("Every feature has holes, so dropping those columns leaves nothing to learn from.")
    tests = imputer.completions(test.values, sensitive_features=test.privileged, row_numbers=test.row_numbers)
    if len(tests) > 1 and not has_holes:  # One fit serves all the draws, so they are pooled before it predicts.
        trains, tests = trains[:1], [_pooled(test, tests)]

    used, weights = imputer.training_rows(train.values), imputer.weights_
    if not used.all():
        # The values are replaced below, so only the rest need be copied.
        train = replace(train, values=train.values[:, :0]).take(used)
        trains = [values.compress(used, axis=0) for values in trains]
        weights = None if weights is None else weights[used]
    train, test = (_with_columns_of(imputer, each) for each in (train, test))
    return [
        Completion(replace(train, values=train_values), replace(test, values=test_values), weights)
        for train_values, test_values in zip(trains, tests, strict=True)
    ]


def _build_imputer(method: Imputer, seed: int) -> base.Imputer:
    imputer = build(method, seed)
    if not method.built_in:  # For what `random_state` does not reach.
        np.random.seed(stream_seed(seed, "global"))  # noqa: NPY002
    return imputer if isinstance(imputer, base.Imputer) else ImportedImputer(imputer, method.standardise)


def _pooled(test: Dataset, draws: list[np.ndarray]) -> np.ndarray:
    """Each hole takes the mean of its draws, or the commonest level."""
    holes, pooled = np.isnan(test.values), test.values.copy()
    drawn = np.array([each[holes] for each in draws])
    is_level = np.broadcast_to(test.is_categorical, holes.shape)[holes]
    pooled[holes] = np.where(is_level, base.commonest(drawn.T), drawn.mean(axis=0))
    return pooled


def _with_columns_of(imputer: base.Imputer, rows: Dataset) -> Dataset:
    """The same rows, described as the imputer's output. Columns that it adds are numbers."""
    return replace(
        rows,
        features=imputer.get_feature_names_out(rows.features).tolist(),
        names=imputer.get_feature_names_out(rows.names).tolist(),
        levels=[rows.levels[column] for column in imputer.kept_] + [None] * len(imputer.added_),
        is_categorical=np.pad(rows.is_categorical[imputer.kept_], (0, len(imputer.added_))),
    )
