"""Writing the tables and the page."""

from pathlib import Path

import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import METRICS
from fairmiss_analysis.inference import INFERENCES
from fairmiss_analysis.paired import costs
from fairmiss_analysis.regression import effects
from fairmiss_analysis.reporting.folder import ReportFolder
from fairmiss_analysis.reporting.html import write_page
from fairmiss_analysis.reporting.overview import Overview
from fairmiss_analysis.reporting.tables import as_csv
from fairmiss_analysis.reporting.terminal import print_overview


def write_report(cube: xr.Dataset, path: Path, summary: bool) -> Path:
    overview, folder = Overview(cube), ReportFolder(path)
    tables = {}
    for name, function in (("effects", effects), ("costs", costs)):
        parts = [function(overview.cube, metric, kind) for metric in METRICS for kind in INFERENCES]
        tables[name] = pd.concat(parts, ignore_index=True)
        folder.write(f"tables/{name}.csv", as_csv(tables[name]))
    page = write_page(folder, overview, tables["effects"], tables["costs"])
    if summary:
        print_overview(overview)
    return page
