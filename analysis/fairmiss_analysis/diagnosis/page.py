"""The diagnosis's page, tables and figures, and its summary for the terminal."""

import textwrap
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import FAILED, PARITY, PENDING, attribute
from fairmiss_analysis.diagnosis.dropping import OWN_HOLES, cases_of, dropping_effects
from fairmiss_analysis.diagnosis.findings import NOT_RULED_OUT, predictors_of, randomness, rows_lost, title_of, verdict
from fairmiss_analysis.reporting.folder import ReportFolder
from fairmiss_analysis.reporting.formatting import fixed, percent

_MOST_FINDINGS, _MOST_DRAWN_CASES, _SHIFTS_DRAWN = 6, 8, 2
_LABELS = ["dataset", "mechanism", "rate"]


def write_report(results: xr.Dataset, path: Path) -> Path:
    folder, effects = ReportFolder(path), dropping_effects(results)
    cases = [_with_tables(case, effects) for case in cases_of(results)]
    folder.table(
        "diagnosis_dropping",
        effects,
        "What dropping incomplete rows does, with 95% intervals for the population.",
        effects[[*_LABELS, "model", "metric", "quantity", "estimate", "ci_low", "ci_high"]].replace(
            {"metric": {PARITY: "parity gap"}}
        ),
    )
    for name, caption in {
        "holes": "The share of values that are missing, by column and group.",
        "patterns": "The commonest patterns of holes.",
        "predictors": "Odds ratios of being missing, from logistic regressions.",
        "shifts": "How far dropping rows shifts each column.",
        "slices": "Slices where errors gather, measured on rows that did not choose them.",
    }.items():
        parts = [case["tables"][name].assign(**{key: case[key] for key in _LABELS}) for case in cases]
        table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
        folder.table(f"diagnosis_{name}", table[[*_LABELS, *table.columns[: -len(_LABELS)]]], caption)
    _draw(folder, cases[:_MOST_DRAWN_CASES])
    attributes = {name: attribute(results, name) for name in ("datasets", "failures", "warnings", "versions")}
    return folder.page(
        "diagnosis.html",
        "diagnosis/page.html",
        findings=_findings(cases),
        cautions=_cautions(results),
        cases=cases,
        name=results.attrs["title"],
        splits=results.sizes["seed"],
        not_ruled_out=NOT_RULED_OUT,
        own_holes=OWN_HOLES,
        **attributes,
    )


def print_summary(results: xr.Dataset) -> None:
    effects = dropping_effects(results)
    for case in (_with_tables(each, effects) for each in cases_of(results)):
        lines = [case["rows_lost"], case["randomness"]]
        for model, rows in case["effects"].groupby("model", sort=False):
            accuracy = rows[rows["metric"] == "accuracy"].set_index("quantity")["estimate"]
            figures = ", ".join(
                f"{name} {fixed(accuracy[name])}" for name in ("training rows", "complete cases", "all rows")
            )
            lines += [f"{model}: accuracy on {figures}. {case['verdicts'][model]}"]
            lines += [
                f"Its errors gather in {each['slice']}: {percent(each['error_rate'])}, "
                f"against {percent(each['elsewhere'])} elsewhere."
                for each in case["slices"][model][:1]
            ]
        print(
            f"\n{case['title']}",
            *(textwrap.fill(line, 100, initial_indent="  ", subsequent_indent="    ") for line in lines),
            sep="\n",
        )
    print("", *(textwrap.fill(line, 100) for line in [NOT_RULED_OUT, *_cautions(results)]), sep="\n")


