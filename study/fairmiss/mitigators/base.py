"""What the mitigators share."""

from typing import Any

import numpy as np

from fairmiss.estimators.delegating import input_tags
from fairmiss.estimators.grouped import GroupClassifier
from fairmiss.models.logistic import Logistic


class Wrapper(GroupClassifier):
    """A mitigator that acts before or after another classifier, by default a logistic regression."""

    estimator: Any

    def _inner(self) -> Any:
        return Logistic(max_iter=1000) if self.estimator is None else self.estimator

    def _takes_holes(self) -> bool:
        return input_tags(self._inner()).allow_nan


def ratio(numerator: Any, denominator: Any) -> np.ndarray:
    """NaN where the denominator is empty."""
    return numerator / np.where(denominator > 0, denominator, np.nan)
