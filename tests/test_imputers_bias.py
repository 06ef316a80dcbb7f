"""`weighted` and `multiple` against known truth, where the label and the group drive the holes."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from fairmiss.imputers.matching import Donors
from fairmiss.imputers.multiple import MultipleImputer
from fairmiss.imputers.weighted import WeightedImputer
from fairmiss.spec.imputers import Imputer
from fairmiss.stages.imputing import impute
from holed_tables import splits

nan = np.nan
SEEDS = range(5)


def generated(rows, seed):
    random = np.random.default_rng(seed)
    g, b = random.random(rows) < 0.6, random.normal(size=rows)
    a, job = 0.5 * b + 0.4 * g + random.normal(size=rows), random.choice(3, rows, p=[0.5, 0.3, 0.2])
    chance = expit(-0.6 + a + 0.5 * b + 0.6 * g + np.array([0, 1, -1])[job])
    columns = {
        "a": a,
        "b": b,
        "job": np.array(["p", "q", "r"])[job],
        "g": g * 1,
        "y": (random.random(rows) < chance) * 1,
    }
    return pd.DataFrame(columns | {"chance": chance})


def errors(imputer, holed):
    """A logistic model against the true chances: the error of its parity gap, and its scores' mean error and RMSE."""
    scores, rows = [], holed.test_sets["original"]
    for each in impute(Imputer(use=imputer), 0, holed.train, holed.test):
        X_train, X_test = each.matrices(allow_sparse=False)
        scores.append(
            LogisticRegression().fit(X_train, each.train.favorable, each.weights).predict_proba(X_test[rows])[:, 1]
        )
    scores, truth, is_privileged = np.mean(scores, axis=0), holed.test.truth[rows], holed.test.privileged[rows]
    moved = (scores > 0.5) * 1.0 - (truth > 0.5)
    gap = moved[~is_privileged].mean() - moved[is_privileged].mean()
    return gap, np.mean(scores - truth), np.sqrt(np.mean((scores - truth) ** 2))


@pytest.mark.parametrize("mechanism", ["MAR_label", "MAR_group_label"])
@pytest.mark.parametrize("incomplete", [["a"], ["a", "job"]], ids="+".join)
def test_weighted_and_multiple_remove_the_bias_that_drop_has(mechanism, incomplete):
    options = {"mechanism": mechanism, "rate": 0.3, "incomplete": incomplete, "truth": "chance"}
    holed = [splits(generated(6000, seed), [seed], **options)[0] for seed in SEEDS]
    gap, level, rmse = np.mean([errors("drop", each) for each in holed], axis=0)
    assert level < -0.04 and rmse > 0.07
    assert gap < -0.15 or mechanism == "MAR_label"
    for imputer in ("weighted", "multiple"):
        gap, level, rmse = np.mean([errors(imputer, each) for each in holed], axis=0)
        assert abs(gap) < 0.025 and abs(level) < 0.01 and rmse < 0.035, imputer


def test_weights_are_the_inverse_shares_of_complete_rows_in_each_label_and_group():
    y, g = np.repeat([0, 0, 1, 1], 2000), np.repeat(["f", "m", "f", "m"], 2000)
    is_complete = np.arange(8000) % np.repeat([1, 2, 4, 5], 2000) == 0
    is_complete[:200] = False
    imputer = WeightedImputer().fit(np.where(is_complete, y, nan)[:, None], y, sensitive_features=g)
    expected = is_complete * np.repeat([1 / 0.9, 2, 4, 5], 2000)
    np.testing.assert_allclose(imputer.weights_, expected * is_complete.mean(), rtol=0.01)
    assert imputer.transform([[nan]])[0, 0] == pytest.approx(0.5, abs=0.003)

    capped = WeightedImputer(max_weight=1).fit(np.where(is_complete, y, nan)[:, None], y, sensitive_features=g).weights_
    assert capped.max() / capped[200] == pytest.approx(0.9 / is_complete.mean(), rel=0.01)


@pytest.mark.parametrize("kind", [WeightedImputer, MultipleImputer])
def test_the_label_and_the_group_must_be_given(kind):
    with pytest.raises(ValueError, match="needs y: one value for each of 2 rows"):
        kind().fit([[1], [nan]], sensitive_features=[0, 1])
    with pytest.raises(ValueError, match="needs sensitive_features"):
        kind().fit([[1], [nan]], [0, 1])


def test_rubins_interval_from_multiple_covers_the_true_mean():
    covered, runs = [], 150
    for seed in range(runs):
        random = np.random.default_rng(seed)
        y = random.normal(size=200)
        x = np.where(random.random(200) < expit(y - 0.5), nan, 0.7 * y + random.normal(size=200))
        tables = MultipleImputer(random_state=seed).fit_completions(x[:, None], y, sensitive_features=np.zeros(200))
        means, within = np.mean(tables, axis=(1, 2)), np.var(tables, axis=1, ddof=1).mean() / 200
        between = 1.2 * means.var(ddof=1)
        quantile = stats.t.ppf(0.975, 4 * (1 + within / between) ** 2)
        covered.append(abs(means.mean()) < quantile * np.sqrt(within + between))
    assert np.mean(covered) == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / runs))


def test_multiple_fills_new_rows_with_the_spread_of_all_rows_not_of_the_observed_ones():
    frame = generated(24_000, 0)
    is_hole = np.random.default_rng(1).random(len(frame)) < np.where(frame["y"], 0.8, 0.1)
    table = frame[["a", "b", "job"]].assign(a=frame["a"].mask(is_hole), job=frame["job"].mask(is_hole))
    imputer = MultipleImputer(2, random_state=0).fit(table, frame["y"], sensitive_features=frame["g"])
    filled = pd.concat(imputer.completions(table[:6000].assign(a=nan, job=None)))
    assert frame["a"].mean() - table["a"].mean() > 0.25 and (table["job"].dropna() == "q").mean() < 0.25
    assert filled["a"].agg(["mean", "std"]).tolist() == pytest.approx(
        frame["a"].agg(["mean", "std"]).tolist(), abs=0.06
    )
    assert filled["a"].corr(filled["b"]) == pytest.approx(frame["a"].corr(frame["b"]), abs=0.04)
    assert filled["job"].value_counts(normalize=True).tolist() == pytest.approx([0.5, 0.3, 0.2], abs=0.035)
    assert set(filled["a"]) <= set(table["a"])


@pytest.mark.parametrize("scores", [1, 2])
def test_a_donor_is_one_of_the_nearest_and_all_that_tie_are_equally_likely(scores):
    predictions = np.tile(np.array([[9.0], [0], [1], [3], [3], [3], [3], [-8]]), scores)
    uniforms = (np.arange(1200) + 0.5) / 1200
    picked = Donors(predictions, np.arange(8)).pick(np.full((1200, scores), 0.4), 3, uniforms)
    assert np.bincount(picked, minlength=8).tolist() == [0, 400, 400, 100, 100, 100, 100, 0]
