"""The disparate impact remover (Feldman, Friedler, Moeller, Scheidegger and Venkatasubramanian 2015)."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data

from fairmiss.mitigators.base import SHARE, WRAPPING, Constraints, Wrapper, ratio
from fairmiss.mitigators.coins import row_keys, toss
from fairmiss.mitigators.delegating import draw_seed, favorable_score, fit_copy
from fairmiss.mitigators.matrices import to_sparse
from fairmiss.mitigators.rows import Rows, require_groups

_LOW_HALF = 0xFFFFFFFF


class _Entries(NamedTuple):
    """A matrix's cells that are not zero."""

    matrix: Any
    rows: np.ndarray
    #: A tail is one group's values of one sign in one column. Flipping its last bit gives the other group's.
    tails: np.ndarray
    #: These sort by tail, and within it from the largest size down.
    keys: np.ndarray


class DisparateImpactRemover(Wrapper):
    """Trains a classifier on columns repaired to have the same distribution in both groups.

    A value at quantile u of its group's training rows moves towards the median of the groups' u-quantiles. Any number
    between two is a median of them, and this takes the one nearest zero, so a sparse matrix stays sparse. Tied values
    are spread over their quantiles by each row's own coin, so one-hot columns are repaired too.

    Parameters
    ----------
    estimator : the classifier.
    repair_level : how far values move, from 0 (not at all) to 1 (all the way).
    random_state : seed of the coins, and of the classifier if it has none.

    Attributes
    ----------
    estimator_ : the fitted classifier.
    """

    _parameter_constraints: ClassVar[Constraints] = {**WRAPPING, "repair_level": SHARE}
    _needs_groups_to_predict = True

    def __init__(self, estimator: Any = None, *, repair_level: float = 1.0, random_state: Any = None) -> None:
        self.estimator = estimator
        self.repair_level = repair_level
        self.random_state = random_state

    def repair(self, X: Any, *, sensitive_features: Any) -> Any:
        """The rows as the classifier sees them."""
        check_is_fitted(self)
        require_groups(self, sensitive_features, "repair(X")
        X = validate_data(self, X, reset=False, **self._input_checks())
        return self._repaired(X, _find_entries(X, self._code_groups(sensitive_features, X.shape[0])))

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        self._seed = draw_seed(generator)
        entries = _find_entries(rows.X, rows.groups)
        weights, is_hole = rows.weights[entries.rows], np.isnan(entries.matrix.data)
        tail_count = 4 * rows.X.shape[1]
        in_holes = np.bincount(entries.tails[is_hole], weights[is_hole], tail_count).reshape(-1, 2, 2).sum(axis=1)
        # With no values of one group in a column, there is nothing to move the other's towards.
        observed = np.repeat(rows.totals().sum(axis=1) - in_holes, 2, axis=0)
        self._is_comparable = np.repeat((observed > 1e-9 * rows.weights.sum()).all(axis=1), 2)
        shares = np.where(
            is_hole | ~self._is_comparable[entries.tails], 0, ratio(weights, observed.ravel()[entries.tails])
        )

        # The last key is above all others, so every search ends on one.
        self._keys = np.append(_distinct(entries.keys), tail_count << 32)
        places = np.searchsorted(self._keys, entries.keys)
        self._shares = np.bincount(places, shares, len(self._keys))
        self._before = np.cumsum(self._shares) - self._shares
        self._starts = np.searchsorted(self._keys, np.arange(tail_count + 1) << 32)
        self.estimator_ = fit_copy(self._inner(), rows._replace(X=self._repaired(rows.X, entries, places)), generator)

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        return favorable_score(self.estimator_, self._repaired(X, _find_entries(X, groups)), groups)

    def _repaired(self, X: Any, entries: _Entries, places: np.ndarray | None = None) -> Any:
        matrix, tails, values = entries.matrix, entries.tails, entries.matrix.data
        places = np.searchsorted(self._keys, entries.keys) if places is None else places
        tied = self._shares[places] * (self._keys[places] == entries.keys)
        coins = toss(row_keys(matrix, self._seed)[entries.rows], tails)
        further_out = self._before[places] - self._before[self._starts[tails]] + coins * tied

        others = tails ^ 1
        matches = np.searchsorted(self._before, self._before[self._starts[others]] + further_out, side="right") - 1
        sizes = (_LOW_HALF - (self._keys & _LOW_HALF)).astype(np.uint32).view(np.float32)
        other_sizes = np.where(matches < self._starts[others + 1], sizes[matches], 0)
        moves = (other_sizes < abs(values).astype(np.float32)) & self._is_comparable[tails]
        targets = np.where(moves, np.copysign(other_sizes, values), values)

        blended = (1 - self.repair_level) * values + self.repair_level * targets
        repaired = sparse.csr_matrix((np.where(moves, blended, values), matrix.indices, matrix.indptr), matrix.shape)
        return repaired if sparse.issparse(X) else repaired.toarray()


def _find_entries(X: Any, groups: np.ndarray) -> _Entries:
    if sparse.issparse(X):
        matrix = X.copy()
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
    else:
        matrix = to_sparse(X)
    rows = np.repeat(np.arange(X.shape[0]), np.diff(matrix.indptr))
    tails = 4 * matrix.indices.astype(np.int64) + 2 * (matrix.data < 0) + groups[rows]
    # The bits of positive floats sort as the floats do.
    return _Entries(
        matrix, rows, tails, (tails << 32) + _LOW_HALF - abs(matrix.data).astype(np.float32).view(np.uint32)
    )


def _distinct(keys: np.ndarray) -> np.ndarray:
    """As `np.unique`, which hashes whole numbers and is slower for it."""
    ordered = np.sort(keys)
    return ordered[np.diff(ordered, prepend=-1) > 0]
