"""The terms, their intervals, the power law and the noise bounds, against theory and hand calculations."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import fairmiss
from fairmiss.decomposition.advice import MULTIPLES, look_ahead
from fairmiss.decomposition.curves import possible_starts
from fairmiss.decomposition.design import CURVE, LOPSIDED, MAIN, Design
from fairmiss.decomposition.estimates import Estimate
from fairmiss.decomposition.noise import NoiseBounds
from fairmiss.decomposition.scoring import Refits, Scorer
from fairmiss.decomposition.surveying import plain_errors
from fairmiss.spec.decompose import Decompose

SHARES = np.array([0.03, 0.06, 0.12, 0.25, 0.5, 0.8])


def estimates(*arguments, **options):
    return fairmiss.decompose_predictions(*arguments, **options).sel(statistic="estimate").to_dataset("term")


def design_for(label, privileged, clusters=None):
    is_test = np.arange(len(label)) < len(label) // 2
    return Design(label, privileged, None, clusters, is_test, Decompose())


def test_terms_match_a_hand_calculation():
    # The first three rows are unprivileged. The votes are 3/4, 1/4, a tie, and none.
    predictions = [[1, 0, 1, 0], [1, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0]]
    terms = estimates(predictions, [1, 1, 0, 0], sensitive_features=[0, 0, 0, 1], truth=[0.9, 0.8, 0.7, 0.1])
    expected = {
        "loss": (0.25 + 0.75 + 0.5) / 3,
        "main_loss": (0 + 1 + 0.5) / 3,
        "variance": (0.25 + 0.25 + 0.5) / 3,
        "bias": (0 + 1 + 0.5) / 3,
        "noise": 1 / 3,
        "signed_variance": (0.25 - 0.25 + 0) / 3,
        "flips": 1,
        "disagreement": (3 / 6 + 3 / 6 + 4 / 6) / 3,
    }
    errors = terms.sel(measure="error_rate")
    assert {name: errors[name].sel(side="unprivileged").item() for name in expected} == pytest.approx(expected)
    assert errors["loss"].sel(side="gap") == pytest.approx(0.5)
    assert terms["loss"].sel(measure="false_positive_rate").values.tolist() == [0.5, 0, 0.5]
    assert np.isnan(terms["loss"].sel(measure="false_negative_rate", side="privileged"))


@pytest.mark.parametrize("is_numeric", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_terms_add_up_exactly_to_the_loss(is_numeric, seed):
    random = np.random.default_rng(seed)
    refits, rows = random.integers(2, 12), random.integers(50, 1500)
    truth, privileged = random.random(rows), random.random(rows) < 0.7
    if is_numeric:
        y, predictions = random.normal(truth), random.normal(2 * truth, size=(refits, rows))
    else:
        y, predictions = random.random(rows) < truth, random.random((refits, rows)) < random.random(rows)
    terms = estimates(predictions, y, sensitive_features=privileged, truth=truth)
    exactly = {"rtol": 0, "atol": 1e-12}
    np.testing.assert_allclose(terms["loss"][0, 1], ((predictions * 1.0 - y) ** 2)[:, privileged].mean(), **exactly)
    np.testing.assert_allclose(
        terms["weighted_noise"] + terms["bias"] + terms["signed_variance"], terms["loss"], **exactly
    )
    np.testing.assert_allclose(terms["noise"] + terms["net_bias"] + terms["net_variance"], terms["loss"], **exactly)
    if is_numeric:
        np.testing.assert_allclose(terms["variance"][0, 1], predictions.var(axis=0)[privileged].mean(), **exactly)
        np.testing.assert_allclose(terms["main_loss"] + terms["variance"], terms["loss"], **exactly)


def test_with_refits_that_agree_the_interval_is_welchs():
    random = np.random.default_rng(0)
    y, privileged = random.normal(size=150), np.arange(150) < 100
    gap = fairmiss.decompose_predictions(np.zeros((5, 150)), y, sensitive_features=privileged).sel(
        term="loss", side="gap"
    )
    welch = stats.ttest_ind(y[~privileged] ** 2, y[privileged] ** 2, equal_var=False)
    assert gap.values[0, 1] == pytest.approx(gap.values[0, 0] / welch.statistic)
    assert gap.values[0, 2:] == pytest.approx(welch.confidence_interval(), abs=0.01)


def test_with_rows_that_agree_the_error_is_that_of_a_mean_over_refits():
    predicted = np.random.default_rng(0).normal(size=30)
    terms = fairmiss.decompose_predictions(
        np.tile(predicted[:, None], 40), np.zeros(40), sensitive_features=np.arange(40) % 2
    )
    error = terms.sel(term="loss", side="privileged", statistic="std_error").item()
    assert error == pytest.approx(stats.sem(predicted**2), rel=0.15)


def test_copies_of_a_row_within_a_cluster_do_not_narrow_the_interval():
    random = np.random.default_rng(0)
    y, privileged = random.normal(size=120), np.arange(120) % 2 == 0

    def error(copies, **options):
        scorer = Scorer(y.repeat(copies), privileged.repeat(copies), [0, 1], **options)
        return scorer.loss(Refits([0, 1], np.zeros((2, 120 * copies)), 0)).summary()[0, :, 1]

    assert error(9, clusters=np.arange(120).repeat(9)) == pytest.approx(error(1))


def test_intervals_cover_the_gap_when_rows_refits_and_the_pool_all_vary():
    """The model is each group's mean of half the pool, shifted by 1: its loss is 1 + 1 + 1 / n in both groups."""
    random, privileged, covered = np.random.default_rng(0), np.arange(400) % 2 == 0, []
    for _ in range(200):
        pool, scorer = random.normal(size=(2, 40)), Scorer(random.normal(size=400), privileged, list(range(10)))
        means = np.array([random.permuted(pool, axis=1)[:, :20].mean(axis=1) for _ in range(10)])
        _, _, low, high = (
            scorer.loss(Refits(list(range(10)), means[:, privileged * 1] + 1, 0.5)).with_gap().summary()[0, 2]
        )
        covered.append(low < 0 < high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_training_sets_are_nested_keep_clusters_whole_and_repeat_no_row():
    privileged, clusters = np.arange(4000) // 4 % 5 > 0, np.arange(4000) // 4
    design = design_for(np.arange(4000) % 3 == 0, privileged, clusters)
    small, large = (design.pool[design.training_rows(each, seed=3)] for each in ((CURVE, 0.12), MAIN))
    assert set(small) < set(large) and not design.is_test[large].any()
    assert np.bincount(privileged[np.unique(large)]).tolist() == [200, 800] and len(large) == 1000
    assert set(np.bincount(clusters[small])) == {0, 4}
    lopsided = design.pool[design.training_rows((LOPSIDED[0], 0.12), seed=3)]
    assert np.bincount(privileged[lopsided]).tolist() == [200, 192]


@pytest.mark.parametrize("seed", range(4))
def test_the_power_law_is_the_one_that_scipy_fits(seed):
    random, rows = np.random.default_rng(seed), 5000 * SHARES
    losses = 3 * rows ** -random.uniform(0.3, 0.8) + 0.1 * (seed > 0) + random.normal(size=6) * 0.05 / np.sqrt(rows)

    def law(rows, alpha, beta, delta):
        return alpha * rows**-beta + delta

    bounds = [0, 0.1, 0], [np.inf, 2, np.inf]
    expected, _ = optimize.curve_fit(law, rows, losses, [3, 0.5, 0.1], sigma=rows**-0.5, bounds=bounds)
    fitted = fairmiss.fit_power_law(rows, losses)
    assert fitted.beta == pytest.approx(expected[1], rel=0.02)
    assert fitted([40_000]) == pytest.approx(law(40_000, *expected), abs=0.002)


def outlook(unprivileged, privileged, error=1e-5, learns_from=None):
    """From two curves, each a function of a share. By default each group learns from its own rows alone."""
    mixes = [(share, share) for share in SHARES] + [(0.5, 0.12), (0.12, 0.5)]
    sizes = np.array(mixes) @ (np.eye(2) if learns_from is None else np.transpose([learns_from] * 2))
    values = np.column_stack([unprivileged(sizes[:, 0]), privileged(sizes[:, 1])])
    deviations, freedom = error * np.eye(16).reshape(8, 2, 16), np.full((8, 2), 100.0)
    losses = Estimate(values, deviations, 0 * deviations, freedom, freedom)
    return look_ahead(SHARES, losses, (2, 4), np.array([1000, 4000]), target=0.01)


def flat(share):
    return 0.1 + 0 * share


def test_the_rows_needed_solve_the_power_law():
    # 0.04 / sqrt(size) is 0.01 at 16 pools, which is 15 more.
    found = outlook(lambda share: 0.1 + 0.04 * share**-0.5, flat)
    assert found.rows_needed[:, 0] == pytest.approx([15_000, np.inf, 75_000], rel=0.1)
    assert found.curve_fit == ["pinned down", "flat"]
    assert found.doubling[:, 0] == pytest.approx(np.array([1, 0, 1]) * 0.04 * (2**-0.5 - 1), abs=2e-4)
    assert "more unprivileged rows would bring it under 0.01" in found.advice
    assert "Doubling the unprivileged rows (1,000) would lower it by 0.01" in found.advice


def test_sizes_at_which_a_model_is_still_guessing_are_left_out():
    found = outlook(lambda share: np.minimum(0.1 + 0.04 * share**-0.5, 0.22), flat)
    assert found.power_law[0, 1:, 0] == pytest.approx([0.5, 0.1], rel=0.03)
    assert np.isnan(found.fitted_loss[np.array(MULTIPLES) < 0.09, 0]).all()


def test_a_curve_that_starts_near_chance_promises_no_number_where_a_gap_would_last():
    """It ends 0.03 above the other. One power law through all its sizes leads down to 0, and so crosses that."""
    found = outlook(lambda share: 0.13 + 0.36 / (1 + share / 0.12), flat, error=0.003)
    assert found.rows_needed[0, 3] == np.inf


def test_no_law_is_fitted_to_sizes_that_are_bunched_together():
    assert possible_starts(np.array([0.05, 0.1, 0.5, 0.6, 0.7, 0.8])) == [0, 1]


def test_where_all_rows_teach_alike_a_group_learns_from_its_share_of_them():
    found = outlook(lambda share: 0.1 + 0.04 * share**-0.5, flat, learns_from=[0.2, 0.8])
    assert found.own_rows[0, 0] == pytest.approx(0.2, abs=0.01)
    assert found.rows_needed[:, 0] == pytest.approx([75_000] * 3, rel=0.1)


@pytest.mark.parametrize(
    ("curve", "error", "fit", "advice"),
    [
        (lambda share: 0.15 + 0.04 * share**-0.5, 1e-5, "pinned down", "No number of rows would"),
        (lambda share: 0.1 + 0.005 * share**-0.5, 1e-5, "pinned down", "No more rows are needed"),
        (lambda share: 0.16 + 0.02 * share**-0.3, 4e-3, "not pinned down", "if any number would"),
        (lambda share: 0.1 + 0.012 * share**-0.5, 4e-3, "not pinned down", "Cannot tell whether"),
        (lambda share: 0.1 + 0.0099 * share**-0.5, 1e-4, "pinned down", "At most"),
        (lambda share: 0.3 - 0.1 * (share > 0.2), 1e-3, "not a power law", "follow no power law"),
    ],
)
def test_the_advice_says_what_the_curve_can_and_cannot_show(curve, error, fit, advice):
    found = outlook(curve, flat, error)
    assert found.curve_fit[0] == fit
    assert advice in found.advice


def bounds_for(columns, label):
    design = design_for(label, np.arange(len(label)) % 2 == 0)
    errors = plain_errors(design, columns, columns[[]])
    return NoiseBounds(Scorer(label[design.is_test], design.privileged[design.is_test], [0, 1]), errors).summary()


def test_noise_bounds_on_two_normal_classes_are_those_of_theory():
    random = np.random.default_rng(0)
    label = random.random(16_000) < 0.3
    columns = pd.DataFrame(random.normal(size=(16_000, 2)) + np.outer(label, [1.2, 1.6]))  # So D is 4.
    mahalanobis, lower, upper = bounds_for(columns, label)[..., 0]
    cut = 1 + np.log(0.7 / 0.3) / 2
    noise = 0.7 * stats.norm.sf(cut) + 0.3 * stats.norm.cdf(cut - 2)
    assert mahalanobis == pytest.approx([2 * 0.21 / (1 + 0.21 * 4)] * 2, abs=0.012)
    assert (lower < noise).all() and (noise < upper).all()


def test_equal_rows_share_the_part_of_nearest_neighbour():
    """With the same chance everywhere the lower bound is the noise itself, however few different rows there are."""
    random = np.random.default_rng(0)
    columns = pd.DataFrame({"kind": pd.Categorical(random.choice(["a", "b"], 8000))})
    _, lower, upper = bounds_for(columns, random.random(8000) < 0.2)[..., 0]
    assert upper == pytest.approx([0.32] * 2, abs=0.02)
    assert lower == pytest.approx([0.2] * 2, abs=0.02)
