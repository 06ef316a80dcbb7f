"""Scaling, findings and guidance, on results whose truth is planted."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats
from sklearn.preprocessing import minmax_scale

import fairmiss_analysis as fa
from fairmiss_analysis.ensembles import findings, guidance, scaled, scaled_means
from fairmiss_analysis.ensembles.claims import overall_verdict
from fairmiss_analysis.ensembles.estimates import over_folds, raw_estimates

FAIRNESS, FOLDS = "symmetric_disparate_impact", 15
SETUPS = pd.DataFrame(
    [
        ("alone", "alone", "none", 1, "none", "none"),
        ("alone(pre)", "alone", "none", 1, "pre", "estimator"),
        ("alone(post)", "alone", "none", 1, "post", "estimator"),
        ("bagging_1", "bagging_1", "bagging", 1, "none", "none"),
        ("bagging_9", "bagging_9", "bagging", 9, "none", "none"),
        ("bagging_9(pre)", "bagging_9", "bagging", 9, "pre", "estimator"),
        ("pre(bagging_9)", "bagging_9", "bagging", 9, "pre", "ensemble"),
        ("bagging_9(post)", "bagging_9", "bagging", 9, "post", "estimator"),
        ("post(bagging_9)", "bagging_9", "bagging", 9, "post", "ensemble"),
    ],
    columns=["setup", "architecture", "ensemble", "ensemble_size", "stage", "level"],
).set_index("setup")


def planted(rows=(500,) * 4, impacts=0.8, noise=0.01, seed=0, **means):
    """Each keyword gives a variable's true means by set-up, or by dataset and set-up."""
    random, shape = np.random.default_rng(seed), (len(rows), len(SETUPS), FOLDS)
    variables = {}
    for name in (FAIRNESS, "f1", "accuracy", "balanced_accuracy", "fit_seconds", "fit_megabytes"):
        mean = np.asarray(means.get(name, np.linspace(0.5, 0.9, len(SETUPS))), float)[..., None]
        variables[name] = ("dataset", "setup", "seed"), mean + np.asarray(noise)[..., None] * random.normal(size=shape)
    variables |= {
        "status": (("dataset", "setup", "seed"), np.zeros(shape, int)),
        "nearly_constant": (("dataset", "setup"), np.zeros(shape[:2], int)),
        "mitigator": (("dataset", "setup"), np.full(shape[:2], "lfr k=5", object)),
        "rows": ("dataset", list(rows)),
        "label_disparate_impact": ("dataset", np.broadcast_to(impacts, len(rows))),
    }
    coordinates = {name: ("setup", column.to_numpy()) for name, column in SETUPS.items()}
    coordinates |= {"dataset": list("abcdefgh"[: len(rows)]), "setup": list(SETUPS.index), "seed": range(FOLDS)}
    return xr.Dataset(variables, coordinates, {"kind": "ensembles", "format_version": 1, "test_train_ratio": 0.5})


def ranking(results, goal, **options):
    table = guidance(results, **options)
    return table[(table["goal"] == goal) & (table["size"] == "any")].set_index("setup")


def test_level_and_volatility_are_the_mean_and_sd_scaled_within_each_dataset():
    results = planted(noise=0.1)
    table = scaled(results).set_index(["measure", "statistic"]).sort_index(kind="stable")
    folds = results["f1"].values
    for statistic, raw in (("level", folds.mean(axis=-1)), ("volatility", folds.std(axis=-1, ddof=1))):
        rows = table.loc["f1", statistic].sort_values("dataset", kind="stable")
        found = rows.pivot(index="dataset", columns="setup")
        np.testing.assert_allclose(found["raw"][SETUPS.index].astype(float), raw)
        np.testing.assert_allclose(found["scaled"][SETUPS.index].astype(float), minmax_scale(raw, axis=1), atol=1e-12)


def test_a_datasets_units_do_not_change_the_scaled_means():
    results = planted()
    slower = results.assign(fit_seconds=results["fit_seconds"] * xr.DataArray([1, 1000, 1, 3], dims="dataset"))
    pd.testing.assert_frame_equal(scaled_means(results), scaled_means(slower))


