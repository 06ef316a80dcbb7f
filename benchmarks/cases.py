"""What everything.py times. Each side of a case takes an `Input`, prepares, and returns the action to time.

An action that returns a float has timed itself.
"""

import inspect
import json
import math
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import fairmiss
import fairmiss_analysis as fa
import mitigators
import peer_cases
from bench import FAIRMISS
from fairmiss.running.workload import load_workload
from fairmiss.spec.imputers import IMPUTERS, Imputer
from fairmiss.spec.models import ENSEMBLES, IN_ESTIMATOR, MITIGATORS, MODELS, Model
from fairmiss.stages.building import build
from fairmiss.stages.holes import add_holes
from fairmiss.stages.imputing import impute
from fairmiss.stages.modelling import decide, fit_model
from fairmiss.stages.splitting import choose_test_rows
from generated import SHAPES, generate, study_text
from peer_plain_grid import IMPUTERS as PLAIN_IMPUTERS
from peer_plain_grid import MECHANISMS, RATES
from peer_plain_grid import MODELS as PLAIN_MODELS
from report import enlarge

GAP = "statistical_parity_difference"
ONE_CELL = {"mechanisms": ["MAR"], "rates": [0.3], "imputers": ["mean"], "models": ["logistic"], "seeds": 1}
PLAIN_GRID = {"mechanisms": MECHANISMS, "rates": RATES, "imputers": list(PLAIN_IMPUTERS), "models": list(PLAIN_MODELS)}
SMALL_SEARCH = """[ensembles]
trials = 1
mitigators = ["reweighing", "prejudice_remover", "equalized_odds"]
bagging = 3
boosting = 10
members = ["tree", "logistic"]
"""
#: For each command that takes a study: its changes to `ONE_CELL`, and further tables.
STUDIES = {
    "run": (PLAIN_GRID, ""),
    "plan": (PLAIN_GRID, ""),
    "diagnose": ({"seeds": 5}, ""),
    "decompose": ({"seeds": 5}, ""),
    "ensembles": ({}, SMALL_SEARCH),
}
#: Each ensemble's keys in a model's table.
ENSEMBLE_TABLES = {
    name: {"ensemble": name}
    | ({"use": "tree"} if name in ("bagging", "boosting") else {"members": ["tree", "logistic"]})
    for name in ENSEMBLES
}


