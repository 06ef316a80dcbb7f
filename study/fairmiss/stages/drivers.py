"""What drives a mechanism's holes in a given table, and whether it can be what its name says."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from fairmiss.checksums import checksum
from fairmiss.errors import StudyError, listed
from fairmiss.spec.mechanisms import Mechanism
from fairmiss.spelling import fold
from fairmiss.tables.coding import Column
from fairmiss.tables.columns import Columns
from fairmiss.tables.matching import indicator, rows_meeting

log = logging.getLogger("fairmiss")


@dataclass(frozen=True)
class Driver:
    values: np.ndarray
    weight: float = 1.0


@dataclass(frozen=True)
class Roles:
    """What the table's columns are for. `hidden` is None outside a study, where any column may be meant as hidden."""

    incomplete: list[str]
    hidden: list[str] | None = None
    label: str | None = None
    favorable: np.ndarray | None = None
    privileged: np.ndarray | None = None
    clusters: np.ndarray | None = None
    #: The features and the group.
    seen: list[str] | None = None


@dataclass(frozen=True)
class HolePlan:
    """A mechanism applied to one table. The dictionaries have an entry for each incomplete column."""

    mechanism: Mechanism
    #: The rows that can lose their value: they meet `where`, and have one.
    eligible: dict[str, np.ndarray]
    drivers: dict[str, list[Driver]]
    clusters: np.ndarray | None
    #: A mixture's parts.
    parts: list["HolePlan"] = field(default_factory=list)

    def checksums(self) -> dict[str, str]:
        drivers = [driver.values for each in self.drivers.values() for driver in each]
        own = {"the driver": checksum(*drivers), "the rows that may get holes": checksum(*self.eligible.values())}
        return own | {f"part {place}": "".join(part.checksums().values()) for place, part in enumerate(self.parts, 1)}

    def take(self, rows: np.ndarray) -> "HolePlan":
        """The plan for the rows of `Dataset.take`, which have no clusters."""
        return HolePlan(
            self.mechanism,
            {name: eligible[rows] for name, eligible in self.eligible.items()},
            {
                name: [replace(each, values=each.values[rows]) for each in drivers]
                for name, drivers in self.drivers.items()
            },
            clusters=None,
            parts=[part.take(rows) for part in self.parts],
        )


def plan_holes(mechanism: Mechanism, columns: Columns, roles: Roles) -> HolePlan:
    incomplete = [fold(name) for name in roles.incomplete]
    if not mechanism.parts:
        _check_what_it_depends_on(mechanism, columns, roles, incomplete)
    if mechanism.by_cluster and roles.clusters is None:
        raise StudyError("by_cluster needs a cluster column. Name one with cluster.")
    where = rows_meeting(columns, mechanism.where)
    eligible = {name: where & ~np.isnan(columns[name].values) for name in incomplete}

    levels = _levels_by_column(mechanism, columns, list(map(fold, mechanism.on)) or incomplete)
    if mechanism.use == "MNAR" and not mechanism.on:
        drivers = {name: [_column_driver(columns, name, 1.0, levels)] for name in incomplete}
    else:
        shared = [_column_driver(columns, name, weight, levels) for name, weight in sorted(mechanism.on.items())]
        drivers = dict.fromkeys(incomplete, shared or _built_in_drivers(mechanism, roles))

    for name in incomplete:
        if not eligible[name].any():
            raise StudyError(f'no row that may get holes has a value of "{name}" to lose. Loosen where.')
        if drivers[name] and not varies(driver_scores(mechanism, drivers[name], eligible[name])[eligible[name]]):
            fault = "its driver is the same in every row that may get holes"
            if mechanism.shape in ("mid", "tail"):
                fault = f'shape = "{mechanism.shape}" on a two-valued driver gives every row the same chance'
            raise StudyError(f'{fault}, so "{name}" would be MCAR, not {mechanism.use}. Use another shape or driver.')
    parts = [
        plan_holes(part.model_copy(update={"where": mechanism.where}), columns, roles) for part in mechanism.parts or []
    ]
    return HolePlan(mechanism, eligible, drivers, roles.clusters if mechanism.by_cluster else None, parts)


def driver_scores(mechanism: Mechanism, drivers: list[Driver], is_train: np.ndarray) -> np.ndarray:
    """`strength * shape(z)` for every row, with z standardised on the training rows."""
    terms = [each.weight * _standardise(each.values, is_train) for each in drivers]
    z = terms[0] / abs(drivers[0].weight) if len(terms) == 1 else _standardise(np.sum(terms, axis=0), is_train)
    z = np.abs(z) if mechanism.shape in ("mid", "tail") else z
    return mechanism.strength * (-z if mechanism.shape in ("left", "mid") else z)


