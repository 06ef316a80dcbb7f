"""Each question's answer, against another library or a hand calculation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xarray as xr
from scipy import optimize, stats
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

import fairmiss_analysis as fa
from cubes import GAP, cube_of, row, synthetic
from fairmiss_analysis.inference import holm

IMPUTERS, TESTS = ["drop", "mean", "knn", "forest"], ["amputed", "complete_cases"]


def noise(*shape, deviation=0.01):
    return np.random.default_rng(0).normal(0, deviation, shape)


def test_a_formula_is_clustered_by_seed_even_where_fits_failed():
    cube = synthetic(studies=1)
    cube[GAP][0, 1, 2, 3] = cube[GAP][0, 0, 1, 0] = np.nan
    long = (
        (cube[GAP] - cube[f"baseline_{GAP}"]).rename("change").to_dataframe().reset_index().query("rate > 0").dropna()
    )
    expected = smf.ols("change ~ C(mechanism, Treatment('MCAR')) * np.sqrt(rate)", long)
    expected = expected.fit(cov_type="cluster", cov_kwds={"groups": long["seed"]}, use_t=True)
    ours = fa.regress(cube, "change ~ mechanism * np.sqrt(rate)", GAP, "dataset")
    np.testing.assert_allclose(ours.conf_int(), expected.conf_int())
    population = fa.regress(cube, "change ~ mechanism * np.sqrt(rate)", GAP)
    np.testing.assert_allclose(population.bse, expected.bse * np.sqrt(1 + 8 * 0.25))
    assert population.t_test("np.sqrt(rate)").sd.item() == pytest.approx(population.bse["np.sqrt(rate)"])
    assert fa.regress(cube, f"{GAP} ~ 1").params.item() == pytest.approx(float(cube[GAP][:, :, 1:].mean()))


@pytest.mark.parametrize(
    ("spoil", "no_estimate", "no_error", "reason"),
    [
        (lambda values: values.where(values["mechanism"] != "MAR"), [1], [1], "an empty cell"),
        (lambda values: values.where((values["mechanism"] != "MAR") | (values["seed"] == 2)), [], [1], "one seed"),
        (lambda values: values.where(values["seed"] == 2), [], [0, 1, 2], "one seed"),
        (lambda values: values.where(values["seed"] != 2, np.inf), [0, 1, 2], [0, 1, 2], "infinite"),
    ],
)
def test_what_a_formula_cannot_tell_is_nan_with_a_reason(spoil, no_estimate, no_error, reason):
    cube = synthetic(studies=1)
    with pytest.warns(UserWarning, match=reason):
        fit = fa.regress(cube.assign({GAP: spoil(cube[GAP])}), "change ~ 0 + mechanism", GAP)
    assert np.flatnonzero(fit.params.isna()).tolist() == no_estimate
    assert np.flatnonzero(fit.conf_int()[0].isna()).tolist() == no_error
    assert reason in fit.note
    assert "mechanism[MNAR]" in str(fit.summary())


def test_a_bend_is_found_where_there_is_one_and_it_matters():
    rates = np.array([0.1, 0.3, 0.5])
    curves = np.array([-rates, -(rates**3) * 4, -rates + 0.02 * (rates == 0.3)])
    cube = cube_of(
        curves[..., None] + noise(3, 3, 20, deviation=0.002), mechanism=["line", "cubic", "slight"], rate=rates
    )
    table = fa.bends(cube, GAP, "dataset")
    assert table["bends"].tolist() == [False, True, False]
    assert (table["p_value"] < 0.05).tolist() == [False, True, True]
    cubic = cube[GAP].sel(mechanism="cubic").mean("seed").values
    assert table["estimate"][1] == pytest.approx(cubic[1] - np.polyval(np.polyfit(rates, cubic, 1), 0.3))
    assert set(fa.bends(cube.sel(rate=[0.1, 0.5]), GAP)["note"]) == {"it takes three rates to see a bend"}


def test_holm_matches_statsmodels_and_passes_over_nan():
    chances = np.random.default_rng(0).random((4, 6)) ** 3
    chances[::2, 3] = np.nan
    for family, ours in zip(chances, holm(chances), strict=True):
        is_test = ~np.isnan(family)
        np.testing.assert_allclose(ours[is_test], multipletests(family[is_test], method="holm")[1])
        assert np.isnan(ours[~is_test]).all()


@pytest.fixture
def contenders():
    """The splits move every gap by far more than the imputers differ, so only paired tests can tell them apart."""
    gaps = np.array([-0.30, -0.20, 0.20, -0.25])[:, None, None] * (1 + noise(10, deviation=0.2)) + noise(
        4, 2, 10, deviation=0.002
    )
    cube = cube_of(gaps, imputer=IMPUTERS, rate=[0.2, 0.4])
    scores = np.array([0.7, 0.7, 0.6, 0.8])[:, None, None] + noise(4, 2, 10)
    return cube.merge(cube_of(scores, metric="accuracy", imputer=IMPUTERS, rate=[0.2, 0.4]), combine_attrs="override")


def test_contrasts_are_paired_t_tests_of_the_gaps_sizes(contenders):
    table, sizes = fa.contrasts(contenders, GAP, inference="dataset"), abs(contenders[GAP]).mean("rate")
    tests = [stats.ttest_rel(sizes.sel(imputer=x.imputer), sizes.sel(imputer=x.versus)) for x in table.itertuples()]
    np.testing.assert_allclose(table[["ci_low", "ci_high"]], [each.confidence_interval() for each in tests])
    np.testing.assert_allclose(
        table["simultaneous_low"], [each.confidence_interval(1 - 0.05 / 6).low for each in tests]
    )
    np.testing.assert_allclose(table["p_holm"], multipletests([each.pvalue for each in tests], method="holm")[1])
    assert len(fa.contrasts(contenders, GAP, over=())) == 2 * 6
    assert fa.contrasts(contenders.sel(imputer="knn"), GAP).empty


def test_a_ranking_has_ties_and_knows_which_way_is_better(contenders):
    def ranks(cube, metric):
        return fa.ranking(cube, metric).set_index("imputer")["rank"].dropna().to_dict()

    assert ranks(contenders, GAP) == {"mean": 1, "knn": 1, "forest": 3, "drop": 4}
    assert ranks(contenders, "accuracy") == {"forest": 1, "drop": 2, "mean": 2, "knn": 4}
    assert ranks(contenders.rename(accuracy="brier", baseline_accuracy="baseline_brier"), "brier")["knn"] == 1
    assert fa.ranking(contenders, GAP)["beaten_by"].tolist() == ["", "", "mean, knn", "mean, knn, forest"]
    assert ranks(contenders.isel(seed=0), GAP) == {}
    # A classifier that refuses everyone has no gap, and is not the fairest for that.
    is_constant = contenders["imputer"] == "drop"
    constant = contenders.assign({GAP: contenders[GAP].where(~is_constant, 0)})
    assert ranks(constant, GAP)["drop"] == 1
    constant["selection_rate"] = xr.full_like(constant[GAP], 0.5).where(~is_constant, 0)
    assert ranks(constant, GAP) == {"mean": 1, "knn": 1, "forest": 3}


def test_the_trade_off_names_who_is_dominated(contenders):
    table = fa.tradeoff(contenders).set_index("imputer")
    assert table["frontier"][["drop", "mean", "forest"]].tolist() == [False, True, True]
    assert "forest" in table["dominated_by"]["drop"]
    assert table["dominated_by"][["mean", "forest"]].tolist() == ["", ""]


def falling_ratios(slopes, rates=(0.2, 0.6), start=1.0):
    logs = (
        np.log(start) + np.multiply.outer(slopes, rates)[..., None] + noise(len(slopes), len(rates), 8, deviation=0.02)
    )
    names = list("abcd")[: len(slopes)]
    return cube_of(np.exp(logs), start * np.exp(noise(8)), "disparate_impact", mechanism=names, rate=list(rates))


def test_a_crossing_is_where_a_t_test_of_the_interpolated_values_turns():
    cube = falling_ratios([-0.6])
    early, late = np.log(cube["disparate_impact"].values[0] / 0.8)

    def turns_at(statistic):
        def excess(rate):
            return stats.ttest_1samp(early + (late - early) * (rate - 0.2) / 0.4, 0).statistic - statistic

        return optimize.brentq(excess, 0.2, 0.6)

    (found,) = fa.crossings(cube.isel(rate=[1, 0]), inference="dataset").itertuples()
    critical = stats.t.ppf(0.975, 7)
    expected = [turns_at(each) for each in (critical, 0, -critical)]
    assert [found.ci_low, found.estimate, found.ci_high] == pytest.approx(expected, abs=1e-4)
    assert found.ci_low < -np.log(0.8) / 0.6 < found.ci_high
    assert (found.starts, found.answer) == ("above", "crosses")


def test_a_crossing_is_never_extrapolated_nor_read_across_a_missing_cell():
    cube = falling_ratios([-0.1, np.log(0.805) / 0.6, -0.6, -2.0])
    cube["disparate_impact"][2:, 1, 0] = 0
    table = fa.crossings(cube)
    assert table["answer"].tolist() == ["not within the rates tried", "may cross", "unknown", "crosses"]
    assert table["estimate"].notna().tolist() == [False, table["estimate"][1] <= 0.6, False, True]
    assert table["ci_high"][1] == np.inf
    assert "logarithm" in table["note"][2]
    (rising,) = fa.crossings(falling_ratios([1.0], start=0.6)).itertuples()
    assert (rising.starts, rising.estimate) == ("below", pytest.approx(np.log(0.8 / 0.6), abs=0.02))
    alone = fa.crossings(cube.isel(seed=1))
    assert alone["ci_low"].isna().all()
    assert set(alone["note"]) == {"one seed gives no interval"}


def test_mismeasurement_and_harm_are_told_apart():
    harmed, misread = [[0.6], [0.6]], [[0.8], [0.9]]
    values = np.array([harmed, misread]) + noise(2, 2, 6)
    table = fa.mismeasurement(
        cube_of(values, 0.8, "accuracy", mechanism=["harms", "hides"], test=TESTS), "accuracy", "dataset"
    )
    np.testing.assert_allclose(table[["harm", "estimate"]], [[-0.2, 0], [0, 0.1]], atol=0.015)
    assert table["ci_low"][1] == pytest.approx(stats.ttest_rel(values[1, 1], values[1, 0]).confidence_interval().low)


def test_false_passes_are_counted_among_the_fits_that_fail():
    whole, audit = [0.5, 0.0, np.inf, 0.7, 0.9, 0.6, 0.8], [0.9, 0.8, 1.1, 1.3, 0.9, np.nan, 0.1]
    cube = cube_of([whole, audit], metric="disparate_impact", test=TESTS)
    (found,) = fa.false_passes(cube, inference="dataset").itertuples()
    assert (found.n_passed, found.n_failing, found.n_seeds, found.estimate) == (3, 4, 6, 0.75)
    assert [found.ci_low, found.ci_high] == pytest.approx(proportion_confint(3, 4, method="wilson"))
    assert fa.false_passes(cube)["ci_low"][0] == pytest.approx(proportion_confint(1.5, 2, method="wilson")[0])
    assert fa.false_passes(cube, bounds=(0.8, np.inf))[["n_passed", "n_failing"]].values.tolist() == [[3, 3]]
    (found,) = fa.false_passes(cube.isel(seed=[4, 6])).itertuples()
    assert (np.isnan(found.estimate), found.note) == (True, "no fit fails on all rows")


def test_variance_shares_equal_those_from_an_anovas_mean_squares():
    cube = synthetic(seeds=12, studies=1).sel(rate=[0.1, 0.3, 0.5])
    long = cube[GAP].rename("y").to_dataframe().reset_index()
    anova = anova_lm(smf.ols("y ~ (mechanism + C(rate) + C(seed)) ** 2", long).fit())
    square, freedom = anova["mean_sq"], anova["df"]
    # Each fixed effect is tested against its own interaction with the seed.
    pairs = {"mechanism": "mechanism:C(seed)", "C(rate)": "C(rate):C(seed)", "mechanism:C(rate)": "Residual"}
    variances = [freedom[name] * (square[name] - square[error]) / len(long) for name, error in pairs.items()]
    variances += [square["C(seed)"] / 9, sum(freedom[name] * square[pairs[name]] for name in pairs) / 9]
    ours = fa.variance_shares(cube, GAP).set_index("source")["estimate"]
    expected = np.array(variances) / sum(variances)
    np.testing.assert_allclose(ours[["mechanism", "rate", "interactions", "seed", "seed by setting"]], expected)

    cube[GAP][0, 2] = np.nan
    lacking, without = fa.variance_shares(cube, GAP), fa.variance_shares(cube.drop_sel(mechanism="MNAR"), GAP)
    np.testing.assert_allclose(lacking["estimate"], without["estimate"])
    assert row(lacking, source="mechanism").note == "without the mechanism MNAR, which has empty cells"
    assert fa.variance_shares(cube.isel(seed=0), GAP)["estimate"].isna().all()


def test_what_the_grid_does_not_vary_has_no_share_of_the_variance():
    shares = fa.variance_shares(synthetic(studies=1).sel(rate=0.5), GAP).set_index("source")
    unknown = shares[shares["estimate"].isna() & shares["ci_high"].isna()]
    assert dict(unknown["note"]) == dict.fromkeys(
        ["rate", "imputer", "model", "interactions"], "the grid does not vary this"
    )
    assert shares["estimate"].sum() == pytest.approx(1)


def test_the_interval_of_a_size_or_a_rate_stays_within_what_is_possible():
    sizes = [0, 0, 0.01, 0.2]
    (found,) = fa.ranking(cube_of([sizes], imputer=["mean"]), GAP, inference="dataset").itertuples()
    expected = stats.ttest_1samp(sizes, 0).confidence_interval()
    assert (expected.low < 0, found.ci_low, found.ci_high) == (True, 0, pytest.approx(expected.high))
    counts = [[[5, 5, 5, 4], [0] * 4, [0, 0, 0, 1], [0] * 4]]
    cube = cube_of(counts, metric="confusion", group=["unprivileged"], outcome=["tp", "fp", "fn", "tn"])
    assert fa.group_rates(cube)[["estimate", "ci_high"]].values.tolist() == [[0.95, 1]]


def test_seeds_needed_follow_from_the_standard_deviation_and_the_share_that_fail():
    changes = [0.0, 0.1, 0.2]
    cube = cube_of([[*changes] * 2, [*changes, *[np.nan] * 3]], mechanism=["all", "half"])
    table = fa.seeds_needed(cube, GAP, mcse=0.01)
    assert table["estimate"].tolist() == [80, 200]
    assert table["ci_high"][0] == np.ceil(80 * 5 / stats.chi2.ppf(0.025, 5))
    assert table["population_floor"][1] == pytest.approx(0.05)
    in_two_folds = cube.assign_coords(trial=("seed", [0, 0, 1, 1, 2, 2]))
    assert fa.seeds_needed(in_two_folds, GAP, mcse=0.01)["estimate"].tolist() == [40, 100]


def test_performance_matches_the_published_values_of_simsum(data_folder):
    runs, published = (pd.read_csv(data_folder / "rsimsum" / name) for name in ("MIsim.csv", "MIsim_published.csv"))
    for method, expected in published.set_index("measure").groupby("method"):
        own = runs[runs["method"] == method]
        table = fa.performance(own["b"], truth=0.5, std_errors=own["se"])
        np.testing.assert_allclose(table.loc[expected.index], expected[["value", "mcse"]], rtol=0, atol=1e-6)


def test_performance_by_hand_and_with_too_little():
    table = fa.performance([1, 2, 6, np.nan], truth=2, std_errors=[1, 1, 1, 1])
    expected = [[1, np.sqrt(7 / 3)], [np.sqrt(7), np.sqrt(7) / 2], [17 / 3, np.sqrt(241) / 3], [2 / 3, np.sqrt(2 / 27)]]
    np.testing.assert_allclose(table, expected)
    assert table.attrs["note"] == "no value in 1 of 4 runs"
    assert fa.performance([1], 2, [1])["mcse"].isna().all()
    assert fa.performance([1, np.inf, 3], 2, [1, 1, 1]).isna().all(axis=None)
    assert fa.performance([], 2).isna().all(axis=None)
    assert fa.performance([1, 3], 2).loc["coverage"].isna().all()


@pytest.mark.parametrize(
    ("metric", "gap"),
    [
        ("selection_rate", GAP),
        ("true_positive_rate", "equal_opportunity_difference"),
        ("false_positive_rate", "false_positive_rate_difference"),
        ("precision", "predictive_parity_difference"),
    ],
)
def test_the_groups_rates_differ_by_the_cubes_gaps(loans_run, metric, gap):
    cube = fa.open_cube(loans_run).sel(model="logistic", test="original", rate=[0, 0.2])
    rates = fa.group_rates(cube, metric)
    first, second = (rates[rates["group"] == name].reset_index() for name in ("unprivileged", "privileged"))
    np.testing.assert_allclose(first["estimate"] - second["estimate"], fa.means(cube, gap)["estimate"], atol=1e-9)
    np.testing.assert_allclose(first["change"] - second["change"], fa.costs(cube, gap)["estimate"], atol=1e-9)
    women = fa.level_rates(cube, metric).query("level == 'sex = female'")
    np.testing.assert_allclose(women["ci_low"], first["ci_low"])


def test_the_worst_off_level_is_the_lowest_that_is_not_small():
    counts = np.array([[30, 0, 0, 70], [0, 0, 0, 5], [20, 20, 0, 60], [np.nan] * 4])[..., None].repeat(2, axis=-1)
    labels = {"level": ["low", "tiny", "high", "of another dataset"], "outcome": ["tp", "fp", "fn", "tn"]}
    table = fa.level_rates(cube_of(counts, counts, "level_confusion", **labels))
    assert table[["level", "estimate", "small", "worst"]].to_numpy().tolist() == [
        ["low", 0.3, False, True],
        ["tiny", 0.0, True, False],
        ["high", 0.4, False, False],
    ]


def test_who_is_imputed_worse_is_a_paired_test(loans_run):
    cube = fa.open_cube(loans_run)
    errors = cube["imputation_rmse"].sel(mechanism="MAR", rate=0.5, imputer="knn").squeeze()
    test = stats.ttest_rel(errors.sel(group="unprivileged"), errors.sel(group="privileged"))
    ours = row(fa.imputation_errors(cube, inference="dataset"), mechanism="MAR", rate=0.5, imputer="knn")
    assert (ours.column, ours.p_value) == ("income", pytest.approx(test.pvalue))
    assert ours.unprivileged == pytest.approx(float(errors.sel(group="unprivileged").mean()))
    assert fa.imputation_errors(cube, "imputation_error_rate").empty


@pytest.mark.parametrize(
    "function",
    [
        fa.bends,
        fa.contrasts,
        fa.ranking,
        fa.tradeoff,
        fa.crossings,
        fa.mismeasurement,
        fa.false_passes,
        fa.seeds_needed,
    ],
)
@pytest.mark.filterwarnings("error")
def test_one_seed_or_no_result_gives_no_interval_and_says_why(loans_run, function):
    cube = fa.open_cube(loans_run).sel(dataset="loans", mechanism="MAR", model="logistic")
    for thin in (cube.sel(seed=0, rate=0.5), (cube * np.nan).assign_attrs(cube.attrs)):
        table = function(thin, "disparate_impact")
        assert len(table)
        assert table.filter(like="_low").isna().all(axis=None)
        assert all(table["note"])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda cube: fa.regress(cube, "change ~ rate", GAP), 'Put "test" in the formula'),
        (lambda cube: fa.regress(cube, "change ~ test + rat", GAP), "It may name: dataset, mechanism, rate"),
        (lambda cube: fa.regress(cube, "change ~ test"), "give a metric"),
        (lambda cube: fa.regress(cube * np.nan, "change ~ test", GAP), "No fit in this slice has a value"),
        (lambda cube: fa.contrasts(cube, GAP, "mechanism"), "use effects"),
        (lambda cube: fa.ranking(cube, GAP, over="seed"), 'Cannot average over "seed"'),
        (lambda cube: fa.ranking(cube, GAP, measure="value"), "Neither a high nor a low"),
        (lambda cube: fa.tradeoff(cube, "accuracy"), "is of a gap"),
        (lambda cube: fa.crossings(cube, threshold=0), "must be a positive number"),
        (lambda cube: fa.mismeasurement(cube.sel(test="original"), GAP), 'needs the test set "complete_cases"'),
        (lambda cube: fa.false_passes(cube, "accuracy"), "Say what passes"),
        (lambda cube: fa.false_passes(cube, GAP, (1, 0)), "the lowest and the highest"),
        (lambda cube: fa.seeds_needed(cube, GAP, "small"), "must be a positive number"),
        (lambda cube: fa.group_rates(cube, "f1"), "one of selection_rate"),
        (lambda cube: fa.costs(cube.sel(seed=[]), GAP), 'no "seed" left'),
        (lambda cube: fa.performance(cube["f1"], 0.5), "one number for each run"),
        (lambda cube: fa.plot_curves(cube), "cube.sel.imputer=...., from: drop, knn"),
    ],
)
def test_mistakes_are_named(loans_run, attempt, message):
    with pytest.raises(fa.CubeError, match=message):
        attempt(fa.open_cube(loans_run))
