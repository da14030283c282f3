"""What a plan has booked on each host, and what more would cost there."""

import math
from bisect import bisect_right
from copy import copy
from typing import NamedTuple

from carbonplug.model.intensity import Intensity
from carbonplug.model.platform import HostType, Resources
from carbonplug.model.power import Load
from carbonplug.model.units import DAY

_MOST_SPANS = 32
"""How far back among a host's bookings a gap can still be filled. It keeps planning linear."""
_LOOKAHEAD_SECONDS = 7 * DAY


class Price:
    """What a watt costs over time. It is `Intensity.integral` for one number, which NumPy is slow at."""

    def __init__(self, series: Intensity, now: float) -> None:
        part = series.window(now, now + _LOOKAHEAD_SECONDS)
        self._times, self._values = part.times.tolist(), part.grams_per_kwh.tolist()
        self._areas = part.integral(part.times).tolist()

    def over(self, start: float, end: float) -> float:
        if len(self._times) == 1:
            return float(self._values[0] * (end - start))
        return self._until(end) - self._until(start)

    def _until(self, time: float) -> float:
        step = max(0, bisect_right(self._times, time) - 1)
        return float(self._areas[step] + self._values[step] * (time - self._times[step]))


class Draw(NamedTuple):
    """A host's power as a straight line, and how it sleeps."""

    floor_watts: float
    """What it draws whatever the plan: asleep if it is switched off when idle, else idle."""
    idle_watts: float
    loaded_watts: float
    """Like `idle_watts`, above the floor: the draw under the least load."""
    core_watts: float
    linger_seconds: float
    boot_seconds: float

    @classmethod
    def of(cls, kind: HostType, idle_timeout: float | None) -> "Draw":
        model = kind.power(kind.working_pstate)
        idle, least, full = (float(model.watts(Load.of(x, jobs=bool(x)))[0]) for x in (0.0, 1e-9, 1.0))
        sleeps = [
            (float(kind.power(state.pstate).watts(Load.of())[0]), kind.speeds[state.switching_on])
            for state in kind.sleep_states
        ] or [(idle if kind.wattage_off is None else kind.wattage_off, 0.0)]
        floor, boot_speed = min(sleeps)
        if idle_timeout is None or floor >= idle:
            floor, idle_timeout = idle, math.inf
        boot = 1 / boot_speed if boot_speed else 0.0
        return cls(floor, idle - floor, least - floor, (full - least) / kind.cores, idle_timeout, boot)


class Timeline:
    """What is free on a host from each time to the next."""

    def __init__(self, host: int, capacity: Resources, draw: Draw, zone: int, idle_since: float) -> None:
        self.host, self.capacity, self.draw, self.zone = host, capacity, draw, zone
        self._times, self._free = [idle_since], [capacity]

    def copy(self) -> "Timeline":
        twin = copy(self)
        twin._times, twin._free = self._times.copy(), self._free.copy()
        return twin

    def slot(self, need: Resources, ready: float, seconds: float) -> tuple[float, float, float]:
        """The earliest start and end of a task, and the joules of keeping the host awake for it."""
        times, free, draw, capacity = self._times, self._free, self.draw, self.capacity
        first, last = max(0, bisect_right(times, ready) - 1), len(times) - 1
        while True:
            while not free[first].holds(need):
                first += 1
            start = max(ready, times[first])
            gap = start - times[first] if free[first] == capacity else 0.0
            end = start + seconds + (draw.boot_seconds if gap > draw.linger_seconds else 0.0)
            span, alone = first, 0.0
            while span <= last and times[span] < end and free[span].holds(need):
                if free[span] == capacity:
                    alone += (min(end, times[span + 1]) if span < last else end) - max(start, times[span])
                span += 1
            if span > last or times[span] >= end:
                lingering = draw.idle_watts and draw.idle_watts * min(gap, draw.linger_seconds)
                return start, end, draw.loaded_watts * alone + lingering
            first = span + 1

    def book(self, need: Resources, start: float, end: float) -> None:
        times, free = self._times, self._free
        for span in range(self._cut(max(start, times[0])), self._cut(max(end, times[0]))):
            free[span] = free[span].plus(need, -1)
        del times[:-_MOST_SPANS], free[:-_MOST_SPANS]

    def _cut(self, time: float) -> int:
        span = bisect_right(self._times, time)
        if self._times[span - 1] == time:
            return span - 1
        self._times.insert(span, time)
        self._free.insert(span, self._free[span - 1])
        return span
