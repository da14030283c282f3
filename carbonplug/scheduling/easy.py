"""EASY backfilling."""

import math

from carbonplug.cluster.demand import Demand
from carbonplug.cluster.policy import Policy
from carbonplug.cluster.pool import NOWHERE
from carbonplug.model.workload import ExternalEvent, Job, Placement
from carbonplug.scheduling.lane import Lane
from carbonplug.scheduling.queue import Queue
from carbonplug.scheduling.reservation import Reservation
from carbonplug.scheduling.shelf import Shelf


class Easy(Policy):
    """Starts jobs in order, and lets a later one pass if that cannot delay the first in the queue.

    A job may pass if it is expected to end before the first one can start, or if it uses only what the
    first one will not need.
    """

    def begin(self) -> None:
        self._head: Job | None = None
        self._queue = Queue(self.cluster.pool)
        """The jobs behind the head."""
        self._arrivals: list[Job] = []
        self._freed: list[Placement] = []
        self._reservation: Reservation | None = None
        self._running = Shelf[Job]()
        """By expected end."""
        self._ends: dict[Job, float] = {}
        self._recent: dict[Job, float] = {}
        """The ends of jobs started since the last reservation. Most end before they need sorting."""

    def submitted(self, job: Job) -> None:
        self._arrivals.append(job)

    def finished(self, job: Job) -> None:
        if (end := self._recent.pop(job, None)) is None:
            self._running.remove(end := self._ends.pop(job), job)
        if self._head:
            placement = job.placement or NOWHERE
            self._freed.append(placement)
            if reservation := self._reservation:
                spare = reservation.spare
                if not reservation.survives(placement, end):
                    self._reservation = None
                if not self._reservation or reservation.spare > spare:
                    self._queue.relent()

    def happened(self, event: ExternalEvent) -> None:
        self._freed.append(NOWHERE)
        self._queue.wake_all()
        self._reservation = None

    def withdraw(self) -> list[Job]:
        jobs = [*filter(None, [self._head]), *iter(self._queue.pop, None), *self._arrivals]
        self._head, self._reservation, self._arrivals = None, None, []
        return jobs

    def decide(self) -> None:
        if not (self._freed or self._arrivals):
            return
        pool, queue, head = self.cluster.pool, self._queue, self._head
        if self._freed:
            if self._reservation and self._reservation.fits_now:
                self._reservation = None
            while head and not self._reservation and (placement := pool.find(pool.demands[head.request])):
                self._launch(head, placement)
                head = queue.pop()
            if head:
                simple, others = queue.hopeful(self._freed)
                if simple or others:
                    self._backfill(head, simple, others)
            self._freed.clear()

        for job in self._arrivals:
            demand = pool.demands[job.request]
            choice = pool.find(demand) if demand.simple or not queue.is_stalled(demand) else None
            if placement := self._past(head, job, demand, choice) if head and choice else choice:
                self._launch(job, placement)
            elif head:
                queue.push(job, demand, has_room=bool(choice))
            else:
                head = job
        self._arrivals.clear()
        self._head = head

    def hosts_wanted(self, by: float) -> int:
        if self._head is None:
            return 0
        reservation = self._reservation or self._reserve(self._head)
        soon = reservation.fits_now or self.cluster.now <= reservation.time <= by
        return reservation.demand.hosts if soon else 0

    def _reserve(self, head: Job) -> Reservation:
        pool = self.cluster.pool
        self._reservation = Reservation(pool.demands[head.request], pool, self._by_end())
        return self._reservation

    def _by_end(self) -> Shelf[Job]:
        for job, end in self._recent.items():
            self._running.add(end, job)
        self._ends |= self._recent
        self._recent.clear()
        return self._running

    def _backfill(self, head: Job, simple: list[Lane], others: list[Lane]) -> None:
        """Room only shrinks meanwhile, so after one refusal a demand's jobs pass only if they end in time."""
        pool, queue, reservation = self.cluster.pool, self._queue, self._reservation or self._reserve(head)
        gap = reservation.time - self.cluster.now
        simple = [lane for lane in simple if lane.shortest <= gap or reservation.may_spare(lane.demand)]
        if not (simple or others):
            return
        refused: dict[Demand, float] = {}

        def longest(demand: Demand) -> float:
            return refused.get(demand, math.inf if reservation.may_spare(demand) else gap)

        for job, demand in queue.offers(simple, others, longest):
            if not (choice := pool.find(demand)):
                queue.stall(demand)
            elif placement := self._past(head, job, demand, choice):
                queue.remove(job)
                self._launch(job, placement)
            else:
                refused[demand] = gap - self.cluster.switchboard.seconds_until_on(choice.hosts)

    def _past(self, head: Job, job: Job, demand: Demand, choice: Placement) -> Placement | None:
        """Where the job can start without delaying the head."""
        cluster, reservation = self.cluster, self._reservation or self._reserve(head)
        gap, switchboard = reservation.time - cluster.now, cluster.switchboard
        if job.estimate <= gap and (
            job.estimate <= gap - switchboard.longest_delay
            or job.estimate <= gap - switchboard.seconds_until_on(choice.hosts)
        ):
            if choice.parts:
                reservation.admit_in_time(choice)
            return choice
        if not reservation.may_spare(demand):
            return None
        if reservation.admit(demand, choice):
            return choice
        other = cluster.pool.find(demand, among=cluster.modes.everything - choice.hosts)
        return other if other and reservation.admit(demand, other) else None

    def _launch(self, job: Job, placement: Placement) -> None:
        cluster = self.cluster
        self._recent[job] = cluster.now + cluster.launch(job, placement) + job.estimate
