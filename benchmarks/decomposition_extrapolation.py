"""How well learning curves fitted on an eighth of Adult foretell the loss at sizes that they never saw.

The pool is cut into eight parts. Each in turn is the whole pool of a decomposition, whose curves are then compared
with the loss measured on 2, 4 and 6.3 times as many rows, on the same test rows.
"""

import os
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import fairmiss
from bench import arguments
from fairmiss.decomposition.design import Design
from fairmiss.decomposition.estimator import decompose_design
from fairmiss.running.workload import load_workload
from fairmiss.spec.decompose import Decompose
from fairmiss.stages.imputing import impute
from fairmiss.stages.splitting import choose_test_rows

PARTS, MULTIPLES = 8, [2, 4, 6.3096]
MODELS = {
    "logistic": LogisticRegression(max_iter=1000),
    "tree": DecisionTreeClassifier(),
}


def error_rates(name, X, design, rows, jobs):
    """The decomposition of one model on some of the table's rows."""
    part = replace(design, label=design.label[rows], privileged=design.privileged[rows], is_test=design.is_test[rows])
    results = decompose_design({name: MODELS[name]}, X[rows], part, refits=20, jobs=jobs)
    return results.sel(dataset="data", model=name, measure="error_rate")


def main():
    options = arguments(__doc__, jobs=1)
    os.environ["FAIRMISS_DATA"] = str(options.data)
    workload = load_workload(fairmiss.Study(grid={"datasets": ["adult"], "models": ["logistic"]}))
    adult = workload.datasets["adult"]
    is_test = choose_test_rows(adult, workload.split, 0)
    design = Design(adult.favorable, adult.privileged, None, None, is_test, Decompose())
    (completion,) = impute(workload.imputers["mean"], 0, adult.take(design.pool), adult)
    parts = np.array_split(np.random.default_rng(0).permutation(design.pool), PARTS)
    larger = replace(design, options=Decompose(curve_shares=[0.1, *(each / PARTS for each in MULTIPLES)]))

    print("\n| model | rows | of | measured | mean error | mean size | if not extrapolated | in the interval |")
    print("|---|---|---|---|---|---|---|---|")
    for name in MODELS:
        X = completion.matrices(allow_sparse=name == "logistic")[1]
        measured = error_rates(name, X, larger, np.arange(len(is_test)), options.jobs)["curve_loss"]
        small = [error_rates(name, X, design, np.concatenate([part, design.test_rows]), options.jobs) for part in parts]
        for multiple in MULTIPLES:
            for side in ("unprivileged", "privileged", "gap"):
                truth = measured.sel(share=multiple / PARTS, side=side, statistic="estimate").item()
                foretold, _, low, high = np.transpose(
                    [each["fitted_loss"].sel(multiple=multiple, side=side) for each in small]
                )
                last = np.array([each["curve_loss"].sel(share=0.8, side=side, statistic="estimate") for each in small])
                errors = f"{(foretold - truth).mean():+.4f} | {abs(foretold - truth).mean():.4f}"
                print(
                    f"| {name} | {multiple * len(parts[0]):,.0f} | {side} | {truth:.4f} | {errors} "
                    f"| {abs(last - truth).mean():.4f} | {((low <= truth) & (truth <= high)).sum()} of {PARTS} |",
                    flush=True,
                )
        fits = np.ravel([each["curve_fit"] for each in small])
        print(f"| {name} | fits: {', '.join(f'{(fits == fit).sum()} {fit}' for fit in sorted(set(fits)))} |||||||")


if __name__ == "__main__":
    main()
