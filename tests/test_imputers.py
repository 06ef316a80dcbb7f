import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import impute
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.linear_model import Ridge
from sklearn.preprocessing import StandardScaler

from fairmiss.imputers.iterative import IterativeImputer
from fairmiss.imputers.knn import KNNImputer
from fairmiss.imputers.simple import DropImputer, IndicatorImputer, MeanImputer, MedianImputer
from fairmiss.spec.imputers import IMPUTERS, Imputer
from fairmiss.stages.estimators import build

nan = np.nan


def mixed(rows, seed):
    random = np.random.default_rng(seed)
    shared = random.normal(size=rows)
    frame = pd.DataFrame({name: shared + 0.5 * random.normal(size=rows) for name in ("a", "b", "c")})
    frame["size"] = np.array(["small", "medium", "large"])[
        np.digitize(shared + 0.3 * random.normal(size=rows), [-0.5, 0.7])
    ]
    frame["sign"] = np.where(shared > 0.3, "up", "down")
    return frame


def holed(frame, seed, rate=0.2):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < rate)


@pytest.fixture(params=list(IMPUTERS))
def imputer(request):
    return build(Imputer(use=request.param), seed=0)


class TestEveryImputer:
    @pytest.mark.parametrize("seed", range(3))
    def test_observed_values_are_untouched_and_categories_stay_levels(self, imputer, seed):
        train, test = holed(mixed(200, seed), seed), holed(mixed(80, seed + 10), seed, rate=0.5)
        before = test.copy()
        filled = imputer.fit(train).transform(test)
        pd.testing.assert_frame_equal(test, before)
        assert filled.notna().all().all()
        assert (filled[test.columns].eq(test) | test.isna()).all().all()
        assert set(filled["size"]) <= {"small", "medium", "large"}

    def test_a_row_is_filled_the_same_in_any_batch_and_after_pickling(self, imputer):
        train = mixed(200, 0).assign(a=lambda frame: frame["a"].mask(frame["b"] > 1))
        test = holed(mixed(25, 1), 1, rate=0.4)
        together = imputer.fit(train).transform(test)
        copy = pickle.loads(pickle.dumps(imputer))
        alone = pd.concat([copy.transform(test.iloc[[row]]) for row in range(len(test))])
        pd.testing.assert_frame_equal(alone, together, check_dtype=False, rtol=1e-9)

    def test_none_is_a_hole_and_an_unseen_level_is_not(self, imputer):
        train = pd.DataFrame({"x": [1.0, 2, 3, 4], "word": pd.Series(["a", "a", "a", None], dtype=object)})
        test = pd.DataFrame({"x": [nan, 1], "word": pd.Series(["new", None], dtype=object)})
        assert imputer.fit(train).transform(test)["word"].tolist() == ["new", "a"]

    def test_a_column_that_is_empty_in_training_keeps_its_test_values(self, imputer):
        train, test = np.array([[1, nan], [2, nan], [nan, nan]]), np.array([[1, 7], [2, nan]])
        if isinstance(imputer, DropImputer):
            with pytest.raises(ValueError, match="No training row is complete"):
                imputer.fit(train)
        else:
            np.testing.assert_array_equal(imputer.fit(train).transform(test)[:, :2], [[1, 7], [2, 0]])

    def test_read_only_input_is_taken(self, imputer):
        table = holed(mixed(50, 0)[["a", "b"]], 0).to_numpy()
        table.flags.writeable = False
        assert np.isfinite(imputer.fit_transform(table)).all()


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


@pytest.mark.parametrize("kind", [KNNImputer, IterativeImputer])
def test_imputers_that_use_other_columns_beat_the_mean_and_the_mode(kind):
    truth = mixed(2000, 0)
    frame = holed(truth, 0)
    ours, simple = kind().fit_transform(frame), MeanImputer().fit_transform(frame)
    assert ((ours["a"] - truth["a"]) ** 2).mean() < 0.5 * ((simple["a"] - truth["a"]) ** 2).mean()
    assert (ours["size"] != truth["size"]).mean() < 0.7 * (simple["size"] != truth["size"]).mean()
