"""What the search tries, and how step 1 chooses. Nothing here starts a worker."""

import re
import tomllib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import fairmiss
from fairmiss.search import selection
from fairmiss.search.assembly import model_snippet
from fairmiss.search.running import Search
from fairmiss.search.scores import judge, read_scores
from fairmiss.search.selection import choose, is_nearly_constant, rank
from fairmiss.search.space import Space
from fairmiss.spec.models import ALL_MITIGATORS, Model
from fairmiss.spec.writing import table_text
from fairmiss_analysis.cubes import NEARLY_CONSTANT
from studies import loans

ROOT = Path(__file__).parents[1]
LOANS = {"label": "decision", "favorable": "approved", "group": "sex", "privileged": "male"}


def candidates(**rows):
    return pd.DataFrame(rows, ["disparate_impact", "precision", "f1", "recall"]).T


def study_of(frame=None, dataset=(), **options):
    table = LOANS | {"data": loans(200) if frame is None else frame} | dict(dataset)
    return fairmiss.Study(grid={"datasets": "loans"}, dataset={"loans": table}, ensembles=options)


def test_the_filters_apply_in_order_and_recall_decides():
    winner, reasons = choose(
        candidates(
            unfair=(0.79, 0.9, 0.99, 0.99),
            reversed=(1.26, 0.9, 0.99, 0.99),
            never_right=(1.0, 0.0, 0.0, 0.0),
            weak=(1.0, 0.3, 0.5, 0.98),
            weaker=(1.0, 0.3, 0.4, 0.98),
            precise=(0.8, 0.9, 0.8, 0.7),
            thorough=(1.25, 0.6, 0.7, 0.8),
        )
    )
    assert winner == "thorough"
    assert {name: reason.split()[0] for name, reason in reasons.items()} == {
        **dict.fromkeys(["unfair", "reversed"], "disparate"),
        **dict.fromkeys(["weak", "weaker"], "F1"),
        "never_right": "no",
        "precise": "recall",
    }


@pytest.mark.parametrize(("f1", "winner"), [([0.1, 0.6, 0.7], "c"), ([0.1, 0.1, 0.1, 0.2, 0.9], "e")])
def test_f1_must_pass_both_the_median_and_the_mean(f1, winner):
    rows = {name: (1, 0.5, each, 1 - each) for name, each in zip("abcde", f1, strict=False)}
    assert choose(candidates(**rows))[0] == winner


def test_a_filter_that_would_leave_nothing_is_skipped():
    assert choose(candidates(a=(0.2, 0.5, 0.6, 0.5), b=(np.inf, 0.5, 0.6, 0.7))) == (
        "b",
        {"a": "recall not the highest"},
    )


def test_the_ranking_does_not_depend_on_the_order_of_the_candidates():
    random = np.random.default_rng(0)
    for _ in range(20):
        means = candidates(**{name: random.choice([0, 0.5, 0.9], 4) for name in "abcde"})
        ranked = rank(means, 3)
        assert len(set(ranked)) == 3
        assert rank(means.sample(frac=1, random_state=random), 3) == ranked


def test_one_folds_infinite_ratio_does_not_bar_a_fair_candidate():
    step = Search().first_step(study := study_of(mitigators="lfr", settings={"lfr": {"k": [2, 3]}}, trials=1))
    fair, odd, unfair = [[4, 1, 1, 4]] * 2, [[1, 0, 4, 5], [0, 0, 1, 1]], [[2, 0, 3, 5], [5, 4, 0, 1]]
    records = {"lfr k=2": [fair, fair, odd], "lfr k=3": [unfair] * 3}
    facts = dict.fromkeys(["fit_seconds", "fit_megabytes", "roc_auc", "brier"], 1.0)
    fits = [
        ((seed, 0, 0, 0, step.agenda.models.index(model)), 0, facts | {"tests": {"original": {"confusion": counts}}})
        for model, folds in records.items()
        for seed, counts in enumerate(folds)
    ]
    scores = read_scores(step.agenda, SimpleNamespace(read=lambda _: fits))
    scores["nearly_constant"][:] = 0
    assert np.isinf(scores["disparate_impact"]).any()
    assert judge(Space(study), scores, "loans").verdicts["lfr k=2"] == "winner"


