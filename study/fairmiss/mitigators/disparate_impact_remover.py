"""The disparate impact remover (Feldman, Friedler, Moeller, Scheidegger and Venkatasubramanian 2015)."""

from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted, validate_data

from fairmiss.estimators.constraints import SHARE, WRAPPING, Constraints
from fairmiss.estimators.delegating import draw_seed, favorable_score, fit_copy
from fairmiss.estimators.matrices import to_sparse
from fairmiss.estimators.rows import Rows, require_groups
from fairmiss.mitigators.base import Wrapper, ratio
from fairmiss.mitigators.coins import row_keys, toss

BUILT_IN = {
    "disparate_impact_remover": {
        "class": "DisparateImpactRemover",
        "stage": "pre",
        "growth": "steep",
        "settings": [{"repair_level": [0.5, 0.8, 1.0]}],
    }
}
_LOW_HALF = 0xFFFFFFFF
#: Columns are taken in blocks of about this many values, whose look-ups stay within the processor's cache.
_BLOCK = 30_000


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
        return self._repaired(X, _by_column(X), self._code_groups(sensitive_features, X.shape[0]))

    def _fit(self, rows: Rows, generator: np.random.Generator) -> None:
        self._seed, columns, weights = draw_seed(generator), _by_column(rows.X), rows.weights
        edges = [0, *(np.flatnonzero(np.diff(columns.indptr[:-1] // _BLOCK)) + 1), rows.X.shape[1]]
        sizes = rows.totals().sum(axis=1)
        self._blocks = [_Quantiles(range(*ends), columns, rows.groups, weights, sizes) for ends in pairwise(edges)]
        repaired = self._repaired(rows.X, columns, rows.groups)
        self.estimator_ = fit_copy(self._inner(), rows._replace(X=repaired), generator)

    def _score(self, X: Any, groups: Any) -> np.ndarray:
        return favorable_score(self.estimator_, self._repaired(X, _by_column(X), groups), groups)

    def _repaired(self, X: Any, columns: Any, groups: np.ndarray) -> Any:
        """Overwrites `columns`, and returns them in the form that X has."""
        keys = row_keys(columns, self._seed)
        for block in self._blocks:
            entries = _find_entries(block.span, columns, groups)
            coins = toss(keys[entries.rows], entries.tails + 4 * block.span.start)
            medians = block.medians(entries, coins).astype(X.dtype)
            entries.values[:] = (1 - self.repair_level) * entries.values + self.repair_level * medians
        return columns.tocsr() if sparse.issparse(X) else columns.toarray(order="C")


class _Entries(NamedTuple):
    """The cells of some columns that are not zero."""

    values: np.ndarray
    rows: np.ndarray
    #: A tail is one group's values of one sign in one column. Flipping its last bit gives the other group's.
    tails: np.ndarray
    #: These sort by tail, and within it from the largest size down.
    keys: np.ndarray


class _Quantiles:
    """Both groups' training distributions in a span of columns: each distinct key, and the share of rows before it."""

    def __init__(self, span: range, columns: Any, groups: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> None:
        entries, tail_count = _find_entries(span, columns, groups), 4 * len(span)
        weights, is_hole = weights[entries.rows], np.isnan(entries.values)
        in_holes = np.bincount(entries.tails[is_hole], weights[is_hole], tail_count).reshape(-1, 2, 2).sum(axis=1)
        observed = np.repeat(sizes - in_holes, 2, axis=0)
        # With no values of one group in a column, there is nothing to move the other's towards.
        self.is_comparable = np.repeat((observed > 1e-9 * sizes.sum()).all(axis=1), 2)
        counts = self.is_comparable[entries.tails] & ~is_hole
        shares = np.where(counts, ratio(weights, observed.ravel()[entries.tails]), 0)

        # The last key is above all others, so every search ends on one.
        self.keys, places = np.unique(np.append(entries.keys, tail_count << 32), return_inverse=True)
        self.before = np.append(0, np.bincount(places[:-1], shares, len(self.keys)).cumsum())
        self.starts = np.searchsorted(self.keys, np.arange(tail_count + 1) << 32)
        self.span = span

    def medians(self, entries: _Entries, coins: np.ndarray) -> np.ndarray:
        """Each value, or the other group's at the same quantile if that is nearer zero."""
        order = np.argsort(entries.keys)  # Searches in order are several times quicker.
        values, _, tails, keys = (part[order] for part in entries)
        places = np.searchsorted(self.keys, keys)
        tied = (self.before[places + 1] - self.before[places]) * (self.keys[places] == keys)
        further_out = self.before[places] - self.before[self.starts[tails]] + coins[order] * tied

        others = tails ^ 1
        matches = np.searchsorted(self.before[:-1], self.before[self.starts[others]] + further_out, side="right") - 1
        sizes = (_LOW_HALF - (self.keys[matches] & _LOW_HALF)).astype(np.uint32).view(np.float32)
        sizes[matches >= self.starts[others + 1]] = 0
        values = values.astype(np.float32)  # Rounded alike, so that the last digits do not tell which were moved.
        moves = (sizes < abs(values)) & self.is_comparable[tails]
        medians = np.empty_like(values)
        medians[order] = np.where(moves, np.copysign(sizes, values), values)
        return medians


def _by_column(X: Any) -> Any:
    columns = (X if sparse.issparse(X) else to_sparse(X)).tocsc(copy=True)
    columns.sum_duplicates()
    columns.eliminate_zeros()
    return columns


def _find_entries(span: range, columns: Any, groups: np.ndarray) -> _Entries:
    starts = columns.indptr[span.start : span.stop + 1]
    values, rows = columns.data[starts[0] : starts[-1]], columns.indices[starts[0] : starts[-1]]
    tails = np.repeat(4 * np.arange(len(span)), np.diff(starts)) + 2 * (values < 0) + groups[rows]
    # The bits of positive floats sort as the floats do.
    return _Entries(values, rows, tails, (tails << 32) + _LOW_HALF - abs(values).astype(np.float32).view(np.uint32))
