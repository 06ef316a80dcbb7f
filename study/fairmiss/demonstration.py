"""A small study on generated complaints, in which dropping rows looks harmless until the label drives the holes."""

from os import PathLike
from typing import Unpack

import xarray as xr

from fairmiss.catalogue.complaints import generate_complaints
from fairmiss.cube.running import run
from fairmiss.running.runner import Options
from fairmiss.spec.study import Study


def demo_study() -> Study:
    return Study(
        grid={
            "datasets": ["complaints"],
            "mechanisms": ["MCAR", "MAR", "MNAR", "MAR_label", "MAR_group_label"],
            "rates": [0.1, 0.3, 0.5],
            "imputers": ["drop", "mean", "indicator"],
            "models": ["logistic", "adversarial"],
            "seeds": 10,
        },
        dataset={
            "complaints": {
                "data": generate_complaints(),
                "label": "disposition",
                "favorable": "Substantiated",
                "group": "gender",
                "privileged": "Male",
                "features": ["age", "gender", "allegation", "contact_reason"],
                "incomplete": ["age"],
                "cluster": "complaint_id",
            }
        },
    )


def demo(out: str | PathLike[str] = "outputs/demo", jobs: int | None = None, **options: Unpack[Options]) -> xr.Dataset:
    """Run the demo's study and return its cube. The options are those of `run`."""
    return run(demo_study(), out, jobs, **options)
