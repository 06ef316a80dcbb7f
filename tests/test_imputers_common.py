"""What every imputer promises, built in or imported, alone and as a stage of a study."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import impute as sklearn_impute
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from fairmiss.errors import NotApplicable
from fairmiss.imputers.imported import ImportedImputer
from fairmiss.spec.imputers import IMPUTERS, Imputer
from fairmiss.stages.building import build
from fairmiss.stages.imputing import impute
from holed_tables import holed, mixed, splits

nan = np.nan
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:.*changes observed")


class Careless(TransformerMixin, BaseEstimator):
    """Writes to its input, and rounds the observed values too."""

    def fit(self, X, y=None):
        assert y is None
        self.means_ = np.nanmean(X, axis=0)
        X[:] = 0
        return self

    def transform(self, X):
        X[:] = np.where(np.isnan(X), self.means_, X).round(1)
        return X


METHODS = {name: Imputer(use=name, params={"n_estimators": 5} if name == "forest" else {}) for name in IMPUTERS} | {
    "SimpleImputer": Imputer(use="sklearn.impute.SimpleImputer", params={"add_indicator": True}),
    "KNNImputer": Imputer(use="sklearn.impute.KNNImputer", params={"weights": "distance"}),
    "IterativeImputer": Imputer(use=sklearn_impute.IterativeImputer(max_iter=2)),
    "Pipeline": Imputer(use=make_pipeline(MinMaxScaler(), sklearn_impute.SimpleImputer(strategy="median"))),
    "Careless": Imputer(use=Careless()),
}


@pytest.fixture(params=list(METHODS))
def name(request):
    return request.param


@pytest.fixture
def imputer(name):
    estimator = build(METHODS[name], seed=0)
    return estimator if name in IMPUTERS else ImportedImputer(estimator)


def fit(imputer, table):
    rows = np.arange(len(table))
    return imputer.fit(table, rows % 3 == 0, sensitive_features=rows % 2)


def fill(imputer, table, first=0):
    numbers = first + np.arange(len(table))
    return imputer.completions(table, sensitive_features=numbers % 2, row_numbers=numbers)[-1]


class TestAlone:
    @pytest.mark.parametrize("seed", range(2))
    def test_observed_values_are_untouched_and_categories_stay_levels(self, name, imputer, seed):
        train = holed(mixed(200, seed), seed).assign(c=mixed(200, seed)["c"], sign=mixed(200, seed)["sign"])
        test = holed(mixed(80, seed + 10), seed, rate=0.5)
        before = train.copy(), test.copy()
        fitted = imputer.fit_transform(train, train.index % 3 == 0, sensitive_features=train.index % 2)
        for given, copy, filled in zip((train, test), before, (fitted, fill(imputer, test)), strict=True):
            pd.testing.assert_frame_equal(given, copy)
            kept = ["c", "sign"] if name == "drop_column" else list(given)
            assert list(filled) == list(imputer.get_feature_names_out()) and list(filled)[: len(kept)] == kept
            assert (filled[kept].eq(given[kept]) | given[kept].isna()).all().all()
            assert filled.isna().equals(given.isna()) if name == "native" else filled.notna().all().all()
            assert all(set(filled[each].dropna()) <= set(train[each]) for each in {"size", "sign"} & set(kept))

    def test_a_row_is_filled_the_same_in_any_batch_and_after_pickling_or_cloning(self, imputer):
        train = mixed(200, 0).assign(a=lambda frame: frame["a"].mask(frame["b"] > 1))
        test = holed(mixed(10, 1), 1, rate=0.4)
        together = fill(fit(imputer, train), test)
        copy = pickle.loads(pickle.dumps(imputer))
        alone = pd.concat([fill(copy, test.iloc[[row]], row) for row in range(len(test))])
        for other in (alone, fill(fit(clone(imputer), train), test)):
            pd.testing.assert_frame_equal(other.astype(together.dtypes), together, rtol=1e-7)

    def test_none_is_a_hole_and_an_unseen_level_is_not(self, name, imputer):
        train = pd.DataFrame({"x": [1.0, 2, 3, 4], "word": pd.Series(["a", "a", "a", None], dtype=object)})
        test = pd.DataFrame({"x": [nan, 1], "word": pd.Series(["new", None], dtype=object)})
        words = fill(fit(imputer, train), test).get("word", pd.Series()).dropna().tolist()
        assert words == {"drop_column": [], "native": ["new"]}.get(name, ["new", "a"])

    def test_a_column_that_is_empty_in_training_keeps_its_place_and_its_test_values(self, name, imputer):
        train, test = np.array([[nan, 1], [nan, 2], [nan, 4]]), np.array([[7, 1], [nan, 2]])
        if name in ("drop", "weighted"):
            with pytest.raises(ValueError, match="No training row is complete"):
                fit(imputer, train)
        else:
            expected = {"drop_column": [[1], [2]], "native": test}.get(name, [[7, 1], [0, 2]])
            np.testing.assert_array_equal(fill(fit(imputer, train), test)[:, :2], expected)

    @pytest.mark.parametrize("seed", range(4))
    def test_tiny_read_only_tables_with_constant_and_repeated_columns_are_filled(self, name, imputer, seed):
        random = np.random.default_rng(seed)
        table = random.integers(random.integers(1, 5, 4), size=(random.integers(2, 12), 4)).astype(float)
        table = table[:, random.integers(4, size=seed + 1)]
        table[1:][random.random(table[1:].shape) < 0.4] = nan
        table.flags.writeable = False
        rows, categorical = np.arange(len(table)), random.random(seed + 1) < 0.5
        filled = imputer.fit_transform(table, rows % 2, categorical=categorical, sensitive_features=rows > 2)
        assert np.isfinite(filled).all() or name == "native"
        assert np.isfinite(fill(imputer, np.full((2, seed + 1), nan))).all() or name == "native"


@pytest.fixture(scope="module")
def frame():
    return mixed(300, 0).assign(y=lambda frame: (frame["b"] > 0) * 1, g=np.arange(300) % 2)


@pytest.fixture(scope="module")
def split(frame):
    return splits(frame, incomplete=["a", "size"])[0]


class TestInAStudy:
    def test_a_completion_describes_its_own_columns_and_keeps_every_test_row(self, name, split):
        for each in impute(METHODS[name], 0, split.train, split.test):
            for rows in (each.train, each.test):
                assert (
                    len(
                        {rows.values.shape[1], *map(len, [rows.features, rows.names, rows.levels, rows.is_categorical])}
                    )
                    == 1
                )
                assert [levels is not None for levels in rows.levels] == rows.is_categorical.tolist()
            for feature in set(each.test.features) & set(split.test.features):
                filled, given = (rows.values[:, rows.features.index(feature)] for rows in (each.test, split.test))
                np.testing.assert_array_equal(filled[~np.isnan(given)], given[~np.isnan(given)])
            X_train, X_test = each.matrices(allow_sparse=True)
            assert X_train.shape == (len(each.train.favorable), X_test.shape[1])
            assert np.isnan(X_test).any() == (name == "native")
            assert each.weights is None or len(each.weights) == X_train.shape[0]

    def test_nothing_depends_on_test_labels_or_on_other_test_rows(self, name, split):
        head = np.arange(len(split.test.values)) < len(split.test.values) - 10
        other = replace(split.test, favorable=~split.test.favorable, values=split.test.values.copy())
        other.values[~head, split.test.features.index("b")] += 100
        both = (impute(METHODS[name], 0, split.train, test) for test in (split.test, other))
        for first, second in zip(*both, strict=True):
            np.testing.assert_array_equal(first.train.values, second.train.values)
            np.testing.assert_array_equal(first.weights, second.weights)
            np.testing.assert_allclose(first.test.values[head], second.test.values[head], rtol=1e-9)

    def test_only_weighted_and_multiple_use_the_training_labels(self, name, split):
        relabelled = replace(split.train, favorable=np.roll(split.train.favorable, 1))
        first, second = (impute(METHODS[name], 0, train, split.test)[0] for train in (split.train, relabelled))
        is_same = np.array_equal(first.test.values, second.test.values, equal_nan=True)
        assert is_same == (name not in ("weighted", "multiple"))

    def test_complete_training_rows_come_back_as_they_were_whatever_holes_the_test_rows_have(self, name, split):
        whole = split.train.take(~np.isnan(split.train.values).any(axis=1))
        for test in (whole, split.test):
            (only,) = impute(METHODS[name], 0, whole, test)
            np.testing.assert_array_equal(only.train.values, whole.values)
            assert only.weights is None and only.test.features == test.features
            codes = only.test.values[:, only.test.is_categorical]
            assert name == "native" or (np.isfinite(only.test.values).all() and set(codes.ravel()) <= {0, 1, 2})


def test_a_table_of_text_alone_passes_through_and_outlives_its_dropped_columns(frame):
    frame = frame.assign(note=np.where(frame["y"], "very good", "not good"))
    (split,) = splits(frame, features=["a", "note"], text=["note"], incomplete=["a"])
    (dropped,) = impute(METHODS["drop_column"], 0, split.train, split.test)
    assert dropped.train.features == []
    for method in METHODS.values():
        (only,) = impute(method, 0, dropped.train, dropped.test)
        assert only.matrices(allow_sparse=False)[0].shape == (len(split.train.values), 3)


def test_dropping_every_column_is_not_applicable(frame):
    (split,) = splits(frame, features=["a"], incomplete=["a"])
    with pytest.raises(NotApplicable, match="Every feature has holes"):
        impute(METHODS["drop_column"], 0, split.train, split.test)
