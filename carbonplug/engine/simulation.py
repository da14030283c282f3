"""The event loop."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from time import perf_counter

from msgspec.structs import replace

from carbonplug.cluster.cluster import Cluster, Forecaster
from carbonplug.cluster.policy import Policy
from carbonplug.engine.embedded import EmbeddedExecutor
from carbonplug.engine.exactness import check_platform, check_profile
from carbonplug.engine.overcount import Overcount
from carbonplug.errors import SchedulingError
from carbonplug.model.intensity import Grids
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import Profile
from carbonplug.model.units import DAY
from carbonplug.model.workload import ExternalEvent, Job, Workload

MAX_IDLE_WAKEUPS = 200_000
MAX_IDLE_SECONDS = 366 * DAY
"""A scheduler that wakes this often, or for this long, with no job running or to come, is stuck."""
_REPORT_EVERY = 2048


class Simulation:
    """Feeds workloads and external events to a cluster, and moves its clock from one event to the next."""

    def __init__(
        self,
        platform: Platform,
        workloads: Sequence[Workload],
        grids: Grids,
        policy: Policy,
        forecaster: Forecaster,
        events: Sequence[ExternalEvent] = (),
        seed: int = 0,
        batsim_overcount: bool = False,
        signal: Grids | None = None,
    ) -> None:
        check_platform(platform)
        for workload in workloads:
            for profile in {id(profile): profile for profile in workload.profiles}.values():
                check_profile(profile, workload.sources[0].path if workload.sources else workload.name)
        self.platform, self.workloads, self.grids, self.events = platform, workloads, grids, events
        self._overcount = Overcount(batsim_overcount)
        executor = EmbeddedExecutor(self._overcount)
        self.profiles = executor.profiles
        self.cluster = Cluster(platform, grids, policy, executor, forecaster, seed, signal)
        self.wall_seconds = 0.0
        self.scheduling_seconds = 0.0
        """The real time spent in a scheduler that speaks Batsim's protocol."""

        jobs = [job for workload in workloads for job in workload.jobs]
        profiles = [profile for workload in workloads for profile in workload.profiles]
        times = list(map(attrgetter("submit_time"), jobs))
        order = sorted(range(len(jobs)), key=times.__getitem__)[::-1]
        self._jobs_to_come = [jobs[index] for index in order]
        self._profiles_to_come = [profiles[index] for index in order]
        self._times_to_come = [math.inf, *(times[index] for index in order)]
        for event in events:
            self.cluster.agenda.at(event.time, self.cluster.happen, event)
        self._last_event = events[-1].time if events else 0.0

    @property
    def jobs_to_come(self) -> int:
        return len(self._jobs_to_come)

    @property
    def last_finish(self) -> float:
        return max([job.finish_time or 0.0 for job in self.cluster.jobs], default=0.0)

    def notes(self) -> list[str]:
        return self.cluster.policy.notes() + self._overcount.notes()

    def begin(self) -> None:
        self.cluster.policy.attach(self.cluster)
        self.cluster.wake_at(0.0)

    def register(self, job: Job, profile: Profile) -> None:
        """Submit a job that is in no workload file."""
        check_profile(profile, f"job {job.name}")
        self.profiles.append(profile)
        self.cluster.submit(job)

    def run(self, until: float | None = None, report: Callable[[int], None] | None = None) -> None:
        """Go on until every job has ended, or exactly to `until`. `report` hears how many jobs have ended."""
        cluster, times = self.cluster, self._times_to_come
        policy, next_time, advance = cluster.policy, cluster.agenda.next_time, cluster.agenda.advance
        limit = math.inf if until is None else until
        began, steps, idle_wakeups = perf_counter(), 0, 0
        while True:
            due = next_time()
            now = due if due < times[-1] else times[-1]
            if cluster.running or self._jobs_to_come:
                idle_wakeups = 0
            elif cluster.waiting or cluster.booting or policy.has_business():
                idle_wakeups += 1
                if until is None or now == math.inf or idle_wakeups > MAX_IDLE_WAKEUPS:
                    self._check_not_stuck(now, idle_wakeups)
            elif until is None:
                break
            if now > limit:
                cluster.now = max(cluster.now, limit)
                break

            cluster.now = now
            if due <= now:
                advance(now)
            while times[-1] <= now:
                times.pop()
                self.profiles.append(self._profiles_to_come.pop())
                cluster.submit(
                    replace(self._jobs_to_come.pop())
                )  # a copy, so that the workload can run again
            policy.decide()

            steps += 1
            if report and not steps % _REPORT_EVERY:
                report(len(cluster.jobs) - len(cluster.waiting) - len(cluster.running))
        self.wall_seconds += perf_counter() - began

    def _check_not_stuck(self, next_time: float, idle_wakeups: int) -> None:
        cluster = self.cluster
        idle_seconds = next_time - max(cluster.last_progress, self._last_event)
        if idle_wakeups <= MAX_IDLE_WAKEUPS and idle_seconds <= MAX_IDLE_SECONDS:
            return
        cause = (
            "nothing more can happen"
            if next_time == math.inf
            else "the scheduler only asks to be woken again"
        )
        stuck = [job.name for job in cluster.waiting]
        if not stuck:
            raise cluster.refusal(f"every job has ended, but the scheduler has not finished and {cause}")
        names = ", ".join(stuck[:10]) + (f" and {len(stuck) - 10:,} more" if len(stuck) > 10 else "")
        raise SchedulingError(
            f"at {cluster.now:.10g} s, {cause}, and these jobs are stuck in the queue: {names}. "
            "The scheduler must start or reject every job."
        )
