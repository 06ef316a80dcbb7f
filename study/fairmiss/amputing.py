"""Adding holes to a DataFrame, outside any study."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairmiss.errors import StudyError, unknown
from fairmiss.spec.base import as_list
from fairmiss.spec.grid import check_rate
from fairmiss.spec.mechanisms import MECHANISMS, Mechanism
from fairmiss.spec.rules import check_rule
from fairmiss.spelling import fold
from fairmiss.stages.drivers import Roles, plan_holes
from fairmiss.stages.holes import draw_holes
from fairmiss.tables.columns import Columns
from fairmiss.tables.dataset import number_clusters
from fairmiss.tables.matching import rows_meeting


def ampute(
    frame: pd.DataFrame,
    columns: str | Sequence[str],
    mechanism: Mechanism | str,
    rate: float,
    seed: int = 0,
    *,
    group: str | None = None,
    privileged: Any = None,
    label: str | None = None,
    favorable: Any = None,
    cluster: str | None = None,
) -> pd.DataFrame:
    """A copy of the frame with holes in these columns. The mean chance of a hole is exactly `rate`.

    The keywords mean what they do in a study file. `MAR()` with no `on` needs `group` and `privileged`; `MAR_label()`
    needs `label` and `favorable`; `MAR_group_label()` needs all four; and `by_cluster` needs `cluster`.
    """
    if not isinstance(frame, pd.DataFrame):
        raise StudyError(f"ampute takes a DataFrame, not {type(frame).__name__}. Wrap it in pandas.DataFrame.")
    coded, names = Columns(frame, missing=()), [str(name) for name in as_list(columns)]
    if protected := [name for name in names if fold(name) in (fold(each) for each in (group, label) if each)]:
        raise StudyError(f'"{protected[0]}" is the label or the group, which never get holes.')

    def rows(column: str | None, rule: Any) -> np.ndarray | None:
        if column is None or rule is None:
            return None
        if np.isnan(coded[column].values).any():
            raise StudyError(f'"{column}" has holes, so it cannot drive a mechanism. Leave those rows out.')
        return rows_meeting(coded, {column: check_rule(rule)})

    roles = Roles(
        incomplete=names,
        label=label,
        favorable=rows(label, favorable),
        privileged=rows(group, privileged),
        clusters=number_clusters(coded, cluster),
    )
    if not isinstance(mechanism, Mechanism):
        if mechanism not in MECHANISMS:
            name = getattr(mechanism, "__name__", str(mechanism))
            raise StudyError(f"Call it: {name}()." if name in MECHANISMS else unknown("mechanism", name, MECHANISMS))
        mechanism = Mechanism(use=mechanism)
    plan = plan_holes(mechanism, coded, roles)
    holed = frame.copy()
    for name, holes in draw_holes(plan, np.ones(len(frame), bool), check_rate(rate), seed).items():
        cells = frame.iloc[:, coded.position(name)]
        holed.isetitem(
            coded.position(name), cells.astype("boolean" if cells.dtype == bool else cells.dtype).mask(holes)
        )
    return holed
