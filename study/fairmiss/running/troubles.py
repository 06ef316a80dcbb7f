"""Failures and warnings, gathered by cause."""

import json
import re
from typing import Any

from fairmiss.running.workload import Cell

_MOST_CAUSES, _MOST_SHOWN = 100, 10


def cause_of(reason: str) -> str:
    """Reasons that differ only in their numbers have one cause."""
    return re.sub(r"0x[0-9a-f]+|\d+(\.\d+)?(e[-+]?\d+)?", "#", reason)


class Tally:
    def __init__(self) -> None:
        self._by_cause: dict[str, dict[str, Any]] = {}

    def add(self, reason: str, cell: Cell) -> None:
        cause = cause_of(reason)
        if cause not in self._by_cause and len(self._by_cause) >= _MOST_CAUSES:
            cause = reason = "Other causes; see the log."
        places = {
            "datasets": cell.dataset,
            "holes": (cell.mechanism, cell.rate),
            "imputers": cell.imputer,
            "models": cell.model,
        }
        entry = self._by_cause.setdefault(cause, {"reason": reason, "fits": 0, "example": cell})
        entry["fits"] += 1
        for key, place in places.items():
            entry.setdefault(key, set()).add(place)
        if cell < entry["example"]:  # So that the order in which fits ended leaves no trace.
            entry |= {"reason": reason, "example": cell}

    def as_json(self) -> str:
        entries = sorted(self._by_cause.values(), key=lambda entry: (-entry["fits"], entry["reason"]))
        return json.dumps([each | {"example": str(each["example"])} for each in entries], default=sorted)


def describe_troubles(attributes: dict[Any, Any]) -> list[str]:
    lines = []
    for key, verb in (("failures", "failed"), ("warnings", "warned"), ("not_applicable", "did not apply")):
        entries = json.loads(attributes[key])
        for each in entries[:_MOST_SHOWN]:
            fits = f"{each['fits']:,} fit{'s' * (each['fits'] > 1)}"
            lines.append(f"{fits} {verb} (first: {each['example']}). {each['reason']}")
        if len(entries) > _MOST_SHOWN:
            lines.append(f"The report lists {len(entries) - _MOST_SHOWN} more causes of {key}.")
    return lines
