"""The compiled search behind `KNNImputer`. It works on category codes, so its cost does not grow with their levels."""

import numpy as np

from fairmiss.compiling import entry_point, kernel
from fairmiss.imputers.base import commonest

# Donors are met a tile at a time, and a tile stays in the cache while a group of rows passes over it.
_TILE, _GROUP, _RUN = 512, 64, 64
f32 = np.float32


def fill_from_neighbours(
    table: np.ndarray,
    scaled: np.ndarray,
    donors: np.ndarray,
    scaled_donors: np.ndarray,
    is_categorical: np.ndarray,
    neighbours: int,
) -> np.ndarray:
    """Fill each hole from its nearest donors, the earlier of two that tie. A column with no donor keeps its holes."""
    # Rows that are alike get the same answer, which on tables of categories saves most of the search.
    scaled = np.ascontiguousarray(scaled, f32)
    _, first, copies = np.unique(scaled.view(f"V{scaled.strides[0]}").ravel(), return_index=True, return_inverse=True)
    rows, columns = np.nonzero(np.isnan(scaled[first]))
    starts = np.searchsorted(rows, np.arange(len(first) + 1))

    features = donors.shape[1]
    tiles = np.full((-(-len(donors) // _TILE) * _TILE, features), np.nan, f32)
    tiles[: len(donors)] = scaled_donors
    tiles = np.ascontiguousarray(tiles.reshape(-1, _TILE, features).transpose(0, 2, 1))
    nearest = np.full((len(rows), min(neighbours, len(donors))), -1)
    distances = np.full(nearest.shape, np.inf, f32)
    columns = np.ascontiguousarray(columns)
    _search(scaled[first], tiles, is_categorical, starts, columns, np.empty(_TILE, f32), nearest, distances)

    values = np.where(nearest >= 0, donors[nearest, columns[:, None]], np.nan)
    with np.errstate(invalid="ignore"):
        answers = np.nansum(values, axis=1) / (nearest >= 0).sum(axis=1)
    # Of levels with equal votes, the nearest donor's wins.
    answers[is_categorical[columns]] = commonest(values[is_categorical[columns]])
    filled = np.empty((len(first), features))
    filled[rows, columns] = answers
    return np.where(np.isnan(table), filled[copies], table)


@kernel
def _measure(query: np.ndarray, tile: np.ndarray, is_categorical: np.ndarray, squares: np.ndarray) -> None:
    for donor in range(_TILE):
        squares[donor] = 0
    for column in range(len(query)):
        value = query[column]
        if np.isnan(value):
            continue
        if is_categorical[column]:
            for donor in range(_TILE):
                squares[donor] += f32(0) if tile[column, donor] == value else f32(2)
        else:
            expected = value * value + f32(1)
            for donor in range(_TILE):
                gap = tile[column, donor] - value
                squares[donor] += expected if np.isnan(gap) else gap * gap


@kernel
def _keep_nearest(
    squares: np.ndarray, values: np.ndarray, first: int, nearest: np.ndarray, distances: np.ndarray
) -> None:
    """Insert the donors that have a value and beat the worst so far. Most runs of donors have none that does."""
    last = len(nearest) - 1
    for run in range(_TILE // _RUN):
        worst, any_nearer = distances[last], False
        for offset in range(_RUN):
            any_nearer |= squares[run * _RUN + offset] < worst
        if not any_nearer:
            continue
        for donor in range(run * _RUN, (run + 1) * _RUN):
            if squares[donor] < distances[last] and not np.isnan(values[donor]):
                place = last
                while place and distances[place - 1] > squares[donor]:
                    nearest[place], distances[place] = nearest[place - 1], distances[place - 1]
                    place -= 1
                nearest[place], distances[place] = first + donor, squares[donor]


@entry_point
def _search(
    queries: np.ndarray,
    tiles: np.ndarray,
    is_categorical: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    squares: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Query q has the holes from `starts[q]` up to `starts[q + 1]`, in the matching `columns`."""
    for group in range(0, len(queries), _GROUP):
        for number in range(len(tiles)):
            for query in range(group, min(group + _GROUP, len(queries))):
                _measure(queries[query], tiles[number], is_categorical, squares)
                for hole in range(starts[query], starts[query + 1]):
                    _keep_nearest(squares, tiles[number, columns[hole]], number * _TILE, nearest[hole], distances[hole])
