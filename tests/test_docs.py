"""The manual's examples work as they are written, and its links lead somewhere. Some pages have tests of their own."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import fairmiss
from studies import command, loans

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_page_runs(tmp_path):
    script = "\n".join(blocks("docs/python.md", "python"))
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "outputs" / "complaints" / "report.html").exists()


def test_the_tutorial_runs_and_finds_what_it_says(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make, slice_cube = blocks("docs/tutorial.md", "python")
    exec(make)
    for line in "".join(blocks("docs/tutorial.md", "sh")).splitlines():
        done = command(*shlex.split(line)[1:])
        assert done.returncode == 0, done.stderr
    assert "largest change is under MAR_group_label, with the imputer drop" in " ".join(done.stdout.split())
    exec(slice_cube)


@pytest.mark.parametrize("page", ["README.md", "docs/study-file.md", "docs/data.md"])
def test_the_example_study_file_runs(page, tmp_path):
    (text,) = blocks(page, "toml")
    loans(300).to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "loans.toml").write_text(re.sub(r"seeds *= *\d+", "seeds = 1", text))
    assert (fairmiss.run(tmp_path / "loans.toml", tmp_path / "out", jobs=1)["status"] == 0).all()


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("data/*.md")]:
        for file, heading in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / file if file else page
            headings = (
                re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if heading and target.exists() else []
            )
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            if not target.exists() or (heading and heading not in anchors):
                broken.append(f"{page.name}: {file}#{heading}")
    assert broken == []
