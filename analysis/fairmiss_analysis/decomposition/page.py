"""Writing `decomposition.html` with its figures and tables, and its summary for the terminal."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr
from markupsafe import Markup
from rich.console import Console

from fairmiss_analysis.cubes import CubeError
from fairmiss_analysis.decomposition import findings
from fairmiss_analysis.decomposition.tables import all_tables
from fairmiss_analysis.reporting.folder import ReportFolder

#: Past this many models of a dataset, only the tables have the others.
_MOST_DRAWN, _MOST_CLUSTERS_DRAWN, _MOST_PRINTED = 6, 10, 8
_NEEDED_DIMENSIONS = ("dataset", "imputer", "model", "measure", "term", "side", "statistic", "group")
_OURS = re.compile(
    r"decomposition_(terms|causes|noise_bounds|models|curves|power_laws|rows_needed|clusters|inflation|holes)(_\d+)*"
)
_TERMS_SHOWN = ["loss", "main_loss", "noise", "net_bias", "net_variance", "bias", "variance", "flips"]


def write_report(results: xr.Dataset, folder: Path) -> Path:
    results, out = _whole(results), ReportFolder(folder)
    tables = all_tables(results)
    for subfolder in ("tables", "figures"):  # An earlier report's files may describe another study.
        out.remove(subfolder, {path.stem for path in out.path.glob(f"{subfolder}/*") if _OURS.fullmatch(path.stem)})
    for name, (table, caption) in tables.items():
        out.table(f"decomposition_{name}", table, caption)
    frames = {name: table for name, (table, _) in tables.items()}
    sections = [_section(results, dataset, frames, out) for dataset in results["dataset"].values]
    attributes = {
        name: json.loads(results.attrs.get(name, "{}"))
        for name in ("options", "datasets", "failures", "warnings", "not_applicable", "versions")
    }
    return out.page(
        "decomposition.html",
        "decomposition/page.html",
        title=results.attrs["title"],
        seeds=results.attrs["seeds"],
        imputer=results.attrs["imputer"] if results.sizes["imputer"] > 1 else None,
        findings=[Markup("<strong>{}</strong> {}<br>{}").format(*line) for line in findings.verdict_lines(results)],
        cautions=findings.cautions(results),
        sections=sections,
        **attributes,
    )


def print_summary(results: xr.Dataset) -> None:
    results, console = _whole(results), Console(markup=False, highlight=False, emoji=False)
    lines = findings.verdict_lines(results)
    for headline, *sentences in lines[:_MOST_PRINTED]:
        console.print(f"\n{headline}", style="bold")
        console.print("\n".join(filter(None, sentences)))
    if len(lines) > _MOST_PRINTED:
        console.print(f"\nThe report has {len(lines) - _MOST_PRINTED} more.")
    for dataset in results["dataset"].values:
        one = findings.leading(results, dataset)
        for line in [*findings.per_group_lines(one), *findings.holes_lines(one)][:_MOST_PRINTED]:
            console.print(f"\nOn {dataset}. {line}" if results.sizes["dataset"] > 1 else f"\n{line}")
    for line in findings.cautions(results):
        console.print(line, style="yellow")


def _whole(results: xr.Dataset) -> xr.Dataset:
    if lacking := [name for name in _NEEDED_DIMENSIONS if name not in results.dims]:
        raise CubeError(f"This decomposition has no dimension {lacking[0]}. To report on a part, select with a list.")
    needed = {"imputer": {results.attrs["imputer"]}, "measure": set(results["leading_measure"].values)}
    for name, labels in needed.items():
        if absent := labels - set(results[name].values):
            raise CubeError(f'The report leads with the {name} "{absent.pop()}". Keep it in the selection.')
    return results.load()


def _section(results: xr.Dataset, dataset: str, tables: dict[str, pd.DataFrame], out: ReportFolder) -> dict[str, Any]:
    one, measure = findings.leading(results, dataset), results["leading_measure"].sel(dataset=dataset).item()
    own = {name: _where(table, dataset=dataset) for name, table in tables.items()}
    shown = {name: _where(table, measure=measure) if "measure" in table else table for name, table in own.items()}
    shown["verdicts"] = own["verdicts"][own["verdicts"]["measure"] != measure]
    if "terms" in own:
        terms = own["terms"][own["terms"]["term"].isin(_TERMS_SHOWN)]
        # With nothing to impute, every imputer has the same terms.
        if len(terms.drop(columns="imputer").drop_duplicates()) * results.sizes["imputer"] == len(terms):
            terms = _where(terms, imputer=results.attrs["imputer"])
        shown["terms"], shown["class_terms"] = _where(terms, measure=measure), terms[terms["measure"] != measure]
    if "inflation" in shown:
        changes = shown["inflation"]
        is_shown = changes["term"].isin([*findings.inflated_terms(one), "net_variance", "flips"])
        shown["inflation"] = _side_by_side(changes[is_shown & (changes["rate"] > 0)])
    if "models" in shown:
        shown["models"] = _side_by_side(shown["models"])
    if "power_laws" in shown:  # Alpha's interval spans orders of magnitude, and tells a reader nothing.
        shown["power_laws"] = (
            shown["power_laws"].dropna(subset="beta").drop(columns=["alpha", "alpha_low", "alpha_high"])
        )
    if "rows_needed" in shown:
        shown["rows_needed"] = _rows_in_words(shown["rows_needed"])
    return {
        "name": dataset,
        "measure": measure.replace("_", " "),
        "has_truth": findings.stack_of(one) is findings.STACK,
        "sizes": {name: one[name].values.tolist() for name in ("test_rows", "pool_rows", "constant_loss")},
        "target": one["target_gap"].item(),
        "holes": findings.holes_lines(one),
        "per_group": findings.per_group_lines(one),
        "tables": {name: table for name, table in shown.items() if len(table)},
        "figures": _figures(
            one, measure.replace("_", " "), shown, out, results["dataset"].values.tolist().index(dataset)
        ),
    }


def _where(table: pd.DataFrame, **labels: str) -> pd.DataFrame:
    ((name, label),) = labels.items()
    return table[table[name] == label].drop(columns=name)


def _side_by_side(table: pd.DataFrame) -> pd.DataFrame:
    """A tidy table with a column, and its interval, for each side."""
    keys = table.columns.difference(["side", "estimate", "std_error", "ci_low", "ci_high"], sort=False)
    wide = None
    for side in ("unprivileged", "privileged", "gap"):
        names = {"estimate": side, "ci_low": f"{side}_low", "ci_high": f"{side}_high"}
        part = table.loc[table["side"] == side, [*keys, *names]].rename(columns=names)
        wide = part if wide is None else wide.merge(part, how="left")
    return wide


def _rows_in_words(table: pd.DataFrame) -> pd.DataFrame:
    counts = {"estimate": "more rows needed", "ci_low": "at least", "ci_high": "at most"}
    in_words = table.assign(**{name: table[name].map(findings.about) for name in counts})
    return in_words.rename(columns={"plan": "rows of", **counts})


def _figures(
    one: xr.Dataset, measure: str, tables: dict[str, pd.DataFrame], out: ReportFolder, place: int
) -> dict[str, Any]:
    from fairmiss_analysis.decomposition import figures
    from fairmiss_analysis.reporting.style import paper_style

    one = one.isel(model=one["loss"].notnull().all("group").values).isel(model=slice(_MOST_DRAWN))
    saved: dict[str, Any] = {"clusters": {}, "inflation": {}}
    if not one.sizes["model"]:
        return saved
    # Files are numbered, since a user's name may not be fit for one.
    with paper_style():
        saved["terms"] = out.figure(f"decomposition_terms_{place + 1}", figures.stacked_terms(one, measure))
        if "curve_loss" in one and one["curve_loss"].notnull().any():
            saved["curves"] = out.figure(f"decomposition_curves_{place + 1}", figures.learning_curves(one, measure))
        for number, model in enumerate(one["model"].values, start=1):
            if "clusters" in tables and len(clusters := _where(tables["clusters"], model=model)):
                figure = figures.cluster_gaps(clusters.head(_MOST_CLUSTERS_DRAWN), measure)
                saved["clusters"][model] = out.figure(f"decomposition_clusters_{place + 1}_{number}", figure)
            if "inflation" in one and one["inflation"].sel(model=model).notnull().any():
                figure = figures.inflation(one, model)
                saved["inflation"][model] = out.figure(f"decomposition_holes_{place + 1}_{number}", figure)
    return saved
