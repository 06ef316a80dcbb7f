"""Generated cases whose cause of unfairness is known, through the plain functions."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import expit, ndtr, ndtri
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fairmiss
import fairmiss_analysis as fa
from fairmiss.ensembling.per_group import PerGroup
from fairmiss.spec.decompose import Decompose


def decomposed(estimator, X, y, privileged, **options):
    options = {"curve_shares": [], "test_size": 0.5} | options
    results = fairmiss.decompose_estimator(estimator, X, y, sensitive_features=privileged, **options)
    return results.isel(dataset=0, imputer=0, measure=0, model=0)


def case(cause, seed=0, rows=6000):
    """The groups differ in one way alone. Returns X, y, who is privileged, and the true chances."""
    random = np.random.default_rng(seed)
    privileged, X = random.random(rows) < 0.6, random.normal(size=(rows, 20 if cause == "hidden bias" else 2))
    side, flipped = X[:, 0] > 0, 0.05
    if cause == "noise":
        flipped = np.where(privileged, 0.05, 0.3)
    elif cause == "bias":  # No straight line follows the unprivileged group's rule.
        side = np.where(privileged, side, abs(X[:, 1]) > 0.67)
    elif cause == "hidden bias":  # Nor can a nearest neighbour find it, among so many columns.
        side = np.where(privileged, side, X[:, 1] * X[:, 2] > 0)
    chance = np.where(side, 1 - flipped, flipped)
    if cause == "variance":  # The same rule, but the unprivileged group's must be learnt among 150 idle columns.
        X = np.column_stack([X[:, 0] * privileged, np.c_[X, random.normal(size=(rows, 150))] * ~privileged[:, None]])
        chance = expit(8 * (X[:, 0] + X[:, 1]))
    return X, random.random(rows) < chance, privileged, chance


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("cause", "verdict"), [("noise", "more columns"), ("bias", "another model"), ("variance", "more rows")]
)
def test_a_case_that_is_unfair_for_one_reason_gets_its_diagnosis(cause, verdict, seed):
    X, y, privileged, chance = case(cause, seed)
    results = decomposed(LogisticRegression(C=100), X, y, privileged, truth=chance)
    assert results["verdict"] == verdict
    assert results["noise_gap"] == pytest.approx(0.25 * (cause == "noise"), abs=0.035)


def few_rows():
    """One rule for all, which each group learns alone among 59 idle columns. One has 400 rows in the pool."""
    random = np.random.default_rng(3)
    privileged, X = np.arange(8000) % 10 > 0, random.normal(size=(8000, 60))
    y = random.random(8000) < expit(8 * X[:, 0])
    shares = Decompose().curve_shares
    return decomposed(PerGroup(LogisticRegression()), X, y, privileged, refits=10, curve_shares=shares)


def true_error(rows):
    """Of that rule's logistic regression on fresh training sets, by integration over the one column that counts."""
    random, errors = np.random.default_rng(1), []
    first = ndtri((np.arange(2000) + 0.5) / 2000)
    for X in random.normal(size=(10, int(rows), 60)):
        model = LogisticRegression().fit(X, random.random(len(X)) < expit(8 * X[:, 0]))
        weights, chance = model.coef_[0], expit(8 * first)
        says_yes = ndtr((weights[0] * first + model.intercept_) / np.linalg.norm(weights[1:]))
        errors.append(np.mean(says_yes * (1 - chance) + (1 - says_yes) * chance))
    return np.mean(errors)


def test_a_group_that_lacks_rows_is_told_how_many_and_fresh_rows_bear_that_out():
    results, goal = few_rows(), true_error(3600) + 0.01
    assert results["verdict"] == "more rows"
    assert re.search(r"About [\d,]+ more unprivileged rows would bring it under 0.01 \(95%", results["advice"].item())
    estimate, _, low, _ = results["rows_needed"].sel(plan="unprivileged").values
    assert true_error(400 + max(low, estimate / 4)) > goal > true_error(400 + 4 * estimate)
    _, _, low, high = results["doubling"].sel(plan="unprivileged").values
    assert low < true_error(800) - true_error(400) < high < 0


def test_variance_that_does_not_fall_with_rows_is_no_call_for_them():
    """A fully grown tree repeats a training label, so its variance is the noise, however many rows it has."""
    random = np.random.default_rng(0)
    X, privileged = random.normal(size=(3000, 1)), np.arange(3000) % 2
    y, tree = random.normal(X[:, 0], 2 - privileged), PerGroup(DecisionTreeRegressor())
    results = decomposed(tree, X, y, privileged, refits=10, curve_shares=Decompose().curve_shares)
    assert "largest part is variance" in results["reason"].item()
    assert results["verdict"] == "another model"


