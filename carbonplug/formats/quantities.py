"""Numbers in the attributes and properties of a host. Faults are ValueErrors that follow its name."""

import math
import re
from collections.abc import Mapping

_QUANTITY = re.compile(r"\s*(\+?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*([A-Za-z%]*)\s*", re.ASCII)

MAX_NUMBER = 1e12


def quantity(text: str, units: Mapping[str, float]) -> float | None:
    """A finite number, not negative, followed by one of `units`."""
    match = _QUANTITY.fullmatch(text)
    if not match or match[2] not in units:
        return None
    value = float(match[1]) * units[match[2]]
    return value if math.isfinite(value) else None


def plain_number(text: str, what: str, unit: str) -> float:
    value = quantity(text, {"": 1.0})
    if value is None or value > MAX_NUMBER:
        raise ValueError(
            f'has "{text.strip()}" in {what}. '
            f"Give {unit} as a plain number, from 0 to {MAX_NUMBER:g}, such as 95.5."
        )
    return value
