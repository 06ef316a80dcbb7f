"""A step's fits as arrays, and the winners that follow from those of step 1."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss.cube.ledger import Ledger
from fairmiss.cube.metrics import GROUPS, OUTCOMES, metrics_of
from fairmiss.cube.names import DONE, FAILED, PENDING
from fairmiss.running.agenda import Agenda
from fairmiss.search.selection import FAIR_BAND, choose, is_nearly_constant, rank
from fairmiss.search.space import Candidate, Recipe, Space

FOLDS = ("dataset", "model", "seed")
_OF_A_FIT, _OF_A_TEST = ("fit_seconds", "fit_megabytes"), ("roc_auc", "brier")
_CRITERIA = ["precision", "f1", "recall"]


def read_scores(agenda: Agenda, ledger: Ledger) -> xr.Dataset:
    shape = len(agenda.datasets), len(agenda.models), len(agenda.seeds)
    arrays = {name: np.full(shape, np.nan) for name in (*_OF_A_FIT, *_OF_A_TEST)}
    statuses, confusion = np.full(shape, PENDING, np.int8), np.full((*shape, len(GROUPS), len(OUTCOMES)), np.nan)
    for (seed, dataset, _, _, model), status, record in ledger.read(agenda):
        statuses[dataset, model, seed] = status
        if status == DONE:
            facts = record | record["tests"]["original"]
            confusion[dataset, model, seed] = facts["confusion"]
            for name, array in arrays.items():
                array[dataset, model, seed] = facts[name]

    metrics = metrics_of(confusion)
    with np.errstate(divide="ignore"):
        symmetric = np.minimum(metrics["disparate_impact"], 1 / metrics["disparate_impact"])
    by_fold = {"symmetric_disparate_impact": symmetric} | metrics | arrays | {"status": statuses}
    tp, fp, fn, tn = np.moveaxis(confusion.sum(axis=-2), -1, 0)
    favorable_share = (tp + fn) / (tp + fp + fn + tn)
    is_constant = is_nearly_constant(metrics["selection_rate"], favorable_share, metrics["balanced_accuracy"])
    return xr.Dataset(
        {name: (FOLDS, values) for name, values in by_fold.items()}
        | {"confusion": ((*FOLDS, "group", "outcome"), confusion)}
        | {"nearly_constant": (FOLDS[:2], is_constant.astype(np.int8))},
        {"dataset": agenda.datasets, "model": agenda.models, "seed": agenda.seeds},
    )


class Outcome(NamedTuple):
    """Of step 1 on one dataset."""

    #: By stage, the best usable candidates in order. Empty until they have all finished a fold.
    ranked: dict[str, list[Candidate]]
    #: By candidate, in words.
    verdicts: dict[str, str]

    def recipes(self, space: Space) -> dict[str, Recipe | None]:
        return {setup.name: space.recipe(setup, self.ranked.get(setup.stage, [])) for setup in space.setups}


def judge(space: Space, scores: xr.Dataset, dataset: str) -> Outcome:
    scores = scores.sel(dataset=dataset, model=list(space.candidates))
    # A search that was stopped has provisional winners, from the folds that every candidate has finished.
    scores = scores.isel(seed=(scores["status"] != PENDING).all("model").values)
    status = scores["status"].to_pandas()
    if not scores.sizes["seed"]:
        return Outcome({}, dict.fromkeys(space.candidates, "pending"))
    # Unlike the filters, these two bars are never skipped.
    verdicts = dict.fromkeys(status.index[scores["nearly_constant"].values == 1], "nearly constant")
    verdicts |= dict.fromkeys(status.index[(status != DONE).any(axis=1)], "not applicable")
    verdicts |= dict.fromkeys(status.index[(status == FAILED).any(axis=1)], "failed")
    means = pd.DataFrame({name: scores[name].to_pandas().mean(axis=1) for name in _CRITERIA})
    # On a small table one fold's ratio can be infinite, and so would the mean of the ratios be.
    means["disparate_impact"] = metrics_of(scores["confusion"].sum("seed").values)["disparate_impact"]
    means = means.drop(list(verdicts))
    ranked = {}
    for stage in space.stages:
        rivals = means.loc[[name for name in means.index if space.candidates[name].stage == stage]]
        ranked[stage] = [space.candidates[name] for name in rank(rivals, len(space.study.ensembles.members))]
        if len(rivals):
            winner, reasons = choose(rivals)
            is_fair = rivals["disparate_impact"].between(*FAIR_BAND)[winner]
            verdicts |= reasons | {winner: "winner" if is_fair else "winner, though none is in the fair band"}
    return Outcome(ranked, verdicts)
