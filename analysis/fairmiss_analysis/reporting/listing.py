"""Which tables a grid's report has, and what is in each."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairmiss_analysis import auditing, groups
from fairmiss_analysis.bending import bends
from fairmiss_analysis.comparing import contrasts, ranking, tradeoff
from fairmiss_analysis.cubes import RATIOS, metric_and_baseline
from fairmiss_analysis.inference import INFERENCES, label_rows, tidy, with_intervals
from fairmiss_analysis.paired import estimate_costs, seed_intervals
from fairmiss_analysis.reporting.overview import Overview
from fairmiss_analysis.simulation import seeds_needed
from fairmiss_analysis.thresholds import crossings
from fairmiss_analysis.variation import NOT_VARIED, variance_shares

ESTIMATE = ["estimate", "ci_low", "ci_high"]
_POPULATION = "Intervals are for the population."


class Table(NamedTuple):
    name: str
    rows: pd.DataFrame
    caption: str
    #: Those that are set in LaTeX, each with its interval. One that starts with "=" is `estimate` by a better name.
    columns: str
    #: Only the rows with these labels are set, besides those of the dataset, model and test set in focus.
    only: dict[str, object] | None = None
    #: What is done to those rows before their columns are chosen.
    rearrange: Callable[[pd.DataFrame], pd.DataFrame] = pd.DataFrame


def list_tables(overview: Overview) -> Iterator[Table]:
    yield from _of_changes(overview)
    yield from _of_choices(overview)
    yield from _of_groups(overview)
    cube, metric, noun = overview.cube, overview.metric, _noun(overview)
    caption = f"Shares of the variance of the {noun}. {_POPULATION}"
    yield Table("variance", variance_shares(cube, metric), caption, "source =share note", None, _varied)
    table = baselines(overview)
    caption = f"With no holes added, on the {overview.test} test rows. {_POPULATION}"
    yield Table("baselines", table, caption, f"dataset model imputer accuracy majority_class {metric}")
    if overview.rates:
        caption = f"Seeds needed for a Monte Carlo error of 0.005 in the change in the {noun}."
        columns = "mechanism imputer =seeds std_dev note"
        yield Table("seeds", seeds_needed(cube, metric), caption, columns, {"rate": overview.rates[-1]})
        caption = "The share of each group's eligible training values that were blanked, with Monte Carlo intervals."
        yield Table("realised_rates", realised_rates(overview), caption, "mechanism rate unprivileged privileged")


def _noun(overview: Overview) -> str:
    return "log " * (overview.metric in RATIOS) + overview.metric.replace("_", " ")


def _of_changes(overview: Overview) -> Iterator[Table]:
    cube, metric, noun = overview.cube, overview.metric, _noun(overview)
    headline: dict[str, object] = {"metric": metric, "inference": "population"}
    table = pd.concat(
        [overview.effects(each, kind) for each in overview.metrics for kind in INFERENCES], ignore_index=True
    )
    caption = (
        f"The change in the {noun}, regressed on mechanism and rate with errors clustered by seed. The mean change is "
        f"at the mean rate, and the slope is for a rise in rate of 1. {_POPULATION}"
    )
    yield Table("effects", table, caption, "imputer mechanism mean_change slope note", headline, _own_terms)
    pairs = table[(table["metric"] == metric) & table["term"].astype(str).str.contains(" vs ")]
    if len(pairs):
        caption = (
            f"Each mechanism's effect on the {noun} minus another's, with no correction for their number. {_POPULATION}"
        )
        yield Table("mechanisms", pairs, caption, "imputer mechanism mean_change slope note", headline, _side_by_side)
    caption = f"The change in the {noun} from its baseline with no holes added. {_POPULATION}"
    columns = "mechanism rate imputer baseline =change note"
    yield Table("costs", pd.concat(_every_cost(overview), ignore_index=True), caption, columns, headline)
    if len(overview.rates) > 2:
        caption = f"How far the change in the {noun} lies from a straight line in the rate. {_POPULATION}"
        yield Table("bends", bends(cube, metric), caption, "mechanism imputer rate =distance bends note")
    if overview.rates:
        caption = f"The rate at which disparate impact crosses 0.8. {_POPULATION}"
        yield Table("crossings", crossings(cube), caption, "mechanism imputer starts answer =crossing")
    if overview.can_audit:
        highest: dict[str, object] = {"rate": max(overview.labels("rate"))}
        caption = (
            f"Mismeasurement of the {noun} (complete cases minus all rows), and harm (all rows minus the baseline). "
            f"{_POPULATION}"
        )
        table = auditing.mismeasurement(cube, metric)
        yield Table("mismeasurement", table, caption, "mechanism imputer =mismeasurement harm note", highest)
        caption = (
            "Of the fits that fail the four-fifths rule on all rows, the share that pass on complete cases. "
            f"{_POPULATION}"
        )
        columns = "mechanism imputer n_failing n_passed =share"
        yield Table("false_passes", auditing.false_passes(cube), caption, columns, highest)


def _of_choices(overview: Overview) -> Iterator[Table]:
    cube, metric, noun = overview.cube, overview.metric, _noun(overview)
    for between, prefix in (("imputer", ""), ("model", "model_")):
        if cube.sizes[between] == 1:
            continue
        only: dict[str, object] = {"imputer": overview.focus["imputer"]} if between == "model" else {}
        measure = f"the size of the {noun}, averaged over the rates"
        caption = f"Paired differences between {between}s in {measure}, with Holm's p-values. {_POPULATION}"
        columns = f"mechanism {between} versus =difference p_holm note"
        yield Table(f"{prefix}contrasts", contrasts(cube, metric, between), caption, columns, only)
        caption = f"The {between}s by {measure}. A rank is 1 plus the number that are clearly better. {_POPULATION}"
        columns = f"mechanism rank {between} =size note"
        yield Table(f"{prefix}ranking", ranking(cube, metric, between), caption, columns, only)
    if cube.sizes["imputer"] > 1:
        caption = f"The size of the {noun} (gap) and the accuracy (score), averaged over the rates. {_POPULATION}"
        yield Table("tradeoff", tradeoff(cube, metric), caption, "mechanism imputer gap score frontier dominated_by")


def _of_groups(overview: Overview) -> Iterator[Table]:
    cube, highest = overview.cube, max(overview.labels("rate"))
    change = "change" * bool(overview.rates)
    caption = f"Each group's selection rate. {_POPULATION}"
    only = {"imputer": overview.focus["imputer"], "rate": highest}
    yield Table("groups", groups.group_rates(cube), caption, f"mechanism group =selection_rate {change}", only)
    if "level_confusion" in cube:
        caption = f"Each level's selection rate. A small one has under {groups.FEW_ROWS} test rows. {_POPULATION}"
        only = only | {"mechanism": overview.focus["mechanism"]}
        columns = f"level rows =selection_rate {change} small worst"
        yield Table("levels", groups.level_rates(overview.headline), caption, columns, only)
    if overview.rates and (names := [name for name in groups.IMPUTATION_ERRORS if name in cube]):
        table = pd.concat([groups.imputation_errors(cube, name) for name in names], ignore_index=True)
        caption = f"Imputation error by group, and the unprivileged group's minus the other's. {_POPULATION}"
        only = {"mechanism": overview.focus["mechanism"], "rate": highest}
        yield Table(
            "imputation",
            table,
            caption,
            "imputer column error unprivileged privileged =difference",
            only,
            _name_errors,
        )


def _side_by_side(effects: pd.DataFrame) -> pd.DataFrame:
    """A row for each mechanism or contrast. Terms come in pairs: a mean change, then its slope."""
    means, slopes = effects.iloc[::2], effects.iloc[1::2]
    table = means[["imputer", "note"]].assign(
        mechanism=means["mechanism"].astype(str) + means["term"].astype(str).str.removeprefix("mean_change")
    )
    for name, rows in (("mean_change", means), ("slope", slopes)):
        if rows["estimate"].notna().any():
            table[[name, f"{name}_low", f"{name}_high"]] = rows[ESTIMATE].to_numpy()
    return table


def _own_terms(effects: pd.DataFrame) -> pd.DataFrame:
    return _side_by_side(effects[effects["term"].isin(["mean_change", "slope"])])


def _varied(shares: pd.DataFrame) -> pd.DataFrame:
    return shares[shares["note"] != NOT_VARIED]


def _name_errors(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(
        error=table["metric"].map(dict(zip(groups.IMPUTATION_ERRORS, ("RMS", "mean", "rate"), strict=True)))
    )


def baselines(overview: Overview) -> pd.DataFrame:
    table = overview.baselines
    table = table[table["imputers_differ"] | (table["imputer"] == overview.labels("imputer")[0])]
    gap = table[ESTIMATE].set_axis([overview.metric + end for end in ("", "_low", "_high")], axis=1)
    return (
        table[["dataset", "model"]]
        .assign(
            imputer=table["imputer"].where(table["imputers_differ"] | (len(overview.labels("imputer")) == 1), "any"),
            **table.filter(like="accuracy"),
            majority_class=table["majority"],
            **(np.exp(gap) if overview.metric in RATIOS else gap),
        )
        .sort_values(["dataset", "model"], kind="stable")
    )


def realised_rates(overview: Overview) -> pd.DataFrame:
    rates = overview.cube["realised_rate"].sel(rate=overview.rates).transpose("dataset", "mechanism", "rate", ...)
    columns = label_rows(rates, rates.dims[:3])
    for group in overview.labels("group") if overview.rates else ():
        found = seed_intervals(rates.sel(group=group), {}, "dataset")
        columns |= {group: found["estimate"], f"{group}_low": found["ci_low"], f"{group}_high": found["ci_high"]}
    return pd.DataFrame(columns)


def _every_cost(overview: Overview) -> Iterator[pd.DataFrame]:
    for metric in overview.metrics:
        values, baseline = metric_and_baseline(overview.cube, metric)
        (estimates, extras), labels = (
            estimate_costs(values.values, baseline.values),
            label_rows(values, values.dims[:-1]),
        )
        for inference in INFERENCES:
            yield tidy(labels, with_intervals(estimates, inference, overview.cube.attrs), metric, inference, **extras)
