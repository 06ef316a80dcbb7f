"""Tables as the text of a study file."""

import json
import re
from numbers import Integral, Real
from typing import Any

from fairmiss.search.space import Table

_LONGEST_LINE = 80


def model_snippet(setup: str, table: Table, imputer: str) -> str:
    name = "_".join(re.findall(r"\w+", setup))
    return f'# Add "{name}" to models in [grid]. It was fitted with the imputer {_value(imputer)}.\n' + table_text(
        f"model.{name}", table
    )


def table_text(heading: str, table: Table) -> str:
    lines = [f"[{heading}]"]
    for key, value in table.items():
        try:
            line = f"{_key(key)} = {_value(value)}"
        except TypeError as error:
            return f"# [{heading}] holds {error}, which only Python can give.\n"
        if len(line) > _LONGEST_LINE and isinstance(value, list):
            line = "\n".join([f"{_key(key)} = [", *(f"  {_value(each)}," for each in value), "]"])
        lines.append(line)
    return "\n".join(lines) + "\n"


def _key(key: object) -> str:
    return str(key) if re.fullmatch(r"[A-Za-z0-9_-]+", str(key)) else _value(str(key))


def _value(value: Any) -> str:
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    if isinstance(value, Real):
        return repr(int(value) if isinstance(value, Integral) else float(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, dict):
        raise TypeError("None" if value is None else f"a {type(value).__name__}")
    return f"{{ {', '.join(f'{_key(key)} = {_value(each)}' for key, each in value.items())} }}" if value else "{}"
