"""Imports run one way, down the map in docs/code.md, and only the command line joins the two packages."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "study" / "fairmiss"


def imported_by(path):
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    modules = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    return modules | {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}


def part_of(path):
    return path.relative_to(PACKAGE).parts[0].removesuffix(".py")


def test_each_part_imports_only_those_before_it_on_the_map():
    rows = re.findall(r"(?m)^\| (`.*?) \|", (ROOT / "docs" / "code.md").read_text(encoding="utf-8").split("\n## ")[1])
    order = [name.removesuffix(".py") for row in rows for name in re.findall("`(.*?)`", row)]
    files = [path for path in PACKAGE.rglob("*.py") if not part_of(path).startswith("__")]
    assert sorted(order) == sorted(set(map(part_of, files)))
    backwards = [
        f"{path.relative_to(PACKAGE)} imports {module}"
        for path in files
        for module in imported_by(path)
        if module.startswith("fairmiss.") and order.index(module.split(".")[1]) > order.index(part_of(path))
    ]
    assert backwards == []


def test_only_the_command_line_imports_both_packages():
    def importers(folder, package):
        return [
            path.name for path in folder.rglob("*.py") if package in {each.split(".")[0] for each in imported_by(path)}
        ]

    assert importers(PACKAGE, "fairmiss_analysis") == ["cli.py"]
    assert importers(ROOT / "analysis" / "fairmiss_analysis", "fairmiss") == []
