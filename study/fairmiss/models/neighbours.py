"""`KNeighborsClassifier`, with a quicker exhaustive search."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.validation import validate_data

from fairmiss.compiled.decorators import entry_point, inlined
from fairmiss.models.distances import Points
from fairmiss.models.shortcuts import Compiled, is_plain_fit, learn_classes

BUILT_IN = {"knn": {"class": "Neighbours", "sparse": True, "growth": "square"}}
#: With no more columns than this, scikit-learn's k-d tree looks at few of the rows.
_FEW_COLUMNS = 5
_SPAN = 64


class Neighbours(Compiled, KNeighborsClassifier):
    """Of rows that are equally near, the earlier is taken. Rare settings and tables of few columns go to the parent."""

    points_: Points | None = None

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        self.points_ = None
        is_plain = is_plain_fit(self, {"n_neighbors"}, X, y, None, takes_sparse=True)
        if not (is_plain and X.shape[1] > _FEW_COLUMNS and X.shape[0] >= (self.n_neighbors or np.inf)):
            return super().fit(X.toarray() if sparse.issparse(X) else X, y)
        self.labels_, self.points_ = learn_classes(self, X, y), Points(X)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        if self.points_ is None:
            return super().predict_proba(X.toarray() if sparse.issparse(X) else X)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=[float, np.float32])
        shape = X.shape[0], self.n_neighbors
        nearest, least = np.zeros(shape, np.int64), np.full(shape, np.inf, np.float32)
        for rows, points, squares in self.points_.squares(X):
            _keep_nearest(squares, points.start, nearest[rows], least[rows])
        shares = self.labels_[nearest].mean(axis=1)
        return np.column_stack([1 - shares, shares])

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


@entry_point
def _keep_nearest(squares: np.ndarray, first: int, nearest: np.ndarray, least: np.ndarray) -> None:
    """Bring each row's list of points, nearest first, up to date with the points from `first` on."""
    for row in range(len(squares)):
        own, points, kept = squares[row], nearest[row], least[row]
        if not _any_below(own, kept[-1]):
            continue
        for start in range(0, len(own), _SPAN):
            span = own[start : start + _SPAN]
            for point in range(len(span) if _any_below(span, kept[-1]) else 0):
                if span[point] < kept[-1]:
                    place = len(kept) - 1
                    while place and span[point] < kept[place - 1]:
                        kept[place], points[place] = kept[place - 1], points[place - 1]
                        place -= 1
                    kept[place], points[place] = span[point], first + start + point


@inlined
def _any_below(values: np.ndarray, limit: float) -> bool:
    """With no early exit, so that it goes by vectors."""
    found = False
    for place in range(len(values)):
        found |= values[place] < limit
    return found
