"""`SVC` with its Gaussian kernel, solved as LIBSVM solves it (Fan, Chen and Lin 2005), but by vectors."""

from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.svm import SVC
from sklearn.utils.validation import validate_data

from fairmiss.compiled.alignment import aligned_zeros
from fairmiss.compiled.decorators import entry_point, inlined, kernel
from fairmiss.compiled.exponential import exponential
from fairmiss.estimators.matrices import to_sparse
from fairmiss.models.distances import Points
from fairmiss.models.shortcuts import Compiled, is_plain_fit, learn_classes

BUILT_IN = {"svm": {"class": "SupportVectors", "sparse": True, "growth": "square"}}
_UNDERSTOOD = {"C", "gamma", "tol", "cache_size", "random_state"}
#: A harder problem goes to LIBSVM, which sets aside the rows that have settled.
_MOST_STEPS_A_ROW = 50
_SPAN = 2048
f32 = np.float32


class SupportVectors(Compiled, SVC):
    """Its margins are the parent's to within `tol`. Rare settings go to the parent."""

    points_: Points | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._validate_params()
        self.points_ = None
        if is_plain_fit(self, _UNDERSTOOD, X, y, sample_weight, takes_sparse=True) and self.gamma != 0:
            labels, self.gamma_ = learn_classes(self, X, y), self._gamma_for(X)
            limits = self.C * (np.ones(len(labels)) if sample_weight is None else np.asarray(sample_weight, float))
            dual = _Dual.of(X, labels, limits, self.gamma_, self.cache_size)
            self.offset_ = _solve(dual, self.tol, _MOST_STEPS_A_ROW * len(labels))
            if np.isfinite(self.offset_) and len(support := np.flatnonzero(dual.weights)):
                self.points_, self.weights_ = Points(X[support]), dual.weights[support].astype(f32)
                return self
        return super().fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> np.ndarray:
        if self.points_ is None:
            return super().decision_function(X)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=[float, f32])
        margins = np.full(X.shape[0], self.offset_)
        for rows, points, squares in self.points_.squares(X):
            _add_margins(squares, f32(self.gamma_), self.weights_[points], margins[rows])
        return margins

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[(self.decision_function(X) > 0).astype(int)]

    def _gamma_for(self, X: Any) -> float:
        if self.gamma != "scale":
            return 1 / X.shape[1] if self.gamma == "auto" else self.gamma
        variance = X.multiply(X).mean() - X.mean() ** 2 if sparse.issparse(X) else X.var()
        return 1 / (X.shape[1] * variance) if variance else 1.0


