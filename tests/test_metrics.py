import numpy as np
import pandas as pd
import pytest
from aif360.datasets import BinaryLabelDataset
from aif360.metrics import ClassificationMetric
from sklearn import metrics

from fairmiss.cube.metrics import metrics_of
from fairmiss.stages.counting import count


def measure(label, privileged, decision, score):
    counted = count(np.array(label, bool), np.array(privileged, bool), np.column_stack([decision, score, score]))
    return counted | metrics_of(np.array(counted["confusion"], float))


@pytest.fixture(params=range(5))
def case(request):
    random = np.random.default_rng(request.param)
    privileged, label = random.random(400) < 0.7, random.random(400) < random.uniform(0.2, 0.8)
    # Rounded, so that many scores tie.
    score = np.round(np.clip(random.normal(0.35 + 0.2 * label + 0.1 * privileged, 0.2), 0, 1), 1)
    return label, privileged, score > 0.5, score


def test_fairness_metrics_equal_aif360s(case):
    label, privileged, decision, _ = case
    truth, predicted = (
        BinaryLabelDataset(
            df=pd.DataFrame({"y": y, "g": privileged}, dtype=float), label_names=["y"], protected_attribute_names=["g"]
        )
        for y in (label, decision)
    )
    theirs, ours = ClassificationMetric(truth, predicted, [{"g": 0}], [{"g": 1}]), measure(*case)
    for name in (
        "statistical_parity_difference",
        "disparate_impact",
        "equal_opportunity_difference",
        "false_positive_rate_difference",
        "average_odds_difference",
        "equalized_odds_difference",
        "selection_rate",
    ):
        assert ours[name] == pytest.approx(getattr(theirs, name)()), name
    assert ours["predictive_parity_difference"] == pytest.approx(theirs.difference(theirs.positive_predictive_value))
    for counts, is_privileged in zip(ours["confusion"], (False, True), strict=True):
        assert counts == [theirs.binary_confusion_matrix(is_privileged)[key] for key in ("TP", "FP", "FN", "TN")]


def test_performance_metrics_equal_scikit_learns(case):
    label, privileged, decision, score = case
    ours = measure(*case)
    for name in ("accuracy", "balanced_accuracy", "precision", "recall", "f1"):
        assert ours[name] == pytest.approx(getattr(metrics, f"{name}_score")(label, decision)), name
    assert ours["roc_auc"] == pytest.approx(metrics.roc_auc_score(label, score))
    assert ours["brier"] == pytest.approx(metrics.brier_score_loss(label, score))
    for place, rows in enumerate((~privileged, privileged)):
        assert ours["group_roc_auc"][place] == pytest.approx(metrics.roc_auc_score(label[rows], score[rows]))
        assert ours["group_calibration"][place] == pytest.approx(score[rows].mean() - label[rows].mean())


def undefined(measured):
    return {name for name, value in measured.items() if np.isnan(value).any()}


def test_a_group_with_no_positives_has_no_true_positive_rate():
    measured = measure([0, 0, 1, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0.9, 0.1, 0.9, 0.1])
    odds = {"equal_opportunity_difference", "average_odds_difference", "equalized_odds_difference"}
    assert undefined(measured) == odds | {"group_roc_auc"}


def test_a_classifier_that_selects_no_one_has_no_precision_and_no_ratio():
    measured = measure([1, 0, 1, 0], [0, 0, 1, 1], [0] * 4, [0.1] * 4)
    assert undefined(measured) == {"precision", "predictive_parity_difference", "disparate_impact"}


def test_no_rows_give_counts_of_zero_and_no_metrics():
    measured = measure([], [], [], [])
    assert undefined(measured) == set(measured) - {"confusion"}


def test_selecting_only_the_unprivileged_is_an_infinite_ratio():
    assert measure([1, 0, 1, 0], [0, 0, 1, 1], [1, 0, 0, 0], [0.5] * 4)["disparate_impact"] == np.inf
