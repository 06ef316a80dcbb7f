"""The three findings of Feffer et al. (2022), as contrasts between set-ups that differ in one respect."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.ensembles.estimates import COSTS, checked, min_max_scaled, over_datasets, raw_estimates
from fairmiss_analysis.ensembles.scaling import describe_setups

FINDINGS = {
    1: "Ensembles alone steady fairness without improving it",
    2: "With mitigation, ensembles trade accuracy for fairness and stability",
    3: "Estimator-level mitigation is fairer but dearer than ensemble-level",
}
ALONE = "ensemble minus the lone estimator, neither mitigated"
MITIGATION = "mitigated ensemble minus the same ensemble unmitigated"
ENSEMBLING = "mitigated ensemble minus the same mitigator alone"
LEVEL = "estimator level minus ensemble level"


class Claim(NamedTuple):
    finding: int
    words: str
    contrast: str
    measure: str
    statistic: str
    #: The sign that the claim gives the contrast.
    sign: int
    #: How far to the other side of 0 the interval may reach. No data could show that a difference is exactly 0.
    margin: float = 0.0
    #: Whether the finding stands or falls with it.
    is_main: bool = False


CLAIMS = [
    Claim(1, "fairness is steadier", ALONE, "fairness", "volatility", -1, is_main=True),
    Claim(1, "fairness is no better", ALONE, "fairness", "level", -1, margin=0.05),
    Claim(2, "F1 is lower", MITIGATION, "f1", "level", -1),
    Claim(2, "accuracy is lower", MITIGATION, "accuracy", "level", -1),
    Claim(2, "fairness is better", MITIGATION, "fairness", "level", +1, is_main=True),
    Claim(2, "fairness is steadier than with no mitigator", MITIGATION, "fairness", "volatility", -1),
    Claim(2, "fairness is steadier than with no ensemble", ENSEMBLING, "fairness", "volatility", -1),
    Claim(3, "fairness is better", LEVEL, "fairness", "level", +1, is_main=True),
    Claim(3, "fits take longer", LEVEL, "seconds", "level", +1),
    Claim(3, "fits take more memory", LEVEL, "megabytes", "level", +1),
]


def matched_pairs(results: xr.Dataset) -> dict[str, list[tuple[str, str]]]:
    """For each contrast, the set-ups that it compares. An ensemble of one member does not count as an ensemble."""
    setups = describe_setups(results)
    names = {(row.architecture, row.stage, row.level): row.Index for row in setups.itertuples()}
    pairs: dict[str, list[tuple[str, str]]] = {contrast: [] for contrast in (ALONE, MITIGATION, ENSEMBLING, LEVEL)}
    for row in setups[setups["ensemble_size"] > 1].itertuples():
        if row.stage == "none":
            partners = {ALONE: ("alone", "none", "none")}
        else:
            partners = {MITIGATION: (row.architecture, "none", "none"), ENSEMBLING: ("alone", row.stage, "estimator")}
        if row.level == "estimator":
            partners[LEVEL] = row.architecture, row.stage, "ensemble"
        for contrast, partner in partners.items():
            if partner in names:
                pairs[contrast].append((row.Index, names[partner]))
    return pairs


def findings(results: xr.Dataset) -> pd.DataFrame:
    """A row for each claim within a finding: the contrast in scaled units, its 95% interval, and a `verdict`.

    A contrast is averaged within each dataset over the pairs whose two set-ups are usable there, and then over the
    datasets, which are the interval's observations. `raw` is the same contrast unscaled: a difference or, for time and
    memory, a ratio. `n_agreeing` datasets have the sign that was claimed.
    """
    return _judged(checked(results), [(claim, matched_pairs(results)[claim.contrast]) for claim in CLAIMS])


def levels_by_ensemble(results: xr.Dataset) -> pd.DataFrame:
    """Whether the estimator level is the fairer, for each architecture apart."""
    (claim,) = (each for each in CLAIMS if each.contrast == LEVEL and each.is_main)
    architectures, pairs = describe_setups(results)["architecture"], matched_pairs(results)[LEVEL]
    names = dict.fromkeys(architectures[first] for first, _ in pairs) or [""]
    parts = [(claim._replace(words=name), [each for each in pairs if architectures[each[0]] == name]) for name in names]
    return _judged(results, parts)


def _judged(results: xr.Dataset, claims: list[tuple[Claim, list[tuple[str, str]]]]) -> pd.DataFrame:
    raw = raw_estimates(results)
    scaled, rows = min_max_scaled(raw), []
    for claim, pairs in claims:
        one = {"measure": [claim.measure], "statistic": claim.statistic}
        first, second = _arms(scaled.sel(one), pairs)
        contrast = first - second
        interval = over_datasets(contrast, results.attrs).iloc[0]
        unscaled = _unscaled(_arms(raw.sel(one), pairs), claim, results)
        rows.append(
            {"finding": claim.finding, "claim": claim.words, "contrast": claim.contrast}
            | {"measure": claim.measure, "statistic": claim.statistic, "claimed_sign": claim.sign}
            | {"margin": claim.margin, "is_main": claim.is_main}
            | dict(interval)
            | {"n_agreeing": int((claim.sign * contrast["value"] > 0).sum()), "n_pairs": len(pairs)}
            | dict(zip(("raw", "raw_ci_low", "raw_ci_high"), unscaled, strict=True))
            | {"verdict": _verdict(claim, interval)}
        )
    return pd.DataFrame(rows).astype({"n_datasets": int})


def overall_verdict(claims: pd.DataFrame) -> str:
    """One refuted claim refutes a finding, and it cannot hold even in part without its main claim."""
    verdicts, main = set(claims["verdict"]), claims.loc[claims["is_main"], "verdict"].iloc[0]
    if "does not hold" in verdicts:
        return "does not hold"
    return "holds in part" if main == "holds" and len(verdicts) > 1 else main


def _arms(estimates: xr.Dataset, pairs: list[tuple[str, str]]) -> list[xr.Dataset]:
    """The means of the pairs' first and second set-ups, over the same pairs on each dataset."""
    places = [estimates.indexes["setup"].get_indexer([pair[side] for pair in pairs]) for side in (0, 1)]
    arms = [estimates.isel(setup=each).drop_vars("setup") for each in places]
    has_both = arms[0]["value"].notnull() & arms[1]["value"].notnull()
    return [arm.where(has_both).sum("setup", min_count=1) / has_both.sum("setup") for arm in arms]


def _unscaled(arms: list[xr.Dataset], claim: Claim, results: xr.Dataset) -> np.ndarray:
    # Costs differ a thousandfold between datasets, so in their own units they are compared as ratios.
    (first, second), is_ratio = arms, claim.measure in COSTS
    contrast = _logarithm(first) - _logarithm(second) if is_ratio else first - second
    interval = over_datasets(contrast, results.attrs)[["estimate", "ci_low", "ci_high"]].to_numpy(float)[0]
    return np.exp(interval) if is_ratio else interval


def _logarithm(estimates: xr.Dataset) -> xr.Dataset:
    positive = estimates["value"].where(estimates["value"] > 0)
    return xr.Dataset({"value": np.log(positive), "influence": estimates["influence"] / positive})


def _verdict(claim: Claim, interval: pd.Series) -> str:
    if np.isnan(interval["estimate"]):
        return "not measured"
    lowest, highest = sorted(claim.sign * interval[["ci_low", "ci_high"]])
    return "holds" if lowest > -claim.margin else "does not hold" if highest < 0 else "unclear"
