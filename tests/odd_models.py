"""Estimators that misbehave, or that tell on the runner. Studies name them by import path."""

import os
import signal
import time
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_info

PREFLIGHT_ROWS = 300


class Odd(ClassifierMixin, BaseEstimator):
    """Logistic regression on a random half of the rows, so that its seed shows in its results.

    Except in the preflight, it first sleeps, notes its fit in the file `diary`, and does its `trick`: always, or only
    while the file `switch` exists.
    """

    def __init__(self, trick=None, switch=None, sleep=0.0, diary=None, random_state=None):
        self.trick = trick
        self.switch = switch
        self.sleep = sleep
        self.diary = diary
        self.random_state = random_state

    def fit(self, X, y):
        if len(y) > PREFLIGHT_ROWS:
            time.sleep(self.sleep)
            if self.diary:
                with Path(self.diary).open("a") as file:
                    print(os.getpid(), max(each["num_threads"] for each in threadpool_info()), file=file)
            if self.switch is None or Path(self.switch).exists():
                self._do_trick(X)
        half = np.random.default_rng(self.random_state).random(len(y)) < 0.5
        self.model_ = LogisticRegression().fit(X[half], y[half])
        return self

    def _do_trick(self, X):
        if self.trick == "raise":
            raise RuntimeError(f"singular after {self.random_state} steps")
        if self.trick == "warn":
            warnings.warn("did not converge", stacklevel=1)
            print("chatter")
        if self.trick == "hang":
            time.sleep(600)
        if self.trick == "spin":  # In C, holding the interpreter's lock.
            sum(range(10**10))
        if self.trick == "exit":
            os._exit(7)
        if self.trick == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.trick == "scribble":
            X[:] = 0

    def predict_proba(self, X):
        return self.model_.predict_proba(X)

    def predict(self, X):
        return self.model_.predict(X)


class Broken(Odd):
    def fit(self, X, y):
        raise RuntimeError("never works")
