"""Where a worker's time goes in a typical night's grid. everything.py prints this."""

import time
from collections import Counter
from unittest.mock import patch

import fairmiss
from fairmiss.running import fitting
from fairmiss.running.workload import Cell, Task, load_workload

GRID = {
    "imputers": ["drop", "mean", "indicator", "knn", "iterative"],
    "models": ["logistic", "forest", "boosted_trees", "adversarial"],
}


def shares(given):
    """Of the processor time for one set of holes, which a night repeats for each mechanism, rate and seed."""
    workload, seconds = load_workload(fairmiss.Study.from_file(given.study(**GRID))), Counter()
    fitting.load_code(workload)

    def clocked(name, label):
        stage = getattr(fitting, name)

        def timed(method, *arguments, **options):
            started = time.process_time()
            result = stage(method, *arguments, **options)
            seconds[label.format(method.use)] += time.process_time() - started
            return result

        return patch.object(fitting, name, timed)

    cells = [Cell("table", "MAR", 0.3, imputer, model, 0) for imputer in GRID["imputers"] for model in GRID["models"]]
    with clocked("impute", "imputer {}"), clocked("fit_each", "fitting {}"), clocked("predict", "predicting"):
        started = time.process_time()
        records = list(workload.perform(Task(cells)))
        total = time.process_time() - started
    assert not any("failure" in record for record in records)
    seconds["holes, encoding and counting"] = total - seconds.total()
    return total, {label: each / total for label, each in seconds.items()}


def print_shares(inputs):
    totals, found = zip(*map(shares, inputs), strict=True)
    print(f"\nShares of a night of {', '.join(GRID['imputers'])} with {', '.join(GRID['models'])}.\n")
    print(f"| | {' | '.join(f'{each.shape}, {each.rows:,} rows' for each in inputs)} |\n{'|---' * (len(inputs) + 1)}|")
    for label in sorted(found[0], key=lambda label: -sum(each[label] for each in found)):
        print(f"| {label} | {' | '.join(f'{each[label]:.1%}' for each in found)} |")
    print(f"| seconds for a set of holes | {' | '.join(f'{each:.1f}' for each in totals)} |")
