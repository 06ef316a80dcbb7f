"""Fits one of AIF360's mitigators, with its defaults, for mitigators.py. It runs on older libraries too.

Usage: python peer_mitigators.py NAME ROWS.npz. It prints three lines: one as the clock starts, the seconds
that the fit took, and the decisions on the test rows.
"""

import contextlib
import io
import json
import logging
import os
import sys
import time
import warnings

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

GROUPS = {"unprivileged_groups": [{"group": 0}], "privileged_groups": [{"group": 1}]}
classifier_fits = []


def as_dataset(X, y, group):
    frame = pd.DataFrame(X).rename(columns=str).assign(group=group, label=y)
    return BinaryLabelDataset(df=frame, label_names=["label"], protected_attribute_names=["group"])


def clock():
    """Processor seconds, with those of finished child processes."""
    return time.process_time() + os.times().children_user + os.times().children_system


def logistic(rows):
    started = clock()
    model = LogisticRegression(max_iter=1000).fit(rows.features, rows.labels.ravel(), rows.instance_weights)
    classifier_fits.append(clock() - started)
    return model


def scored(model, rows):
    rows = rows.copy(deepcopy=True)
    rows.scores = model.predict_proba(rows.features)[:, 1:]
    rows.labels = (rows.scores > 0.5).astype(float)
    return rows


def without_group_column(rows):
    rows = rows.copy()
    rows.features = rows.features[:, :-1]
    return rows


def fit(name, train):
    """Returns what labels a dataset. Where a mitigator needs a classifier, that is a logistic regression."""
    if name == "reweighing":
        model = logistic(pre.Reweighing(**GROUPS).fit_transform(train))
        return lambda rows: scored(model, rows)
    if name == "disparate_impact_remover":
        repair = pre.DisparateImpactRemover().fit_transform
        model = logistic(without_group_column(repair(train)))
        return lambda rows: scored(model, without_group_column(repair(rows)))
    if name == "lfr":
        return pre.LFR(**GROUPS, seed=0).fit(train).transform
    if name == "gerryfair":
        return within.GerryFairClassifier().fit(train).predict
    if name == "metafair":
        model = within.MetaFairClassifier(type="sr", seed=0).fit(without_group_column(train))
        return lambda rows: model.predict(without_group_column(rows))
    if name == "prejudice_remover":
        return within.PrejudiceRemover(eta=25.0).fit(train).predict
    mitigator = {
        "calibrated_equalized_odds": lambda: post.CalibratedEqOddsPostprocessing(**GROUPS, cost_constraint="fnr"),
        "equalized_odds": lambda: post.EqOddsPostprocessing(**GROUPS),
        "reject_option": lambda: post.RejectOptionClassification(**GROUPS),
    }[name]()
    rest, held = train.split([0.7], shuffle=True, seed=0)
    model = logistic(rest)
    mitigator.fit(held, scored(model, held))
    return lambda rows: mitigator.predict(scored(model, rows))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    import aif360.algorithms.inprocessing as within
    import aif360.algorithms.postprocessing as post
    import aif360.algorithms.preprocessing as pre
    from aif360.datasets import BinaryLabelDataset

    arrays = np.load(sys.argv[2])
    train, test = (as_dataset(*(arrays[f"{key}_{side}"] for key in ("X", "y", "group"))) for side in ("train", "test"))
    print("started", flush=True)
    with contextlib.redirect_stdout(io.StringIO()):
        started = clock()
        label = fit(sys.argv[1], train)
        seconds = clock() - started - sum(classifier_fits)
    print(json.dumps(seconds), flush=True)
    with contextlib.redirect_stdout(io.StringIO()):
        decisions = label(test).labels.ravel()
    print(json.dumps(decisions.tolist()), flush=True)
