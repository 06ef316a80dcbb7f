import subprocess
import sys
from pathlib import Path

import pytest
import statsmodels.formula.api as smf
from scipy.special import logit

import fairmiss
import fairmiss_analysis as fa


def test_the_generator_knows_each_rows_true_probability():
    frame = fairmiss.generate_complaints(50_000, seed=1)
    frame = frame.assign(y=(frame["disposition"] == "Substantiated") * 1, log_odds=logit(frame["true_probability"]))
    fit = smf.logit("y ~ log_odds", frame).fit(disp=False)
    assert (abs(fit.params - [0, 1]) < 4 * fit.bse).all()
    assert (frame.groupby("complaint_id")[["age", "gender"]].nunique() == 1).all().all()


def test_the_demo_shows_that_dropping_rows_is_harmless_until_the_label_drives_the_holes(tmp_path):
    script = Path(__file__).parents[1] / "run_study.py"
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "The largest change is under MAR_group_label, with the imputer drop" in " ".join(done.stdout.split())
    assert (tmp_path / "outputs" / "demo" / "report.html").exists()

    cube = fa.open_cube(tmp_path / "outputs" / "demo" / "cube.nc").sel(
        model="logistic", test="original", imputer="drop"
    )
    table = fa.costs(cube.sel(rate=0.5), "statistical_parity_difference").set_index("mechanism")
    # Selection on the features alone leaves a well-specified logistic regression consistent.
    for mechanism in ("MCAR", "MAR", "MNAR"):
        assert table.loc[mechanism, "ci_low"] < 0 < table.loc[mechanism, "ci_high"]
    assert table.loc["MAR_group_label", "ci_high"] < -0.1

    frame = fairmiss.generate_complaints()
    best = (frame["true_probability"] > 0.5).groupby(frame["gender"]).mean()
    assert table["baseline"].iloc[0] == pytest.approx(best["Female"] - best["Male"], abs=0.05)
