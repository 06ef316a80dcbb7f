"""Any parameter as plain JSON values that are the same in every process, which its `repr` need not be."""

import hashlib
from functools import partial
from pathlib import PurePath
from typing import Any

from pydantic import BaseModel

# Objects may refer to themselves. Their settings lie near the top.
_DEEPEST_OBJECT = 3


def describe(value: Any, depth: int = 0) -> Any:
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, dict):
        return {str(describe(key)): describe(each, depth) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [describe(each, depth) for each in value]
    if isinstance(value, set | frozenset):
        return sorted((describe(each, depth) for each in value), key=str)
    if isinstance(value, BaseModel):
        return describe({key: each for key, each in value if each is not None}, depth)
    if isinstance(value, PurePath):
        return value.as_posix()
    if isinstance(value, partial):
        return describe({"function": value.func, "arguments": value.args, "keywords": value.keywords}, depth)
    if hasattr(value, "__qualname__"):
        return _describe_code(value, depth)
    if hasattr(value, "get_params"):
        return describe({"class": type(value), **value.get_params(deep=False)}, depth)
    if hasattr(value, "tolist"):
        return describe(value.tolist(), depth)
    settings = {name: each for name, each in getattr(value, "__dict__", {}).items() if not name.startswith("_")}
    if settings:
        return describe({"class": type(value), **(settings if depth < _DEEPEST_OBJECT else {})}, depth + 1)
    return str(value).split(" at 0x")[0]


def _describe_code(value: Any, depth: int) -> Any:
    name = f"{value.__module__}.{value.__qualname__}"
    if "<" not in name or not hasattr(value, "__code__") or depth >= _DEEPEST_OBJECT:
        return name
    # A lambda or an inner function has no name that tells it from another.
    code, captured = value.__code__, [cell.cell_contents for cell in value.__closure__ or ()]
    body = {"code": hashlib.sha256(code.co_code).hexdigest()[:12], "names": code.co_names, "constants": code.co_consts}
    return describe({"function": name, **body, "captured": captured, "defaults": value.__defaults__}, depth + 1)