def varies(scores: np.ndarray) -> bool:
    return bool(np.ptp(scores) > 1e-9)


def _standardise(values: np.ndarray, is_train: np.ndarray) -> np.ndarray:
    seen = values[is_train & ~np.isnan(values)]
    low, high = seen.min(), seen.max()
    # Two values become -1 and +1, so that the odds ratio does not depend on the groups' sizes.
    if ((seen == low) | (seen == high)).all():
        return (values - (low + high) / 2) / ((high - low) / 2 or np.inf)
    return (values - seen.mean()) / seen.std()


def _rarer_levels(column: Column) -> list[str]:
    """The rarest levels that together make up at most half of the rows.

    They are part of what the mechanism is. Chosen from each split, levels of about one size would swap between seeds.
    """
    counts = np.bincount(column.values[~np.isnan(column.values)].astype(int))
    by_count = np.argsort(counts, kind="stable")
    return [(column.levels or [])[code] for code in by_count[np.cumsum(counts[by_count]) <= counts.sum() / 2]]


def _column_driver(columns: Columns, name: str, weight: float, levels: dict[str, Any]) -> Driver:
    column = columns.for_fitting(name)
    if fold(name) in levels:
        return Driver(indicator(columns, name, levels[fold(name)]), weight)
    # A category with one level has none rarer. Its codes are constant, which `plan_holes` refuses.
    if column.levels is None or not (rarer := _rarer_levels(column)):
        return Driver(column.values, weight)
    log.info('As a driver of holes, "%s" is high at its rarer levels: %s.', column.name, listed(rarer))
    return Driver(indicator(columns, name, rarer), weight)


def _levels_by_column(mechanism: Mechanism, columns: Columns, driving: list[str]) -> dict[str, Any]:
    if mechanism.levels is None:
        return {}
    if mechanism.use == "MAR" and not mechanism.on:
        raise StudyError("levels needs a column to be levels of. Name it with on.")
    if isinstance(mechanism.levels, dict):
        if stray := [name for name in mechanism.levels if fold(name) not in driving]:
            raise StudyError(f'levels names "{stray[0]}", which does not drive this mechanism. Take it out.')
        return {fold(name): levels for name, levels in mechanism.levels.items()}
    meant = driving if len(driving) == 1 else [name for name in driving if columns[name].levels]
    if len(meant) != 1:
        raise StudyError(f'say which column the levels are of, like levels = {{ {driving[0]} = ["a", "b"] }}.')
    return {meant[0]: mechanism.levels}


def _built_in_drivers(mechanism: Mechanism, roles: Roles) -> list[Driver]:
    if mechanism.use in ("MCAR", "none", "mixture"):
        return []
    is_high = np.True_
    if mechanism.use in ("MAR", "MAR_group_label"):
        if roles.privileged is None:
            raise StudyError(f"this {mechanism.use} is driven by the group. Give group and privileged.")
        is_high = is_high & ~roles.privileged
    if mechanism.use in ("MAR_label", "MAR_group_label"):
        if roles.favorable is None:
            raise StudyError(f"{mechanism.use} is driven by the label. Give label and favorable.")
        is_high = is_high & roles.favorable
    return [Driver(np.asarray(is_high, float))]


def _check_what_it_depends_on(mechanism: Mechanism, columns: Columns, roles: Roles, incomplete: list[str]) -> None:
    unseen = incomplete + [fold(name) for name in roles.hidden or []]
    for key, name in [*(("on", name) for name in mechanism.on), *(("where", name) for name in mechanism.where)]:
        holes = np.isnan(columns[name].values).sum()
        if mechanism.use != "MNAR" and fold(name) in unseen:
            why = "gets holes" if fold(name) in incomplete else "is hidden"
            raise StudyError(f'{key} names "{name}", which {why}: that is MNAR, not {mechanism.use}. Use MNAR.')
        if key == "where":
            continue
        if roles.label and fold(name) == fold(roles.label):
            raise StudyError(f'on names "{name}", which is the label. Use MAR_label.')
        if mechanism.use == "MNAR" and roles.hidden is not None and fold(name) not in unseen:
            raise StudyError(
                f'on names "{name}", which is not hidden: that is MAR, not MNAR. Add it to hidden, or use MAR.'
            )
        if mechanism.use == "MAR" and roles.seen and fold(name) not in map(fold, roles.seen):
            log.warning('MAR is driven by "%s", which is not a feature, so to the imputers it will act as MNAR.', name)
        if holes and [fold(name)] != incomplete:
            fault = "that is not MAR" if mechanism.use == "MAR" else "those rows have no driver"
            raise StudyError(f'on names "{name}", which has {holes:,} holes: {fault}. Drive it by a complete column.')
