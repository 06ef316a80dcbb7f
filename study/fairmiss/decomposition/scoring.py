"""From many refits' predictions for the same test rows to each group's terms, with their errors."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fairmiss.decomposition.estimates import Estimate
from fairmiss.decomposition.terms import squared_terms, zero_one_terms
from fairmiss.streams import stream

RATES = ["error_rate", "false_positive_rate", "false_negative_rate"]
SQUARED = "squared_error"
#: A mean over fewer independent test rows than this gets no interval.
FEWEST_ROWS = 10
_ROW_BLOCKS, _REFIT_DRAWS = 200, 200
#: Rows are taken this many at a time, so that memory does not grow with rows times draws.
_CHUNK = 512


class Refits(NamedTuple):
    seeds: list[int]
    #: A row for each seed and a column for each test row.
    predictions: np.ndarray
    #: The share of the training pool that each refit saw, or 0 if their training sets were independent.
    share: float


class Scorer:
    """Means over the test rows by measure and group.

    The rows' error is a jackknife over random blocks of rows, with each cluster in one block. The refits' error is a
    bootstrap over the seeds. Both draw the same for every model and condition, so that comparisons are paired.
    """

    def __init__(
        self,
        label: np.ndarray,
        privileged: np.ndarray,
        seeds: list[int],
        truth: np.ndarray | None = None,
        clusters: np.ndarray | None = None,
    ) -> None:
        self.is_numeric = label.dtype != bool
        self.label = label.astype(float)
        self.best = truth if truth is None or self.is_numeric else (truth > 0.5).astype(float)
        self.measures = [SQUARED] if self.is_numeric else RATES
        #: Whether each row counts, by measure and group.
        self.members = members_of(label, privileged)
        self._units = np.arange(len(label)) if clusters is None else np.unique(clusters, return_inverse=True)[1]
        self._blocks = (stream(0, "blocks").permutation(self._units.max() + 1) % _ROW_BLOCKS)[self._units]
        self._places = {seed: place for place, seed in enumerate(seeds)}
        self._times_drawn = stream(0, "refits").multinomial(len(seeds), [1 / len(seeds)] * len(seeds), _REFIT_DRAWS)
        self._everyone = self._tally(self.members)

    def mean(self, values: np.ndarray) -> Estimate:
        """Of one fixed number for each row, by measure and group. Rows with NaN are left out."""
        is_known = ~np.isnan(values)
        tally = self._tally(self.members & is_known)
        return tally.mean(tally.sums(np.where(is_known, values, 0)))

    def loss(self, refits: Refits, among: np.ndarray | None = None) -> Estimate:
        """By measure and group, in all the test rows or among some."""
        return self._loss(refits, among)[0]

    def terms(self, refits: Refits) -> dict[str, Estimate]:
        """Each term that these rows can give, by measure and group."""
        weights, tally = self._weights(refits.seeds), self._everyone
        sums: dict[str, np.ndarray] = {}
        drawn: dict[str, np.ndarray] = {}
        for start in range(0, len(self.label), 64 * _CHUNK):
            rows = np.s_[start : start + 64 * _CHUNK]
            for name, values in self._row_terms(refits.predictions, rows, np.ones((1, len(refits.seeds)))).items():
                sums[name] = sums.get(name, 0) + tally.sums(values[0], rows)
        # A row on which all refits agree is the same in every draw.
        unsteady = np.flatnonzero((refits.predictions != refits.predictions[0]).any(axis=0))
        for chunk in np.array_split(unsteady, len(unsteady) // _CHUNK + 1):
            members = self.members[..., chunk].astype(float)
            for name, values in self._row_terms(refits.predictions, chunk, weights).items():
                drawn[name] = drawn.get(name, 0) + members @ values.T
        _, from_pool = self._loss(refits)
        terms = {}
        for name in sums:
            by_refits = _deviations(drawn[name] / tally.counts[..., None], len(refits.seeds))
            # What is peculiar to the pool moves all refits alike, and so moves the main prediction.
            by_refits = by_refits + from_pool * (name in ("loss", "main_loss", "net_bias"))
            terms[name] = tally.mean(sums[name], by_refits, len(refits.seeds))
        return terms

    def _row_terms(
        self, predictions: np.ndarray, rows: slice | np.ndarray, weights: np.ndarray
    ) -> dict[str, np.ndarray]:
        """For each row of `weights`, which says how many times each refit counts."""
        predicted, totals = predictions[:, rows].astype(float), weights.sum(axis=1, keepdims=True)
        label, best = self.label[rows], None if self.best is None else self.best[rows]
        if not self.is_numeric:
            return zero_one_terms(weights @ predicted / totals, label, best, len(predicted))
        centre = predicted.mean(axis=0)
        predicted -= centre
        shift = weights @ predicted / totals
        return squared_terms(centre + shift, weights @ predicted**2 / totals - shift**2, label, best)

    def _loss(self, refits: Refits, among: np.ndarray | None = None) -> tuple[Estimate, np.ndarray]:
        """The loss, and the part of its refits' error that comes of their sharing one pool."""
        rows = np.s_[:] if among is None else np.flatnonzero(among)
        tally = self._everyone if among is None else self._tally(self.members & among)
        count, adding, label = len(refits.seeds), tally.adding[:, rows], self.label[rows]
        sums = np.stack([adding @ (each[rows] - label) ** 2 for each in refits.predictions]).reshape(
            count, *tally.shape
        )
        losses, weights = sums.sum(axis=-1) / tally.counts, self._weights(refits.seeds)
        by_seeds = _deviations(np.moveaxis(losses, 0, -1) @ (weights.T / weights.sum(axis=1)), count)

        # More seeds do not average the pool's own luck away: for subsamples of a share f, its variance is at most
        # f / (1 - f) times that between refits. What differs from row to row is in the rows' error already.
        between = losses.var(axis=0)
        by_row = (sums - losses[..., None] * tally.block_counts).var(axis=0).sum(axis=-1) / tally.counts**2
        common = np.clip(1 - np.divide(by_row, between, out=np.ones_like(between), where=between > 0), 0, 1)
        from_pool = by_seeds * (np.sqrt(1 + count * common * refits.share / (1 - refits.share)) - 1)[..., None]
        return tally.mean(sums.mean(axis=0), by_seeds + from_pool, count), from_pool

    def _weights(self, seeds: list[int]) -> np.ndarray:
        """A failed fit's seed drops out of each draw. A draw of none but failed fits counts the others alike."""
        weights = self._times_drawn[:, [self._places[seed] for seed in seeds]].astype(float)
        return weights + (weights.sum(axis=1, keepdims=True) == 0)

    def _tally(self, members: np.ndarray) -> "_Tally":
        return _Tally(members, self._blocks, self._units)


