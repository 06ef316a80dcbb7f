"""Made-up patients, on whom dropping rows either harms the model or only flatters it."""

import numpy as np
import pandas as pd

from fairmiss.errors import StudyError, unknown
from fairmiss.streams import stream

#: The share under 40, and the chance of death at a high pressure for them and for the others.
_EXAMPLES = {"harm": (0.4, 0.14, 0.86), "mismeasurement": (0.7, 0.5, 0.88)}
_WAITING_CORRELATION = 0.5


def generate_clinic(example: str = "harm", rows: int = 2000, seed: int = 0) -> pd.DataFrame:
    """Ages, blood pressures and deaths. From 40 on, death mostly goes with a pressure above 125.

    In "harm" the rule is reversed for the young, so a model that has not seen them gets them wrong. In "mismeasurement"
    their outcome is a coin toss, so no model gets them right. `waiting` is whether others were waiting, which raises
    the pressure. `true_probability` is the chance of surviving.
    """
    if example not in _EXAMPLES:
        raise StudyError(unknown("example", example, _EXAMPLES))
    young_share, young_risk, older_risk = _EXAMPLES[example]
    random = stream(seed, "clinic", example)
    is_young = random.permutation(rows) < young_share * rows
    age = np.where(is_young, random.uniform(20, 40, rows), random.uniform(40, 80, rows))
    strain, rest = random.normal(size=(2, rows))
    pressure = 125 + 15 * (_WAITING_CORRELATION * strain + np.sqrt(1 - _WAITING_CORRELATION**2) * rest)
    risk_if_high = np.where(is_young, young_risk, older_risk)
    risk = np.where(pressure > 125, risk_if_high, 1 - risk_if_high)
    return pd.DataFrame(
        {
            "age": age,
            "pressure": pressure,
            "waiting": np.where(strain > np.median(strain), "yes", "no"),
            "outcome": np.where(random.random(rows) < risk, "died", "survived"),
            "true_probability": 1 - risk,
        }
    )
