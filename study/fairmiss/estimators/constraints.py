"""The ranges of parameters, as scikit-learn's validation takes them."""

from numbers import Integral, Real
from typing import Any

from sklearn.utils._param_validation import HasMethods, Interval

Constraints = dict[str, list[Any]]
COUNT = [Interval(Integral, 1, None, closed="left")]
SEVERAL = [Interval(Integral, 2, None, closed="left")]
NON_NEGATIVE = [Interval(Real, 0, None, closed="left")]
POSITIVE = [Interval(Real, 0, None, closed="neither")]
SHARE = [Interval(Real, 0, 1, closed="both")]
SEEDED: Constraints = {"random_state": ["random_state"]}
WRAPPING: Constraints = {"estimator": [HasMethods(["fit", "predict"]), None], **SEEDED}
