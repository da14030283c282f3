"""The inputs of a run, read and checked."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime
from operator import attrgetter
from typing import Any, TypeAlias

import msgspec

from carbonplug.errors import InputError
from carbonplug.formats.batsim.events import read_events
from carbonplug.formats.files import PathLike, read_file
from carbonplug.formats.grid.grids import IntensitySpec, check_coverage, load_grids
from carbonplug.formats.logs.sequence import in_sequence
from carbonplug.formats.platform.reader import read_platform
from carbonplug.formats.workloads import read_workload
from carbonplug.formats.zones import find_zone
from carbonplug.model.intensity import Grids
from carbonplug.model.platform import Platform
from carbonplug.model.source import Source
from carbonplug.model.units import parse_duration
from carbonplug.model.workload import ExternalEvent, Workload

WorkloadSpec: TypeAlias = PathLike | Workload | Sequence[PathLike | Workload]


@dataclass(frozen=True)
class Scenario:
    """All that a run needs but a scheduler, read and checked once. Any number of runs can share it."""

    platform: Platform
    workloads: list[Workload]
    grids: Grids
    signal: Grids
    """What schedulers see. By default it is `grids`, by which carbon is accounted."""
    events: list[ExternalEvent]
    until: float | None
    settings: dict[str, Any]
    sources: dict[str, list[Source]]

    @classmethod
    def load(
        cls,
        platform: PathLike | Platform,
        workload: WorkloadSpec,
        *,
        intensity: IntensitySpec = None,
        signal: IntensitySpec = None,
        start: str | datetime | date | None = None,
        timezone: str | None = None,
        until: float | str | None = None,
        repeat_intensity: bool = False,
        events: PathLike | Sequence[PathLike] | None = None,
        needs_wattages: bool = True,
    ) -> "Scenario":
        hosts = platform if isinstance(platform, Platform) else read_platform(platform)
        if needs_wattages:
            _check_wattages(hosts)
        event_files = [events] if isinstance(events, str | os.PathLike) else events or []
        several = [workload] if isinstance(workload, str | os.PathLike | Workload) else workload
        if not isinstance(several, Sequence):
            raise InputError(
                f"a workload cannot be a {type(workload).__name__}. Give a file, or a list of them."
            )
        workloads = in_sequence(
            [_workload(each, f"w{number}", timezone) for number, each in enumerate(several)]
        )
        limit = None if until is None else parse_duration(until, "--until")
        grids = load_grids(
            hosts, workloads, intensity, start=start, timezone=timezone, repeat=repeat_intensity, until=limit
        )
        followed = grids
        if signal is not None:
            followed = load_grids(
                hosts,
                workloads,
                signal,
                start=start or grids.start,
                timezone=timezone,
                repeat=repeat_intensity,
                until=limit,
            )
        if limit is not None:
            check_coverage(grids, limit)
        settings = {
            "intensity": _as_given(intensity),
            "signal": _as_given(signal),
            "start": None if start is None else str(start),
            "timezone": timezone and str(timezone),
            "until": limit,
            "repeat_intensity": repeat_intensity,
        }
        sources = {
            "platform": [hosts.source] if hosts.source else [],
            "workload": [source for each in workloads for source in each.sources],
            "power": list(hosts.power_sources),
            "intensity": list(grids.sources),
            "signal": [] if signal is None else list(followed.sources),
            "events": [read_file(path).source for path in event_files],
        }
        return cls(
            hosts,
            workloads,
            grids,
            followed,
            sorted(
                (event for path in event_files for event in read_events(path, len(hosts))),
                key=attrgetter("time"),
            ),
            limit,
            settings,
            sources,
        )


def _workload(given: PathLike | Workload, name: str, timezone: str | None) -> Workload:
    """As in Batsim, workloads are named by their place among those of a run."""
    if not isinstance(given, Workload):
        return read_workload(given, name, timezone=timezone)
    if timezone and given.lacks_zone and given.start:
        zone = find_zone(timezone)
        if given.has_local_times and zone is not UTC:
            raise InputError(
                f"{given.sources[0].path}: its times name no zone and were read as UTC, but the cluster is "
                f'in {zone}. Give read_workload the timezone of the log, even if that is "UTC".'
            )
        given = replace(given, start=given.start.astimezone(zone))
    if given.name == name:
        return given
    return replace(given, name=name, jobs=[msgspec.structs.replace(job, workload=name) for job in given.jobs])


def _check_wattages(platform: Platform) -> None:
    for host_type, hosts in platform.members.items():
        if not host_type.wattages:
            raise InputError(
                f'{host_type.origin}: host "{platform.names[hosts.bounds[0]]}" has no wattage_per_state. '
                'Give it one "idle:epsilon:all_cores" in watts per speed, as in <prop id="wattage_per_state" '
                'value="95:95:190"/>.'
            )


def _as_given(intensity: object) -> object:
    """Numbers and files as they were given. A series made in Python has no short form."""
    if isinstance(intensity, list | tuple):
        return [_as_given(each) for each in intensity]
    if isinstance(intensity, os.PathLike):
        return os.fspath(intensity)
    return (
        intensity
        if intensity is None or type(intensity) in (str, int, float)
        else f"<{type(intensity).__name__}>"
    )
