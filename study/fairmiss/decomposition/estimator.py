"""The decomposition as plain functions, for any scikit-learn estimator or for predictions made elsewhere."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import joblib
import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from fairmiss.decomposition import arguments
from fairmiss.decomposition.design import MAIN, Condition, Design
from fairmiss.decomposition.evidence import Evidence
from fairmiss.decomposition.layout import FIXED_LABELS
from fairmiss.decomposition.results import Axes, tabulate
from fairmiss.decomposition.scoring import Refits, Scorer
from fairmiss.decomposition.surveying import survey
from fairmiss.errors import StudyError
from fairmiss.estimators.delegating import ask, fit_on, predicts_numbers, with_seeds
from fairmiss.estimators.rows import Rows
from fairmiss.running.journal import FORMAT_VERSION
from fairmiss.stages.splitting import line_up
from fairmiss.streams import stream

_DATASET, _IMPUTER = "data", "none"


def decompose_estimator(
    estimator: Any,
    X: Any,
    y: ArrayLike,
    *,
    sensitive_features: ArrayLike,
    truth: ArrayLike | None = None,
    cluster: ArrayLike | None = None,
    text: list[str] | None = None,
    refits: int = 20,
    test_size: float = 0.2,
    jobs: int = 1,
    **options: Any,
) -> xr.Dataset:
    """What `decompose` returns, for an estimator and data in memory. Nothing is written, and a failed fit raises.

    Parameters
    ----------
    estimator : a classifier or a regressor, or a dictionary of either by name, which are then compared.
    X : whatever the estimator takes, as it is: an array, a sparse matrix, a DataFrame or a list of texts.
    y : for a classifier, 1 or True where favourable. For a regressor, numbers.
    sensitive_features : 1 or True where privileged. An estimator whose methods take this argument is given it.
    truth : each row's true chance of the favourable label, or its true mean. It tells bias from noise.
    cluster : rows with the same value stay together.
    text : the DataFrame's columns of free text, whose topics are clusters.
    refits : how many training sets are drawn.
    jobs : joblib's `n_jobs`.
    options : the keys of the table `[decompose]`.
    """
    named = dict(estimator) if isinstance(estimator, Mapping) else {type(estimator).__name__: estimator}
    named = {str(name): each for name, each in named.items()}
    if not all(hasattr(each, "get_params") and not isinstance(each, type) for each in named.values()) or not named:
        raise StudyError(
            "estimator: give a scikit-learn estimator, like LogisticRegression(), or a dictionary of them."
        )
    kinds = {predicts_numbers(each) for each in named.values()}
    if len(kinds) > 1:
        raise StudyError("estimator: classifiers cannot be compared with regressors. Give one kind.")
    if not isinstance(refits, Integral) or refits < 2 or not (isinstance(test_size, Real) and 0 < test_size < 1):
        raise StudyError(f"refits is {refits} and test_size {test_size}. Give at least 2, and a share between 0 and 1.")
    settings, count = arguments.settings(options), X.shape[0] if hasattr(X, "shape") else len(X)
    label, privileged, known, clusters = arguments.rows(count, kinds.pop(), y, sensitive_features, truth, cluster)
    strata = 2 * (label if label.dtype == bool else label > np.median(label)) + privileged
    is_test = line_up(strata, clusters, stream(settings.split_seed, "split")) < test_size
    design = Design(label, privileged, known, clusters, is_test, settings)
    design.check()

    X = X.tocsr() if sparse.issparse(X) else X
    tables = arguments.tables(X, text or [], privileged)
    return decompose_design(named, X, design, int(refits), jobs, tables and survey(design, *tables))


def decompose_design(
    estimators: dict[str, Any],
    X: Any,
    design: Design,
    refits: int,
    jobs: int = 1,
    surveyed: dict[str, Any] | None = None,
) -> xr.Dataset:
    """The same, on test rows that have been chosen."""
    seeds = list(range(refits))
    cells = [
        (condition, _IMPUTER, name, seed)
        for condition in [MAIN, *design.for_curves]
        for seed in seeds[: None if condition == MAIN else design.options.curve_seeds]
        for name in estimators
    ]
    tasks = (joblib.delayed(_refit)(estimators[name], X, design, condition, seed) for condition, _, name, seed in cells)
    records = dict(zip(cells, joblib.Parallel(jobs)(tasks), strict=True))
    evidence = Evidence(_DATASET, design, seeds, lambda *cell: records[cell], surveyed)
    results = tabulate([evidence], Axes(list(estimators), [_IMPUTER], _IMPUTER, [], [], {}))
    return results.assign_attrs(title=", ".join(estimators), format_version=FORMAT_VERSION, seeds=refits)


def _refit(estimator: Any, X: Any, design: Design, condition: Condition, seed: int) -> dict[str, str]:
    places, asked = design.training_rows(condition, seed), design.rows_to_predict(condition)
    rows, groups = design.pool[places], design.privileged.astype(int)
    copy = with_seeds(clone(estimator), seed, "model")
    label = design.label[rows].astype(int if design.label.dtype == bool else float)
    fit_on(copy, Rows(_safe_indexing(X, rows), label, groups[rows]), stream(seed, "resample"))
    return design.record(condition, places, ask(copy, "predict", _safe_indexing(X, asked), groups[asked]).ravel())


def decompose_predictions(
    predictions: ArrayLike, y: ArrayLike, *, sensitive_features: ArrayLike, truth: ArrayLike | None = None
) -> xr.DataArray:
    """The terms by `measure`, `term`, `side` and `statistic`, from a row of predictions for each of several refits.

    The loss is 0-1 if the predictions and `y` are all 0 or 1, and squared otherwise. The intervals take the refits'
    training sets to be independent.
    """
    matrix = np.asarray(predictions)
    if matrix.ndim != 2 or len(matrix) < 2 or matrix.dtype.kind not in "biuf" or not np.isfinite(matrix).all():
        raise StudyError("predictions: give finite numbers, with a row for each of two or more refits.")
    is_numeric = not all(np.isin(each, [0, 1]).all() for each in (matrix, np.asarray(y)))
    label, privileged, known, _ = arguments.rows(matrix.shape[1], is_numeric, y, sensitive_features, truth, None)
    seeds = list(range(len(matrix)))
    scorer = Scorer(label, privileged, seeds, known)
    terms = scorer.terms(Refits(seeds, matrix, share=0))
    labels = {"measure": scorer.measures, "term": list(terms)} | {
        key: FIXED_LABELS[key] for key in ("side", "statistic")
    }
    return xr.DataArray(np.stack([each.with_gap().summary() for each in terms.values()], axis=1), labels, list(labels))
