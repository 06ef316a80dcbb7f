"""From learning curves to advice: how many more rows, of which group, would bring the gap under a target."""

from typing import NamedTuple

import numpy as np

from fairmiss.cube.metrics import GROUPS
from fairmiss.decomposition.curves import FLAT, LOOSE, MISFIT, PINNED, PowerLaw, fit_curve, possible_starts
from fairmiss.decomposition.estimates import Estimate, summarise_draws
from fairmiss.decomposition.wording import about, with_interval
from fairmiss.streams import stream

#: Whose rows are added. "both" keeps the present mix.
PLANS = [*GROUPS, "both"]
_BOTH = 2
_WHOSE = [*(f"{group} rows" for group in GROUPS), "rows in the present mix of groups"]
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
    #: By multiple and side. NaN below the sizes that the law was fitted to.
    fitted_loss: np.ndarray
    #: By group: the part of what it learns that comes from its own rows.
    own_rows: np.ndarray
    #: By plan. Infinite where no number would do.
    rows_needed: np.ndarray
    #: By plan: the change in the gap if those rows were twice as many.
    doubling: np.ndarray
    advice: str

    def narrowing(self, worse: int) -> tuple[int, np.ndarray]:
        """The plan whose rows to double, and how much that would lower this group's excess, with an interval."""
        narrowed = self.doubling[:, [0, 2, 3]] if worse else -self.doubling[:, [0, 3, 2]]
        # Own rows are fewer, so they are preferred where they do nearly as much.
        plan = worse if narrowed[worse, 0] >= 0.9 * narrowed[_BOTH, 0] else _BOTH
        return plan, narrowed[plan]


def look_ahead(
    shares: np.ndarray, losses: Estimate, lopsided: tuple[int, int] | None, pool_sizes: np.ndarray, target: float
) -> Outlook:
    """`losses` is by condition and group: first the curve's `shares`, then any lopsided conditions.

    `lopsided` gives the places in `shares` of those conditions' smaller and larger share.
    """
    draws, sizes = losses.draws(_DRAWS, stream(0, "curves")), len(shares)
    # Sizes are in pools, so that the present data have size 1.
    laws, fits, smallest = zip(
        *(fit_curve(shares, losses[:sizes, g], draws[:, :sizes, g]) for g in (0, 1)), strict=True
    )
    multiples = np.array(MULTIPLES)
    fitted = [
        np.where(multiples < 0.8 * least, np.nan, law(multiples)) for law, least in zip(laws, smallest, strict=True)
    ]
    in_rows = [[law.alpha * rows**law.beta, law.beta, law.delta] for law, rows in zip(laws, pool_sizes, strict=True)]

    own = np.full((_DRAWS + 1, 2), np.nan)
    if lopsided:
        own = np.column_stack([_own_part(shares, draws[..., g], lopsided, laws[g].beta, g) for g in (0, 1)])
    # For each plan: how much of each group's learning it feeds.
    feeds = [(own[:, 0], 1 - own[:, 1]), (1 - own[:, 0], own[:, 1]), (np.ones(_DRAWS + 1),) * 2]
    present, have = _gaps(laws, feeds[_BOTH], np.zeros(1)), np.array([*pool_sizes, pool_sizes.sum()])
    fitted_loss = summarise_draws(np.stack([*fitted, fitted[0] - fitted[1]], axis=-1))
    fitted_loss[multiples < shares[possible_starts(shares)[-1]], :, 1:] = (
        np.nan
    )  # Some of the draws never saw such sizes.
    outlook = Outlook(
        list(fits),
        summarise_draws(np.moveaxis(np.array(in_rows), -1, 0)),
        fitted_loss,
        summarise_draws(own),
        summarise_draws(np.column_stack([_pools_needed(laws, feed, target) for feed in feeds]) * have),
        summarise_draws(np.hstack([_gaps(laws, feed, np.ones(1)) - present for feed in feeds])),
        advice="",
    )
    if MISFIT in fits:
        advice = f"Cannot tell how many rows would bring the gap under {target:.3g}: the losses follow no power law."
        unknown = np.full_like(outlook.doubling, np.nan)
        return outlook._replace(rows_needed=unknown, doubling=unknown, advice=advice)
    return outlook._replace(advice=_advise(outlook, present[:, 0], have, target))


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


