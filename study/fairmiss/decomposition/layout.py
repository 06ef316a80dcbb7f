"""The variables of `decomposition.nc`, and a sheet to write them on."""

from typing import Any

import numpy as np
import xarray as xr

from fairmiss.cube.metrics import GROUPS
from fairmiss.cube.names import OTHER_LONG_NAMES
from fairmiss.decomposition.advice import MULTIPLES, PLANS
from fairmiss.decomposition.noise import BOUNDS
from fairmiss.decomposition.terms import TERMS
from fairmiss.decomposition.verdict import CAUSES

_OF_HOLES = "dataset mechanism rate imputer model"
_OF_A_LOSS = "dataset model measure"
#: Dimensions, then the long name.
_VARIABLES = {
    "terms": ("dataset imputer model measure term side statistic", "the decomposition, with no holes added"),
    "refits": ("dataset imputer model", "refits that finished, with no holes added"),
    "holed_terms": (f"{_OF_HOLES} test measure term side statistic", "the decomposition, with holes added"),
    "inflation": (f"{_OF_HOLES} test measure term side statistic", "paired change in each term that the holes make"),
    "holed_refits": (_OF_HOLES, "refits that finished, with holes added"),
    "causes": (f"{_OF_A_LOSS} cause side statistic", "the loss by cause, allowing for the refits' shared pool"),
    "verdict": (_OF_A_LOSS, "more rows, more columns, another model or cannot tell"),
    "reason": (_OF_A_LOSS, "the grounds for the verdict"),
    "noise_bounds": (
        "dataset bound group statistic",
        "bounds on the noise; the neighbour's hold in large samples only",
    ),
    "model_change": ("dataset model reference measure side statistic", "the model's loss minus the reference's"),
    "curve_loss": (f"{_OF_A_LOSS} share side statistic", "loss when trained on a share of the pool"),
    "fitted_loss": (f"{_OF_A_LOSS} multiple side statistic", "loss by the power law, at a multiple of the pool"),
    "power_law": (f"{_OF_A_LOSS} group parameter statistic", "alpha * n^-beta + delta, for the group's n rows"),
    "curve_fit": (f"{_OF_A_LOSS} group", "how far the data pin the power law down"),
    "own_rows": (f"{_OF_A_LOSS} group statistic", "part of a group's learning that comes from its own rows"),
    "rows_needed": (f"{_OF_A_LOSS} plan statistic", "further rows that bring the gap under the target"),
    "doubling": (f"{_OF_A_LOSS} plan statistic", "change in the gap if these rows were twice as many"),
    "advice": (_OF_A_LOSS, "what the learning curves say of more rows"),
    "target_gap": ("dataset", "the gap that the advice aims under"),
    "cluster_words": ("dataset cluster", "what sets the cluster apart"),
    "cluster_rows": ("dataset cluster group", "test rows in the cluster"),
    "cluster_rank": (f"{_OF_A_LOSS} cluster", "rank by the size of the gap in rows of the pool; 1 is the widest"),
    "cluster_loss": (f"{_OF_A_LOSS} cluster side statistic", "loss in the cluster's test rows"),
    "test_rows": ("dataset group", "test rows"),
    "pool_rows": ("dataset group", "rows that the training sets are drawn from"),
    "constant_loss": ("dataset group", "loss of always predicting the pool's commoner class, or its mean"),
    "selection_rate": ("dataset model", "share of the predictions that are favourable"),
}
_TEXTS = ("verdict", "reason", "curve_fit", "advice", "cluster_words")
#: These also stand alone, for the error rate or the squared error with no holes added.
_PLAIN = ("loss", "main_loss", "variance", "net_variance", "flips", "noise", "bias")
FIXED_LABELS: dict[str, list[Any]] = {
    "group": GROUPS,
    "side": [*GROUPS, "gap"],
    "statistic": ["estimate", "std_error", "ci_low", "ci_high"],
    "term": list(TERMS),
    "cause": CAUSES,
    "test": ["original", "amputed"],
    "bound": BOUNDS,
    "parameter": ["alpha", "beta", "delta"],
    "plan": PLANS,
    "multiple": MULTIPLES,
}
_LONG_NAMES = OTHER_LONG_NAMES | {
    "side": "a group, or the gap: unprivileged minus privileged",
    "statistic": "the estimate, its standard error, or an end of its 95% interval",
    "measure": "kind of loss, where positive means favourable",
    "term": "term of the decomposition",
    "cause": "cause of loss",
    "bound": "bound on the noise",
    "reference": "model that is compared with",
    "share": "training rows, as a share of the pool",
    "multiple": "training rows, as a multiple of the pool",
    "parameter": "parameter of the power law",
    "plan": "whose rows are added",
    "cluster": "cluster or topic",
    "pooled": "for a model fitted to each group apart, the same model fitted to both",
    "leading_measure": "the measure that loss, main_loss and the like are in",
}


class Sheet:
    """Every variable whose dimensions have labels. What is never written stays NaN, or empty text."""

    def __init__(self, **labels: list[Any]) -> None:
        self.labels = {name: each for name, each in (FIXED_LABELS | labels).items() if each}
        self._dimensions = {
            name: dimensions.split()
            for name, (dimensions, _) in _VARIABLES.items()
            if set(dimensions.split()) <= set(self.labels)
        }
        self._arrays = {
            name: np.full(
                [len(self.labels[each]) for each in dimensions], *(("", object) if name in _TEXTS else (np.nan,))
            )
            for name, dimensions in self._dimensions.items()
        }

    def __setitem__(self, place: tuple[Any, ...], values: Any) -> None:
        """`place` is a variable's name, then labels along its first dimensions."""
        name, *labels = place
        index = tuple(
            self.labels[each].index(label) for each, label in zip(self._dimensions[name], labels, strict=False)
        )
        self._arrays[name][index] = values

    def as_dataset(self, imputer: str, leading: list[str], pooled: dict[str, str]) -> xr.Dataset:
        """`leading` is each dataset's measure for the plain variables."""
        variables = {
            name: (dimensions, self._arrays[name], {"long_name": _VARIABLES[name][1]})
            for name, dimensions in self._dimensions.items()
        }
        used = {each for dimensions in self._dimensions.values() for each in dimensions}
        results = xr.Dataset(variables, {name: each for name, each in self.labels.items() if name in used})
        terms = results["terms"].sel(imputer=imputer, measure=xr.DataArray(leading, dims="dataset"), drop=True)
        plain: dict[str, Any] = {}
        for name in _PLAIN:
            values = terms.sel(term=name).transpose("dataset", "model", "side", "statistic").to_numpy()
            plain[name] = ("dataset", "model", "group"), values[:, :, :2, 0], {"long_name": TERMS[name]}
            for ending, place, part in (("", 0, ""), ("_low", 2, ", low end of"), ("_high", 3, ", high end of")):
                long_name = f"unprivileged minus privileged {name}" + f"{part} its 95% interval" * bool(part)
                plain[f"{name}_gap{ending}"] = ("dataset", "model"), values[:, :, 2, place], {"long_name": long_name}
        twins = [pooled.get(model, "") for model in self.labels["model"]]
        results = xr.Dataset(plain | variables, results.coords).assign(
            leading_measure=("dataset", leading), pooled=("model", twins)
        )
        for name in _LONG_NAMES.keys() & results.variables.keys():
            results[name].attrs["long_name"] = _LONG_NAMES[name]
        return results
