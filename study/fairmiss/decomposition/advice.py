"""From learning curves to advice: how many more rows, of which group, would bring the gap under a target."""

from typing import NamedTuple

import numpy as np

from fairmiss.cube.metrics import GROUPS
from fairmiss.decomposition.curves import FLAT, LOOSE, MISFIT, PowerLaw, fit_power_law, judge_fit
from fairmiss.decomposition.estimates import Estimate, summarise_draws
from fairmiss.decomposition.wording import about
from fairmiss.streams import stream

#: Whose rows are added. "both" keeps the present mix.
PLANS = [*GROUPS, "both"]
#: The sizes at which the fitted curves are stored, as multiples of the pool.
MULTIPLES = sorted({*np.geomspace(0.01, 100, 41).round(4).tolist(), 2.0, 4.0})
#: Further than this, the advice says that it reaches past what was checked.
_FURTHEST_CHECKED = 10
_DRAWS = 1000
#: Multiples of the present rows to try adding. What a million times as many would not do, no number is said to.
_ADDED = np.concatenate([[0], np.geomspace(0.01, 100, 200), np.geomspace(110, 1e6, 60)])


class Outlook(NamedTuple):
    """Named as they are stored. Arrays end in the four statistics of `Estimate.summary`."""

    #: By group.
    curve_fit: list[str]
    #: By group and parameter.
    power_law: np.ndarray
    #: By multiple and side.
    fitted_loss: np.ndarray
    #: By group: the part of what it learns that comes from its own rows.
    own_rows: np.ndarray
    #: By plan. Infinite where no number would do.
    rows_needed: np.ndarray
    advice: str


def look_ahead(
    shares: np.ndarray, losses: Estimate, lopsided: tuple[int, int] | None, pool_sizes: np.ndarray, target: float
) -> Outlook:
    """`losses` is by condition and group: first the curve's `shares`, then any lopsided conditions.

    `lopsided` gives the places in `shares` of those conditions' smaller and larger share.
    """
    draws, sizes = losses.draws(_DRAWS, stream(0, "curves")), len(shares)
    # Sizes are in pools, so that the present data have size 1.
    laws = [fit_power_law(shares, draws[:, :sizes, group]) for group in (0, 1)]
    fits = [judge_fit(shares, losses[:sizes, group], draws[:, :sizes, group], laws[group]) for group in (0, 1)]
    fitted = [law(MULTIPLES) for law in laws]
    in_rows = [[law.alpha * rows**law.beta, law.beta, law.delta] for law, rows in zip(laws, pool_sizes, strict=True)]

    own = np.full((_DRAWS + 1, 2), np.nan)
    if lopsided:
        own = np.column_stack([_own_part(shares, draws[..., g], lopsided, laws[g].beta, g) for g in (0, 1)])
    # For each plan: how much of each group's learning it feeds.
    feeds = [(own[:, 0], 1 - own[:, 1]), (1 - own[:, 0], own[:, 1]), (np.ones(_DRAWS + 1),) * 2]
    added = np.column_stack([_pools_needed(laws, feed, target) for feed in feeds])
    rows_needed = summarise_draws(added * [*pool_sizes, pool_sizes.sum()])
    present = summarise_draws((laws[0]([1]) - laws[1]([1]))[:, 0])
    return Outlook(
        fits,
        summarise_draws(np.moveaxis(np.array(in_rows), -1, 0)),
        summarise_draws(np.stack([*fitted, fitted[0] - fitted[1]], axis=-1)),
        summarise_draws(own),
        rows_needed,
        _advise(fits, present, rows_needed, pool_sizes, target),
    )


def _own_part(
    shares: np.ndarray, draws: np.ndarray, lopsided: tuple[int, int], beta: np.ndarray, group: int
) -> np.ndarray:
    """A group's loss is taken to follow its curve at the size `own * its share + (1 - own) * the other's share`.

    With a model for each group, `own` is 1. Where all rows teach the same, it is the group's part of the pool.
    """
    (small, large), growth = lopsided, shares[lopsided[1]] / shares[lopsided[0]]
    fall = (draws[:, small] - draws[:, large]).clip(1e-12)
    achieved = ((draws[:, [small]] - draws[:, len(shares) :]) / fall[:, None]).clip(0, 1)
    worth = (1 - achieved * (1 - growth ** -beta[:, None])) ** (-1 / beta[:, None]) - 1
    return (worth[:, group] + 1e-9) / (worth.sum(axis=1) + 2e-9)


def _pools_needed(laws: list[PowerLaw], feeds: tuple[np.ndarray, ...], target: float) -> np.ndarray:
    """For each draw, the least multiple of the present rows to add. A gap that changes sign has met the target."""
    losses = [law(1 + feed[:, None] * _ADDED) for law, feed in zip(laws, feeds, strict=True)]
    gaps = losses[0] - losses[1]
    is_met = gaps * np.sign(gaps[:, :1]) <= target
    needed = np.where(is_met.any(axis=1), _ADDED[is_met.argmax(axis=1)], np.inf)
    return np.where(np.isnan(feeds[0]), np.nan, needed)


def _advise(fits: list[str], present: np.ndarray, needed: np.ndarray, pool_sizes: np.ndarray, target: float) -> str:
    goal = f"the gap under {target:.3g}"
    if MISFIT in fits:
        return f"Cannot tell how many rows would bring {goal}: the losses do not follow a power law."
    # Rows of the group that fares better could close the gap only by accident, so that plan is never advised.
    (estimates, _, lows, highs), worse = needed.T, int(present[0] < 0)
    if -target <= present[2] and present[3] <= target:
        return f"No more rows are needed: the whole pool already brings {goal}."
    caution = " The data do not pin the power law down, so read this as rough." * (LOOSE in fits)
    plan = min([worse, 2], key=lambda plan: (np.isnan(highs[plan]), highs[plan], lows[plan]))
    whose = f"{PLANS[plan]} rows" if plan < 2 else "rows, in the present mix of groups,"
    if present[2] <= target and present[3] >= -target:
        enough = f" At most {about(highs[plan])} more {whose} would.{caution}" if 0 < highs[plan] < np.inf else ""
        return f"Cannot tell whether more rows are needed: the whole pool may already bring {goal}.{enough}"
    if not np.isfinite(lows[[worse, 2]]).any():
        reason = ": neither group's loss is seen to fall with more rows" * (fits == [FLAT, FLAT])
        return f"On these curves, no number of rows would bring {goal}{reason}.{caution}"
    if np.isinf(highs[plan]):
        least = np.nanmin(lows[[worse, 2]])
        if least > _FURTHEST_CHECKED * pool_sizes.sum():
            return (
                f"On these curves it would take at least {about(least)} more rows to bring {goal}, if any number would."
            )
        return f"Cannot tell how many rows would bring {goal}: at least {about(least)} more, and perhaps no number."
    have = [*pool_sizes, pool_sizes.sum()][plan]
    if highs[plan] > _FURTHEST_CHECKED * have:
        caution += f" The interval reaches past {_FURTHEST_CHECKED} times the present rows, far from any size measured."
    return (
        f"About {about(estimates[plan])} more {whose} would bring {goal} "
        f"(95% interval {about(lows[plan])} to {about(highs[plan])}; the pool has {have:,}).{caution}"
    )
