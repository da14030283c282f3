"""What the carbon-aware policies share: holding jobs back before they join the queue."""

from bisect import bisect_left, insort

from carbonplug.cluster.policy import Layer, Policy
from carbonplug.model.workload import Job


class Gate(Layer):
    """Holds each job until `release_time`, and then hands it to the inner policy."""

    def __init__(self, inner: Policy, max_wait: float) -> None:
        super().__init__(inner)
        self.max_wait = max_wait
        self._held: list[tuple[float, int, Job]] = []

    def release_time(self, job: Job, deadline: float) -> float:
        raise NotImplementedError

    def submitted(self, job: Job) -> None:
        now = self.cluster.now
        deadline = now + (self.max_wait if job.max_wait is None else job.max_wait)
        release = min(deadline, self.release_time(job, deadline)) if deadline > now else now
        if release <= now:
            self.inner.submitted(job)
        else:
            insort(self._held, (release, job.index, job))
            self.cluster.agenda.at(release, self._release, (release, job))

    def hosts_wanted(self, by: float) -> int:
        demands = self.cluster.pool.demands
        soon = self._held[: bisect_left(self._held, (by,))]
        return self.inner.hosts_wanted(by) + sum(demands[job.request].hosts for _, _, job in soon)

    def _release(self, entry: tuple[float, Job]) -> None:
        release, job = entry
        del self._held[bisect_left(self._held, (release, job.index))]
        self.inner.submitted(job)
