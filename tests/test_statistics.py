import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import fairmiss_analysis as fa
from cubes import GAP, row, synthetic


@pytest.mark.parametrize("with_failures", [False, True])
def test_effects_equal_a_statsmodels_formula_with_errors_clustered_by_seed(with_failures):
    cube = synthetic().sel(dataset="1")
    if with_failures:
        cube[GAP][1, 2, 3] = cube[GAP][0, 1, 0] = np.nan
    long = (
        (cube[GAP] - cube[f"baseline_{GAP}"]).rename("change").to_dataframe().reset_index().query("rate > 0").dropna()
    )
    fit = smf.ols("change ~ 0 + mechanism + mechanism:centred", long.assign(centred=long["rate"] - 0.3))
    fit = fit.fit(cov_type="cluster", cov_kwds={"groups": long["seed"]}, use_t=True)
    table = fa.effects(cube, GAP, inference="dataset")
    assert len(table) == 12
    for mechanism, term, hypothesis in [
        ("MAR", "mean_change", "mechanism[MAR]"),
        ("MNAR", "slope", "mechanism[MNAR]:centred"),
        ("MAR", "mean_change vs MCAR", "mechanism[MAR] - mechanism[MCAR]"),
        ("MNAR", "slope vs MAR", "mechanism[MNAR]:centred - mechanism[MAR]:centred"),
    ]:
        ours, test = row(table, mechanism=mechanism, term=term), fit.t_test(hypothesis)
        expected = [test.effect.item(), test.sd.item(), *test.conf_int()[0], test.pvalue.item()]
        assert [ours.estimate, ours.std_error, ours.ci_low, ours.ci_high, ours.p_value] == pytest.approx(expected)


def test_costs_equal_a_paired_t_test():
    cube = synthetic()
    cube[GAP][0, 1, 3, 2] = np.nan
    cell = cube.sel(dataset="0", mechanism="MAR", rate=0.5).dropna("seed")
    test = stats.ttest_rel(cell[GAP], cell[f"baseline_{GAP}"])
    ours = row(fa.costs(cube, GAP, inference="dataset"), dataset="0", mechanism="MAR", rate=0.5)
    assert [ours.ci_low, ours.ci_high, ours.p_value] == pytest.approx([*test.confidence_interval(), test.pvalue])
    assert (ours.n_seeds, ours.note) == (7, "no value in 1 of 8 seeds")
    assert ours.baseline == pytest.approx(cell[f"baseline_{GAP}"].mean())
    # A negative gap that falls has grown.
    assert ours.change_in_magnitude == pytest.approx(-ours.estimate)


@pytest.mark.parametrize("function", [fa.effects, fa.costs, fa.means])
def test_population_inference_is_the_default_and_has_nadeau_and_bengios_variance(function):
    population, dataset = function(synthetic(), GAP), function(synthetic(), GAP, inference="dataset")
    np.testing.assert_allclose(population["std_error"] ** 2, dataset["std_error"] ** 2 * (1 + 8 * 0.25))
    assert set(population["inference"]) == {"population"}
    first = list(population).index("metric")
    assert list(population)[first : first + 8] == [
        "metric",
        "inference",
        "estimate",
        "std_error",
        "ci_low",
        "ci_high",
        "p_value",
        "n_seeds",
    ]


def test_any_slice_gives_the_rows_of_the_whole(loans_run):
    cube = fa.open_cube(loans_run / "cube.nc")
    labels = {"dataset": "loans", "imputer": "drop", "model": "logistic", "test": "amputed"}
    part = cube[["f1", "baseline_f1"]].sel(labels).transpose("seed", ...)
    for function in (fa.effects, fa.costs):
        whole = function(cube, "f1")
        expected = whole[(whole[list(labels)] == pd.Series(labels)).all(axis=1)].reset_index(drop=True)
        pd.testing.assert_frame_equal(function(part, "f1"), expected)
    assert len(fa.costs(part.sel(mechanism="MAR", rate=0.5), "f1")) == 1
    assert list(fa.effects(cube, "group_roc_auc"))[:7] == [
        "dataset",
        "mechanism",
        "imputer",
        "model",
        "test",
        "group",
        "term",
    ]


