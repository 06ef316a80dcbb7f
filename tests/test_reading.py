"""A file as people save it reads like the clean one or, where it is ambiguous, is refused with the cause."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import fairmiss
from fairmiss import Study, StudyError
from fairmiss.reading import table as table_module
from fairmiss.running.definitions import dataset_checksum
from fairmiss.running.workload import load_workload
from studies import loans

ROLES = {"label": "decision", "favorable": "approved", "group": "sex", "privileged": "male"}


def load(path):
    return load_workload(Study.from_file(path))


def dataset_of(source, **options):
    source = {"data": source} if isinstance(source, pd.DataFrame) else {"path": source}
    study = Study(grid={"datasets": "d", "models": "logistic"}, dataset={"d": source | ROLES | options})
    return load_workload(study).datasets["d"]


def awkward(rows=400):
    """Holes in numbers and in words, numbers over a thousand and below 0, and a letter that is not ASCII."""
    frame = loans(rows).replace({"nurse": "café-owner"})
    frame["income"], frame["debt"] = (frame["income"] * 41).round(2), np.arange(rows) * 37 % 5000 - 1200
    frame.loc[::13, "age"], frame.loc[5::17, "job"] = np.nan, None
    return frame[["income", "age", "job", "debt", "sex", "decision"]]


CLEAN = awkward()
TEXT = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, BODY = TEXT.split("\n", 1)


def by_line(change):
    return "".join(change(line) + "\n" for line in TEXT.splitlines())


def written(style, **options):
    return CLEAN.assign(**{name: CLEAN[name].map(style) for name in ("income", "debt")}).to_csv(index=False, **options)


def european(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


SAVED = {
    "excel": ("\ufeff" + TEXT.replace("\n", "\r\n")).encode(),
    "old mac": TEXT.replace("\n", "\r").encode("mac_roman"),
    "line ends converted twice": TEXT.replace("\n", "\r\r\n"),
    "utf-16": TEXT.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "windows": TEXT.encode("cp1252"),
    "semicolons": TEXT.replace(",", ";"),
    "bars": TEXT.replace(",", "|"),
    "sep line": "sep=;\n" + TEXT.replace(",", ";"),
    "decimal commas": CLEAN.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": CLEAN.to_csv(index=False, decimal=","),
    "thousands": written("{:,}".format),
    "thousands and decimal commas": written(european, sep=";", decimal=","),
    "thousands in thin spaces": written(lambda number: f"{number:,}".replace(",", "\u202f")),
    "money": written(lambda number: f"(${-number:,})" if number < 0 else f"${number:,}"),
    "spaces": CLEAN.to_csv(index=False, sep=" ", na_rep="NA"),
    "aligned": CLEAN.fillna(np.nan).to_string(index=False, na_rep="?"),
    "stray spaces": TEXT.replace(",", " , "),
    "quotes": by_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "letter case": TEXT.replace("income", " INCOME", 1).replace("clerk", "Clerk ", 20),
    "title": "Loans in 2020\n\n" + TEXT,
    "padded title and facts": "Loans in 2020,,,,,\nExported,2021-01-05,,,,\n,,,,,\n" + TEXT,
    "footer": TEXT + "\nSource: the bank\n",
    "empty rows": TEXT.replace("\n", "\n\n", 3) + ",,,,,\n",
    "empty columns": by_line(lambda line: f",,{line},"),
    "separator after each row but the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "row numbers from pandas": CLEAN.to_csv(),
    "row numbers from R": CLEAN.to_csv(index_label=False, na_rep="NA"),
    "repeated header": CLEAN[:350].to_csv(index=False) + "\ufeff" + CLEAN[350:].to_csv(index=False),
    "label twice": by_line(lambda line: f"{line},{line.split(',')[-1]}"),
    "column order": by_line(lambda line: ",".join(line.split(",")[::-1])),
    "empty last cells left out": re.sub(",+\n", "\n", CLEAN[sorted(CLEAN, reverse=True)].to_csv(index=False)),
    **{
        f"holes as {hole}": CLEAN.to_csv(index=False, na_rep=hole)
        for hole in ("NA", "n/a", "#N/A", "NaN", "NULL", "?", ".", " ")
    },
}


@pytest.mark.parametrize("name", SAVED)
def test_text_as_people_save_it_reads_like_the_dataframe(name, tmp_path):
    saved = SAVED[name]
    (tmp_path / "t.csv").write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    dataset, clean = dataset_of(tmp_path / "t.csv"), dataset_of(CLEAN)
    assert dataset_checksum(dataset) == dataset_checksum(clean)
    assert dataset.row_counts == clean.row_counts
    assert name == "old mac" or dataset.levels == clean.levels


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_a_large_file_which_pandas_reads_in_parts_is_read_alike_and_a_late_stray_word_is_found(encoding, tmp_path):
    frame = awkward(200_000)
    frame[sorted(frame, reverse=True)].to_csv(tmp_path / "t.csv", index=False, encoding=encoding, lineterminator="\r\n")
    assert dataset_checksum(dataset_of(tmp_path / "t.csv")) == dataset_checksum(dataset_of(frame))
    with (tmp_path / "t.csv").open("a") as file:
        file.write("male,clerk,much,refused,1,30\r\n")
    with pytest.raises(StudyError, match='row 200002 has "much"'):
        dataset_of(tmp_path / "t.csv")


def workbook_with_a_title_and_notes(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"column": ["sex"], "meaning": ["as stated"]}).to_excel(book, sheet_name="Codebook", index=False)
        pd.DataFrame(["Loans in 2020"]).to_excel(book, sheet_name="Data", index=False, header=False)
        CLEAN.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        *((f"t.csv.{kind}", lambda path: CLEAN.to_csv(path, index=False)) for kind in ("gz", "bz2", "xz", "zip")),
        ("t.tsv.gz", lambda path: CLEAN.to_csv(path, index=False, sep="\t")),
        ("t.xlsx", workbook_with_a_title_and_notes),
        ("t.parquet", lambda path: CLEAN.astype({"job": "category", "age": "Int64"}).to_parquet(path)),
        (
            "t.dta",
            lambda path: (
                CLEAN.astype({"sex": "category"}).fillna({"job": ""}).to_stata(path, write_index=False, version=118)
            ),
        ),
    ],
)
def test_every_format_reads_like_the_dataframe(name, save, tmp_path):
    save(tmp_path / name)
    assert dataset_checksum(dataset_of(tmp_path / name)) == dataset_checksum(dataset_of(CLEAN))


def test_several_files_are_joined_end_to_end_or_side_by_side(tmp_path):
    first, second = tmp_path / "a.csv", tmp_path / "b.xlsx"
    for one, other in [(CLEAN[:100], CLEAN[100:][sorted(CLEAN)]), (CLEAN.iloc[:, :4], CLEAN.iloc[:, 3:])]:
        one.to_csv(first, index=False)
        other.to_excel(second, index=False)
        assert dataset_checksum(dataset_of([first, second])) == dataset_checksum(dataset_of(CLEAN))
    other[::-1].to_excel(second, index=False)
    with pytest.raises(StudyError, match="neither the same columns nor the same rows"):
        dataset_of([first, second])


def with_line(number, change):
    lines = TEXT.splitlines()
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_line(350, lambda line: line.partition(",")[2]), "row 350 of .* has 5 cells, and the header 6"),
        (TEXT[:-16], "row 401 of .* may be cut off"),
        (with_line(350, lambda line: line + ",more"), "row 350 of .* has 7 cells, and the header 6"),
        (with_line(350, lambda line: '"' + line), "quotation mark in row 350"),
        ("Title\n\n" + with_line(350, lambda line: "n" + line).replace("\n", "\n\n", 1), 'row 353 has "n'),
        (
            CLEAN.assign(income=1, age=1, debt=CLEAN["debt"].map(european)).to_csv(index=False, sep=";"),
            "could be -1.2 or -1200",
        ),
        (CLEAN.assign(income=1, age=1, debt=CLEAN["debt"].map(european)).to_csv(index=False, sep="\t"), "could be"),
        (TEXT.replace("clerk", '"clerk', 1).replace("teacher,", 'teacher",'), "makes one cell of the rows after it"),
        (TEXT.replace("income,age", ","), "has no name for columns 1 and 2"),
        (BODY, "If the file has no header row, give the names in columns"),
        ("", "is empty"),
        (HEADER, "has no rows"),
        ("PK\x03\x04" + "\0" * 50, "is not text"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_or_ambiguous_file_is_refused_with_the_cause(text, message, tmp_path):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    with pytest.raises(StudyError, match=message):
        dataset_of(tmp_path / "t.csv")


def test_what_a_file_leaves_in_doubt_can_be_said(tmp_path):
    frame = CLEAN.assign(income=1, age=1).replace({"male": "мужской"})
    frame.assign(debt=frame["debt"].map(european)).to_csv(
        tmp_path / "t.csv", index=False, sep=";", encoding="cp1251", errors="replace"
    )
    dataset = dataset_of(tmp_path / "t.csv", decimal=",", encoding="windows-1251", privileged="мужской")
    np.testing.assert_array_equal(dataset.values[:, dataset.features.index("debt")], CLEAN["debt"])
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for year, rows in (("2020", 100), ("2021", 150)):
            CLEAN[:rows].to_excel(book, sheet_name=year, index=False)
    with pytest.raises(StudyError, match='sheets "2020", "2021"'):
        dataset_of(tmp_path / "t.xlsx")
    assert len(dataset_of(tmp_path / "t.xlsx", sheet="2021").values) == 150


@pytest.mark.parametrize("column", ["decision", "sex"])
def test_a_stray_word_in_a_label_or_a_group_of_numbers_is_refused(column):
    frame = loans().replace({"approved": 1, "refused": 0, "male": 1, "female": 0}).astype({column: object})
    frame.loc[7, column] = "-"
    options = {"favorable": 1, "privileged": 1, "features": "age"}
    with pytest.raises(StudyError, match=f'"{column}" holds numbers, but row 7 has "-"'):
        dataset_of(frame, **options)
    assert len(dataset_of(frame, missing="-", **options).values) == 999


def test_a_list_in_one_column_does_not_move_the_decimal_point_of_another(tmp_path):
    frame = loans(200)[["sex", "decision"]].assign(grade=2.501 + np.arange(200) % 9 / 1000, answers="1,2")
    frame.to_csv(tmp_path / "t.csv", index=False, float_format="%.3f")
    np.testing.assert_allclose(dataset_of(tmp_path / "t.csv", exclude="answers").values[:, 0], frame["grade"])
    with pytest.raises(StudyError, match="Name the decimal mark"):
        dataset_of(tmp_path / "t.csv")


def test_codes_for_a_hole_and_thresholds_are_met_with_decimal_commas_and_in_single_precision(tmp_path):
    frame = loans(200).assign(age=[-99.9, 30.5] * 100, decision=[0.7, 0.7, 0.1, 0.1] * 50)
    frame.to_csv(tmp_path / "t.csv", index=False, sep=";", decimal=",")
    frame.astype({"age": "float32", "decision": "float32"}).to_stata(tmp_path / "t.dta", write_index=False)
    for name, code in (("t.csv", "-99,9"), ("t.dta", -99.9)):
        counts = dataset_of(tmp_path / name, missing=code, favorable={"at_least": 0.7}).row_counts
        assert (counts["incomplete"], counts["favorable"]) == (100, 100)


def test_those_who_answered_only_the_first_question_stay_in_the_flow(tmp_path):
    frame = loans(200)[["sex", "age", "income", "decision"]].astype(object)
    frame.iloc[[5, 50, 198, 199], 1:] = None
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert dataset_of(tmp_path / "t.csv").row_counts["no label"] == 4


def test_codes_keep_their_digits_and_a_file_may_hold_the_label_alone(tmp_path):
    frame = loans(200).assign(code=["250.1", "250.10", "025", "25"] * 50, job=["Market 10", "Decile 01"] * 100)
    frame.drop(columns="decision").assign(home=frame["code"]).to_csv(tmp_path / "X.csv", index=False)
    frame[["decision"]].to_csv(tmp_path / "y.csv", index=False)
    dataset = dataset_of([tmp_path / "X.csv", tmp_path / "y.csv"], categorical="code", cluster="home")
    assert (dataset.levels[1], len(set(dataset.clusters))) == (["025", "25", "250.1", "250.10"], 4)


def test_what_only_looks_like_an_identifier_a_date_or_a_hole_gets_a_warning(caplog):
    dates = pd.Categorical(["2021-01-01", "2021-01-02"] * 500)
    frame = loans().assign(
        patient_id=[f"P{row // 3}" for row in range(1000)], day=dates, mass=lambda f: f["age"].map("{} kg".format)
    )
    dataset_of(frame.assign(decision=frame["decision"].mask(frame.index < 5, "unknown")))
    for words in (
        '"patient_id" looks like an id',
        '"day" looks like dates',
        '"mass" looks like measures',
        '"unknown" in "decision"',
    ):
        assert words in caplog.text


def test_a_number_in_stata_with_a_label_is_a_stray_word(tmp_path):
    frame = loans(200).assign(age=lambda frame: frame["age"].mask(frame.index == 7, 99))
    frame.to_stata(tmp_path / "t.dta", write_index=False, value_labels={"age": {99: "withheld"}})
    with pytest.raises(StudyError, match='"age" holds numbers, but row 8 has "withheld"'):
        dataset_of(tmp_path / "t.dta")
    assert [dataset_of(tmp_path / "t.dta", missing=each).row_counts["incomplete"] for each in ("withheld", 99)] == [
        1,
        1,
    ]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_too_many_rows_or_levels_are_refused(name, tmp_path, monkeypatch):
    getattr(CLEAN, f"to_{name[2:]}")(tmp_path / name)
    with pytest.raises(StudyError, match="2,500 levels; the limit is 2,000"):
        dataset_of(loans(2500).assign(code=range(2500)), categorical="code")
    monkeypatch.setattr(table_module, "MOST_ROWS", 399)
    with pytest.raises(StudyError, match="has 400 rows, past the limit of 399"):
        dataset_of(tmp_path / name)


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12", "13", "twelve"] + ["14"] * 997, 'row 4 has "twelve"'),
        (["unknown"] * 600 + list(range(400)), 'row 2 has "unknown"'),
        (["1.5"] * 999 + ["1,5"], 'row 1001 has "1,5"'),
        (["2020-01-31", "2021-02-01"] * 500, "holds dates"),
        (["31 Jan 2020", "Feb 1, 2021"] * 500, "holds dates"),
        (pd.date_range("2020", periods=10).repeat(100), "holds dates"),
        (["-"] * 700 + [1, 2, 3] * 100, 'row 2 has "-"'),
        *(
            ([date] * 1000, "holds dates")
            for date in ("03/2021", "1-Mar", "Monday, March 1, 2021", "01JAN2021:00:00:00", "2021Q1")
        ),
        (["5%"] * 999 + ["7"], 'row 1001 has "7"'),
        ([f"id{number}" for number in range(1000)], "like an identifier"),
        ([1.0] * 999 + [np.inf], "is infinite in row 1001"),
    ],
)
def test_a_doubtful_column_never_becomes_categories_in_silence(study_file, cells, message):
    with pytest.raises(StudyError, match=message):
        load(study_file(frame=loans().assign(other=cells)))


def test_missing_replaces_the_default_spellings_and_can_name_a_number(study_file, caplog):
    frame = loans(6).assign(age=["-99.0", "unknown", 2, 3, 4, 5], job=["NA", "unknown", "a", "a", "", "a"])
    frame = frame.assign(sex=["male", "female"] * 3, decision=["approved"] * 3 + ["refused"] * 3)
    age, _, job, _ = np.isnan(
        load(study_file(extra='missing = [-99, "unknown"]', frame=frame)).datasets["loans"].values.T
    )
    assert (np.flatnonzero(age).tolist(), np.flatnonzero(job).tolist()) == ([0, 1], [1, 4])
    assert '"NA" in "job" counts as a category' in caplog.text


def test_the_cube_says_how_each_column_was_read_and_where_the_rows_went(study_file, tmp_path):
    frame = loans(200).assign(sex=["male", "female"] * 100).astype({"age": object})
    frame.loc[:4, "job"], frame.loc[5:6, "job"], frame.loc[7, "job"] = (
        ["N/A", "?", "?", "None", "unknown"],
        "nurse",
        "NURSE",
    )
    frame.loc[10:12, "decision"], frame.loc[20:23, "sex"], frame.loc[30, "age"] = None, "null", "1,000"
    cube = fairmiss.run(study_file(("seeds = 3", "seeds = 1"), frame=frame), tmp_path / "out", jobs=1, quiet=True)
    facts = json.loads(cube.attrs["datasets"])["loans"]
    columns = {each["name"]: each for each in facts["columns"]}
    assert {name: each["type"] for name, each in columns.items() if each["type"] == "number"}.keys() == {
        "income",
        "age",
    }
    assert (columns["job"]["read_as_missing"], columns["job"]["folded"]) == ({"N/A": 1, "?": 2}, [["nurse", "NURSE"]])
    assert columns["job"]["levels"] == 4 + 2
    assert 'In "age", "1,000" is 1000.' in facts["reading"]
    assert [list(each.values()) for each in facts["flow"]] == [
        ["read", 98, 98, 4],
        ["no label", 1, 2, 0],
        ["no group", 0, 0, 4],
        ["used", 97, 96, 0],
    ]


def test_features_that_give_the_label_away_are_named_and_others_are_not(caplog):
    frame, random = loans(2000), np.random.default_rng(0)
    approved = frame["decision"] == "approved"
    dataset = dataset_of(
        frame.assign(
            rate=np.where(approved, random.normal(size=2000), np.nan),
            score=approved + random.normal(0, 0.2, 2000),
            appealed=~approved & (random.random(2000) < 0.3),
            branch=random.integers(0, 900, 2000),
            loan_id=random.permutation(2000),
        ),
        categorical="branch",
    )
    named = [re.search('"(.*?)"', sentence)[1] for sentence in dataset.account["giveaways"]]
    assert named == ["appealed", "rate", "score"]
    assert 'Whether "rate" is missing nearly gives the label away (balanced accuracy 1.00)' in caplog.text
    assert '"loan_id" looks like an identifier' in caplog.text
