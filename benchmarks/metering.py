"""What measuring a fit's memory does to its time: the same fits bare, metered, sampled and under tracemalloc."""

import time
import tracemalloc
from contextlib import contextmanager
from statistics import median
from unittest.mock import patch

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from bench import arguments
from fairmiss.running import metering

FITS = [
    ("logistic", LogisticRegression(), 500),
    ("logistic", LogisticRegression(), 50_000),
    ("tree", DecisionTreeClassifier(random_state=0), 5_000),
    ("10 bagged trees", BaggingClassifier(random_state=0), 1_000),
    ("boosted trees", HistGradientBoostingClassifier(max_iter=20, random_state=0), 20_000),
]
SAMPLER = metering._SamplingGauge()


@contextmanager
def bare():
    usage, started = {}, time.process_time()
    yield usage
    usage["fit_seconds"] = time.process_time() - started


@contextmanager
def sampled():
    """As on macOS and Windows."""
    with patch.object(metering, "_gauge", lambda: SAMPLER), metering.metered() as usage:
        yield usage


@contextmanager
def traced():
    tracemalloc.start()
    with bare() as usage:
        yield usage
    tracemalloc.stop()


def compare(model, rows, repeats):
    """The meters take turns, so that drift falls on all alike. An unmeasured fit first leaves each a warm heap."""
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 30))
    y = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=rows) > 0
    found = {meter: [] for meter in (bare, metering.metered, sampled, traced)}
    for _ in range(repeats):
        for meter, usages in found.items():
            clone(model).fit(X, y)
            started = time.process_time()
            with meter() as usage:
                clone(model).fit(X, y)
            usages.append(usage | {"outside": time.process_time() - started - usage["fit_seconds"]})
    return found


if __name__ == "__main__":
    options = arguments(__doc__, repeats=15)
    print("| fit | rows | bare, ms | metered / bare | sampled / bare | traced / bare | outside the fit, ms | MB |")
    print("|---|---|---|---|---|---|---|---|")
    for name, model, rows in FITS:
        with threadpool_limits(1):
            found = compare(model, rows, options.repeats)
        plain, *others = (np.array([usage["fit_seconds"] for usage in usages]) for usages in found.values())
        ratios = " | ".join(f"{np.median(each / plain):.2f}" for each in others)
        outside = 1e3 * median(usage["outside"] for usage in found[metering.metered])
        megabytes = [usage["fit_megabytes"] for usage in found[metering.metered]]
        spread = f"{min(megabytes):.2f} to {max(megabytes):.2f}"
        print(f"| {name} | {rows:,} | {1e3 * np.median(plain):.1f} | {ratios} | {outside:.2f} | {spread} |")
