"""Replays what a log says really happened."""

from bisect import bisect_left, insort

from carbonplug.cluster.demand import Demand
from carbonplug.model.hostset import HostSet
from carbonplug.model.units import format_duration
from carbonplug.model.workload import Job, Placement
from carbonplug.scheduling.first_fit import Matcher

_ROUNDING_SECONDS = 1e-3


class AsLogged(Matcher):
    """Starts each job at its logged time, and with `keep_hosts` on its logged hosts.

    A job whose hosts have no room goes elsewhere. One with no room anywhere starts as soon as there is some.
    """

    def __init__(self, keep_hosts: bool = True) -> None:
        self.keep_hosts = keep_hosts

    def begin(self) -> None:
        super().begin()
        self._to_come: list[tuple[float, int, Job]] = []
        self._moved: set[Job] = set()
        self._on_unknown_hosts: set[Job] = set()

    def submitted(self, job: Job) -> None:
        if job.logged_start is None or job.logged_start <= self.cluster.now:
            super().submitted(job)
        else:
            entry = job.logged_start, job.index, job
            insort(self._to_come, entry)
            self.cluster.agenda.at(job.logged_start, self._release, entry)

    def place(self, job: Job, demand: Demand) -> Placement | None:
        pool = self.cluster.pool
        if not (self.keep_hosts and job.logged_hosts):
            return pool.find(demand)
        hosts = [host for host in map(self.cluster.platform.find, job.logged_hosts) if host is not None]
        if len(hosts) < len(job.logged_hosts):
            self._on_unknown_hosts.add(job)
            return pool.find(demand)
        if placement := pool.spread(demand, hosts):
            return placement
        if placement := pool.find(demand):
            self._moved.add(job)
        return placement

    def hosts_wanted(self, by: float) -> int:
        demands = self.cluster.pool.demands
        soon = self._to_come[: bisect_left(self._to_come, (by,))]
        return sum(demands[job.request].hosts for _, _, job in soon)

    def figures(self) -> dict[str, float]:
        jobs = self.cluster.jobs
        delays = [
            job.start_time - job.logged_start
            for job in jobs
            if job.start_time is not None and job.logged_start is not None
        ]
        platform = self.cluster.platform
        slower = HostSet.of_ranges(
            span
            for kind, hosts in platform.members.items()
            if kind.working_speed < platform.fastest_speed
            for span in hosts.ranges()
        )
        late = [delay for delay in delays if delay > _ROUNDING_SECONDS]
        return {
            "jobs_started_late": len(late),
            "mean_lateness_seconds": sum(late) / len(late) if late else 0.0,
            "max_lateness_seconds": max(late, default=0.0),
            "jobs_moved": len(self._moved),
            "jobs_on_unknown_hosts": len(self._on_unknown_hosts),
            "jobs_on_slower_hosts": sum(
                bool(job.placement and slower.meets(job.placement.hosts)) for job in (jobs if slower else ())
            ),
            "jobs_without_logged_start": sum(job.logged_start is None for job in jobs),
        }

    def notes(self) -> list[str]:
        figures = self.figures()
        longest = format_duration(figures["max_lateness_seconds"])
        notes = {
            "jobs_started_late": f"started later than logged, by up to {longest}",
            "jobs_moved": "ran on other hosts than logged, because those could not take them",
            "jobs_on_unknown_hosts": "ran elsewhere, because the platform lacks their logged hosts",
            "jobs_on_slower_hosts": "ran longer than logged, on slower hosts. A replay needs one speed",
            "jobs_without_logged_start": "had no logged start, and started as soon as there was room",
        }
        total = len(self.cluster.jobs)
        return [
            f"{figures[name]:,} of {total:,} jobs {text}." for name, text in notes.items() if figures[name]
        ]

    def _release(self, entry: tuple[float, int, Job]) -> None:
        del self._to_come[bisect_left(self._to_come, entry[:2])]
        super().submitted(entry[2])
