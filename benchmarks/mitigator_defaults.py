"""What each mitigator's defaults do on the catalogue's tables: the gap that it aims at, and the share that it selects.

Means over seeds, on each seed's test rows, with no holes added and a table's own holes filled by `mean`. The model
inside a mitigator is `logistic`. That is also the control, but for `adversarial`, whose control is `mlp`.
"""

import os
import warnings

import numpy as np
from threadpoolctl import threadpool_limits

import fairmiss
from bench import arguments
from fairmiss.running.workload import load_workload
from fairmiss.spec.models import IN_ESTIMATOR, MITIGATORS, Model
from fairmiss.stages.holes import add_holes
from fairmiss.stages.imputing import impute
from fairmiss.stages.predicting import fit_each, predict
from fairmiss.stages.splitting import choose_test_rows

TABLES = "compas_violent,bank,credit_g,nhanes,nursery,nypd,ricci,speed_dating,tae,titanic"
MODELS = {name: Model(use=name) for name in ["logistic", "mlp", *IN_ESTIMATOR]}
MODELS |= {name: Model(use="logistic", mitigator=name) for name in MITIGATORS}
#: For each gap, its control and the mitigators that aim at it.
AIMS = {
    "parity": [
        "logistic",
        "reweighing",
        "disparate_impact_remover",
        "lfr",
        "metafair",
        "prejudice_remover",
        "reject_option",
    ],
    "false positive rate": ["logistic", "gerryfair"],
    "mean score of favourable rows": ["logistic", "calibrated_equalized_odds"],
    "odds": ["logistic", "equalized_odds", "mlp", "adversarial"],
}


def measure(predictions, test):
    def gap(values, among):
        return values[among & ~test.privileged].mean() - values[among & test.privileged].mean()

    selected, _, scores = predictions.T
    return {
        "selected": selected.mean(),
        "parity": gap(selected, True),
        "true positive rate": gap(selected, test.favorable),
        "false positive rate": gap(selected, ~test.favorable),
        "mean score of favourable rows": gap(scores, test.favorable),
    }


def means_over_seeds(table, seeds):
    workload = load_workload(fairmiss.Study(grid={"datasets": table, "models": "logistic", "imputers": "mean"}))
    dataset, found = workload.datasets[table], {name: [] for name in MODELS}
    for seed in range(seeds):
        holed = add_holes(dataset, None, choose_test_rows(dataset, workload.split, seed), 0.0, seed)
        completions = impute(workload.imputers["mean"], seed, holed.train, holed.test)
        rows = holed.test_sets["original"]
        for name, model in MODELS.items():
            predictions = predict(model, fit_each(model, seed, completions), completions)
            found[name].append(measure(predictions[rows], holed.test.take(rows)))
    means = {name: {key: np.nanmean([one[key] for one in each]) for key in each[0]} for name, each in found.items()}
    for each in means.values():
        each["odds"] = max(each["true positive rate"], each["false positive rate"], key=abs)
    return means


if __name__ == "__main__":
    options = arguments(__doc__, seeds=10, tables=TABLES)
    os.environ["FAIRMISS_DATA"] = str(options.data)
    threadpool_limits(1)
    warnings.simplefilter("ignore")  # A small table's test rows may lack a class in one group.
    results = {table: means_over_seeds(table, options.seeds) for table in options.tables.split(",")}
    header = f"| {' | '.join(results)} |\n|---" + "|---" * len(results)
    print(f"\n| gap | model {header}|---|")
    for aim, names in AIMS.items():
        for name in names:
            cells = [f"{round(100 * each[name][aim])}".replace("-", "\N{MINUS SIGN}") for each in results.values()]
            print(f"| {aim if name == names[0] else ''} | `{name}` | {' | '.join(cells)} |")
    print(f"\n| % selected {header}|")
    for name in dict.fromkeys(name for names in AIMS.values() for name in names):
        print(f"| `{name}` | " + " | ".join(f"{100 * each[name]['selected']:.0f}" for each in results.values()) + " |")
