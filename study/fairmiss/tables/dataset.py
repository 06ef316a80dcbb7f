"""A dataset, ready to study: its rows chosen, its label and group worked out, and its features coded."""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fairmiss.errors import Problems, StudyError, listed
from fairmiss.spec.dataset import DatasetSpec
from fairmiss.spec.rules import spell_rule
from fairmiss.spelling import fold
from fairmiss.tables.columns import DEFAULT_MISSING, Column, Columns, code_column
from fairmiss.tables.matching import rows_meeting
from fairmiss.tables.reading import read_table

log = logging.getLogger("fairmiss")
#: Rows times columns after one-hot encoding: 8 GB for a model that needs a dense matrix.
MOST_ENCODED_CELLS = 10**9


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
    #: How many rows were read, left out for each reason, and used.
    row_counts: dict[str, int]

    def take(self, rows: np.ndarray) -> "Dataset":
        """A copy of some rows. Clusters matter only to the split of the whole, and are left behind."""
        arrays = {name: getattr(self, name)[rows] for name in ("values", "favorable", "privileged")}
        return replace(self, **arrays, clusters=None)

    def with_values(self, values: np.ndarray) -> "Dataset":
        """The same rows with other values. Any further columns are numbers."""
        is_categorical = np.pad(self.is_categorical, (0, values.shape[1] - len(self.is_categorical)))
        return replace(self, values=values, is_categorical=is_categorical)


def load_columns(spec: DatasetSpec, path: Path | None) -> Columns:
    frame = spec.data if path is None else read_table(path, spec.columns)
    if frame is None or frame.empty:
        raise StudyError("the table has no rows.")
    return Columns(frame, spec.missing, spec.categorical)


def prepare_dataset(spec: DatasetSpec, columns: Columns, problems: Problems, table: str) -> tuple[Dataset, Columns]:
    """The dataset, and all the columns of the rows that it uses. Raises if there is any problem."""
    _check_names(spec, columns, problems, table)
    used, row_counts = _choose_rows(spec, columns, problems, table)
    columns = columns.take(used)
    favorable = privileged = np.ones(len(columns), bool)
    with problems.at(f"{table} favorable"):
        favorable = _two_sides(columns, {spec.label: spec.favorable}, "the label has one class")
    with problems.at(f"{table} privileged"):
        privileged = _two_sides(columns, spec.privileged, "there is no unprivileged group")

    with problems.at(f"{table} cluster"):
        clusters = number_clusters(columns, spec.cluster)
    features = _code_features(spec, columns, problems, table)
    problems.raise_any()

    width = sum(len(column.levels or [name]) for name, column in features.items())
    if width * len(columns) > MOST_ENCODED_CELLS:
        fault = f"{len(columns):,} rows by {width:,} encoded columns is past the limit of {MOST_ENCODED_CELLS:,} cells."
        problems.add(f"{table} features", f"{fault} Use fewer rows, features or levels.")
        problems.raise_any()
    dataset = Dataset(
        features=list(features),
        values=np.array([column.values for column in features.values()]).T,
        is_categorical=np.array([column.levels is not None for column in features.values()]),
        incomplete=sorted(set(map(fold, spec.incomplete))),
        favorable=favorable,
        privileged=privileged,
        clusters=clusters,
        row_counts=row_counts | {"favorable": int(favorable.sum()), "privileged": int(privileged.sum())},
    )
    return dataset, columns


def number_clusters(columns: Columns, name: str | None) -> np.ndarray | None:
    """Clusters numbered from 0. A row with none is a cluster of its own."""
    if name is None:
        return None
    labels, cells = columns[name].values, columns.frame.iloc[:, columns.position(name)]
    if (abs(labels) > 2**53).any():  # A float cannot tell such identifiers apart.
        if cells.dtype.kind == "f":
            raise StudyError(f'the numbers in "{name}" are too long to be read exactly. Put a letter before each.')
        labels = code_column(name, cells, columns.missing, is_categorical=True).values
    return np.unique(labels, return_inverse=True, equal_nan=False)[1]


def _check_names(spec: DatasetSpec, columns: Columns, problems: Problems, table: str) -> None:
    for key in (
        "label",
        "group",
        "keep",
        "features",
        "exclude",
        "categorical",
        "binary",
        "hidden",
        "incomplete",
        "cluster",
    ):
        names = getattr(spec, key) or []
        for name in [names] if isinstance(names, str) else names:
            with problems.at(f"{table} {key}"):
                columns.position(name)
    problems.raise_any()


def _choose_rows(
    spec: DatasetSpec, columns: Columns, problems: Problems, table: str
) -> tuple[np.ndarray, dict[str, int]]:
    tests = {}
    with problems.at(f"{table} keep"):
        tests["not kept"] = rows_meeting(columns, spec.keep)
    with problems.at(f"{table} label"):
        tests["no label"] = rows_meeting(columns, {spec.label: {"present": True}})
    with problems.at(f"{table} group"):
        tests["no group"] = rows_meeting(columns, {name: {"present": True} for name in spec.group})
    if spec.unprivileged:
        with problems.at(f"{table} privileged"):
            privileged = rows_meeting(columns, spec.privileged)
            with problems.at(f"{table} unprivileged"):
                unprivileged = rows_meeting(columns, spec.unprivileged)
                if both := (privileged & unprivileged).sum():
                    raise StudyError(f"{both:,} rows meet both this rule and privileged. Make the two exclusive.")
                tests["in neither group"] = privileged | unprivileged
    problems.raise_any()

    used, counts = np.ones(len(columns), bool), {"read": len(columns)}
    for reason, passes in tests.items():
        counts[reason] = int((used & ~passes).sum())
        used &= passes
    if not used.any():
        problems.add(f"{table} keep", "none of the rows kept has both a label and a group. Loosen the rules.")
        problems.raise_any()
    return used, counts | {"used": int(used.sum())}


def _code_features(spec: DatasetSpec, columns: Columns, problems: Problems, table: str) -> dict[str, Column]:
    others = [spec.label, *spec.hidden, *spec.exclude, *([spec.cluster] if spec.cluster else [])]
    # A column with no name is the row numbers that pandas or R wrote.
    unused = {"", *map(fold, others)}
    if spec.features is None:
        chosen = {fold(name) for name in columns.names if fold(name) not in unused and not columns.is_empty(name)}
    else:
        chosen = set(map(fold, spec.features))
    names = sorted(chosen)
    if not names:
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
            if like_holes := [level for level in column.levels or [] if fold(level) in map(fold, DEFAULT_MISSING)]:
                log.warning('%s in "%s" counts as a category: missing does not list it.', listed(like_holes), name)
            if name in rules:
                is_met = rows_meeting(columns, {column.name: rules[name]})
                column = Column(column.name, np.where(np.isnan(column.values), np.nan, is_met), ["no", "yes"])
            features[name] = column
    return features


def _two_sides(columns: Columns, rules: dict[str, object], fault: str) -> np.ndarray:
    rows = rows_meeting(columns, rules)
    if rows.all():
        name, rule = next(iter(rules.items()))
        raise StudyError(
            f"every row used has {name} = {spell_rule(rule)}, so {fault}. {columns[name].describe_values()}"
        )
    return rows
