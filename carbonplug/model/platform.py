"""The hosts of a cluster."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from carbonplug.model.hostset import HostSet
from carbonplug.model.power import Curve, MeasuredModel, PowerModel, Wattage, WithGpus
from carbonplug.model.source import Source
from carbonplug.model.units import Ints

UNLIMITED = 1 << 62
"""The amount of a resource that a host does not declare."""


class Resources(Struct, frozen=True, gc=False):
    """What a host has, or what a job holds on one host."""

    cores: int
    memory_bytes: int
    gpus: int
    gpu_memory_bytes: int

    def plus(self, other: "Resources", times: int = 1) -> "Resources":
        return Resources(
            self.cores + times * other.cores,
            self.memory_bytes + times * other.memory_bytes,
            self.gpus + times * other.gpus,
            self.gpu_memory_bytes + times * other.gpu_memory_bytes,
        )

    def holds(self, other: "Resources") -> bool:
        return (
            other.memory_bytes <= self.memory_bytes
            and other.cores <= self.cores
            and other.gpus <= self.gpus
            and other.gpu_memory_bytes <= self.gpu_memory_bytes
        )

    def __iter__(self) -> Iterator[int]:
        return iter((self.cores, self.memory_bytes, self.gpus, self.gpu_memory_bytes))


class SleepState(NamedTuple):
    """One triple of `sleep_pstates`: the sleep pstate, and the pstates on the way down and up."""

    pstate: int
    switching_off: int
    switching_on: int


class Footprint(NamedTuple):
    """What a host costs beyond its own electricity, by the names of the properties. None is not given."""

    pue: float | None = None
    embodied_carbon: float | None = None
    """Grams."""
    host_lifetime: float | None = None
    """Seconds."""
    water_intensity: float | None = None
    """Litres that the power stations use for each kWh of the site."""
    wue: float | None = None
    """Litres that the site uses for each kWh of its hosts."""


class HostType(Struct, frozen=True, eq=False, kw_only=True):
    """All that like hosts share, which is everything but their names."""

    speeds: tuple[float, ...]
    """Flop/s of one core, in each pstate."""
    cores: int = 1
    pstate: int = 0
    """The pstate at second 0."""
    wattages: tuple[Wattage, ...] = ()
    """One per pstate, or none if the platform gives none."""
    measured: MeasuredModel | None = None
    """A curve or a fitted model. It stands in for the wattage of the working pstate."""
    gpu_wattage: Curve | None = Curve((0.0, 1.0), (0.0, 0.0))
    """The draw of one GPU. None, from a platform file that gives none, refuses jobs that load a GPU."""
    footprint: Footprint = Footprint()
    sources: tuple[Source, ...] = ()
    """The files of its curves and models."""
    wattage_off: float | None = None
    sleep_states: tuple[SleepState, ...] = ()
    memory_bytes: int = UNLIMITED
    gpus: int = 0
    gpu_memory_bytes: int = UNLIMITED
    partitions: frozenset[str] = frozenset()
    intensity: float | Path | None = None
    """g/kWh or a file of them: the host's own, else that of the nearest enclosing cluster or zone."""
    zones: tuple[str, ...] = ()
    """The enclosing zones and cluster, outermost first."""
    properties: Mapping[str, str] = {}
    zone_properties: Mapping[str, str] = {}
    follows_profile: bool = False
    """Whether a SimGrid speed or state profile drives the host."""
    origin: str = "platform"
    """Where the first such host is declared, as `file:line`."""

    @property
    def resources(self) -> Resources:
        return Resources(self.cores, self.memory_bytes, self.gpus, self.gpu_memory_bytes)

    @property
    def computing_pstates(self) -> list[int]:
        reserved = {pstate for state in self.sleep_states for pstate in state}
        if not reserved:  # SimGrid programs keep spare pstates of speed 0 to model booting
            return [pstate for pstate, speed in enumerate(self.speeds) if speed]
        return [pstate for pstate in range(len(self.speeds)) if pstate not in reserved]

    @property
    def working_pstate(self) -> int:
        """The pstate that the host boots into: its first one, unless it starts asleep."""
        computing = self.computing_pstates
        return self.pstate if self.pstate in computing else computing[0]

    @property
    def working_speed(self) -> float:
        return self.speeds[self.working_pstate]

    def power(self, pstate: int) -> PowerModel:
        """The draw of the whole host. Its GPUs have power while it computes or switches, and none asleep."""
        if not self.wattages:
            return Wattage(0.0, 0.0, 0.0)
        model: PowerModel = self.wattages[pstate]
        if self.measured and pstate == self.working_pstate:
            model = self.measured
            if self.measured.covers_gpus:
                return model
        if self.gpus and self.speeds[pstate] and all(pstate != state.pstate for state in self.sleep_states):
            return WithGpus(model, self.gpus, self.gpu_wattage, self.origin)
        return model