def test_a_classifier_is_nearly_constant_if_it_is_so_on_over_a_fifth_of_the_folds():
    rates = np.array([[0.99] * 2 + [0.5] * 8, [0.01] * 3 + [0.5] * 7, [1.0] + [np.nan] * 9, [np.nan] * 10])
    assert is_nearly_constant(rates, *[np.full(rates.shape, 0.5)] * 2).tolist() == [False, True, True, False]
    assert not is_nearly_constant(*np.full((5, 3), [0.01, 0.01, 0.95]).T), "it finds a label that 1% of rows have"
    assert is_nearly_constant(*np.full((5, 3), [0.97, 0.84, 0.54]).T), "3% get the answer that 16% should"
    assert selection.NEARLY_CONSTANT == NEARLY_CONSTANT


def test_by_default_all_ten_mitigators_meet_every_ensemble_at_each_level_that_makes_sense():
    space = Space(study_of())
    assert {each.mitigator for each in space.candidates.values()} == set(ALL_MITIGATORS)
    assert len(ALL_MITIGATORS) == 10
    # Alone: none and three stages. Five ensembles: those, and two at the ensemble level. A final estimator: three.
    assert len({setup.name for setup in space.setups}) == 4 + 5 * 6 + 3
    assert not [setup for setup in space.setups if (setup.stage, setup.level) == ("in", "ensemble")]


def test_a_list_of_datasets_is_a_whole_study_of_five_trials_of_three_folds():
    step = Search().first_step(fairmiss.Study(grid={"datasets": ["clinic_harm"]}))
    assert (len(step.agenda.seeds), step.study.split.folds) == (15, 3)
    # The unmitigated set-ups come first, so that a fault in one shows at once.
    assert {"reweighing", "alone", "boosting_50", "stacking"} < set(step.agenda.models)


def test_every_candidate_makes_a_valid_model_in_every_setup_and_its_snippet_is_that_model():
    space, names = Space(study_of()), {}
    for setup in space.setups:
        rivals = [each for each in space.candidates.values() if each.stage == setup.stage]
        for first in range(max(len(rivals), 1)):
            recipe = space.recipe(setup, rivals[first:] + rivals[:first])
            model = Model(**recipe.table)
            (table,) = tomllib.loads(model_snippet(setup.name, recipe.table, "mean"))["model"].values()
            assert Model(**table) == model
            assert model.is_mitigated == (setup.stage != "none")
            assert names.setdefault(recipe.name, model) == model, "one name, one meaning"


def test_a_grids_mitigator_on_a_built_in_reaches_neither_the_search_nor_its_snippets():
    study = study_of().with_tables(model={"forest": {"mitigator": "lfr"}, "tree": {"params": {"max_depth": 4}}})
    space = Space(study)
    tables = {setup.name: space.recipe(setup, []).table for setup in space.setups if setup.stage == "none"}
    assert tables["alone"] == {"use": "tree", "params": {"max_depth": 4}}
    pasted = study.with_tables(
        model=study.model | tomllib.loads(model_snippet("voting", tables["voting"], "mean"))["model"]
    )
    assert not pasted.model["voting"].is_mitigated


def test_settings_cross_the_lists_within_a_table():
    settings = {"lfr": [{"k": [2, 3], "Az": [1, 5]}, {"k": 2, "Az": 1}, {}]}
    found = Space(study_of(mitigators="lfr", settings=settings)).candidates
    assert list(found) == ["lfr Az=1 k=2", "lfr Az=5 k=2", "lfr Az=1 k=3", "lfr Az=5 k=3", "lfr"]


