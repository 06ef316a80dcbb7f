"""The cards, on the real files where they are at hand, and downloading from a server of the test's own."""

import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairmiss import Study, StudyError
from fairmiss.catalogue import fetching
from fairmiss.catalogue.cards import all_cards, find_card
from fairmiss.running.workload import load_workload
from studies import command

DESIGNS = sorted((Path(__file__).parents[1] / "study" / "designs").glob("*.toml"))


def load(name, **table):
    grid = {"datasets": name, "mechanisms": ["MAR", "MNAR"], "rates": 0.3, "models": "logistic"}
    return load_workload(Study(grid=grid, dataset={name: table} if table else {}), allow_numeric_labels=True).datasets[
        name
    ]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    """No test reaches a real address, or the user's own cache."""
    monkeypatch.setenv("FAIRMISS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("FAIRMISS_MIRROR", "unused://")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_files(monkeypatch, tmp_path):
    monkeypatch.delenv("FAIRMISS_DATA", raising=False)
    monkeypatch.setattr(fetching, "CARD_FOLDER", tmp_path)


@pytest.fixture
def server(no_files, tmp_path, monkeypatch):
    """The folder that is served, and the requests so far."""
    folder, requests = tmp_path / "served", []
    folder.mkdir()

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as serving:
        threading.Thread(target=serving.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("FAIRMISS_MIRROR", f"http://127.0.0.1:{serving.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield folder, requests
        serving.shutdown()


# The rows used and the favourable ones, from the datasets' own documentation and from papers that use them.
@pytest.mark.parametrize(
    ("name", "used", "favorable"),
    [
        ("Adult", 48_842, 11_687),
        ("COMPAS", 6172, 3363),
        ("COMPAS violent", 4020, None),
        ("credit-g", 1000, 700),
        ("Ricci", 118, 56),
        ("TAE", 151, 52),
        ("Titanic", 1309, 500),
        ("SpeedDating", 8378, 1380),
        ("Bank", 45_211, 5289),
        ("Nursery", 12_960, 4044),
        ("NYPD", 28_336, None),
        ("student", 649, None),
    ],
)
def test_each_public_dataset_loads_by_name_with_no_leak(data_folder, name, used, favorable):
    dataset = load(name)
    assert (dataset.row_counts["read"], dataset.row_counts["used"]) == (find_card(name).rows, used)
    assert favorable in (None, dataset.favorable.sum())
    assert dataset.account["giveaways"] == []


def test_nhanes_is_two_files_side_by_side(data_folder):
    years = pd.read_csv(data_folder / "NHANESI_subset_y.csv")["y"]
    years = years[(years > 0) | (years.abs() >= 10)]
    np.testing.assert_array_equal(load("NHANES I").favorable, years.abs() > 10)


@pytest.mark.parametrize(
    ("name", "leaks"),
    [
        ("compas", ["is_recid", "r_charge_degree", "r_days_from_arrest"]),
        ("titanic", ["body"]),
        ("speed_dating", ["dec", "dec_o"]),
    ],
)
def test_the_known_leaks_are_named_if_they_are_made_features(data_folder, name, leaks):
    card = find_card(name).dataset
    found = load(name, features=card["features"] + leaks).account["giveaways"]
    assert sorted(sentence.split('"')[1] for sentence in found) == sorted(leaks)


def test_a_card_can_be_changed_and_given_a_path(data_folder, no_files, tmp_path):
    shutil.copy(data_folder / "adult.data", tmp_path / "mine.txt")
    dataset = load("census", use="adult", path="mine.txt", group="race", privileged="White", exclude=["capital_gain"])
    assert (len(dataset.values), dataset.privileged.sum(), dataset.incomplete) == (32_561, 27_816, ["hours_per_week"])
    assert not {"fnlwgt", "capital_gain", "income"} & set(dataset.features)
    assert "income" not in load("adult", path="mine.txt", label="hours_per_week", use="adult").features
    with pytest.raises(StudyError, match="privileged: this is required"):
        load("adult", group="race")


def test_a_table_of_ones_own_may_have_a_catalogue_name():
    frame = pd.DataFrame({"x": np.arange(40.0) % 7, "y": [0, 1] * 20, "g": [0, 0, 1, 1] * 10})
    assert load("adult", data=frame, label="y", favorable=1, group="g", privileged=1, incomplete="x").features == [
        "g",
        "x",
    ]


def test_meps_has_aif360s_rows_label_and_group(tmp_path):
    from aif360.datasets.meps_dataset_panel19_fy2015 import default_preprocessing

    card, random = find_card("MEPS 19").dataset, np.random.default_rng(0)
    names = [*card["features"], "EDUCYR", "HIDEG"]
    frame = pd.DataFrame(random.integers(1, 4, (600, len(names))), columns=names)
    frame[card["sums"]["visits"]] = random.poisson(1.8, (600, 5))
    frame = frame.assign(PANEL=random.integers(19, 21, 600), AGE53X=random.integers(-1, 20, 600), TOTEXP15=0.0)
    frame.to_csv(tmp_path / "h181.csv", index=False)
    dataset, theirs = load("meps19", path="h181.csv"), default_preprocessing(frame)
    np.testing.assert_array_equal(dataset.favorable, theirs["UTILIZATION"] == 1)
    np.testing.assert_array_equal(dataset.privileged, theirs["RACE"] == "White")


@pytest.mark.parametrize(("name", "words"), [("nypd", "ProPublica's terms"), ("meps21", "HC-192")])
def test_a_file_with_terms_to_accept_is_never_downloaded(server, tmp_path, name, words):
    with pytest.raises(StudyError, match=words) as caught:
        load(name)
    assert str(tmp_path / "cache" / find_card(name).files[0]) in str(caught.value)
    assert server[1] == []


def made_up_tae(rows=151):
    return pd.DataFrame(np.random.default_rng(0).integers(1, 4, (rows, 6))).to_csv(index=False, header=False)


def test_a_file_is_downloaded_once(server):
    folder, requests = server
    (folder / "tae.data").write_text(made_up_tae())
    assert [len(load("tae").values) for _ in range(2)] == [151, 151]
    assert requests == ["/tae.data"]


def test_a_file_is_taken_out_of_its_archive(server, tmp_path):
    columns = ["sex", "failures", "G1", "G2", "G3"]
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (649, 5)), columns=columns)
    with zipfile.ZipFile(server[0] / "student.zip", "w") as archive:
        archive.writestr("student-mat.csv", "another table")
        archive.writestr("student-por.csv", frame.assign(sex=np.resize(["F", "M"], 649)).to_csv(index=False, sep=";"))
    np.testing.assert_array_equal(load("student").outcome, frame["G3"])
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["student-por.csv"]


@pytest.mark.parametrize(
    ("name", "served", "message"),
    [
        ("tae", None, "404"),
        ("tae", "<html>Sign in</html>", "columns"),
        ("tae", made_up_tae(90), "90 rows, not 151"),
        ("compas", "a,b\n1,2", "SHA256"),
    ],
    ids=["absent", "login page", "cut off", "checksum"],
)
def test_a_bad_download_is_not_kept_and_the_message_says_what_to_do(server, tmp_path, name, served, message):
    card = find_card(name)
    if served:
        (server[0] / card.files[0]).write_text(served)
    with pytest.raises(StudyError, match=message) as caught:
        load(name)
    assert f"Get {card.urls[0]}, and save it as {tmp_path / 'cache'}" in str(caught.value)
    assert list((tmp_path / "cache").iterdir()) == []


def test_the_command_lists_every_card_and_shows_one():
    listing, card = command("datasets").stdout, command("datasets", "credit-g").stdout
    assert all(each.title in listing and each.credit and each.terms for each in all_cards())
    assert all(text in card for text in ("Hofmann", "Terms:", "at_least = 26"))
    unknown = command("datasets", "titanik")
    assert (unknown.returncode, 'Did you mean "titanic"?' in unknown.stderr) == (2, True)


@pytest.mark.parametrize("design", DESIGNS, ids=lambda path: path.stem)
def test_every_shipped_design_is_valid(design, data_folder):
    study = Study.from_file(design)
    at_hand = {
        name: spec.model_copy(update={"path": spec.path and data_folder / spec.path.name})
        for name, spec in study.datasets.items()
        if not name.startswith("meps")
    }
    grid = dict(study.grid) | {"datasets": list(at_hand)[:2], "models": study.grid.models or "logistic"}
    assert load_workload(study.with_tables(grid=grid, dataset=at_hand), allow_numeric_labels=True).datasets
