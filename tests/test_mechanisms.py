import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import fairmiss
from fairmiss import MAR, MCAR, MNAR, MAR_group_label, MAR_label, StudyError
from fairmiss.stages.drivers import Roles, plan_holes
from fairmiss.stages.holes import hole_probabilities
from fairmiss.tables.columns import Columns

ROWS = 40_000
ROLES = {"group": "sex", "privileged": "male", "label": "hired", "favorable": True}
BUILT_IN = [MCAR(), MAR(), MNAR(), MAR_label(), MAR_group_label()]


@pytest.fixture(scope="module")
def frame():
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "income": random.lognormal(size=ROWS),
            "savings": random.normal(size=ROWS),
            "age": random.uniform(20, 60, ROWS),
            "job": random.choice(["common", "middling", "rare"], ROWS, p=[0.6, 0.3, 0.1]),
            "sex": random.choice(["male", "female"], ROWS, p=[0.85, 0.15]),
            "hired": random.random(ROWS) < 0.3,
            "household": np.arange(ROWS) // 4,
        }
    )


def holes(frame, mechanism, rate=0.3, column="income", seed=0, **roles):
    return fairmiss.ampute(frame, [column], mechanism, rate, seed, **ROLES, **roles)[column].isna().to_numpy()


def probabilities(frame, mechanism, rate, is_train):
    roles = Roles(["income"], None, "hired", frame["hired"].to_numpy(), (frame["sex"] == "male").to_numpy())
    return hole_probabilities(plan_holes(mechanism, Columns(frame), roles), "income", is_train, rate)


def assert_log_odds(is_hole, predictors, expected):
    fit = sm.Logit(is_hole, sm.add_constant(np.column_stack(predictors).astype(float))).fit(disp=False)
    assert (abs(fit.params[1:] - expected) < 4 * fit.bse[1:]).all(), fit.params


def z(values):
    return (values - values.mean()) / values.std()


@pytest.mark.parametrize("mechanism", [*BUILT_IN, MNAR(strength=20), MNAR(shape="mid"), MAR(on="job", strength=-3)])
@pytest.mark.parametrize("rate", [0.001, 0.3, 0.99])
def test_the_mean_chance_on_training_rows_is_exactly_the_rate_even_on_skewed_data(frame, mechanism, rate):
    is_train = np.arange(ROWS) % 5 > 0
    assert probabilities(frame, mechanism, rate, is_train)[is_train].mean() == pytest.approx(rate, abs=1e-9)


@pytest.mark.parametrize("mechanism", BUILT_IN)
def test_the_realised_rate_is_within_binomial_error(frame, mechanism):
    assert abs(holes(frame, mechanism).mean() - 0.3) < 4 * np.sqrt(0.3 * 0.7 / ROWS)


@pytest.mark.parametrize(
    ("mechanism", "expected"),
    [
        (MCAR(), [0, 0, 0, 0]),
        (MAR(strength=1.32), [2.64, 0, 0, 0]),
        (MAR_label(), [0, 2, 0, 0]),
        (MAR_group_label(), [0, 0, 2, 0]),
        (MNAR(strength=0.5), [0, 0, 0, 0.5]),
    ],
)
def test_a_logistic_regression_recovers_each_built_in_driver(frame, mechanism, expected):
    is_female = frame["sex"] == "female"
    predictors = [is_female, frame["hired"], is_female & frame["hired"], z(frame["income"])]
    assert_log_odds(holes(frame, mechanism), predictors, expected)


@pytest.mark.parametrize(
    ("shape", "expected"), [("right", [2, 0]), ("left", [-2, 0]), ("mid", [0, -2]), ("tail", [0, 2])]
)
def test_shapes(frame, shape, expected):
    age = z(frame["age"])
    assert_log_odds(holes(frame, MAR(on="age", shape=shape, strength=2)), [age, abs(age)], expected)


def test_several_drivers_are_weighted_and_their_sum_is_standardised(frame):
    is_hole = holes(frame, MAR(on={"age": 3, "savings": -4}))
    assert_log_odds(is_hole, [z(frame["age"]), z(frame["savings"])], [0.6, -0.8])


@pytest.mark.parametrize(("levels", "expected"), [(None, [2, 2]), ("rare", [0, 2]), (["common", "rare"], [-2, 0])])
def test_the_rarer_levels_count_as_high_unless_others_are_named(frame, levels, expected):
    is_hole = holes(frame, MAR(on="job", levels=levels))
    assert_log_odds(is_hole, [frame["job"] == "middling", frame["job"] == "rare"], expected)


