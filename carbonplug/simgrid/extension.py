"""The host extension: energy and carbon for a SimGrid program that someone else drives."""

import atexit
import sys
from collections.abc import Callable, Iterator
from datetime import date
from functools import wraps
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from carbonplug.accounting.draws import Cost
from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.carbon_trace import carbon_trace
from carbonplug.formats.csv_writer import csv_chunks
from carbonplug.formats.files import PathLike, write_files
from carbonplug.formats.grid.grids import IntensitySpec, check_coverage
from carbonplug.formats.times import format_date
from carbonplug.model.units import Floats
from carbonplug.simgrid.hosts import Hosts
from carbonplug.simgrid.library import load
from carbonplug.simgrid.meter import Meter
from carbonplug.simgrid.recorder import Recorder
from carbonplug.simgrid.supply import Supply


class Named(Protocol):
    @property
    def name(self) -> str: ...


HostLike: TypeAlias = Named | str
"""A `simgrid.Host`, or its name."""


def enable(
    intensity: IntensitySpec = None,
    *,
    trace: PathLike | None = None,
    report: bool = True,
    start: str | date | None = None,
    timezone: str | None = None,
    repeat_intensity: bool = False,
) -> "Footprint":
    """Account for the carbon of this process's simulation. Call it once, before the platform is loaded.

    When the simulation ends, `trace` is written as a CSV file, and `report` prints each host's totals.
    The other arguments are those of `carbonplug.simulate`.
    """
    engine = load().Engine
    if hasattr(engine.run, "__wrapped__"):
        raise CarbonplugError("carbonplug.simgrid.enable() was already called. Keep what it returned.")
    hosts = Hosts()
    supply = Supply(hosts, intensity, start, timezone, repeat_intensity)
    footprint = Footprint(Recorder(), hosts, supply, None if trace is None else Path(trace), report)
    footprint._attach(engine)
    return footprint


class Footprint:
    """Figures up to the present simulated time: of one host, or without one, of all the compute hosts."""

    def __init__(
        self, recorder: Recorder, hosts: Hosts, supply: Supply, trace: Path | None, report: bool
    ) -> None:
        self._recorder, self._hosts, self._supply = recorder, hosts, supply
        self._trace, self._report = trace, report
        self._meter = Meter()
        self._numbers: dict[str, int] = {}
        self._rows: list[Floats] = [np.zeros((4, 0))]
        """The trace so far, in blocks of times, types, joules and grams."""

    def energy_joules(self, host: HostLike | None = None) -> float:
        return self._total(self._settle().joules, host)

    def carbon_grams(self, host: HostLike | None = None) -> float:
        return self._total(self._settle().grams, host)

    def power_watts(self, host: HostLike | None = None) -> float:
        """An execution that starts at this very instant has no rate yet, and so does not count."""
        self._meet_hosts()
        numbers = list(self._numbers.values()) if host is None else self._number(host)
        return float(self._meter.watts(self._recorder.sample(numbers)).sum())

    def grams_per_kwh(self, host: HostLike) -> float:
        name = self._name(host)
        self._supply.complete()
        return self._supply.value(name, self._recorder.time)

    def set_intensity(self, intensity: IntensitySpec, host: HostLike | None = None) -> None:
        """From now on, use this number, series or file. Times in a series count from second 0."""
        self._settle()
        if host is None:
            self._hosts.read_new()
        self._supply.change(intensity, self._recorder.time, None if host is None else self._name(host))

    def _attach(self, engine: Any) -> None:
        """Wrap the calls that read the platform and run the simulation."""
        load_platform = engine.load_platform

        @wraps(load_platform)
        def noting_the_file(instance: Any, path: str) -> None:
            self._hosts.platform_file = Path(path)
            load_platform(instance, path)

        engine.load_platform = noting_the_file
        engine.run = self._around(engine.run, then=self._finish)
        engine.run_until = self._around(engine.run_until, then=lambda: atexit.register(self._finish))

    def _around(self, run: Callable[..., None], then: Callable[[], object]) -> Callable[..., None]:
        @wraps(run)
        def checked_and_settled(*arguments: Any, **options: Any) -> None:
            atexit.unregister(self._finish)
            self._hosts.read_new()  # bad input is reported before the simulation, and not by an abort in it
            self._supply.complete()
            run(*arguments, **options)
            self._settle()
            then()

        return checked_and_settled

    def _meet_hosts(self) -> None:
        new = self._recorder.names[len(self._numbers) :]
        if new:
            self._hosts.read_new()
            self._numbers |= {name: number for number, name in enumerate(new, len(self._numbers))}
            self._meter.add_hosts([self._hosts.types.get(name) for name in new])

    def _settle(self, *, last: bool = False) -> Cost:
        """Price all that has happened since the last call."""
        self._meet_hosts()
        now = self._recorder.time
        if self._numbers and (last or now > self._meter.time):
            self._supply.complete()
            grids = self._supply.grids(list(self._numbers))
            check_coverage(grids, now)
            changes, events = self._recorder.take()
            traced = events if self._trace else events[:0]
            totals = self._meter.advance(now, changes, grids, traced["time"])
            if len(traced):
                self._rows.append(np.array([traced["time"], traced["type"], *totals]))
        return self._meter.by_host

    def _name(self, host: HostLike) -> str:
        name = host if isinstance(host, str) else host.name
        if name not in self._hosts:
            self._hosts.read_new()
        if name in self._hosts.left_out:
            raise InputError(f'"{name}" is a master or storage host, so it has no figures. Name another.')
        if name not in self._hosts:
            raise InputError(f'The platform has no host "{name}". Check the name.')
        return name

    def _number(self, host: HostLike) -> list[int]:
        """The host's number, or none while it is not sealed, since SimGrid has not signalled it yet."""
        name = self._name(host)
        return [self._numbers[name]] if name in self._numbers else []

    def _total(self, by_host: Floats, host: HostLike | None) -> float:
        return float((by_host if host is None else by_host[self._number(host)]).sum())

    def _finish(self) -> None:
        self._settle(last=True)
        if self._trace:
            write_files({self._trace: self._trace_csv()})
        if self._report:
            print(*self._report_lines(), sep="\n", file=sys.stderr)

    def _trace_csv(self) -> Iterator[bytes]:
        times, types, joules, grams = np.hstack(self._rows)
        table = carbon_trace(times, Cost(joules, grams), [chr(int(code)) for code in types])
        return csv_chunks(table, missing="NA")

    def _report_lines(self) -> list[str]:
        subjects = {f"host {name}": name for name in sorted(self._hosts.types)}
        lines = [
            f"{subject}: {self.energy_joules(name):.3f} J, {self.carbon_grams(name):.6f} g CO2e"
            for subject, name in {**subjects, "all hosts": None}.items()
        ]
        if self._supply.start:
            lines.append(f"second 0 is {format_date(self._supply.start)}")
        return [f"[carbonplug] {line}" for line in lines]
