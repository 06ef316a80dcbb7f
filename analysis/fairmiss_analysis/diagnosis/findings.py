"""A diagnosis in sentences, which claim nothing that the intervals do not support."""

import math
from typing import Any

import pandas as pd

from fairmiss_analysis.cubes import PARITY
from fairmiss_analysis.diagnosis.dropping import OWN_HOLES
from fairmiss_analysis.inference import holm
from fairmiss_analysis.reporting.formatting import fixed, listed, p_value, percent, signed

NOT_RULED_OUT = (
    "No test on the data can rule out that values are missing not at random (MNAR): the values that would show it are "
    "the ones that are missing. Only knowing how the data were collected can."
)


def title_of(case: dict[str, Any]) -> str:
    holes = (
        "its own holes" if case["mechanism"] == OWN_HOLES else f"{case['mechanism']} at {percent(case['rate'], None)}"
    )
    return f"{case['dataset']}, {holes}{' on top of its own holes' * (case['came_with_holes'] and case['rate'] > 0)}"


def predictors_of(case: dict[str, Any]) -> pd.DataFrame:
    """Strongest evidence first, with p-values adjusted over all the case's regressions."""
    names = ["column", "term", "odds_ratio", "odds_ratio_low", "odds_ratio_high", "p_value"]
    table = pd.DataFrame(case["predictors"], columns=names)
    # Terms that were screened out had their chance too.
    screened_out = sum({each["column"]: each["candidates"] for each in case["predictors"]}.values()) - len(table)
    adjusted = holm([*table["p_value"], *[1.0] * screened_out])[: len(table)]
    return table.assign(p_adjusted=adjusted).sort_values("p_value", kind="stable")


def rows_lost(case: dict[str, Any]) -> str:
    lost, rows = case["incomplete"], case["rows"]
    if lost == rows:
        worst = listed([each["column"] for each in case["columns"]], 3)
        return f"Every row has a hole, so dropping them leaves nothing. Most holes are in {worst}."
    shares = {group: percent(lost[group] / rows[group]) for group in rows}
    return (
        f"Dropping loses {percent(sum(lost.values()) / sum(rows.values()))} of the rows: {shares['unprivileged']} of "
        f"the unprivileged and {shares['privileged']} of the privileged."
    )


def randomness(case: dict[str, Any]) -> str:
    """Little's test and the regressions are two chances to reject, so each is held to half of 5%."""
    chance, predictors = case["little"]["p_value"], predictors_of(case)
    little = "cannot be computed" if math.isnan(chance) else f"gives p {'= ' * (chance >= 0.001)}{p_value(chance)}"
    terms = predictors.loc[predictors["p_adjusted"] < 0.025, "term"].str.removesuffix(", per SD").unique()
    if len(terms):
        return f"The holes are not completely at random. Predictors: {listed(terms, 3)}. Little's test {little}."
    if chance < 0.025:
        return f"The holes are not completely at random: Little's test {little}, though no one predictor stands out."
    return f"Nothing observed is shown to predict the holes, which does not make them random. Little's test {little}."


def verdict(rows: pd.DataFrame) -> str:
    """For one case and one model, from its rows of `dropping_effects`."""
    by_name = {(row.metric, row.quantity): row for row in rows.itertuples()}
    harm, error = by_name["accuracy", "harm"], by_name["accuracy", "mismeasurement"]
    if math.isnan(harm.ci_low):
        return f"Harm cannot be told from mismeasurement: {harm.note or 'there is no interval'}."
    against = "keeping every row" if harm.mechanism == OWN_HOLES else "no holes added"
    change = f"accuracy on all rows changes by {_change(harm)} against {against}"
    if not harm.clear:
        sentences = [f"No harm to accuracy is shown: {change}."]
    else:
        sentences = [f"Dropping rows {'harms' if harm.estimate < 0 else 'helps'} the model: {change}."]
    if harm.clear and harm.mechanism != OWN_HOLES:
        dropped, kept = (fixed(by_name["accuracy", name].estimate) for name in ("all rows", "all rows, none dropped"))
        sentences.append(f"It is {dropped}, and {kept} if the rows are kept and means filled in.")
    audited, whole = (fixed(by_name["accuracy", name].estimate) for name in ("complete cases", "all rows, with holes"))
    measured = f"{audited} on complete cases against {whole} on all rows with their holes"
    if error.clear:
        verb = "overstates" if error.estimate > 0 else "understates"
        sentences.append(
            f"An audit that drops rows {verb} its accuracy: {measured}, a mismeasurement of {_change(error)}."
        )
    else:
        sentences.append(f"No mismeasurement of it is shown: {measured}, a difference of {_change(error)}.")
    gap, misread = by_name[PARITY, "harm"], by_name[PARITY, "mismeasurement"]
    if not math.isnan(gap.ci_low):
        change = f"Dropping changes the parity gap by {_change(gap)}"
        change = change if gap.clear else f"No change in the parity gap is established: {_change(gap)}"
        sentences.append(f"{change}. It is {signed(by_name[PARITY, 'all rows'].estimate)} on all rows.")
    if misread.clear:
        sentences.append(f"Complete cases misstate it by {_change(misread)}.")
    return " ".join(sentences)


def _change(row: Any) -> str:
    doubt = ", which may be chance among this many comparisons" * bool(row.p_value < 0.05 and not row.clear)
    return f"{signed(row.estimate)} ({signed(row.ci_low)} to {signed(row.ci_high)}{doubt})"
