"""Matching without reservations, as HTCondor does it."""

import math
from collections.abc import Iterator
from heapq import merge
from itertools import accumulate
from operator import or_

from carbonplug.cluster.demand import Demand
from carbonplug.cluster.policy import Policy
from carbonplug.cluster.pool import NOWHERE
from carbonplug.model.hostset import HostSet
from carbonplug.model.workload import ExternalEvent, Job, Placement
from carbonplug.scheduling.queue import Queue


class Matcher(Policy):
    """Starts every job that fits, oldest first. Nothing is kept free, so a large job can wait for long."""

    def begin(self) -> None:
        self._queue = Queue(self.cluster.pool)
        self._arrivals: list[Job] = []
        self._freed: list[Placement] = []

    def place(self, job: Job, demand: Demand) -> Placement | None:
        """Where the job starts now. None only if there is no room for it anywhere."""
        return self.cluster.pool.find(demand)

    def submitted(self, job: Job) -> None:
        self._arrivals.append(job)

    def finished(self, job: Job) -> None:
        self._freed.append(job.placement or NOWHERE)

    def happened(self, event: ExternalEvent) -> None:
        self._freed.append(NOWHERE)
        self._queue.wake_all()

    def decide(self) -> None:
        cluster, queue = self.cluster, self._queue
        if self._freed:
            for job, demand in queue.offers(*queue.hopeful(self._freed), lambda _: math.inf):
                if placement := self.place(job, demand):
                    queue.remove(job)
                    cluster.launch(job, placement)
                else:
                    queue.stall(demand)
        self._freed.clear()

        for job in self._arrivals:
            demand = cluster.pool.demands[job.request]
            if not queue.is_stalled(demand) and (placement := self.place(job, demand)):
                cluster.launch(job, placement)
            else:
                queue.push(job, demand, has_room=False)
        self._arrivals.clear()


class FirstFit(Matcher):
    """Takes the lowest-numbered hosts that have room, and boots hosts only if those that are on have none."""

    def place(self, job: Job, demand: Demand) -> Placement | None:
        pool = self.cluster.pool
        somewhere = pool.find(demand)
        return pool.pack(demand, self._in_order(demand)) if somewhere and not demand.plain else somewhere

    def _in_order(self, demand: Demand) -> Iterator[int]:
        pool = self.cluster.pool
        vacant = sorted([host for host, _ in pool.vacant(demand)])
        yield from merge([host for host in vacant if host not in pool.down], pool.idle & demand.eligible)
        yield from (host for host in vacant if host in pool.down)
        yield from pool.dormant & demand.eligible


class FastestHost(Matcher):
    """Takes the fastest hosts that have room, and boots them if need be."""

    def begin(self) -> None:
        super().begin()
        by_speed: dict[float, HostSet] = {}
        for kind, hosts in self.cluster.platform.members.items():
            by_speed.setdefault(kind.working_speed, HostSet.of()).add(hosts)
        self._fastest = list(accumulate((by_speed[speed] for speed in sorted(by_speed)[:0:-1]), or_))
        """The fastest hosts, then those and the next fastest, and so on to all but the slowest."""

    def place(self, job: Job, demand: Demand) -> Placement | None:
        pool = self.cluster.pool
        if somewhere := pool.find(demand):
            for hosts in self._fastest:
                if placement := pool.find(demand, among=hosts):
                    return placement
        return somewhere
