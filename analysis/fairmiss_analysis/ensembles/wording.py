"""What a reader of a search should know first. The page and the terminal say it in the same words."""

import json
from typing import Any

import pandas as pd
import xarray as xr

from fairmiss_analysis.ensembles.claims import FINDINGS, overall_verdict
from fairmiss_analysis.ensembles.estimates import FAILED, PENDING, finished_folds, is_usable
from fairmiss_analysis.ensembles.guiding import FEW_DATASETS
from fairmiss_analysis.reporting.formatting import counted, listed

_MITIGATORS = {
    "pre": "a pre-estimator mitigator",
    "in": "an in-estimator mitigator",
    "post": "a post-estimator mitigator",
}


def finding_sentences(claims: pd.DataFrame) -> list[str]:
    sentences = []
    for number, rows in claims.groupby("finding"):
        verdict = overall_verdict(rows["verdict"])
        parts = [f"{each.capitalize()}: {'; '.join(some['claim'])}." for each, some in rows.groupby("verdict")]
        sentences.append(" ".join([f'"{FINDINGS[number]}": {verdict}.', *(parts if len(parts) > 1 else [])]))
    return sentences


def cautions(results: xr.Dataset) -> list[str]:
    lines, datasets = [], results["dataset"].values
    if pending := _count(results, PENDING):
        folds = finished_folds(results).sum("seed")
        lines.append(
            f"The search is unfinished, with at least {counted(pending, 'fit')} to do. Only folds that all of a "
            f"dataset's set-ups have finished are used: as few as {int(folds.min())} of {results.sizes['seed']}."
        )
    if failed := _count(results, FAILED):
        lines.append(f"{counted(failed, 'fit')} failed. A set-up with a failed fit is left out on that dataset.")
    if constant := int(results["nearly_constant"].sum()):
        lines.append(
            f"In {constant:,} of {results['nearly_constant'].size:,} cases a set-up gave nearly every row of a dataset "
            "one answer, which only looks fair. These are left out, and are never recommended for data like that."
        )
    if "winner" in results:
        has_chosen = (results["candidate_status"] != PENDING).all(["candidate", "seed"])
        for stage in results["mitigation"].values:
            if lacking := datasets[has_chosen & (results["winner"].sel(mitigation=stage) == "")].tolist():
                lines.append(
                    f"Every {stage}-estimator candidate failed, did not apply or was nearly constant on "
                    f"{listed(lacking, 5)}, so that stage was not tried with ensembles there."
                )
    if 0 < (usable := int(is_usable(results).any("setup").sum())) < FEW_DATASETS:
        lines.append(f"All of this rests on {counted(usable, 'dataset')}, so it may not carry over to other data.")
    return lines


def _count(results: xr.Dataset, status: int) -> int:
    """A lone mitigator's fits are those of step 1."""
    of_step_2 = results["status"].where((results["ensemble"] != "none") | (results["stage"] == "none"))
    return int((of_step_2 == status).sum() + (results.get("candidate_status", of_step_2[:0]) == status).sum())


def describe_setup(setup: Any) -> str:
    """In words, from a row of `describe_setups`."""
    if setup.ensemble == "none":
        alone = {"none": "The estimator alone, unmitigated.", "in": "An in-estimator mitigator alone."}
        return alone.get(setup.stage) or f"The estimator with {_MITIGATORS[setup.stage]}, and no ensemble."
    ensemble = f"{setup.ensemble.capitalize()} over {counted(setup.ensemble_size, 'member')}"
    ensemble += " with passthrough" * setup.architecture.endswith("passthrough")
    if setup.stage == "none":
        return f"{ensemble}, unmitigated."
    if (setup.stage, setup.level) == ("in", "estimator"):
        return f"{ensemble}; the members are in-estimator mitigators."
    place = {"estimator": "on each member", "ensemble": "on the whole ensemble", "final": "for the final estimator"}
    return f"{ensemble}; {_MITIGATORS[setup.stage]} {place[setup.level]}."


def attribute(results: xr.Dataset, name: str) -> Any:
    return json.loads(results.attrs[name])
