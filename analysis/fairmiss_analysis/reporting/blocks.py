"""Arrays as compact JSON for the page's script.

A block has the names and sizes of its dimensions, and columns that are flattened along them.
"""

import base64
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairmiss_analysis.inference import Estimates, Limits, with_intervals

Block = dict[str, Any]


def block(dimensions: Sequence[Hashable], **columns: np.ndarray) -> Block:
    shape = next(iter(columns.values())).shape
    # A dimension of length 1 needs no index, whichever label it has.
    sizes = [(name, size) for name, size in zip(dimensions, shape, strict=True) if size > 1]
    return {"sizes": sizes, "columns": {name: _column(each) for name, each in columns.items()}}


def of_estimates(
    dimensions: Sequence[Hashable], estimates: Estimates, limits: Limits = (None, None), /, **others: np.ndarray
) -> Block:
    """With the margin for this dataset. The script widens it for the population, which halves the page."""
    found = with_intervals(estimates, "dataset", {})
    columns = {"estimate": found.estimate, "margin": found.margin, "seeds": found.n_seeds, "note": found.note}
    return block(dimensions, **columns, **others) | {"limits": limits}


def _column(values: np.ndarray) -> Any:
    """Numbers as bytes, which the script unpacks only when they are shown. Anything else has few distinct values."""
    values = values.ravel()
    if values.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return {"float32": base64.b64encode(values.astype("<f4").tobytes()).decode()}
    places, distinct = pd.factorize(values)
    return {"distinct": distinct.tolist(), "places": places.tolist() if len(distinct) > 1 else None}
