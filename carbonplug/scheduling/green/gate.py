"""What the carbon-aware policies share: holding jobs back before they join the queue."""

from msgspec.structs import replace

from carbonplug.cluster.policy import Layer, Policy
from carbonplug.model.workload import Job, Request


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

    def free_from_zone(self, job: Job) -> None:
        """Let a job that still queues for one zone start in any, in its place in the queue."""
        if job.request.zone is not None and job.placement is None:
            for queued in self.inner.withdraw():
                self.admit(queued, None if queued is job else queued.request.zone)
