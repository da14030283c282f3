"""Carbon intensity over time."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from carbonplug.model.hostset import HostSet
from carbonplug.model.platform import hosts_by_value
from carbonplug.model.source import Source
from carbonplug.model.units import DAY, JOULES_PER_KWH, Floats, Ints

LONGEST_HOLE_SECONDS = 2 * DAY
"""The longest hole over which a run may hold the last value."""


@dataclass(frozen=True, eq=False)
class Intensity:
    """A step function in g/kWh: each value holds from its time to the next."""

    times: Floats
    """Strictly increasing seconds: Unix time as a dated file gives them, simulated time in a run."""
    grams_per_kwh: Floats
    end: float = math.inf
    """Where the last value stops holding."""
    repeats: bool = False
    """Whether the span from `times[0]` to `end` recurs for ever, in both directions."""
    name: str = "intensity"
    dated: bool = False
    """Whether `times` are Unix time."""
    holes: tuple[tuple[float, float], ...] = ()
    """The start and end of each span without data, over which the last value holds."""
    assumes_utc: bool = False
    """Whether its times were read as UTC only because no zone was known."""

    @classmethod
    def constant(cls, grams_per_kwh: float) -> Intensity:
        return cls(np.zeros(1), np.array([grams_per_kwh], float), name=f"{grams_per_kwh:g} g/kWh")

    def shifted(self, origin: float) -> Intensity:
        """The same series, with `origin` as its second 0."""
        holes = tuple((start - origin, end - origin) for start, end in self.holes)
        return replace(self, times=self.times - origin, end=self.end - origin, dated=False, holes=holes)

    @property
    def long_holes(self) -> list[tuple[float, float]]:
        """The holes that a run must not touch."""
        return [(start, end) for start, end in self.holes if end - start > LONGEST_HOLE_SECONDS]

    def covers(self, start: float, end: float) -> bool:
        return self.repeats or (self.times[0] <= start and end <= self.end)

    def at(self, times: Floats) -> Floats:
        """The value at each time. Outside the series, that of its nearer end."""
        return self.grams_per_kwh[self._locate(times)[2]]

    def steps(self, start: float, end: float) -> Floats:
        """The times strictly between `start` and `end` at which a value begins."""
        times = self.times
        if self.repeats:
            period = self.end - times[0]
            laps = np.arange((start - times[0]) // period, (end - times[0]) // period + 1)
            times = (times + period * laps[:, None]).ravel()
        return times[times.searchsorted(start, "right") : times.searchsorted(end)]

    def integral(self, times: Floats) -> Floats:
        """The integral from the start of the series to each time, in g/kWh times seconds."""
        laps, inside, step = self._locate(times)
        area = self._areas[step] + self.grams_per_kwh[step] * (inside - self.times[step])
        if self.repeats:
            area += laps * (self._areas[-1] + self.grams_per_kwh[-1] * (self.end - self.times[-1]))
        return area

    def mean(self, start: Floats, end: Floats) -> Floats:
        return (self.integral(end) - self.integral(start)) / (end - start)

    def grams(self, watts: Floats, start: Floats, end: Floats) -> Floats:
        """CO2e emitted by constant draws, exact across changes of intensity."""
        return watts * (self.integral(end) - self.integral(start)) / JOULES_PER_KWH

    def window(self, start: float, end: float) -> Intensity:
        """The part from `start` to `end`, as a series that does not repeat."""
        times = np.append(start, self.steps(start, end))
        middles = (times + np.append(times[1:], end)) / 2  # a repeated step's own time may be rounded down
        return Intensity(times, self.at(middles), end, name=self.name)

    def ahead(self, start: float, seconds: float, least_seconds: float) -> Intensity:
        """The `window` of so many seconds, cut short where the series ends."""
        end = start + seconds
        return self.window(start, end if self.repeats else max(min(end, self.end), start + least_seconds))

    @cached_property
    def _areas(self) -> Floats:
        return np.concatenate([[0.0], np.cumsum(self.grams_per_kwh[:-1] * np.diff(self.times))])

    def _locate(self, times: Floats) -> tuple[Floats | float, Floats, Ints]:
        """Whole repetitions before each time, the time within its repetition, and its step."""
        laps: Floats | float = 0.0
        if self.repeats:
            period = self.end - self.times[0]
            laps = np.floor((times - self.times[0]) / period)
            times = times - laps * period
        return laps, times, np.maximum(self.times.searchsorted(times, "right") - 1, 0)


@dataclass(frozen=True, eq=False)
class Grids:
    """The intensity that each host of a platform runs on, in simulated time."""

    series: tuple[Intensity, ...]
    index: Ints
    """For each host, its position in `series`."""
    start: datetime | None = None
    """The date of second 0, in the cluster's time zone, if anything in the run has a date."""
    start_reason: str = ""
    """How that date was chosen, for the summary."""
    holes: int = 0
    """Gaps in the series over which the last value was held."""
    sources: tuple[Source, ...] = ()
    declared: tuple[object, ...] = ()
    """The values and files of the platform's own properties that some host falls back on."""

    @classmethod
    def uniform(cls, intensity: Intensity, hosts: int) -> Grids:
        return cls((intensity,), np.zeros(hosts, np.int64))

    @cached_property
    def members(self) -> list[HostSet]:
        """The hosts on each series."""
        return hosts_by_value(self.index, len(self.series))

    def of(self, host: int) -> Intensity:
        return self.series[int(self.index[host])]
