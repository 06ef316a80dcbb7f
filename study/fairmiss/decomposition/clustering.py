"""Clusters of rows, each with the words for what sets it apart. They see no label and learn from no test row.

Each function learns from the first `known` rows. It returns the others' clusters, and each cluster's words.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer

from fairmiss.tables.features import MOST_TERMS

_MOST_TRAITS, _MOST_WORDS = 3, 5
#: A trait is named if it differs by this many standard deviations, and a word if it has this share of the top weight.
_LEAST_DIFFERENCE, _LEAST_WEIGHT = 0.3, 0.15


def cluster_columns(columns: pd.DataFrame, X: Any, known: int, count: int, seed: int) -> tuple[np.ndarray, list[str]]:
    """k-means on `X`, the encoded `columns`."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # Fewer different rows than clusters.
        means = KMeans(min(count, known), n_init=3, random_state=seed).fit(X[:known])
    words = [describe(columns.iloc[:known], means.labels_ == cluster) for cluster in range(means.n_clusters)]
    return means.predict(X[known:]), words


def cluster_text(documents: list[str], known: int, count: int, seed: int) -> tuple[np.ndarray, list[str]]:
    """Topics by non-negative factorisation of TF-IDF. A row goes to its strongest topic."""
    vectorizer = TfidfVectorizer(max_features=MOST_TERMS, stop_words="english")
    try:
        terms = vectorizer.fit_transform(documents[:known])
    except ValueError:  # There are no words but the commonest.
        return np.zeros(len(documents) - known), []
    # Rough topics will do. And where they fit exactly, rounding can put the squared error below 0.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), np.errstate(invalid="ignore"):
        topics = NMF(min(count, *terms.shape), init="nndsvd", random_state=seed).fit(terms)
        weights = topics.transform(vectorizer.transform(documents[known:]))
    weights *= np.linalg.norm(topics.components_, axis=1)
    vocabulary, words = vectorizer.get_feature_names_out(), []
    for topic in topics.components_:
        top = [word for word in np.argsort(-topic)[:_MOST_WORDS] if topic[word] > _LEAST_WEIGHT * topic.max()]
        words.append(f"text with: {', '.join(vocabulary[top])}")
    has_topic = weights.max(axis=1) > 1e-6
    return np.where(has_topic, weights.argmax(axis=1), len(words)), [*words, "text with none of the topics' words"]


def describe(columns: pd.DataFrame, inside: np.ndarray) -> str:
    """The columns in which these rows differ most from the rest."""
    if inside.all() or not inside.any():
        return "all rows" if inside.any() else "no rows"
    traits = [max(_traits(str(name), column, inside), default=(0, "")) for name, column in columns.items()]
    strongest = sorted(traits, reverse=True)[:_MOST_TRAITS]
    return "; ".join(words for size, words in strongest if size >= _LEAST_DIFFERENCE) or "much like the other rows"


def _traits(name: str, column: pd.Series, inside: np.ndarray) -> list[tuple[float, str]]:
    """Each way in which the column differs, with its size: a standardised difference, or for shares Cohen's h."""
    is_missing = column.isna().to_numpy()
    traits, shares = [], {"missing": (is_missing[inside].mean(), is_missing[~inside].mean())}
    if column.dtype == "category":
        codes, levels = column.cat.codes.to_numpy(np.intp) + 1, column.cat.categories
        here, there = (
            np.bincount(codes[side], minlength=len(levels) + 1)[1:] / side.sum() for side in (inside, ~inside)
        )
        shares |= {f'"{levels[code]}"': (here[code], there[code]) for code in np.argsort(-here)[:10]}
    elif max(shares["missing"]) < 1 and (spread := column.std()) > 0:
        here, there = (np.nanmean(column.to_numpy()[side]) for side in (inside, ~inside))
        means = f"mean {_number(here, spread)} against {_number(there, spread)}"
        traits.append((abs(here - there) / spread, f"{name} is {'high' if here > there else 'low'} ({means})"))
    for level, (here, there) in shares.items():
        size = 2 * (np.arcsin(np.sqrt(here)) - np.arcsin(np.sqrt(there)))
        traits.append((size, f"{name} is {level} ({here:.0%} against {there:.0%})"))
    return traits


def _number(value: float, spread: float) -> str:
    return f"{value:z,.{max(0, 1 - int(np.floor(np.log10(spread))))}f}"
