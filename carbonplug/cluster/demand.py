"""What a request means on one platform."""

import math
from collections.abc import Hashable
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from carbonplug.model.hostset import HostSet
from carbonplug.model.platform import UNLIMITED, HostType, Platform, Resources
from carbonplug.model.workload import Request

_Fit: TypeAlias = tuple[int, bool]
"""How many units an empty host holds, and whether they take all its cores."""


class Tier(NamedTuple):
    """Hosts that hold the same number of units when empty."""

    hosts: HostSet
    units: int
    filled: bool
    """Whether those units take all the cores."""


class Demand:
    """A request, with what it takes to place it. Equal requests share one, so it can key a queue."""

    def __init__(self, request: Request, demands: "Demands") -> None:
        platform = demands.platform
        self.request = request
        self.count = request.count
        self.whole_hosts = request.cores is None
        self.unit = Resources(
            request.cores or 1, request.memory_bytes, request.gpus, request.gpu_memory_bytes
        )
        self.units_in = request.units_in
        family = self.count, self.whole_hosts, request.one_per_host, request.partition, request.zone
        self.family = demands.families.setdefault(family, len(demands.families))
        """Where a demand does not fit, none of its family fits that has at least its `unit`."""
        self.tiers, self.eligible = demands.tiers(tuple(map(self._fit, platform.types)), request.zone)
        self.anywhere = self.eligible.size == len(platform)
        self._uniform = self.anywhere and len(self.tiers) == 1

        self.possible = sum(tier.hosts.size * tier.units for tier in self.tiers) >= self.count
        self.plain = self._uniform and self.tiers[0][1:] == (1, True)
        """Whether any `count` empty hosts will do, and nothing else: the classic case of batch scheduling."""
        spreads = self.count > 1 and not (self.whole_hosts or request.one_per_host)
        self.any_cores = self.anywhere and spreads and self.unit == Resources(1, 0, 0, 0)
        """Whether any `count` free cores will do, as for the jobs of an SWF log."""
        self.simple = self.plain or self.any_cores
        """Whether counting what is free tells if it fits."""
        self.hosts = math.ceil(self.count / min((tier.units for tier in self.tiers), default=1))
        """How many empty, eligible hosts are sure to hold it."""
        self.weight = self.count * (demands.most_cores if self.whole_hosts else self.unit.cores)
        """It cannot start while `Pool.room` is less than this."""

    def units_on(self, empty: HostSet) -> int:
        """How many units fit on some empty hosts."""
        if self._uniform:
            return empty.size * self.tiers[0].units
        return sum((empty & tier.hosts).size * tier.units for tier in self.tiers) if empty.size else 0

    def holding(self, units: int) -> Resources:
        return self.unit if units == 1 else self.unit.plus(self.unit, units - 1)

    def _fit(self, host_type: HostType) -> _Fit:
        units = self.request.units_on(host_type)
        return units, self.whole_hosts or units * self.unit.cores == host_type.cores


class Demands(dict[Request, Demand]):
    """The demand of each request, worked out on first use."""

    def __init__(self, platform: Platform, zones: list[HostSet]) -> None:
        self.platform, self._zones = platform, zones
        self.most_cores = max(host_type.cores for host_type in platform.types)
        self.families: dict[Hashable, int] = {}
        self._limits_memory = any(host_type.memory_bytes != UNLIMITED for host_type in platform.types)
        self._has_partitions = any(host_type.partitions for host_type in platform.types)
        self._tiers: dict[tuple[tuple[_Fit, ...], int | None], tuple[list[Tier], HostSet]] = {}

    def __missing__(self, request: Request) -> Demand:
        relevant = replace(
            request,
            memory_bytes=request.memory_bytes if self._limits_memory else 0,
            partition=request.partition if self._has_partitions else "",
        )
        self[request] = Demand(request, self) if relevant == request else self[relevant]
        return self[request]

    def tiers(self, fits: tuple[_Fit, ...], zone: int | None) -> tuple[list[Tier], HostSet]:
        """The tiers for a fit on each type of host, and all their hosts. Many requests have the same."""
        if (fits, zone) not in self._tiers:
            ranges: dict[_Fit, list[tuple[int, int]]] = {}
            for fit, members in zip(fits, self.platform.members.values(), strict=True):
                allowed = members if zone is None else members & self._zones[zone]
                if fit[0] and allowed.size:
                    ranges.setdefault(fit, []).extend(allowed.ranges())
            tiers = (Tier(HostSet.of_ranges(members), *fit) for fit, members in ranges.items())
            self._tiers[fits, zone] = (
                sorted(tiers, key=lambda tier: tier.hosts.bounds[0]),
                HostSet.of_ranges(span for members in ranges.values() for span in members),
            )
        return self._tiers[fits, zone]
