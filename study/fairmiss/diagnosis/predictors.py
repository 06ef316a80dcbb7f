"""What predicts a hole: a logistic regression of being missing on all else that is observed."""

from typing import Any, NamedTuple

import numpy as np

from fairmiss.streams import stream
from fairmiss.tables.dataset import Dataset

MOST_ROWS, _MOST_TERMS, _MOST_OUTCOMES = 20_000, 60, 8
# The tests lean on the normal approximation, which a rare level or a handful of holes would break.
_COMMON_LEVEL, _FEWEST_OF_A_LEVEL, _MOST_LEVELS, _FEWEST_ROWS = 0.05, 20, 100, 10
_COLLINEAR, _MOSTLY = 1e-6, 0.8


class Term(NamedTuple):
    name: str
    #: Standard deviations, or 0 and 1. NaN is a hole.
    values: np.ndarray
    is_rare: bool = False


def independent_rows(dataset: Dataset) -> np.ndarray:
    """One row of each cluster, since the tests take rows to be independent, and no more than the tests need."""
    rows = stream(0, "diagnosis").permutation(len(dataset.values))
    if dataset.clusters is not None:
        rows = rows[np.sort(np.unique(dataset.clusters[rows], return_index=True)[1])]
    return np.sort(rows[:MOST_ROWS])


def terms_of(dataset: Dataset, holes: np.ndarray) -> list[Term]:
    """The label, each number, each level but the commonest, and the group. Columns with holes come first."""
    terms = [Term("favourable label", 1.0 * dataset.favorable)]
    for place in np.argsort(~holes.any(axis=0), kind="stable"):
        name, levels, is_seen = dataset.names[place], dataset.levels[place], ~holes[:, place]
        values = np.where(is_seen, dataset.values[:, place], np.nan)
        if not is_seen.any() or np.ptp(values[is_seen]) == 0:
            continue
        if levels is None:
            terms.append(Term(f"{name}, per SD", (values - np.nanmean(values)) / np.nanstd(values)))
            continue
        counts = np.bincount(values[is_seen].astype(int))
        _, *others = np.argsort(-counts, kind="stable")
        named = [code for code in others[:_MOST_LEVELS] if counts[code] >= _FEWEST_OF_A_LEVEL]
        sets = {levels[code]: [code] for code in named} | {"a rare level": others[len(named) :]}
        terms += [
            Term(
                f"{name} = {words}",
                np.where(is_seen, np.isin(values, codes), np.nan),
                counts[codes].sum() < _COMMON_LEVEL * is_seen.sum(),
            )
            for words, codes in sets.items()
            if counts[codes].sum() >= _FEWEST_OF_A_LEVEL
        ]
    # Last, so that where it follows from a feature's levels, it is they that are named.
    return [*terms, Term("unprivileged", 1.0 - dataset.privileged)]


def table_for_little(terms: list[Term]) -> np.ndarray:
    """Chosen blind to the holes, so that the test keeps its level."""
    *others, group = [term for term in terms if not term.is_rare]
    return np.column_stack([term.values for term in _independent([group, *others])])


def _most_terms(terms: list[Term]) -> int:
    return min(_MOST_TERMS, max(len(terms[0].values) // _FEWEST_ROWS, 2))


def _independent(terms: list[Term]) -> list[Term]:
    """The first terms that do not follow from the ones before them."""
    kept: list[Term] = []
    basis = np.empty((len(terms[0].values), 0))
    for term in terms:
        centred = _centred(term.values)
        rest = centred - basis @ (basis.T @ centred)
        if rest @ rest > _COLLINEAR * (centred @ centred):
            kept.append(term)
            basis = np.column_stack([basis, rest / np.sqrt(rest @ rest)])
        if len(kept) == _most_terms(terms):
            break
    return kept


def _screened(terms: list[Term], is_hole: np.ndarray) -> list[Term]:
    """As many as a regression can take: those that go with the holes most, in their own order."""
    centred = [_centred(term.values) for term in terms]
    strengths = [abs(each @ is_hole) / (np.linalg.norm(each) or 1) for each in centred]
    return [terms[place] for place in np.sort(np.argsort(strengths)[::-1][: _most_terms(terms)])]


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
        candidates = [term for term in terms if np.isnan(term.values[is_hole]).mean() <= _MOSTLY]
        others = _independent(_screened(candidates, is_hole))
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
                "candidates": len(candidates),
            }
            for term, (ratio, low, high), chance in zip(
                others, ratios[1:].tolist(), fitted.pvalues[1:].tolist(), strict=True
            )
        ]
    return found


def _centred(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values - np.nanmean(values))
