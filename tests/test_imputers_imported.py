import numpy as np
import pandas as pd
import pytest
from sklearn import impute
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import fairmiss
from fairmiss.imputers.imported import ImportedImputer
from fairmiss.imputers.knn import KNNImputer
from fairmiss.imputers.simple import IndicatorImputer, MeanImputer
from holed_tables import holed, mixed

nan = np.nan


@pytest.fixture
def frame():
    return holed(mixed(300, 0).assign(b=lambda frame: 5e4 + 1e4 * frame["b"]), 0)


def test_distances_are_on_standardised_numbers_and_on_levels_not_codes():
    frame = mixed(400, 0).assign(
        b=lambda frame: 1e4 * frame["b"], a=lambda frame: frame["a"].mask(frame.index % 3 == 0)
    )
    ours = KNNImputer().fit_transform(frame)
    pd.testing.assert_frame_equal(ImportedImputer(impute.KNNImputer()).fit_transform(frame), ours)
    assert not np.allclose(ImportedImputer(impute.KNNImputer(), standardise=False).fit_transform(frame)["a"], ours["a"])


def test_a_constant_and_a_bound_are_in_the_units_of_the_data(frame):
    constant = ImportedImputer(impute.SimpleImputer(strategy="constant", fill_value=-1)).fit_transform(frame)
    assert set(constant["b"][frame["b"].isna()]) == {-1}
    bounded = impute.IterativeImputer(KNeighborsRegressor(), max_value=5e4, max_iter=1, tol=1e9)
    assert ImportedImputer(bounded).fit_transform(frame)["b"][frame["b"].isna()].max() == 5e4


@pytest.mark.parametrize(
    "transformer",
    [
        impute.SimpleImputer(),
        make_pipeline(StandardScaler(), impute.SimpleImputer()),
        make_column_transformer((impute.SimpleImputer(), [4, 1]), remainder=impute.SimpleImputer()),
    ],
    ids=["plain", "rescaled", "reordered"],
)
def test_scikit_learns_mean_is_the_mean_and_the_mode_however_its_columns_come_back(frame, transformer):
    pd.testing.assert_frame_equal(ImportedImputer(transformer).fit_transform(frame), MeanImputer().fit_transform(frame))


def test_further_columns_are_kept_as_features(frame):
    table = frame[["a", "b"]].to_numpy()
    flagged = ImportedImputer(impute.SimpleImputer(add_indicator=True)).fit_transform(table)
    np.testing.assert_allclose(flagged, IndicatorImputer().fit_transform(table))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_regression_predicts_a_category_from_the_other_columns():
    truth = mixed(600, 0)
    frame = truth.assign(size=truth["size"].mask(truth.index % 3 == 0))
    imputers = ImportedImputer(impute.IterativeImputer(skip_complete=True)), MeanImputer()
    chained, mode = ((each.fit_transform(frame)["size"] != truth["size"]).mean() for each in imputers)
    assert chained < 0.7 * mode


def test_changed_observed_values_are_put_back_with_a_warning(frame):
    with pytest.warns(UserWarning, match="Pipeline changes observed values"):
        filled = ImportedImputer(make_pipeline(impute.SimpleImputer(), FunctionTransformer(np.round))).fit_transform(
            frame
        )
    pd.testing.assert_series_equal(filled["a"], frame["a"].fillna(round(frame["a"].mean())))


@pytest.mark.parametrize(
    ("transformer", "message"),
    [(StandardScaler(), "left holes unfilled"), (make_pipeline(impute.SimpleImputer(), PCA(2)), "every column")],
)
def test_a_transformer_that_is_no_imputer_is_refused(frame, transformer, message):
    with pytest.raises(ValueError, match=message):
        ImportedImputer(transformer).fit(frame)


@pytest.mark.parametrize(
    ("table", "message"),
    [({"use": GaussianNB()}, "GaussianNB is not a transformer"), ({"use": "knn", "standardise": True}, "is built in")],
)
def test_a_wrong_imputer_table_is_refused(table, message):
    with pytest.raises(fairmiss.StudyError, match=rf"\[imputer.own\].*{message}"):
        fairmiss.Study(grid={"datasets": "complaints", "imputers": "own", "models": "logistic"}, imputer={"own": table})
