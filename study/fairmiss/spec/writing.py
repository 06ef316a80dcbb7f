"""Values and tables as the text of a study file."""

import json
import re
from numbers import Integral, Real
from typing import Any

_LONGEST_LINE = 80


def table_text(heading: str, table: dict[str, Any]) -> str:
    lines = [f"[{heading}]"]
    for key, value in table.items():
        try:
            line = f"{as_key(key)} = {as_toml(value)}"
        except TypeError as error:
            return f"# [{heading}] holds {error}, which only Python can give.\n"
        if len(line) > _LONGEST_LINE and isinstance(value, list):
            line = "\n".join([f"{as_key(key)} = [", *(f"  {as_toml(each)}," for each in value), "]"])
        lines.append(line)
    return "\n".join(lines) + "\n"


def as_key(key: object) -> str:
    return str(key) if re.fullmatch(r"[A-Za-z0-9_-]+", str(key)) else as_toml(str(key))


def as_toml(value: Any) -> str:
    if isinstance(value, str | bool):
        return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
    if isinstance(value, Real):
        return repr(int(value) if isinstance(value, Integral) else float(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    if not isinstance(value, dict):
        raise TypeError("None" if value is None else f"a {type(value).__name__}")
    return f"{{ {', '.join(f'{as_key(key)} = {as_toml(each)}' for key, each in value.items())} }}" if value else "{}"
