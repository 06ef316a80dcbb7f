"""Columns of free text, as TF-IDF features."""

from typing import Any

import numpy as np
from scipy import sparse

from fairmiss.tables.features import MOST_TERMS


def with_terms(
    train: Any, test: Any, train_documents: np.ndarray | None, test_documents: np.ndarray | None, allow_sparse: bool
) -> tuple[Any, Any]:
    """The two matrices, with each text column's commonest words after them. Words and weights come from training."""
    if train_documents is None or test_documents is None:
        return train, test
    from sklearn.feature_extraction.text import TfidfVectorizer

    blocks = [(sparse.csr_matrix(train), sparse.csr_matrix(test))]
    for seen, unseen in zip(train_documents.T, test_documents.T, strict=True):
        terms = TfidfVectorizer(max_features=MOST_TERMS)
        blocks.append((terms.fit_transform(seen), terms.transform(unseen)))
    train, test = (sparse.hstack(side, format="csr") for side in zip(*blocks, strict=True))
    return (train, test) if allow_sparse else (train.toarray(), test.toarray())
