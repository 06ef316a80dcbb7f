"""A cap on a dataset's rows."""

from dataclasses import replace

import numpy as np

from fairmiss.errors import StudyError
from fairmiss.streams import stream
from fairmiss.tables.dataset import Dataset

_REASON = "over max_rows"


def capped(dataset: Dataset, most_rows: int | None) -> Dataset:
    """A random sample of whole clusters, the same in every run, with the count of rows brought up to date."""
    rows = len(dataset.values)
    if most_rows is None or rows <= most_rows:
        return dataset
    clusters = np.arange(rows) if dataset.clusters is None else dataset.clusters
    order = stream(0, "max_rows").permutation(clusters.max() + 1)
    is_kept = np.isin(clusters, order[np.cumsum(np.bincount(clusters)[order]) <= most_rows])
    sample = dataset.take(np.flatnonzero(is_kept))
    if any(each.all() or not each.any() for each in (sample.favorable, sample.privileged)):
        raise StudyError(f"a sample of {most_rows:,} rows lacks a class or a group. Allow more rows.")

    used = len(sample.values)
    counts = {_REASON: rows - used, "used": used, "incomplete": int(np.isnan(sample.values).any(axis=1).sum())}
    counts |= {"favorable": int(sample.favorable.sum()), "privileged": int(sample.privileged.sum())}
    account = dict(dataset.account)
    if "flow" in account:
        steps = [_step(_REASON, dataset.privileged[~is_kept]), _step("used", sample.privileged)]
        account["flow"] = account["flow"][:-1] + steps
    kept_clusters = None if dataset.clusters is None else np.unique(clusters[is_kept], return_inverse=True)[1]
    return replace(sample, clusters=kept_clusters, row_counts=dataset.row_counts | counts, account=account)


def _step(name: str, privileged: np.ndarray) -> dict[str, object]:
    return {"step": name, "unprivileged": int((~privileged).sum()), "privileged": int(privileged.sum()), "neither": 0}
