"""Checking and coding what the plain functions are given."""

from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_numeric_dtype, is_string_dtype
from pydantic import ValidationError
from scipy import sparse

from fairmiss.errors import StudyError, unknown
from fairmiss.spec.base import as_list, explain
from fairmiss.spec.decompose import Decompose

#: A sparse matrix with more cells than this gets no clusters or noise bounds, which would make it dense.
_MOST_SPARSE_CELLS = 50_000_000


def settings(options: dict[str, Any]) -> Decompose:
    try:
        return Decompose(**options)
    except ValidationError as error:
        raise explain(error, "decompose_estimator") from None


def rows(
    count: int, is_numeric: bool, y: Any, sensitive_features: Any, truth: Any, cluster: Any
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None, np.ndarray | None]:
    """The label, the group, the truth and the clusters, as a `Design` takes them."""
    label = _numbers("y", y, count) if is_numeric else _flags("y", y, count, "favourable")
    privileged = _flags("sensitive_features", sensitive_features, count, "privileged")
    known = None if truth is None else _numbers("truth", truth, count)
    if known is not None and not is_numeric and not 0 <= known.min() <= known.max() <= 1:
        raise StudyError(f"truth runs from {known.min():g} to {known.max():g}. Give chances from 0 to 1.")
    clusters = None if cluster is None else pd.factorize(_column("cluster", cluster, count))[0]
    return label, privileged, known, clusters


def _column(name: str, values: Any, count: int) -> np.ndarray:
    column = np.asarray(values)
    if column.shape not in ((count,), (count, 1)):
        raise StudyError(f"{name} has the shape {column.shape}. Give one value for each of the {count:,} rows.")
    if pd.isna(column).any():
        raise StudyError(f"{name} has missing values. Leave those rows out.")
    return column.ravel()


def _flags(name: str, values: Any, count: int, meaning: str) -> np.ndarray:
    column = _column(name, values, count)
    if set(found := pd.unique(column).tolist()) != {0, 1}:
        mend = f" Compare it with the {meaning} value, like {name} == {found[0]!r}." if len(found) > 1 else ""
        raise StudyError(f"{name} must be 1 or True where {meaning} and 0 or False elsewhere, and have both.{mend}")
    return column.astype(bool)


def _numbers(name: str, values: Any, count: int) -> np.ndarray:
    numbers = pd.to_numeric(_column(name, values, count), errors="coerce").astype(float)
    if not np.isfinite(numbers).all():
        raise StudyError(f"{name} must be finite numbers.")
    return numbers


def tables(X: Any, text: list[str], privileged: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame, list[str]] | None:
    """The columns, the texts and the columns that only name the group, for `survey`. None if X is no table."""
    if sparse.issparse(X):
        if X.shape[0] * X.shape[1] > _MOST_SPARSE_CELLS:
            return None
        X = X.toarray()
    if len(getattr(X, "shape", ())) > 2:
        return None
    frame = pd.DataFrame(X).infer_objects().reset_index(drop=True)
    is_one_text = not isinstance(X, pd.DataFrame) and np.ndim(X[:1]) == 1 and is_string_dtype(frame.iloc[:, 0])
    frame.columns = [str(name) if isinstance(X, pd.DataFrame) else f"column {name}" for name in frame.columns]
    text = list(frame) if is_one_text else list(map(str, as_list(text)))
    for name in text:
        if name not in frame:
            raise StudyError(f"text: {unknown('column', name, frame.columns)}")
    columns = pd.DataFrame({name: _coded(column) for name, column in frame.drop(columns=text).items()}, frame.index)
    of_group = [
        str(name)
        for name, column in columns.items()
        if (column.dtype == "category" or column.nunique() == 2) and _tells_the_group(column, privileged)
    ]
    return columns, frame[text].fillna("").astype(str), of_group


def _coded(column: pd.Series) -> pd.Series:
    if is_numeric_dtype(column) and not is_bool_dtype(column):
        return column.astype(float).replace([np.inf, -np.inf], np.nan)
    return column.astype(str).where(column.notna()).astype("category")


def _tells_the_group(column: pd.Series, privileged: np.ndarray) -> bool:
    return not set(column[privileged].dropna().unique()) & set(column[~privileged].dropna().unique())
