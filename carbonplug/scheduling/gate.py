"""What the carbon-aware policies share: holding jobs back before they join the queue."""

from copy import copy
from typing import Any

from msgspec.structs import replace

from carbonplug.cluster.policy import Layer, Policy
from carbonplug.model.hostset import HostSet
from carbonplug.model.workload import ExternalEvent, Job, Placement, Request


class Gate(Layer):
    """Decides when, and for which zone, the inner policy hears of each job."""

    def __init__(self, inner: Policy, max_wait: float) -> None:
        super().__init__(inner)
        self.max_wait = max_wait
        self._homes: dict[Request, list[int]] = {}

    def deadline(self, job: Job) -> float:
        """Until when a job that is submitted now may be held."""
        return self.cluster.now + (self.max_wait if job.max_wait is None else job.max_wait)

    def homes(self, request: Request) -> list[int]:
        """The zones that can each run all of the request."""
        if request not in self._homes:
            demands, zones = self.cluster.pool.demands, self.zones_of(request)
            self._homes[request] = [zone for zone in zones if demands[replace(request, zone=zone)].possible]
        return self._homes[request]

    def zones_of(self, request: Request) -> list[int]:
        """The zones that can run some of the request."""
        eligible = self.cluster.pool.demands[request].eligible
        return [zone for zone, hosts in enumerate(self.cluster.zones) if (hosts & eligible).size]

    def admit(self, job: Job, zone: int | None = None) -> None:
        if zone != job.request.zone:
            job.request = replace(job.request, zone=zone)
        self.inner.submitted(job)

    def recall(self) -> list[Job]:
        """Take all waiting jobs back from the inner policy, in the order of its queue.

        A policy gives a job up only by starting it, so it is shown a cluster with room for everything, on
        which each job ends at once.
        """
        inner, jobs = self.inner, list[Job]()
        nowhere = Placement(HostSet.of(), HostSet.of())
        boundless: Any = copy(self.cluster)
        boundless.pool = copy(boundless.pool)
        boundless.pool.find = lambda *_, **__: nowhere
        boundless.launch = lambda job, _: jobs.append(job)
        inner.cluster = boundless
        inner.happened(ExternalEvent(self.cluster.now, "recall"))
        inner.decide()
        inner.cluster = self.cluster
        for job in jobs:
            inner.finished(job)
        return jobs
