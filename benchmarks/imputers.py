"""`knn`, `iterative` and `forest` beside scikit-learn's imputers: time, error and memory, on one core.

The table has 20 standardised numbers, and 30% of two of them are blanked. Each imputer fills it in a process of its
own, after a first fill of a few rows, so imports and compiling are left out of the time but not of the memory.
"""

import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
from sklearn import impute
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from threadpoolctl import threadpool_limits

from bench import arguments
from fairmiss.imputers.forest import ForestImputer
from fairmiss.imputers.iterative import IterativeImputer
from fairmiss.imputers.knn import KNNImputer
from fairmiss.running.metering import peak_megabytes
from generated import generate
from peer_cases import chained_forests


def fill(imputer, rows, seed):
    """Processor seconds, the RMSE at the holes in standard deviations, and the process's peak megabytes."""
    truth = generate("narrow", rows, seed).iloc[:, :20].to_numpy()
    truth = (truth - truth.mean(axis=0)) / truth.std(axis=0)
    holes = (np.random.default_rng(seed).random(truth.shape) < 0.3) & (np.arange(20) < 2)
    table, times = np.where(holes, np.nan, truth), []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        imputer.fit_transform(table[:20])
        while sum(times) < 1:
            started = time.process_time()
            filled = imputer.fit_transform(table)
            times.append(time.process_time() - started)
    return np.median(times), np.sqrt(np.mean((filled - truth)[holes] ** 2)), peak_megabytes()


if __name__ == "__main__":
    options = arguments(__doc__, rows=20_000, forest_rows=8_000, seed=1)
    pairs = [
        ("knn", options.rows, KNNImputer(random_state=0), "KNNImputer()", impute.KNNImputer()),
        ("iterative", options.rows, IterativeImputer(), "IterativeImputer()", impute.IterativeImputer()),
        ("forest", options.forest_rows, ForestImputer(random_state=0), "with random forests", chained_forests()),
    ]
    print("| imputer | rows | scikit-learn's | seconds | theirs | ratio | RMSE | theirs | peak MB | theirs |")
    print("|---" * 10 + "|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, rows, ours, peer_name, peer in pairs:
            (seconds, error, memory), theirs = (
                pool.submit(fill, each, rows, options.seed).result() for each in (ours, peer)
            )
            speed = f"{seconds:.3f} | {theirs[0]:.2f} | {theirs[0] / seconds:.0f}x"
            quality = f"{error:.4f} | {theirs[1]:.4f} | {memory:.0f} | {theirs[2]:.0f}"
            print(f"| {name} | {rows:,} | {peer_name} | {speed} | {quality} |", flush=True)
