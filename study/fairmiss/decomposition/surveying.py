"""What the table says before any model is fitted: how well its rows can be told apart, and how they cluster."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.neighbors import NearestNeighbors

from fairmiss.decomposition.clustering import cluster_columns, cluster_text
from fairmiss.decomposition.design import Design
from fairmiss.decomposition.packing import pack
from fairmiss.encoding import Encoder
from fairmiss.streams import stream
from fairmiss.tables.features import MOST_TERMS

#: Of each group. The search for neighbours costs the product of the two.
_MOST_KNOWN_ROWS, _MOST_NEIGHBOUR_QUERIES = 20_000, 3_000
_MOST_CLUSTERED_ROWS = 10_000
_TEST_ROWS_PER_CLUSTER = 60


def survey(design: Design, columns: pd.DataFrame, texts: pd.DataFrame, group_columns: list[str]) -> dict[str, Any]:
    """A record of the plain predictors' errors and of the clusters. `columns` hold floats or pandas categories."""
    errors = plain_errors(design, columns, texts)
    random = stream(design.options.split_seed, "clusters")
    learnt_from = random.permutation(design.pool)[:_MOST_CLUSTERED_ROWS]
    rows, is_known = np.concatenate([learnt_from, design.scored_rows]), np.s_[: len(learnt_from)]
    count = max(2, min(design.options.clusters, len(design.test_rows) // _TEST_ROWS_PER_CLUSTER))
    seed, partitions = int(random.integers(2**31 - 1)), []
    # A cluster that is one group's alone has no gap.
    others = columns.drop(columns=group_columns).iloc[rows]
    if others.shape[1]:
        partitions.append(cluster_columns(others, _encode(others, is_known), len(learnt_from), count, seed))
    if texts.shape[1]:
        partitions.append(cluster_text(_joined(texts.iloc[rows]), len(learnt_from), count, seed))
    return {
        "errors": {name: pack(values) for name, values in errors.items()},
        "partitions": [{"labels": pack(labels), "words": words} for labels, words in partitions],
    }


def plain_errors(design: Design, columns: pd.DataFrame, texts: pd.DataFrame) -> dict[str, np.ndarray]:
    """Each test row's squared error under least squares and one nearest neighbour, learnt from its group's pool.

    `early_neighbour` learns from a quarter of those rows. Rows past the limit on queries have NaN.
    """
    errors = {name: np.full(len(design.test_rows), np.nan) for name in ("linear", "neighbour", "early_neighbour")}
    for group in (False, True):
        random = stream(design.options.split_seed, "noise", str(group))
        known = random.permutation(design.pool[design.privileged[design.pool] == group])[:_MOST_KNOWN_ROWS]
        places = random.permutation(np.flatnonzero(design.privileged[design.test_rows] == group))
        rows, size = np.concatenate([known, design.test_rows[places]]), len(known)
        X, label = _encode(columns.iloc[rows], np.s_[:size]), design.label[rows].astype(float)
        if texts.shape[1] and (terms := _terms(_joined(texts.iloc[rows]), size)) is not None:
            X = sparse.hstack([sparse.csr_matrix(X), terms], format="csr")
        label -= label[:size].mean()
        errors["linear"][places] = (Ridge().fit(X[:size], label[:size]).predict(X[size:]) - label[size:]) ** 2

        asked = np.s_[size : size + _MOST_NEIGHBOUR_QUERIES]
        # Rows that are alike in every column have the same projection on a random direction.
        kinds = pd.factorize(np.round(X[:size] @ random.standard_normal(X.shape[1]), 9))[0]
        for name, count in (("neighbour", size), ("early_neighbour", -(-size // 4))):
            found = _neighbour_errors(X[:count], label[:count], kinds[:count], X[asked], label[asked])
            errors[name][places[: len(found)]] = found
    return errors


def _neighbour_errors(known: Any, label: np.ndarray, kinds: np.ndarray, asked: Any, answers: np.ndarray) -> np.ndarray:
    """Among equal rows, the mean over which of them is taken. Else one row's label would decide for thousands."""
    counts, firsts = np.bincount(kinds), np.unique(kinds, return_index=True)[1]
    means, mean_squares = (np.bincount(kinds, label**power) / counts for power in (1, 2))
    search = NearestNeighbors(n_neighbors=1).fit(known[firsts])
    nearest = search.kneighbors(asked, return_distance=False)[:, 0]
    return mean_squares[nearest] - 2 * answers * means[nearest] + answers**2


def _encode(columns: pd.DataFrame, known: slice) -> Any:
    """As a model would see them, with a hole as the mean or as a level of its own."""
    is_categorical = np.array([kind == "category" for kind in columns.dtypes] + [False])
    coded = [column.cat.codes + 1 if column.dtype == "category" else column for _, column in columns.items()]
    values = np.column_stack([*coded, np.zeros(len(columns))])  # So that a table of text alone has a column.
    encoder = Encoder(values[known], is_categorical)
    return encoder.encode(np.where(np.isnan(values), encoder.means, values), allow_sparse=encoder.starts[-1] > 500)


def _terms(documents: list[str], known: int) -> Any:
    try:
        return TfidfVectorizer(max_features=MOST_TERMS).fit(documents[:known]).transform(documents)
    except ValueError:  # This group's text has no words.
        return None


def _joined(texts: pd.DataFrame) -> list[str]:
    return [" ".join(row) for row in texts.to_numpy()]
