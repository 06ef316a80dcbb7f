"""Building `ensembles.nc` from the journal."""

import re
from typing import Any

import numpy as np
import xarray as xr

from fairmiss.cube.ledger import Ledger
from fairmiss.cube.metrics import GROUPS, OUTCOMES
from fairmiss.cube.names import LONG_NAMES, NOT_APPLICABLE, OTHER_LONG_NAMES, PENDING, STATUS_MEANINGS
from fairmiss.running.journal import Journal
from fairmiss.running.kinds import Step
from fairmiss.search.scores import Outcome, judge, read_scores
from fairmiss.search.space import Recipe, Space, Table
from fairmiss.spec.writing import as_toml, table_text
from fairmiss.tables.dataset import Dataset

_LONG_NAMES = {
    "symmetric_disparate_impact": "disparate impact or its inverse, whichever is smaller",
    "nearly_constant": "1 if nearly all test rows got one answer on over a fifth of the folds",
    "setup": "an ensemble, a stage of mitigation and a level",
    "architecture": "the ensemble, with its size or passthrough",
    "ensemble": "kind of ensemble",
    "ensemble_size": "members of the ensemble",
    "stage": "stage of mitigation",
    "level": "what is mitigated: each estimator, the whole ensemble, or a stack's final estimator",
    "mitigator": "the candidate, or for several members the candidates, that the set-up used",
    "snippet": "the set-up as a table of a study file",
    "candidate": "one setting of one mitigator",
    "verdict": "winner, or why not",
    "mitigation": "stage of mitigation",
    "winner": "the stage's best candidate",
    "rows": "rows used",
    "label_disparate_impact": "unprivileged over privileged share of favourable labels",
}


def assemble(space: Space, steps: list[Step], journal: Journal) -> xr.Dataset:
    ledger, first = Ledger(journal), steps[0]
    by_step = [read_scores(step.agenda, ledger) for step in steps]
    outcomes = {name: judge(space, by_step[0], name) for name in first.agenda.datasets}
    scores = xr.concat(by_step, "model")

    candidates = scores.sel(model=list(space.candidates)).rename(model="candidate")
    candidates["verdict"] = ("dataset", "candidate"), _by_row([o.verdicts for o in outcomes.values()], space.candidates)
    candidates.coords["stage"] = "candidate", [candidate.stage for candidate in space.candidates.values()]
    candidates = candidates.rename({name: f"candidate_{name}" for name in [*candidates.data_vars, "stage"]})
    setups = [_setups_on(space, scores.sel(dataset=[name]), outcome) for name, outcome in outcomes.items()]
    results = xr.merge([xr.concat(setups, "dataset"), candidates], join="exact", compat="equals")

    winners = [{stage: best[0].name for stage, best in outcome.ranked.items() if best} for outcome in outcomes.values()]
    datasets = first.workload.datasets.values()
    results = results.assign(
        winner=(("dataset", "mitigation"), _by_row(winners, space.stages)),
        rows=("dataset", [len(dataset.values) for dataset in datasets]),
        label_disparate_impact=("dataset", [_label_disparate_impact(dataset) for dataset in datasets]),
    ).assign_coords(_coordinates(space, first))
    _name_variables(results)
    options = space.study.ensembles
    tried = {"settings": {name: options.settings_of(name) for name in options.mitigators}}
    search = {key: value for key, value in (dict(options) | tried).items() if value is not None}
    return results.assign_attrs(ledger.attributes(first), kind="ensembles", search=table_text("ensembles", search))


def _by_row(rows: list[dict[str, str]], keys: Any) -> np.ndarray:
    return np.array([[row.get(key, "") for key in keys] for row in rows], object)


def _setups_on(space: Space, scores: xr.Dataset, outcome: Outcome) -> xr.Dataset:
    """One dataset's fits, by set-up in place of model."""
    recipes = {name: recipe or Recipe("", {}) for name, recipe in outcome.recipes(space).items()}
    models = [recipe.name for recipe in recipes.values()]
    setups = scores.reindex(model=list(dict.fromkeys(models)), fill_value={"status": PENDING, "nearly_constant": 0})
    if outcome.ranked and "" in models:
        setups["status"] = setups["status"].where(setups["model"] != "", NOT_APPLICABLE)
    imputer = space.study.ensembles.imputer
    snippets = [model_snippet(name, recipe.table, imputer) if recipe.name else "" for name, recipe in recipes.items()]
    return (
        setups.sel(model=models)
        .rename(model="setup")
        .assign_coords(setup=list(recipes))
        .assign(mitigator=(("dataset", "setup"), np.array([[each.mitigator for each in recipes.values()]], object)))
        .assign(snippet=(("dataset", "setup"), np.array([snippets], object)))
    )


def model_snippet(setup: str, table: Table, imputer: str) -> str:
    name = "_".join(re.findall(r"\w+", setup))
    advice = f'# Add "{name}" to models in [grid]. It was fitted with the imputer {as_toml(imputer)}.\n'
    return advice + table_text(f"model.{name}", table)


def _label_disparate_impact(dataset: Dataset) -> float:
    with np.errstate(divide="ignore"):
        return dataset.favorable[~dataset.privileged].mean() / dataset.favorable[dataset.privileged].mean()


def _coordinates(space: Space, step: Step) -> dict[str, Any]:
    return {
        "architecture": ("setup", [setup.architecture.name for setup in space.setups]),
        "ensemble": ("setup", [setup.architecture.ensemble for setup in space.setups]),
        "ensemble_size": ("setup", [setup.architecture.size for setup in space.setups]),
        "stage": ("setup", [setup.stage for setup in space.setups]),
        "level": ("setup", [setup.level for setup in space.setups]),
        "trial": ("seed", np.array(step.agenda.seeds) // space.study.ensembles.folds),
        "mitigation": space.stages,
        "group": GROUPS,
        "outcome": OUTCOMES,
    }


def _name_variables(results: xr.Dataset) -> None:
    long_names = LONG_NAMES | OTHER_LONG_NAMES | _LONG_NAMES
    for name, variable in results.variables.items():
        plain = str(name).removeprefix("candidate_")
        variable.attrs["long_name"] = long_names[plain] + ", in step 1" * (plain != name)
        if plain == "status":
            variable.attrs |= {"flag_values": np.arange(4, dtype=np.int8), "flag_meanings": STATUS_MEANINGS}
