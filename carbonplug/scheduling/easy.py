"""EASY backfilling."""

import math
from bisect import bisect_left, insort
from heapq import heappop, heappush

from carbonplug.cluster.policy import Policy
from carbonplug.model.workload import ExternalEvent, Job, Placement
from carbonplug.scheduling.queue import Lane, Queue
from carbonplug.scheduling.reservation import Reservation


class Easy(Policy):
    """Starts jobs in order, and lets a later one pass if that cannot delay the first in the queue.

    A job may pass if it is expected to end before the first one can start, or if it uses only what the
    first one will not need.
    """

    def begin(self) -> None:
        self._queue = Queue()
        self._arrivals: list[Job] = []
        self._freed = False
        self._reservation: Reservation | None = None
        self._expected_end: dict[Job, float] = {}
        self._ends: list[tuple[float, int, Placement]] = []

    def submitted(self, job: Job) -> None:
        self._arrivals.append(job)

    def finished(self, job: Job) -> None:
        end = self._expected_end.pop(job)
        _, _, placement = self._ends.pop(bisect_left(self._ends, (end, job.index)))
        self._freed = True
        if self._reservation and not self._reservation.survives(placement, end):
            self._reservation = None

    def happened(self, event: ExternalEvent) -> None:
        self._freed, self._reservation = True, None

    def decide(self) -> None:
        pool, queue = self.cluster.pool, self._queue
        head = queue.head()
        while head and self._freed and (placement := pool.find(pool.demands[head.request])):
            queue.remove(head)
            self._launch(head, placement)
            head, self._reservation = queue.head(), None

        lanes: list[Lane] = []
        for job in self._arrivals:
            demand = pool.demands[job.request]
            if head is None and (placement := pool.find(demand)):
                self._launch(job, placement)
            else:
                lane = queue.push(job, demand)
                head = head or job
                if demand.weight <= pool.room() and job is not head:
                    lanes.append(lane)
        self._arrivals.clear()

        if head and self._freed:
            lanes = queue.lanes_within(pool.room())
        if head and lanes:
            self._backfill(self._reserve(head), list(dict.fromkeys(lanes)))
        self._freed = False

    def hosts_wanted(self, by: float) -> int:
        head = self._queue.head()
        if head is None or not self.cluster.now <= self._reserve(head).time <= by:
            return 0
        return self._reserve(head).demand.hosts

    def _reserve(self, head: Job) -> Reservation:
        if self._reservation is None:
            pool = self.cluster.pool
            self._reservation = Reservation(head, pool.demands[head.request], pool, self._ends)
        return self._reservation

    def _backfill(self, reservation: Reservation, lanes: list[Lane]) -> None:
        """Try the first plausible job of each lane, oldest first. Room only shrinks, so one try is enough."""
        cluster, pool = self.cluster, self.cluster.pool
        gap = reservation.time - cluster.now
        candidates: list[tuple[int, Job, Lane, float]] = []

        def offer(lane: Lane, longest: float) -> None:
            if entry := lane.first(longest):
                heappush(candidates, (*entry, lane, longest))

        for lane in lanes:
            offer(lane, math.inf if reservation.may_spare(lane.demand) else gap)
        while candidates:
            _, job, lane, longest = heappop(candidates)
            placement = None if job is reservation.job else pool.find(lane.demand)
            if placement is None:
                continue
            in_time = gap - self._boot_seconds(placement)
            if not reservation.admit(placement, job.estimate <= in_time):
                placement = self._elsewhere(reservation, lane, placement)
            if placement:
                self._queue.remove(job)
                self._launch(job, placement)
            offer(lane, longest if placement else in_time)

    def _elsewhere(self, reservation: Reservation, lane: Lane, refused: Placement) -> Placement | None:
        """Where hosts differ or are shared, other hosts than the first choice may be out of the way."""
        if lane.demand.plain and reservation.demand.plain:
            return None
        placement = self.cluster.pool.find(lane.demand, among=self.cluster.modes.everything - refused.hosts)
        return placement if placement and reservation.admit(placement, False) else None

    def _boot_seconds(self, placement: Placement) -> float:
        return (
            self.cluster.switchboard.seconds_until_on(placement.hosts) if self.cluster.pool.down.size else 0.0
        )

    def _launch(self, job: Job, placement: Placement) -> None:
        end = self._expected_end[job] = self.cluster.now + self._boot_seconds(placement) + job.estimate
        insort(self._ends, (end, job.index, placement))
        self.cluster.launch(job, placement)
