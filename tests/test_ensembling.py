"""The four ensembles, and a model for each group."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone, is_classifier, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from fairmiss import Bagging, Boosting, PerGroup, PrejudiceRemover, RejectOption, Reweighing, Stacking, Voting
from unfair import TEN, Table, fitted, gap, mitigator, scores, table

KINDS = {
    "bagging": lambda member: Bagging(member, n_estimators=3, random_state=0),
    "boosting": lambda member: Boosting(member, n_estimators=3, random_state=0),
    "voting": lambda member: Voting([member, member], random_state=0),
    "stacking": lambda member: Stacking([member, member], cv=2, random_state=0),
    "passthrough": lambda member: Stacking([member, member], member, passthrough=True, cv=2, random_state=0),
}
each_kind = pytest.mark.parametrize("around", KINDS.values(), ids=KINDS)
RESAMPLED = {
    f"check_sample_weight_equivalence_on_{form}_data": "repeated rows fall into other samples"
    for form in ("dense", "sparse")
}


@parametrize_with_checks(
    [Bagging(n_estimators=3), Voting([LogisticRegression(), LogisticRegression(fit_intercept=False)])],
    expected_failed_checks=lambda estimator: RESAMPLED if isinstance(estimator, Bagging) else {},
)
def test_they_follow_scikit_learns_conventions(estimator, check):
    check(estimator)


class Inspector(ClassifierMixin, BaseEstimator):
    """The group is the last column of these rows. It takes no weights, so it is given true resamples."""

    def fit(self, X, y, *, sensitive_features):
        self.classes_, self.rows_ = np.unique(y), X[:, -7]
        self.predict_proba(X, sensitive_features=sensitive_features)
        return self

    def predict_proba(self, X, *, sensitive_features):
        np.testing.assert_array_equal(sensitive_features, X[:, -1])
        assert X.shape[1] in (7, 9)  # A final estimator has the two members' scores too.
        score = np.clip(0.5 + X[:, -6] / 4 + X[:, -7] * np.sin(self.rows_.sum()) / 20, 0, 1)
        return np.column_stack([1 - score, score])

    def predict(self, X, *, sensitive_features):
        return self.predict_proba(X, sensitive_features=sensitive_features).argmax(axis=1)


@each_kind
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_group_follows_its_row_through_every_resample_and_is_no_feature(around, form):
    rows = table(300)._replace(X=form(table(300).X))
    model = fitted(around(Inspector()), rows)
    assert model.score(rows.X, rows.y, sensitive_features=rows.group) > 0.6
    if isinstance(model, Bagging):
        samples = model.ensemble_.estimators_samples_
        for member, sample in zip(model.estimators_, samples, strict=True):
            np.testing.assert_array_equal(member.rows_, table(300).X[np.sort(sample), 0])
        assert len(set(samples[0])) < 300


def test_with_no_mitigator_each_is_scikit_learns_own():
    (X, y, _), new = table(500), table(200, 1).X
    members, stump = [LogisticRegression(), GaussianNB(), KNeighborsClassifier()], DecisionTreeClassifier(max_depth=1)
    named = [(type(member).__name__, member) for member in members]
    bagging, stacking = Bagging(LogisticRegression()).fit(X, y), Stacking(named, passthrough=True).fit(X, y)
    for ours, theirs in [
        (bagging, BaggingClassifier(LogisticRegression(), random_state=bagging.ensemble_.random_state)),
        (Boosting(n_estimators=20).fit(X, y), AdaBoostClassifier(stump, n_estimators=20)),
        (Voting(members).fit(X, y), VotingClassifier(named, voting="soft")),
        (stacking, StackingClassifier(named, passthrough=True, cv=stacking.ensemble_.cv)),
    ]:
        np.testing.assert_allclose(ours.predict_proba(new), theirs.fit(X, y).predict_proba(new), atol=1e-3)
    hard = Voting(members, voting="hard").fit(X, y)
    np.testing.assert_array_equal(hard.predict(new), VotingClassifier(named).fit(X, y).predict(new))


@pytest.mark.parametrize("member", [LogisticRegression(), KNeighborsClassifier()])
def test_members_of_small_samples_are_scikit_learns_own(member):
    (X, y, _), new = table(500), table(200, 1).X
    ours = Bagging(member, n_estimators=3, max_samples=0.3).fit(X, y)
    theirs = BaggingClassifier(member, 3, max_samples=150, random_state=ours.ensemble_.random_state).fit(X, y)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-6)


@each_kind
@pytest.mark.parametrize("name", TEN)
def test_every_mitigator_can_be_a_member(around, name):
    member = mitigator(name, max_iter=10) if name == "lfr" else mitigator(name)
    model, test = fitted(around(member), table(500)), table(500, 1)
    together = scores(model, test)
    assert roc_auc_score(test.y, together) > 0.56
    np.testing.assert_allclose(scores(pickle.loads(pickle.dumps(model)), test.take([7])), together[[7]], atol=1e-6)


@each_kind
def test_mitigating_the_whole_ensemble_narrows_the_gap(around):
    train, test = table(4000), table(8000, 1)
    ensemble = around(LogisticRegression())
    if isinstance(ensemble, Boosting):  # Three votes make too few scores for a margin to tell apart.
        ensemble.set_params(estimator=None, n_estimators=30)
    before = abs(gap(scores(fitted(clone(ensemble), train), test) > 0.5, test))
    for wrapper in (Reweighing, RejectOption):
        assert abs(gap(scores(fitted(wrapper(ensemble, random_state=0), train), test) > 0.5, test)) < 0.6 * before


def test_a_stack_undoes_its_members_mitigation_with_passthrough_unless_its_final_estimator_is_mitigated():
    train, test = table(4000), table(8000, 1)
    members = [PrejudiceRemover(), Reweighing()]

    def stack_gap(final, passthrough):
        stack = Stacking(members, final, passthrough=passthrough, random_state=0)
        return abs(gap(scores(fitted(stack, train), test) > 0.5, test))

    assert stack_gap(PrejudiceRemover(), True) < 0.3 * stack_gap(None, True)
    with pytest.raises(ValueError, match=r"PrejudiceRemover, needs each row's group.*Turn passthrough on"):
        stack_gap(PrejudiceRemover(), False)


@each_kind
def test_a_seed_fixes_the_members_too_and_global_state_is_left_alone(around):
    state, model = np.random.get_state(), around(DecisionTreeClassifier(max_depth=2, max_features=1))  # noqa: NPY002
    first, again, other = (scores(fitted(model.set_params(random_state=s), table(300)), table(300)) for s in (0, 0, 1))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)
    np.testing.assert_equal(np.random.get_state(), state)  # noqa: NPY002


@each_kind
def test_holes_reach_members_that_take_them_and_are_refused_otherwise(around):
    X, y, group = table(400)
    rows = Table(np.where((y == 1)[:, None] & (np.arange(7) == 2), np.nan, X), y, group)
    model = fitted(around(Reweighing(DecisionTreeClassifier(max_depth=1))), rows)
    assert model.score(rows.X, y) == 1
    with pytest.raises(ValueError, match="NaN"):
        fitted(around(LogisticRegression()), rows)


def test_a_member_that_lacks_the_group_says_so():
    model = fitted(Voting([RejectOption(), LogisticRegression()]), table(200))
    with pytest.raises(ValueError, match="RejectOption needs each row's group"):
        model.predict(table(200).X)


def test_boosting_does_not_let_a_members_penalty_swamp_its_data():
    X, y, _ = table(500)
    first = Boosting(LogisticRegression(), n_estimators=1).fit(X, y).estimators_[0]
    np.testing.assert_allclose(first.coef_, LogisticRegression().fit(X, y).coef_, atol=1e-6)


def test_a_first_member_no_better_than_chance_stands_alone():
    X, y, _ = table(500)
    with pytest.warns(UserWarning, match="stands alone"):
        model = Boosting(DummyClassifier(strategy="constant", constant=1)).fit(X, y)
    assert (len(model.estimators_), model.predict(X).mean()) == (1, 1)


def test_a_bootstrap_sample_with_one_class_gives_that_class():
    X, y = np.arange(6.0)[:, None], np.array([0, 0, 0, 0, 0, 1])
    model = Bagging(LogisticRegression(), n_estimators=30, random_state=0).fit(X, y)
    assert any(len(member.classes_) == 1 for member in model.estimators_)
    assert model.predict_proba(X)[0, 1] < 0.1


def test_a_regression_for_each_group_finds_each_groups_slope():
    X, _, group = table(200)
    y, sex = np.where(group, 2 * X[:, 0], 1 - X[:, 0]), np.where(group, "male", "female")
    model = PerGroup(LinearRegression()).fit(X[:, :1], y, sensitive_features=sex)
    np.testing.assert_allclose(model.predict([[3], [3]], sensitive_features=["male", "female"]), [6, -2])
    assert is_regressor(model)
    assert not hasattr(model, "predict_proba")


def test_a_classifier_for_each_group_is_fitted_on_that_groups_rows_and_weights():
    rows, weights = table(400), np.linspace(0.1, 2, 400)
    model = fitted(PerGroup(LogisticRegression()), rows, sample_weight=weights)
    assert is_classifier(model)
    for group in (0, 1):
        own = rows.group == group
        expected = LogisticRegression().fit(rows.X[own], rows.y[own], weights[own]).predict_proba(rows.X[own])
        np.testing.assert_allclose(scores(model, rows)[own], expected[:, 1])


def test_a_group_with_one_class_is_given_it_and_one_with_no_rows_gets_the_others_model():
    rows = table(400)
    model = fitted(PerGroup(LogisticRegression()), rows.take((rows.group == 1) | (rows.y == 1)))
    assert (scores(model, rows)[rows.group == 0] == 1).all()
    assert (model.predict(rows.X, sensitive_features=rows.group)[rows.group == 0] == 1).all()
    only = rows.take(rows.group == 1)
    expected = LogisticRegression().fit(only.X, only.y).predict_proba(rows.X)[:, 1]
    np.testing.assert_allclose(scores(fitted(PerGroup(LogisticRegression()), only), rows), expected)
