"""The table [model.NAME]: what it builds, what it refuses, and its models in a grid."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import fairmiss
from fairmiss.errors import NotApplicable, StudyError
from fairmiss.spec.models import IN_ESTIMATOR, MITIGATORS, MODELS, Model
from fairmiss.stages.building import build, check
from fairmiss.stages.modelling import decide, fit_model
from studies import loans
from unfair import table

ROOT = Path(__file__).parents[1]
PAIR = ["logistic", "tree"]


def study(**models):
    roles = {"label": "decision", "favorable": "approved", "group": "sex", "privileged": "male", "incomplete": "income"}
    grid = {"datasets": "loans", "mechanisms": "MAR", "rates": 0.3, "models": list(models), "seeds": 1}
    grid["imputers"] = ["mean", "weighted", "native"]
    return fairmiss.Study(grid=grid, dataset={"loans": {"data": loans(900), **roles}}, model=models)


def outline(estimator):
    inner = [*getattr(estimator, "estimators", []), getattr(estimator, "final_estimator", None)]
    inner = [outline(each) for each in [getattr(estimator, "estimator", None), *inner] if each is not None]
    return re.sub("Classifier|Regression|Decision", "", type(estimator).__name__) + f"({', '.join(inner)})" * bool(
        inner
    )


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"use": "logistic", "mitigator": {"use": "lfr", "params": {"k": 3}}}, "LFR(Logistic)"),
        ({"use": "tree", "ensemble": "bagging", "mitigator": "reweighing"}, "Bagging(Reweighing(Tree))"),
        ({"use": "tree", "ensemble": "boosting", "mitigator": "lfr", "level": "ensemble"}, "LFR(Boosting(Tree))"),
        ({"use": "metafair", "ensemble": "bagging", "level": "estimator"}, "Bagging(MetaFair)"),
        ({"ensemble": "voting", "members": PAIR, "mitigator": "lfr"}, "Voting(LFR(Logistic), LFR(Tree))"),
        ({"ensemble": "voting", "members": ["svm", GaussianNB()]}, "Voting(CalibratedCV(SupportVectors), GaussianNB)"),
        (
            {"ensemble": "stacking", "members": PAIR, "passthrough": True, "final": "gerryfair"},
            "Stacking(Logistic, Tree, GerryFair)",
        ),
        ({"use": "tree", "per_group": True, "mitigator": "reject_option"}, "RejectOption(PerGroup(Tree))"),
        ({"use": "sklearn.linear_model.Ridge", "per_group": True}, "PerGroup(Ridge)"),
    ],
)
def test_a_table_builds_what_it_says(keys, expected):
    assert outline(build(Model(**keys), seed=0)) == expected


def test_members_may_be_other_tables():
    shallow = {"use": "tree", "params": {"max_depth": 2}, "mitigator": "reweighing"}
    stack = {"ensemble": "stacking", "members": ["shallow", "logistic"], "final": "shallow", "passthrough": True}
    built = build(study(stack=stack, shallow=shallow).models["stack"], seed=0)
    assert outline(built) == "Stacking(Reweighing(Tree), Logistic, Reweighing(Tree))"
    assert built.final_estimator.estimator.max_depth == 2


def test_a_model_has_the_same_seed_alone_mitigated_and_as_a_member_but_a_repeated_member_has_its_own():
    alone = build(Model(use="forest"), 3).random_state
    assert build(Model(use="forest", mitigator="reweighing"), 3).estimator.random_state == alone
    members = build(Model(ensemble="voting", members=["tree", "forest", "forest"]), 3).estimators
    assert members[1].random_state == alone != members[2].random_state


def test_a_boosted_tree_is_a_stump_unless_it_is_limited_otherwise():
    tables = [{}, {"max_depth": 3}, {"min_samples_leaf": 9}]
    built = [build(Model(use="tree", ensemble="boosting", params=params), 0) for params in tables]
    assert [each.estimator.max_depth for each in built] == [1, 3, None]


def test_saying_a_default_is_the_same_as_leaving_it_out():
    bagged = {"use": "tree", "ensemble": "bagging", "mitigator": "lfr"}
    spelt_out = {"mitigator": {"use": "lfr"}, "ensemble_size": 10, "level": "estimator", "per_group": False}
    assert Model(**bagged) == Model(**bagged | spelt_out) == Model(**Model(**bagged).model_dump())
    assert {key for key, value in Model(use="tree") if value is not None} == {"use", "params"}


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"use": "tree", "mitigator": "reweighting"}, 'Did you mean "reweighing"'),
        ({"use": "tree", "mitigator": "metafair"}, 'a model of its own. Write use = "metafair"'),
        ({"use": "tree", "mitigator": ["lfr", "reweighing"]}, "a model takes one mitigator"),
        ({"use": "lfr"}, 'Write mitigator = "lfr"'),
        ({"use": "bagging"}, 'Write ensemble = "bagging"'),
        ({"use": "tree", "ensemble": "baging"}, 'Did you mean "bagging"'),
        ({"use": "tree", "ensemble_size": 5}, "ensemble_size describes an ensemble, but there is none"),
        ({"use": "tree", "mitigator": "lfr", "level": "ensemble"}, "level describes an ensemble, but there is none"),
        ({"members": PAIR}, "members describes an ensemble"),
        ({"ensemble": "bagging", "members": PAIR}, "copies of one model"),
        ({"ensemble": "boosting"}, "copies of one model"),
        ({"ensemble": "voting", "use": "tree"}, "two or more `members`"),
        ({"ensemble": "stacking", "members": ["tree"]}, "two or more `members`"),
        ({"ensemble": "voting", "members": PAIR, "ensemble_size": 3}, "is the number of its members"),
        ({"ensemble": "voting", "members": PAIR, "passthrough": True}, "only stacking has a final estimator"),
        ({"ensemble": "voting", "members": ["tree", "forrest"]}, 'Did you mean "forest"'),
        ({"ensemble": "voting", "members": ["tree", {"use": "knn", "threshold": 0.2}]}, "would do nothing"),
        ({"use": "tree", "ensemble": "bagging", "ensemble_size": 0}, "ensemble_size: should be greater than"),
        ({"use": "tree", "ensemble": "bagging", "ensemble_params": {"n_estimators": 3}}, "the model's own keys"),
        ({"use": "tree", "ensemble": "bagging", "level": "ensemble"}, "where a mitigator acts, but there is none"),
        ({"use": "tree", "ensemble": "bagging", "mitigator": "lfr", "level": "both"}, "'estimator' or 'ensemble'"),
        ({"use": "gerryfair", "ensemble": "bagging", "level": "ensemble"}, "acts only at the estimator level"),
        (
            {"ensemble": "voting", "members": ["metafair", "tree"], "mitigator": "lfr", "level": "ensemble"},
            "never both",
        ),
        (
            {"ensemble": "voting", "members": ["tree", {"use": "knn", "mitigator": "lfr"}], "mitigator": "lfr"},
            "a mitigator of its own",
        ),
        ({"ensemble": "stacking", "members": PAIR, "final": "metafair"}, "Add passthrough = true"),
        ({"use": "adversarial", "per_group": True}, "sees no gap"),
        ({"use": "tree", "mitigator": "reject_option", "threshold": 0.3}, "settles who is selected"),
        ({"use": "tree", "mitigator": {"use": "lfr", "params": {"estimator": 1}}}, "the model's own `use`"),
        ({"mitigator": "lfr"}, "use: this is required"),
    ],
)
def test_a_table_that_makes_no_sense_is_refused_with_the_reason(keys, reason):
    with pytest.raises(StudyError, match=rf"\[model\.m\].*{re.escape(reason)}"):
        study(m=keys)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"use": "tree", "mitigator": {"use": "lfr", "params": {"K": 3}}}, 'no parameter "K". Did you mean "k"'),
        ({"use": "tree", "mitigator": {"use": "lfr", "params": {"k": 1}}}, "'k' parameter of LFR"),
        ({"use": "tree", "mitigator": {"use": "reject_option", "params": {"metric_lb": 0.1}}}, "above metric_ub"),
        ({"use": "tree", "mitigator": "sklearn.naive_bayes.GaussianNB"}, 'no parameter "estimator"'),
        ({"use": "tree", "params": {"max_depth": -1}, "ensemble": "bagging"}, "'max_depth' parameter"),
        ({"use": "tree", "ensemble": "boosting", "ensemble_params": {"learning_rate": 0}}, "'learning_rate' parameter"),
        ({"ensemble": "voting", "members": ["tree", "sklearn.linear_model.Ridge"]}, "Ridge is not a classifier"),
    ],
)
def test_a_bad_parameter_at_any_depth_is_found_before_any_fit(keys, reason):
    with pytest.raises(StudyError, match=reason):
        check(Model(**keys))


def fit_and_decide(keys, rows, test, weights=None):
    model = Model(**keys)
    estimator = fit_model(model, 0, rows.X, rows.y == 1, rows.group == 1, weights)
    return decide(model, estimator, test.X, test.group == 1)


@pytest.mark.parametrize("use", [*MODELS, "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"])
def test_weights_reach_every_model(use):
    rows, test, is_flipped = table(900), table(500, 1), np.arange(900) % 3 > 0
    rows, weights = rows._replace(y=rows.y ^ is_flipped), np.where(is_flipped, 0.001, 3)
    keys = {"use": use, "params": {"min_weight_fraction_leaf": 0.02} if use in ("tree", "forest") else {}}
    weighted, again = (fit_and_decide(keys, rows, test, weights) for _ in range(2))
    assert np.mean(weighted[:, 0] == test.y) > 0.65
    np.testing.assert_array_equal(weighted, again)


def test_a_mitigator_from_elsewhere_keeps_its_own_rule():
    eager = {"use": "sklearn.model_selection.FixedThresholdClassifier", "params": {"threshold": 0.2}}
    check(Model(use="logistic", mitigator=eager))
    decisions, _, probabilities = fit_and_decide({"use": "logistic", "mitigator": eager}, table(300), table(300)).T
    np.testing.assert_array_equal(decisions, probabilities >= 0.2)


def test_holes_in_the_test_rows_alone_are_not_applicable_too():
    holed = table(100)._replace(X=np.where(np.eye(100, 7), np.nan, table(100).X))
    with pytest.raises(NotApplicable):
        fit_and_decide({"use": "logistic"}, table(100), holed)
    assert np.isfinite(fit_and_decide({"use": "tree"}, table(100), holed)).all()


@pytest.fixture(scope="module")
def cube():
    manual = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in ("models.md", "mitigators.md"))
    models = tomllib.loads("\n".join(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)))["model"]
    tree = {"use": "tree", "params": {"min_samples_leaf": 20}}
    models |= {"plain": tree} | {name: tree | {"mitigator": name} for name in MITIGATORS}
    return fairmiss.run(study(**models, **{name: {} for name in IN_ESTIMATOR}), jobs=1, quiet=True).squeeze()


def test_the_ten_and_the_manuals_examples_are_models_in_a_grid(cube):
    filled = cube.sel(imputer=["mean", "weighted"], test="original")
    assert (filled["status"] == 0).all(), cube.attrs["failures"]
    assert (filled["baseline_balanced_accuracy"] > 0.52).all()
    assert (filled["brier"].sel(imputer="mean") != filled["brier"].sel(imputer="weighted")).all()
    gaps = abs(filled["baseline_statistical_parity_difference"].sel(imputer="mean"))
    assert (gaps.sel(model=["lfr", "prejudice_remover"]) < gaps.sel(model="plain")).all()


def test_only_models_that_cannot_take_holes_are_not_applicable(cube):
    status = cube["status"].sel(imputer="native")
    assert (status.sel(model=["lfr", *IN_ESTIMATOR]) == 3).all()
    assert (status.sel(model=["plain", *MITIGATORS.keys() - {"lfr"}]) == 0).all()
    assert set(status.values) == {0, 3}


@pytest.mark.parametrize("page", ["models.md", "mitigators.md"])
def test_the_manuals_python_runs(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
    names = {}
    exec("".join(blocks), names)
    assert set(names["decisions"]) == {False, True}


def test_the_shipped_design_has_all_ten_and_their_controls():
    models = fairmiss.Study.from_file(ROOT / "study/designs/mitigators_under_missingness.toml").models
    for model in models.values():
        check(model)
    used = {(model.mitigator or model).use for model in models.values()}
    assert used == {*MITIGATORS, *IN_ESTIMATOR, "logistic", "mlp"}
