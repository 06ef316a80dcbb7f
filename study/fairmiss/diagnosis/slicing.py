"""Slices of the rows where a model's errors gather: found on half of the rows, and measured on the other half."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from fairmiss.stages.splitting import line_up
from fairmiss.streams import stream
from fairmiss.tables.dataset import Dataset

_MOST_SLICES, _MOST_CUTS, _MOST_SEARCHED, _FEWEST_ROWS = 4, 64, 50_000, 20
# A second condition must raise the score by this factor, so that a slice is described no more finely than it needs.
_WORTH_A_CONDITION = 1.1


class _Condition(NamedTuple):
    score: float
    words: str
    rows: np.ndarray


def find_slices(dataset: Dataset, errors: np.ndarray, completeness: np.ndarray) -> list[dict[str, Any]]:
    """`errors` is each row's share of wrong predictions while it was a test row, or NaN if it never was one.
    `completeness` is how often it had no hole.

    A slice is one or two conditions on the columns as they came. Each is sought among the rows outside those before
    it, and is kept only if the other half shows more errors in it too, at 5% over all that were tried.
    """
    places = line_up(2 * dataset.favorable + dataset.privileged, dataset.clusters, stream(0, "slices"))
    is_tested, share = ~np.isnan(errors), min(0.5, _MOST_SEARCHED / len(errors))
    searched, held_out, found = is_tested & (places < share), is_tested & (places >= share), []
    for _ in range(_MOST_SLICES):
        if not (first := _best_condition(dataset, errors, searched, searched)):
            break
        words, rows = first.words, first.rows
        second = _best_condition(dataset, errors, searched, searched & rows)
        if second and second.score > _WORTH_A_CONDITION * first.score:
            # Beside the second, the first can be placed more exactly.
            first = _best_condition(dataset, errors, searched, searched & second.rows) or first
            words, rows = f"{first.words} and {second.words}", first.rows & second.rows
        if min((held_out & rows).sum(), (held_out & ~rows).sum()) >= _FEWEST_ROWS:
            (inside, error), (outside, other_error) = (
                _mean(errors, held_out & side, dataset.clusters) for side in (rows, ~rows)
            )
            if inside - outside > ndtri(1 - 0.05 / _MOST_SLICES) * np.hypot(error, other_error):
                found.append(_describe(words, rows, dataset, errors, is_tested & (places >= share), completeness))
        searched, held_out = searched & ~rows, held_out & ~rows
    return found


def _describe(
    words: str, rows: np.ndarray, dataset: Dataset, errors: np.ndarray, held_out: np.ndarray, completeness: np.ndarray
) -> dict[str, Any]:
    inside, error = _mean(errors, held_out & rows, dataset.clusters)
    margin = ndtri(0.975) * error
    return {
        "slice": words,
        "error_rate": inside,
        "error_rate_low": max(inside - margin, 0.0),
        "error_rate_high": min(inside + margin, 1.0),
        "elsewhere": float(errors[held_out & ~rows].mean()),
        "share_of_rows": float(rows.mean()),
        "share_of_complete_cases": float(np.average(rows, weights=completeness)) if completeness.any() else np.nan,
        "unprivileged": float(1 - dataset.privileged[rows].mean()),
    }


def _mean(errors: np.ndarray, rows: np.ndarray, clusters: np.ndarray | None) -> tuple[float, float]:
    """With its standard error, in which the rows of a cluster count together."""
    mean = errors[rows].mean()
    residuals = errors[rows] - mean if clusters is None else np.bincount(clusters[rows], errors[rows] - mean)
    return float(mean), float(np.sqrt(residuals @ residuals) / rows.sum())


def _best_condition(
    dataset: Dataset, errors: np.ndarray, searched: np.ndarray, within: np.ndarray
) -> _Condition | None:
    """The condition whose rows among `within` stand furthest above the other searched rows, in standard errors."""
    total, best = searched.sum(), None
    if total < 2 * _FEWEST_ROWS:
        return None
    excess = errors[within] - errors[searched].mean()
    for name, values, levels in zip(dataset.names, dataset.values.T, dataset.levels, strict=True):
        for operands, sizes, sums, words, holds in _candidates(name, values[within], levels, excess):
            is_allowed = (sizes >= _FEWEST_ROWS) & (sizes <= total - _FEWEST_ROWS)
            scores = np.where(is_allowed, sums / np.sqrt(np.maximum(sizes * (1 - sizes / total), 1)), 0)
            if scores.max(initial=0) > (best.score if best else 1e-9):
                operand = operands[scores.argmax()]
                best = _Condition(float(scores.max()), words(operand), holds(values, operand))
    return best


def _candidates(
    name: str, values: np.ndarray, levels: list[str] | None, excess: np.ndarray
) -> Iterator[tuple[Any, ...]]:
    """For each family of conditions: operands, rows and excess errors for each, its wording, and its test."""
    is_hole = np.isnan(values)
    yield (
        [None],
        np.array([is_hole.sum()]),
        np.array([excess[is_hole].sum()]),
        lambda _: f"{name} is missing",
        lambda cells, _: np.isnan(cells),
    )
    values, excess = values[~is_hole], excess[~is_hole]
    if not len(values):
        return
    if levels is not None:
        sizes, sums = np.bincount(values.astype(int)), np.bincount(values.astype(int), excess)
        yield np.arange(len(sizes)), sizes, sums, lambda code: f"{name} = {levels[code]}", np.equal
        return
    # Cuts are rounded to what a reader would say.
    quantiles = np.quantile(values, np.linspace(0, 1, _MOST_CUTS + 1), method="nearest")
    spread = quantiles[-2] - quantiles[1] or np.ptp(quantiles) or 1
    cuts = np.unique(quantiles.round(-int(np.floor(np.log10(spread / 30)))))
    bins = np.searchsorted(cuts, values, "right")
    sizes, sums = (np.cumsum(np.bincount(bins, weights, len(cuts) + 1))[:-1] for weights in (None, excess))
    yield cuts, sizes, sums, lambda cut: f"{name} below {cut:.10g}", np.less
    yield cuts, len(values) - sizes, excess.sum() - sums, lambda cut: f"{name} at least {cut:.10g}", np.greater_equal
