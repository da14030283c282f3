"""Giving each host its intensity, in simulated time."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

import numpy as np

from carbonplug.errors import InputError, alike
from carbonplug.formats.grid.intensity import read_intensity
from carbonplug.formats.grid.spec import IntensitySpec, SpecReader, Supply
from carbonplug.formats.grid.start_date import choose_start, log_date
from carbonplug.formats.times import format_date, parse_date
from carbonplug.formats.zones import find_zone
from carbonplug.model.intensity import Grids, Intensity
from carbonplug.model.platform import HostType, Platform
from carbonplug.model.units import DAY, Ints
from carbonplug.model.workload import Workload

__all__ = ["IntensitySpec", "check_coverage", "describe_span", "load_grids", "read_intensity"]


def load_grids(
    platform: Platform,
    workloads: Sequence[Workload],
    intensity: IntensitySpec = None,
    *,
    start: str | datetime | date | None = None,
    timezone: str | None = None,
    repeat: bool = False,
    until: float | None = None,
    forecast: bool = False,
) -> Grids:
    """Each host's series, from `intensity` or else the platform, with `start` as its second 0.

    With `forecast`, a file that has both actual and forecast values gives the forecast ones.
    """
    own = log_date(workloads)
    zone = find_zone(timezone) if timezone else (own and own.tzinfo) or UTC
    reader = SpecReader(zone, forecast)
    assignment = _Assignment(platform, reader, reader.read(intensity))
    series, index = assignment.resolve()
    if repeat:
        series = [_repeating(each) for each in series]
    if start is None:
        moment, reason = choose_start([each for each in series if each.dated], workloads, zone, until, repeat)
    else:
        moment, reason = parse_date(start, zone, "--start"), "given"
    shifted = tuple(each.shifted(moment.timestamp()) if moment and each.dated else each for each in series)
    holes = sum(len(each.holes) - len(each.long_holes) for each in series)
    return Grids(shifted, index, moment, reason, holes, reader.sources, tuple(assignment.declared))


def check_coverage(grids: Grids, end_seconds: float) -> None:
    """Raise an InputError if any series lacks a part of the run from second 0 to `end_seconds`."""
    span = partial(describe_span, grids.start)
    for series in grids.series:
        if not series.covers(0.0, end_seconds):
            first = float(series.times[0])
            missing = [(0.0, min(first, end_seconds or first))] if first > 0 else []
            missing += [(max(series.end, 0.0), end_seconds)] if end_seconds > series.end else []
            mend = (
                f"It has data {span(first, series.end)}. Add files for the rest, choose another --start, "
                "or add --repeat-intensity."
                if math.isfinite(series.end)
                else "Add a value for second 0, or add --repeat-intensity."
            )
            spans = " and ".join(span(*each) for each in missing)
            raise InputError(f"{series.name}: the run needs intensity {spans}, which is missing. {mend}")
        for start, end in _long_holes_ahead(series):
            if start < end_seconds:
                raise InputError(
                    f"{series.name}: has no intensity {span(start, end)}, and only holes of up to two days "
                    "are bridged. Add files for that span, choose another --start, or give only the data on "
                    "one side of it with --repeat-intensity."
                )


def describe_span(origin: datetime | None, start: float, end: float) -> str:
    """A span of simulated time, in dates if second 0 has one."""
    if origin is None or max(abs(start), abs(end)) > 5e10:
        return f"from second {start:,.0f} to second {end:,.0f}"
    dates = (datetime.fromtimestamp(origin.timestamp() + time, origin.tzinfo) for time in (start, end))
    return "from {} to {}".format(*map(format_date, dates))


def _long_holes_ahead(series: Intensity) -> Iterator[tuple[float, float]]:
    """Each long hole where it first ends after second 0."""
    period = series.end - float(series.times[0])
    for start, end in series.long_holes:
        shift = (math.floor(-end / period) + 1) * period if series.repeats else 0.0
        if end + shift > 0:
            yield start + shift, end + shift


def _repeating(series: Intensity) -> Intensity:
    """The series for ever, cut to whole days so that the hours of the day stay in place."""
    times = series.times
    if series.repeats or (len(times) == 1 and math.isinf(series.end)):
        return series
    length = (series.end if math.isfinite(series.end) else 2 * times[-1] - times[-2]) - times[0]
    end = float(times[0] + (length // DAY * DAY or length))
    kept = times < end
    holes = tuple((start, min(stop, end)) for start, stop in series.holes if start < end)
    values = series.grams_per_kwh[kept]
    return replace(series, times=times[kept], grams_per_kwh=values, end=end, repeats=True, holes=holes)


class _Assignment:
    """Finds each host's series. It works by host type, unless hosts are named one by one."""

    def __init__(self, platform: Platform, reader: SpecReader, given: Mapping[str, Supply]) -> None:
        self._platform = platform
        self._reader = reader
        self._given = given
        self.declared: dict[float | Path, Supply] = {}
        self._series: list[Intensity] = []
        self._by_content: dict[object, int] = {}
        self._by_identity: dict[tuple[Intensity, float | None], int] = {}

    def resolve(self) -> tuple[list[Intensity], Ints]:
        platform = self._platform
        supplies = [self._supplies(host_type) for host_type in platform.types]
        defaults = [next((each.series for each in chain if each.series), None) for chain in supplies]
        index = np.array([self._number(series) for series in defaults], np.int64)[platform.type_index]
        for name, host in self._named_hosts().items():
            kind = platform.type_index[host]
            for supply in [self._given[name], *supplies[kind]] if name in self._given else supplies[kind]:
                if name in supply.by_host:
                    declared = platform.types[kind].intensity
                    index[host] = self._number(supply.by_host[name], declared)
                    break
                if supply.series:
                    index[host] = self._number(supply.series)
                    break
        if (index < 0).any():
            name, host_type = platform[int(index.argmin())]
            raise InputError(
                f'{host_type.origin}: host "{name}" has no carbon intensity. Give --intensity NUMBER or '
                '--intensity FILE, or add <prop id="carbon_intensity" value="300"/> to the host or its zone.'
            )
        used, index = np.unique(index, return_inverse=True)
        return [self._series[number] for number in used], index

    def _supplies(self, host_type: HostType) -> list[Supply]:
        """Where a host looks for its series, in order. The platform's file is read only if it is needed."""
        scopes = (*reversed(host_type.zones), "")
        supplies = [self._given[scope] for scope in scopes if scope in self._given]
        declared = host_type.intensity
        if declared is not None and not any(supply.series for supply in supplies):
            if declared not in self.declared:
                self.declared[declared] = self._reader.read(declared)[""]
            supplies.append(self.declared[declared])
        return supplies

    def _named_hosts(self) -> dict[str, int]:
        """The compute hosts that are given a series by name. A name that the platform lacks is an error."""
        platform = self._platform
        zones = {zone for host_type in platform.types for zone in host_type.zones}
        named = {scope: "--intensity" for scope in self._given if scope and scope not in zones}
        for supply in self._given.values():
            named |= {host: series.name.rpartition("#")[0] for host, series in supply.by_host.items()}
        tabled = [host for supply in self.declared.values() for host in supply.by_host]
        if not named and not tabled:
            return {}
        numbers = platform.numbers
        others = {host.name for host in (*platform.storage, platform.master) if host}
        for name, origin in named.items():
            if name not in numbers and name not in others:
                known = [*sorted(zones), *platform.names[:1000]]
                close = alike(name, known) or known[:5]
                raise InputError(
                    f'{origin}: the platform has no zone, cluster or compute host "{name}". '
                    f"Use one of its names, such as {', '.join(close)}."
                )
        return {name: numbers[name] for name in (*named, *tabled) if name in numbers}

    def _number(self, series: Intensity | None, declared: float | Path | None = None) -> int:
        """The position of a series, which equal ones share.

        As in SimGrid's plugin, the `declared` intensity of a host holds until its first row in a table.
        """
        if series is None:
            return -1
        late = not series.dated and series.times[0] > 0
        initial = None if isinstance(declared, Path) or not late else declared
        identity = series, initial
        if identity not in self._by_identity:
            if initial is not None:
                values = np.append(initial, series.grams_per_kwh)
                series = replace(series, times=np.append(0.0, series.times), grams_per_kwh=values)
            content = series.times.tobytes(), series.grams_per_kwh.tobytes(), series.end, series.repeats
            self._by_identity[identity] = self._by_content.setdefault(content, len(self._series))
            if self._by_identity[identity] == len(self._series):
                self._series.append(series)
        return self._by_identity[identity]
