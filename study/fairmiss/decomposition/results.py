"""From the refits' predictions to all that `decomposition.nc` holds."""

from itertools import product
from typing import NamedTuple

import numpy as np
import xarray as xr

from fairmiss.decomposition.advice import Outlook, look_ahead
from fairmiss.decomposition.curves import FEWEST_SIZES, TOO_FEW
from fairmiss.decomposition.design import MAIN, curve_shares
from fairmiss.decomposition.estimates import Estimate
from fairmiss.decomposition.evidence import Evidence
from fairmiss.decomposition.layout import Sheet
from fairmiss.decomposition.noise import NoiseBounds
from fairmiss.decomposition.packing import unpack
from fairmiss.decomposition.ranking import rank_clusters
from fairmiss.decomposition.scoring import FEWEST_ROWS, Refits
from fairmiss.decomposition.verdict import CANNOT_TELL, causes, judge

_DEFAULT_TARGET = 0.01
_Terms = dict[str, Estimate]


class Axes(NamedTuple):
    models: list[str]
    imputers: list[str]
    #: The imputer behind the verdict, the curves and the clusters. It also stands for all where there are no holes.
    imputer: str
    mechanisms: list[str]
    rates: list[float]
    #: For each model that is fitted to each group apart, the same one fitted to both.
    pooled: dict[str, str]


def tabulate(datasets: list[Evidence], axes: Axes) -> xr.Dataset:
    options = datasets[0].design.options
    sheet = Sheet(
        dataset=[each.name for each in datasets],
        mechanism=axes.mechanisms,
        rate=axes.rates,
        imputer=axes.imputers,
        model=axes.models,
        reference=axes.models,
        measure=list(dict.fromkeys(measure for each in datasets for measure in each.scorer.measures)),
        share=curve_shares(options),
        cluster=list(range(max(len(each.clusters) for each in datasets))),
    )
    for evidence in datasets:
        _write_sizes(sheet, evidence)
        baselines = {model: _write_model(sheet, evidence, axes, model) for model in axes.models}
        outlooks = {model: _write_curves(sheet, evidence, axes.imputer, model) for model in axes.models}
        _write_verdicts(sheet, evidence, {model: each for model, each in baselines.items() if each}, outlooks)
    results = sheet.as_dataset(axes.imputer, [each.scorer.measures[0] for each in datasets], axes.pooled)
    return results.assign_attrs(kind="decomposition", imputer=axes.imputer, options=options.model_dump_json())


def _write_sizes(sheet: Sheet, evidence: Evidence) -> None:
    design, scorer, name = evidence.design, evidence.scorer, evidence.name
    sheet["test_rows", name], sheet["pool_rows", name] = scorer.members[0].sum(axis=-1), design.pool_sizes
    constant = 0.0 if scorer.is_numeric else design.label[design.pool].mean() > 0.5
    sheet["constant_loss", name] = scorer.mean((scorer.label - constant) ** 2).value[0]
    sheet["target_gap", name] = _target(evidence)
    for cluster, (words, is_inside) in enumerate(evidence.clusters):
        sheet["cluster_words", name, cluster] = words
        sheet["cluster_rows", name, cluster] = (scorer.members[0] & is_inside[: len(scorer.label)]).sum(axis=-1)


def _target(evidence: Evidence) -> float:
    design = evidence.design
    scale = design.label[design.pool].var() if evidence.scorer.is_numeric else 1
    return design.options.target_gap or _DEFAULT_TARGET * scale


def _write_model(sheet: Sheet, evidence: Evidence, axes: Axes, model: str) -> tuple[int, _Terms] | None:
    """Return the number of main refits, and their terms."""
    name, scorer = evidence.name, evidence.scorer
    for measure in scorer.measures:
        sheet["verdict", name, model, measure] = CANNOT_TELL
        sheet["reason", name, model, measure] = "Fewer than two refits of this model have finished."
    main = None
    if refits := evidence.refits(MAIN, axes.imputer, model):
        main = len(refits.seeds), scorer.terms(refits)
        sheet["selection_rate", name, model] = np.nan if scorer.is_numeric else refits.predictions.mean()
        _write_clusters(sheet, evidence, axes.imputer, model, refits)
    for imputer in axes.imputers:
        baseline = main
        if imputer != axes.imputer and evidence.came_with_holes:
            refits = evidence.refits(MAIN, imputer, model)
            baseline = (len(refits.seeds), scorer.terms(refits)) if refits else None
        sheet["refits", name, imputer, model] = baseline[0] if baseline else 0
        _write_terms(sheet, evidence, ("terms", name, imputer, model), baseline[1] if baseline else {})
        for mechanism, rate in product(axes.mechanisms, axes.rates):
            _write_holes(sheet, evidence, (name, mechanism, rate, imputer, model), baseline)
    return main