def test_one_datasets_interval_is_the_corrected_t_interval_and_the_sds_error_is_the_jackknifes():
    results = planted(rows=[500], noise=0.05)
    folds = results["f1"].sel(dataset="a", setup="alone(pre)").values
    estimates = raw_estimates(results).sel(setup="alone(pre)", measure="f1")
    table = over_folds(estimates, "population", results.attrs)
    error = np.sqrt((1 / FOLDS + 0.5) * folds.var(ddof=1))
    assert tuple(table.loc["level", ["ci_low", "ci_high"]]) == pytest.approx(
        stats.t.interval(0.95, FOLDS - 1, folds.mean(), error)
    )
    left_out = [np.delete(folds, fold).std(ddof=1) for fold in range(FOLDS)]
    jackknife = np.sqrt((FOLDS - 1) * np.var(left_out))
    assert over_folds(estimates, "dataset", results.attrs).at["volatility", "std_error"] == pytest.approx(jackknife)


def test_intervals_over_several_datasets_folds_cover_the_truth():
    truth = np.linspace(0.5, 0.9, len(SETUPS))
    many = xr.concat([planted(noise=0.05, seed=seed) for seed in range(20)], "run", data_vars="all")
    estimates = raw_estimates(many).sel(measure="fairness")
    table = over_folds(estimates, "dataset", many.attrs).reset_index()
    true = np.where(
        table["statistic"] == "level", table["setup"].map(dict(zip(SETUPS.index, truth, strict=True))), 0.05
    )
    covered = ((table["ci_low"] <= true) & (true <= table["ci_high"])).groupby(table["statistic"]).mean()
    assert covered.between(0.92, 0.995).all()


def test_the_findings_hold_where_they_are_planted_and_fail_where_they_are_reversed():
    costs = [1, 1, 1, 1, 9, 18, 9, 18, 9]
    quality = [0.8, 0.7, 0.7, 0.8, 0.85, 0.75, 0.75, 0.75, 0.75]
    means = {FAIRNESS: [0.5, 0.7, 0.7, 0.5, 0.4, 0.9, 0.8, 0.9, 0.8], "f1": quality, "accuracy": quality}
    noise = [0.04, 0.04, 0.04, 0.04, 0.015, *[0.002] * 4]
    claims = findings(planted([500] * 8, noise=noise, fit_seconds=costs, fit_megabytes=costs, **means))
    assert set(claims["verdict"]) == {"holds"}
    assert (claims["n_agreeing"] == 8).all()
    assert claims.set_index("claim").at["fits take longer", "raw"] == pytest.approx(2, rel=1e-3)

    reversed_means = {name: 1 - np.array(values) for name, values in means.items()}
    claims = findings(planted([500] * 8, noise=0.05 - np.array(noise), **reversed_means))
    assert set(claims.loc[claims["measure"].isin(["fairness", "f1", "accuracy"]), "verdict"]) == {"does not hold"}


def test_a_findings_interval_is_the_t_interval_over_datasets_of_pairs_that_are_both_usable():
    results = planted(noise=0.1)
    results["nearly_constant"].loc["b", "post(bagging_9)"] = 1
    values = scaled(results).query("measure == 'fairness' and statistic == 'level'")
    values = values.pivot(index="dataset", columns="setup", values="scaled")
    pairs = [values[f"bagging_9({stage})"] - values[f"{stage}(bagging_9)"] for stage in ("pre", "post")]
    expected = stats.ttest_1samp(pd.concat(pairs, axis=1).mean(axis=1), 0).confidence_interval()
    row = findings(results).query("finding == 3 and measure == 'fairness'").iloc[0]
    assert (row["ci_low"], row["ci_high"]) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(("gain", "verdict"), [(0, "holds"), (0.03, "does not hold")])
def test_no_better_allows_a_gain_of_a_twentieth_of_the_range(gain, verdict):
    claims = findings(planted(noise=0.001, **{FAIRNESS: [0.5, 0.9, 0.9, 0.5, 0.5 + gain, 0.9, 0.9, 0.9, 0.9]}))
    assert claims.set_index("claim").at["fairness is no better", "verdict"] == verdict


def test_claims_with_no_pairs_are_not_measured_and_one_member_is_no_ensemble():
    claims = findings(planted().sel(setup=["alone", "alone(pre)", "bagging_1"]))
    assert set(claims["verdict"]) == {"not measured"}


@pytest.mark.parametrize(
    ("verdicts", "expected"),
    [
        (["holds", "holds"], "holds"),
        (["holds", "unclear"], "holds in part"),
        (["unclear", "holds"], "unclear"),
        (["holds", "does not hold"], "does not hold"),
        (["unclear", "not measured"], "unclear"),
    ],
)
def test_a_finding_holds_only_if_all_its_claims_do(verdicts, expected):
    assert overall_verdict(pd.DataFrame({"verdict": verdicts, "is_main": [True, False]})) == expected


