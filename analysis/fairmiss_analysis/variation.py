"""How much of a metric's variation is due to each factor of the grid, and how much to the seed."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import expit, logit

from fairmiss_analysis.cubes import metric_and_baseline, with_holes
from fairmiss_analysis.inference import NO_SPREAD, Attributes, Estimates, flat_table, inflation, label_rows, t_quantile
from fairmiss_analysis.paired import NO_LOGARITHM

FACTORS = ("mechanism", "rate", "imputer", "model")
SOURCES = (*FACTORS, "interactions", "seed", "seed by setting")
NOT_VARIED = "the grid does not vary this"
_IS_NOISE = np.char.startswith(SOURCES, "seed")


def variance_shares(cube: xr.Dataset, metric: str, inference: str = "population") -> pd.DataFrame:
    """Split the variance of one fit, drawn at random from the grid's cells with holes, into shares that sum to 1.

    The `source` is a factor's main effect, the factors' `interactions`, the `seed` (what moves all of a seed's cells
    together), or `seed by setting` (the rest of the noise). Noise is taken out of the factors' shares, so they do not
    depend on the number of seeds. Intervals are from a jackknife over seeds. A factor with one label has no share.
    """
    values = with_holes(metric_and_baseline(cube, metric)[0])
    values = values.expand_dims([name for name in FACTORS if name not in values.dims]).transpose(..., *FACTORS, "seed")
    found = share_intervals(find_shares(values), inference, cube.attrs)
    labels = {name: np.repeat(each, len(SOURCES)) for name, each in label_rows(values, values.dims[:-5]).items()}
    sources = np.broadcast_to(SOURCES, found["note"].shape)
    return flat_table({**labels, "source": sources, "metric": metric, "inference": inference, **found})


def find_shares(values: xr.DataArray) -> Estimates:
    """`values` ends in the factors and the seed, and the results in the sources. Errors are of `_steadied` shares."""
    shape, grids = (*values.shape[:-5], len(SOURCES)), values.values
    names = [values[factor].values for factor in FACTORS]
    estimate, error, seeds, note = (
        np.full(shape, np.nan),
        np.full(shape, np.nan),
        np.zeros(shape, int),
        np.full(shape, "", object),
    )
    for place in np.ndindex(shape[:-1]):
        grid, note[place] = _complete(grids[place], names)
        seeds[place] = count = grid.shape[-1] if grid.size else 0
        if count < 2:
            note[place] = "one seed cannot tell noise from effects" if count else note[place]
        elif np.ptp(grid) < NO_SPREAD:
            note[place] = "every fit gave the same value"
        else:
            estimate[place], error[place] = _jackknife(grid)
            note[place] = note[place] if count > 2 else "it takes three seeds to give an interval"
            is_varied = np.array(grid.shape[:-1]) > 1
            is_fixed = ~np.array([*is_varied, is_varied.sum() > 1, True, is_varied.any()])
            estimate[place][is_fixed], note[place][is_fixed] = np.nan, NOT_VARIED
    return Estimates(estimate, error, seeds, note)


def share_intervals(shares: Estimates, inference: str, attributes: Attributes) -> dict[str, np.ndarray]:
    estimate, error, seeds, note = shares
    # The seeds' own shares are variances about a mean, which takes one more degree of freedom.
    margin = t_quantile(seeds - _IS_NOISE) * error * np.sqrt(inflation(seeds, inference, attributes))
    low, high = (_as_share(_steadied(estimate) + side * margin) for side in (-1, 1))
    low, high = np.minimum(low, estimate), np.maximum(high, estimate)
    return {"estimate": estimate, "ci_low": low, "ci_high": high, "n_seeds": seeds, "note": note}


def _steadied(shares: np.ndarray) -> np.ndarray:
    """On the scale where an error depends least on the share: log odds for noise, and an angle for effects."""
    angles = np.sign(shares) * np.arcsin(np.sqrt(np.minimum(abs(shares), 1)))
    return np.where(_IS_NOISE, logit(np.clip(shares, NO_SPREAD, 1 - NO_SPREAD)), angles)


def _as_share(steadied: np.ndarray) -> np.ndarray:
    return np.where(_IS_NOISE, expit(steadied), np.sin(np.clip(steadied, 0, np.pi / 2)) ** 2)


def _complete(grid: np.ndarray, names: list[np.ndarray]) -> tuple[np.ndarray, str]:
    """A grid with a value in every place, and a note of what that took."""
    if np.isfinite(grid).all():
        return grid, ""
    if np.isinf(grid).any():
        return grid[:0], NO_LOGARITHM
    if np.isnan(grid).all():
        return grid[:0], "no fit has a value"
    grid = grid[..., np.isfinite(grid).any(axis=(0, 1, 2, 3))]
    notes, names = [], list(names)
    # Such as an imputer that one model cannot take. The label with the most empty cells goes first.
    while (is_empty := np.isnan(grid).all(axis=-1)).any():
        emptiness = [_by_label(is_empty, axis) for axis in range(len(FACTORS))]
        axis = max(range(len(FACTORS)), key=lambda each: (emptiness[each].max(), len(names[each])))
        worst = emptiness[axis].argmax()
        notes.append(f"without the {FACTORS[axis]} {names[axis][worst]}, which has empty cells")
        grid, names[axis] = np.delete(grid, worst, axis), np.delete(names[axis], worst)
    is_known = np.isfinite(grid)
    if not is_known.all():
        notes.append(f"no value in {(~is_known).sum()} of {grid.size} fits")
        # A failed fit stands at its cell's mean plus its seed's. The other residuals grow to keep the cell's variance.
        cells, seeds = np.nanmean(grid, axis=-1, keepdims=True), 0.0
        for _ in range(5):
            seeds = np.nansum(grid - cells, axis=(0, 1, 2, 3)) / np.maximum(is_known.sum(axis=(0, 1, 2, 3)), 1)
            cells = np.nanmean(grid - seeds, axis=-1, keepdims=True)
        growth = np.sqrt((grid.shape[-1] - 1) / np.maximum(is_known.sum(axis=-1, keepdims=True) - 1, 1))
        grid = cells + seeds + np.where(is_known, grid - cells - seeds, 0) * growth
    return grid, "; ".join(notes)


def _by_label(array: np.ndarray, axis: int) -> np.ndarray:
    return array.mean(axis=tuple(each for each in range(len(FACTORS)) if each != axis))


def _jackknife(grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shares, and their standard errors once `_steadied`."""
    count = grid.shape[-1]
    level = grid.mean(axis=(0, 1, 2, 3))
    centred = grid - level
    parts = [_by_label(centred, axis) for axis in range(len(FACTORS))]
    parts += [centred.reshape(-1, count), (level - level.mean())[None]]
    signal, noise = np.stack([_signal_and_noise(each) for each in parts], axis=1)
    main, settings = signal[:-2], signal[-2]
    variances = np.array([*main, settings - main.sum(axis=0), noise[-1], noise[-2]])
    with np.errstate(invalid="ignore"):
        shares = variances / np.maximum(variances, 0).sum(axis=0)
    # A small share can come out below 0. Its error is taken before it is raised to 0, or it would seem to have none.
    return np.maximum(shares[:, 0], 0), np.sqrt((count - 1) * _steadied(shares[:, 1:].T).var(axis=0))


def _signal_and_noise(effects: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean square of the rows' true means, and the rows' mean variance: from all seeds, then without each.

    Different seeds have independent noise, so the mean product of two seeds' effects is unbiased for the first.
    """
    size, count = effects.shape
    total, squares = effects.sum(axis=1), np.einsum("ij,ij->j", effects, effects)
    square_of_sum = total @ total - np.append(0, 2 * total @ effects - squares)
    sum_of_squares, seeds = squares.sum() - np.append(0, squares), np.append(count, np.full(count, count - 1))
    signal = (square_of_sum - sum_of_squares) / np.where(seeds > 1, seeds * (seeds - 1), np.nan) / size
    return signal, sum_of_squares / seeds / size - signal
