"""Each mitigator's fit on Adult beside AIF360's own class, and each ensemble's overhead above its members' fits.

Three of AIF360's classes fail on current libraries, so `--peer` names the interpreter of a throwaway environment:

    python -m venv .venv-peer
    .venv-peer/bin/pip install aif360==0.6.1 BlackBoxAuditing "numpy<2" "pandas<2.2" scipy==1.11.4 scikit-learn==1.3.2

Times are processor seconds, on the same dense matrix. A mitigator that needs a classifier gets a logistic regression,
whose own fit is left out on both sides. A fit of AIF360's is stopped after `--limit` seconds, which makes its ratio a
lower bound. Its adversarial debiasing runs in this process, through `engine="tensorflow"`.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from functools import wraps
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import fairmiss
from bench import arguments
from fairmiss.estimators.delegating import ask
from fairmiss.spec.models import IN_ESTIMATOR, MITIGATORS, Model
from fairmiss.stages.building import build

SEX = 9
#: The seconds of each fit of a `clocked` estimator within the latest `timed_fit`.
FITS = []


def adult(folder):
    """UCI's own split. The group is the last column, as AIF360 has it."""
    train = pd.read_csv(folder / "adult.data", header=None, skipinitialspace=True)
    table = pd.concat([train, pd.read_csv(folder / "adult.test", header=None, skipinitialspace=True, skiprows=1)])
    y, group = table.pop(14).str.startswith(">").to_numpy(int), (table.pop(SEX) == "Male").to_numpy(int)
    numbers = table.select_dtypes("number")
    standardised = (numbers - numbers[: len(train)].mean()) / numbers[: len(train)].std()
    X = np.column_stack([standardised, pd.get_dummies(table.drop(columns=numbers.columns)), group])
    X = np.ascontiguousarray(X, float)
    return [(X[rows], y[rows], group[rows]) for rows in (slice(len(train)), slice(len(train), None))]


def timed_fit(model, train):
    X, y, group = train
    FITS.clear()
    started = time.process_time()
    model.fit(X, y, sensitive_features=group)
    return time.process_time() - started


def quality(decisions, test):
    if decisions is None:
        return ""
    _, y, group = test
    return f"{np.mean(decisions == y):.3f}, {decisions[group == 0].mean() - decisions[group == 1].mean():+.3f}"


def spent(process):
    """Its processor seconds, with those of its children, running or finished."""
    return sum(sum(each.cpu_times()[:4]) for each in [process, *process.children(recursive=True)])


def run_peer(python, name, file, limit):
    """Seconds and decisions. Each is None if the limit on processor seconds came first."""
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "TMPDIR": str(file.parent)}
    # Its prejudice remover starts whichever `python` is first on the path.
    environment["PATH"] = os.pathsep.join([str(Path(python).parent), environment["PATH"]])
    command = [python, Path(__file__).with_name("peer_mitigators.py"), name, file]
    process = psutil.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
    stopped, finished = threading.Event(), threading.Event()

    def watch():
        with suppress(psutil.Error):
            started = spent(process)
            while not finished.wait(0.2):
                if spent(process) - started > limit:
                    stopped.set()
                    for each in [process, *process.children(recursive=True)]:
                        each.kill()
                    return

    process.stdout.readline()
    threading.Thread(target=watch, daemon=True).start()
    seconds = process.stdout.readline()
    finished.set()
    decisions = process.stdout.readline()
    if process.wait() and not stopped.is_set():
        raise SystemExit(f"AIF360's {name} failed in {python}. Give --peer, as the top of this script says.")
    return json.loads(seconds or "null"), np.array(json.loads(decisions)) if decisions else None


def compare_mitigators(options, train, test, file):
    print("| mitigator | fairmiss, s | AIF360, s | ratio | accuracy and parity gap, fairmiss | AIF360 |")
    print("|---|---|---|---|---|---|")
    logistic = clocked(LogisticRegression)(max_iter=1000)
    for name in [*MITIGATORS, *IN_ESTIMATOR]:
        if options.only and name not in options.only.split(","):
            continue
        table = {"use": name} if name in IN_ESTIMATOR else {"use": logistic, "mitigator": name}
        model = build(Model(**table), seed=0)
        ours = statistics.median(timed_fit(model, train) - sum(FITS) for _ in range(options.repeats))
        our_quality = quality(ask(model, "predict", test[0], test[2]), test)
        if name == "adversarial":
            model.set_params(engine="tensorflow")
            timed_fit(model, [part[:200] for part in train])  # Pays for the imports.
            theirs, decisions = timed_fit(model, train), model.predict(test[0])
        else:
            theirs, decisions = run_peer(options.peer, name, file, options.limit)
        over, theirs = ("", theirs) if theirs else ("over ", options.limit)
        times = f"{ours:.3f} | {over}{theirs:.3g} | {over}{theirs / ours:.{int(theirs < 10 * ours)}f}x"
        print(f"| `{name}` | {times} | {our_quality} | {quality(decisions, test)} |", flush=True)


def clocked(kind):
    """A subclass that notes the seconds of each of its fits."""

    class Clocked(kind):
        @wraps(kind.fit)
        def fit(self, *arguments, **keywords):
            started = time.process_time()
            super().fit(*arguments, **keywords)
            FITS.append(time.process_time() - started)
            return self

    return Clocked


def measure_ensembles(train):
    reweighed, final = clocked(fairmiss.Reweighing), clocked(LogisticRegression)(max_iter=1000)
    members = [HistGradientBoostingClassifier(), RandomForestClassifier(20), LogisticRegression(max_iter=1000)]
    members = [reweighed(member) for member in members]
    stump = DecisionTreeClassifier(max_depth=1)
    ensembles = {
        "bagging, 20 trees": fairmiss.Bagging(reweighed(DecisionTreeClassifier()), n_estimators=20),
        "boosting, 100 stumps": fairmiss.Boosting(reweighed(stump), n_estimators=100),
        "boosting, 100 stumps, not reweighed": fairmiss.Boosting(
            clocked(DecisionTreeClassifier)(max_depth=1), n_estimators=100
        ),
        "voting": fairmiss.Voting(members),
        "stacking": fairmiss.Stacking(members, clocked(LogisticRegression)(), cv=3),
        "stacking, with passthrough": fairmiss.Stacking(members, final, passthrough=True, cv=3),
    }
    # Overhead takes in the members' predictions on training rows, which boosting and stacking cannot do without.
    print("\n| ensemble of reweighed members | fits | its fit, s | their fits, s | overhead |\n|---|---|---|---|---|")
    for name, ensemble in ensembles.items():
        whole = timed_fit(ensemble.set_params(random_state=0), train)
        print(f"| {name} | {len(FITS)} | {whole:.2f} | {sum(FITS):.2f} | {whole / sum(FITS) - 1:.0%} |", flush=True)


if __name__ == "__main__":
    options = arguments(__doc__, peer=sys.executable, limit=30.0, repeats=5, only="")
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    threadpool_limits(1)
    train, test = adult(options.data)
    print(f"Adult: {len(train[1]):,} training rows by {train[0].shape[1]} columns\n")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "adult.npz")
        arrays = {"train": train, "test": test}
        np.savez(
            file,
            **{
                f"{key}_{side}": part
                for side, (X, y, group) in arrays.items()
                for key, part in (("X", X[:, :-1]), ("y", y), ("group", group))
            },
        )
        compare_mitigators(options, train, test, file)
    if options.only in ("", "ensembles"):
        measure_ensembles(train)
