"""Where a table's holes are, and how dropping their rows shifts each column."""

from itertools import pairwise
from typing import Any

import numpy as np

from fairmiss.diagnosis.little import littles_test
from fairmiss.diagnosis.predictors import independent_rows, predict_missingness, table_for_little, terms_of
from fairmiss.tables.dataset import Dataset

_MOST_PATTERNS, _MOST_BINS = 12, 20


def describe_holes(dataset: Dataset, draws: list[np.ndarray]) -> dict[str, Any]:
    """Each draw has the holes that the table came with, and any that a seed adds.

    One draw may be a fluke, so the one described is that with the median result in Little's test.
    """
    rows = independent_rows(dataset)
    sample = dataset.take(rows)
    tests = [littles_test(table_for_little(terms_of(sample, each[rows]))) for each in draws]
    typical = np.argsort([test.p_value for test in tests], kind="stable")[len(tests) // 2]
    holes = draws[typical]
    is_complete, privileged = holes.sum(axis=1) == 0, dataset.privileged
    holed = [place for place in np.argsort(-holes.sum(axis=0), kind="stable") if holes[:, place].any()]

    def by_group(rows: np.ndarray) -> dict[str, int]:
        return {"unprivileged": int((rows & ~privileged).sum()), "privileged": int((rows & privileged).sum())}

    packed = np.ascontiguousarray(np.packbits(holes, axis=1))
    _, first, codes, counts = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), True, True, True)
    patterns = [
        {"columns": [dataset.names[place] for place in holed if holes[first[code], place]], **by_group(codes == code)}
        for code in np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    ]
    sides = [
        ("the label", dataset.favorable.astype(float), ["unfavourable", "favourable"]),
        ("the group", privileged.astype(float), ["unprivileged", "privileged"]),
    ]
    columns = [*zip(dataset.names, dataset.values.T, dataset.levels, strict=True), *sides]
    shifts = [histograms(*column, is_complete) for column in columns] if is_complete.any() else []

    return {
        "rows": by_group(np.ones(len(holes), bool)),
        "incomplete": by_group(~is_complete),
        "columns": [{"column": dataset.names[place], **by_group(holes[:, place])} for place in holed],
        "patterns": patterns,
        "pattern_count": len(counts),
        "shifts": sorted(shifts, key=lambda each: -each["shift"]),
        "rows_tested": len(rows),
        "little": tests[typical]._asdict()
        | {"draws": len(tests), "rejections": sum(test.p_value < 0.05 for test in tests)},
        "predictors": predict_missingness(
            terms_of(sample, holes[rows]), {dataset.names[place]: holes[rows, place] for place in holed}
        ),
    }


def histograms(name: str, values: np.ndarray, levels: list[str] | None, is_kept: np.ndarray) -> dict[str, Any]:
    """A column's shares among all the rows that came with a value, and among those kept.

    The shift is the largest change in the share of any set of levels (total variation) or, for numbers, of the values
    below any cut (Kolmogorov and Smirnov's distance).
    """
    has_value = ~np.isnan(values)
    values, is_kept = values[has_value], is_kept[has_value]
    distinct, codes = np.unique(values, return_inverse=True)
    before, after = (np.bincount(each, minlength=len(distinct)) / len(each) for each in (codes, codes[is_kept]))
    shift = np.abs(np.cumsum(after - before)).max() if levels is None else np.abs(after - before).sum() / 2
    if levels is None and len(distinct) > _MOST_BINS:
        edges = _edges(values, distinct)
        bins = np.clip(np.searchsorted(edges, distinct, "right") - 1, 0, len(edges) - 2)
        labels = [f"{low:.4g} to {high:.4g}" for low, high in pairwise(edges)]
        ends = [f"{edges[0]:.4g}", f"{edges[-1]:.4g}"]
    elif levels is None:
        bins, labels = np.arange(len(distinct)), [f"{value:.4g}" for value in distinct]
        ends = [labels[0], labels[-1]]
    else:
        order = np.argsort(-before, kind="stable")
        bins, ends = np.minimum(np.argsort(order), _MOST_BINS - 1), []
        labels = [levels[int(distinct[place])] for place in order[:_MOST_BINS]]
        labels[-1] = "the others" if len(order) > _MOST_BINS else labels[-1]
    shares = {
        key: np.bincount(bins, each, len(labels)).round(5).tolist()
        for key, each in (("before", before), ("after", after))
    }
    return {"column": name, "shift": float(shift), "bins": labels, "ends": ends, **shares}


def _edges(values: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    """Bins of a round width. The outermost half percent at each end join the bins there."""
    low, high = np.quantile(values, [0.005, 0.995])
    low, high = (low, high) if high > low else (distinct[0], distinct[-1])
    power = 10.0 ** np.floor(np.log10((high - low) / _MOST_BINS))
    width = power * next(factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) <= 1.5 * _MOST_BINS)
    width = max(width, 1.0) if (distinct == distinct.round()).all() else width
    return width * np.arange(np.floor(low / width), np.floor(high / width) + 2)
