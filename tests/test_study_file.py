"""Bad input is refused, by name, before any fit."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.feature_selection import mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

import fairmiss
from fairmiss import Study, StudyError
from fairmiss.running.workload import load_workload
from fairmiss.spec.describing import describe
from fairmiss.tables.columns import Columns
from fairmiss.tables.matching import rows_meeting
from studies import command, loans


def load(path):
    return load_workload(Study.from_file(path))


def own(options):
    return ('["MCAR"]', '["own"]'), f"[mechanism.own]\n{options}"


@pytest.mark.parametrize(
    ("edit", "extra", "message"),
    [
        (("rates", "rats"), "", '[grid]: there is no key "rats". Did you mean "rates"?'),
        (("[grid]", "[gird]"), "", 'there is no key "gird". Did you mean "grid"?'),
        (
            ("[0.3]", "[30]"),
            "",
            "[grid] rates: a rate is a share from 0 up to but not including 1, not 30. For 30%, write 0.3.",
        ),
        (("[0.3]", "[1]"), "", "not including 1, not 1."),
        (("[0.3]", "[nan]"), "", "not including 1, not nan."),
        (("[0.3]", "[0.3, 0.30]"), "", "0.3 is listed more than once"),
        (("rates = [0.3]", ""), "", "mechanisms and rates go together"),
        (("seeds = 3", "seeds = 0"), "", "[grid] seeds: give a count of at least 1"),
        (("seeds = 3", "seeds = 2.5"), "", "[grid] seeds: give a count"),
        (("seeds = 3", "seeds = 10_000_000_000"), "", "past the limit"),
        (("seeds = 3", "seeds = 100_000"), "[split]\nfolds = 100", "10,000,000 cells are past the limit of 5,000,000"),
        (('"MCAR"', '"mcar"'), "", '[grid] mechanisms: there is no mechanism "mcar". Did you mean "MCAR"?'),
        (('"mean"', '"meen"'), "", '[grid] imputers: there is no imputer "meen". Did you mean "mean"?'),
        (('"logistic"', '"logit"'), "", '[grid] models: there is no model "logit". Did you mean "logistic"?'),
        (('["loans"]', '["loan"]'), "", 'there is no dataset "loan". Did you mean "loans"?'),
        (('label = "decision"', ""), "", "[dataset.loans] label: this is required"),
        (('"loans.csv"', '"absent.csv"'), "", "[dataset.loans] path: cannot read"),
        (
            ('"decision"', '"decison"'),
            "",
            '[dataset.loans] label: there is no column "decison". Did you mean "decision"?',
        ),
        (('"male"', '"M"'), "", '[dataset.loans] privileged: no row has sex = "M". Values in that column: "female" ('),
        (('"male"', '["male", "female"]'), "", "there is no unprivileged group"),
        (('"male"', "{ at_lest = 3 }"), "", 'there is no condition "at_lest". Did you mean "at_least"?'),
        (('"male"', "{ above = 3 }"), "", 'above compares numbers. "sex" holds text'),
        (('"approved"', "{ present = true }"), "", "so the label has one class"),
        (('group = "sex"', 'group = ["sex", "age"]'), "", "give a table with a rule for each"),
        (('["income"]', '["sex"]'), "", "never get holes"),
        (('["income"]', "[]"), "", "list the columns that get them"),
        (None, 'keep = { decision = "approved" }', "so the label has one class"),
        (
            None,
            "keep = { age = { above = 99 } }",
            "no row has age = { above = 99 }. Values in that column: from 18 to 69",
        ),
        (None, 'features = ["age"]', '[dataset.loans] incomplete: "income" is not a feature'),
        (None, 'features = ["income", "decision"]', "is the label, so it cannot be a feature"),
        (None, 'features = ["income", "Decision"]', "is the label, so it cannot be a feature"),
        (None, 'unprivileged = ["male", "female"]', "meet both this rule and privileged"),
        (None, "[split]\ntest_size = 20", "[split] test_size: should be less than 1, but is 20."),
        (None, "[split]\ntest_size = 0.2\nfolds = 3", "test_size or folds, not both"),
        (None, "[split]\ntest_size = 0.999999", "too few for this split"),
        (None, '[model.m]\nuse = "logistic"\nthreshold = 50', "[model.m] threshold: should be less than 1"),
        (None, '[model.m]\nuse = "forrest"', '[model.m] use: there is no built-in model "forrest"'),
        (None, '[mechanism.MCAR]\nuse = "MNAR"', "a mechanism named MCAR cannot be MNAR"),
        (None, 'columns = ["a", "b"]', "columns has 2 names, but"),
        (None, 'columns = ["income", "age", "work", "sex", "decision"]', "has a header row of its own"),
        (None, 'keep = { age = ">=30" }', "write a condition like { at_least"),
        (None, "features = [income]", "not valid TOML"),
        (*own('use = "MCAR"\nstrength = 2'), "[mechanism.own]: MCAR has no driver"),
        (*own('use = "MAR"\nstrength = 0'), "that is MCAR, not MAR"),
        (*own('use = "MAR"\non = "income"'), "which gets holes: that is MNAR, not MAR"),
        (*own('use = "MAR"\non = "decision"'), "Use MAR_label"),
        (*own('use = "MAR"\non = "agee"'), 'Did you mean "age"?'),
        (*own('use = "MAR"\nshape = "tail"'), "would be MCAR, not MAR"),
        (*own('use = "MAR"\nshape = "up"'), "[mechanism.own] shape: should be 'right', 'left', 'mid' or 'tail'"),
        (*own('use = "MAR"\nwhere = { sex = "female" }'), "would be MCAR, not MAR"),
        (*own('use = "MAR"\non = "job"\nlevels = ["pilot"]'), 'no row has job = ["pilot"]'),
        (*own('use = "MCAR"\nwhere = { income = { above = 50 } }'), "that is MNAR, not MCAR"),
        (*own('use = "MNAR"\non = "age"'), "which is not hidden: that is MAR, not MNAR"),
        (*own('use = "MCAR"\nby_cluster = true'), "needs a cluster column"),
        (
            ('["MCAR"]', '["own"]'),
            'hidden = ["age"]\n[mechanism.own]\nuse = "MAR"\non = "age"',
            "is hidden: that is MNAR",
        ),
    ],
)
def test_a_mistake_is_named_with_its_place(study_file, edit, extra, message):
    path = study_file(*[edit] * bool(edit), extra=extra)
    with pytest.raises(StudyError) as caught:
        load(path)
    assert str(caught.value).startswith(str(path))
    assert message in str(caught.value)


def test_a_driver_with_holes_is_not_mar(study_file):
    edit, extra = own('use = "MAR"\non = "age"')
    with pytest.raises(StudyError, match="has 1 holes: that is not MAR"):
        load(study_file(edit, extra=extra, frame=loans().assign(age=lambda frame: frame["age"].mask(frame.index == 0))))


def test_several_mistakes_are_shown_at_once_with_status_2_and_no_traceback(study_file, tmp_path):
    done = command("run", study_file(('"male"', '"M"'), ('"approved"', '"yes"')), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert [line.split("] ")[1].split(":")[0] for line in done.stderr.splitlines()] == ["favorable", "privileged"]
    assert not (tmp_path / "outputs").exists()


def test_wrongly_described_estimators_are_refused_before_any_fit(study_file, tmp_path):
    tables = {
        'use = "forest"\nparams = { max_dept = 3 }': 'no parameter "max_dept". Did you mean "max_depth"?',
        'use = "logistic"\nparams = { C = -1 }': "The 'C' parameter of Logistic must be",
        'use = "adversarial"\nparams = { engine = "torch" }': "The 'engine' parameter",
        'use = "sklearn.ensemble.ExtraTreeClassifiers"': 'Did you mean "ExtraTreesClassifier"?',
        'use = "sklern.svm.SVC"': 'cannot import "sklern.svm"',
        'use = "math.sqrt"': "is not a scikit-learn estimator",
        'use = "sklearn.linear_model.Ridge"': "Ridge is not a classifier",
        'use = "sklearn.ensemble.VotingClassifier"': "Give it in params",
        'use = "sklearn.svm.LinearSVC"\nthreshold = 0.3': "cannot take a threshold",
    }
    names = [f"m{number}" for number in range(len(tables))]
    extra = "".join(f"[model.{name}]\n{table}\n" for name, table in zip(names, tables, strict=True))
    extra += f"[model.spy]\nuse = 'odd_models.Odd'\nparams = {{ diary = '{tmp_path / 'diary'}' }}\n"
    extra += "[imputer.knn]\nparams = { neighbors = 3 }"
    path = study_file(('["logistic"]', str(["spy", *names])), ('"mean"', '"knn"'), extra=extra)
    with pytest.raises(StudyError) as caught:
        fairmiss.run(path, tmp_path / "out")
    first, *lines = str(caught.value).splitlines()
    assert '[imputer.knn]: there is no parameter "neighbors". Did you mean "n_neighbors"?' in first
    for name, message, line in zip(names, tables.values(), lines, strict=True):
        assert f"[model.{name}]" in line
        assert message in line
    assert not (tmp_path / "diary").exists()
    assert not (tmp_path / "out" / "cube.nc").exists()


@pytest.mark.parametrize(
    ("column", "rule", "expected"),
    [
        ("age", 30, [1]),
        ("age", {"at_least": 30}, [1, 2]),
        ("age", {"above": 20, "below": 40}, [1]),
        ("age", [{"at_most": 20}, 40], [0, 2]),
        ("age", {"present": False}, [3]),
        ("age", {"not": 30}, [0, 2]),
        ("word", {"starts_with": "sub"}, [0, 1]),
        ("word", {"not": ["None", "sub b"]}, [0]),
        ("word", "None", [2]),
        ("flag", True, [0, 3]),
        ("digit", 1, [0, 2]),
        ("mixed", 1, [0, 1]),
    ],
)
def test_rules(column, rule, expected):
    frame = pd.DataFrame({"age": [20, 30, 40, np.nan], "word": ["Sub a", " SUB  b", "None", "NA"]})
    frame = frame.assign(
        flag=[True, False, False, True], digit=["1", "2", "1.0", "?"], mixed=["1", "1.0", "0", "pending"]
    )
    assert np.flatnonzero(rows_meeting(Columns(frame), {column: rule})).tolist() == expected


def test_rows_that_are_left_out_are_counted_by_reason(study_file):
    frame = loans().assign(age=50)
    frame.loc[:9, "age"], frame.loc[10:14, "decision"], frame.loc[15:17, "sex"], frame.loc[18:19, "sex"] = (
        9,
        None,
        "?",
        "x",
    )
    dataset = load(study_file(extra='keep = { age = 50 }\nunprivileged = "female"', frame=frame)).datasets["loans"]
    counts = {"read": 1000, "not kept": 10, "no label": 5, "no group": 3, "in neither group": 2, "used": 980}
    assert counts.items() <= dataset.row_counts.items()
    np.testing.assert_array_equal(dataset.privileged, frame["sex"][20:] == "male")


def test_the_privileged_meet_every_group_columns_rule(study_file):
    edits = ('group = "sex"', 'group = ["sex", "age"]'), ('"male"', '{ sex = "male", age = { at_least = 26 } }')
    expected = loans().eval("sex == 'male' and age >= 26")
    np.testing.assert_array_equal(load(study_file(*edits)).datasets["loans"].privileged, expected)


def test_a_hidden_column_drives_holes_and_nothing_else_sees_it(study_file):
    workload = load(
        study_file(('["MCAR"]', '["own"]'), extra='hidden = ["age"]\n[mechanism.own]\nuse = "NMAR"\non = "age"')
    )
    assert workload.datasets["loans"].features == ["income", "job", "sex"]
    np.testing.assert_array_equal(workload.plans["loans"]["own"].drivers["income"][0].values, loans()["age"])


def test_long_identifiers_stay_apart_as_clusters(study_file):
    frame = loans().assign(home=10**18 + np.arange(1000) // 2)
    assert len(set(load(study_file(extra='cluster = "home"', frame=frame)).datasets["loans"].clusters)) == 500


def test_class_weights_from_toml_are_by_class(study_file):
    study = Study.from_file(study_file(extra="[model.logistic]\nparams = { class_weight = { 0 = 1, 1 = 3 } }"))
    assert study.models["logistic"].params == {"class_weight": {0: 1, 1: 3}}


@pytest.mark.parametrize(
    "make",
    [
        lambda size: GridSearchCV(LogisticRegression(), {"C": np.arange(size)}, cv=KFold(3)),
        lambda size: {"C": stats.loguniform(1, size)},
        lambda size: KFold(size),
        lambda size: partial(mutual_info_classif, n_neighbors=size),
        lambda size: lambda X: X * size,
        lambda size: {np.int64(0): 1, np.int64(1): size},
    ],
)
def test_python_objects_in_params_are_described_by_their_settings(make):
    first, again, other = (json.dumps(describe(make(size))) for size in (3, 3, 4))
    assert first == again != other
    assert "0x" not in first


def test_na_among_numbers_or_in_the_label_is_a_hole_whatever_missing_lists(study_file):
    frame = loans().astype({"age": object})
    frame.loc[:9, "decision"], frame.loc[10:14, "age"], frame.loc[15:16, "age"] = "NA", "NA", -1
    rows = load(study_file(extra="missing = [-1]", frame=frame)).datasets["loans"].row_counts
    assert (rows["no label"], rows["incomplete"]) == (10, 7)


def test_a_second_spelling_of_the_favourable_label_is_not_taken_for_the_other_class(study_file):
    frame = loans()
    frame.loc[500:, "decision"] += "."
    with pytest.raises(StudyError, match=r'matches "approved" but not "approved\."'):
        load(study_file(frame=frame))
    dataset = load(study_file(('"approved"', '["approved", "approved."]'), frame=frame)).datasets["loans"]
    np.testing.assert_array_equal(dataset.favorable, loans()["decision"] == "approved")
    assert dataset.sides["unprivileged"] == f'sex = "female" ({(frame["sex"] == "female").sum()})'


def test_a_bad_parameter_of_a_nested_estimator_is_refused_by_the_trial_fit(study_file):
    tables = dict(Study.from_file(study_file())) | {"model": {"logistic": make_pipeline(LogisticRegression(C=-1))}}
    tables["dataset"] = {"loans": tables["dataset"]["loans"].model_copy(update={"path": None, "data": loans()})}
    with pytest.raises(StudyError, match=r"\[model.logistic\]: The 'C' parameter"):
        fairmiss.run(Study(**tables))
