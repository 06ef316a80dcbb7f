"""What a reader should know before trusting the findings. The page and the terminal say it in the same words."""

from typing import Any

import numpy as np

from fairmiss_analysis.cubes import FAILED, NEARLY_CONSTANT, NOT_APPLICABLE, PENDING, is_nearly_constant
from fairmiss_analysis.groups import FEW_ROWS
from fairmiss_analysis.reporting.formatting import listed
from fairmiss_analysis.reporting.overview import Overview

_MANY_INCOMPLETE, _MOST_NAMED = 0.1, 4
_STATUS_OF = {"failures": FAILED, "not_applicable": NOT_APPLICABLE}


def cautions(overview: Overview) -> list[str]:
    status, lines = overview.statuses, []
    if pending := (status == PENDING).sum():
        lines.append(
            f"These results are partial: {pending:,} of {status.size:,} fits are pending. Run again to finish."
        )
    if failed := (status == FAILED).sum():
        lines.append(f"{failed:,} of {status.size:,} fits failed. Estimates leave them out, and say so.")
    if skipped := (status == NOT_APPLICABLE).sum():
        lines.append(f"{skipped:,} of {status.size:,} fits are not applicable: they cannot be made, and did not fail.")
    return [*lines, *_thin_data(overview), *_constant_models(overview), *_changed_libraries(overview)]


def causes(overview: Overview, kind: str) -> list[dict[str, Any]]:
    """The run's "failures", "warnings" or "not_applicable" causes that can be of this slice's fits."""
    if kind not in overview.cube.attrs or (kind in _STATUS_OF and _STATUS_OF[kind] not in overview.statuses):
        return []
    here = {f"{name}s": set(overview.labels(name)) for name in ("dataset", "imputer", "model")}
    mechanisms = overview.labels("mechanism")
    return [
        cause | {"models": [model for model in cause["models"] if model in here["models"]]}
        for cause in overview.attribute(kind)
        if all(labels.intersection(cause.get(key, labels)) for key, labels in here.items())
        and any(
            not rate or (name in mechanisms and rate in overview.rates) for name, rate in cause.get("holes", [("", 0)])
        )
    ]


def is_slice(overview: Overview) -> bool:
    grid = overview.attribute("study")["grid"]
    return any(
        len(grid.get(f"{name}s") or ()) > len(overview.labels(name))
        for name in ("dataset", "mechanism", "rate", "imputer", "model", "seed")
    )


def _constant_models(overview: Overview) -> list[str]:
    cube, counts = overview.headline, {}
    arrays = cube["selection_rate"].sel(rate=overview.rates), cube["baseline_selection_rate"]
    for model in overview.labels("model"):
        rates = np.concatenate([each.sel(model=model).values.ravel() for each in arrays])
        if constant := is_nearly_constant(rates).sum():
            counts[model] = constant, np.isfinite(rates).sum()
    if len(counts) > _MOST_NAMED:
        subjects = {f"{listed(counts, _MOST_NAMED)} are": np.sum(list(counts.values()), axis=0)}
    else:
        subjects = {f"{model} is": each for model, each in counts.items()}
    return [
        f"{subject} constant or nearly so in {constant:,} of {fits:,} fits: over {1 - NEARLY_CONSTANT:.0%} of rows get "
        "one answer. Small gaps there mean little."
        for subject, (constant, fits) in subjects.items()
    ]


def _changed_libraries(overview: Overview) -> list[str]:
    history = overview.attribute("fits_by_versions")
    names = {
        name: dict.fromkeys(each["versions"].get(name, "none") for each in history)
        for name in overview.attribute("versions")
    }
    changed = [f"{name} {' and '.join(versions)}" for name, versions in names.items() if len(versions) > 1]
    return [f"Fits were made with different libraries: {'; '.join(changed)}."] if changed else []


def _thin_data(overview: Overview) -> list[str]:
    lines, incomplete, giveaways = [], [], []
    for dataset in overview.labels("dataset"):
        counts = overview.headline["baseline_confusion"].sel(dataset=dataset)
        rows = counts.sum("outcome", skipna=False).transpose("group", ...)
        if rows.count():
            means_by_group = np.nanmean(rows.values.reshape(len(rows), -1), axis=1)
            smaller = rows[means_by_group.argmin()]
            if means_by_group.min() < FEW_ROWS:
                empty = f", and none in {float((smaller == 0).sum() / smaller.count()):.0%} of the splits"
                lines.append(
                    f"{dataset} has only about {means_by_group.min():.1f} {smaller['group'].item()} test rows"
                    f"{empty * bool((smaller == 0).any())}, so its gaps are coarse and may be undefined."
                )
        facts = overview.attribute("datasets")[dataset]
        if (share := facts["rows"]["incomplete"] / facts["rows"]["used"]) > _MANY_INCOMPLETE and overview.rates:
            incomplete.append(f"{share:.0%} of the rows of {dataset}")
        if facts.get("giveaways"):
            giveaways.append(dataset)
    if incomplete:
        lines.append(
            f"{listed(incomplete)} came with holes. Baselines have those too, so a change is that of the added holes "
            "alone, and dropping loses those rows too."
        )
    if giveaways:
        lines.append(
            f"A feature nearly gives the label away in {listed(giveaways)}. The report names it, under the data."
        )
    return lines
