"""One dataset's finished refits, read back as predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fairmiss.decomposition.design import MAIN, Condition, Design
from fairmiss.decomposition.packing import unpack
from fairmiss.decomposition.scoring import Refits, Scorer


@dataclass(frozen=True)
class Evidence:
    name: str
    design: Design
    seeds: list[int]
    #: Gives the record of a condition, an imputer, a model and a seed, or None if that refit did not finish.
    fetch: Callable[[Condition, str, str, int], dict[str, Any] | None]
    #: The record from `surveying.survey`, if it finished.
    survey: dict[str, Any] | None
    came_with_holes: bool = False

    @cached_property
    def scorer(self) -> Scorer:
        return self.scorer_for(self.seeds)

    @cached_property
    def clusters(self) -> list[tuple[str, np.ndarray]]:
        """Each cluster's words, and which of the design's scored rows are in it."""
        partitions = [(unpack(each["labels"]), each["words"]) for each in (self.survey or {}).get("partitions", [])]
        clusters = [(words, labels == number) for labels, each in partitions for number, words in enumerate(each)]
        return [(words, is_inside) for words, is_inside in clusters if is_inside.any()]

    def scorer_for(self, seeds: list[int]) -> Scorer:
        design, rows = self.design, self.design.test_rows
        truth = None if design.truth is None else design.truth[rows] - design.centre
        clusters = None if design.clusters is None else design.clusters[rows]
        return Scorer(self.label(rows), design.privileged[rows], seeds, truth, clusters)

    def label(self, rows: np.ndarray) -> np.ndarray:
        """On the scale of the stored predictions."""
        label = self.design.label[rows]
        return label if label.dtype == bool else label - self.design.centre

    def refits(
        self, condition: Condition, imputer: str, model: str, part: str = "original", seeds: list[int] | None = None
    ) -> Refits | None:
        """None if fewer than two finished, which show no variance."""
        seeds, predictions = seeds or self.seeds, None
        finished: list[int] = []
        for seed in seeds:
            if record := self.fetch(condition, imputer, model, seed):
                row = unpack(record[part])
                predictions = np.empty((len(seeds), len(row)), row.dtype) if predictions is None else predictions
                predictions[len(finished)] = row
                finished.append(seed)
        if predictions is None or len(finished) < 2:
            return None
        return Refits(finished, predictions[: len(finished)], self.design.share_of(condition))

    def ranking_losses(self, imputer: str, model: str) -> np.ndarray:
        """Each ranking row's mean loss over the refits that were not trained on it, or NaN if all were."""
        label = self.label(self.design.ranking_rows).astype(float)
        totals, counts = np.zeros((2, len(label)))
        for seed in self.seeds:
            if record := self.fetch(MAIN, imputer, model, seed):
                is_unseen = unpack(record["unseen"])
                totals += is_unseen * (unpack(record["ranking"]) - label) ** 2
                counts += is_unseen
        return totals / np.where(counts, counts, np.nan)
