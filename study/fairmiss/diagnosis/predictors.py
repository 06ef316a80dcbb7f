"""What predicts a hole: a logistic regression of being missing on all else that is observed."""

from typing import Any, NamedTuple

import numpy as np

from fairmiss.streams import stream
from fairmiss.tables.dataset import Dataset

MOST_ROWS, _MOST_TERMS, _MOST_OUTCOMES = 20_000, 60, 8
# The tests lean on the normal approximation, which a rare level or a handful of holes would break.
_RAREST_LEVEL, _FEWEST_ROWS = 0.05, 10
_COLLINEAR, _MOSTLY = 1e-6, 0.8


class Term(NamedTuple):
    name: str
    #: Standard deviations, or 0 and 1. NaN is a hole.
    values: np.ndarray


def independent_rows(dataset: Dataset) -> np.ndarray:
    """One row of each cluster, since the tests take rows to be independent, and no more than the tests need."""
    rows = stream(0, "diagnosis").permutation(len(dataset.values))
    if dataset.clusters is not None:
        rows = rows[np.sort(np.unique(dataset.clusters[rows], return_index=True)[1])]
    return np.sort(rows[:MOST_ROWS])


def terms_of(dataset: Dataset, holes: np.ndarray) -> list[Term]:
    """The group, the label, each number and each common level, but for those that follow from the ones before."""
    terms = [
        Term("unprivileged", 1.0 - dataset.privileged),
        Term("favourable label", 1.0 * dataset.favorable),
    ]
    # If some must go, the columns with holes stay.
    for place in np.argsort(~holes.any(axis=0), kind="stable"):
        name, levels, is_seen = dataset.names[place], dataset.levels[place], ~holes[:, place]
        values = np.where(is_seen, dataset.values[:, place], np.nan)
        if not is_seen.any() or np.ptp(values[is_seen]) == 0:
            continue
        if levels is None:
            terms.append(Term(f"{name}, per SD", (values - np.nanmean(values)) / np.nanstd(values)))
            continue
        shares = np.bincount(values[is_seen].astype(int)) / is_seen.sum()
        order = np.argsort(-shares, kind="stable")
        # The commonest level is the reference, with the rare ones.
        codes = [code for code in order[1:] if shares[code] >= _RAREST_LEVEL] or order[:1]
        terms += [Term(f"{name} = {levels[code]}", np.where(is_seen, values == code, np.nan)) for code in codes]

    kept: list[Term] = []
    basis = np.empty((len(holes), 0))
    for term in terms:
        centred = _centred(term.values)
        rest = centred - basis @ (basis.T @ centred)
        if len(kept) < min(_MOST_TERMS, max(len(holes) // _FEWEST_ROWS, 2)) and rest @ rest > _COLLINEAR * (
            centred @ centred
        ):
            kept.append(term)
            basis = np.column_stack([basis, rest / np.sqrt(rest @ rest)])
    return kept


def predict_missingness(terms: list[Term], holes_by_column: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    """A regression for each of the columns with most holes. A term's own holes count at its mean."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    found = []
    outcomes = [
        (name, rows) for name, rows in holes_by_column.items() if min(rows.sum(), (~rows).sum()) >= _FEWEST_ROWS
    ]
    for column, is_hole in outcomes[:_MOST_OUTCOMES]:
        # A column that mostly goes missing with this one has too little to say about it.
        others = [term for term in terms if np.isnan(term.values[is_hole]).mean() <= _MOSTLY]
        design = np.column_stack([np.ones(len(is_hole)), *(_centred(term.values) for term in others)])
        # Half a hole and half a value for each coefficient is the log-F(1, 1) prior (Greenland and Mansournia 2015).
        # It keeps the odds ratio finite where only some rows can have holes.
        prior = np.eye(design.shape[1])[1:]
        fitted = GLM(np.append(is_hole, np.full(len(prior), 0.5)), np.vstack([design, prior]), Binomial()).fit()
        ratios = np.exp(np.column_stack([fitted.params, fitted.conf_int()]))
        found += [
            {
                "column": column,
                "term": term.name,
                "odds_ratio": ratio,
                "odds_ratio_low": low,
                "odds_ratio_high": high,
                "p_value": chance,
            }
            for term, (ratio, low, high), chance in zip(
                others, ratios[1:].tolist(), fitted.pvalues[1:].tolist(), strict=True
            )
        ]
    return found


def _centred(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values - np.nanmean(values))
