"""What would close a gap: more rows, more columns or another model. It says only what the intervals support."""

from typing import NamedTuple

import numpy as np

from fairmiss.cube.metrics import GROUPS
from fairmiss.decomposition.advice import Outlook
from fairmiss.decomposition.estimates import LEVEL, Estimate
from fairmiss.decomposition.noise import NoiseBounds
from fairmiss.decomposition.scoring import FEWEST_ROWS
from fairmiss.decomposition.wording import with_interval

MORE_ROWS, MORE_COLUMNS, ANOTHER_MODEL, CANNOT_TELL = "more rows", "more columns", "another model", "cannot tell"
FEWEST_REFITS = 5
#: Doubling the pool removes over this share of a half's variance, if that falls with any power from 0.2 to 2.
_LEAST_FALL = 0.1
_REMEDIES = {"noise": MORE_COLUMNS, "bias": ANOTHER_MODEL}
CAUSES = ["variance", *_REMEDIES, "bias and noise"]


class Verdict(NamedTuple):
    verdict: str
    reason: str


def causes(terms: dict[str, Estimate], refits: int, share: float) -> dict[str, Estimate]:
    """The loss, split by what could remove it.

    Refits from one pool vary less than fresh training sets would, by the factor `1 - share`, and what they have in
    common passes for bias. Left so, a group that only lacks rows would seem to need another model just as much.
    """
    variance = terms["net_variance"] * (refits / max(refits - 1, 1) / (1 - share))
    rest = terms["loss"] - variance
    if "noise" not in terms:
        return {"variance": variance, "bias and noise": rest}
    return {"variance": variance, "noise": terms["noise"], "bias": rest - terms["noise"]}


def judge(
    terms: dict[str, Estimate],
    refits: int,
    share: float,
    measure: str,
    rivals: dict[str, Estimate],
    bounds: NoiseBounds | None,
    outlook: Outlook | None,
) -> Verdict:
    """`terms` are one model's, by group, and `rivals` the other models' losses."""
    loss, name = terms["loss"], measure.replace("_", " ")
    if refits < FEWEST_REFITS:
        return Verdict(CANNOT_TELL, f"A verdict needs at least {FEWEST_REFITS} finished refits, and has {refits}.")
    if np.isnan(loss.summary()).any():
        return Verdict(CANNOT_TELL, f"The {name} needs at least {FEWEST_ROWS} test rows of each group.")
    worse = int(loss.value.argmax())
    gap = _gap(loss, worse)
    if not gap.is_positive():
        signed = _in_words(_gap(loss, 0))
        return Verdict(CANNOT_TELL, f"No gap in {name} is established: unprivileged minus privileged is {signed}.")

    parts = {cause: _gap(each, worse) for cause, each in causes(terms, refits, share).items()}
    amounts = [f"{cause} {_in_words(part)}" for cause, part in parts.items()]
    facts = f"The {GROUPS[worse]} group's {name} is higher by {_in_words(gap)}: {', '.join(amounts)}."
    leader, standing = _leader(parts, gap)
    facts += f" {standing}"
    rival = _rival_that_halves(loss, rivals, worse)
    if leader == "variance":
        verdict, grounds = _judge_variance(float(parts[leader].value), worse, outlook)
        verdict = ANOTHER_MODEL if rival and verdict == CANNOT_TELL else verdict
        return Verdict(verdict, " ".join(filter(None, [facts, grounds, rival])))
    if leader in _REMEDIES:
        return Verdict(_REMEDIES[leader], f"{facts} {rival}".strip())
    if rival:
        return Verdict(ANOTHER_MODEL, f"{facts} {rival}")
    if leader is None:
        return Verdict(CANNOT_TELL, facts)
    if bounds is None:
        return Verdict(CANNOT_TELL, f"{facts} Without the truth, nothing here tells bias from noise.")
    if any(bounds.is_refuted(each) for each in [terms["main_loss"], *rivals.values()]):
        doubt = "The rows are too few to bound the noise: a model does better than the nearest neighbour's bound."
    elif bounds.is_noisier(worse):
        return Verdict(
            MORE_COLUMNS,
            f"{facts} That group's noise is higher by the nearest neighbour's bounds, which hold in large samples "
            "only. If so, even the best model of these columns would leave a gap.",
        )
    else:
        doubt = "The bounds on the noise do not tell the groups apart, so it may be either."
    mend = (
        "No other model here is shown to halve the gap."
        if rivals
        else "Add a more flexible model, or one with per_group."
    )
    return Verdict(CANNOT_TELL, f"{facts} {doubt} {mend}")


def _judge_variance(variance: float, worse: int, outlook: Outlook | None) -> Verdict:
    """A model that copies its training labels, like a fully grown tree, turns noise into variance that never falls."""
    narrowed = np.full(3, np.nan) if outlook is None else outlook.narrowing(worse)[1]
    _, low, high = narrowed
    if np.isnan(high):
        return Verdict(MORE_ROWS, "No learning curve is there to confirm that this model's variance falls with rows.")
    change = f"doubling them would lower the gap by {with_interval(*narrowed)}"
    if high < _LEAST_FALL * variance:
        return Verdict(
            ANOTHER_MODEL,
            f"But it hardly falls with more rows: {change}. Try a steadier model, such as an average of many. For so "
            "unsteady a one, that figure overstates the variance and understates the bias.",
        )
    if low > 0:
        return Verdict(MORE_ROWS, "")
    return Verdict(CANNOT_TELL, f"But it is not seen to fall with more rows: {change}.")


def _in_words(estimate: Estimate) -> str:
    return with_interval(*estimate.summary()[[0, 2, 3]])


def _gap(estimate: Estimate, worse: int) -> Estimate:
    return estimate[worse] - estimate[1 - worse]


def _leader(parts: dict[str, Estimate], gap: Estimate) -> tuple[str | None, str]:
    """The cause that the intervals single out, if any, and a sentence on how they do."""
    established = [cause for cause, part in parts.items() if part.is_positive()]
    for cause in established:
        if all((parts[cause] - part).is_positive() for other, part in parts.items() if other != cause):
            return cause, f"The largest part is {cause}."
    largest = max(parts, key=lambda cause: float(parts[cause].value))
    if established == [largest] and parts[largest].value > gap.value / 2:
        return largest, f"The only part that is established is {largest}."
    return None, "No part is clearly the largest."


def _rival_that_halves(loss: Estimate, rivals: dict[str, Estimate], worse: int) -> str:
    """A sentence on the best model that halves the gap by serving the worse group better, or nothing.

    Any one of the rivals would do, so the intervals are widened for their number (Bonferroni).
    """
    half, level = _gap(loss, worse) * 0.5, 1 - (1 - LEVEL) / max(len(rivals), 1)
    for name, rival in sorted(rivals.items(), key=lambda each: each[1].value[worse]):
        left, gain = _gap(rival, worse), loss[worse] - rival[worse]
        if all(each.is_positive(level) for each in (gain - half, half - left)) and -left.value < half.value:
            return (
                f'The model "{name}" lowers that group\'s loss by {_in_words(gain)} and leaves a gap of '
                f"{_in_words(left)}."
            )
    return ""
