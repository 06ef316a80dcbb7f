"""The findings, in plain sentences that claim only what the population's intervals support."""

from typing import Any

import numpy as np
import pandas as pd

from fairmiss_analysis.auditing import FOUR_FIFTHS, mismeasurement
from fairmiss_analysis.bending import bends
from fairmiss_analysis.comparing import contrasts
from fairmiss_analysis.cubes import RATIOS, is_mostly_constant, metric_and_baseline
from fairmiss_analysis.inference import ALPHA, with_intervals
from fairmiss_analysis.paired import NO_LOGARITHM, costs, over_cells
from fairmiss_analysis.reporting.formatting import fixed, listed, percent, signed
from fairmiss_analysis.reporting.overview import Overview, largest_clear, with_verdicts
from fairmiss_analysis.thresholds import CROSSES, crossings

_SETTING = ["dataset", "mechanism", "imputer", "model"]
#: By whether the gap is clearly on the side that the change points to, or on the other: before, and after.
_VERBS: dict[tuple[int, ...], str] = {(1, 1): "widens", (-1, -1): "narrows", (-1, 1): "reverses"}


def findings(overview: Overview) -> list[str]:
    with_holes = (
        [_change(overview), _accuracy(overview), _crossing(overview)] if overview.rates else [_no_holes(overview)]
    )
    return list(filter(None, [*with_holes, _imputers(overview), _audit(overview)]))


def _where(overview: Overview, row: Any, names: tuple[str, ...] = ("mechanism", "imputer", "model", "dataset")) -> str:
    """Like "under MAR, with the imputer drop on adult". What the grid does not vary goes without saying."""
    varied = [name for name in names if len(overview.labels(name)) > 1]
    methods = listed(f"the {name} {row[name]}" for name in ("imputer", "model") if name in varied)
    parts = [f"under {row['mechanism']}"] if "mechanism" in names and overview.rates else []
    parts += [f"with {methods}"] if methods else []
    return (" " if parts else "") + ", ".join(parts) + (f" on {row['dataset']}" if "dataset" in varied else "")


def _interval(row: Any, written: Any) -> str:
    return f"{written(row['estimate'])} (95% interval {written(row['ci_low'])} to {written(row['ci_high'])})"


def _no_holes(overview: Overview) -> str:
    rows = overview.baselines.dropna(subset="ci_low")
    opening = "This study adds no holes, so it has baselines alone."
    if rows.empty:
        return opening
    top = rows.loc[rows["estimate"].abs().idxmax()]
    farthest = ", which is the farthest from parity" * (len(rows) > 1)
    return f"{opening} The {overview.noun}{_where(overview, top)} is {_interval(top, overview.level)}{farthest}."


def _change(overview: Overview) -> str:
    changes = overview.changes[overview.changes["applies"]]
    if changes.empty:
        return "No fit with holes is applicable."
    untested = changes[changes["p_value"].isna()]
    # A ratio of 0 is the worst case of all, so that reason is never crowded out.
    reasons = sorted(untested["note"].value_counts().index, key=lambda note: note != NO_LOGARITHM)
    tested, why = len(changes) - len(untested), "; ".join(reasons[:2])
    if not tested:
        return f"No change in the {overview.noun} can be tested: {why}."
    rest = f" Another {len(untested)} cannot be tested: {why}." if len(untested) else ""
    if (top := largest_clear(changes)) is None:
        low, high = changes["ci_low"].min(), changes["ci_high"].max()
        reach = f"the intervals reach from {overview.change(low)} to {overview.change(high)}"
        if max(-low, high) > (np.log(100) if overview.metric in RATIOS else 1):
            reach = "some intervals are too wide to rule anything out"
        alone = (changes["p_value"] < ALPHA).sum()
        count = f"{tested} tested" + f"; {alone} would, without Holm's correction" * bool(alone)
        return (
            f"No change in the {overview.noun} stands clear of chance ({count}). That does not show that "
            f"there is none: {reach}.{rest}"
        )
    part = overview.headline.sel(top[_SETTING].to_dict()).sel(rate=overview.rates)
    aside = ", leaving aside those that could be chance" * bool(
        (changes["estimate"].abs() > abs(top["estimate"])).any()
    )
    return (
        f"Holes change the {overview.noun} beyond chance in {changes['clear'].sum()} of {tested} settings. The largest "
        f"change is{_where(overview, top)}{aside}: {_size(overview, part, top)}. "
        f"{_direction(overview, part, top)}{_rivals(overview, top)}{_doubts(overview, top)}{rest}"
    )


def _size(overview: Overview, part: Any, top: Any) -> str:
    """The mean change, or the cell means where it would mislead."""
    mean, cells = _interval(top, overview.change), costs(part, overview.metric).dropna(subset="estimate")
    is_whole = len(cells) == len(overview.rates)
    if is_whole and not bends(part, overview.metric)["bends"].item():
        rate = percent(round(float(np.mean(overview.rates)), 3), None)
        return f"{mean} at a {'mean ' * (len(overview.rates) > 1)}rate of {rate}"
    rows = cells.iloc[np.unique(np.linspace(0, len(cells) - 1, 5).round().astype(int))].to_dict("records")
    if is_whole:
        steps = listed(f"{overview.change(row['estimate'])} at {percent(row['rate'], None)}" for row in rows)
        return f"{steps}. The response bends, so a slope would mislead. The mean change is {mean}"
    # With a rate that has no fits, the regression's mean change may lie beyond the rates that do.
    return listed(f"{_interval(row, overview.change)} at {percent(row['rate'], None)}" for row in rows)


