"""Which of a model's keys go together, and why the others do not."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairmiss.spec.models import Model

_SET_BY_KEYS = ("estimator", "estimators", "n_estimators", "final_estimator", "passthrough")


def find_faults(model: "Model") -> list[str]:
    """Mitigation is judged only once the ensemble makes sense."""
    return list(_ensemble_faults(model)) or list(_mitigation_faults(model))


def _ensemble_faults(model: "Model") -> Iterator[str]:
    if not model.ensemble:
        for key in ("ensemble_size", "ensemble_params", "members", "final", "passthrough", "level"):
            if getattr(model, key) is not None:
                yield f"{key} describes an ensemble, but there is none. Add `ensemble`, or take {key} out."
        return
    if model.is_of_copies:
        if model.members is not None or model.use is None:
            yield f"{model.ensemble} is made of copies of one model. Name it in `use`, and give no `members`."
    else:
        if model.use is not None or model.params or len(model.members or []) < 2:
            yield f"{model.ensemble} is of different models. List two or more `members`, and no `use` or `params`."
        if model.ensemble_size:
            yield f"the size of a {model.ensemble} ensemble is the number of its members. Take ensemble_size out."
    for key in ("final", "passthrough"):
        if getattr(model, key) and model.ensemble != "stacking":
            yield f"only stacking has a final estimator, so {model.ensemble} has no use for {key}. Take it out."
    for name in sorted(set(_SET_BY_KEYS) & set(model.ensemble_params or {})):
        yield f"{name} is set by the model's own keys. Take it out of ensemble_params."
    if any(part.threshold for part in model.parts):
        yield "an ensemble uses its members' scores, so their thresholds would do nothing. Give it one instead."


def _mitigation_faults(model: "Model") -> Iterator[str]:
    if model.level == "ensemble" and model.has_mitigated_estimator:
        yield (
            'level = "ensemble" mitigates the ensemble as a whole, but its estimators are mitigated already, and '
            "mitigation is at one level, never both. An in-estimator method acts only at the estimator level."
        )
    elif model.level and not model.is_mitigated:
        yield "level says where a mitigator acts, but there is none. Add `mitigator`, or take level out."
    elif model.mitigator and any(member.mitigator for member in model.members or []):
        yield "a member has a mitigator of its own, and would get this one too. Take one of them out."
    if model.final and model.final.is_mitigated and not model.passthrough:
        yield (
            "a mitigated final estimator needs each row's group, but without passthrough it is given only the "
            "members' scores. Add passthrough = true."
        )
    if model.per_group and (model.has_mitigated_estimator or model.level == "estimator"):
        yield "per_group gives each estimator one group's rows, so its mitigator sees no gap. Take one out."
    if model.threshold and model.decided_by:
        yield f"{model.decided_by} settles who is selected, and a threshold would undo that. Take the threshold out."
