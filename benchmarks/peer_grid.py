"""The peer: the NYPD grid as a careful researcher would script it with scikit-learn, AIF360 and joblib.

It loads the data once, gives each worker one thread, fits each seed's baseline once, and predicts twice for the three
test sets. It ends with a CSV of results: no regression and no report.

    python peer_grid.py DATA_FILE SEEDS JOBS RESULTS_CSV
"""

import contextlib
import io
import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, parallel_config
from scipy import special
from scipy.optimize import brentq
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

MECHANISMS, RATES, IMPUTERS = ["MCAR", "MAR", "MNAR"], [0.1, 0.3, 0.5], ["drop", "mean"]


def aif360_dataset(X, label, group):
    from aif360.datasets import BinaryLabelDataset

    frame = pd.DataFrame({"label": np.asarray(label, float), "group": np.asarray(group, float)})
    dataset = BinaryLabelDataset(df=frame, label_names=["label"], protected_attribute_names=["group"])
    dataset.features = np.asarray(X, np.float32)  # TensorFlow's own type, so that no batch has to be converted.
    return dataset


@contextlib.contextmanager
def aif360_model(seed):
    import tensorflow.compat.v1 as tf
    from aif360.algorithms.inprocessing import AdversarialDebiasing

    threads = tf.ConfigProto(intra_op_parallelism_threads=1, inter_op_parallelism_threads=1)
    with tf.Graph().as_default(), tf.Session(config=threads) as session, contextlib.redirect_stdout(io.StringIO()):
        yield AdversarialDebiasing([{"group": 0}], [{"group": 1}], "model", session, seed=seed)


def load(path):
    raw = pd.read_csv(path).query("complainant_age_incident > 8")
    raw = raw.dropna(subset=["complainant_gender", "allegation", "contact_reason"])
    return pd.DataFrame(
        {
            "age": raw["complainant_age_incident"],
            "male": raw["complainant_gender"] == "Male",
            "allegation": raw["allegation"].str.casefold().astype("category"),
            "reason": raw["contact_reason"].str.casefold().astype("category"),
            "label": raw["board_disposition"].str.startswith("Substantiated"),
        }
    ).reset_index(drop=True)


def add_holes(table, train, mechanism, rate, seed):
    age = (table["age"] - table["age"][train].mean()) / table["age"][train].std()
    score = {"MCAR": 0 * age, "MAR": 1.32 * (1 - 2 * table["male"]), "MNAR": age}[mechanism].to_numpy()
    intercept = brentq(lambda b: special.expit(score[train] + b).mean() - rate, -20, 20)
    return table.assign(
        age=table["age"].mask(np.random.default_rng(seed).random(len(table)) < special.expit(score + intercept))
    )


def one_cell(table, mechanism, rate, imputer, seed):
    from aif360.metrics import ClassificationMetric

    strata = 2 * table["label"] + table["male"]
    train, test = train_test_split(np.arange(len(table)), test_size=0.2, stratify=strata, random_state=seed)
    holed = add_holes(table, train, mechanism, rate, seed) if rate else table
    rows = holed.iloc[train].dropna() if imputer == "drop" else holed.iloc[train]
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["age"]),
        ("passthrough", ["male"]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["allegation", "reason"]),
    ).fit(rows)
    with aif360_model(seed) as model:
        model.fit(aif360_dataset(encoder.transform(rows), rows["label"], rows["male"]))
        pairs = {}
        for name, part in (("original", table.iloc[test]), ("amputed", holed.iloc[test])):
            truth = aif360_dataset(encoder.transform(part), part["label"], part["male"])
            pairs[name] = truth, model.predict(truth)
    complete = np.flatnonzero(holed["age"].iloc[test].notna())
    pairs["complete_cases"] = [each.subset(complete) for each in pairs["amputed"]]

    results = []
    for name, pair in pairs.items():
        metric = ClassificationMetric(*pair, [{"group": 0}], [{"group": 1}])
        names = ["accuracy", "statistical_parity_difference", "equal_opportunity_difference", "average_odds_difference"]
        cell = {"mechanism": mechanism, "rate": rate, "imputer": imputer, "seed": seed, "test": name}
        results.append(cell | {each: getattr(metric, each)() for each in names})
    return results


if __name__ == "__main__":
    path, seeds, jobs, out = sys.argv[1:]
    table = load(path)
    cells = [("none", 0.0, "mean"), *((m, rate, imputer) for m in MECHANISMS for rate in RATES for imputer in IMPUTERS)]
    with parallel_config("loky", inner_max_num_threads=1):
        done = Parallel(int(jobs))(
            delayed(one_cell)(table, *cell, seed) for seed in range(int(seeds)) for cell in cells
        )
    pd.DataFrame([row for rows in done for row in rows]).to_csv(out, index=False)
