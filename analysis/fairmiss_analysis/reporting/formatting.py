"""Numbers and lists as a reader wants them."""

import math
from collections.abc import Iterable

ABSENT = "n/a"
_USUAL_DECIMALS, _MOST_DECIMALS = 3, 12


def fixed(value: float, decimals: int = _USUAL_DECIMALS, sign: str = "") -> str:
    # Adding 0.0 turns a rounded -0.0 into 0.0.
    return ABSENT if math.isnan(value) else f"{round(value, decimals) + 0.0:{sign},.{decimals}f}"


def signed(value: float, decimals: int = _USUAL_DECIMALS) -> str:
    return fixed(value, decimals, "+")


def percent(share: float, decimals: int | None = 0) -> str:
    """With `decimals=None`, as many as the share has: a rate of 0.125 is 12.5%."""
    if math.isnan(share):
        return ABSENT
    return f"{100 * share:.4g}%" if decimals is None else f"{fixed(100 * share, decimals)}%"


def p_value(chance: float) -> str:
    return "<0.001" if chance < 0.001 else fixed(chance)


def decimals_for(margin: float) -> int:
    """The decimals that give an interval's half-width one digit, or two if it starts below 35. More are noise."""
    if not 0 < margin < math.inf:
        return _USUAL_DECIMALS
    return min(max(-math.floor(math.log10(margin / 3.5)), 0), _MOST_DECIMALS)


def with_interval(estimate: float, low: float, high: float) -> str:
    """Like "0.123 (0.101, 0.145)", rounded to what the interval supports."""
    if math.isnan(estimate) and math.isinf(high):
        return f"at least {fixed(low, 2)}"
    if math.isnan(estimate) or not high - low > 1e-12:
        return fixed(estimate)
    if math.isinf(high):
        decimals = decimals_for(estimate - low)
        return f"{fixed(estimate, decimals)} (at least {fixed(low, decimals)})"
    is_count = high > 1 and all(float(each).is_integer() for each in (estimate, low, high))
    decimals = 0 if is_count else decimals_for(round((high - low) / 2, 12))
    # An interval that leaves out 0 must be seen to.
    clearance = max(low, -high)
    decimals += next((more for more in range(3) if clearance > 0.5 * 10 ** -(decimals + more)), 0)
    return f"{fixed(estimate, decimals)} ({fixed(low, decimals)}, {fixed(high, decimals)})"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * int(count != 1)}"


def listed(names: Iterable[object], most: int | None = None) -> str:
    """Like "a, b and c", or "a, b and 5 more"."""
    words = list(map(str, names))
    if most is not None and len(words) > most + 1:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join([", ".join(words[:-1]), words[-1]] if len(words) > 1 else words)