def _with_tables(case: dict[str, Any], effects: pd.DataFrame) -> dict[str, Any]:
    every_rate = effects[(effects["dataset"] == case["dataset"]) & (effects["mechanism"] == case["mechanism"])]
    own, rows = every_rate[every_rate["rate"] == case["rate"]], pd.Series(case["rows"])

    def shares(entries: list[dict[str, Any]]) -> dict[str, Any]:
        counts = pd.DataFrame(entries, columns=rows.index)
        return {"rows": counts.sum(axis=1).astype(int), "share": counts.sum(axis=1) / rows.sum(), **dict(counts / rows)}

    slices = [{"model": model} | each for model, found in case["slices"].items() for each in found]
    tables = {
        "holes": pd.DataFrame({"column": [each["column"] for each in case["columns"]], **shares(case["columns"])}),
        "patterns": pd.DataFrame(
            {
                "missing": [", ".join(each["columns"]) or "(nothing)" for each in case["patterns"]],
                **shares(case["patterns"]),
            }
        ),
        "predictors": predictors_of(case),
        "shifts": pd.DataFrame(case["shifts"], columns=["column", "shift"]),
        "slices": pd.DataFrame(slices),
    }
    return case | {
        "title": title_of(case),
        "rows_lost": rows_lost(case),
        "randomness": randomness(case),
        "verdicts": {model: verdict(each) for model, each in own.groupby("model", sort=False)},
        "effects": own,
        "tables": tables,
        "by_metric": {metric: _side_by_side(each, case) for metric, each in every_rate.groupby("metric", sort=False)},
    }


def _side_by_side(effects: pd.DataFrame, case: dict[str, Any]) -> pd.DataFrame:
    """A row for each model and rate. Only the differences keep their intervals."""
    rows: dict[Any, dict[str, Any]] = {}
    for each in effects.itertuples():
        row = rows.setdefault((each.model, each.rate), {"model": each.model, "rate": each.rate})
        row[each.quantity] = each.estimate
        if each.quantity in ("harm", "mismeasurement"):
            row |= {f"{each.quantity}_low": each.ci_low, f"{each.quantity}_high": each.ci_high}
    table = pd.DataFrame(rows.values())
    return table.drop(columns=["rate", "all rows, with holes"]) if case["mechanism"] == OWN_HOLES else table


def _draw(folder: ReportFolder, cases: list[dict[str, Any]]) -> None:
    from fairmiss_analysis.diagnosis.figures import plot_accuracy, plot_shift
    from fairmiss_analysis.reporting.style import new_figure, paper_style

    with paper_style():
        for number, case in enumerate(cases, 1):
            if not case["shifts"]:
                continue
            figure = new_figure(1.6 + 0.15 * len(case["verdicts"]))
            plot_accuracy(case["effects"], figure.subplots())
            case["figure"] = folder.figure(f"diagnosis_{number}_accuracy", figure)
            figure = new_figure(1.5 * _SHIFTS_DRAWN)
            for shift, ax in zip(case["shifts"], figure.subplots(_SHIFTS_DRAWN), strict=False):
                plot_shift(shift, ax)
            figure.legend(*ax.get_legend_handles_labels(), loc="outside upper center", ncols=2)
            folder.save_figure(f"diagnosis_{number}_shifts", figure)


def _findings(cases: list[dict[str, Any]]) -> list[str]:
    found = [
        f"{case['title']}{f', {model}' * (len(case['verdicts']) > 1)}. {case['rows_lost']} {text}"
        for case in cases
        for model, text in case["verdicts"].items()
    ]
    more = [f"The other {len(found) - _MOST_FINDINGS} are below."] * (len(found) > _MOST_FINDINGS)
    return found[:_MOST_FINDINGS] + more


def _cautions(results: xr.Dataset) -> list[str]:
    statuses = [results["status"].sel(rate=results["rate"] > 0), results["baseline_status"]]
    failed, pending = (sum(int((each == status).sum()) for each in statuses) for status in (FAILED, PENDING))
    return [
        *[f"These results are partial: {pending:,} fits are pending. Run again to finish."] * bool(pending),
        *[f"{failed:,} fits failed. Estimates leave them out."] * bool(failed),
    ]
