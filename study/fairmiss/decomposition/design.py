"""Which rows each refit is trained on, and which it is scored on."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from fairmiss.cube.metrics import GROUPS
from fairmiss.decomposition.curves import FEWEST_SIZES
from fairmiss.decomposition.packing import pack
from fairmiss.errors import StudyError
from fairmiss.spec.decompose import Decompose
from fairmiss.stages.splitting import line_up
from fairmiss.streams import stream

#: A mechanism and its rate, or one of the names below and a share of the pool.
Condition = tuple[str, float]
MAIN: Condition = ("", 0.0)
CURVE = "training share"
#: One group has its `train_share`, and the one named a smaller share. That shows whose rows each group learns from.
LOPSIDED = [f"{group} rows' share" for group in reversed(GROUPS)]
#: Its number is that of the clusters.
SURVEY = "noise bounds and clusters"

_MOST_RANKING_ROWS = 10_000
#: A point of a curve needs this many training rows in all, and a fifth as many of each group and class.
_FEWEST_TRAINING_ROWS = 40
#: Clusters are drawn whole, so a smaller share of them could be none at all.
_FEWEST_TRAINING_CLUSTERS = 4


@dataclass(frozen=True, eq=False)
class Design:
    """The test rows are fixed, and each seed draws a share of the others, the pool.

    It draws without replacement. A bootstrap sample of n rows holds fewer than n different ones, by more the larger
    it is, which would bend the learning curve; and its repeated rows would leak into a model's own validation.
    """

    #: True where favourable, or numbers.
    label: np.ndarray
    privileged: np.ndarray
    truth: np.ndarray | None
    clusters: np.ndarray | None
    is_test: np.ndarray
    options: Decompose

    @cached_property
    def test_rows(self) -> np.ndarray:
        return np.flatnonzero(self.is_test)

    @cached_property
    def pool(self) -> np.ndarray:
        return np.flatnonzero(~self.is_test)

    @cached_property
    def pool_sizes(self) -> np.ndarray:
        return np.bincount(self.privileged[self.pool], minlength=2)

    @cached_property
    def ranking_rows(self) -> np.ndarray:
        """Rows of the pool that rank the clusters, each by the refits that were not trained on it."""
        return np.sort(stream(self.options.split_seed, "ranking").permutation(self.pool)[:_MOST_RANKING_ROWS])

    @cached_property
    def scored_rows(self) -> np.ndarray:
        return np.concatenate([self.test_rows, self.ranking_rows])

    @cached_property
    def centre(self) -> float:
        """Numbers are stored less this, so that single precision is enough for a label far from 0."""
        return 0.0 if self.label.dtype == bool else float(self.label[self.pool].mean())

    def rows_to_predict(self, condition: Condition) -> np.ndarray:
        return self.scored_rows if condition == MAIN else self.test_rows

    def record(self, condition: Condition, trained_on: np.ndarray, predictions: np.ndarray) -> dict[str, str]:
        """What is kept of one refit's predictions for `rows_to_predict`. `trained_on` are places in the pool."""
        tested = len(self.test_rows)
        record = {"original": self.pack(predictions[:tested])}
        if condition == MAIN:
            is_unseen = ~np.isin(self.ranking_rows, self.pool[trained_on])
            record |= {"ranking": self.pack(predictions[tested:]), "unseen": pack(is_unseen)}
        return record

    def pack(self, predictions: np.ndarray) -> str:
        if self.label.dtype == bool:
            return pack(predictions == 1)
        if not np.isfinite(predictions).all():
            raise ValueError("The model's predictions are NaN or infinite.")
        return pack(predictions - self.centre)

    def check(self) -> None:
        tested = np.bincount(self.privileged[self.test_rows], minlength=2)
        for group, in_test, in_pool in zip(GROUPS, tested, self.pool_sizes, strict=True):
            if not in_test or in_pool * self.options.train_share < 1:
                raise StudyError(
                    f"the {group} group has {in_test:,} test rows and {in_pool:,} others, too few for a test row and "
                    "a row in each training set. Use more data, or a wider group."
                )

    def share_of(self, condition: Condition) -> float:
        """In a lopsided condition, the larger share."""
        return condition[1] if condition[0] == CURVE else self.options.train_share

    def training_rows(self, condition: Condition, seed: int) -> np.ndarray:
        """Places in the pool. Whole clusters are drawn, and a seed's smaller sets lie within its larger ones.

        Only the groups' sizes are held fixed: the label's share varies, as it would in a fresh sample.
        """
        (name, share), shares = condition, np.full(2, self.share_of(condition))
        if name in LOPSIDED:
            shares[1 - LOPSIDED.index(name)] = share
        groups, places = _line_up_pool(self, seed)
        return np.flatnonzero(places < shares[groups])

    @cached_property
    def curve(self) -> dict[float, Condition]:
        """The shares that are large enough to train on. The main refits serve as one of them."""
        label, main = self.label[self.pool], self.options.train_share
        scarcest = min(*self.pool_sizes, *(np.bincount(label, minlength=2) if label.dtype == bool else ()))
        least = _FEWEST_TRAINING_ROWS / min(len(self.pool), 5 * max(scarcest, 1))
        if self.clusters is not None:
            least = max(least, _FEWEST_TRAINING_CLUSTERS / len(np.unique(self.clusters[self.pool])))
        shares = [share for share in curve_shares(self.options) if share >= least]
        if len(shares) < FEWEST_SIZES:
            return {}
        return {share: MAIN if share == main else (CURVE, share) for share in shares}

    @cached_property
    def lopsided(self) -> list[Condition]:
        """By the group that has the larger share. The other has the curve's share nearest to a quarter of it."""
        main = self.options.train_share
        smaller = [share for share in self.curve if share < main]
        if not smaller:
            return []
        share = min(smaller, key=lambda share: abs(np.log(4 * share / main)))
        return [(name, share) for name in LOPSIDED]

    @property
    def for_curves(self) -> list[Condition]:
        return [condition for condition in [*self.curve.values(), *self.lopsided] if condition != MAIN]


@lru_cache(maxsize=1)  # A seed's refits come one after another.
def _line_up_pool(design: Design, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """For each row of the pool: its group, and its place in this seed's line."""
    groups = design.privileged[design.pool].astype(int)
    clusters = None if design.clusters is None else np.unique(design.clusters[design.pool], return_inverse=True)[1]
    return groups, line_up(groups, clusters, stream(seed, "training set"))


def curve_shares(options: Decompose) -> list[float]:
    return sorted({*options.curve_shares, options.train_share}) if options.curve_shares else []
