"""What both engines are told."""

from typing import NamedTuple


class Settings(NamedTuple):
    epochs: int
    batch_size: int
    units: int
    debias: bool
    adversary_weight: float
    keep_probability: float = 0.8
