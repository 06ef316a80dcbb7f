"""What the report and the terminal say in words."""

import json

import numpy as np
import xarray as xr
from scipy.special import ndtri

from fairmiss_analysis.cubes import is_nearly_constant
from fairmiss_analysis.decomposition.tables import tidy
from fairmiss_analysis.inference import ALPHA
from fairmiss_analysis.reporting.formatting import counted, listed, percent, with_interval

#: In words, the terms that add up to the loss where the truth is known, and where it is not.
STACK = {"noise": "noise", "net_bias": "net bias", "net_variance": "net variance"}
STACK_WITHOUT_TRUTH = {"main_loss": "bias and noise", "net_variance": "net variance"}
_ENOUGH_REFITS = 10


def about(rows: float) -> str:
    """A number of rows, to two digits."""
    return "no number" if np.isinf(rows) else f"{float(f'{rows:.2g}'):,.0f}"


def leading(results: xr.Dataset, dataset: str) -> xr.Dataset:
    """One dataset's results, for the error rate or the squared error."""
    one = results.sel(dataset=dataset, drop=True)
    return one.sel(measure=one["leading_measure"].item(), drop=True)


def stack_of(one: xr.Dataset) -> dict[str, str]:
    return STACK if one["noise"].notnull().any() else STACK_WITHOUT_TRUTH


def verdict_lines(results: xr.Dataset) -> list[tuple[str, str, str]]:
    """For each dataset and model: the verdict, its grounds, and the advice on rows."""
    lines = []
    for dataset in results["dataset"].values:
        for model in results["model"].values:
            one = leading(results, dataset).sel(model=model)
            headline = f"{one['verdict'].item().capitalize()}: {model} on {dataset}."
            lines.append((headline, one["reason"].item(), one["advice"].item()))
    return lines


def inflated_terms(one: xr.Dataset) -> dict[str, str]:
    """The terms that holes can change, in words. The noise is that of the whole columns, so it stays."""
    second = {"bias": "bias"} if stack_of(one) is STACK else {"main_loss": "bias and noise"}
    return {"loss": "loss", **second, "variance": "variance"}


def holes_lines(one: xr.Dataset) -> list[str]:
    """For each mechanism and term: the largest rise of those that are established, and for whom."""
    if "inflation" not in one:
        return []
    terms, lines = inflated_terms(one), []
    amputed = one["inflation"].sel(test="amputed", rate=one["rate"] > 0, drop=True)
    for mechanism in one["mechanism"].values:
        if amputed.sel(mechanism=mechanism).isnull().all():
            continue
        rises = {words: _largest_rise(amputed.sel(mechanism=mechanism, term=term)) for term, words in terms.items()}
        sentences = [f"{words.capitalize()}: {rise}" for words, rise in rises.items() if rise]
        if steady := [words for words, rise in rises.items() if not rise]:
            sentences.append(f"No clear rise in {', or in '.join(steady)}.")
        lines.append(f"Under {mechanism}. {' '.join(sentences)}")
    return lines


def _largest_rise(changes: xr.DataArray) -> str:
    rows = tidy(changes.sel(side=["unprivileged", "privileged"]))
    # The largest of many rises is looked at, so their intervals are widened for their number (Bonferroni).
    margins = (rows["ci_high"] - rows["estimate"]) * ndtri(1 - ALPHA / 2 / max(len(rows), 1)) / ndtri(1 - ALPHA / 2)
    if (clear := rows[rows["estimate"] > margins]).empty:
        return ""
    top = clear.loc[clear["estimate"].idxmax()]
    _, _, low, high = changes.sel(rate=top["rate"], imputer=top["imputer"], model=top["model"], side="gap").values
    is_more = low > 0 if top["side"] == "unprivileged" else high < 0
    return (
        f"up by as much as {with_interval(top['estimate'], top['ci_low'], top['ci_high'])} for the {top['side']} group "
        f"({top['model']}, {top['imputer']}, {percent(top['rate'], None)}), "
        f"{'and' if is_more else 'but not clearly'} more than for the other."
    )


def per_group_lines(one: xr.Dataset) -> list[str]:
    lines = []
    for model, twin in zip(one["model"].values, one["pooled"].values, strict=True):
        if twin and not np.isnan(changes := one["model_change"].sel(model=model, reference=twin).values).all():
            parts = [
                f"{name} {_direction(low, high)}, {with_interval(estimate, low, high)}"
                for name, (estimate, _, low, high) in zip(
                    ("the unprivileged group's loss", "the privileged group's"), changes, strict=False
                )
            ]
            lines.append(f"Fitted for each group apart ({model} against {twin}), {'; '.join(parts)}.")
    return lines


def _direction(low: float, high: float) -> str:
    return "rises" if low > 0 else "falls" if high < 0 else "shows no clear change"


def cautions(results: xr.Dataset) -> list[str]:
    lines = []
    if pending := results.attrs.get("pending"):
        lines.append(
            f"The run was cut short, with {counted(pending, 'fit')} to do. The same command goes on from here."
        )
    if failed := sum(each["fits"] for each in json.loads(results.attrs.get("failures", "[]"))):
        lines.append(f"{counted(failed, 'fit')} failed, and the results rest on the others.")
    if holed := [
        name for name, facts in json.loads(results.attrs.get("datasets", "{}")).items() if facts["rows"]["incomplete"]
    ]:
        lines.append(
            f"The holes in {listed(holed, 4)} were handled by the imputer {results.attrs['imputer']} for the verdict."
        )
    if results.attrs["seeds"] < _ENOUGH_REFITS:
        lines.append(f"With {results.attrs['seeds']} refits, part of the variance passes for bias. Use 20 or more.")
    lacks_interval = (results["loss_gap"].notnull() & results["loss_gap_low"].isnull()).any("model")
    if scarce := results["dataset"].values[lacks_interval].tolist():
        lines.append(
            f"A group has too few test rows for an interval in {listed(scarce, 4)}. A figure or a point without one "
            "may be far off. Raise test_size, or widen the group."
        )
    selected = results["selection_rate"].to_series()
    if constant := [f"{model} on {name}" for name, model in selected.index[is_nearly_constant(selected.to_numpy())]]:
        lines.append(
            f"Nearly every prediction is of one class for {listed(constant, 4)}, so the gap is that in the labels."
        )
    return lines
