"""The methods paragraph, written from what the cube records of its study."""

import re
from typing import Any

import numpy as np

from fairmiss_analysis.cubes import FAILED, NOT_APPLICABLE, PENDING
from fairmiss_analysis.reporting.formatting import counted, listed, percent
from fairmiss_analysis.reporting.overview import Overview

_DRIVERS = {
    "MAR": "being unprivileged",
    "MNAR": "the value itself",
    "MAR_label": "having the favourable label",
    "MAR_group_label": "being unprivileged with the favourable label",
}
_IMPUTERS = {
    "drop": "training on complete rows, with incomplete test rows filled by the training mean or mode",
    "drop_column": "removing the incomplete columns",
    "weighted": "training on complete rows, weighted by the inverse of their chance of being complete",
    "mean": "the mean or mode",
    "median": "the median or mode",
    "indicator": "the mean or mode, with a flag for missingness",
    "group_mean": "the mean or mode within the protected group",
    "hot_deck": "a random observed value",
    "knn": "nearest neighbours",
    "iterative": "chained regressions",
    "forest": "chained random forests",
    "multiple": "multiple imputation by predictive mean matching, with the models' scores averaged",
    "native": "leaving the holes to the model",
}
_MODELS = {"logistic": "logistic regression", "adversarial": "adversarial debiasing, after Zhang et al. 2018"}
_TESTS = {
    "original": "as they came",
    "amputed": "with holes added in the same way",
    "complete_cases": "on complete cases alone",
}
_LIBRARIES = ("python", "scikit-learn", "aif360", "tensorflow", "numba", "statsmodels")
_REFERENCES = {
    "Holm 1979": "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics 6(2), 65-70.",
    "Morris et al. 2019": "Morris TP, White IR, Crowther MJ (2019). Using simulation studies to evaluate statistical "
    "methods. Statistics in Medicine 38(11), 2074-2102.",
    "Nadeau and Bengio 2003": "Nadeau C, Bengio Y (2003). Inference for the generalization error. Machine Learning "
    "52(3), 239-281.",
    "Zhang et al. 2018": "Zhang BH, Lemoine B, Mitchell M (2018). Mitigating unwanted biases with adversarial "
    "learning. AAAI/ACM Conference on Artificial Intelligence, Ethics, and Society.",
}


