"""Matching without reservations, as HTCondor does it."""

import math
from heapq import heapify, heappop, heappush

from carbonplug.cluster.demand import Demand
from carbonplug.cluster.policy import Policy
from carbonplug.model.workload import ExternalEvent, Job, Placement
from carbonplug.scheduling.queue import Queue


class Matcher(Policy):
    """Starts every job that fits, oldest first. Nothing is kept free, so a large job can wait for long."""

    def begin(self) -> None:
        self._queue = Queue()
        self._arrivals: list[Job] = []
        self._freed = False

    def place(self, job: Job, demand: Demand) -> Placement | None:
        """Where the job starts now. None only if there is no room for it anywhere."""
        return self.cluster.pool.find(demand)

    def submitted(self, job: Job) -> None:
        self._arrivals.append(job)

    def finished(self, job: Job) -> None:
        self._freed = True

    def happened(self, event: ExternalEvent) -> None:
        self._freed = True

    def decide(self) -> None:
        if self._freed:
            self._freed = False
            self._match_queue()
        for job in self._arrivals:
            demand = self.cluster.pool.demands[job.request]
            if placement := self.place(job, demand):
                self.cluster.launch(job, placement)
            else:
                self._queue.push(job, demand)
        self._arrivals.clear()

    def _match_queue(self) -> None:
        lanes = self._queue.lanes_within(self.cluster.pool.room())
        candidates = [(entry, lane) for lane in lanes if (entry := lane.first(math.inf))]
        heapify(candidates)
        while candidates:
            (_, job), lane = heappop(candidates)
            if placement := self.place(job, lane.demand):
                self._queue.remove(job)
                self.cluster.launch(job, placement)
                if entry := lane.first(math.inf):
                    heappush(candidates, (entry, lane))
