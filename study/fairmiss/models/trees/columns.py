"""A matrix laid out for trees, which read one column of a few rows at a time."""

from typing import NamedTuple

import numpy as np

from fairmiss.compiled.decorators import entry_point, inlined

u32 = np.uint32


class Columns(NamedTuple):
    """A *flag* is a column with at most two values, like a one-hot one. As bits, hundreds of them stay in cache."""

    is_flag: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray
    #: For each column, a bit for each row that has its highest value, and the share of such rows.
    bits: np.ndarray
    high_shares: np.ndarray
    #: The columns that are not flags, and each column's place among them.
    numbers: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> "Columns":
        X = np.require(X, requirements=["C", "W"])
        lowest, highest = X.min(axis=0), X.max(axis=0)
        words, (highs, lows) = np.zeros((len(X) // 32 + 1, X.shape[1]), u32), np.zeros((2, X.shape[1]), u32)
        _find_extremes(X, lowest, highest, words, highs, lows)
        is_flag = highs + lows >= len(X)
        numbers = np.array(X.compress(~is_flag, axis=1).T, order="C")
        return cls(is_flag, lowest, highest, words.T.copy(), highs / len(X), numbers, np.cumsum(~is_flag) - 1)


@entry_point
def _find_extremes(
    X: np.ndarray, lowest: np.ndarray, highest: np.ndarray, words: np.ndarray, highs: np.ndarray, lows: np.ndarray
) -> None:
    for row in range(len(X)):
        cells, own, bit = X[row], words[row // 32], u32(1 << row % 32)
        for column in range(len(cells)):
            own[column] |= bit if cells[column] == highest[column] else u32(0)
            highs[column] += cells[column] == highest[column]
            lows[column] += cells[column] == lowest[column]


@inlined
def is_high(bits: np.ndarray, row: np.uint32) -> np.uint64:
    return np.uint64(bits[row >> u32(5)] >> (row & u32(31)) & u32(1))
