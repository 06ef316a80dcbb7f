"""When compiled code of ours may fit in place of scikit-learn's class, and give the same predictions."""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np
import sklearn
from sklearn.utils.fixes import parse_version

#: Earlier releases bin, weigh and resample in other ways.
IS_RECENT = parse_version(sklearn.__version__).release >= (1, 9)
#: After holes in training, later releases' boosted trees send a few test rows another way than ours do.
ROUTES_HOLES_AS_WE_DO = parse_version(sklearn.__version__).release[:2] == (1, 9)


def is_plain_fit(
    estimator: Any, understood: Collection[str], X: Any, y: Any, weights: Any, takes_holes: bool = False
) -> bool:
    """Two classes, an array of floats, sound weights, and defaults for all but the understood parameters."""
    kind: type = type(estimator)
    others = (
        (getattr(estimator, name), default) for name, default in _defaults(kind).items() if name not in understood
    )
    return bool(
        IS_RECENT
        and all(type(value) is type(default) and value == default for value, default in others)
        and isinstance(X, np.ndarray)
        and X.dtype.kind == "f"
        and (np.isfinite(X.sum()) or (takes_holes and not np.isinf(X).any()))
        and np.ndim(y) == 1
        and len(np.unique(y)) == 2
        and (weights is None or (np.shape(weights) == np.shape(y) and 0 <= np.min(weights) < np.sum(weights) < np.inf))
    )


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return kind().get_params()
