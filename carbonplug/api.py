"""The Python API: from inputs, as files or as objects, to a `Result`."""

import gc
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import date, datetime
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias

import msgspec

from carbonplug.cluster.cluster import Cluster
from carbonplug.cluster.policy import Policy
from carbonplug.engine.messages import ProtocolOptions
from carbonplug.engine.options import EngineOptions
from carbonplug.engine.protocol import BatsimProtocol
from carbonplug.engine.simulation import Simulation
from carbonplug.errors import InputError
from carbonplug.formats.events import read_events
from carbonplug.formats.files import PathLike, read_file
from carbonplug.formats.grids import IntensitySpec, check_coverage, load_grids
from carbonplug.formats.platform import read_platform
from carbonplug.formats.workloads import read_workload
from carbonplug.model.intensity import Grids
from carbonplug.model.platform import Platform
from carbonplug.model.source import Source
from carbonplug.model.units import parse_duration
from carbonplug.model.workload import ExternalEvent, Workload
from carbonplug.results.result import Result
from carbonplug.results.summary import Provenance
from carbonplug.scheduling.catalogue import Scheduler, make_scheduler
from carbonplug.scheduling.forecast import Supplied, make_forecaster

if TYPE_CHECKING:
    from carbonplug.engine.batsim.driver import BatsimDriver

WorkloadSpec: TypeAlias = PathLike | Workload | Sequence[PathLike | Workload]
Progress: TypeAlias = Callable[[int, int], None]
"""Hears, now and then, how many jobs have ended and how many there are."""


def simulate(
    platform: PathLike | Platform,
    workload: WorkloadSpec,
    scheduler: Any = "easy",
    options: Mapping[str, Any] | None = None,
    *,
    intensity: IntensitySpec = None,
    signal: IntensitySpec = None,
    start: str | datetime | date | None = None,
    timezone: str | None = None,
    until: float | str | None = None,
    repeat_intensity: bool = False,
    forecast: str = "history",
    events: PathLike | None = None,
    seed: int = 0,
    engine: str = "auto",
    protocol: ProtocolOptions | None = None,
    batsim_overcount: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Run workloads on a platform under a scheduler, and account for their energy and carbon.

    `scheduler` is a name such as "green-window+shutdown", a .py file, a `Policy` or a pybatsim scheduler.
    The other arguments are those of `carbonplug run`; docs/running.md describes them.
    """
    chosen = make_scheduler(scheduler, options or {}, seed)
    with rare_collections():
        scenario = Scenario.load(
            platform,
            workload,
            intensity=intensity,
            signal=signal,
            start=start,
            timezone=timezone,
            until=until,
            repeat_intensity=repeat_intensity,
            events=events,
        )
        run = Run(
            scenario,
            chosen,
            forecast=forecast,
            seed=seed,
            engine=engine,
            protocol=protocol,
            batsim_overcount=batsim_overcount,
        )
        return run.finish(progress=progress)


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
        workloads = [_workload(each, f"w{number}", timezone) for number, each in enumerate(several)]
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
            "timezone": timezone,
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


class Run:
    """One scheduler on a scenario. Compared runs `advance` first, then `finish` at the latest end."""

    def __init__(
        self,
        scenario: Scenario,
        scheduler: Scheduler,
        *,
        forecast: str = "history",
        seed: int = 0,
        engine: str = "auto",
        protocol: ProtocolOptions | None = None,
        batsim_overcount: bool = False,
        simgrid_config: Sequence[str] = (),
    ) -> None:
        decider = scheduler.decider
        settings = {
            **scenario.settings,
            "forecast": forecast,
            "seed": seed,
            "engine": engine,
            "batsim_overcount": batsim_overcount,
        }
        protocol = decider.options if isinstance(decider, BatsimProtocol) else protocol or ProtocolOptions()
        if isinstance(decider, Policy) and not isinstance(decider, BatsimProtocol):
            protocol = ProtocolOptions()
        else:
            settings |= asdict(protocol)
        if simgrid_config:
            settings["simgrid_config"] = list(simgrid_config)
        sources = {
            **scenario.sources,
            "scheduler": [read_file(scheduler.file).source] if scheduler.file else [],
        }
        self._provenance = Provenance(scheduler.name, scheduler.options, settings, sources)
        self._scenario, self._seed, self._decider = scenario, seed, decider
        self._options = EngineOptions(
            engine, batsim_overcount, protocol.enable_compute_sharing, tuple(simgrid_config)
        )
        self._forecaster = make_forecaster(forecast, scenario.platform, scenario.signal, seed)
        self._engine = (self._drive_batsim if engine == "batsim" else self._simulate)(decider, protocol)

    def _simulate(self, policy: Any, protocol: ProtocolOptions) -> "Simulation | BatsimDriver":
        scenario, guest = self._scenario, None
        if not isinstance(policy, Policy):
            from carbonplug.scheduling.guest import Guest  # pybatsim takes a while to import

            guest = Guest(policy)
            policy = BatsimProtocol(guest.exchange, protocol)
        simulation = Simulation(
            scenario.platform,
            scenario.workloads,
            scenario.grids,
            policy,
            self._forecaster,
            scenario.events,
            self._seed,
            self._options,
            scenario.signal,
        )
        if isinstance(policy, BatsimProtocol):
            policy.simulation = simulation
        if guest:
            guest.cluster = simulation.cluster
        simulation.begin()
        return simulation

    def _drive_batsim(self, decider: Any, protocol: ProtocolOptions) -> "Simulation | BatsimDriver":
        from carbonplug.engine.batsim.driver import BatsimDriver

        scenario = self._scenario
        platform, grids = scenario.platform, scenario.grids
        make_cluster = partial(
            Cluster, platform, grids, forecaster=self._forecaster, seed=self._seed, signal=scenario.signal
        )
        driver = BatsimDriver(
            platform, scenario.workloads, grids, scenario.events, decider, make_cluster, protocol
        )
        self._provenance.settings["batsim_version"] = driver.version
        return driver

    def advance(self, until: float | None = None, progress: Progress | None = None) -> float:
        """Run to `until`, else to the scenario's, else to the last job's end. Returns the time reached."""
        total = sum(len(workload.jobs) for workload in self._scenario.workloads)
        until = self._scenario.until if until is None else until
        with rare_collections():
            self._engine.run(until, (lambda ended: progress(ended, total)) if progress else None)
        return self._engine.last_finish if until is None else until

    def finish(self, until: float | None = None, progress: Progress | None = None) -> Result:
        until = self._scenario.until if until is None else until
        end, simulation = self.advance(until, progress), self._engine
        if isinstance(simulation, Simulation):
            simulation.end()
            self._provenance.settings["engine"] = "simgrid" if simulation.executor.process else "embedded"
        else:
            with rare_collections():
                simulation = simulation.finish(until, self._options.batsim_overcount)
            end = simulation.last_finish if until is None else until
        check_coverage(self._scenario.grids, end)
        check_coverage(self._scenario.signal, end)
        if isinstance(self._forecaster, Supplied):
            self._provenance.sources["forecast"] = list(self._forecaster.sources)
        if isinstance(self._decider, Policy):
            self._provenance.sources |= self._decider.sources()
        return Result(simulation, end, self._provenance)


@contextmanager
def rare_collections() -> Iterator[None]:
    """A run makes millions of objects that are in no cycle, so looking for cycles is wasted time."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _workload(given: PathLike | Workload, name: str, timezone: str | None) -> Workload:
    """As in Batsim, workloads are named by their place among those of a run."""
    if not isinstance(given, Workload):
        return read_workload(given, name, timezone=timezone)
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
