"""When compiled code of ours may fit in place of scikit-learn's class, and give the same predictions."""

from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import sklearn
from scipy import sparse
from sklearn.utils.fixes import parse_version
from sklearn.utils.validation import validate_data

RELEASE = parse_version(sklearn.__version__).release
#: Earlier releases bin, weigh and resample in other ways.
IS_RECENT = RELEASE >= (1, 9)


class Compiled:
    """A classifier with compiled code."""

    def load_code(self: Any) -> None:
        """Compile it, or read it from the cache, so that no timed fit does."""
        X = np.eye(8)
        type(self)().fit(X, np.arange(len(X)) % 2).predict(X)


def is_plain_fit(
    estimator: Any,
    understood: Collection[str],
    X: Any,
    y: Any,
    weights: Any,
    takes_holes: bool = False,
    takes_sparse: bool = False,
) -> bool:
    """Two classes, an array of floats, sound weights, and defaults for all but the understood parameters."""
    kind: type = type(estimator)
    others = (
        (getattr(estimator, name), default) for name, default in _defaults(kind).items() if name not in understood
    )
    cells = X.data if takes_sparse and sparse.issparse(X) and X.format == "csr" else X
    return bool(
        IS_RECENT
        and all(type(value) is type(default) and value == default for value, default in others)
        and isinstance(cells, np.ndarray)
        and np.ndim(X) == 2
        and cells.dtype.kind == "f"
        and (not np.isinf(cells).any() if takes_holes else np.isfinite(cells).all())
        and np.shape(y) == X.shape[:1]
        and len(pd.unique(np.asarray(y))) == 2
        and (weights is None or (np.shape(weights) == np.shape(y) and 0 <= np.min(weights) < np.sum(weights) < np.inf))
    )


def learn_classes(estimator: Any, X: Any, y: Any) -> np.ndarray:
    """After `is_plain_fit`, note what scikit-learn's `fit` would, and return whether each row has the later class."""
    validate_data(estimator, X, skip_check_array=True)
    estimator.classes_ = np.sort(pd.unique(np.asarray(y)))
    return np.asarray(y) == estimator.classes_[1]


@cache
def _defaults(kind: type) -> dict[str, Any]:
    return kind().get_params()
