"""The Python API: from inputs, as files or as objects, to a `Result`."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from carbonplug.cluster.cluster import Cluster
from carbonplug.cluster.policy import Policy
from carbonplug.engine.messages import ProtocolOptions
from carbonplug.engine.options import EngineOptions
from carbonplug.engine.protocol import BatsimProtocol
from carbonplug.engine.simulation import Simulation
from carbonplug.formats.files import PathLike, read_file
from carbonplug.formats.grid.grids import IntensitySpec, check_coverage
from carbonplug.model.platform import Platform
from carbonplug.results.result import Result
from carbonplug.results.summary import Provenance
from carbonplug.scenario import Scenario, WorkloadSpec
from carbonplug.scheduling.catalogue import Scheduler, make_scheduler
from carbonplug.scheduling.exits import no_silent_exit
from carbonplug.scheduling.forecast import Supplied, make_forecaster
from carbonplug.scheduling.options import plain

if TYPE_CHECKING:
    from carbonplug.engine.batsim.driver import BatsimDriver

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


class Run:
    """One scheduler on a scenario. Compared runs `advance` first, then `finish` at the latest end."""

    @no_silent_exit()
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
        decider, seed = scheduler.decider, plain(seed)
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
            from carbonplug.scheduling.pybatsim.guest import Guest  # pybatsim takes a while to import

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

    @no_silent_exit()
    def advance(self, until: float | None = None, progress: Progress | None = None) -> float:
        """Run to `until`, else to the scenario's, else to the last job's end. Returns the time reached."""
        total = sum(len(workload.jobs) for workload in self._scenario.workloads)
        until = self._scenario.until if until is None else until
        with rare_collections():
            self._engine.run(until, (lambda ended: progress(ended, total)) if progress else None)
        return self._engine.last_finish if until is None else until

    @no_silent_exit()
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
