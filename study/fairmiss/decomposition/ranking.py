"""Where the gap is widest. Rows of the pool rank the clusters and the test rows measure them.

Ranked and measured on the same rows, the first cluster would show a gap even where there is none.
"""

import numpy as np
import pandas as pd

from fairmiss.decomposition.evidence import Evidence
from fairmiss.decomposition.scoring import FEWEST_ROWS, Refits, members_of


def rank_clusters(evidence: Evidence, refits: Refits, ranking_losses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By cluster and measure: each side's loss in the test rows, and the rank, or NaN for too few rows."""
    design, scorer = evidence.design, evidence.scorer
    members = members_of(design.label[design.ranking_rows], design.privileged[design.ranking_rows])
    members &= ~np.isnan(ranking_losses)
    losses, widths = [], []
    for _, is_inside in evidence.clusters:
        in_test, in_pool = np.split(is_inside, [len(design.test_rows)])
        losses.append(scorer.loss(refits, in_test).with_gap().summary())
        width = [_width(*(ranking_losses[rows & in_pool] for rows in groups)) for groups in members]
        widths.append(np.where(np.isnan(losses[-1]).any(axis=(1, 2)), np.nan, width))
    return np.array(losses), pd.DataFrame(widths).rank(method="first", ascending=False).to_numpy()


def _width(unprivileged: np.ndarray, privileged: np.ndarray) -> float:
    """The size of the gap less its standard error, or the smallest clusters would come first by luck."""
    if min(len(unprivileged), len(privileged)) < FEWEST_ROWS:
        return np.nan
    error = np.sqrt(sum(each.var(ddof=1) / len(each) for each in (unprivileged, privileged)))
    return abs(unprivileged.mean() - privileged.mean()) - error
