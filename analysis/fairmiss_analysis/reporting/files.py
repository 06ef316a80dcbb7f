"""Writing a grid's report: its tables, its figures and its page."""

from pathlib import Path

import xarray as xr

from fairmiss_analysis.reporting.cautions import causes, cautions, is_slice
from fairmiss_analysis.reporting.findings import findings
from fairmiss_analysis.reporting.folder import ReportFolder
from fairmiss_analysis.reporting.listing import baselines, realised_rates
from fairmiss_analysis.reporting.methods import methods
from fairmiss_analysis.reporting.overview import Overview
from fairmiss_analysis.reporting.page_data import page_data
from fairmiss_analysis.reporting.paper import write_figures, write_tables
from fairmiss_analysis.reporting.terminal import print_overview

_TROUBLES = {"failures": "Failed fits", "not_applicable": "Not applicable", "warnings": "Warnings"}


def write_report(cube: xr.Dataset, path: Path, summary: bool, **chosen: str | None) -> Path:
    overview, folder = Overview(cube, **chosen), ReportFolder(path)
    found, warned, (paragraph, references) = findings(overview), cautions(overview), methods(overview)
    counted_where = " (counted over the whole run)" * is_slice(overview)
    datasets = overview.attribute("datasets")
    page = folder.page(
        "report.html",
        "report.html",
        title=cube.attrs.get("title", "study"),
        overview=overview,
        findings=found,
        cautions=warned,
        tables=write_tables(overview, folder),
        figures=write_figures(overview, folder),
        baselines=baselines(overview),
        realised=realised_rates(overview),
        troubles=[(causes(overview, kind), kind, heading + counted_where) for kind, heading in _TROUBLES.items()],
        datasets={name: datasets[name] for name in overview.labels("dataset")},
        methods=paragraph,
        references=references,
        data=page_data(overview),
    )
    if summary:
        print_overview(overview, found, warned)
    return page