def test_any_text_survives_as_toml_and_objects_are_owned_up_to():
    table = {"odd key": {'"\\\n\x7fé😀': [1e-9, -3, True, "</script>"]}, "long": list(range(50)), "empty": {}}
    assert tomllib.loads(table_text("t", table)) == {"t": table}
    assert tomllib.loads(text := table_text("t", {"use": DecisionTreeClassifier()})) == {}
    assert "only Python" in text


def test_max_rows_takes_the_same_whole_clusters_every_time():
    frame = loans(600).assign(household=np.arange(600) // 4)
    study = study_of(frame, {"cluster": "household"}, max_rows=250)
    first, second = (Search().first_step(study).workload.datasets["loans"] for _ in range(2))
    assert np.bincount(first.clusters).tolist() == [4] * 62
    assert (first.row_counts["used"], first.row_counts["over max_rows"]) == (248, 352)
    np.testing.assert_array_equal(first.values, second.values)
    flow = {step["step"]: step["privileged"] + step["unprivileged"] for step in first.account["flow"]}
    assert [flow[step] for step in ("read", "over max_rows", "used")] == [600, 352, 248]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trails": 2}, r'\[ensembles\]: there is no key "trails". Did you mean "trials"'),
        ({"folds": 1}, r"\[ensembles\] folds: should be greater than or equal to 2"),
        ({"bagging": [10, 0]}, r"\[ensembles\] bagging: should be greater"),
        ({"mitigators": ["reweighting"]}, r'\[ensembles\] mitigators: .* Did you mean "reweighing"'),
        ({"mitigators": "lfr", "settings": {"metafair": {}}}, "which mitigators does not list"),
        ({"settings": {"lfr": {"k": []}}}, "settings.lfr.k is an empty list"),
        ({"settings": {"lfr": {"k": range(99), "Az": range(99)}}}, "9,801 candidates, past the limit"),
        ({"estimator": "tre"}, r'\[ensembles\] estimator: there is no built-in model "tre". Did you mean "tree"'),
        ({"estimator": {"use": "tree", "mitigator": "lfr"}}, r"\[ensembles\] estimator: .* Take out mitigator"),
        ({"members": ["tree", "metafair"]}, r"\[ensembles\] members: metafair is itself a mitigator"),
        ({"members": ["tree"]}, r"\[ensembles\] members: .*at least 2"),
        ({"folds": 1000}, r"\[ensembles\] folds on .* Ask for fewer folds"),
        ({"imputer": "meen"}, r'\[ensembles\] imputer: .* Did you mean "mean"'),
        ({"ensemble_params": {"stack": {}}}, r'\[ensembles\] ensemble_params: .* Did you mean "stacking"'),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(fairmiss.StudyError, match=message):
        fairmiss.ensembles(study_of(**options), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_designs_cover_the_sources_datasets_and_sizes():
    full, reduced = (fairmiss.Study.from_file(ROOT / f"study/designs/ensembles_{x}.toml") for x in ("full", "reduced"))
    assert (len(full.grid.datasets), full.ensembles.bagging, full.ensembles.boosting) == (
        13,
        [1, 10, 100],
        [1, 50, 500],
    )
    assert set(full.grid.datasets) - set(reduced.grid.datasets) == {"meps19", "meps20", "meps21"}
    assert reduced.ensembles.max_rows >= 8000
    for study in (full, reduced):
        space = Space(study)
        assert all(Model(**space.recipe(setup, []).table) for setup in space.setups if setup.stage == "none")


def test_the_manuals_study_file_is_understood(tmp_path):
    text = re.findall(r"```toml\n(.*?)```", (ROOT / "docs/ensembles.md").read_text(encoding="utf-8"), re.DOTALL)[0]
    (tmp_path / "search.toml").write_text(text)
    space = Space(fairmiss.Study.from_file(tmp_path / "search.toml"))
    assert all(Model(**space.alone(each).table).is_mitigated for each in space.candidates.values())
