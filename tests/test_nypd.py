"""The shipped NYPD design, on the raw file."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import fairmiss
import fairmiss_analysis as fa
from studies import command

DESIGN = Path(__file__).parents[1] / "study" / "designs" / "nypd.toml"
# Accuracy, parity gap and the gap's SD over 60 seeds, from a separate implementation of the design.
REFERENCE = {
    None: (0.762, 0.036, 0.027),
    "MCAR": (0.757, 0.026, 0.029),
    "MNAR": (0.757, 0.038, 0.040),
    "MAR": (0.719, 0.474, 0.196),
}


@pytest.fixture(scope="module")
def cube(nypd_file, tmp_path_factory):
    root = tmp_path_factory.mktemp("checkout")
    (root / "study" / "designs").mkdir(parents=True)
    (root / "data").mkdir()
    shutil.copy(nypd_file, root / "data")
    done = command("run", shutil.copy(DESIGN, root / "study" / "designs"), cwd=root)
    assert done.returncode == 0, done.stderr
    return fa.open_cube(root / "outputs" / "nypd" / "cube.nc").sel(test="original").squeeze()


def test_the_design_is_valid_without_its_data():
    assert set(fairmiss.Study.from_file(DESIGN).models) == {"adversarial", "mlp", "logistic"}


def test_the_rows_are_the_studys(cube):
    rows = json.loads(cube.attrs["datasets"])["nypd"]["rows"]
    assert (rows["read"], rows["used"], round(rows["favorable"] / rows["used"], 3)) == (33_358, 28_336, 0.247)


@pytest.mark.parametrize("mechanism", list(REFERENCE))
def test_results_are_within_monte_carlo_error_of_the_reference(cube, mechanism):
    cube = cube.sel(model="adversarial")
    accuracy, gap = (
        cube[name].sel(mechanism=mechanism) if mechanism else cube[f"baseline_{name}"]
        for name in ("accuracy", "statistical_parity_difference")
    )
    expected_accuracy, expected_gap, gap_sd = REFERENCE[mechanism]
    # The reference gives no spread for accuracy, so it is at least that of a random fifth of the rows.
    accuracy_sd = max(accuracy.std(), np.sqrt(0.8 * 0.76 * 0.24 / (0.2 * 28_336)))
    for values, expected, their_sd in ((accuracy, expected_accuracy, accuracy_sd), (gap, expected_gap, gap_sd)):
        assert abs(values.mean() - expected) < 3 * np.sqrt(values.var() / values.size + their_sd**2 / 60)


def test_without_the_adversary_the_gap_stays_near_zero(cube):
    assert (abs(cube["statistical_parity_difference"].sel(model=["mlp", "logistic"]).mean("seed")) < 0.03).all()
