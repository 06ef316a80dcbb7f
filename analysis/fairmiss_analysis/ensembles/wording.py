"""What a reader of a search should know first. The page and the terminal say it in the same words."""

import tomllib
from typing import Any

import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import FAILED, PENDING
from fairmiss_analysis.ensembles.claims import FINDINGS, overall_verdict
from fairmiss_analysis.ensembles.estimates import finished_folds, is_usable
from fairmiss_analysis.ensembles.guiding import FEW_DATASETS, can_guide
from fairmiss_analysis.reporting.formatting import counted, listed

_HEADINGS = {"holds": "Shown", "does not hold": "Refuted", "unclear": "Not shown", "not measured": "Not measured"}
_MITIGATORS = {
    "pre": "a pre-estimator mitigator",
    "in": "an in-estimator mitigator",
    "post": "a post-estimator mitigator",
}


def finding_sentences(claims: pd.DataFrame) -> list[str]:
    sentences = []
    for number, rows in claims.groupby("finding"):
        verdict = overall_verdict(rows)
        parts = [f"{_HEADINGS[each]}: {'; '.join(some['claim'])}." for each, some in rows.groupby("verdict")]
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
            "one answer, which only looks fair. These are left out, and are never recommended from that dataset."
        )
    if "winner" in results:
        has_chosen = (results["candidate_status"] != PENDING).all(["candidate", "seed"])
        for stage in results["mitigation"].values:
            if lacking := datasets[has_chosen & (results["winner"].sel(mitigation=stage) == "")].tolist():
                lines.append(
                    f"Every {stage}-estimator candidate failed, did not apply or was nearly constant on "
                    f"{listed(lacking, 5)}, so that stage was not tried with ensembles there."
                )
        unfair = (results["candidate_verdict"].astype(str).str.startswith("winner, ")).sum("candidate").to_series()
        if unfair.any():
            lines.append(
                f"For {counted(int(unfair.sum()), 'winner')} of step 1, on {listed(unfair.index[unfair > 0], 5)}, no "
                "candidate of the stage had a disparate impact from 0.8 to 1.25. F1 and recall alone chose them, so "
                "they may be no fairer than no mitigator, and they dilute the findings. They are marked †."
            )
    if sparse := datasets[is_usable(results).any("setup") & ~can_guide(results)].tolist():
        lines.append(f"Under half of the set-ups are usable on {listed(sparse, 5)}, which the guidance leaves out.")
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
    is_undone = setup.architecture.endswith("passthrough") and setup.level == "estimator"
    undone = " The final estimator is unmitigated and sees the features, so it can undo that." * is_undone
    if (setup.stage, setup.level) == ("in", "estimator"):
        return f"{ensemble}; the members are in-estimator mitigators.{undone}"
    place = {"estimator": "on each member", "ensemble": "on the whole ensemble", "final": "for the final estimator"}
    return f"{ensemble}; {_MITIGATORS[setup.stage]} {place[setup.level]}.{undone}"


def lacks_scores(setup: Any, snippet: str) -> bool:
    """Whether reject_option is put directly on an unpruned tree or a stump, which have two scores and so no margin."""
    (table,) = tomllib.loads(snippet).get("model", {"": {}}).values()
    is_bare_tree = table.get("use") == "tree" and not table.get("params")
    return is_bare_tree and setup.level == "estimator" and "reject_option" in str(table.get("mitigator"))