def test_where_confines_the_holes_and_the_rate_is_among_those_rows(frame):
    is_hole, is_young = holes(frame, MNAR(where={"age": {"below": 40}}), 0.5), frame["age"] < 40
    assert not is_hole[~is_young].any()
    assert is_hole[is_young].mean() == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("mechanism", BUILT_IN)
def test_holes_at_a_lower_rate_are_among_those_at_a_higher(frame, mechanism):
    lower, higher = holes(frame, mechanism, 0.1), holes(frame, mechanism, 0.3)
    assert higher[lower].all()
    assert not holes(frame, mechanism, 0).any()
    assert (holes(frame, mechanism, 0.1, seed=1) != lower).any()


def test_columns_go_missing_apart_unless_together(frame):
    apart, together = (
        fairmiss.ampute(frame, ["income", "savings"], MCAR(together=flag), 0.3).isna() for flag in (False, True)
    )
    assert (apart["income"] & apart["savings"]).mean() == pytest.approx(0.09, abs=0.006)
    assert together["income"].equals(together["savings"].rename("income"))
    np.testing.assert_array_equal(apart["income"], holes(frame, MCAR()))


def test_a_cluster_loses_all_its_values_or_none(frame):
    by_household = holes(frame, MCAR(by_cluster=True), cluster="household").reshape(-1, 4)
    assert (by_household == by_household[:, :1]).all()
    assert by_household.mean() == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("mechanism", [MNAR(), MAR(on="job", levels="rare"), MAR(on=["age", "savings"])])
def test_no_training_rows_chance_depends_on_the_test_rows(frame, mechanism):
    is_train = np.arange(ROWS) < ROWS // 2
    other = frame.copy()
    other.loc[~is_train, ["income", "age"]] *= 10
    other.loc[~is_train, "job"] = "rare"
    before, after = (probabilities(each, mechanism, 0.3, is_train)[is_train] for each in (frame, other))
    np.testing.assert_array_equal(before, after)


def test_levels_of_about_one_size_do_not_swap_between_splits(frame):
    frame = frame.assign(town=np.where(np.arange(ROWS) % 2, "north", "south"))
    splits = np.random.default_rng(0).random((10, ROWS)) < 0.8
    assert len({probabilities(frame, MAR(on="town"), 0.3, is_train)[0] > 0.3 for is_train in splits}) == 1


def test_holes_that_were_there_stay_and_the_rate_is_among_the_rest(frame):
    was_hole = holes(frame, MCAR(), 0.5, seed=9)
    is_hole = holes(frame.assign(income=frame["income"].mask(was_hole)), MNAR())
    assert is_hole[was_hole].all()
    assert is_hole[~was_hole].mean() == pytest.approx(0.3, abs=0.015)


def test_ampute_copies_takes_any_dtype_and_changes_nothing_else():
    columns = {"count": [1, 2] * 50, "flag": [True, False] * 50, "word": ["NA", "b"] * 50, "kept": range(100)}
    frame = pd.DataFrame(columns, index=[7] * 100).assign(level=pd.Categorical(["x", "y"] * 50))
    before = frame.copy()
    holed = fairmiss.ampute(frame, ["count", "flag", "word", "level"], "MCAR", 0.4)
    pd.testing.assert_frame_equal(frame, before)
    assert (holed.isna().sum() > 20).tolist() == [True, True, True, False, True]
    for name in frame:
        is_kept = holed[name].notna().to_numpy()
        assert holed[name][is_kept].tolist() == frame[name][is_kept].tolist()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda frame: MCAR(on="age"), "MCAR has no driver"),
        (lambda frame: MAR(strenght=2), 'Did you mean "strength"'),
        (lambda frame: fairmiss.ampute(frame, "income", MCAR(), 30), "write 0.3"),
        (lambda frame: fairmiss.ampute(frame, "incom", MCAR(), 0.3), 'Did you mean "income"'),
        (lambda frame: fairmiss.ampute(frame, "income", MAR(), 0.3), "Give group and privileged"),
        (lambda frame: fairmiss.ampute(frame, "income", MAR(on="income"), 0.3), "that is MNAR"),
        (lambda frame: fairmiss.ampute(frame, "income", "MARR", 0.3), 'Did you mean "MAR"'),
        (lambda frame: fairmiss.ampute(frame, "income", MCAR, 0.3), r"Call it: MCAR\(\)"),
        (lambda frame: holes(frame, MCAR(), column="sex"), "never get holes"),
    ],
)
def test_mistakes_are_named(frame, attempt, message):
    with pytest.raises(StudyError, match=message):
        attempt(frame)
