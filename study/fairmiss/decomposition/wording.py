"""Numbers as the verdict and the advice give them. Those sentences are stored, so they are made on this side."""

import numpy as np


def about(rows: float) -> str:
    """A number of rows, to two digits."""
    return "no number" if np.isinf(rows) else f"{float(f'{rows:.2g}'):,.0f}"


def with_interval(estimate: float, low: float, high: float) -> str:
    """Rounded as the report's tables are: to the first digit of the half-width, or the second if it starts below 35."""
    digits = int(np.clip(-np.floor(np.log10((high - low) / 7)), 0, 12)) if 0 < high - low < np.inf else 3
    return f"{estimate:z,.{digits}f}" + f" ({low:z,.{digits}f}, {high:z,.{digits}f})" * bool(high > low)