class Input(NamedTuple):
    """A generated table. What is made of it is kept in the folder for later cases."""

    shape: str
    rows: int
    folder: Path
    limit: float
    peer_python: str

    def kept(self, name, make):
        file = self.folder / f"{name}.pickle"
        if not file.exists():
            file.write_bytes(pickle.dumps(make()))
        return pickle.loads(file.read_bytes())

    def table_file(self):
        file = self.folder / f"{self.shape}_{self.rows}.csv"
        if not file.exists():
            generate(self.shape, self.rows).to_csv(file, index=False)
        return file

    def study(self, tables="", **grid):
        file = self.folder / "study.toml"
        file.write_text(study_text(self.table_file().name, self.shape, tables, **ONE_CELL | grid))
        return file

    def fresh_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def holed(self):
        def make():
            workload = load_workload(fairmiss.Study.from_file(self.study()))
            dataset, plan = workload.datasets["table"], workload.plans["table"]["MAR"]
            return add_holes(dataset, plan, choose_test_rows(dataset, workload.split, 0), 0.3, 0)

        return self.kept(f"holed_{self.shape}_{self.rows}", make)

    def matrices(self, allow_sparse=False):
        """The training matrix, labels and groups, and then the test matrix and groups."""
        holed = self.holed()
        train, test = impute(Imputer(use="mean"), 0, holed.train, holed.test)[0].matrices(allow_sparse)
        return train, holed.train.favorable, holed.train.privileged, test, holed.test.privileged

    def cube(self):
        """With about as many cells as the table has rows."""
        grid = PLAIN_GRID | {"imputers": ["drop", "mean"], "models": ["logistic", "tree"], "seeds": 4}
        small = self._replace(shape="narrow", rows=1000)
        real = self.kept("cube", lambda: fairmiss.run(small.study(**grid), small.fresh_folder(), 1, quiet=True))
        copies = {"dataset": 1, "mechanism": 3, "rate": 4, "imputer": 4, "model": 2}
        return self.kept(f"cube_{self.rows}", lambda: enlarge(real, max(self.rows // 96, 3), copies))

    def cube_file(self):
        file = self.fresh_folder() / "cube.nc"
        self.cube().to_netcdf(file)
        return file


class Case(NamedTuple):
    ours: Callable
    peer_name: str = ""
    peer: Callable | None = None
    #: The shapes that the peer can take.
    peer_shapes: tuple[str, ...] = tuple(SHAPES)
    #: The sides that first run on a few rows, so that they import and compile.
    warmed: tuple[str, ...] = ("ours", "peer")
    #: Seconds allowed beyond the limit, for processes to start.
    start_up: float = 0
    has_shapes: bool = True
    has_rows: bool = True

    def has_peer(self, shape):
        return self.peer is not None and shape in self.peer_shapes


def process(*words):
    def run():
        done = subprocess.run(list(map(str, words)), capture_output=True, text=True)
        if done.returncode:
            raise RuntimeError(done.stderr.strip()[-150:])

    return run


def imputing(name, given):
    holed = given.holed()
    return partial(impute, Imputer(use=name), 0, holed.train, holed.test)


def fitting(table, given):
    model = Model(**table)
    X, y, group, X_test, test_group = given.matrices(model.allows_sparse)
    return lambda: decide(model, fit_model(model, 0, X, y, group), X_test, test_group)


def mitigating(name, given):
    """As in mitigators.py: the fit alone, less that of the logistic regression that it is given."""
    logistic = mitigators.clocked(LogisticRegression)(max_iter=1000)
    model = build(Model(use=name) if name in IN_ESTIMATOR else Model(use=logistic, mitigator=name), 0)
    X, y, group, *_ = given.matrices()
    train = np.column_stack([X, group]), y * 1, group * 1
    return lambda: mitigators.timed_fit(model, train) - sum(mitigators.FITS)


def aif360_mitigating(name, given):
    X, y, group, *_ = given.matrices()
    file = given.folder / "rows.npz"
    arrays = {"X": X, "y": y * 1, "group": group * 1}
    np.savez(
        file,
        **{f"{key}_train": each for key, each in arrays.items()},
        **{f"{key}_test": each[:200] for key, each in arrays.items()},
    )
    return lambda: mitigators.run_peer(given.peer_python, name, file, given.limit)[0] or math.inf


def analysing(name, given):
    function, cube = getattr(fa, name), given.cube()
    one = {"dataset": 0, "model": 0, "test": 0}
    if name == "open_cube":
        return partial(function, given.cube_file())
    if name == "report":
        return partial(function, cube, given.fresh_folder())
    if name == "performance":
        return partial(function, cube[GAP].values.ravel(), 0.0, np.ones(cube[GAP].size))
    if name == "seed_intervals":
        return partial(function, cube[GAP], cube.attrs)
    if name == "regress":
        return partial(function, cube.sel(test="original"), "change ~ mechanism * rate + imputer + model", GAP)
    if name.startswith("plot_"):
        kept = {"plot_audit": ["test"], "plot_tradeoff": []}.get(name, [])
        one |= {"imputer": 0} if name in ("plot_curves", "plot_groups", "plot_seeds") else {}
        part = cube.isel({key: place for key, place in one.items() if key not in kept})
        return lambda: function(part).figure.savefig(given.folder / "figure.png")
    metric = inspect.signature(function).parameters.get("metric")
    return partial(function, cube, *[GAP] * bool(metric and metric.default is metric.empty))


def one_cell(given, kind, name):
    """A study of one imputer or model, through the command line."""
    table = ENSEMBLE_TABLES.get(name) or (
        {"use": "logistic", "mitigator": name} if name in MITIGATORS else {"use": name}
    )
    keys = "\n".join(f"{key} = {json.dumps(value)}" for key, value in table.items())
    grid = {"imputers": ["own"], "models": ["boosted_trees" if name == "native" else "logistic"]}
    study = given.study(f"[{kind}.own]\n{keys}", **grid if kind == "imputer" else {"models": ["own"]})
    return process(*FAIRMISS, "run", study, "--out", given.fresh_folder(), "--jobs", 1)


def study_command(name, given):
    grid, tables = STUDIES[name]
    out = [] if name == "plan" else ["--out", given.fresh_folder()]
    return process(*FAIRMISS, name, given.study(tables, **grid), *out, "--jobs", 1)


def study_function(name, given):
    grid, tables = STUDIES[name]
    out = {} if name == "plan" else {"out": given.fresh_folder(), "quiet": True}
    return partial(getattr(fairmiss, name), given.study(tables, **grid), jobs=1, **out)


def peer_script(given):
    script = Path(__file__).with_name("peer_plain_grid.py")
    return process(sys.executable, script, given.table_file(), 1, 1, given.folder / "peer.csv")


def init_command(given):
    roles = ["--label", "label", "--favorable", 1, "--group", "group", "--privileged", 1]
    return process(*FAIRMISS, "init", given.table_file(), *roles, "--out", given.fresh_folder() / "study.toml")


def pandas_summary(given):
    script = "import sys, pandas; f = pandas.read_csv(sys.argv[1]); [f[c].value_counts() for c in f]; f.isna().sum()"
    return process(sys.executable, "-c", script, given.table_file())


def amputing(given):
    frame, columns = pd.read_csv(given.table_file()), SHAPES[given.shape][2]
    return partial(fairmiss.ampute, frame, columns, fairmiss.MAR(on="x3" if given.shape == "levels" else "x19"), 0.3)


def all_cases():
    whole = partial(Case, warmed=(), start_up=5)
    fixed = partial(whole, has_shapes=False, has_rows=False)
    cases = {
        ("command", "help"): fixed(lambda given: process(*FAIRMISS, "--help")),
        ("command", "datasets"): fixed(lambda given: process(*FAIRMISS, "datasets")),
        ("command", "demo"): fixed(
            lambda given: process(*FAIRMISS, "demo", "--out", given.fresh_folder(), "--jobs", 1)
        ),
        ("command", "init"): whole(init_command, "pandas' value_counts", pandas_summary),
        ("command", "report"): whole(lambda given: process(*FAIRMISS, "report", given.cube_file()), has_shapes=False),
        ("python", "ampute"): Case(amputing),
    }
    for kind, ours in (("command", study_command), ("python", study_function)):
        for name in STUDIES:
            peer = ("peer_plain_grid.py", peer_script, ("narrow",)) if (kind, name) == ("command", "run") else ()
            cases[kind, name] = whole(partial(ours, name), *peer)
    for name in IMPUTERS:
        cases["imputer", name] = Case(partial(imputing, name), *peer_cases.IMPUTERS.get(name, ()))
    tables = {name: {"use": name} for name in MODELS if name == "adversarial" or name not in IN_ESTIMATOR}
    for name, table in (tables | ENSEMBLE_TABLES).items():
        cases["model", name] = Case(partial(fitting, table), *peer_cases.MODELS.get(name, ()))
    for name in [*MITIGATORS, *(name for name in IN_ESTIMATOR if name not in tables)]:
        peer = "AIF360", partial(aif360_mitigating, name)
        cases["mitigator", name] = Case(partial(mitigating, name), *peer, warmed=("ours",))
    for name in fa.__all__:
        if inspect.isfunction(getattr(fa, name)) and name != "paper_style":
            peer = peer_cases.ANALYSES.get(name, ())
            cases["analysis", name] = Case(partial(analysing, name), *peer, has_shapes=False)
    for kind, names in (("imputer", IMPUTERS), ("model", [*MODELS, *ENSEMBLES, *MITIGATORS])):
        # The command line adds only the same start-up, reading and report to each, so one shape will do.
        for name in names:
            cases["study", f"{kind}.{name}"] = whole(partial(one_cell, kind=kind, name=name), has_shapes=False)
    return cases


CASES = all_cases()
