"""The reply of Energy-Charts' `/signal`. Live tools use this module too, so it imports nothing heavy."""

from bisect import bisect_right
from itertools import pairwise
from typing import Annotated, NamedTuple

import msgspec

from carbonplug.errors import InputError
from carbonplug.model.light import SPELLINGS, Light

_USUAL_STEP_SECONDS = 900.0


class _Reply(msgspec.Struct):
    unix_seconds: list[Annotated[float, msgspec.Meta(ge=0, le=1e11)]]
    signal: list[Annotated[int, msgspec.Meta(ge=-1, le=2)] | None]
    share: list[float | None] | None = None
    substitute: bool = False


class Reading(NamedTuple):
    unix_seconds: float
    light: Light
    share_percent: float | None
    """The renewable share of load."""


class Signal(NamedTuple):
    readings: list[Reading]
    """In order of time, and at least one. Each holds until the next, and the last for one step."""
    step_seconds: float
    substitute: bool
    """Whether the service lacked data, and guessed from history."""

    @property
    def end(self) -> float:
        return self.readings[-1].unix_seconds + self.step_seconds

    def at(self, unix_seconds: float) -> Reading | None:
        """The reading that holds then, or None outside the reply's span."""
        after = bisect_right(self.readings, unix_seconds, key=lambda reading: reading.unix_seconds)
        return self.readings[after - 1] if after and unix_seconds < self.end else None


def parse_signal(text: str | bytes, name: str) -> Signal:
    """`name` is the file or address that the reply came from."""
    try:
        reply = msgspec.json.decode(text, type=_Reply, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f"{name}: is not a reply of Energy-Charts' /signal ({error}). Fetch the whole reply again."
        ) from None
    times = reply.unix_seconds
    shares = reply.share or [None] * len(times)
    if not len(times) == len(reply.signal) == len(shares):
        raise InputError(f"{name}: unix_seconds, share and signal differ in length. Fetch the reply again.")
    rows = sorted(zip(times, reply.signal, shares, strict=True), key=lambda row: row[0])
    readings = [Reading(time, SPELLINGS[str(code)], share) for time, code, share in rows if code is not None]
    if not readings:
        raise InputError(f"{name}: holds no signal. Ask for a country that Energy-Charts has one for.")
    steps = (later - earlier for earlier, later in pairwise(sorted(set(times))))
    return Signal(readings, min(steps, default=_USUAL_STEP_SECONDS), reply.substitute)
