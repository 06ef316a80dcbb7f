"""How features and weights lie in memory for the compiled engine."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fairmiss.adversarial.strips import HAS_LOOK_UP, LINE, WIDTH
from fairmiss.compiled.alignment import aligned_zeros

# All weights are rows of one matrix with a column for each hidden unit, so that one Adam update serves them all.
SCALARS, OUTPUT, BIAS, FIRST_FEATURE = range(4)
# Places in the row of scalars. The adversary has three weights.
OUTPUT_BIAS, SHARPNESS, ADVERSARY_BIAS, ADVERSARY_WEIGHTS = range(4)

#: Without AVX-512, the backward pass takes this many dense columns at once. The bias is the first of them.
COLUMNS = LINE // 2
# A column with fewer non-zero values than this share costs less as a list of entries.
_DENSE_SHARE = 0.25
# Where the last group of dense columns has room, one with this share is worth taking in.
_FILLING_SHARE = 0.1


class Weights(NamedTuple):
    """The networks' weights in their usual shapes. `sharpness` is the paper's c."""

    hidden: np.ndarray
    hidden_bias: np.ndarray
    output: np.ndarray
    output_bias: np.ndarray
    sharpness: np.ndarray
    adversary: np.ndarray
    adversary_bias: np.ndarray


class Entries(NamedTuple):
    """A compressed sparse matrix: line `i` has `values[starts[i]:starts[i + 1]]` at the matching `places`."""

    starts: np.ndarray
    places: np.ndarray
    values: np.ndarray


class Features(NamedTuple):
    """A column of ones and the dense columns as a block, and the others by row.

    An entry's place is its row in the weight matrix.
    """

    dense: np.ndarray
    entries: Entries


def with_spare_line(values: np.ndarray, dtype: Any) -> np.ndarray:
    copy = aligned_zeros(values.shape, dtype)
    copy[:] = values
    return copy


def find_dense_columns(X: Any) -> np.ndarray:
    """Mark the columns that cost less in the dense block than as lists of entries."""
    counts = np.bincount(X.indices, minlength=X.shape[1]) if sparse.issparse(X) else (X != 0).sum(0, dtype=np.int32)
    shares = counts / X.shape[0]
    is_dense = shares >= _DENSE_SHARE
    room = 0 if HAS_LOOK_UP else -(1 + is_dense.sum()) % COLUMNS
    fullest = np.argsort(-shares, kind="stable")[: is_dense.sum() + room]
    is_dense[fullest] = shares[fullest] >= _FILLING_SHARE
    return is_dense


def pack_features(X: Any, is_dense: np.ndarray) -> Features:
    """Split a float32 array or CSR matrix."""
    if sparse.issparse(X):
        dense, rest = X[:, is_dense].toarray(), X[:, ~is_dense]
        starts, places, values = rest.indptr, rest.indices + FIRST_FEATURE + dense.shape[1], rest.data
    else:  # Several times quicker than SciPy's conversion.
        rows, columns = np.divmod(np.flatnonzero((X != 0) & ~is_dense), X.shape[1])
        dense = X.compress(is_dense, axis=1)
        starts = np.cumsum(np.bincount(rows + 1, minlength=len(X) + 1))
        places, values = _feature_rows(is_dense)[columns], X[rows, columns]
    block = aligned_zeros((len(dense), 1 + dense.shape[1]))
    block[:, 0], block[:, 1:] = 1, dense
    places, values = with_spare_line(places, np.uint32), with_spare_line(values, np.float32)
    return Features(block, Entries(starts.astype(np.uint32), places, values))


def _feature_rows(is_dense: np.ndarray) -> np.ndarray:
    return FIRST_FEATURE + np.argsort(np.argsort(~is_dense, kind="stable"))


def pack_weights(weights: Weights, is_dense: np.ndarray) -> np.ndarray:
    """The weight matrix, padded with zeros to whole strips."""
    features, units = weights.hidden.shape
    matrix = aligned_zeros((FIRST_FEATURE + features, -(-units // WIDTH) * WIDTH))
    scalars = np.hstack([weights.output_bias, weights.sharpness, weights.adversary_bias, weights.adversary])
    matrix[SCALARS, : len(scalars)] = scalars
    matrix[OUTPUT, :units] = weights.output
    matrix[BIAS, :units] = weights.hidden_bias
    matrix[_feature_rows(is_dense), :units] = weights.hidden
    return matrix


def unpack_weights(matrix: np.ndarray, is_dense: np.ndarray, units: int) -> Weights:
    scalars = matrix[SCALARS].copy()
    return Weights(
        hidden=matrix[_feature_rows(is_dense), :units],
        hidden_bias=matrix[BIAS, :units].copy(),
        output=matrix[OUTPUT, :units].copy(),
        output_bias=scalars[OUTPUT_BIAS],
        sharpness=scalars[SHARPNESS],
        adversary=scalars[ADVERSARY_WEIGHTS : ADVERSARY_WEIGHTS + 3],
        adversary_bias=scalars[ADVERSARY_BIAS],
    )
