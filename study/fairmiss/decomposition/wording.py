"""Numbers as the verdict and the advice give them."""

import numpy as np

from fairmiss.decomposition.estimates import Estimate


def about(rows: float) -> str:
    """To two digits."""
    return f"{float(f'{rows:.2g}'):,.0f}"


def with_interval(estimate: Estimate, scale: Estimate | None = None) -> str:
    """To the second digit of its margin of error, or of the margin of `scale`."""
    value, _, low, high = estimate.summary()
    margin = np.ptp((scale or estimate).summary()[2:]) / 2
    digits = int(np.clip(1 - np.floor(np.log10(margin)), 0, 12)) if margin > 0 else 3
    return f"{value:z,.{digits}f} ({low:z,.{digits}f} to {high:z,.{digits}f})"