def test_groups_that_are_alike_get_no_diagnosis():
    X, y, privileged, chance = case("none")
    results = decomposed(DecisionTreeClassifier(), X, y, privileged, truth=chance)
    assert results["verdict"] == "cannot tell"
    assert results["loss_gap_low"] < 0 < results["loss_gap_high"]


@pytest.mark.parametrize(
    ("cause", "verdict"),
    [("noise", "more columns"), ("variance", "more rows"), ("bias", "cannot tell"), ("hidden bias", "cannot tell")],
)
def test_without_the_truth_bias_is_never_taken_for_noise(cause, verdict):
    results = decomposed(LogisticRegression(C=100), *case(cause)[:3])
    assert results["verdict"] == verdict
    assert results["noise"].isnull().all() and results["bias"].isnull().all()


def test_without_the_truth_a_model_that_closes_the_gap_shows_bias():
    models = {"line": LogisticRegression(), "apart": PerGroup(DecisionTreeClassifier(max_depth=2))}
    results = decomposed(models, *case("bias")[:3])
    assert results["verdict"] == "another model" and '"apart"' in results["reason"].item()
    # A coin's 0.5 against the 0.05 of labels that are flipped.
    assert results["model_change"].sel(reference="apart", side="unprivileged")[0] == pytest.approx(0.45, abs=0.05)


def test_too_few_refits_or_rows_give_no_verdict(capsys):
    X, y, privileged, chance = case("noise", rows=1000)
    few_refits = decomposed(LogisticRegression(), X, y, privileged, truth=chance, refits=3)
    tiny_group = decomposed(
        LogisticRegression(), X, y, np.arange(1000) > 11, truth=chance, curve_shares=[0.1, 0.2, 0.8]
    )
    assert few_refits["verdict"] == tiny_group["verdict"] == "cannot tell"
    assert np.isnan(tiny_group["loss_gap_low"]) and (tiny_group["curve_fit"] == "too few rows").all()
    fa.print_summary(
        fairmiss.decompose_estimator(LogisticRegression(), X, y, sensitive_features=np.arange(1000) > 11, refits=2)
    )
    assert "too few test rows for an interval" in " ".join(capsys.readouterr().out.split())


def test_the_verdicts_variance_is_that_of_fresh_training_sets():
    """A mean of n rows has the variance 1 / n, of which halves of one pool show only half."""
    random = np.random.default_rng(0)
    y, privileged = 1e9 + random.normal(size=800), np.arange(800) % 2
    results = decomposed(DummyRegressor(), np.zeros((800, 1)), y, privileged, refits=400)
    assert results["variance"].values == pytest.approx([0.5 / 200] * 2, rel=0.25)
    assert results["causes"].sel(cause="variance", side="privileged")[0] == pytest.approx(1 / 200, rel=0.25)


def test_resampling_does_not_bend_the_learning_curve():
    """On pure noise, 5 neighbours lose 1 + 1/5 at every size. Repeated rows would raise that as the size grows."""
    random, excesses = np.random.default_rng(0), []
    for _ in range(6):
        X, y, privileged = random.random((6000, 1)), random.normal(size=6000), np.arange(6000) % 2
        results = decomposed(KNeighborsRegressor(), X, y, privileged, curve_shares=[0.1, 0.25, 0.9], refits=3)
        excesses.append(results["curve_loss"].values[:, :2, 0] - results["constant_loss"].values)
    assert np.mean(excesses, axis=(0, 2)) == pytest.approx([0.2] * 4, abs=0.025)


def test_the_curve_of_least_squares_is_extrapolated_to_that_of_theory():
    """With d normal columns and n rows, the loss is (1 + 1/n) (n - 2) / (n - d - 2) times the noise."""
    random = np.random.default_rng(0)
    X, privileged = random.normal(size=(8000, 10)), np.arange(8000) % 2
    results = decomposed(LinearRegression(), X, random.normal(X[:, 0]), privileged, curve_shares=[0.02, 0.04, 0.1, 0.8])
    for side in ("unprivileged", "privileged"):
        _, _, low, high = results["fitted_loss"].sel(multiple=4, side=side).values
        assert low < (1 + 1 / 16_000) * 15_998 / 15_988 < high < low + 0.2
    assert results["power_law"].sel(parameter="beta", statistic="estimate").values == pytest.approx([1.1] * 2, abs=0.35)


