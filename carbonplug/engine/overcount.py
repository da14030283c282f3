"""Batsim's over-count of the energy of composed jobs.

SimGrid's energy plugin does not update the hosts of a parallel task when it starts. Batsim reads every host
at each job start, job end and change of pstate, which hides that, but not between the steps of one job. So
when a computation follows a delay, the job's hosts but the first are billed at the new load since the last
reading.
"""

from carbonplug.accounting.ledger import Use
from carbonplug.cluster.cluster import Cluster
from carbonplug.model.workload import Job


class Overcount:
    """Notices where Batsim would over-count and, if asked to, does the same."""

    def __init__(self, reproduce: bool) -> None:
        self._reproduce = reproduce
        self._jobs: set[Job] = set()

    def next_step(self, cluster: Cluster, job: Job, uses: list[Use]) -> None:
        """Call before a job that is already running takes on a new load."""
        assert job.placement is not None
        started, earlier = cluster.ledger.current_load(job.index)
        since, first = max(started, cluster.tracer.last_time), job.placement.hosts.first(1)
        others = [(hosts - first, *rest) for hosts, *rest in uses if (hosts - first).size]
        if since == cluster.now or any(use[2] for use in earlier) or not any(use[2] for use in others):
            return
        self._jobs.add(job)
        if self._reproduce:
            kept = [(first, *rest) for hosts, *rest in earlier if hosts.covers(first)]
            cluster.ledger.load(job.index, since, kept + others)  # type: ignore[arg-type]

    def notes(self) -> list[str]:
        if not self._jobs:
            return []
        cause = (
            f"the delay before a computation at that computation's load, in {len(self._jobs):,} of the jobs"
        )
        if self._reproduce:
            return [
                f"Energy and carbon are too high: as asked, this run follows Batsim 4 in billing {cause}."
            ]
        return [f"Batsim 4 would report more energy: it bills {cause}. --batsim-overcount reproduces that."]
