"""EASY backfilling."""

import math
from bisect import bisect_left, insort
from heapq import heapify, heappop, heappush

from carbonplug.cluster.demand import Demand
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
        self._head: Job | None = None
        self._queue = Queue()
        """The jobs behind the head."""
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
        pool, queue, head = self.cluster.pool, self._queue, self._head
        if head and self._freed:
            while head and (placement := pool.find(pool.demands[head.request])):
                self._launch(head, placement)
                head, self._reservation = queue.pop(), None
            if head and (lanes := queue.lanes_within(pool.room())):
                self._backfill(self._reservation or self._reserve(head), lanes)
        self._freed = False

        for job in self._arrivals:
            demand = pool.demands[job.request]
            placement = pool.find(demand)
            if head and placement:
                placement = self._past(self._reservation or self._reserve(head), job, demand, placement)
            if placement:
                self._launch(job, placement)
            elif head:
                queue.push(job, demand)
            else:
                head = job
        self._arrivals.clear()
        self._head = head

    def hosts_wanted(self, by: float) -> int:
        if self._head is None:
            return 0
        reservation = self._reservation or self._reserve(self._head)
        return reservation.demand.hosts if self.cluster.now <= reservation.time <= by else 0

    def _reserve(self, head: Job) -> Reservation:
        pool = self.cluster.pool
        self._reservation = Reservation(pool.demands[head.request], pool, self._ends)
        return self._reservation

    def _backfill(self, reservation: Reservation, lanes: list[Lane]) -> None:
        """Try the first plausible job of each lane, oldest first. Room only shrinks, so one try is enough."""
        pool, gap = self.cluster.pool, reservation.time - self.cluster.now
        candidates = []
        for lane in lanes:
            longest = math.inf if reservation.may_spare(lane.demand) else gap
            if entry := lane.first(longest):
                candidates.append((entry, lane, longest))
        heapify(candidates)
        while candidates:
            (_, job), lane, longest = heappop(candidates)
            if not (first_choice := pool.find(lane.demand)):
                continue
            if placement := self._past(reservation, job, lane.demand, first_choice):
                self._queue.remove(job)
                self._launch(job, placement)
            else:
                longest = gap - self._boot_seconds(first_choice)
            if entry := lane.first(longest):
                heappush(candidates, (entry, lane, longest))

    def _past(
        self, reservation: Reservation, job: Job, demand: Demand, choice: Placement
    ) -> Placement | None:
        """Where the job can start without delaying the reserved one."""
        cluster = self.cluster
        if reservation.admit(
            choice, job.estimate <= reservation.time - cluster.now - self._boot_seconds(choice)
        ):
            return choice
        if demand.plain and reservation.demand.plain:
            return None
        other = cluster.pool.find(demand, among=cluster.modes.everything - choice.hosts)
        return other if other and reservation.admit(other, False) else None

    def _boot_seconds(self, placement: Placement) -> float:
        return (
            self.cluster.switchboard.seconds_until_on(placement.hosts) if self.cluster.pool.down.size else 0.0
        )

    def _launch(self, job: Job, placement: Placement) -> None:
        end = self._expected_end[job] = self.cluster.now + self._boot_seconds(placement) + job.estimate
        insort(self._ends, (end, job.index, placement))
        self.cluster.launch(job, placement)
