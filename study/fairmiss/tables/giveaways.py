"""Features that nearly give the label away, as one that was recorded after the outcome does."""

import numpy as np
from scipy.special import bdtrc

from fairmiss.streams import stream
from fairmiss.tables.coding import Column

#: The balanced accuracy of one column alone, past which it is named.
NEARLY_CERTAIN = 0.88
_MOST_ROWS, _FEWEST_OF_A_CLASS = 10_000, 10
# A side that settles the label is named if it has this share of the rows, and luck would do it this seldom.
_LEAST_SHARE, _BY_LUCK = 0.05, 1e-12


def sample_rows(rows: int) -> np.ndarray | slice:
    return stream(0, "giveaways").choice(rows, _MOST_ROWS, replace=False) if rows > _MOST_ROWS else slice(None)


def find_giveaways(features: list[Column], favorable: np.ndarray) -> dict[str, str]:
    """A sentence for each such feature, by its name."""
    rows, found = sample_rows(len(favorable)), {}
    label = favorable[rows]
    if min(label.sum(), (~label).sum()) < _FEWEST_OF_A_CLASS:
        return {}
    for column in features:
        values, name = column.values[rows], column.name
        is_hole = np.isnan(values)
        sides = {f'"{name}" is missing': is_hole, f'"{name}" has a value': ~is_hole}
        if len(distinct := np.unique(values[~is_hole])) == 2:
            spelt = [column.levels[int(value)] if column.levels else f"{value:g}" for value in distinct]
            sides |= {f'"{name}" is {text}': values == value for text, value in zip(spelt, distinct, strict=True)}
        if (score := accuracy_alone(is_hole.astype(float), True, label)) >= NEARLY_CERTAIN:
            found[name] = f'Whether "{name}" is missing nearly gives the label away (balanced accuracy {score:.2f}).'
        elif (score := accuracy_alone(values, column.levels is not None, label)) >= NEARLY_CERTAIN:
            found[name] = f'"{name}" alone nearly gives the label away (balanced accuracy {score:.2f}).'
        elif settled := [text for text, side in sides.items() if _settles_the_label(side, label)]:
            side = sides[settled[0]]
            found[name] = (
                f"Where {settled[0]} ({side.mean():.0%} of the rows), {label[side].mean():.0%} have the favourable "
                f"label, against {label[~side].mean():.0%} elsewhere."
            )
    return found


def accuracy_alone(values: np.ndarray, is_categorical: bool, favorable: np.ndarray) -> float:
    """The balanced accuracy of the best threshold on a number, or of each level's vote among its other rows."""
    positives, negatives = favorable.sum(), (~favorable).sum()
    distinct, codes = np.unique(values, return_inverse=True)
    good, bad = (np.bincount(codes[side], minlength=len(distinct)) for side in (favorable, ~favorable))
    if is_categorical:
        hits = good[(good - 1) / positives > bad / negatives].sum() / positives
        return float(hits + bad[(bad - 1) / negatives > good / positives].sum() / negatives) / 2
    leads, is_hole = good / positives - bad / negatives, np.isnan(distinct)
    below, in_holes = np.cumsum(leads[~is_hole]), leads[is_hole].sum()
    # The holes go to whichever side suits them.
    return float(0.5 + np.abs([*below, *(below + in_holes), 0]).max() / 2)


def _settles_the_label(side: np.ndarray, favorable: np.ndarray) -> bool:
    """Its rows all have one label, or nearly all have the label that few of the others have."""
    if not _LEAST_SHARE <= side.mean() < 1:
        return False
    agrees = favorable == (favorable[side].mean() > 0.5)
    inside, outside = agrees[side].mean(), agrees[~side].mean()
    is_striking = inside == 1 or (inside >= NEARLY_CERTAIN and outside < 0.5)
    return bool(is_striking and bdtrc(agrees[side].sum() - 1, side.sum(), agrees.mean()) < _BY_LUCK)
