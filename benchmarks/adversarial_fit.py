"""One adversarial fit beside AIF360's on TensorFlow: the same matrix, one core, and imports and compiling left out."""

import logging
import os
import statistics
import time

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

import fairmiss
from bench import NYPD_FILE, arguments
from peer_grid import aif360_dataset, aif360_model, load


def public_tables(folder):
    """Each table's features, label and group, where its file is in the folder."""
    if (folder / NYPD_FILE).exists():
        table = load(folder / NYPD_FILE)
        yield "NYPD", table.drop(columns="label"), table["label"], table["male"]
    if (folder / "adult.data").exists():
        table = pd.read_csv(folder / "adult.data", header=None, skipinitialspace=True)
        yield "Adult", table.drop(columns=14), table[14] == ">50K", table[9] == "Male"
    if (folder / "bank-full.csv").exists():
        table = pd.read_csv(folder / "bank-full.csv", sep=";")
        yield "Bank", table.drop(columns="y"), table["y"] == "yes", table["age"] >= 25
    if (folder / "nursery.data").exists():
        table = pd.read_csv(folder / "nursery.data", header=None)
        yield "Nursery", table.drop(columns=8), table[8] == "spec_prior", table[0] != "usual"
    if (folder / "compas-scores-two-years.csv").exists():
        table = pd.read_csv(folder / "compas-scores-two-years.csv")
        features = table[["sex", "age", "race", "priors_count", "c_charge_degree", "c_charge_desc"]]
        yield "COMPAS", features, table["two_year_recid"] == 0, table["race"] == "Caucasian"


def generated_tables(rows):
    table = fairmiss.generate_complaints(rows)
    features = table[["age", "gender", "allegation", "contact_reason"]]
    yield "generated complaints", features, table["disposition"] == "Substantiated", table["gender"] == "Male"
    random = np.random.default_rng(0)
    for columns in (20, 50, 100):
        table = pd.DataFrame(random.normal(size=(rows, columns)))
        yield "dense", table, table[0] + table[1] + random.normal(size=rows) > 0, table[1] + table[2] > 0


def encode(features):
    numbers = features.select_dtypes("number")
    others = features.drop(columns=numbers.columns)
    one_hot = [pd.get_dummies(others)] if others.shape[1] else []
    return np.ascontiguousarray(pd.concat([(numbers - numbers.mean()) / numbers.std(), *one_hot], axis=1), np.float32)


def matrices(options):
    for name, features, label, group in [*public_tables(options.data), *generated_tables(options.rows)]:
        # A table with too few rows has some drawn twice.
        rows = np.resize(np.random.default_rng(0).permutation(len(label)), options.rows)
        yield name, encode(features)[rows], label.to_numpy()[rows], group.to_numpy()[rows]


def time_both(X, label, group, seed):
    """Seconds and training accuracy: ours, then the peer's."""
    started = time.perf_counter()
    ours = fairmiss.AdversarialDebiasing(random_state=seed).fit(X, label, sensitive_features=group)
    our_seconds, dataset = time.perf_counter() - started, aif360_dataset(X, label, group)
    with aif360_model(seed) as theirs:
        started = time.perf_counter()
        theirs.fit(dataset)
        their_seconds = time.perf_counter() - started
        their_accuracy = (theirs.predict(dataset).labels.ravel() == label).mean()
    return our_seconds, ours.score(X, label), their_seconds, their_accuracy


if __name__ == "__main__":
    options = arguments(__doc__, rows=20_000, repeats=3)
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    logging.disable(logging.WARNING)
    if hasattr(psutil.Process, "cpu_affinity"):
        psutil.Process().cpu_affinity(psutil.Process().cpu_affinity()[:1])
    threadpool_limits(1)
    time_both(np.eye(128, dtype=np.float32), *(np.arange(128) % each == 0 for each in (2, 3)), seed=0)

    print("| table | columns | fairmiss, s | AIF360, s | ratio | accuracy, fairmiss and AIF360 |")
    for name, *data in matrices(options):
        runs = [time_both(*data, seed) for seed in range(options.repeats)]
        ours, our_accuracy, theirs, their_accuracy = map(statistics.median, zip(*runs, strict=True))
        times = f"{ours:.3f} | {theirs:.2f} | {theirs / ours:.0f}x"
        print(f"| {name} | {data[0].shape[1]} | {times} | {our_accuracy:.3f}, {their_accuracy:.3f} |", flush=True)
