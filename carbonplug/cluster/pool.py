"""What is free, and where a job can go."""

from collections.abc import Iterable, Iterator

from carbonplug.cluster.demand import Demand, Demands
from carbonplug.cluster.vacancies import Vacancies
from carbonplug.model.hostset import HostSet
from carbonplug.model.platform import Platform, Resources
from carbonplug.model.workload import Placement

NOWHERE = Placement(HostSet.of(), HostSet.of())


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
        self._vacancies = Vacancies()
        capacities = [host_type.resources for host_type in platform.types]
        self._capacities = list(map(capacities.__getitem__, platform.type_index.tolist()))
        self._greatest = Resources(*map(max, zip(*capacities, strict=True)))
        self._most_cores = self._greatest.cores

    # What is free.

    def room(self) -> int:
        """An upper bound on the free cores, exact where all hosts have as many."""
        return (self.idle.size + self.dormant.size) * self._most_cores + self._vacancies.cores

    def capacity(self, host: int) -> Resources:
        return self._capacities[host]

    def free_on(self, host: int) -> Resources:
        """What is free on a host that no job has to itself."""
        return self.shared.get(host) or self._capacities[host]

    def most_free(self, hosts: Iterable[int] | None) -> tuple[int, int, int]:
        """Upper bounds on the cores, memory and GPUs that any one of these hosts, or of all, has free."""
        if hosts is None:
            return self._greatest.cores, self._greatest.memory_bytes, self._greatest.gpus
        cores = memory = gpus = 0
        for host in hosts:
            free = self.shared.get(host)
            if free is None and (host in self.idle or host in self.dormant):
                free = self._capacities[host]
            if free and free.cores:
                cores = free.cores if free.cores > cores else cores
                memory = free.memory_bytes if free.memory_bytes > memory else memory
                gpus = free.gpus if free.gpus > gpus else gpus
        return cores, memory, gpus

    def units_on_host(self, demand: Demand, host: int, free: Resources) -> int:
        """How many units a host could take if it had so much free."""
        units = int(free == self._capacities[host]) if demand.whole_hosts else demand.units_in(free)
        if units and not (demand.anywhere or host in demand.eligible):
            return 0
        return 0 if self.unavailable.size and host in self.unavailable else units

    def units_now(self, demand: Demand, host: int) -> int:
        """How many units a host can take now."""
        usable = host in self.shared or host in self.idle or host in self.dormant
        return self.units_on_host(demand, host, self.free_on(host)) if usable else 0

    def units_in_all(self, demand: Demand) -> int:
        """How many units all hosts together can take now."""
        if demand.plain and not self.shared:
            return self.idle.size + self.dormant.size
        units = demand.units_on(self.idle) + demand.units_on(self.dormant)
        if demand.any_cores and not self.unavailable.size:
            return units + self._vacancies.cores
        return units + sum([count for _, count in self.vacant(demand)]) if self.shared else units

    def vacant(self, demand: Demand) -> Iterator[tuple[int, int]]:
        """The partly claimed hosts that can take units, and how many. The emptiest come first."""
        anywhere = demand.anywhere and not self.unavailable.size
        for host, free in () if demand.whole_hosts else self._vacancies.emptiest_first(demand.unit):
            if units := demand.units_in(free) if anywhere else self.units_on_host(demand, host, free):
                yield host, units

    # Where a job can go.

    def find(self, demand: Demand, among: HostSet | None = None) -> Placement | None:
        """Where the demand can go now, packed so that hosts can sleep and few are left partly claimed.

        It takes the idle hosts that it fills, then partly claimed, other idle and dormant ones in turn.
        """
        if demand.plain and among is None:
            missing = demand.count - self.idle.size
            if missing > self.dormant.size:
                return None
            hosts = self.idle.first(demand.count)
            if missing > 0:
                hosts.add(self.dormant.first(missing))
            return Placement(hosts, hosts)
        if demand.weight > self.room():
            return None
        if (host := self._tightest(demand, demand.count, among)) is not None:
            return Placement(
                HostSet([host, host + 1], 1), HostSet([], 0), ((host, demand.holding(demand.count)),)
            )

        units: dict[int, int] = {}
        whole = HostSet([], 0)
        left = self._fill(self.idle, demand, demand.count, among, whole) if demand.count > 1 else 1
        if left and demand.count > 1:
            left = self._squeeze(demand, left, among, units)
        for empty in (self.idle, self.dormant):
            if left and empty.size:
                left = self._fill(empty - whole if whole.size else empty, demand, left, among, whole, units)
        if left:
            return None
        parts = tuple([(host, demand.holding(count)) for host, count in units.items()])
        return Placement(whole | HostSet.of(units) if parts else whole, whole, parts)

    def spread(self, demand: Demand, hosts: Iterable[int]) -> Placement | None:
        """The demand on these hosts alone, as evenly as their room allows."""
        room = {host: self.units_now(demand, host) for host in hosts}
        units, left = {}, demand.count
        for position, host in enumerate(sorted(room, key=room.__getitem__)):
            units[host] = min(room[host], left // (len(room) - position))
            left -= units[host]
        return None if left else self._arrange(demand, units)

    def pack(self, demand: Demand, hosts: Iterable[int]) -> Placement | None:
        """The demand on these hosts alone, with as much on each in turn as fits. No host may come twice."""
        units, left = {}, demand.count
        for host in hosts:
            units[host] = min(left, self.units_now(demand, host))
            left -= units[host]
            if not left:
                return self._arrange(demand, units)
        return None

    def _arrange(self, demand: Demand, units: dict[int, int]) -> Placement:
        whole, parts = [], []
        for host, count in units.items():
            if count and (demand.whole_hosts or count * demand.unit.cores == self._capacities[host].cores):
                whole.append(host)
            elif count:
                parts.append((host, demand.holding(count)))
        return Placement(HostSet.of(host for host in units if units[host]), HostSet.of(whole), tuple(parts))

    def _tightest(self, demand: Demand, units: int, among: HostSet | None) -> int | None:
        """The fullest partly claimed host that can take so many units."""
        if self.shared and not demand.whole_hosts and (units == 1 or not demand.request.one_per_host):
            anywhere = demand.anywhere and not self.unavailable.size
            for host, free in self._vacancies.fullest_first(demand.holding(units)):
                if (among is None or host in among) and (anywhere or self.units_on_host(demand, host, free)):
                    return host
        return None

    def _squeeze(self, demand: Demand, left: int, among: HostSet | None, units: dict[int, int]) -> int:
        """Add to `units` what fits on partly claimed hosts. Returns how many are left."""
        if left < demand.count and (tightest := self._tightest(demand, left, among)) is not None:
            units[tightest] = left
            return 0
        for host, count in self.vacant(demand):
            if among is None or host in among:
                units[host] = min(left, count)
                left -= units[host]
                if not left:
                    break
        return left

    def _fill(
        self,
        empty: HostSet,
        demand: Demand,
        left: int,
        among: HostSet | None,
        whole: HostSet,
        units: dict[int, int] | None = None,
    ) -> int:
        """Add the empty hosts that it fills to `whole`, and others to `units`. Returns the units left."""
        for tier in demand.tiers:
            usable = empty if tier.hosts.size == len(self._capacities) else empty & tier.hosts
            hosts = (usable if among is None else usable & among).first(-(-left // tier.units))
            if tier.filled and left >= tier.units:
                filled = hosts.first(left // tier.units)
                whole.add(filled)
                left -= filled.size * tier.units
                hosts.remove(filled)
            if units is not None:
                for host in hosts:
                    units[host] = min(left, tier.units)
                    left -= units[host]
            if not left:
                break
        return left

    # What changes.

    def take(self, placement: Placement) -> HostSet | None:
        """Returns those of its hosts that are down, if any."""
        down = None
        if placement.whole.size:
            if self.dormant.size:
                down = self._claim(placement.whole)
            else:
                self.idle.remove(placement.whole)
        for host, held in placement.parts:
            if host not in self.shared:
                self._claim(HostSet([host, host + 1], 1))
            self._share(host, self.free_on(host).plus(held, -1))
        if placement.parts and self.down.meets(placement.hosts):
            return placement.hosts & self.down
        return down

    def give(self, placement: Placement) -> None:
        if self.unavailable.size:
            self._release(placement.whole)
        elif placement.whole.size:
            self.idle.add(placement.whole)
        for host, held in placement.parts:
            self._share(host, self.shared[host].plus(held))
            if host not in self.shared:
                self._release(HostSet.span(host, host + 1))

    def put_down(self, hosts: HostSet) -> None:
        """Hosts that no job claims are no longer on."""
        self.down.add(hosts)
        if self.parked.size:
            hosts = hosts - self.parked
        self.idle.remove(hosts)
        self.dormant.add(hosts)

    def bring_up(self, hosts: HostSet) -> None:
        self.down.remove(hosts)
        if self.dormant.meets(hosts):
            unclaimed = hosts & self.dormant
            self.dormant.remove(unclaimed)
            self.idle.add(unclaimed)

    def set_available(self, hosts: HostSet, available: bool) -> None:
        self.unavailable = self.unavailable - hosts if available else self.unavailable | hosts
        unclaimed = self.idle | self.dormant | self.parked
        self.parked = unclaimed & self.unavailable
        self.dormant = (unclaimed - self.parked) & self.down
        self.idle = unclaimed - self.parked - self.dormant

    def _claim(self, hosts: HostSet) -> HostSet | None:
        """Returns those that were dormant, if any."""
        idle = self.idle
        if idle.size >= hosts.size and idle.covers(hosts):
            idle.remove(hosts)
            return None
        sleeping = hosts & self.dormant if idle.size else hosts
        self.dormant.remove(sleeping)
        if hosts.size - sleeping.size == idle.size:
            self.idle = HostSet([], 0)
        else:
            idle.remove(hosts & idle)
        return sleeping

    def _release(self, hosts: HostSet) -> None:
        if self.unavailable.size:
            self.parked.add(hosts & self.unavailable)
            hosts = hosts - self.unavailable
        self.idle.add(hosts)

    def _share(self, host: int, free: Resources) -> None:
        if before := self.shared.pop(host, None):
            self._vacancies.remove(host, before)
        if free != self._capacities[host]:
            self.shared[host] = free
            self._vacancies.add(host, free)