def test_the_cluster_that_hides_the_gap_is_ranked_first_and_described():
    random, rows = np.random.default_rng(0), 6000
    ward = random.choice(["cardiac", "cancer", "general"], rows)
    frame = pd.DataFrame(
        {"ward": ward, "age": random.normal(np.where(ward == "cardiac", 80, 40), 3), "sex": np.arange(rows) % 2}
    )
    y = random.random(rows) < np.where((ward == "cardiac") & (frame["sex"] == 0), 0.6, 1)
    model = make_pipeline(make_column_transformer(("passthrough", ["age"])), LogisticRegression())
    results = decomposed(model, frame, y, frame["sex"], clusters=3, refits=5)
    first = results.isel(cluster=np.nanargmin(results["cluster_rank"]))
    assert (
        first["cluster_words"]
        .item()
        .startswith('ward is "cardiac" (100% against 0%); age is high (mean 80 against 40)')
    )
    assert first["cluster_loss"].sel(side="gap", statistic="estimate") == pytest.approx(0.4, abs=0.06)


def test_where_no_cluster_has_a_gap_the_first_ranked_shows_none():
    """Ranked and measured on the same rows, the widest of 25 would have an interval clear of 0 most of the time."""
    is_clear = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(4000, 2)), random.normal(size=4000)
        results = decomposed(DummyRegressor(), X, y, np.arange(4000) % 2, clusters=25, refits=5)
        _, _, low, high = results["cluster_loss"].isel(cluster=np.nanargmin(results["cluster_rank"])).sel(side="gap")
        is_clear.append(not low < 0 < high)
    assert sum(is_clear) <= 2


def test_a_list_of_texts_is_clustered_by_topic_and_can_be_reported(tmp_path):
    random, rows = np.random.default_rng(0), 1500
    topics = [
        ["cocaine", "possession", "cannabis"],
        ["battery", "assault", "officer"],
        ["driving", "licence", "revoked"],
    ]
    topic, privileged = random.integers(3, size=rows), np.arange(rows) % 2 == 0
    texts = [" ".join(random.choice(topics[each], 4)) for each in topic]
    y = np.where((topic == 1) & ~privileged, random.random(rows) < 0.5, topic > 0)
    model = make_pipeline(TfidfVectorizer(), MultinomialNB())
    results = fairmiss.decompose_estimator(
        model, texts, y, sensitive_features=privileged, clusters=3, refits=5, curve_shares=[]
    )
    first = results["cluster_words"][0, np.nanargmin(results["cluster_rank"][0, 0, 0])].item()
    assert set(first.removeprefix("text with: ").split(", ")) == set(topics[1])
    assert first in fa.report(results, tmp_path).read_text(encoding="utf-8")


def test_a_curve_leaves_out_sizes_that_might_hold_no_whole_cluster():
    X, y, privileged, _ = case("none", rows=2000)
    options = {"cluster": np.arange(2000) % 80, "curve_shares": Decompose().curve_shares, "refits": 2}
    points = decomposed(LogisticRegression(), X, y, privileged, **options)["curve_loss"].dropna("share", how="all")
    assert points["share"].values.tolist() == [0.12, 0.25, 0.5, 0.8]  # Of 40 clusters, 4 are a tenth.


def test_a_sparse_matrix_gives_what_its_array_does():
    X, y, privileged, _ = case("noise", rows=400)
    dense, packed = (
        decomposed(LogisticRegression(), each, y, privileged, refits=3) for each in (X, sparse.coo_array(X))
    )
    np.testing.assert_allclose(packed["terms"], dense["terms"])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": ["yes", "no"] * 50}, "y must be 1 or True where favourable.* like y == 'yes'"),
        ({"sensitive_features": np.ones(100)}, "and have both"),
        ({"sensitive_features": np.arange(99) % 2}, "one value for each of the 100 rows"),
        ({"sensitive_features": np.arange(100) > 0}, "the unprivileged group has"),
        ({"truth": np.full(100, 7)}, "Give chances from 0 to 1"),
        ({"estimator": LogisticRegression}, "like LogisticRegression()"),
        ({"estimator": {"a": LogisticRegression(), "b": LinearRegression()}}, "Give one kind"),
        ({"refits": 1}, "at least 2"),
        ({"train_shar": 0.3}, 'Did you mean "train_share"'),
        ({"train_share": 0.9}, "less than or equal to 0.5"),
        ({"text": ["notes"]}, 'there is no column "notes"'),
    ],
)
def test_bad_arguments_are_named(change, message):
    X, y, privileged, _ = case("none", rows=100)
    arguments = {"estimator": LogisticRegression(), "X": X, "y": y, "sensitive_features": privileged}
    with pytest.raises(fairmiss.StudyError, match=message):
        fairmiss.decompose_estimator(**arguments | change)
