"""Each mitigator computes its published method: against AIF360's objective or output, a solver, or theory."""

import runpy
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import approx_fprime, linprog
from scipy.special import expit
from scipy.stats import ks_2samp, kstest, multivariate_normal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier

import fairmiss
from fairmiss.adversarial.reference import _contained
from fairmiss.estimators.delegating import resample
from fairmiss.estimators.matrices import LeastSquares
from fairmiss.estimators.rows import Rows
from fairmiss.mitigators import gerryfair, lfr, prejudice_remover
from fairmiss.mitigators.coins import row_keys, toss
from fairmiss.mitigators.thresholds import cheapest_threshold
from unfair import Table, fitted, gap, scores, table

GROUPS = {"unprivileged_groups": [{"group": 0}], "privileged_groups": [{"group": 1}]}


@pytest.fixture(scope="module")
def aif():
    with _contained():
        from aif360.algorithms import inprocessing, postprocessing, preprocessing
        from aif360.datasets import BinaryLabelDataset

    def dataset(rows, score=None, weights=None):
        frame = pd.DataFrame(rows.X[:, :-1]).rename(columns=str).assign(group=rows.group, label=rows.y)
        found = BinaryLabelDataset(df=frame, label_names=["label"], protected_attribute_names=["group"])
        if weights is not None:
            found.instance_weights = weights
        if score is not None:
            found.scores, found.labels = score[:, None].copy(), (score[:, None] > 0.5).astype(float)
        return found

    return SimpleNamespace(pre=preprocessing, within=inprocessing, post=postprocessing, dataset=dataset)


