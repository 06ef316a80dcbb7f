"""Multiple imputation by chained equations (van Buuren and Groothuis-Oudshoorn 2011)."""

from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from fairmiss.encoding import Encoder
from fairmiss.estimators.constraints import COUNT, POSITIVE, SEEDED, Constraints
from fairmiss.imputers.base import Imputer, Rows, filled_with, to_predict, typical_values
from fairmiss.imputers.matching import Donors, fit_and_draw
from fairmiss.imputers.predictors import label_and_group
from fairmiss.imputers.regressions import Design, Moments

BUILT_IN = {"multiple": {"class": "MultipleImputer", "growth": "steep"}}
_TRAINING, _PREDICTING = 0, 1


class MultipleImputer(Imputer):
    """`n_imputations` completed tables, each from a chain of `max_iter` rounds of predictive mean matching.

    A round predicts each incomplete column from the others, by a ridge regression with the penalty `alpha` whose slopes
    are drawn from their posterior. A hole takes the value of one of the `n_donors` rows predicted most like it.

    `fit_completions` also predicts from the label `y`, the group `sensitive_features` and their product: without them
    the filled values would weaken the very relations that a model is to learn. `completions` fills new rows from their
    features alone, by regressions on each completed training table.
    """

    _parameter_constraints: ClassVar[Constraints] = {
        **dict.fromkeys(["n_imputations", "max_iter", "n_donors"], COUNT),
        "alpha": POSITIVE,
        **SEEDED,
    }
    uses_labels = True
    uses_groups = ("fit",)

    def __init__(
        self, n_imputations: int = 5, max_iter: int = 5, n_donors: int = 5, alpha: float = 1.0, random_state: Any = None
    ) -> None:
        self.n_imputations = n_imputations
        self.max_iter = max_iter
        self.n_donors = n_donors
        self.alpha = alpha
        self.random_state = random_state

    def _learn(self, rows: Rows) -> list[np.ndarray]:
        self.seed_ = check_random_state(self.random_state).randint(2**31 - 1)
        self.statistics_ = typical_values(rows.values, self.is_categorical_)
        self.encoder_ = Encoder(rows.values, self.is_categorical_)
        features = rows.values.shape[1]
        self.tables_ = [filled_with(rows.values, self.statistics_)] * self.n_imputations
        if targets := to_predict(rows.values):
            table = np.hstack([rows.values, label_and_group(rows)])
            encoder = Encoder(table, np.pad(self.is_categorical_, (0, table.shape[1] - features)))
            table[:, :features] = self.tables_[0]
            chains = (self._chain(Design(encoder, table.copy()), targets, each) for each in range(self.n_imputations))
            self.tables_ = [filled[:, :features].copy() for filled in chains]
        return [table.copy() for table in self.tables_]

    def _chain(self, design: Design, targets: dict[int, np.ndarray], imputation: int) -> np.ndarray:
        random = np.random.default_rng([self.seed_, _TRAINING, imputation])
        sides = {column: (holed, np.delete(np.arange(len(design.table)), holed)) for column, holed in targets.items()}
        for column, (holed, seen) in sides.items():
            design.refill(column, holed, design.table[random.choice(seen, len(holed)), column])
        moments = Moments.of(design.X)
        # With one incomplete column, a second round would only repeat the first.
        for _ in range(self.max_iter if len(targets) > 1 else 1):
            for column, (holed, seen) in sides.items():
                X = design.rows(holed)
                observed = moments.without(X)
                fitted, drawn = fit_and_draw(observed, design.encoder.columns(column), self.alpha, random)
                donors = Donors(fitted.predict(design.X)[seen], design.table[seen, column])
                design.refill(column, holed, donors.pick(drawn.predict(X), self.n_donors, random.random(len(holed))))
                design.update(moments, observed, column, holed)
        return design.table

    def _fill(self, rows: Rows) -> list[np.ndarray]:
        holes = np.isnan(rows.values)
        is_holed = holes.any(axis=1)
        tables = [rows.values.copy() for _ in self.tables_]
        if is_holed.any():
            holed = Rows(rows.values[is_holed], rows.numbers[is_holed], None)
            for imputation, table in enumerate(tables):
                table[is_holed] = self._draw(holed, imputation)
        return tables

    def _draw(self, rows: Rows, imputation: int) -> np.ndarray:
        holes, training = np.isnan(rows.values), Design(self.encoder_, self.tables_[imputation])
        design, moments = Design(self.encoder_, filled_with(rows.values, self.statistics_)), Moments.of(training.X)
        steps = {}
        for column in np.flatnonzero(holes.any(axis=0)).tolist():
            random = np.random.default_rng([self.seed_, _PREDICTING, imputation, column])
            fitted, drawn = fit_and_draw(moments, self.encoder_.columns(column), self.alpha, random)
            steps[column] = Donors(fitted.predict(training.X), training.table[:, column]), drawn
        has_several = holes.sum(axis=1) > 1
        for turn in range(self.max_iter):
            for column, (donors, drawn) in steps.items():
                # A row with one hole has nothing to learn from a second round.
                holed = np.flatnonzero(holes[:, column] & (has_several | (turn == 0)))
                if len(holed):
                    uniforms = rows.uniforms(self.seed_, _PREDICTING, imputation, column, turn + 1)[holed]
                    predictions = drawn.predict(design.rows(holed))
                    design.refill(column, holed, donors.pick(predictions, self.n_donors, uniforms))
        return design.table
