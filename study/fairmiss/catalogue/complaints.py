"""Made-up complaints against police officers, whose true chances of being substantiated are known."""

import numpy as np
import pandas as pd

from fairmiss.streams import stream

# Each level's share of the rows, and what it adds to the log odds of being substantiated.
_ALLEGATIONS = {
    "Physical force": (0.22, -1.5),
    "Discourtesy": (0.18, -0.7),
    "Stop": (0.14, 0.9),
    "Search of person": (0.12, 0.6),
    "Frisk": (0.11, 1.3),
    "Entry of premises": (0.08, 0.3),
    "Refusal to give name": (0.07, -0.2),
    "Threat of arrest": (0.05, -0.5),
    "Retaliatory summons": (0.03, 2.2),
}
_CONTACT_REASONS = {
    "Street stop": (0.40, 0.6),
    "Traffic stop": (0.22, 0.1),
    "Reported dispute": (0.17, -0.8),
    "Warrant": (0.12, -0.5),
    "Other": (0.09, 0.0),
}


def generate_complaints(rows: int = 6000, seed: int = 0) -> pd.DataFrame:
    """One allegation a row. The rows of one complaint share its complainant and reason for contact.

    `true_probability` is the chance of `disposition == "Substantiated"`: a logistic function of gender, age,
    allegation and contact reason, with no interactions. It is higher for men.
    """
    random = stream(seed, "complaints")

    def draw(levels: dict[str, tuple[float, float]]) -> tuple[np.ndarray, np.ndarray]:
        shares, effects = np.array(list(levels.values())).T
        chosen = random.choice(len(levels), rows, p=shares)
        return np.array(list(levels))[chosen], effects[chosen]

    complaint = np.cumsum((random.random(rows) < 0.45) & (np.arange(rows) > 0), dtype=int)
    is_male = (random.random(rows) < 0.68)[complaint]
    age = np.round(14 + random.gamma(3, 6, rows)[complaint] + 3 * ~is_male)
    reason, reason_effect = (each[complaint] for each in draw(_CONTACT_REASONS))
    allegation, allegation_effect = draw(_ALLEGATIONS)
    log_odds = -0.9 + 0.7 * is_male + 0.06 * (age - 33) + allegation_effect + reason_effect
    probability = 1 / (1 + np.exp(-log_odds))
    return pd.DataFrame(
        {
            "complaint_id": complaint,
            "gender": np.where(is_male, "Male", "Female"),
            "age": age,
            "allegation": allegation,
            "contact_reason": reason,
            "disposition": np.where(random.random(rows) < probability, "Substantiated", "Not substantiated"),
            "true_probability": probability,
        }
    )
