"""The report of a search, and its summary for the terminal."""

from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from rich import box
from rich.console import Console
from rich.table import Table

from fairmiss_analysis.cubes import attribute
from fairmiss_analysis.ensembles import guiding, layouts
from fairmiss_analysis.ensembles.claims import findings, levels_by_ensemble
from fairmiss_analysis.ensembles.estimates import checked
from fairmiss_analysis.ensembles.guiding import GOALS, datasets_by_quadrant, guidance
from fairmiss_analysis.ensembles.scaling import describe_setups, scaled, scaled_means
from fairmiss_analysis.ensembles.wording import cautions, describe_setup, finding_sentences, lacks_scores
from fairmiss_analysis.inference import INFERENCES
from fairmiss_analysis.reporting.folder import ReportFolder
from fairmiss_analysis.reporting.formatting import counted, with_interval


def write_report(results: xr.Dataset, folder: Path) -> Path:
    from fairmiss_analysis.ensembles.figures import findings_figure, guidance_figure
    from fairmiss_analysis.reporting.style import paper_style

    out, claims, means = ReportFolder(folder), findings(checked(results)), scaled_means(results)
    rankings = {inference: guidance(results, inference) for inference in INFERENCES}
    quadrants = datasets_by_quadrant(results)
    shown = _write_tables(out, results, claims, means, rankings)
    with paper_style():
        figures = {
            "guidance": out.figure("ensembles_guidance", guidance_figure(rankings["population"], quadrants)),
            "findings": out.figure("ensembles_findings", findings_figure(claims)),
        }
    names = results["dataset"].values.tolist()
    return out.page(
        "ensembles.html",
        "ensembles/page.html",
        findings=finding_sentences(claims),
        cautions=cautions(results),
        title=results.attrs.get("title", "search"),
        sizes=results.sizes,
        figures=figures,
        tables=shown,
        goals=GOALS,
        measure_names=layouts.SCALED,
        datasets={name: facts for name, facts in attribute(results, "datasets").items() if name in names},
        stored={name: attribute(results, name) for name in ("failures", "warnings", "versions")},
        options=results.attrs["search"],
        data=_page_data(results, rankings, quadrants),
    )


def _write_tables(
    out: ReportFolder, results: xr.Dataset, claims: pd.DataFrame, means: pd.DataFrame, rankings: dict[str, pd.DataFrame]
) -> dict[str, Any]:
    """Write them all, and return those that the page shows."""
    levels = levels_by_ensemble(results)
    shown: dict[str, Any] = {
        "findings": layouts.findings_table(claims),
        "levels": layouts.findings_table(levels)
        .drop(columns=["finding", "contrast"])
        .rename(columns={"claim": "ensemble"}),
        "winners": layouts.winners_table(results),
        "candidates": layouts.candidates_table(results),
        "scaled": {measure: layouts.stage_table(means, measure) for measure in layouts.SCALED},
    }
    ranking = pd.concat([table.assign(inference=inference) for inference, table in rankings.items()])
    by_setup = scaled(results)
    out.table("ensembles_findings", claims, "The three findings, in scaled units.", shown["findings"])
    out.table("ensembles_guidance", ranking, "The best set-ups.", layouts.guidance_table(rankings["population"]))
    out.table("ensembles_fairer_level", levels, "Fairness: estimator level minus ensemble level.", shown["levels"])
    out.table("ensembles_winners", shown["winners"], "The datasets, and the best mitigator of each stage.")
    out.table("ensembles_candidates", shown["candidates"], "The candidates of step 1.")
    out.table("ensembles_scaled", by_setup, "Scaled values on each dataset.", layouts.dataset_table(by_setup))
    for statistic, rows in means.groupby("statistic"):
        caption = f"Scaled {statistic}, averaged over datasets."
        out.table(f"ensembles_{statistic}", rows, caption, layouts.measure_table(rows))
    for measure, table in shown["scaled"].items():
        out.table(f"ensembles_{measure}", table, f"Scaled level (volatility) of {layouts.SCALED[measure]}.")
    return shown


def _page_data(
    results: xr.Dataset, rankings: dict[str, pd.DataFrame], quadrants: dict[tuple[str, str], list[str]]
) -> dict[str, Any]:
    setups = {row.Index: row for row in describe_setups(results).itertuples()}
    mitigators, snippets = (results[name].transpose("dataset", ...).to_pandas() for name in ("mitigator", "snippet"))
    averages = layouts.mean_levels(results, quadrants)
    data: dict[str, Any] = {
        " ".join(key): {"datasets": names, "setups": {}, "rankings": {kind: {} for kind in rankings}}
        for key, names in quadrants.items()
    }
    for inference, ranking in rankings.items():
        for (size, disparity, goal), rows in ranking.groupby(["size", "disparity", "goal"]):
            quadrant = data[f"{size} {disparity}"]
            quadrant["rankings"][inference][goal] = [
                {
                    "setup": row.setup,
                    "tied": row.tied,
                    "scaled": with_interval(row.estimate, row.ci_low, row.ci_high),
                    "raw": with_interval(row.raw, row.raw_ci_low, row.raw_ci_high),
                }
                for row in rows.itertuples()
            ]
            for row in rows.itertuples():
                quadrant["setups"][row.setup] = {
                    "words": describe_setup(setups[row.setup]),
                    "lacksScores": lacks_scores(setups[row.setup], snippets.at[row.example, row.setup]),
                    "topThird": row.n_top_third,
                    "example": row.example,
                    "snippet": snippets.at[row.example, row.setup],
                    "mitigators": [mitigators.at[name, row.setup] for name in quadrant["datasets"]],
                    "levels": averages[size, disparity][row.setup],
                }
    return {
        "quadrants": data,
        "units": {name: layouts.unit_of(goal) for name, goal in GOALS.items()},
        "largeRows": guiding.LARGE_ROWS,
        "veryUnfair": guiding.VERY_UNFAIR,
        "best": guiding.BEST,
        "few": guiding.FEW_DATASETS,
    }


def print_summary(results: xr.Dataset) -> None:
    """The winners of step 1, each quadrant's first choice for each goal, and the findings."""
    console, ranking = Console(markup=False, highlight=False, emoji=False), guidance(results)
    winners = layouts.winners_table(results).drop(columns=["rows", "label disparate impact", "quadrant"])
    console.print(_table(winners))
    for (size, disparity), names in list(datasets_by_quadrant(results).items())[:-1]:
        rows = ranking[(ranking["size"] == size) & (ranking["disparity"] == disparity)]
        if len(rows):
            console.print(f"\n{size.capitalize()}, {disparity} data ({counted(len(names), 'dataset')})", style="bold")
            console.print(_table(layouts.first_choices(rows)))
    console.print()
    for sentence in finding_sentences(findings(results)):
        console.print(sentence)
    for line in cautions(results):
        console.print(line, style="yellow")


def _table(frame: pd.DataFrame) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name in frame.columns:
        table.add_column(name, overflow="fold")
    for row in frame.astype(str).to_numpy():
        table.add_row(*row)
    return table
