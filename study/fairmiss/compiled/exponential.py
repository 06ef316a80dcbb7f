"""The exponential function, written out because a call to `exp` stops a loop from vectorising."""

import numpy as np

from fairmiss.compiled.decorators import inlined

f32 = np.float32


@inlined
def exponential(x: np.float32) -> np.float32:
    """To float32 precision from -30 to 30. It is constant beyond, where products would be subnormal and slow."""
    power = min(max(x, f32(-30)), f32(30)) * f32(1.4426950408889634)
    whole = np.int32(power + f32(127.5))
    rest = (power - f32(np.int32(whole - 127))) * f32(0.6931471805599453)
    series = f32(1 / 120) + rest * (f32(1 / 720) + rest * f32(1 / 5040))
    series = f32(1) + rest * (f32(1) + rest * (f32(1 / 2) + rest * (f32(1 / 6) + rest * (f32(1 / 24) + rest * series))))
    return series * np.int32(whole << 23).view(f32)
