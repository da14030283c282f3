"""The promise that EASY backfilling makes to the job at the head of the queue."""

import math
from bisect import bisect_right, insort
from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct

from carbonplug.cluster.demand import Demand
from carbonplug.cluster.pool import NOWHERE, Pool
from carbonplug.model.platform import Resources
from carbonplug.model.workload import Job, Placement
from carbonplug.scheduling.shelf import Shelf

_MEMORY = attrgetter("unit.memory_bytes")


class _Refusal(Struct, gc=False):
    """It holds for the larger demands of its family too."""

    unit: Resources
    cost: float
    """The spare units that the demand would have taken. Minus infinity once that is out of date."""


class Reservation:
    """When the job will fit if running jobs end as expected, and how many of its units will be spare then."""

    def __init__(self, demand: Demand, pool: Pool, running: Shelf[Job]) -> None:
        """`running` is in order of expected end."""
        self.demand, self._pool = demand, pool
        self._counts_cores = demand.any_cores and not pool.unavailable.size
        self._then: dict[int, Resources] = {}
        """What will be free on shared hosts, where that is not what is free now."""
        self._refused: dict[int, list[_Refusal]] = {}
        """By family, in order of memory."""
        self._latest: dict[Demand, _Refusal] = {}
        """What last stood in the way of each demand, and mostly still does."""
        spare = pool.units_in_all(demand) - demand.count
        self.fits_now = spare >= 0
        """If not, the job cannot start for as long as the reservation `survives`."""
        counts_hosts = self._counts_hosts = demand.plain and not (pool.shared or pool.unavailable.size)
        time, lacking = -math.inf, -spare
        for end, job in zip(running.keys, running.things):  # noqa: B905 (the keyword is slow)
            if end > time:
                if spare >= 0:
                    break
                time, lacking = end, -spare
            placement = job.placement or NOWHERE
            spare += placement.hosts.size if counts_hosts else self._change(placement, 1, self._then)
        self.time = time if spare >= 0 else math.inf
        self.spare = spare
        self._lacking = lacking
        """At least so many units are missing at any earlier time."""

    def may_spare(self, demand: Demand) -> bool:
        """False if a job of that demand would be in the way, should it still run then."""
        if demand.plain and self.demand.plain:
            return demand.count <= self.spare
        if self._counts_cores and not demand.whole_hosts:
            return demand.weight <= self.spare
        refusal = self._latest.get(demand)
        if refusal and refusal.cost > self.spare:
            return False
        unit = demand.unit
        for refusal in self._refused.get(demand.family, ()):
            if refusal.unit.memory_bytes > unit.memory_bytes:
                break
            if refusal.unit.cores <= unit.cores and refusal.cost > self.spare and unit.holds(refusal.unit):
                self._latest[demand] = refusal
                return False
        return True

    def admit_in_time(self, placement: Placement) -> None:
        """Allow for a job that starts now, and is expected to end before the reserved one starts."""
        for host, _ in placement.parts:
            if self.demand.anywhere or host in self.demand.eligible:
                self._then.setdefault(host, self._pool.free_on(host))

    def admit(self, demand: Demand, placement: Placement) -> bool:
        """Allow for a longer job that `may_spare` let through, unless it would delay the reserved one."""
        if demand.plain and self.demand.plain:
            self.spare -= demand.count
            return True
        changed: dict[int, Resources] = {}
        cost = -self._change(placement, -1, changed)
        if demand.family in self._refused:
            self._forget(demand.family, demand.unit, demand.unit.__eq__)
        if cost > self.spare:
            insort(self._refused.setdefault(demand.family, []), _Refusal(demand.unit, cost), key=_MEMORY)
            return False
        self.spare -= cost
        self._then.update(changed)
        return True

    def survives(self, placement: Placement, expected_end: float) -> bool:
        """Allow for a job that has ended. False if the reserved job may now fit sooner."""
        if expected_end >= self.time:
            late = expected_end > self.time
            sooner = gained = (
                placement.hosts.size if self._counts_hosts and not placement.parts else self._units(placement)
            )
            for host, held in () if self._counts_cores else placement.parts:
                after = self._pool.free_on(host)
                if host in self._then:
                    after = self._then[host] = self._then[host].plus(held, late)
                units = self._pool.units_on_host(self.demand, host, after)
                gained += units - self._pool.units_on_host(self.demand, host, after.plus(held, -1))
                if units > 1:
                    needs = zip(held, self.demand.unit, strict=True)
                    units = min(units, max([-(-have // need) for have, need in needs if need]))
                sooner += units
            self.spare += gained * late
            self._lacking -= sooner
            if self._lacking <= 0:
                return False
        if self._refused:
            self._reconsider(placement)
        return True

    def _reconsider(self, freed: Placement) -> None:
        """Forget the refusal of demands that may fit beside the reserved job on hosts that were freed."""
        pool, reserved = self._pool, self.demand
        if freed.whole.size and not (reserved.plain or self._counts_cores):
            self._refused.clear()
            self._latest.clear()
        for host, _ in () if self._counts_cores else freed.parts:
            then = self._then.get(host) or pool.free_on(host)
            slack = then.plus(reserved.unit, -pool.units_on_host(reserved, host, then))
            room = Resources(*map(min, slack, pool.free_on(host)))
            for family in self._refused if room.cores else ():
                self._forget(family, room, room.holds)

    def _forget(self, family: int, most: Resources, outdated: Callable[[Resources], bool]) -> None:
        """Only refusals with at most the memory of `most` can be out of date."""
        refusals = self._refused[family]
        for position in reversed(range(bisect_right(refusals, most.memory_bytes, key=_MEMORY))):
            if outdated(refusals[position].unit):
                refusals.pop(position).cost = -math.inf

    def _units(self, placement: Placement) -> int:
        """The units that a placement stands in the way of, as far as that does not depend on other jobs."""
        unavailable = self._pool.unavailable
        units = self.demand.units_on(placement.whole - unavailable if unavailable.size else placement.whole)
        return units + sum([held.cores for _, held in placement.parts]) if self._counts_cores else units

    def _change(self, placement: Placement, sign: int, changed: dict[int, Resources]) -> int:
        """The units gained then, if a placement is given back (1) or taken (-1)."""
        pool, demand = self._pool, self.demand
        units = sign * self._units(placement) if placement.whole.size or self._counts_cores else 0
        for host, held in () if self._counts_cores else placement.parts:
            if demand.anywhere or host in demand.eligible:
                before = self._then.get(host) or pool.free_on(host)
                after = changed[host] = before.plus(held, sign)
                if more := pool.units_on_host(demand, host, after if sign > 0 else before):
                    units += sign * (more - pool.units_on_host(demand, host, before if sign > 0 else after))
        return units
