"""What each imputer computes. test_imputers_common.py has what they all promise."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import impute
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from fairmiss.encoding import Encoder
from fairmiss.imputers.forest import ForestImputer
from fairmiss.imputers.iterative import IterativeImputer
from fairmiss.imputers.knn import KNNImputer
from fairmiss.imputers.simple import (
    DropColumnImputer,
    DropImputer,
    GroupMeanImputer,
    HotDeckImputer,
    IndicatorImputer,
    MeanImputer,
    MedianImputer,
)
from holed_tables import holed, mixed

nan = np.nan


@pytest.mark.parametrize(
    ("kind", "expected"),
    [(MeanImputer, [4, 1]), (MedianImputer, [2.5, 1]), (DropImputer, [2, 1]), (IndicatorImputer, [4, 1, 1, 1])],
)
def test_single_values_by_hand(kind, expected):
    train = np.array([[1, 0], [2, 1], [3, 1], [10, nan], [nan, 2]])
    assert kind().fit(train, categorical=[1]).transform([[nan, nan]]).tolist() == [expected]


def test_drop_trains_on_complete_rows():
    assert DropImputer().training_rows(np.array([[1, 2], [nan, 2], [1, nan]])).tolist() == [True, False, False]


@pytest.mark.parametrize("neighbours", [1, 5, 20])
def test_knn_equals_scikit_learns_on_standardised_one_hot_columns(neighbours):
    frame = mixed(1500, 0)
    frame.loc[frame.index % 3 == 0, "a"] = nan
    encoded = pd.get_dummies(frame).astype(float)
    encoded[["b", "c"]] = StandardScaler().fit_transform(encoded[["b", "c"]])
    expected = impute.KNNImputer(n_neighbors=neighbours).fit_transform(encoded)[:, 0]
    np.testing.assert_allclose(KNNImputer(neighbours).fit_transform(frame)["a"], expected, atol=1e-9)


def test_knn_votes_for_a_category_and_the_nearest_breaks_a_tie():
    train = pd.DataFrame({"x": [0.0, 1, 2, 10, 11], "word": ["z", "b", "b", "y", "a"]})
    test = pd.DataFrame({"x": [0.1, 10.1], "word": [None, None]})
    assert KNNImputer(3).fit(train).transform(test)["word"].tolist() == ["b", "y"]


def test_knn_ties_do_not_follow_the_order_of_the_file():
    train = np.column_stack([np.arange(1000.0), np.zeros(1000)])
    filled = [
        KNNImputer(random_state=seed).fit(train, categorical=[1]).transform([[nan, 0]])[0, 0] for seed in range(40)
    ]
    assert np.mean(filled) == pytest.approx(499.5, abs=4 * 289 / np.sqrt(5 * 40))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_iterative_equals_scikit_learns_chained_ridge_regressions():
    train, test = (holed(mixed(400, seed)[["a", "b", "c"]], seed).to_numpy() for seed in (0, 1))
    scaler = StandardScaler().fit(train)
    reference = impute.IterativeImputer(Ridge(), max_iter=6, tol=0)
    reference.fit(scaler.transform(train))
    expected = scaler.inverse_transform(reference.transform(scaler.transform(test)))
    np.testing.assert_allclose(IterativeImputer(max_iter=6, tol=0).fit(train).transform(test), expected, atol=1e-8)


@pytest.mark.parametrize("column", ["size", "sign"])
def test_iterative_equals_linear_discriminant_analysis_for_a_category(column):
    frame = mixed(900, 0)[["a", "b", column]]
    is_hole = frame.index % 3 == 0
    reference = LinearDiscriminantAnalysis(solver="lsqr").fit(
        frame.loc[~is_hole, ["a", "b"]], frame.loc[~is_hole, column]
    )
    filled = IterativeImputer(alpha=1e-9).fit_transform(frame.assign(**{column: frame[column].mask(is_hole)}))
    assert filled.loc[is_hole, column].tolist() == reference.predict(frame.loc[is_hole, ["a", "b"]]).tolist()


@pytest.mark.parametrize("kind", [KNNImputer, IterativeImputer, ForestImputer])
def test_imputers_that_use_other_columns_beat_the_mean_and_the_mode(kind):
    truth = mixed(2000, 0)
    frame = holed(truth, 0)
    options = {"n_estimators": 20, "random_state": 0} if kind is ForestImputer else {}
    ours, simple = kind(**options).fit_transform(frame), MeanImputer().fit_transform(frame)
    assert ((ours["a"] - truth["a"]) ** 2).mean() < 0.5 * ((simple["a"] - truth["a"]) ** 2).mean()
    assert (ours["size"] != truth["size"]).mean() < 0.7 * (simple["size"] != truth["size"]).mean()


def test_drop_column_removes_the_columns_with_holes_in_training_and_fills_the_others():
    train = pd.DataFrame({"a": [1, nan, 3], "word": ["x", "y", "y"], "b": [1.0, 2, 6]})
    filled = DropColumnImputer().fit(train).transform(pd.DataFrame({"a": [5.0], "word": [None], "b": [nan]}))
    assert filled.to_dict("list") == {"word": ["y"], "b": [3]}


def test_group_mean_by_hand_with_everyones_value_where_a_group_has_none():
    train = pd.DataFrame({"x": [1, 3, 10, 20, 30, nan], "word": ["a", "a", "b", "b", "b", "c"]})
    imputer = GroupMeanImputer().fit(train, sensitive_features=list("ffmmmx"))
    filled = imputer.transform(pd.DataFrame({"x": [nan] * 4, "word": None}), sensitive_features=["f", "m", "x", "new"])
    assert filled.to_dict("list") == {"x": [2, 20, 12.8, 12.8], "word": ["a", "b", "c", "b"]}
    with pytest.raises(ValueError, match="needs sensitive_features: one value for each of 6 rows"):
        imputer.transform(train)


def test_hot_deck_draws_each_observed_value_equally_often_and_each_column_apart():
    train = np.array([[1, 1], [1, 1], [2, 2], [7, 7], [nan, nan]])
    filled = HotDeckImputer(random_state=0).fit(train).transform(np.full((4000, 2), nan))
    values, counts = np.unique(filled[:, 0], return_counts=True)
    assert values.tolist() == [1, 2, 7]
    assert stats.chisquare(counts, [2000, 1000, 1000]).pvalue > 0.001
    assert abs(np.corrcoef(filled.T)[0, 1]) < 4 / np.sqrt(4000)


def test_forest_is_as_good_as_scikit_learns_for_a_number_and_for_a_category():
    random = np.random.default_rng(0)
    X, is_hole = random.random((2400, 5)), np.arange(2400) % 2 == 0
    number = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + random.normal(size=2400)
    level = np.digitize(number, [4, 7, 10])

    def both(target, reference, categorical):
        table = np.column_stack([np.where(is_hole, nan, target), X])
        ours = ForestImputer(40, random_state=0).fit_transform(table, categorical=categorical)[is_hole, 0]
        theirs = reference(40, min_samples_leaf=3, max_features=1.0, random_state=0).fit(X[~is_hole], target[~is_hole])
        return ours - target[is_hole], theirs.predict(X[is_hole]) - target[is_hole]

    ours, theirs = both(number, RandomForestRegressor, [])
    assert np.mean(ours**2) == pytest.approx(np.mean(theirs**2), rel=0.06)
    ours, theirs = both(level, RandomForestClassifier, [0])
    assert np.mean(ours != 0) == pytest.approx(np.mean(theirs != 0), abs=0.025)


def test_forest_finds_which_of_many_levels_go_together():
    random = np.random.default_rng(0)
    codes, effects = random.integers(60, size=1500), random.integers(3, size=60)
    truth = np.column_stack([codes, effects[codes], 5.0 * effects[codes]])
    for column, categorical in ((1, [0, 1]), (2, [0])):
        table = truth[:, [0, column]].copy()
        table[::5, 1] = nan
        filled = ForestImputer(10, random_state=0).fit_transform(table, categorical=categorical)
        np.testing.assert_allclose(filled[:, 1], truth[:, column], atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_forest_stops_by_itself_and_fills_new_rows_as_well_as_scikit_learns_chained_forests():
    train, test = (mixed(500, seed)[["a", "b", "c"]] for seed in (0, 1))
    ours = ForestImputer(20, max_iter=50, random_state=0)
    theirs = impute.IterativeImputer(RandomForestRegressor(20, min_samples_leaf=3, random_state=0), max_iter=4)
    errors = [
        ((each.fit(holed(train, 0)).transform(holed(test, 1)) - test) ** 2).sum().sum() for each in (ours, theirs)
    ]
    assert 1 < ours.n_iter_ < 15
    assert errors[0] == pytest.approx(errors[1], rel=0.12)


def test_a_hole_is_encoded_as_nan_in_each_of_its_features_columns():
    table = np.array([[0, 0, 1], [1, 1, 3], [2, 1, nan], [nan, nan, 2]])
    encoded = Encoder(table, np.array([True, True, False])).encode(table, allow_sparse=True)
    scaled = np.sqrt(1.5)
    np.testing.assert_allclose(
        encoded, [[1, 0, 0, 0, -scaled], [0, 1, 0, 1, scaled], [0, 0, 1, 1, nan], [nan] * 4 + [0]]
    )


def test_numbers_can_be_marked_as_categories():
    frame = pd.DataFrame({"zip": [-7.5, 90210, 90210, nan], "word": ["a", "b", "b", None]})
    for marks in (["zip"], [0], [True, False]):
        assert MeanImputer().fit_transform(frame, categorical=marks).iloc[-1].tolist() == [90210, "b"]
    with pytest.raises(ValueError, match="holds codes 0, 1, 2"):
        MeanImputer().fit(frame[["zip"]].to_numpy(), categorical=[0])


def test_an_ordered_category_keeps_its_order_and_gains_a_level_that_only_training_had():
    sizes = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)
    train = pd.DataFrame({"size": pd.Series(["large", "large", "small", None], dtype=sizes)})
    imputer = MeanImputer().fit(train)
    assert imputer.transform(train)["size"].dtype == sizes
    assert imputer.transform(pd.DataFrame({"size": pd.Categorical(["tiny", None])}))["size"].tolist() == [
        "tiny",
        "large",
    ]
