"""The event loop."""

import math
from collections.abc import Callable, Sequence
from operator import attrgetter
from time import perf_counter

from msgspec.structs import replace

from carbonplug.cluster.cluster import Cluster, Forecaster
from carbonplug.cluster.policy import Policy, notes_of
from carbonplug.engine.dependencies import Dependencies
from carbonplug.engine.exactness import check_runnable, need_for_simgrid
from carbonplug.engine.failure import on_failure
from carbonplug.engine.options import EngineOptions
from carbonplug.engine.overcount import Overcount, SampledLedger
from carbonplug.engine.simgrid.executor import SimgridExecutor
from carbonplug.errors import SchedulingError
from carbonplug.model.intensity import Grids
from carbonplug.model.platform import HostType, Platform
from carbonplug.model.profiles import Profile
from carbonplug.model.units import DAY
from carbonplug.model.workload import ExternalEvent, Job, Workload

MAX_IDLE_WAKEUPS = 200_000
MAX_IDLE_SECONDS = 366 * DAY
"""A scheduler that wakes this often, or for this long, with no job running or to come, is stuck."""
_REPORT_EVERY = 2048
_COARSE_SECONDS = 1e-4


def resting_watts(kind: HostType, pstate: int) -> float:
    """SimGrid takes a speed of 0 for full load."""
    return kind.wattages[pstate].idle if kind.speeds[pstate] else kind.wattages[pstate].all_cores


def storage_watts(platform: Platform) -> float:
    """Storage hosts never compute, so their draw is steady."""
    return sum(resting_watts(kind, kind.pstate) for _, kind in platform.storage if kind.wattages)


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
        options: EngineOptions | None = None,
        signal: Grids | None = None,
        make_executor: Callable[[Overcount, EngineOptions], SimgridExecutor] = SimgridExecutor,
    ) -> None:
        options = options or EngineOptions()
        need = need_for_simgrid(platform, workloads, options)
        self.platform, self.workloads, self.grids, self.events = platform, workloads, grids, events
        self._overcount = Overcount(options.batsim_overcount)
        self.executor = executor = make_executor(self._overcount, options)
        self.profiles = executor.profiles
        self._dependencies = None
        if any(workload.is_workflow for workload in workloads):
            policy = self._dependencies = Dependencies(policy, platform, workloads, self.register)
            self.workloads, workloads, executor.on_reject = policy.workloads, policy.roots, policy.ended
        self.cluster = Cluster(platform, grids, policy, executor, forecaster, seed, signal)
        if options.batsim_overcount:
            self.cluster.ledger = SampledLedger(self.cluster.modes, grids)
        executor.attach()
        if need:
            executor.connect(need)
        self._standstill = (0.0, 0), 0
        """The time and the number of ended jobs, and for how many steps they have not changed."""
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
        return len(self._jobs_to_come) + (self._dependencies.held if self._dependencies else 0)

    @property
    def last_finish(self) -> float:
        return self.cluster.last_finish

    def notes(self) -> list[str]:
        notes = notes_of(self.cluster.policy) + self._overcount.notes()
        if watts := storage_watts(self.platform):
            notes.append(
                f"Storage hosts draw a steady {watts:,g} W, which Batsim counts and these totals do not."
            )
        if (grain := math.ulp(self.cluster.now)) > _COARSE_SECONDS:
            notes.append(
                f"The run reaches {self.cluster.now:.3g} s, where times are multiples of {grain:.3g} s. "
                "The durations and the energy of late jobs are rounded accordingly."
            )
        return notes

    def begin(self) -> None:
        with on_failure(self.executor.close):
            self.cluster.policy.attach(self.cluster)
        self.cluster.wake_at(0.0)

    def end(self) -> None:
        self.executor.close()
        self.cluster.policy.end()

    def register(self, job: Job, profile: Profile) -> None:
        """Submit a job that is in no workload file, or a task that has become ready."""
        check_runnable(profile, f"job {job.name}")
        if profile.communicates:
            self.executor.connect(f'job {job.name}: profile "{profile.name}" communicates or moves data')
        self.profiles.append(profile)
        self.cluster.submit(job)

    def run(self, until: float | None = None, report: Callable[[int], None] | None = None) -> None:
        """Go on until every job has ended, or exactly to `until`. `report` hears how many jobs have ended."""
        with on_failure(self.executor.close):
            self._run(until, report)

    def _run(self, until: float | None, report: Callable[[int], None] | None) -> None:
        cluster, times = self.cluster, self._times_to_come
        policy, upcoming, advance = cluster.policy, cluster.agenda.upcoming, cluster.agenda.advance
        limit = math.inf if until is None else until
        began, steps, idle_wakeups = perf_counter(), 0, 0
        in_simgrid, running, jobs = self.executor.tasks, cluster.running, self._jobs_to_come
        decide, submit, arrival = policy.decide, cluster.submit, times[-1]
        while True:
            if in_simgrid:
                self.executor.run_until(min(upcoming[0][0], arrival, limit))
            due = upcoming[0][0]
            now = due if due < arrival else arrival
            if jobs or running:
                idle_wakeups = 0
            elif cluster.waiting or cluster.booting or policy.has_business():
                idle_wakeups += 1
                is_for_ever = now == math.inf and not cluster.pool.unavailable.size
                if until is None or is_for_ever or idle_wakeups > MAX_IDLE_WAKEUPS:
                    self._check_not_stuck(now, idle_wakeups)
            elif until is None:
                break
            if now > limit:
                cluster.now = max(cluster.now, limit)
                break

            cluster.now = now
            if due <= now:
                advance(now)
            while arrival <= now:
                times.pop()
                arrival = times[-1]
                self.profiles.append(self._profiles_to_come.pop())
                submit(replace(jobs.pop()))  # a copy: the workload may run again
            decide()

            steps += 1
            if not steps % _REPORT_EVERY:
                self._look_up(report)
        self.wall_seconds += perf_counter() - began

    def _look_up(self, report: Callable[[int], None] | None) -> None:
        """Report progress, and check that there is some."""
        cluster = self.cluster
        ended = len(cluster.jobs) - len(cluster.waiting) - len(cluster.running)
        moment, steps = self._standstill
        self._standstill = (
            (cluster.now, ended),
            steps + _REPORT_EVERY if moment == (cluster.now, ended) else 0,
        )
        if steps > MAX_IDLE_WAKEUPS:
            raise cluster.refusal("the scheduler keeps asking to be woken at once, so time stands still")
        if report:
            report(ended)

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
            raise cluster.refusal(
                f"every job has ended, but the scheduler has not finished and {cause}. "
                "Stop its timers, end its registration of jobs, or give --until"
            )
        names = ", ".join(stuck[:10]) + (f" and {len(stuck) - 10:,} more" if len(stuck) > 10 else "")
        mend = "The scheduler must start or reject every job."
        if (away := cluster.pool.unavailable).size:
            mend = f"The events leave hosts {away} unavailable. Bring them back, or give --until."
        raise SchedulingError(
            f"at {cluster.now:.10g} s, {cause}, and these jobs are stuck in the queue: {names}. {mend}"
        )
