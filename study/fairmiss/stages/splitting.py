"""Training and test rows, stratified by label and group, with each cluster on one side."""

import numpy as np

from fairmiss.spec.grid import Split
from fairmiss.streams import stream
from fairmiss.tables.dataset import Dataset


def seed_axis(seeds: list[int], split: Split) -> list[int]:
    """With folds, fold f of the shuffle with seed s is the entry `s * folds + f`."""
    folds = split.folds or 1
    return [seed * folds + fold for seed in seeds for fold in range(folds)]


def choose_test_rows(dataset: Dataset, split: Split, seed: int) -> np.ndarray:
    trial, fold = divmod(seed, split.folds or 1)
    places = line_up(2 * dataset.favorable + dataset.privileged, dataset.clusters, stream(trial, "split"))
    return (places * split.folds).astype(int) == fold if split.folds else places < split.test_size


def line_up(strata: np.ndarray, clusters: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
    """Each of four strata's rows in random order between 0 and 1, so that any stretch is a stratified sample."""
    clusters = np.arange(len(strata)) if clusters is None else clusters
    sizes = np.bincount(clusters)
    # A mixed cluster goes with its commonest stratum.
    cluster_strata = np.bincount(4 * clusters + strata, minlength=4 * len(sizes)).reshape(-1, 4).argmax(axis=1)
    order, places = random.permutation(len(sizes)), np.empty(len(sizes))
    for stratum, offset in enumerate(random.random(4)):
        members = order[cluster_strata[order] == stratum]
        places[members] = (np.cumsum(sizes[members]) - (1 - offset) * sizes[members]) / sizes[members].sum()
    return places[clusters]
