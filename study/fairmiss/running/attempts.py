"""Running one stage in a worker, so that what goes wrong ends up in the cell's record."""

import traceback
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from fairmiss.errors import NotApplicable
from fairmiss.running.workload import Record

_Result = TypeVar("_Result")
_LONGEST_REASON = 400


def attempt(so_far: Record, stage: Callable[..., _Result], *arguments: Any) -> tuple[_Result | None, Record]:
    """Run a stage unless one above it failed, and add its warnings or its failure to the record."""
    if "failure" in so_far or "not_applicable" in so_far:
        return None, so_far
    result, record = None, dict(so_far)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = stage(*arguments)
        except NotApplicable as error:
            record["not_applicable"] = str(error)
        except Exception as error:
            record |= {"failure": reason_for(error), "traceback": traceback.format_exc()}
    if caught:
        record["warnings"] = sorted({*record.get("warnings", []), *(reason_for(each.message) for each in caught)})
    return result, record


def reason_for(error: object) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"[:_LONGEST_REASON].removesuffix(": ")
