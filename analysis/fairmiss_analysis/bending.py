"""Whether a straight line sums up a metric's response to the rate."""

import numpy as np
import pandas as pd
import xarray as xr

from fairmiss_analysis.cubes import difference, ending_in, metric_and_baseline, with_holes
from fairmiss_analysis.inference import ALPHA, Attributes, Intervals, label_rows, t_quantile, tidy, with_intervals
from fairmiss_analysis.paired import over_cells

# With enough seeds any curve is found to bend. It misleads only if it leaves the line by this share of its range.
_WORTH_SAYING = 0.1


def bends(cube: xr.Dataset, metric: str, inference: str = "population") -> pd.DataFrame:
    """How far the cell means of the change lie from their least-squares line, at the `rate` where that is clearest.

    The interval and p-value have Bonferroni's correction for choosing that rate. `bends` is true where the distance
    is significant and over a tenth of the cell means' range. There, quote `costs` and not the slope of `effects`.
    """
    changes = with_holes(ending_in(difference(*metric_and_baseline(cube, metric)), "rate"))
    found, rate, is_bent = find_bends(changes.values, changes["rate"].values, inference, cube.attrs)
    return tidy(label_rows(changes, changes.dims[:-2]), found, metric, inference, rate=rate, bends=is_bent)


def find_bends(
    changes: np.ndarray, rates: np.ndarray, inference: str, attributes: Attributes
) -> tuple[Intervals, np.ndarray, np.ndarray]:
    """`changes` ends in the axes rate and seed."""
    line = np.column_stack([np.ones(len(rates)), rates])
    residuals = np.eye(len(rates)) - line @ np.linalg.pinv(line)
    if len(rates) < 3:
        residuals[:] = np.nan
    everywhere = with_intervals(over_cells(changes, residuals), inference, attributes)
    # Three rates leave one degree of freedom, so their three tests are one, and the middle rate is the farthest off.
    tests = len(rates) if len(rates) > 3 else 1
    if tests > 1:
        place = np.nan_to_num(everywhere.p_value, nan=2).argmin(axis=-1)
    else:
        place = np.full(changes.shape[:-2], np.argsort(rates)[len(rates) // 2])
    found = Intervals(*(np.take_along_axis(each, place[..., None], -1)[..., 0] for each in everywhere))
    found = found._replace(
        margin=t_quantile(found.n_seeds, ALPHA / tests) * found.std_error, p_value=np.minimum(tests * found.p_value, 1)
    )
    if len(rates) < 3:
        found.note[...] = "it takes three rates to see a bend"
    spread = np.ptp(over_cells(changes, np.eye(len(rates))).estimate, axis=-1)
    is_bent = (found.p_value < ALPHA) & (abs(everywhere.estimate).max(axis=-1) > _WORTH_SAYING * spread)
    return found, np.where(np.isnan(found.estimate), np.nan, rates[place]), is_bent
