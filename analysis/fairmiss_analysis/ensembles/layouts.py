"""The search's tables, laid out for a reader."""

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.ensembles.estimates import COSTS, raw_estimates
from fairmiss_analysis.ensembles.guiding import BEST, Goal, label_fairness, quadrant_of
from fairmiss_analysis.reporting.formatting import ABSENT, fixed, with_interval

SCALED = {"fairness": "symmetric disparate impact", "f1": "F1", "seconds": "seconds a fit", "megabytes": "MB a fit"}
_STAGES = {"none": "no mitigator", "pre": "pre", "in": "in", "post": "post"}
_SHORT = {"fairness": "symmetric DI", "f1": "F1", "balanced_accuracy": "balanced accuracy"}
_SHORT |= {"seconds": "seconds", "megabytes": "MB"}


def unit_of(goal: Goal) -> str:
    return f"{'SD of ' * (goal.statistic == 'volatility')}{SCALED[goal.measure]}"


def findings_table(claims: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "finding": row.finding,
            "claim": row.claim,
            "contrast": row.contrast,
            "scaled": with_interval(row.estimate, row.ci_low, row.ci_high),
            "unscaled": with_interval(row.raw, row.raw_ci_low, row.raw_ci_high)
            + " times" * (row.measure in COSTS and not np.isnan(row.raw)),
            "datasets that agree": f"{row.n_agreeing} of {row.n_datasets}",
            "verdict": row.verdict,
        }
        for row in claims.itertuples()
    ]
    return pd.DataFrame(rows)


def winners_table(results: xr.Dataset) -> pd.DataFrame:
    facts = {
        "rows": results["rows"].to_series(),
        "label disparate impact": label_fairness(results),
        "quadrant": quadrant_of(results).agg(", ".join, axis=1),
    }
    winners = results["winner"].transpose("dataset", ...).to_pandas().replace("", "none")
    verdicts = results["candidate_verdict"].to_series().to_dict()
    for stage in winners:
        marks = [" †" * verdicts.get(pair, "").startswith("winner, ") for pair in winners[stage].items()]
        winners[stage] += marks
    return pd.DataFrame(facts).join(winners).reset_index()


def candidates_table(results: xr.Dataset) -> pd.DataFrame:
    names = ("precision", "f1", "recall")
    means = {name: results[f"candidate_{name}"].to_series().groupby(["dataset", "candidate"]).mean() for name in names}
    counts = results["candidate_confusion"].sum("seed")
    rates = (counts.sel(outcome=["tp", "fp"]).sum("outcome") / counts.sum("outcome")).to_series().unstack("group")
    means = {"disparate_impact": rates["unprivileged"] / rates["privileged"]} | means
    table = results["candidate_verdict"].to_dataframe("verdict").rename(columns={"candidate_stage": "stage"})
    return table.assign(**means).reset_index()[["dataset", "stage", "candidate", *means, "verdict"]]


def stage_table(means: pd.DataFrame, measure: str) -> pd.DataFrame:
    """The source's layout: level (volatility), with a row for each ensemble and level and a column for each stage."""
    rows = means[means["measure"] == measure]
    levels, volatilities = (rows[rows["statistic"] == each].set_index("setup") for each in ("level", "volatility"))
    most = int(levels["n_datasets"].max())
    cells: dict[tuple[str, str], dict[str, str]] = {}
    for row in levels.itertuples():
        text = f"{fixed(row.estimate, 2)} ({fixed(volatilities.at[row.Index, 'estimate'], 2)})"
        text += f" [{row.n_datasets}]" * (row.n_datasets < most)
        place = row.architecture, "estimator" if row.level == "none" else row.level
        cells.setdefault(place, {})[_STAGES[row.stage]] = text if row.n_datasets else ABSENT
    table = pd.DataFrame(list(cells.values()), pd.MultiIndex.from_tuples(cells, names=["ensemble", "level"]))
    return table[[stage for stage in _STAGES.values() if stage in table]].fillna("").reset_index()


def measure_table(means: pd.DataFrame) -> pd.DataFrame:
    """One statistic, with a row for each set-up and a column, with its interval, for each measure."""
    by_measure = {measure: rows.set_index("setup") for measure, rows in means.groupby("measure")}
    columns = {
        f"{measure}{suffix}": by_measure[measure][name]
        for measure in SCALED
        for suffix, name in (("", "estimate"), ("_low", "ci_low"), ("_high", "ci_high"))
    }
    return pd.DataFrame(columns).assign(datasets=by_measure["f1"]["n_datasets"]).reset_index()


def dataset_table(by_setup: pd.DataFrame) -> pd.DataFrame:
    rows = by_setup[by_setup["measure"].isin(SCALED)]
    wide = rows.set_index(["dataset", "setup", "measure", "statistic"])["scaled"].unstack([-2, -1], sort=False)
    return wide.set_axis([" ".join(pair) for pair in wide.columns], axis=1).reset_index()


def guidance_table(ranking: pd.DataFrame) -> pd.DataFrame:
    best = ranking[(ranking["rank"] <= BEST) & (ranking["size"] != "any")]
    return best[["size", "disparity", "goal", "rank", "setup", "estimate", "ci_low", "ci_high", "tied", "n_datasets"]]


def first_choices(ranking: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {
            "goal": goal,
            "first choice": first.setup,
            "value (95% interval)": with_interval(first.raw, first.raw_ci_low, first.raw_ci_high),
            "ties": int(ranked["tied"].sum()),
        }
        for goal, ranked in ranking.groupby("goal", sort=False)
        for first in ranked.head(1).itertuples()
    ]
    return pd.DataFrame(rows)


def mean_levels(
    results: xr.Dataset, quadrants: dict[tuple[str, str], list[str]]
) -> dict[tuple[str, str], dict[str, str]]:
    """By quadrant and set-up, the unscaled means as a line of text."""
    levels = raw_estimates(results)["value"].sel(statistic="level", measure=list(_SHORT)).to_series()
    lines = {}
    for key, names in quadrants.items():
        means = levels[levels.index.isin(names, "dataset")].groupby(["setup", "measure"]).mean().unstack()
        lines[key] = {
            setup: " · ".join(f"{words} {row[measure]:.3g}" for measure, words in _SHORT.items())
            for setup, row in means.iterrows()
        }
    return lines
