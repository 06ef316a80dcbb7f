"""Filling a split's holes, and the matrices that its models are given."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fairmiss.spec.imputers import Imputer
from fairmiss.stages.encoding import Encoder
from fairmiss.stages.estimators import build
from fairmiss.stages.text import with_terms
from fairmiss.tables.dataset import Dataset


@dataclass
class Completion:
    """The rows to train on and all the test rows, as an imputer left them."""

    train: Dataset
    test: Dataset
    weights: np.ndarray | None = None
    _matrices: dict[bool, tuple[Any, Any]] = field(default_factory=dict)

    def matrices(self, allow_sparse: bool) -> tuple[Any, Any]:
        if allow_sparse not in self._matrices:
            encoder = Encoder(self.train.values, self.train.is_categorical)
            train, test = (encoder.encode(each.values, allow_sparse) for each in (self.train, self.test))
            self._matrices[allow_sparse] = with_terms(
                train, test, self.train.documents, self.test.documents, allow_sparse
            )
        return self._matrices[allow_sparse]


def impute(method: Imputer, seed: int, train: Dataset, test: Dataset) -> list[Completion]:
    imputer = build(method, seed).fit(train.values, categorical=train.is_categorical)
    train = train.take(imputer.training_rows(train.values))
    train, test = (each.with_values(imputer.transform(each.values)) for each in (train, test))
    return [Completion(train, test)]