class Formula(ClassifierMixin, BaseEstimator):
    """Learns nothing, so cross-validated scores are those that AIF360 is given."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        score = expit(X[:, 0] + 1.5 * X[:, 1] + 0.8 * X[:, -1] - 1.2)
        return np.column_stack([1 - score, score])

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


def both_fitted(aif, ours, theirs, rows):
    score = Formula().predict_proba(rows.X)[:, 1]
    fitted(ours.set_params(estimator=Formula(), folds=2, random_state=0), rows)
    return ours, theirs.fit(aif.dataset(rows), aif.dataset(rows, score)), score


def test_reweighing_gives_aif360s_weights(aif):
    rows, given = table(), np.random.default_rng(0).uniform(0.5, 2, 2000)
    expected = aif.pre.Reweighing(**GROUPS).fit_transform(aif.dataset(rows, weights=given)).instance_weights
    model = fitted(fairmiss.Reweighing(), rows, sample_weight=given)
    np.testing.assert_allclose(given * model.factors_[rows.group, rows.y], expected)


def repaired(X, group, level=1.0, weights=None, estimator=None):
    model = fairmiss.DisparateImpactRemover(estimator, repair_level=level, random_state=0)
    model.fit(X, np.arange(len(group)) % 2, sensitive_features=group, sample_weight=weights)
    return model, model.repair(X, sensitive_features=group)


def test_the_repair_is_aif360s_on_positive_numbers():
    X = np.array([[1, 2, 4, 7, 11, 16, 22, 29, 3, 3.5, 5, 6, 9, 18, 20, 40]]).T
    # From BlackBoxAuditing 0.1.54, which AIF360 calls. It is also the lower of each pair of quantiles.
    expected = np.tile([1, 2, 4, 6, 9, 16, 20, 29], 2)[:, None]
    np.testing.assert_array_equal(repaired(X, np.arange(16) // 8)[1], expected)
    np.testing.assert_allclose(repaired(X, np.arange(16) // 8, level=0.25)[1], 0.75 * X + 0.25 * expected)


def test_repaired_columns_of_new_rows_have_one_distribution_in_both_groups():
    (X, _, group), test = table(20_000), table(20_000, seed=1)
    columns = repaired(X, group)[0].repair(test.X, sensitive_features=test.group).T
    distances = [
        [ks_2samp(each[test.group == 0], each[test.group == 1], method="asymp").statistic for each in table_columns]
        for table_columns in (test.X.T, columns)
    ]
    assert np.median(distances[0]) > 0.1
    assert max(distances[1]) < 0.03
    assert set(np.unique(columns[3:])) == {0, 1}
    assert (np.diff(columns[0][test.group == 0][np.argsort(test.X[test.group == 0, 0])]) >= 0).all()


def test_the_repair_goes_by_weight_and_leaves_holes():
    X, group = np.array([[1, 2, np.nan, 5, 6, 7]]).T, np.array([0, 0, 0, 1, 1, 1])
    # By weight, 1 fills group 0's lower two thirds, as 5 and 6 fill group 1's.
    found = repaired(X, group, weights=[2, 1, 9, 1, 1, 1], estimator=fairmiss.Bagging())[1]
    np.testing.assert_array_equal(found.ravel(), [1, 2, np.nan, 1, 1, 2])


def test_lfrs_objective_is_aif360s_and_its_gradient_is_right(aif):
    (X, y, group), parameters = table(300), np.random.default_rng(0).normal(size=4 * 8)
    theirs = aif.pre.lfr_helpers.helpers.LFR_optim_objective
    theirs.steps = 0
    with_chances = np.append(expit(parameters[:4]), parameters[4:])
    by_group = X[group == 0], X[group == 1], y[group == 0], y[group == 1]
    expected = theirs(with_chances, *by_group, k=4, A_x=0.3, A_y=1, A_z=5, verbose=0)
    assert lfr.Objective(Rows(X, y, group), 0.3, 1, 5, rounding=0)(parameters)[0] == pytest.approx(expected)
    objective = lfr.Objective(Rows(X, y, group, np.linspace(0.5, 2, 300)), 0.3, 1, 5)
    slopes = approx_fprime(parameters, lambda each: objective(each)[0])
    np.testing.assert_allclose(objective(parameters)[1], slopes, atol=1e-5)


def test_lfrs_own_labels_keep_a_tree_from_learning_the_gap_again():
    train, test = (
        rows._replace(y=rows.X[:, :2].sum(axis=1) + rows.group > 1) for rows in (table(6000), table(6000, 1))
    )
    models = [fairmiss.LFR(DecisionTreeClassifier(), relabel=each, random_state=0) for each in (True, False)]
    relabelled, as_they_were = (abs(gap(scores(fitted(model, train), test), test)) for model in models)
    assert relabelled < 0.5 * as_they_were


def test_the_prejudice_remover_minimises_aif360s_objective():
    folder = Path(find_spec("aif360").origin).parent / "algorithms/inprocessing/kamfadm-2012ecmlpkdd"
    X, y, group = rows = table(300)
    theirs = runpy.run_path(str(folder / "fadm/lr/pr.py"))["LRwPRType4"](eta=25, C=1)
    theirs.fit(np.column_stack([X, group]), y, itype=0)
    ours, with_ones = fitted(fairmiss.PrejudiceRemover(), rows), np.column_stack([X, np.ones(300)])
    objective = prejudice_remover.Objective(Rows(X, y, group), eta=25, alpha=1)
    anywhere, arguments = np.random.default_rng(0).normal(size=16), (with_ones, y, group)
    assert 300 * objective(anywhere)[0] == pytest.approx(theirs.loss(anywhere, *arguments))
    # AIF360's own gradient is not that of its loss, so its fit stops short of the minimum.
    slopes = approx_fprime(anywhere, theirs.loss, 1e-6, *arguments)
    np.testing.assert_allclose(300 * objective(anywhere)[1], slopes, atol=0.01)
    found = np.column_stack([ours.coef_, ours.intercept_]).ravel()
    assert abs(approx_fprime(found, theirs.loss, 1e-6, *arguments)).max() < 0.2
    assert theirs.loss(found, *arguments) <= theirs.f_loss_
    theirs.coef_ = found
    np.testing.assert_allclose(scores(ours, rows), theirs.predict_proba(np.column_stack([X, group]))[:, 1])


@pytest.mark.parametrize("rate", ["FP", "FN"])
def test_gerryfairs_first_round_is_aif360s(aif, rate):
    """Later rounds differ: AIF360 gives every row the first row's subgroup when it updates the costs."""
    rows = table(600)
    theirs = aif.within.GerryFairClassifier(max_iters=2, fairness_def=rate).fit(aif.dataset(rows))
    ours = fitted(fairmiss.GerryFair(max_iters=1, fairness_def=rate, alpha=1e-6, fit_threshold=False), rows)
    np.testing.assert_array_equal(ours.predict(rows.X), theirs.predict(aif.dataset(rows)).labels.ravel())
    assert ours.violations_[0] == pytest.approx(theirs.fairness_violations[0])


@pytest.mark.parametrize(("rate", "label"), [("FP", 0), ("FN", 1)])
def test_gerryfairs_mixture_ends_at_gamma(rate, label):
    rows = table()
    model = fitted(fairmiss.GerryFair(fairness_def=rate, gamma=0.005, max_iters=500), rows)
    in_class, mixture = rows.y == label, scores(model, rows)
    in_subgroup = in_class & (rows.group == 0)
    violation = in_subgroup.mean() * abs(mixture[in_subgroup].mean() - mixture[in_class].mean())
    assert model.violations_[0] > 0.01
    assert violation == pytest.approx(model.violations_[-1])
    assert violation == pytest.approx(0.005, abs=5e-4)


