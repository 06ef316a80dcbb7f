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


class _Patterns(NamedTuple):
    """Along a first axis, the patterns that have the same number of holes. Means and scatter are 0 at the holes."""

    is_seen: np.ndarray
    unseen: np.ndarray
    rows: np.ndarray
    means: np.ndarray
    scatter: np.ndarray


def littles_test(table: np.ndarray) -> LittlesTest:
    """Under MCAR every pattern of holes has the same means. The statistic sums their squared Mahalanobis distances
    from the overall means, which EM estimates under a normal model, and is chi-squared in large samples.
    """
    table = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0)
    batches = _find_patterns(table[~np.isnan(table).all(axis=1)])
    means, covariance = _estimate(batches, table.shape[1])

    statistic, freedom = 0.0, -np.linalg.matrix_rank(covariance, _SINGULAR, hermitian=True)
    for batch in batches:
        seen = np.nonzero(batch.is_seen)[1].reshape(len(batch.rows), -1)
        variances, axes = np.linalg.eigh(covariance[seen[:, :, None], seen[:, None]])
        gaps, is_real = np.take_along_axis(batch.means - means, seen, 1), variances > _SINGULAR
        statistic += batch.rows @ ((gaps[:, None] @ axes)[:, 0] ** 2 / np.where(is_real, variances, np.inf)).sum(axis=1)
        freedom += is_real.sum()
    return LittlesTest(float(statistic), int(freedom), float(chdtrc(freedom, statistic)) if freedom > 0 else np.nan)


def _find_patterns(table: np.ndarray) -> list[_Patterns]:
    packed = np.ascontiguousarray(np.packbits(np.isnan(table), axis=1))
    _, firsts, codes, rows = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True, True)
    members = np.split(np.nan_to_num(table)[np.argsort(codes)], np.cumsum(rows)[:-1])
    is_hole, batches = np.isnan(table[firsts]), []
    for holes in np.unique(is_hole.sum(axis=1)):
        chosen = np.flatnonzero(is_hole.sum(axis=1) == holes)
        means = np.array([members[each].mean(axis=0) for each in chosen])
        centred = (members[each] - mean for each, mean in zip(chosen, means, strict=True))
        unseen = np.nonzero(is_hole[chosen])[1].reshape(len(chosen), holes)
        batches.append(_Patterns(~is_hole[chosen], unseen, rows[chosen], means, np.array([x.T @ x for x in centred])))
    return batches


def _estimate(batches: list[_Patterns], width: int) -> tuple[np.ndarray, np.ndarray]:
    """The maximum-likelihood means and covariance, by EM on each pattern's own means and scatter."""
    means, covariance, total = np.zeros(width), np.eye(width), sum(each.rows.sum() for each in batches)
    seen_scatter = np.sum([each.scatter.sum(axis=0) for each in batches], axis=0)
    for _ in range(_MOST_ROUNDS):
        # From the precision matrix, a pattern needs the inverse of a block only as large as its holes are many.
        precision = np.linalg.inv(covariance + _SINGULAR / 100 * np.eye(width))
        sums, products = np.zeros(width), seen_scatter.copy()
        for is_seen, unseen, rows, own_means, scatter in batches:
            residual = np.linalg.inv(precision[unseen[:, :, None], unseen[:, None]])
            slopes, to_holes = -residual @ (precision[unseen] * is_seen[:, None]), np.eye(width)[unseen]
            gaps = (own_means - means) * is_seen
            expected = means + gaps + (gaps[:, None] @ slopes.mT @ to_holes)[:, 0]
            with_seen = slopes @ scatter
            with_holes = (with_seen @ slopes.mT + rows[:, None, None] * residual) @ to_holes
            half = to_holes.reshape(-1, width).T @ (with_seen + with_holes / 2).reshape(-1, width)
            sums += rows @ expected
            products += (rows * expected.T) @ expected + half + half.T
        before, means = covariance, sums / total
        covariance = products / total - np.outer(means, means)
        if np.abs(covariance - before).max() < _TOLERANCE:
            break
    return means, covariance
