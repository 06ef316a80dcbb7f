"""Any scikit-learn transformer as an imputer, held to the same promises as the built-in ones."""

import warnings
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.utils._param_validation import HasMethods

from fairmiss.columnwise import observed_values
from fairmiss.encoding import Encoder
from fairmiss.estimators.constraints import Constraints
from fairmiss.imputers.base import Imputer, Rows

_OF_DISTANCES = {"n_neighbors", "metric", "kernel"}
_IN_THE_DATA_UNITS = {"fill_value", "min_value", "max_value"}
#: A copy in float32 is still the same column.
_TOLERANCE = 1e-5


class ImportedImputer(Imputer):
    """Gives `estimator` a float array with NaN for a hole, and takes from its output only the values at the holes.

    A category is given as a column of 0 and 1 for each level but the commonest, and takes the level that scores most.
    With `standardise`, numbers are standardised and every level has a column, as distances need. That is the default
    for an estimator with a parameter of distances and none in the data's units. Columns that are empty in training are
    withheld. An output column that was moved or rescaled is put back, and further columns are kept as features.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        "estimator": [HasMethods(["fit", "transform"])],
        "standardise": ["boolean", None],
    }

    def __init__(self, estimator: Any, standardise: bool | None = None) -> None:
        self.estimator = estimator
        self.standardise = standardise

    def _learn(self, rows: Rows) -> list[np.ndarray]:
        self.standardise_ = self._measures_distances() if self.standardise is None else self.standardise
        encoder = Encoder(rows.values, self.is_categorical_)
        self.means_ = encoder.means * self.standardise_
        self.scales_ = np.where(np.isfinite(encoder.scales) & self.standardise_, encoder.scales, 1)
        #: For each feature with a value in training: None, or its levels from the commonest down.
        self.given_: dict[int, np.ndarray | None] = {}
        for column, seen in observed_values(rows.values):
            if len(seen) and self.is_categorical_[column]:
                levels, counts = np.unique(seen, return_counts=True)
                self.given_[column] = levels[np.argsort(-counts, kind="stable")]
            elif len(seen):
                self.given_[column] = None
        X = self._matrix(rows.values)
        self.estimator_ = clone(self.estimator).fit(X.copy()) if X.size else None
        output = self._output(X)
        self.sources_, self.slopes_, self.offsets_ = self._trace(X, output)
        # Without holes a further column, such as a was-missing flag, says nothing about them.
        further = np.setdiff1d(np.arange(output.shape[1]), self.sources_)
        self.further_ = further[(np.ptp(output[:, further], axis=0) > 0) & np.isnan(X).any()]
        self.added_ = [f"imputer_output_{column}" for column in self.further_]
        return [self._decode(rows.values, output)]

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        return [self._decode(rows.values, self._output(self._matrix(rows.values)))]

    def _measures_distances(self) -> bool:
        given = [(name.split("__")[-1], value) for name, value in self.estimator.get_params().items()]
        limits = [np.ravel(value) for name, value in given if name in _IN_THE_DATA_UNITS and value is not None]
        is_in_units = any(limit.dtype.kind not in "f" or np.isfinite(limit).any() for limit in limits)
        return any(name in _OF_DISTANCES for name, _ in given) and not is_in_units

    def _coded_levels(self, levels: np.ndarray) -> np.ndarray:
        # With a column for every level, a regression would only predict each of them from the others.
        return levels if self.standardise_ else levels[1:]

    def _matrix(self, table: np.ndarray) -> np.ndarray:
        blocks = [np.empty((len(table), 0))]
        for column, levels in self.given_.items():
            cells = table[:, [column]]
            if levels is None:
                blocks.append((cells - self.means_[column]) / self.scales_[column])
            else:
                blocks.append(np.where(np.isnan(cells), np.nan, cells == self._coded_levels(levels)))
        return np.hstack(blocks)

    def _output(self, X: np.ndarray) -> np.ndarray:
        if self.estimator_ is None:
            return X
        output = self.estimator_.transform(X.copy())
        output = np.asarray(output.toarray() if sparse.issparse(output) else output, float)
        name = type(self.estimator).__name__
        if output.ndim != 2 or len(output) != len(X) or output.shape[1] < X.shape[1]:
            shapes = f"{name} turned a table of shape {X.shape} into one of {output.shape}."
            raise ValueError(f"{shapes} An imputer must return every row and every column.")
        if not np.isfinite(output).all():
            raise ValueError(f'{name} left holes unfilled. Name an imputer, or use "native" to keep the holes.')
        return output

    def _trace(self, X: np.ndarray, output: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each column of X: the output column that holds it, and the line that leads from that back to it."""
        sources, slopes, offsets = np.arange(X.shape[1]), np.ones(X.shape[1]), np.zeros(X.shape[1])
        for column, cells in enumerate(X.T):
            is_seen = ~np.isnan(cells)
            seen = cells[is_seen]
            if not np.ptp(seen):  # A constant cannot be told in the output, and fills its own holes.
                slopes[column], offsets[column] = 0, seen[0]
                continue
            for source in [column, *range(output.shape[1])]:
                if line := _line(output[is_seen, source], seen):
                    sources[column], (slopes[column], offsets[column]) = source, line
                    break
            else:
                warnings.warn(
                    f"{type(self.estimator).__name__} changes observed values. They are put back, and its values for "
                    "the holes are taken to be in the same columns and units.",
                    stacklevel=2,
                )
        return sources, slopes, offsets

    def _decode(self, table: np.ndarray, output: np.ndarray) -> np.ndarray:
        holes, start = np.isnan(table), 0
        filled = np.where(holes, 0, table)
        for column, levels in self.given_.items():
            own = slice(start, start := start + (1 if levels is None else len(self._coded_levels(levels))))
            scores = output[holes[:, column]][:, self.sources_[own]] * self.slopes_[own] + self.offsets_[own]
            if levels is None:
                filled[holes[:, column], column] = scores[:, 0] * self.scales_[column] + self.means_[column]
            else:
                scores = scores if self.standardise_ else np.column_stack([1 - scores.sum(axis=1), scores])
                filled[holes[:, column], column] = levels[scores.argmax(axis=1)]
        return np.hstack([filled, output[:, self.further_]])


def _line(returned: np.ndarray, given: np.ndarray) -> tuple[float, float] | None:
    """The slope and offset that turn the returned values into the given ones, if any do."""
    if np.array_equal(returned, given):
        return 1.0, 0.0
    if not np.ptp(returned):
        return None
    centred = returned - returned.mean()
    slope = centred @ given / (centred @ centred)
    offset = given.mean() - slope * returned.mean()
    return (slope, offset) if abs(slope * returned + offset - given).max() <= _TOLERANCE * abs(given).max() else None
