"""How far the filled test values are from the ones that were blanked, in each group."""

import numpy as np

from fairmiss.stages.holes import Holed
from fairmiss.stages.imputing import Completion


def imputation_errors(holed: Holed, completions: list[Completion]) -> dict[str, list[list[float]]]:
    """By column, then by group: the scaled RMSE, the scaled mean error, and the error rate. What does not apply is NaN.

    Several completions are pooled, so the errors are those of one draw.
    """
    test, errors = holed.test, {}
    original, amputed = holed.test_sets["original"], holed.test_sets["amputed"]
    for name in test.incomplete:
        if name not in completions[0].test.features:
            continue
        place = test.features.index(name)
        truth = test.values[original, place]
        was_blanked = np.isnan(test.values[amputed, place]) & ~np.isnan(truth)
        filled = [each.test.values[amputed[was_blanked], each.test.features.index(name)] for each in completions]
        misses, privileged = np.array(filled) - truth[was_blanked], test.privileged[original][was_blanked]
        if was_blanked.any() and not np.isnan(misses).any():
            scale = None if test.is_categorical[place] else holed.spreads.get(name, 0)
            errors[name] = [_sum_up(misses[:, rows], scale) for rows in (~privileged, privileged)]
    return errors


def _sum_up(misses: np.ndarray, scale: float | None) -> list[float]:
    if not misses.size or scale == 0:
        return [np.nan] * 3
    if scale is None:
        return [np.nan, np.nan, float(np.mean(misses != 0))]
    return [float(np.sqrt(np.mean(misses**2)) / scale), float(misses.mean() / scale), np.nan]
