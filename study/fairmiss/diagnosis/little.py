"""Little's (1988) test that values are missing completely at random."""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

_MOST_ROUNDS, _TOLERANCE = 200, 1e-6
# Of standardised columns: a variance below this means that one column follows from the others.
_SINGULAR = 1e-8


class LittlesTest(NamedTuple):
    statistic: float
    degrees_of_freedom: int
    p_value: float


class _Pattern(NamedTuple):
    is_seen: np.ndarray
    rows: int
    #: Of the columns that are seen.
    means: np.ndarray
    scatter: np.ndarray


def littles_test(table: np.ndarray) -> LittlesTest:
    """Under MCAR every pattern of holes has the same means. The statistic sums their squared Mahalanobis distances
    from the overall means, which EM estimates under a normal model, and is chi-squared in large samples.
    """
    table = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0)
    is_seen = ~np.isnan(table)
    kinds, codes = np.unique(is_seen, axis=0, return_inverse=True)
    patterns = []
    for kind, rows in zip(
        kinds, np.split(np.argsort(codes.ravel()), np.cumsum(np.bincount(codes.ravel()))[:-1]), strict=True
    ):
        seen = table[np.ix_(rows, kind)]
        centred = seen - seen.mean(axis=0)
        patterns.append(_Pattern(kind, len(rows), seen.mean(axis=0), centred.T @ centred))
    patterns = [each for each in patterns if each.is_seen.any()]
    means, covariance = _estimate(patterns, table.shape[1])

    statistic, freedom = 0.0, -np.linalg.matrix_rank(covariance, _SINGULAR, hermitian=True)
    for each in patterns:
        variances, axes = np.linalg.eigh(covariance[np.ix_(each.is_seen, each.is_seen)])
        is_real = variances > _SINGULAR
        statistic += each.rows * np.sum(
            ((each.means - means[each.is_seen]) @ axes[:, is_real]) ** 2 / variances[is_real]
        )
        freedom += is_real.sum()
    return LittlesTest(float(statistic), int(freedom), float(chdtrc(freedom, statistic)) if freedom > 0 else np.nan)


def _estimate(patterns: list[_Pattern], width: int) -> tuple[np.ndarray, np.ndarray]:
    """The maximum-likelihood means and covariance, by EM on each pattern's own means and scatter."""
    means, covariance, rows = np.zeros(width), np.eye(width), sum(each.rows for each in patterns)
    for _ in range(_MOST_ROUNDS):
        # From the precision matrix, a pattern needs the inverse of a block only as large as its holes are many.
        precision = np.linalg.inv(covariance + _SINGULAR / 100 * np.eye(width))
        sums, products = np.zeros(width), np.zeros((width, width))
        for each in patterns:
            unseen = np.flatnonzero(~each.is_seen)
            residual = np.linalg.inv(precision[unseen][:, unseen])
            to_all = np.eye(width)[:, each.is_seen]
            to_all[unseen] = -residual @ precision[unseen][:, each.is_seen]
            expected = means + to_all @ (each.means - means[each.is_seen])
            sums += each.rows * expected
            products += each.rows * np.outer(expected, expected) + to_all @ each.scatter @ to_all.T
            products[unseen[:, None], unseen] += each.rows * residual
        before, means = covariance, sums / rows
        covariance = products / rows - np.outer(means, means)
        if np.abs(covariance - before).max() < _TOLERANCE:
            break
    return means, covariance
