"""The manual's examples work as they are written."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import fairmiss
from studies import loans

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_page_runs(tmp_path):
    script = "\n".join(blocks("docs/python.md", "python"))
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert (tmp_path / "outputs" / "complaints" / "report.html").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/study-file.md"])
def test_the_example_study_file_runs(page, tmp_path):
    (text,) = blocks(page, "toml")
    loans(300).to_csv(tmp_path / "loans.csv", index=False)
    (tmp_path / "loans.toml").write_text(re.sub(r"seeds *= *\d+", "seeds = 1", text))
    assert (fairmiss.run(tmp_path / "loans.toml", tmp_path / "out")["status"] == 0).all()
