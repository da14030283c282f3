"""The promise that EASY backfilling makes to the job at the head of the queue."""

import math
from collections.abc import Iterable

from carbonplug.cluster.demand import Demand
from carbonplug.cluster.pool import Pool, plus
from carbonplug.model.platform import Resources
from carbonplug.model.workload import Placement


class Reservation:
    """When the job will fit if running jobs end as expected, and how many of its units will be spare then."""

    def __init__(self, demand: Demand, pool: Pool, ends: Iterable[tuple[float, int, Placement]]) -> None:
        """`ends` gives the running jobs in order of their expected end."""
        self.demand, self._pool = demand, pool
        self._then: dict[int, Resources] = {}
        """What will be free on shared hosts."""
        spare = demand.units_on(pool.idle) + demand.units_on(pool.dormant) - demand.count
        if pool.shared and not demand.whole_hosts:
            spare += sum(
                [
                    pool.units_on_host(demand, host, pool.shared[host])
                    for host in pool.hosts_with_cores(demand)
                ]
            )
        counts_hosts = demand.plain and not (pool.shared or pool.unavailable.size)
        time, self._lacking = -math.inf, -spare
        for end, _, placement in ends:
            if end > time:
                if spare >= 0:
                    break
                time, self._lacking = end, -spare
            spare += placement.hosts.size if counts_hosts else self._change(placement, 1, self._then)
        self.time = time if spare >= 0 else math.inf
        self.spare = spare

    def may_spare(self, demand: Demand) -> bool:
        """False if a job of that demand is sure to be in the way, should it still run then."""
        return not (demand.plain and self.demand.plain) or demand.count <= self.spare

    def admit(self, placement: Placement, in_time: bool) -> bool:
        """Allow for a job that starts now, unless it would delay the reserved one."""
        if in_time:
            for host, _ in placement.parts:
                self._then.setdefault(host, self._pool.free_on(host))
            return True
        changed: dict[int, Resources] = {}
        spare = self.spare + self._change(placement, -1, changed)
        if spare >= 0:
            self.spare = spare
            self._then.update(changed)
        return spare >= 0

    def survives(self, placement: Placement, expected_end: float) -> bool:
        """Allow for a job that has ended. False if the reserved job may now fit sooner."""
        if expected_end < self.time:
            return True
        if placement.parts:
            return False
        units = self._change(placement, 1, {})
        if expected_end > self.time:
            self.spare += units
        self._lacking -= units
        return self._lacking > 0

    def _change(self, placement: Placement, sign: int, changed: dict[int, Resources]) -> int:
        """The units gained then, if a placement is given back (1) or taken (-1)."""
        pool, demand = self._pool, self.demand
        units = sign * demand.units_on(
            placement.whole - pool.unavailable if pool.unavailable.size else placement.whole
        )
        for host, held in placement.parts:
            before = self._then.get(host) or pool.free_on(host)
            after = changed[host] = plus(before, held, sign)
            units += pool.units_on_host(demand, host, after) - pool.units_on_host(demand, host, before)
        return units