def _gaps(laws: tuple[PowerLaw, ...], feeds: tuple[np.ndarray, ...], added: np.ndarray) -> np.ndarray:
    """By draw, the gap after adding each of these multiples of the present rows."""
    unprivileged, privileged = (law(1 + feed[:, None] * added) for law, feed in zip(laws, feeds, strict=True))
    return unprivileged - privileged


def _pools_needed(laws: tuple[PowerLaw, ...], feeds: tuple[np.ndarray, ...], target: float) -> np.ndarray:
    """For each draw, the least multiple of the present rows to add. A gap that changes sign has met the target."""
    gaps = _gaps(laws, feeds, _ADDED)
    is_met = gaps * np.sign(gaps[:, :1]) <= target
    needed = np.where(is_met.any(axis=1), _ADDED[is_met.argmax(axis=1)], np.inf)
    return np.where(np.isnan(feeds[0]), np.nan, needed)


def _advise(outlook: Outlook, present: np.ndarray, have: np.ndarray, target: float) -> str:
    """`present` are draws of the gap with the whole pool, and `have` the present rows by plan."""
    worse = int(present[0] < 0)
    gap, _, low, high = summarise_draws(-present if worse else present)
    opening = f"With the whole pool, the curves put the {GROUPS[worse]} loss higher by {with_interval(gap, low, high)}."
    if -target <= low and high <= target:
        return f"{opening} No more rows are needed to bring it under {target:.3g}."
    sentences = [opening, _how_many(outlook, worse, low > 0, have, f"bring it under {target:.3g}")]
    # The test rows' luck moves a whole curve up or down, so this can be known where the rows needed cannot.
    plan, narrowed = outlook.narrowing(worse)
    if low > 0 and narrowed[1] > 0:
        sentences.append(f"Doubling the {_WHOSE[plan]} ({have[plan]:,}) would lower it by {with_interval(*narrowed)}.")
    if LOOSE in outlook.curve_fit:
        sentences.append("The data do not pin the power law down, so read this as rough.")
    return " ".join(sentences)


def _how_many(outlook: Outlook, worse: int, is_established: bool, have: np.ndarray, goal: str) -> str:
    # Rows of the group that fares better could close the gap only by accident, so that plan is never advised.
    needed = {plan: outlook.rows_needed[plan] for plan in (worse, _BOTH) if not np.isnan(outlook.rows_needed[plan, 0])}
    plan = min(needed, key=lambda plan: tuple(needed[plan][[3, 0, 2]]))
    (estimate, _, low, high), least = needed[plan], min(each[2] for each in needed.values())
    is_far = bool(estimate > _FURTHEST_CHECKED * have[plan])
    is_supported = high < np.inf or (outlook.curve_fit[worse] == PINNED and not is_far)
    if is_established and is_supported and 0 < estimate < np.inf:
        upper = about(high) + ", since part of the gap may last" * bool(np.isinf(high))
        far = f" That is over {_FURTHEST_CHECKED} times the present rows, far from any size measured."
        return (
            f"About {about(estimate)} more {_WHOSE[plan]} would {goal} (95% interval {about(low)} to {upper})."
            + far * is_far
        )
    if not least or not is_established:
        enough = f" At most {about(high)} more {_WHOSE[plan]} would." if 0 < high < np.inf else ""
        return f"Cannot tell whether more rows are needed to {goal}.{enough}"
    if np.isinf(least):
        reason = ": neither group's loss is seen to fall with more rows" * (outlook.curve_fit == [FLAT, FLAT])
        return f"No number of rows would {goal}{reason}."
    return f"It would take at least {about(least)} more rows to {goal}, if any number would."
