"""The built-in methods. Each is declared in its own file, in a plain dictionary named `BUILT_IN`.

The declarations are read as text, so that a study can be checked without importing scikit-learn or Numba.
"""

import ast
import re
from pathlib import Path
from typing import Any, NamedTuple

_PACKAGE = Path(__file__).parents[1]
_DECLARATION = re.compile(r"^BUILT_IN = (.*(?:\n[ }].*)*)", re.MULTILINE)


class BuiltIn(NamedTuple):
    """A declaration gives the name of its `class` in place of `path`, and any of the others."""

    path: str
    defaults: dict[str, Any] = {}
    #: Whether it is quicker on a sparse matrix, where most columns are one-hot.
    sparse: bool = False
    #: How its time grows with n rows, if faster than n: "square", or "steep" if it sorts or takes more rounds.
    growth: str | None = None
    #: For a mitigator, "pre", "in" or "post": before the estimator, in place of it, or after it.
    stage: str | None = None
    #: Whether a mitigator settles who is selected, which leaves nothing for a threshold to do.
    decides: bool = False
    #: A mitigator's parameters that `ensembles` tries. Within a table, every combination of the lists is tried.
    settings: list[dict[str, Any]] = [{}]


def declared_in(*folders: str) -> dict[str, BuiltIn]:
    found = {}
    for file in (file for folder in folders for file in (_PACKAGE / folder).rglob("*.py")):
        if declaration := _DECLARATION.search(file.read_text("utf-8")):
            module = ".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts)
            for name, facts in ast.literal_eval(declaration[1]).items():
                found[name] = BuiltIn(f"{module}.{facts.pop('class')}", **facts)
    return dict(sorted(found.items()))
