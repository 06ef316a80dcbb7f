"""The peer: a grid of imputers and plain models as a careful researcher would script it with scikit-learn and joblib.

It loads the data once, gives each worker one thread, fits each seed's baseline once, and shares each imputation between
the models. `IterativeImputer` skips the complete columns. It ends with a CSV of results: no regression and no report.

    python peer_plain_grid.py DATA_FILE SEEDS JOBS RESULTS_CSV
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy import special
from scipy.optimize import brentq
from sklearn import impute
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

MECHANISMS, RATES, INCOMPLETE = ["MCAR", "MAR", "MNAR"], [0.1, 0.3, 0.5], ["x0", "x1"]
IMPUTERS = {
    "drop": impute.SimpleImputer,
    "mean": impute.SimpleImputer,
    "knn": impute.KNNImputer,
    "iterative": partial(impute.IterativeImputer, skip_complete=True),
}
MODELS = {
    "logistic": lambda seed: LogisticRegression(max_iter=1000),
    "boosted_trees": lambda seed: HistGradientBoostingClassifier(random_state=seed),
}


def add_holes(X, group, train, mechanism, rate, seed):
    holed, random = X.copy(), np.random.default_rng(seed)
    for name in INCOMPLETE:
        value = (X[name] - X[name][train].mean()).to_numpy() / X[name][train].std()
        score = {"MCAR": 0 * value, "MAR": 1.0 - 2 * group, "MNAR": value}[mechanism]
        intercept = brentq(lambda b, score=score: special.expit(score[train] + b).mean() - rate, -20, 20)
        holed[name] = X[name].mask(random.random(len(X)) < special.expit(score + intercept))
    return holed


def metrics(label, group, scores):
    selected = scores > 0.5
    gaps = [
        selected[rows & (group == 0)].mean() - selected[rows & (group == 1)].mean() for rows in (label >= 0, label == 1)
    ]
    return {
        "accuracy": np.mean(selected == label),
        "roc_auc": roc_auc_score(label, scores),
        "statistical_parity_difference": gaps[0],
        "equal_opportunity_difference": gaps[1],
    }


def one_imputation(table, mechanism, rate, imputer, seed):
    X, label, group = table.drop(columns=["label", "group"]), table["label"].to_numpy(), table["group"].to_numpy()
    train, test = train_test_split(np.arange(len(X)), test_size=0.2, stratify=2 * label + group, random_state=seed)
    holed = add_holes(X, group, train, mechanism, rate, seed) if rate else X
    is_complete = holed.notna().all(axis=1).to_numpy()
    train = train[is_complete[train]] if imputer == "drop" else train
    prepare = make_pipeline(StandardScaler(), IMPUTERS[imputer]())
    X_train = prepare.fit_transform(holed.iloc[train])
    original, amputed = (prepare.transform(each.iloc[test]) for each in (X, holed))
    results = []
    for name, make in MODELS.items():
        model = make(seed).fit(X_train, label[train])
        scores = {"original": model.predict_proba(original)[:, 1], "amputed": model.predict_proba(amputed)[:, 1]}
        tests = {key: (test, each) for key, each in scores.items()}
        tests["complete_cases"] = test[is_complete[test]], scores["amputed"][is_complete[test]]
        cell = {"mechanism": mechanism, "rate": rate, "imputer": imputer, "model": name, "seed": seed}
        results += [
            cell | {"test": key} | metrics(label[rows], group[rows], each) for key, (rows, each) in tests.items()
        ]
    return results


if __name__ == "__main__":
    path, seeds, jobs, out = sys.argv[1:]
    table = pd.read_csv(path)
    cells = [("none", 0.0, "mean"), *((m, rate, imputer) for m in MECHANISMS for rate in RATES for imputer in IMPUTERS)]
    with parallel_config("loky", inner_max_num_threads=1):
        done = Parallel(int(jobs))(
            delayed(one_imputation)(table, *cell, seed) for seed in range(int(seeds)) for cell in cells
        )
    pd.DataFrame([row for rows in done for row in rows]).to_csv(out, index=False)