class _Tally:
    """Adds up a number for each row by measure, group and block."""

    def __init__(self, members: np.ndarray, blocks: np.ndarray, units: np.ndarray) -> None:
        self.shape = (*members.shape[:-1], _ROW_BLOCKS)
        sets = members.reshape(-1, len(blocks))
        which, rows = np.nonzero(sets)
        entries = np.ones(len(rows)), (which * _ROW_BLOCKS + blocks[rows], rows)
        self.adding = sparse.csc_array(entries, shape=(len(sets) * _ROW_BLOCKS, len(blocks)))
        self.block_counts = self.sums(np.ones(len(blocks)))
        counts = self.block_counts.sum(axis=-1)
        self.counts = np.where(counts > 0, counts, np.nan)
        independent = np.reshape([np.count_nonzero(np.bincount(units[each])) for each in sets], counts.shape)
        self._freedom = np.where(independent >= FEWEST_ROWS, (self.block_counts > 0).sum(axis=-1) - 1, np.nan)

    def sums(self, values: np.ndarray, rows: slice = np.s_[:]) -> np.ndarray:
        return (self.adding[:, rows] @ values).reshape(self.shape)

    def mean(self, sums: np.ndarray, by_refits: np.ndarray | None = None, refits: float = np.inf) -> Estimate:
        value, counts = sums.sum(axis=-1) / self.counts, self.counts[..., None]
        by_rows = (sums - value[..., None] * self.block_counts) / np.sqrt(counts * (counts - self.block_counts).clip(1))
        freedom = np.full(value.shape, min(refits - 1, _REFIT_DRAWS) or np.nan)
        estimate = Estimate(value, by_rows, np.zeros((*value.shape, _REFIT_DRAWS)), self._freedom, freedom)
        return estimate if by_refits is None else replace(estimate, by_refits=by_refits)


def members_of(label: np.ndarray, privileged: np.ndarray) -> np.ndarray:
    """By measure and group, whether each row counts. Positive means favourable, so false positives have label 0."""
    everyone = np.ones(len(label), bool)
    measures = [everyone, ~label, label] if label.dtype == bool else [everyone]
    return np.array(measures)[:, None] & np.array([~privileged, privileged])


def _deviations(drawn: np.ndarray, refits: int) -> np.ndarray:
    """The bootstrap understates a variance by (n - 1) / n."""
    return (drawn - drawn.mean(axis=-1, keepdims=True)) * np.sqrt(refits / max(refits - 1, 1) / (_REFIT_DRAWS - 1))