def test_datasets_are_split_at_8000_rows_and_a_symmetric_impact_of_049():
    table = guidance(planted([7999, 8000, 8000, 8000], [0.49, 0.48, 1 / 0.48, 0.9]))
    assert table.groupby(["size", "disparity"])["n_datasets"].max().to_dict() == {
        ("small", "less unfair"): 1,
        ("large", "very unfair"): 2,
        ("large", "less unfair"): 1,
        ("any", "any"): 4,
    }


def test_only_the_top_third_on_both_fairness_and_f1_is_ranked():
    # The quickest of all is unfair, and the fairest of all has the worst F1.
    results = planted(noise=0.001, fit_seconds=range(1, 10))
    assert ranking(results, "time").index.tolist() == list(SETUPS.index[-3:])
    results = planted(noise=0.001, f1=[0.5, 0.5, 0.5, 0.5, 0.5, 0.7, 0.8, 0.9, 0.1])
    table = ranking(results, "fairness")
    assert table["n_top_third"].to_dict() == {"bagging_9(post)": 4, "pre(bagging_9)": 4, "bagging_9(pre)": 0}
    assert ranking(results, "fairest").index[0] == "post(bagging_9)"


@pytest.mark.parametrize("flaw", ["nearly_constant", "status"])
def test_a_setup_that_is_constant_or_fails_on_one_dataset_wins_nothing_and_sets_no_scale(flaw):
    results, star = planted(), "post(bagging_9)"
    assert ranking(results, "fairness").index[0] == star
    results[flaw].loc[{"dataset": "c", "setup": star} | ({"seed": 7} if flaw == "status" else {})] = 1
    assert star not in set(guidance(results)["setup"])
    on_c = scaled(results).query("dataset == 'c' and measure == 'f1' and statistic == 'level'").set_index("setup")
    assert np.isnan(on_c.at[star, "scaled"])
    assert on_c.at["bagging_9(post)", "scaled"] == 1


def test_a_setup_that_shines_on_one_dataset_is_judged_on_them_all():
    means = np.tile(np.linspace(0.5, 0.9, len(SETUPS)), (4, 1))
    means[0, 0] = 1
    table = ranking(planted(noise=0.001, f1=means, **{FAIRNESS: means}), "fairness")
    assert (table.index[-1], table["n_top_third"].iloc[-1]) == ("alone", 1)
    assert table.at["alone", "estimate"] == pytest.approx(0.25, abs=0.01)
    assert (table["n_datasets"] == 4).all()


def test_a_dataset_on_which_most_setups_are_constant_does_not_guide():
    results = planted()
    results["nearly_constant"].loc["c", SETUPS.index[4:]] = 1
    assert (guidance(results)["n_datasets"] == 3).all()


def test_ties_are_paired_by_fold():
    results = planted(noise=0.001, **{FAIRNESS: [0.1] * 6 + [0.78, 0.8, 0.8]})
    # Folds differ far more than the set-ups do, but alike for all.
    results[FAIRNESS] += xr.DataArray(np.random.default_rng(1).normal(0, 0.1, FOLDS), dims="seed")
    table = ranking(results, "fairness")
    assert table["tied"].tolist() == [False, True, False]
    assert table["ci_high"].iloc[2] > table["estimate"].iloc[0]


def test_a_stopped_search_compares_setups_on_the_same_folds():
    results = planted()
    results["status"].loc[:, "alone(pre)", 9:] = 2
    pd.testing.assert_frame_equal(guidance(results), guidance(results.sel(seed=slice(0, 8))))


def test_the_snippets_dataset_has_the_commonest_method():
    results = planted()
    results["mitigator"].loc[:, "post(bagging_9)"] = ["reject_option", "lfr k=5", "lfr k=9", "reweighing"]
    assert ranking(results, "f1").at["post(bagging_9)", "example"] == "b"


def test_what_is_not_a_whole_search_is_refused_with_the_mend():
    results = planted()
    for wrong, message in [
        (results.drop_attrs(), "not the results of a search"),
        (results.drop_vars("f1"), 'lack "f1"'),
        (results.sel(dataset="a"), r"sel\(dataset=\[...\]\)"),
    ]:
        with pytest.raises(fa.CubeError, match=message):
            guidance(wrong)