def methods(overview: Overview) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites."""
    study, versions = overview.attribute("study"), overview.attribute("versions")
    libraries = listed(f"{name} {versions[name]}" for name in _LIBRARIES if name in versions)
    imputers = "; ".join(
        _method(name, study["imputer"].get(name, {}), _IMPUTERS) for name in overview.labels("imputer")
    )
    models = "; ".join(_method(name, study["model"].get(name, {}), _MODELS) for name in overview.labels("model"))
    tests = listed(
        _TESTS.get(name, f"with holes added by {name}")
        for name in overview.labels("test")
        if overview.rates or name != "amputed"
    )
    sentences = [
        f"We used fairmiss {versions['fairmiss']} ({libraries}).",
        *(_data(overview, study, name) for name in overview.labels("dataset")),
        _splits(overview, study),
        _holes(overview, study),
        f"Missing values were handled by: {imputers}. The classifiers were: {models}.",
        "Other settings were the defaults of these versions. Imputers, encodings and models learnt from training rows "
        f"only. Test rows were scored {tests}. Gaps are unprivileged minus privileged.",
        _inference(overview),
    ]
    paragraph = " ".join(sentences)
    return paragraph, [full for short, full in _REFERENCES.items() if short in paragraph]


def _data(overview: Overview, study: dict[str, Any], name: str) -> str:
    facts, spec = overview.attribute("datasets")[name], study["dataset"][name]
    # Without the counts of rows, which would mean nothing here.
    sides = {side: re.sub(r" \(\d+\)(?=$|[,;] | and | or )", "", text) for side, text in facts["sides"].items()}
    credit = f" ({facts['credit']})" if facts.get("credit") else ""
    return (
        f"The dataset {name}{credit} had {counted(facts['rows']['used'], 'usable row')} and "
        f"{counted(len(facts['features']), 'feature')}; the favourable outcome was {sides['favourable']} and the "
        f"privileged group was {sides['privileged']}, against {sides['unprivileged']}"
        + (f"; {counted(holed, 'row')} came with holes" if (holed := facts["rows"]["incomplete"]) else "")
        + (f"; {listed(spec['exclude'], 10)} stayed out of the features" if spec.get("exclude") else "")
        + (f"; holes were added to {listed(spec['incomplete'], 10)}" if overview.rates else "")
        + (f"; rows with the same {spec['cluster']} stayed on one side of each split" if spec.get("cluster") else "")
        + "."
    )


def _splits(overview: Overview, study: dict[str, Any]) -> str:
    seeds, folds = np.array(overview.labels("seed")), study["split"].get("folds")
    trials = np.unique(seeds // (folds or 1))
    named = (
        f"{trials[0]} to {trials[-1]}" if len(trials) > 2 and np.ptp(trials) == len(trials) - 1 else listed(trials, 20)
    )
    design = (
        f"into {folds} folds" if folds else f"with {percent(study['split']['test_size'], None)} held out for testing"
    )
    each = f"For each of {len(trials):,} seeds ({named})" if len(trials) > 1 else f"With the seed {named}"
    return f"{each}, the rows were split {design}, stratified by label and group."


def _holes(overview: Overview, study: dict[str, Any]) -> str:
    if not overview.rates:
        return "No holes were added."
    specs, trained = {"none": {"use": "none"}} | study["mechanism"], overview.labels("mechanism")
    mechanisms, of_tests = (
        "; ".join(f"{name} ({_mechanism(specs[name])})" if name in specs else name for name in names)
        for names in (trained, [each for each in overview.labels("test") if each not in (*_TESTS, *trained)])
    )
    return (
        f"Values were blanked at {'rates' if len(overview.rates) > 1 else 'a rate'} of "
        f"{listed(percent(rate, None) for rate in overview.rates)}, with a chance that was logistic in a standardised "
        f"driver and calibrated to the rate on the training rows. The mechanisms were: {mechanisms}."
        + f" For test rows alone, we also used: {of_tests}."
        * bool(of_tests)
    )


def _mechanism(spec: dict[str, Any]) -> str:
    if spec["use"] == "mixture":
        words = f"a mixture of [{'] and ['.join(map(_mechanism, spec['parts']))}]"
    elif spec["use"] in _DRIVERS:
        words = f"driven by {listed(spec['on']) or _DRIVERS[spec['use']]}, strength {spec['strength']:g}"
    else:
        words = "no holes" if spec["use"] == "none" else "completely at random"
    options = {key: spec.get(key) for key in ("levels", "weights", "where", "together", "by_cluster")}
    options["shape"] = spec.get("shape") if spec.get("shape") != "right" else None
    options["on"] = spec["on"] if set(spec.get("on", {}).values()) - {1} else None
    return ", ".join(filter(None, [words, _settings({key: value for key, value in options.items() if value})]))


def _method(name: str, spec: dict[str, Any], known: dict[str, str]) -> str:
    use = spec.get("use") or ""
    what = known.get(use, "" if use == name else use) if isinstance(use, str) else _value(use)
    words = ", ".join(filter(None, [what, _settings(spec)]))
    return f"{name} ({words})" if words else name


def _settings(spec: dict[str, Any]) -> str:
    own = {key: each for key, each in spec.items() if key not in ("use", "class", "params")}
    settings = (spec.get("params") or {}) | own
    return ", ".join(f"{key} = {_value(each)}" for key, each in settings.items() if each not in (None, {}, []))


def _value(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, dict):
        return str(value)
    name, settings = _value(value.get("use") or value.get("class") or ""), _settings(value)
    return f"{name} [{settings}]".strip() if settings else name


def _inference(overview: Overview) -> str:
    status = overview.statuses
    unit, ratio = "fold" if "trial" in overview.cube.coords else "seed", overview.cube.attrs["test_train_ratio"]
    regression = (
        "Each result was paired with the same split, imputer and model without added holes, and the change was "
        f"regressed on mechanism{' and rate' * (len(overview.rates) > 1)} with errors clustered by {unit}. "
    )
    lost = [
        f"{count:,} {what}"
        for code, what in ((FAILED, "failed"), (PENDING, "were not run"))
        if (count := (status == code).sum())
    ]
    losses = f"{listed(lost)}; these were left out and not redrawn" if lost else "none failed"
    if skipped := (status == NOT_APPLICABLE).sum():
        losses += f"; {skipped:,} were not applicable"
    return (
        f"{regression * bool(overview.rates)}Disparate impact was analysed on the log scale. Intervals are 95% t "
        f"intervals over {unit}s. Those for the dataset reflect Monte Carlo error (Morris et al. 2019); for the "
        f"population, on which conclusions rest, the variance was multiplied by 1 + nr, for n {unit}s and a ratio of "
        f"test to training rows r = {ratio:.3g} (Nadeau and Bengio 2003). "
        "The tests behind conclusions and ranks were adjusted for multiplicity (Holm 1979); intervals were not. Of "
        f"{counted(status.size, 'fit')}, {losses}."
    )
