"""Choosing and coding a dataset's features."""

import re

import numpy as np

from fairmiss.errors import Problems, StudyError
from fairmiss.spec.dataset import DatasetSpec
from fairmiss.spelling import fold
from fairmiss.tables.coding import Column
from fairmiss.tables.columns import Columns
from fairmiss.tables.matching import indicator

#: The commonest words that are kept of each text column.
MOST_TERMS = 2000


def code_features(spec: DatasetSpec, columns: Columns, problems: Problems, table: str) -> dict[str, Column]:
    others = [
        spec.label,
        *spec.hidden,
        *spec.exclude,
        *spec.text,
        *spec.sums.get(spec.label, []),
        *filter(None, [spec.cluster, spec.truth]),
    ]
    # A column with no name is the row numbers that pandas or R wrote.
    unused = {"", "unnamed: 0", *map(fold, others)}
    if spec.features is None:
        chosen = {fold(name) for name in columns.names if fold(name) not in unused and not columns.is_empty(name)}
    else:
        chosen = set(map(fold, spec.features)) - set(map(fold, spec.text))
    names = sorted(chosen)
    if not names and not spec.text:
        problems.add(f"{table} features", "no column is left to be a feature. List at least one.")
    for key in ("incomplete", "binary"):
        for name in getattr(spec, key):
            if fold(name) not in names:
                problems.add(f"{table} {key}", f'"{name}" is not a feature. Make it one, or take it out of {key}.')

    features, rules = {}, {fold(name): rule for name, rule in spec.binary.items()}
    for name in names:
        with problems.at(f"{table} {'binary' if name in rules else 'features'}"):
            column = columns[name] if name in rules else columns.for_fitting(name)
            if columns.is_empty(name):
                raise StudyError(f'"{column.name}" has no values in the rows used. Leave it out of the features.')
            if name in rules:
                column = Column(column.name, indicator(columns, column.name, rules[name]), ["no", "yes"])
            features[name] = column
    return features


def documents_of(spec: DatasetSpec, columns: Columns) -> np.ndarray | None:
    """The text columns, side by side. A hole is a document with no words."""
    documents = []
    for name in sorted(map(fold, spec.text)):
        column = columns[name]
        if not column.levels or not any(re.search(r"\w\w", level) for level in column.levels):
            raise StudyError(f'"{column.name}" holds no words of two letters or more. Take it out of text.')
        spellings = np.array([*map(fold, column.levels), ""], dtype=object)
        documents.append(spellings[np.nan_to_num(column.values, nan=-1).astype(int)])
    return np.column_stack(documents) if documents else None