class Host(NamedTuple):
    name: str
    type: HostType


class Platform:
    """Compute hosts, numbered as Batsim does by the plain string order of their names."""

    def __init__(
        self,
        hosts: Mapping[HostType, Sequence[str]],
        storage: Sequence[Host] = (),
        master: Host | None = None,
        source: Source | None = None,
    ) -> None:
        declared = [name for names in hosts.values() for name in names]
        order = sorted(range(len(declared)), key=declared.__getitem__)
        self.names = [declared[position] for position in order]
        self.types = [host_type for host_type, names in hosts.items() if names]
        counts = [len(names) for names in hosts.values() if names]
        self.type_index: Ints = np.repeat(np.arange(len(counts)), counts)[order]
        self.storage = tuple(storage)
        """Numbered after the compute hosts."""
        self.master = master
        self.source = source

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, host: int) -> Host:
        return Host(self.names[host], self.types[self.type_index[host]])

    def __repr__(self) -> str:
        return f"<Platform of {len(self):,} hosts>"

    @cached_property
    def members(self) -> dict[HostType, HostSet]:
        """The hosts of each type."""
        return dict(zip(self.types, hosts_by_value(self.type_index, len(self.types)), strict=True))

    @cached_property
    def cores(self) -> Ints:
        """The number of cores of each host."""
        return np.array([host_type.cores for host_type in self.types], np.int64)[self.type_index]

    @cached_property
    def fastest_speed(self) -> float:
        """The speed at which a job from a log takes its logged time."""
        return max(host_type.working_speed for host_type in self.types)

    @property
    def power_sources(self) -> list[Source]:
        """The files of the curves and models that the hosts name."""
        return list(dict.fromkeys(source for host_type in self.types for source in host_type.sources))

    def find(self, name: str) -> int | None:
        """The host that a log calls so: by its whole name, or by that up to the first dot if it is unique."""
        return self.numbers[name] if name in self.numbers else self._by_short_name.get(name.partition(".")[0])

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each compute host's, by its whole name."""
        return {name: host for host, name in enumerate(self.names)}

    @cached_property
    def _by_short_name(self) -> dict[str, int | None]:
        hosts: dict[str, int | None] = {}
        for host, name in enumerate(self.names):
            short = name.partition(".")[0]
            hosts[short] = None if short in hosts else host
        return hosts

    def describe(self, host: int) -> str:
        return f'host {host} ("{self.names[host]}")'


def hosts_by_value(values: Ints, count: int) -> list[HostSet]:
    """Given a value below `count` for each host, the hosts that have each."""
    ranges: list[list[tuple[int, int]]] = [[] for _ in range(count)]
    for start, stop in pairwise([*run_starts(values), len(values)]):
        ranges[values[start]].append((start, stop))
    return list(map(HostSet.of_ranges, ranges))


def run_starts(values: Ints) -> list[int]:
    """Where each run of equal neighbours begins."""
    return [0, *(np.flatnonzero(np.diff(values)) + 1).tolist()]
