"""What a request means on one platform."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from carbonplug.model.hostset import HostSet
from carbonplug.model.platform import UNLIMITED, HostType, Platform, Resources
from carbonplug.model.workload import Request


class Tier(NamedTuple):
    """Hosts that hold the same number of units when empty."""

    hosts: HostSet
    units: int
    filled: bool
    """Whether those units take all the cores."""


class Demand:
    """A request, with what it takes to place it. Equal requests share one, so it can key a queue."""

    def __init__(self, request: Request, platform: Platform, zones: list[HostSet]) -> None:
        self.request = request
        self.count = request.count
        self.whole_hosts = request.cores is None
        self.unit = Resources(
            request.cores or 1, request.memory_bytes, request.gpus, request.gpu_memory_bytes
        )
        self._most = 1 if self.whole_hosts or request.one_per_host else request.count

        ranges: dict[tuple[int, bool], list[tuple[int, int]]] = {}
        for host_type, members in platform.members.items():
            units = self.units_in(host_type.resources) if _admits(host_type, request.partition) else 0
            allowed = members if request.zone is None else members & zones[request.zone]
            if units and allowed.size:
                filled = self.whole_hosts or units * self.unit.cores == host_type.cores
                ranges.setdefault((units, filled), []).extend(allowed.ranges())
        tiers = (Tier(HostSet.of_ranges(members), *key) for key, members in ranges.items())
        self.tiers = sorted(tiers, key=lambda tier: tier.hosts.bounds[0])
        self.eligible = HostSet.of_ranges(span for members in ranges.values() for span in members)

        self.possible = sum(tier.hosts.size * tier.units for tier in self.tiers) >= self.count
        self.plain = self.eligible.size == len(platform) and list(ranges) == [(1, True)]
        """Whether any `count` empty hosts will do, and nothing else: the classic case of batch scheduling."""
        self.hosts = math.ceil(self.count / min((tier.units for tier in self.tiers), default=1))
        """How many empty, eligible hosts are sure to hold it."""
        most_cores = max(host_type.cores for host_type in platform.types)
        self.weight = self.count * (most_cores if self.whole_hosts else self.unit.cores)
        """It cannot start while `Pool.room` is less than this."""

    def units_in(self, free: Resources) -> int:
        """How many units fit in what a host has free."""
        cores, memory, gpus, gpu_memory = self.unit
        units = min(self._most, free[0] // cores)
        if memory:
            units = min(units, free[1] // memory)
        if gpus:
            units = min(units, free[2] // gpus)
        if gpu_memory:
            units = min(units, free[3] // gpu_memory)
        return units

    def units_on(self, empty: HostSet) -> int:
        """How many units fit on some empty hosts."""
        if self.plain:
            return empty.size
        return sum((empty & tier.hosts).size * tier.units for tier in self.tiers)

    def holding(self, units: int) -> Resources:
        cores, memory, gpus, gpu_memory = self.unit
        return Resources(cores * units, memory * units, gpus * units, gpu_memory * units)


class Demands(dict[Request, Demand]):
    """The demand of each request, worked out on first use."""

    def __init__(self, platform: Platform, zones: list[HostSet]) -> None:
        self._platform, self._zones = platform, zones
        self._limits_memory = any(host_type.memory_bytes != UNLIMITED for host_type in platform.types)
        self._has_partitions = any(host_type.partitions for host_type in platform.types)

    def __missing__(self, request: Request) -> Demand:
        relevant = replace(
            request,
            memory_bytes=request.memory_bytes if self._limits_memory else 0,
            partition=request.partition if self._has_partitions else "",
        )
        self[request] = (
            Demand(request, self._platform, self._zones) if relevant == request else self[relevant]
        )
        return self[request]


def _admits(host_type: HostType, partition: str) -> bool:
    return not partition or partition in host_type.partitions
