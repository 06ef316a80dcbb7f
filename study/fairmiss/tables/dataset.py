"""A dataset, ready to study: its rows chosen, its label and group worked out, and its features coded."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairmiss.columnwise import complete_rows
from fairmiss.errors import Problems, StudyError
from fairmiss.reading.table import DEFAULT_MISSING
from fairmiss.spec.dataset import DatasetSpec
from fairmiss.spelling import fold
from fairmiss.tables.account import give_account
from fairmiss.tables.choosing import choose_rows
from fairmiss.tables.coding import code_column
from fairmiss.tables.columns import Columns
from fairmiss.tables.features import MOST_TERMS, code_features, documents_of
from fairmiss.tables.sides import describe_sides, two_sides
from fairmiss.tables.subgroups import Subgroups, find_subgroups

#: Rows times columns after one-hot encoding: 8 GB for a model that needs a dense matrix.
MOST_ENCODED_CELLS = 10**9
_BY_ROW = ("values", "row_numbers", "favorable", "privileged", "documents", "outcome", "truth")
_KEYS_OF_COLUMNS = "label truth group keep features exclude categorical text binary hidden incomplete cluster".split()  # noqa: SIM905


@dataclass(frozen=True)
class Dataset:
    """Features are in the order of their folded names, so the order of a file's columns changes nothing."""

    features: list[str]
    values: np.ndarray
    is_categorical: np.ndarray
    incomplete: list[str]
    favorable: np.ndarray
    privileged: np.ndarray
    clusters: np.ndarray | None
    #: Each row's place in the whole table, on which a random imputer keys its draws.
    row_numbers: np.ndarray
    #: How many rows were read, left out for each reason, and used.
    row_counts: dict[str, int]
    #: In words, which values are favourable, unfavourable, privileged and unprivileged.
    sides: dict[str, str]
    #: How each feature, and each of its codes, is spelt. A feature of numbers has no levels.
    names: list[str]
    levels: list[list[str] | None]
    subgroups: Subgroups
    #: The text columns, side by side.
    documents: np.ndarray | None
    #: A label that is a number. `favorable` is then being above its median, which only splits and mechanisms see.
    outcome: np.ndarray | None
    #: Each row's true chance of the favourable label, or the true mean of its outcome.
    truth: np.ndarray | None
    #: For the report: how the file was read, the flow of rows, the columns, and the credit.
    account: dict[str, Any]

    def take(self, rows: np.ndarray) -> "Dataset":
        """A copy of some rows. Clusters matter only to the split of the whole, and are left behind."""
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        arrays = {name: each.take(rows, axis=0) for name in _BY_ROW if (each := getattr(self, name)) is not None}
        return replace(self, **arrays, subgroups=self.subgroups.take(rows), clusters=None)


def prepare_dataset(spec: DatasetSpec, columns: Columns, problems: Problems, table: str) -> tuple[Dataset, Columns]:
    """The dataset, and all the columns of the rows that it uses. Raises if there is any problem."""
    _check_names(spec, columns, problems, table)
    choice = choose_rows(spec, columns, problems, table)
    columns = columns.take(choice.used)
    favorable = privileged = np.ones(len(columns), bool)
    outcome = truth = documents = None
    with problems.at(f"{table} favorable"):
        if spec.favorable is None:
            outcome = _numbers(columns, spec.label, "Say which of its values are favourable.")
            favorable = outcome > np.median(outcome) if outcome.max() > np.median(outcome) else outcome == outcome.max()
        else:
            favorable = two_sides(columns, {spec.label: spec.favorable}, "the label has one class")
    with problems.at(f"{table} truth"):
        truth = _numbers(columns, spec.truth, "Name a column of numbers.") if spec.truth else None
        if truth is not None and outcome is None and not 0 <= truth.min() <= truth.max() <= 1:
            raise StudyError(f'"{spec.truth}" runs from {truth.min():g} to {truth.max():g}. Give chances from 0 to 1.')
    with problems.at(f"{table} text"):
        documents = documents_of(spec, columns)
    with problems.at(f"{table} privileged"):
        privileged = two_sides(columns, spec.privileged, "there is no unprivileged group")

    with problems.at(f"{table} cluster"):
        clusters = number_clusters(columns, spec.cluster)
    features = code_features(spec, columns, problems, table)
    problems.raise_any()
    subgroups = find_subgroups(spec, columns, problems, table)
    problems.raise_any()
    width = sum(len(column.levels or [name]) for name, column in features.items()) + MOST_TERMS * len(spec.text)
    if width * len(columns) > MOST_ENCODED_CELLS:
        fault = f"{len(columns):,} rows by {width:,} encoded columns is past the limit of {MOST_ENCODED_CELLS:,} cells."
        problems.add(f"{table} features", f"{fault} Use fewer rows, features or levels.")
        problems.raise_any()
    values = np.array([column.values for column in features.values()]).reshape(-1, len(columns)).T.copy()
    subsets = {"favorable": favorable, "privileged": privileged, "incomplete": ~complete_rows(values)}
    dataset = Dataset(
        features=list(features),
        values=values,
        is_categorical=np.array([column.levels is not None for column in features.values()], bool),
        incomplete=sorted(set(map(fold, spec.incomplete))),
        favorable=favorable,
        privileged=privileged,
        clusters=clusters,
        row_numbers=np.arange(len(columns)),
        row_counts=choice.counts | {name: int(rows.sum()) for name, rows in subsets.items()},
        sides=describe_sides(columns, spec, favorable, privileged),
        names=[column.name for column in features.values()],
        levels=[column.levels for column in features.values()],
        subgroups=subgroups,
        documents=documents,
        outcome=outcome,
        truth=truth,
        account={"flow": [each for each in choice.flow if choice.counts[each["step"]]]}
        | give_account(spec, columns, features, favorable),
    )
    return dataset, columns


def _numbers(columns: Columns, name: str, mend: str) -> np.ndarray:
    values = columns.numbers(name, mend)
    if np.isnan(values).any() or np.ptp(values) == 0:
        raise StudyError(f'"{name}" must vary, and have a value in every row that is used. Name another column.')
    return values


def number_clusters(columns: Columns, name: str | None) -> np.ndarray | None:
    """Clusters numbered from 0. A row with none is a cluster of its own."""
    if name is None:
        return None
    labels, cells = columns[name].values, columns.frame.iloc[:, columns.position(name)]
    are_too_long = (abs(labels) > 2**53).any()  # A float cannot tell such identifiers apart.
    if are_too_long and cells.dtype.kind == "f":
        raise StudyError(f'the numbers in "{name}" are too long to be read exactly. Put a letter before each.')
    if are_too_long or (columns[name].levels is None and cells.dtype.kind not in "iuf"):
        as_written = code_column(name, cells, [*columns.missing, *DEFAULT_MISSING], True, columns.table.decimal).values
        labels = (
            as_written
            if np.nanmax(as_written, initial=0) + 1 > len(columns[name].tally()[0]) or are_too_long
            else labels
        )
    return np.unique(labels, return_inverse=True, equal_nan=False)[1]


def _check_names(spec: DatasetSpec, columns: Columns, problems: Problems, table: str) -> None:
    for key in _KEYS_OF_COLUMNS:
        names = getattr(spec, key) or []
        for name in [names] if isinstance(names, str) else names:
            with problems.at(f"{table} {key}"):
                (columns.positions if key == "exclude" else columns.position)(name)
    problems.raise_any()
