import os
from pathlib import Path

import pytest

import fairmiss
from pages import browser, open_page  # noqa: F401
from studies import write_study


@pytest.fixture
def study_file(tmp_path):
    """Writes the small loans study into this test's folder, with any lines replaced or added."""
    return lambda *edits, extra="", frame=None: write_study(tmp_path, *edits, extra=extra, frame=frame)


@pytest.fixture(scope="session")
def data_folder():
    """The folder of the public datasets' files, in which the catalogue then looks."""
    root = Path(__file__).parents[1]
    for folder in (Path(os.environ.get("FAIRMISS_DATA", root / "data")), root.parent / "shared" / "data"):
        if (folder / "nypd_ccrb_allegations.csv").exists():
            with pytest.MonkeyPatch.context() as patch:
                patch.setenv("FAIRMISS_DATA", str(folder))
                yield folder
            return
    pytest.skip("the public datasets' files may not be redistributed; data/README.md says where to get them")


@pytest.fixture(scope="session")
def nypd_file(data_folder):
    return data_folder / "nypd_ccrb_allegations.csv"


@pytest.fixture(scope="session")
def loans_run(tmp_path_factory):
    """The folder of a finished study with three mechanisms, two imputers and two models."""
    folder = tmp_path_factory.mktemp("loans")
    study = write_study(
        folder,
        ('["MCAR"]', '["MCAR", "MAR", "MAR_group_label"]'),
        ("[0.3]", "[0, 0.2, 0.5]"),
        ('["mean"]', '["drop", "knn"]'),
        ('["logistic"]', '["logistic", "adversarial"]'),
        ("seeds = 3", "seeds = 5"),
    )
    fairmiss.run(study, folder / "out", jobs=2, quiet=True)
    return folder / "out"