@pytest.mark.parametrize("kind", [fairmiss.GerryFair, fairmiss.LFR])
@pytest.mark.parametrize("rare", [0, 1])
def test_a_rare_class_is_still_predicted(kind, rare):
    """The label is a threshold on one column, so the best rule gives the rare class to 7% of the rows."""
    train, test = (rows._replace(y=((rows.X[:, 1] > 1.5) == rare) * 1) for rows in (table(), table(2000, 1)))
    selected = scores(fitted(kind(random_state=0), train), test) > 0.5
    assert np.mean(selected[test.y == rare] == rare) > 0.7
    assert np.mean(selected == test.y) > 0.96


@pytest.mark.parametrize("seed", range(5))
def test_the_cheapest_threshold_is_the_best_of_every_cut(seed):
    random = np.random.default_rng(seed)
    values, costs = random.integers(0, 20, 100) / 7, random.normal(0.5 * (seed - 2), 1, 100)
    best = min(costs[values < cut].sum() for cut in [*values, np.inf])
    assert costs[values < cheapest_threshold(values, costs)].sum() == pytest.approx(best)


def test_gerryfair_audits_several_attributes_at_once():
    rows = table(4000)
    attributes = np.column_stack([rows.group, rows.X[:, 1] > 0])
    auditor = gerryfair.Auditor(attributes[rows.y == 0], np.full(np.sum(rows.y == 0), 1 / 4000))
    models = [fitted(fairmiss.GerryFair(), rows._replace(group=each)) for each in (rows.group, attributes)]
    by_one, by_both = (abs(auditor.worst_subgroup(scores(model, rows)[rows.y == 0])[1]) for model in models)
    assert by_both < 0.25 * by_one


def test_metafairs_chances_are_aif360s(aif):
    rows = table()._replace(X=table().X[:, :3])
    joint = np.column_stack([rows.X, 2 * rows.y - 1, rows.group])
    gaussian = multivariate_normal(joint.mean(axis=0), np.cov(joint.T, bias=True))
    rule = aif.within.celisMeta.StatisticalRate().getValueForX
    margin, _, by_group = rule(gaussian, 0, 0, [0, 0], rows.group.mean(), rows.X, return_cs=True)
    favorable, in_group = fitted(fairmiss.MetaFair(alpha=1e-9), rows)._chances(rows.X)
    np.testing.assert_allclose([favorable, in_group], [margin + 0.5, by_group * rows.group.mean()], atol=1e-6)


@pytest.mark.parametrize("tau", [0.6, 0.8, 0.95])
def test_metafair_is_as_accurate_as_the_linear_programme_allows(tau):
    rows = table(4000)
    model = fitted(fairmiss.MetaFair(tau=tau), rows)
    favorable, selected = model._chances(rows.X)[0], model.predict(rows.X)
    shares = [(rows.group == group) / np.sum(rows.group == group) for group in (0, 1)]
    best = linprog(0.5 - favorable, A_ub=[tau * shares[1] - shares[0]], b_ub=[0], bounds=(0, 1)).x
    assert selected @ shares[0] / (selected @ shares[1]) == pytest.approx(model.ratio_)
    assert model.ratio_ >= tau
    assert np.mean(selected == rows.y) >= np.mean(1 - abs(best - rows.y)) - 0.003


def test_metafair_can_even_out_false_discoveries():
    rows = table(4000)
    ratios = []
    for tau in (0, 0.95):
        selected = fitted(fairmiss.MetaFair(type="fdr", tau=tau), rows).predict(rows.X) == 1
        rates = [1 - rows.y[selected & (rows.group == group)].mean() for group in (0, 1)]
        ratios.append(min(rates) / max(rates))
    assert ratios[0] < 0.95 <= ratios[1]


@pytest.mark.parametrize("seed", range(5))
def test_equalized_odds_solves_aif360s_linear_programme(aif, seed):
    theirs = aif.post.EqOddsPostprocessing(**GROUPS)
    ours, theirs, _ = both_fitted(aif, fairmiss.EqualizedOdds(), theirs, table(400, seed))
    np.testing.assert_allclose(ours.chances_[::-1, ::-1].ravel(), theirs.model_params.x, atol=1e-7)


@pytest.mark.parametrize("rates", [[[0.9, 0.99], [0.99, 0.98]], [[0.9, 0.95], [1, 1]]])
def test_equalized_odds_does_not_turn_nearly_every_decision_round(rates):
    """Nearly all are selected, and group 1's decisions are no better than chance."""
    group, y, place = np.indices((2, 2, 100)).reshape(3, -1)
    selected = place < 100 * np.array(rates)[group, y]
    rows = Table(np.column_stack([np.where(selected, 9, -9), 0 * y, place, group]), y, group)
    score = scores(fitted(fairmiss.EqualizedOdds(Formula(), folds=2, random_state=0), rows), rows)
    assert score.mean() > 0.9


