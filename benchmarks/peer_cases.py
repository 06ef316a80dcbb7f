"""The peers in everything.py: a library's own class, or the few lines of pandas that a researcher would write."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import ensemble, impute
from sklearn.calibration import CalibratedClassifierCV
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import fairmiss
from fairmiss.encoding import Encoder

GAP = "statistical_parity_difference"
SLICES = ["dataset", "imputer", "model", "test"]


def chained_forests():
    """It skips the complete columns, as a careful user would have it do."""
    return impute.IterativeImputer(ensemble.RandomForestRegressor(random_state=0), skip_complete=True)


def transformers(*made, on_codes=False):
    """On standardised one-hot columns, unless they look at one column at a time."""

    def prepare(given):
        holed = given.holed()
        encode = np.array if on_codes else Encoder(holed.train.values, holed.train.is_categorical).encode
        train, test = encode(holed.train.values), encode(holed.test.values)
        return lambda: [(each.fit_transform(train), each.transform(test)) for each in made]

    return type(made[0]).__name__, prepare


def on_frames(function):
    def prepare(given):
        holed = given.holed()
        return partial(function, pd.DataFrame(holed.train.values), pd.DataFrame(holed.test.values), holed)

    return "pandas", prepare


def drop(train, test, holed):
    return test.fillna(train.dropna().mean())


def drop_column(train, test, holed):
    return test[train.dropna(axis=1).columns]


def weighted(train, test, holed):
    y, group, is_complete = holed.train.favorable, holed.train.privileged, train.notna().all(axis=1)
    whole = train.dropna(axis=1)
    X = pd.get_dummies(whole, columns=[column for column in whole if holed.train.is_categorical[column]], dtype=float)
    X = np.column_stack([X, y, group, y & group])
    return drop(train, test, holed), 1 / LogisticRegression(max_iter=1000).fit(X, is_complete).predict_proba(X)[:, 1]


def group_mean(train, test, holed):
    means = train.groupby(holed.train.privileged).mean().to_numpy()
    sides = (train, holed.train), (test, holed.test)
    return [frame.where(frame.notna(), means[rows.privileged * 1]) for frame, rows in sides]


def hot_deck(train, test, holed):
    decks = {column: train[column].dropna() for column in train.columns[train.isna().any()]}
    return [
        frame.fillna({key: deck.sample(len(frame), replace=True, ignore_index=True) for key, deck in decks.items()})
        for frame in (train, test)
    ]


def classifier(model, name=None, with_groups=False):
    def prepare(given):
        X, y, group, X_test, _ = given.matrices()
        return lambda: model.fit(X, y, **({"sensitive_features": group} if with_groups else {})).predict_proba(X_test)

    return name or type(model).__name__, prepare


def changes(cube):
    return (cube[GAP] - cube[f"baseline_{GAP}"]).rename("change").to_dataframe().dropna(subset="change").reset_index()


def costs(cube):
    cells = changes(cube).groupby([*SLICES, "mechanism", "rate"])["change"].agg(["mean", "sem", "count"])
    return stats.t.interval(0.95, cells["count"] - 1, cells["mean"], cells["sem"])


def effects(cube):
    from statsmodels.formula.api import ols

    formula = "change ~ 0 + mechanism + mechanism:center(rate)"
    return [
        ols(formula, rows).fit(cov_type="cluster", cov_kwds={"groups": rows["seed"]}, use_t=True).conf_int()
        for _, rows in changes(cube).groupby(SLICES)
    ]


_CHAINS = [
    impute.IterativeImputer(sample_posterior=True, skip_complete=True, max_iter=5, random_state=n) for n in range(5)
]
IMPUTERS = {
    **{function.__name__: on_frames(function) for function in (drop, drop_column, weighted, group_mean, hot_deck)},
    "mean": transformers(impute.SimpleImputer(), on_codes=True),
    "median": transformers(impute.SimpleImputer(strategy="median"), on_codes=True),
    "indicator": transformers(impute.SimpleImputer(add_indicator=True), on_codes=True),
    "knn": transformers(impute.KNNImputer()),
    "iterative": transformers(impute.IterativeImputer(skip_complete=True)),
    "forest": transformers(chained_forests()),
    "multiple": transformers(*_CHAINS),
}
_MEMBERS = [("tree", DecisionTreeClassifier()), ("logistic", LogisticRegression(max_iter=1000))]
MODELS = {
    "logistic": classifier(LogisticRegression(max_iter=1000)),
    "tree": classifier(DecisionTreeClassifier()),
    "forest": classifier(ensemble.RandomForestClassifier()),
    "boosted_trees": classifier(ensemble.HistGradientBoostingClassifier(random_state=0)),
    "knn": classifier(KNeighborsClassifier()),
    "svm": classifier(CalibratedClassifierCV(SVC(), cv=3, ensemble=False), "SVC"),
    "mlp": classifier(MLPClassifier(200, batch_size=128, max_iter=50, n_iter_no_change=50)),
    "adversarial": classifier(fairmiss.AdversarialDebiasing(engine="tensorflow"), "AIF360", with_groups=True),
    "bagging": classifier(ensemble.BaggingClassifier(DecisionTreeClassifier())),
    "boosting": classifier(ensemble.AdaBoostClassifier()),
    "voting": classifier(ensemble.VotingClassifier(_MEMBERS, voting="soft")),
    "stacking": classifier(ensemble.StackingClassifier(_MEMBERS)),
}
ANALYSES = {
    "costs": ("pandas", lambda given: partial(costs, given.cube())),
    "effects": ("statsmodels", lambda given: partial(effects, given.cube())),
}