def _write_holes(
    sheet: Sheet, evidence: Evidence, cell: tuple[str, str, float, str, str], baseline: tuple[int, _Terms] | None
) -> None:
    _, mechanism, rate, imputer, model = cell
    before = baseline[1] if baseline else {}
    for test in sheet.labels["test"]:
        count, terms = (baseline if not rate else None) or (0, {})
        if rate and (refits := evidence.refits((mechanism, rate), imputer, model, test)):
            count, terms = len(refits.seeds), evidence.scorer.terms(refits)
        sheet["holed_refits", *cell] = count
        _write_terms(sheet, evidence, ("holed_terms", *cell, test), terms)
        changes = {term: terms[term] - before[term] for term in terms if before}
        _write_terms(sheet, evidence, ("inflation", *cell, test), changes)


def _write_terms(sheet: Sheet, evidence: Evidence, place: tuple[object, ...], terms: _Terms) -> None:
    for term, estimate in terms.items():
        for measure, summary in zip(evidence.scorer.measures, estimate.with_gap().summary(), strict=True):
            sheet[*place, measure, term] = summary


def _write_verdicts(
    sheet: Sheet, evidence: Evidence, baselines: dict[str, tuple[int, _Terms]], outlooks: dict[str, dict[str, Outlook]]
) -> None:
    name, share, bounds = evidence.name, evidence.design.options.train_share, None
    if evidence.survey:
        bounds = NoiseBounds(evidence.scorer, {key: unpack(each) for key, each in evidence.survey["errors"].items()})
        sheet["noise_bounds", name] = np.insert(bounds.summary(), 1, np.nan, axis=-1)
    for model, (refits, terms) in baselines.items():
        _write_terms(sheet, evidence, ("causes", name, model), causes(terms, refits, share))
        for place, measure in enumerate(evidence.scorer.measures):
            losses = {other: each["loss"][place] for other, (_, each) in baselines.items()}
            for other, loss in losses.items():
                sheet["model_change", name, model, other, measure] = (losses[model] - loss).with_gap().summary()
            rivals = {other: loss for other, loss in losses.items() if other != model}
            # The bounds are on the noise in all of a group's rows, not in one class.
            own = {term: each[place] for term, each in terms.items()}
            verdict = judge(
                own, refits, share, measure, rivals, None if place else bounds, outlooks[model].get(measure)
            )
            sheet["verdict", name, model, measure], sheet["reason", name, model, measure] = verdict


def _write_clusters(sheet: Sheet, evidence: Evidence, imputer: str, model: str, refits: Refits) -> None:
    if not evidence.clusters:
        return
    losses, ranks = rank_clusters(evidence, refits, evidence.ranking_losses(imputer, model))
    for place, measure in enumerate(evidence.scorer.measures):
        for cluster in range(len(evidence.clusters)):
            sheet["cluster_loss", evidence.name, model, measure, cluster] = losses[cluster, place]
            sheet["cluster_rank", evidence.name, model, measure, cluster] = ranks[cluster, place]


def _write_curves(sheet: Sheet, evidence: Evidence, imputer: str, model: str) -> dict[str, Outlook]:
    """Return each measure's outlook, if it has one."""
    design, seeds = evidence.design, evidence.seeds[: evidence.design.options.curve_seeds]
    outlooks: dict[str, Outlook] = {}
    if not design.options.curve_shares:
        return outlooks
    scorer, losses = evidence.scorer_for(seeds), {}
    for condition in [*design.curve.values(), *design.lopsided]:
        if refits := evidence.refits(condition, imputer, model, seeds=seeds):
            losses[condition] = scorer.loss(refits)
    curve = {share: losses[condition] for share, condition in design.curve.items() if condition in losses}
    shares, lopsided, ends = list(curve), [losses[each] for each in design.lopsided if each in losses], None
    if len(lopsided) == 2 and {design.lopsided[0][1], design.options.train_share} <= set(shares):
        ends = shares.index(design.lopsided[0][1]), shares.index(design.options.train_share)
    for place, measure in enumerate(scorer.measures):
        cell = evidence.name, model, measure
        for share, loss in curve.items():
            sheet["curve_loss", *cell, share] = loss[place].with_gap().summary()
        points = [each[place] for each in [*curve.values(), *(lopsided if ends else [])]]
        if len(curve) < FEWEST_SIZES or np.isnan(points[0].summary()).any():
            sheet["curve_fit", *cell] = TOO_FEW
            sheet["advice", *cell] = (
                f"Cannot tell how many rows would help: a learning curve needs finished refits at {FEWEST_SIZES} "
                f"sizes that are large enough to train on, and {FEWEST_ROWS} test rows of each group."
            )
            continue
        outlook = look_ahead(np.array(shares), Estimate.stack(points), ends, design.pool_sizes, _target(evidence))
        for variable, values in outlook._asdict().items():
            sheet[variable, *cell] = values
        outlooks[measure] = outlook
    return outlooks
