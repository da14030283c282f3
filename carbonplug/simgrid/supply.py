"""Which intensity each host is on now. Unlike in a batch run, the program can change that as it goes."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime

import numpy as np
from msgspec import structs

from carbonplug.formats.grid.grids import IntensitySpec, load_grids
from carbonplug.formats.grid.spec import SpecReader
from carbonplug.formats.zones import find_zone
from carbonplug.model.intensity import Grids, Intensity
from carbonplug.model.platform import HostType, Platform
from carbonplug.simgrid.hosts import Hosts

_LEFT_OUT = Intensity.constant(0)


class Supply:
    def __init__(
        self,
        hosts: Hosts,
        default: IntensitySpec,
        start: str | date | None,
        timezone: str | None,
        repeat: bool,
    ) -> None:
        self._hosts, self._default = hosts, default
        self._start, self._timezone, self._repeat = start, timezone, repeat
        self._series: dict[str, Intensity] = {}
        self.start: datetime | None = None
        """The date of second 0, once any series has needed one."""

    def complete(self) -> None:
        """Give the hosts that have no series yet the default one, or else that of their properties."""
        if lacking := self._hosts.types.keys() - self._series.keys():
            self._assign(self._default, lacking, 0.0)

    def change(self, spec: IntensitySpec, now: float, host: str | None) -> None:
        """From `now` on, put the host on `spec`. With no host, put on it all those that it speaks of."""
        self._assign(spec, self._spoken_of(spec) if host is None else {host}, now)

    def value(self, host: str, now: float) -> float:
        return float(self._series[host].at(np.array([now]))[0])

    def grids(self, names: Sequence[str]) -> Grids:
        numbers: dict[Intensity, int] = {}
        index = [numbers.setdefault(self._series.get(name, _LEFT_OUT), len(numbers)) for name in names]
        return Grids(tuple(numbers), np.array(index, np.int64), self.start)

    def _spoken_of(self, spec: IntensitySpec) -> set[str]:
        given = SpecReader(find_zone(self._timezone) if self._timezone else UTC).read(spec)
        return {
            name
            for name, host_type in self._hosts.types.items()
            for scope in given.keys() & {"", name, *host_type.zones}
            if given[scope].series or name in given[scope].by_host
        }

    def _assign(self, spec: IntensitySpec, chosen: Collection[str], now: float) -> None:
        platform = self._platform(chosen, now)
        start = self.start or self._start
        grids = load_grids(platform, [], spec, start=start, timezone=self._timezone, repeat=self._repeat)
        self.start = grids.start
        series = [_needed_from(now, each) for each in grids.series]
        for name, index in zip(platform.names, grids.index, strict=True):
            if name in chosen:
                self._series[name] = series[index]

    def _platform(self, chosen: Collection[str], now: float) -> Platform:
        """All hosts, so that any may be named. A present value holds until a table's first row for a host."""
        alike = defaultdict(list)
        for name, host_type in self._hosts.types.items():
            present = (
                self.value(name, now) if name in chosen and name in self._series else host_type.intensity
            )
            alike[host_type, present if name in chosen else 0.0].append(name)
        types: dict[HostType, list[str]] = {
            structs.replace(host_type, intensity=present): names
            for (host_type, present), names in alike.items()
        }
        return Platform(types)


def _needed_from(now: float, series: Intensity) -> Intensity:
    """The series, with nothing missing before `now`, when no host was on it."""
    if series.repeats or series.times[0] > now:
        return series
    times = np.append(min(series.times[0], 0.0), series.times[1:])
    return replace(series, times=times, holes=tuple(hole for hole in series.holes if hole[1] > now))