def test_the_coins_realise_equalized_odds():
    rows = table(40_000)
    selected = scores(fitted(fairmiss.EqualizedOdds(Formula(), folds=2, random_state=0), rows), rows)
    assert abs(gap(Formula().predict(rows.X), rows, label=1)) > 0.2
    assert max(abs(gap(selected, rows, label)) for label in (0, 1)) < 0.015


@pytest.mark.parametrize("cost", ["fnr", "fpr", "weighted"])
def test_calibrated_equalized_odds_mixes_at_aif360s_rates(aif, cost):
    theirs = aif.post.CalibratedEqOddsPostprocessing(**GROUPS, cost_constraint=cost)
    rows = table(20_000)
    ours, theirs, score = both_fitted(aif, fairmiss.CalibratedEqualizedOdds(cost_constraint=cost), theirs, rows)
    expected = np.clip([theirs.unpriv_mix_rate, theirs.priv_mix_rate], 0, 1)
    np.testing.assert_allclose(ours.mix_rates_, expected)
    is_mixed = scores(ours, rows) != score
    np.testing.assert_allclose([is_mixed[rows.group == group].mean() for group in (0, 1)], expected, atol=0.015)


@pytest.mark.parametrize(
    "metric", ["Statistical parity difference", "Average odds difference", "Equal opportunity difference"]
)
def test_reject_option_selects_whom_aif360_selects(aif, metric):
    rows, search = table(600), {"metric_name": metric, "num_class_thresh": 15, "num_ROC_margin": 10}
    theirs = aif.post.RejectOptionClassification(**GROUPS, **search)
    ours, theirs, score = both_fitted(aif, fairmiss.RejectOption(**search), theirs, rows)
    np.testing.assert_array_equal(scores(ours, rows) > 0.5, theirs.predict(aif.dataset(rows, score)).labels.ravel())


@pytest.mark.parametrize("held_out", [{"holdout": 0.3}, {"folds": 3}])
def test_a_post_processor_learns_from_rows_that_the_classifier_has_not_seen(held_out):
    trained_on, scored = [], []

    class Witness(Formula):
        def fit(self, X, y):
            self.seen_ = set(X[:, 0])
            trained_on.append(len(X))
            return super().fit(X, y)

        def predict_proba(self, X):
            assert not self.seen_ & set(X[:, 0])
            scored.append(len(X))
            return super().predict_proba(X)

    fitted(fairmiss.RejectOption(Witness(), **held_out), table(900))
    expected = ([630], [270]) if "holdout" in held_out else ([600, 600, 600, 900], [300, 300, 300])
    assert (trained_on, scored) == expected


def test_reject_option_says_that_it_can_do_nothing_for_a_classifier_that_is_never_unsure():
    with pytest.warns(UserWarning, match="found no margin"):
        model = fitted(fairmiss.RejectOption(DecisionTreeClassifier(), random_state=0), table())
    test = table(500, 1)
    np.testing.assert_array_equal(scores(model, test) > 0.5, model.estimator_.predict(test.X))


def test_coins_are_uniform_even_on_one_hot_rows_and_differ_by_seed():
    X = (np.arange(4096)[:, None] >> np.arange(12) & 1).astype(float)
    first, second = (toss(row_keys(X, seed), np.zeros(4096)) for seed in (0, 1))
    assert kstest(first, "uniform").pvalue > 0.01
    assert abs(np.corrcoef([first, second, *X.T])[0, 1:]).max() < 3.5 / np.sqrt(4096)
    np.testing.assert_array_equal(row_keys(sparse.csr_matrix(X), 0), row_keys(np.where(X, X, -0.0), 0))


def test_a_resample_draws_each_row_its_expected_number_of_times():
    weights, random = np.array([0.2, 0, 1.3, 2.5]), np.random.default_rng(0)
    counts = np.array([np.bincount(resample(7 * weights, random), minlength=4) for _ in range(4000)])
    assert (abs(counts - weights) < 1).all()
    np.testing.assert_allclose(counts.mean(axis=0), weights, atol=0.03)
    assert resample(np.array([2.0, 0, 1]), random).tolist() == [0, 0, 2]
    assert np.mean(resample(np.tile([0.4, 1.6], 2000), random) % 2) == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize(("columns", "density"), [(20, 1.0), (300, 0.02), (800, 0.02)])
def test_least_squares_is_scikit_learns_ridge(columns, density):
    random = np.random.default_rng(0)
    X, target = sparse.random(400, columns, density, "csr", random_state=random), random.normal(size=400)
    weights = random.uniform(0.5, 2, 400)
    expected = Ridge(alpha=2).fit(X.toarray(), target, weights)
    found = LeastSquares(X, weights, alpha=2).regress(target)
    np.testing.assert_allclose(found, [*expected.coef_, expected.intercept_], atol=1e-4)