def test_disparate_impact_goes_on_the_log_scale_and_a_ratio_of_zero_is_not_dropped():
    gaps = synthetic()
    ratios = np.exp(synthetic(metric="disparate_impact")).assign_attrs(gaps.attrs)
    for function in (fa.effects, fa.costs):
        np.testing.assert_allclose(
            function(ratios, "disparate_impact")["ci_low"], function(gaps, GAP)["ci_low"], atol=1e-12
        )
    ratios["disparate_impact"][0, 1, 3, 0] = 0
    cell = row(fa.costs(ratios, "disparate_impact"), dataset="0", mechanism="MAR", rate=0.5)
    slope = row(fa.effects(ratios, "disparate_impact"), dataset="0", mechanism="MAR", term="slope")
    for each in (cell, slope):
        assert np.isnan(each.estimate)
        assert (each.scale, each.note) == ("log", "a ratio is 0 or infinite, so it has no logarithm")


def test_one_rate_gives_no_slope():
    table = fa.effects(synthetic().sel(rate=0.3), GAP)
    is_slope = table["term"].str.startswith("slope")
    assert table["ci_low"].isna().equals(is_slope)
    assert set(table.loc[is_slope, "note"]) == {"one rate gives no slope"}


@pytest.mark.parametrize("function", [fa.effects, fa.costs])
def test_one_seed_gives_an_estimate_and_no_interval(function):
    table = function(synthetic().sel(seed=3), GAP)
    assert table["estimate"].notna().all()
    assert table[["std_error", "ci_low", "p_value"]].isna().all().all()
    assert set(table["note"]) == {"one seed gives no interval"}


def test_a_mechanism_with_no_results_is_nan_and_leaves_the_others():
    cube = synthetic(studies=1)
    cube[GAP][0, 1] = np.nan
    table = fa.effects(cube, GAP)
    involves_it = (table["mechanism"] == "MAR") | table["term"].str.endswith(" MAR")
    assert table["estimate"].isna().equals(involves_it)
    pd.testing.assert_frame_equal(
        table[~involves_it].reset_index(drop=True), fa.effects(cube.drop_sel(mechanism="MAR"), GAP)
    )
    assert fa.effects(cube * np.nan, GAP, "dataset")["estimate"].isna().all()


def test_mechanisms_confined_to_different_rows_are_not_contrasted():
    table = fa.effects(synthetic().assign_coords(scope=("mechanism", ["{}", '{"age": 1}', "{}"])), GAP)
    contrasts = table[table["term"].str.contains(" vs ")]
    assert (set(contrasts["mechanism"]), set(contrasts["term"])) == ({"MNAR"}, {"mean_change vs MCAR", "slope vs MCAR"})


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda cube: fa.costs(cube, "parity"), f"It has, with their baselines: {GAP}"),
        (lambda cube: fa.costs(cube[GAP], GAP), "not a DataArray"),
        (lambda cube: fa.costs(cube, GAP, inference="sample"), '"population" or "dataset"'),
        (lambda cube: fa.effects(cube.drop_attrs(), GAP), "test_train_ratio"),
    ],
)
def test_mistakes_are_named(attempt, message):
    with pytest.raises(fa.CubeError, match=message):
        attempt(synthetic())


def test_a_line_that_rests_on_one_seed_has_no_interval():
    cube = synthetic(studies=1).sel(rate=[0.1, 0.5])
    cube[GAP][0, 1, 1, 1:] = np.nan
    table = fa.effects(cube, GAP)
    is_lone = (table["mechanism"] == "MAR") | table["term"].str.endswith("vs MAR")
    assert table["estimate"].notna().all()
    assert table["ci_low"].isna().tolist() == table["p_value"].isna().tolist() == is_lone.tolist()
    assert set(table["note"][is_lone]) == {"the line rests on one seed, which gives no interval"}