class _Dual(NamedTuple):
    """Each row's signed weight lies between its `lowest` and its `highest`, and together they sum to 0."""

    table: np.ndarray
    #: The rows again, as `Points.extend` gives them, without their zeros.
    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    gamma: np.float32
    weights: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    #: Each row's sign less its margin so far.
    residuals: np.ndarray
    #: Room for a score for each row.
    scores: np.ndarray
    #: Rows of the kernel matrix, whose they are, where each row's was last put, and the slot to be filled next.
    slots: np.ndarray
    owners: np.ndarray
    places: np.ndarray
    turn: np.ndarray

    @classmethod
    def of(cls, X: Any, labels: np.ndarray, limits: np.ndarray, gamma: float, megabytes: float) -> "_Dual":
        rows, slots = len(labels), int(np.clip(megabytes * 2**20 // (4 * len(labels)), 2, len(labels)))
        entries = (points := Points(X)).extend(X)
        entries = entries if sparse.issparse(entries) else to_sparse(entries)
        return cls(
            table=points.table,
            starts=entries.indptr.astype(np.int64),
            columns=entries.indices.astype(np.int64),
            values=entries.data,
            gamma=f32(gamma),
            weights=np.zeros(rows),
            lowest=np.where(labels, 0, -limits),
            highest=np.where(labels, limits, 0),
            residuals=2.0 * labels - 1,
            scores=np.zeros(rows, f32),
            slots=aligned_zeros((slots, rows)),
            owners=np.full(slots, -1),
            places=np.zeros(rows, int),
            turn=np.zeros(1, int),
        )


@kernel
def _bring_to_slot(dual: _Dual, row: int, in_use: int) -> int:
    """The slot that holds this row of the kernel matrix."""
    if dual.owners[dual.places[row]] == row:
        return dual.places[row]
    slot = (dual.turn[0] + (dual.turn[0] == in_use)) % len(dual.owners)
    # Most rows are moved once, to their limit. The turn passes on, so that a row is kept, only if it has come again.
    dual.places[row], dual.turn[0] = slot, (slot + (dual.weights[row] != 0)) % len(dual.owners)
    dual.owners[slot], found, gamma = row, dual.slots[slot], dual.gamma
    for start in range(0, len(found), _SPAN):
        part = found[start : start + _SPAN]
        for other in range(len(part)):
            part[other] = 0
        for entry in range(dual.starts[row], dual.starts[row + 1]):
            value, cells = dual.values[entry], dual.table[dual.columns[entry]][start : start + _SPAN]
            for other in range(len(part)):
                part[other] += value * cells[other]
        for other in range(len(part)):
            part[other] = exponential(-gamma * part[other])
    return slot


@inlined
def _first_highest(scores: np.ndarray) -> int:
    """Positive floats are in the order of their bits, and the largest of some integers is found by vectors."""
    bits, best, first = scores.view(np.int32), np.int32(0), np.int32(len(scores) - 1)
    for place in range(len(bits)):
        best = max(best, bits[place])
    for place in range(len(bits)):
        first = min(first, np.int32(place) if bits[place] == best else np.int32(len(bits)))
    return int(first)


@entry_point
def _solve(dual: _Dual, tolerance: float, most_steps: int) -> float:
    """Move weight between two rows at a time, until no pair is off by `tolerance`. Returns the offset, or NaN."""
    weights, residuals, scores = dual.weights, dual.residuals, dual.scores
    lowest, highest, floor = dual.lowest, dual.highest, -2.0
    for _ in range(most_steps):
        # The row that most wants to rise, and then the one whose fall gains most beside it.
        for row in range(len(scores)):
            scores[row] = f32(residuals[row] - floor) * (weights[row] < highest[row])
        rising = _first_highest(scores)
        slot = _bring_to_slot(dual, rising, -1)
        first, top, any_off = dual.slots[slot], residuals[rising], False
        for row in range(len(scores)):
            lead = f32(top - residuals[row]) * (weights[row] > lowest[row])
            scores[row] = lead * abs(lead) / max(f32(1) - first[row], f32(1e-6))
            any_off |= lead >= tolerance
        if not any_off:
            return _offset(dual)
        falling = _first_highest(scores)
        second = dual.slots[_bring_to_slot(dual, falling, slot)]
        room_above, room_below = highest[rising] - weights[rising], weights[falling] - lowest[falling]
        step = min((top - residuals[falling]) / max(2 - 2 * first[falling], 1e-12), room_above, room_below)
        weights[rising] = highest[rising] if step == room_above else weights[rising] + step
        weights[falling] = lowest[falling] if step == room_below else weights[falling] - step
        for row in range(len(scores)):
            residuals[row] -= step * (first[row] - second[row])
        floor = min(residuals[rising], residuals[falling]) - 1
    return np.nan


@kernel
def _offset(dual: _Dual) -> float:
    """The mean residual of the rows on the margin or, with none there, the middle of what the others allow."""
    total, count, least, most = 0.0, 0, -np.inf, np.inf
    for row, residual in enumerate(dual.residuals):
        can_rise, can_fall = dual.weights[row] < dual.highest[row], dual.weights[row] > dual.lowest[row]
        total += residual * (can_rise & can_fall)
        count += can_rise & can_fall
        least, most = max(least, residual if can_rise else -np.inf), min(most, residual if can_fall else np.inf)
    return total / count if count else (least + most) / 2


@entry_point
def _add_margins(squares: np.ndarray, gamma: np.float32, weights: np.ndarray, margins: np.ndarray) -> None:
    for row in range(len(squares)):
        total, own = f32(0), squares[row]
        for point in range(len(weights)):
            total += weights[point] * exponential(-gamma * own[point])
        margins[row] += total