def _direction(overview: Overview, part: Any, top: Any) -> str:
    """Whether a gap widens or narrows depends on its sign, which must be clear too."""
    values, baseline = (
        each.values.reshape(len(overview.rates), -1) for each in metric_and_baseline(part, overview.metric)
    )
    # Both means are of the fits that the change rests on.
    is_paired = np.isfinite(values) & np.isfinite(baseline)
    before, after = (
        with_intervals(over_cells(np.where(is_paired, each, np.nan)[is_paired.any(axis=1)]), "population", part.attrs)
        for each in (baseline, values)
    )
    sides = tuple(
        int(np.sign(each.estimate * top["estimate"])) if abs(each.estimate) > each.margin else 0
        for each in (before, after)
    )
    verb = _VERBS.get(sides, "moves")
    start, end = (overview.level(float(each.estimate)) for each in (before, after))
    return f"That {verb} the gap, from {start} with no holes added to {'a mean of ' * (len(overview.rates) > 1)}{end}."


def _doubts(overview: Overview, row: Any) -> str:
    """What weakens a claim about this setting."""
    rates = overview.headline["selection_rate"].sel(row[_SETTING].to_dict()).sel(rate=overview.rates)
    is_constant = is_mostly_constant(rates.transpose("rate", "seed").values)
    where = listed(percent(rate, None) for rate in rates["rate"].values[is_constant])
    return f" That setting has {row['note']}." * row["note"].startswith("no value") + (
        f" At {where} it gives nearly every row one answer, so its gaps mean little there." * bool(where)
    )


def _rivals(overview: Overview, top: Any) -> str:
    """The mechanisms whose change in the same setting is clearly another."""
    table = overview.effects(overview.metric)
    table = with_verdicts(table[table["term"].str.startswith("mean_change vs ") & (table["test"] == overview.test)])
    table = table[(table[["dataset", "imputer", "model"]] == top[["dataset", "imputer", "model"]]).all(axis=1)]
    other = table["term"].str.removeprefix("mean_change vs ")
    is_first, is_second = table["mechanism"] == top["mechanism"], other == top["mechanism"]
    rivals = other.where(is_first, table["mechanism"])[is_first | is_second]
    if rivals.empty:
        return ""
    clear = rivals[table["clear"]]
    if clear.empty:
        return f" Paired tests there cannot tell the effect of {top['mechanism']} from that of any other mechanism."
    is_all = 1 < len(clear) == len(overview.labels("mechanism")) - 1
    others = "every other mechanism" if is_all else listed(clear, 5)
    return f" Paired tests there tell the effect of {top['mechanism']} apart from that of {others}."


def _accuracy(overview: Overview) -> str:
    table = overview.mean_changes("accuracy")
    falls = table[table["estimate"] < 0]
    if (top := largest_clear(falls)) is None:
        return "No fall in accuracy stands clear of chance." if table["p_value"].notna().any() else ""
    return (
        f"Accuracy falls beyond chance in {falls['clear'].sum()} of {table['p_value'].count()} settings, and most"
        f"{_where(overview, top)}: {_interval(top, signed)}."
    )


def _crossing(overview: Overview) -> str:
    """Only a pass that turns into a fail, at either end of the four-fifths rule."""
    tables = [
        crossings(overview.headline, threshold=threshold).query(f"answer == '{CROSSES}' and starts == '{side}'")
        for threshold, side in zip(FOUR_FIFTHS, ("above", "below"), strict=True)
    ]
    if (table := pd.concat(tables, ignore_index=True)).empty:
        return ""
    first = table.loc[table["estimate"].idxmin()]
    return (
        f"Disparate impact {'falls below' if first['starts'] == 'above' else 'rises above'} {first['threshold']:g} "
        f"within the rates tried{_where(overview, first)}, at a rate of {_interval(first, percent)}."
        + f" That is the earliest of {len(table)} crossings, with no correction for their number." * (len(table) > 1)
        + _doubts(overview, first)
    )


def _imputers(overview: Overview) -> str:
    table = contrasts(overview.headline, overview.metric, over=("mechanism", "rate"))
    table = with_verdicts(table[table["p_holm"].notna()])
    opening = "Averaged over the mechanisms and rates, " if overview.rates else "On the holes that the data came with, "
    if table.empty:
        return ""
    if (top := largest_clear(table)) is None:
        return f"{opening}no difference between imputers stands clear of chance ({len(table):,} tested)."
    better, worse = top[["imputer", "versus"]] if top["estimate"] < 0 else top[["versus", "imputer"]]
    low, high = sorted(abs(top[["ci_low", "ci_high"]]))
    lead = _interval({"estimate": abs(top["estimate"]), "ci_low": low, "ci_high": high}, fixed)
    where, clear = _where(overview, top, ("model", "dataset")), table["clear"].sum()
    return (
        f"{opening}the imputer {better} leaves a smaller gap than {worse}{where}, by {lead}"
        f"{' on the log scale' * (overview.metric in RATIOS)}."
        + (f" Of {len(table)} such comparisons, {clear} {'is' if clear == 1 else 'are'} clear." * (len(table) > 1))
    )


def _audit(overview: Overview) -> str:
    if not overview.can_audit:
        return ""
    highest = max(overview.labels("rate"))
    table = with_verdicts(mismeasurement(overview.cube.sel(rate=highest), overview.metric))
    if (top := largest_clear(table)) is None:
        return ""
    return (
        f"An audit on complete cases{f' at a rate of {percent(highest, None)}' * (highest > 0)} misreads the "
        f"{overview.noun} in {table['clear'].sum()} of {table['p_value'].count()} settings, and most"
        f"{_where(overview, top)}: by {_interval(top, overview.change)}."
    )
