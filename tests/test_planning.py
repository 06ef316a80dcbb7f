import pytest

import fairmiss
from processes import Diary
from studies import command


def test_the_plan_counts_the_fits_and_sizes_the_cube(loans_run):
    plan = fairmiss.plan(loans_run.parent / "loans.toml", jobs=2)
    assert plan.fits == 5 * 2 * 2 * (3 * 2 + 1)
    assert plan.cube_megabytes == pytest.approx((loans_run / "cube.nc").stat().st_size / 1e6, rel=0.2)
    assert plan.peak_megabytes > 2 * plan.worker_megabytes > 100
    assert plan.notes == ['Ten times the rows can take a hundred times as long with the imputer "knn".']


def test_the_plan_scales_the_pilot_to_the_grid_and_the_cores(study_file, tmp_path):
    diary = Diary(tmp_path)
    study = study_file(('"logistic"', '"odd"'), ("seeds = 3", "seeds = 36_000"), extra=diary.table(sleep=1.0))
    plan = fairmiss.plan(study, jobs=10)
    # 72,000 fits that each sleep for a second are 20 hours. A busy machine can only add to that.
    assert 20 <= plan.hours_by_model["odd"] < 40
    assert plan.hours == pytest.approx(plan.hours_by_model["odd"] / 10, rel=0.02)
    assert diary.fits <= 6


def test_the_command_prints_the_plan_and_writes_nothing(study_file, tmp_path):
    done = command("plan", study_file(('"logistic"', '"logistic", "odd_models.Broken"')), "--jobs", 8, cwd=tmp_path)
    assert done.returncode == 0
    for words in (
        "Fits:        12",
        "hours",
        "on 8 cores",
        "Peak memory",
        "Cube",
        "The pilot of odd_models.Broken failed",
    ):
        assert words in done.stdout
    assert not (tmp_path / "outputs").exists()
