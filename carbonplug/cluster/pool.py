"""What is free, and where a job can go."""

from bisect import bisect_left, insort
from collections.abc import Iterable

from carbonplug.cluster.demand import Demand, Demands
from carbonplug.model.hostset import HostSet
from carbonplug.model.platform import Platform, Resources
from carbonplug.model.workload import Placement


def plus(free: Resources, held: Resources, sign: int = 1) -> Resources:
    return Resources(
        free[0] + sign * held[0], free[1] + sign * held[1], free[2] + sign * held[2], free[3] + sign * held[3]
    )


class Pool:
    """Every host that no job claims is in one of `idle`, `dormant` and `parked`."""

    def __init__(self, platform: Platform, zones: list[HostSet]) -> None:
        self.demands = Demands(platform, zones)
        self.idle = HostSet.span(0, len(platform))
        self.dormant = HostSet.of()
        """Asleep or switching. Jobs can be placed there, and start after the boot."""
        self.parked = HostSet.of()
        self.down = HostSet.of()
        """All hosts that are asleep or switching, claimed or not."""
        self.unavailable = HostSet.of()
        """All hosts that an external event took away, claimed or not."""
        self.shared: dict[int, Resources] = {}
        """What is free on each partly claimed host."""
        self._by_free_cores: list[tuple[int, int]] = []
        self._shared_free_cores = 0
        self._capacities = [host_type.resources for host_type in platform.types]
        self._type_index: list[int] = platform.type_index.tolist()
        self._most_cores = max(host_type.cores for host_type in platform.types)

    def room(self) -> int:
        """An upper bound on the free cores, exact where all hosts have as many."""
        return (self.idle.size + self.dormant.size) * self._most_cores + self._shared_free_cores

    def capacity(self, host: int) -> Resources:
        return self._capacities[self._type_index[host]]

    def free_on(self, host: int) -> Resources:
        """What is free on a host that no job has to itself."""
        return self.shared.get(host) or self.capacity(host)

    def hosts_with_cores(self, demand: Demand) -> list[int]:
        """The partly claimed hosts that have the cores for one unit."""
        return [
            host for _, host in self._by_free_cores[bisect_left(self._by_free_cores, (demand.unit.cores,)) :]
        ]

    def units_on_host(self, demand: Demand, host: int, free: Resources) -> int:
        if host not in demand.eligible or (self.unavailable.size and host in self.unavailable):
            return 0
        return int(free == self.capacity(host)) if demand.whole_hosts else demand.units_in(free)

    def find(self, demand: Demand, among: HostSet | None = None) -> Placement | None:
        """Where the demand can go now: partly claimed hosts, fullest first, then idle, then dormant ones."""
        if demand.plain and among is None:
            missing = demand.count - self.idle.size
            if missing > self.dormant.size:
                return None
            hosts = self.idle.first(demand.count) if missing <= 0 else self.idle | self.dormant.first(missing)
            return Placement(hosts, hosts)
        if demand.weight > self.room():
            return None
        units = self._find_shared(demand, among) if self._by_free_cores and not demand.whole_hosts else {}
        left = demand.count - sum(units.values())
        whole = HostSet([], 0)
        for empty in (self.idle, self.dormant):
            for tier in demand.tiers if left and empty.size else ():
                usable = empty if tier.hosts.size == len(self._type_index) else empty & tier.hosts
                hosts = (usable if among is None else usable & among).first(-(-left // tier.units))
                filled = hosts.first(left // tier.units if tier.filled else 0)
                whole.add(filled)
                left -= filled.size * tier.units
                for host in hosts - filled:
                    units[host] = min(left, tier.units)
                    left -= units[host]
        if left:
            return None
        parts = tuple([(host, demand.holding(count)) for host, count in units.items()])
        return Placement(whole | HostSet.of(units) if parts else whole, whole, parts)

    def spread(self, demand: Demand, hosts: Iterable[int]) -> Placement | None:
        """The demand on these hosts alone, as evenly as their room allows."""
        room = {host: self.units_free(demand, host) for host in hosts}
        units, left = {}, demand.count
        for position, host in enumerate(sorted(room, key=room.__getitem__)):
            units[host] = min(room[host], left // (len(room) - position))
            left -= units[host]
        return None if left else self.arrange(demand, units)

    def units_free(self, demand: Demand, host: int) -> int:
        """How many units a host can take now."""
        usable = host in self.shared or host in self.idle or host in self.dormant
        return self.units_on_host(demand, host, self.free_on(host)) if usable else 0

    def arrange(self, demand: Demand, units: dict[int, int]) -> Placement:
        """The placement of so many units on each host, where they must fit."""
        whole, parts = [], []
        for host, count in units.items():
            if count and (demand.whole_hosts or count * demand.unit.cores == self.capacity(host).cores):
                whole.append(host)
            elif count:
                parts.append((host, demand.holding(count)))
        return Placement(HostSet.of(host for host in units if units[host]), HostSet.of(whole), tuple(parts))

    def _find_shared(self, demand: Demand, among: HostSet | None) -> dict[int, int]:
        """Units on partly claimed hosts: all on one if that can be done, else as many as fit."""
        index, shared = self._by_free_cores, self.shared
        least = bisect_left(index, (demand.unit.cores,))
        enough = bisect_left(index, (demand.weight,), least)
        _, memory, gpus, _ = demand.unit
        found: dict[int, int] = {}
        left = demand.count
        for _, host in index[enough:] + index[least:enough][::-1]:
            free = shared[host]
            if free[1] < memory or free[2] < gpus or (among is not None and host not in among):
                continue
            if units := min(left, self.units_on_host(demand, host, free)):
                found[host] = units
                left -= units
                if not left:
                    break
        return found

    def take(self, placement: Placement) -> None:
        if placement.whole.size:
            self._claim(placement.whole)
        for host, held in placement.parts:
            if host not in self.shared:
                self._claim(HostSet.span(host, host + 1))
            self._share(host, plus(self.free_on(host), held, -1))

    def give(self, placement: Placement) -> None:
        if placement.whole.size:
            self._release(placement.whole)
        for host, held in placement.parts:
            self._share(host, plus(self.shared[host], held))
            if host not in self.shared:
                self._release(HostSet.span(host, host + 1))

    def set_down(self, hosts: HostSet, down: bool) -> None:
        """Hosts that were on leave that state, or hosts that were not reach it."""
        source, target = (self.idle, self.dormant) if down else (self.dormant, self.idle)
        unclaimed = hosts & source
        source.remove(unclaimed)
        target.add(unclaimed)
        (self.down.add if down else self.down.remove)(hosts)

    def set_available(self, hosts: HostSet, available: bool) -> None:
        self.unavailable = self.unavailable - hosts if available else self.unavailable | hosts
        unclaimed = self.idle | self.dormant | self.parked
        self.parked = unclaimed & self.unavailable
        self.dormant = (unclaimed - self.parked) & self.down
        self.idle = unclaimed - self.parked - self.dormant

    def _claim(self, hosts: HostSet) -> None:
        if self.dormant.size and (sleeping := hosts & self.dormant).size:
            self.dormant.remove(sleeping)
            hosts = hosts - sleeping
        self.idle.remove(hosts)

    def _release(self, hosts: HostSet) -> None:
        if self.unavailable.size:
            self.parked.add(hosts & self.unavailable)
            hosts = hosts - self.unavailable
        self.idle.add(hosts)

    def _share(self, host: int, free: Resources) -> None:
        before = self.shared.pop(host, None)
        if before is not None and before.cores:
            del self._by_free_cores[bisect_left(self._by_free_cores, (before.cores, host))]
            self._shared_free_cores -= before.cores
        if free != self.capacity(host):
            self.shared[host] = free
            if free.cores:
                insort(self._by_free_cores, (free.cores, host))
                self._shared_free_cores += free.cores
