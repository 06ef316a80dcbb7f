"""An account of how a table was understood: for the report, and as warnings before the run."""

import logging
from typing import Any

import numpy as np

from fairmiss.catalogue.cards import find_card
from fairmiss.errors import listed
from fairmiss.reading.table import DEFAULT_MISSING
from fairmiss.spec.dataset import DatasetSpec
from fairmiss.spelling import fold
from fairmiss.tables.coding import Column
from fairmiss.tables.columns import Columns
from fairmiss.tables.doubts import is_like_a_hole, suspicion_of
from fairmiss.tables.giveaways import find_giveaways

log = logging.getLogger("fairmiss")
_MOST_FOLDED = 10


def give_account(
    spec: DatasetSpec, columns: Columns, features: dict[str, Column], favorable: np.ndarray
) -> dict[str, Any]:
    roles = dict.fromkeys(features, "feature")
    for role, names in (
        ("group", spec.group),
        ("hidden", spec.hidden),
        ("text", spec.text),
        ("label", [spec.label]),
        ("cluster", [spec.cluster]),
        ("truth", [spec.truth]),
    ):
        roles |= {fold(name): f"{role}, feature" if fold(name) in features else role for name in names if name}
    used = {name: columns[name] for name in dict.fromkeys(map(fold, columns.names)) if name in roles}
    _warn_of_doubtful_values(spec, columns, features)
    giveaways = list(find_giveaways(list(features.values()), favorable).values()) if spec.favorable is not None else []
    for sentence in giveaways:
        log.warning("%s If it is not known when the decision is made, add it to exclude.", sentence)
    unused = [name for name in dict.fromkeys(columns.names) if name and fold(name) not in roles]
    return {
        "columns": [_describe(column, roles[name]) for name, column in used.items()],
        "reading": columns.table.notes
        + [f'In "{each.name}", {each.example}.' for each in used.values() if each.example]
        + [f"Not given to the models: {listed(unused)}."] * bool(unused),
        "giveaways": giveaways,
        "credit": find_card(spec.use).credit if spec.use else None,
    }


def _warn_of_doubtful_values(spec: DatasetSpec, columns: Columns, features: dict[str, Column]) -> None:
    for name in {*features, *map(fold, spec.group)}:
        if like_holes := [level for level in columns[name].levels or [] if fold(level) in map(fold, DEFAULT_MISSING)]:
            log.warning(
                '%s in "%s" counts as a category: missing does not list it.', listed(like_holes), columns[name].name
            )
    for column in map(columns.__getitem__, [spec.label, *spec.group]):
        if like_holes := [
            level for level in column.levels or [] if is_like_a_hole(level) and len(column.levels or []) > 2
        ]:
            log.warning(
                '%s in "%s" is taken for a value. If it means no value, add it to missing.',
                listed(like_holes),
                column.name,
            )
    for name, column in features.items():
        if name not in columns.categorical and (looks := suspicion_of(column.name, column.values, column.levels)):
            mend = (
                "Exclude it, or name it as cluster"
                if looks == "an identifier"
                else "Exclude it, or make it plain numbers"
            )
            log.warning('The feature "%s" looks like %s. %s, unless it is meant as it is.', column.name, looks, mend)


def _describe(column: Column, role: str) -> dict[str, Any]:
    return {
        "name": column.name,
        "role": role,
        "type": "text" if role == "text" else "number" if column.levels is None else "category",
        "levels": None if column.levels is None else len(column.levels),
        "holes": sum(column.read_as_missing.values()),
        "read_as_missing": column.read_as_missing,
        "folded": [] if role in ("text", "cluster") else [each[:_MOST_FOLDED] for each in column.folded[:_MOST_FOLDED]],
    }
