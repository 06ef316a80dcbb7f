"""What each name stands for, so that results made under two meanings of it are never mixed."""

import hashlib
import json
from typing import Any

from fairmiss.checksums import checksum, text_checksum
from fairmiss.columnwise import columns_of
from fairmiss.running.workload import Workload
from fairmiss.spec.study import Study
from fairmiss.tables.dataset import Dataset

#: By dataset, kind and name. Entries under "data" are checksums.
Definitions = dict[tuple[str, str, str], dict[str, Any]]


def define(study: Study, workload: Workload) -> Definitions:
    """Data count as they are used, so moving a file, saving it again or adding an unused column changes nothing."""
    resolved, definitions = study.resolved(), {}
    for name, dataset in workload.datasets.items():
        facts = {"rows": len(dataset.values), "features": dataset.features, "data": _checksums(dataset)}
        definitions[name, "dataset", name] = facts
        definitions[name, "split", ""] = resolved["split"]
        for mechanism, plan in workload.plans[name].items():
            options = resolved["mechanism"][mechanism] | {"incomplete": dataset.incomplete}
            definitions[name, "mechanism", mechanism] = options | {"data": plan.checksums()}
        for kind in ("imputer", "model"):
            definitions |= {(name, kind, method): options for method, options in resolved[kind].items()}
    return definitions


def dataset_checksum(dataset: Dataset) -> str:
    return hashlib.sha256(json.dumps(_checksums(dataset)).encode()).hexdigest()


def _checksums(dataset: Dataset) -> dict[str, str]:
    checksums = {"the label": checksum(dataset.favorable), "the group": checksum(dataset.privileged)}
    if dataset.clusters is not None:
        checksums["the clusters"] = checksum(dataset.clusters)
    for name, values in {"the label's numbers": dataset.outcome, "the truth": dataset.truth}.items():
        if values is not None:
            checksums[name] = checksum(values)
    if dataset.documents is not None:
        checksums["the text"] = text_checksum("\0".join(dataset.documents.ravel()))
    for name, values, is_categorical in zip(
        dataset.features, columns_of(dataset.values), dataset.is_categorical, strict=True
    ):
        checksums[f'column "{name}"'] = checksum(values, is_categorical)
    return checksums


def describe_change(old: dict[str, Any], new: dict[str, Any]) -> str:
    """Empty if the two are the same. Settings are named first, since other data follow from other settings."""
    before, now = _flat(old), _flat(new)
    keys = [key for key in before | now if before.get(key) != now.get(key)]
    if keys:
        return "; ".join(f"{key} was {before.get(key, 'not set')} and is now {now.get(key, 'not set')}" for key in keys)
    before, now = old.get("data", {}), new.get("data", {})
    parts = [part for part in before | now if before.get(part) != now.get(part)]
    return f"the data differ in {', '.join(parts)}" if parts else ""


def _flat(definition: dict[str, Any]) -> dict[str, str]:
    settings = {key: value for key, value in definition.items() if key not in ("data", "params") and value is not None}
    settings |= {f"params.{key}": value for key, value in definition.get("params", {}).items()}
    return {key: json.dumps(value, sort_keys=True, ensure_ascii=False) for key, value in settings.items()}
