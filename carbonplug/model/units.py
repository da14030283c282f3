"""Units, and the array types that carry them."""

import re
from datetime import timedelta
from typing import Annotated, TypeAlias

import numpy as np

from carbonplug.errors import InputError

Floats: TypeAlias = np.ndarray[tuple[int, ...], np.dtype[np.float64]]
Ints: TypeAlias = np.ndarray[tuple[int, ...], np.dtype[np.int64]]
Seconds: TypeAlias = Annotated[float, "duration"]
"""A duration. As a policy's option it may be written with units, as in `24h`."""

JOULES_PER_KWH = 3.6e6
MINUTE = 60.0
HOUR = 3600.0
DAY = 24 * HOUR
WEEK = 7 * DAY
LONGEST_SECONDS = 1e12
"""No time or duration in any input may exceed this (31,000 years)."""

_UNITS = {
    spelling: seconds
    for seconds, spellings in {
        1.0: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        WEEK: "w week weeks",
    }.items()
    for spelling in spellings.split()
}
_TERM = r"(\d+(?:\.\d*)?|\.\d+)\s*([a-z]+)\s*"


def parse_duration(value: str | float | timedelta, what: str) -> float:
    """Seconds in `90`, `24h` or `1h30m`. `what` names the value in the error."""
    text = str(value.total_seconds() if isinstance(value, timedelta) else value).strip().lower()
    try:
        if re.fullmatch(f"(?:{_TERM})+", text):
            seconds = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_TERM, text))
        else:
            seconds = float(text)
    except (KeyError, ValueError):
        seconds = -1.0
    if not 0 <= seconds <= LONGEST_SECONDS:
        raise InputError(
            f'{what} is "{value}", which is not a duration. Give seconds, or a number with a unit: '
            f"90s, 15m, 24h, 2d. The most is {LONGEST_SECONDS:g} s."
        )
    return seconds


def format_duration(seconds: float) -> str:
    """A duration for people, in the unit that suits it."""
    for unit, length in (("d", DAY), ("h", HOUR), ("min", MINUTE)):
        if abs(seconds) >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.3g} s"
