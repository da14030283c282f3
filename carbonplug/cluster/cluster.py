"""The life cycle of jobs."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from carbonplug.accounting.ledger import Ledger
from carbonplug.accounting.tracer import Mark, Tracer
from carbonplug.cluster.agenda import Agenda
from carbonplug.cluster.allocation import objection
from carbonplug.cluster.estimates import Estimates
from carbonplug.cluster.executor import Executor
from carbonplug.cluster.policy import Policy
from carbonplug.cluster.pool import Pool
from carbonplug.cluster.resizer import Resizer
from carbonplug.cluster.switchboard import Switchboard
from carbonplug.errors import SchedulingError
from carbonplug.model.hostset import HostSet
from carbonplug.model.intensity import Grids, Intensity
from carbonplug.model.modes import Modes
from carbonplug.model.platform import Platform
from carbonplug.model.units import Floats
from carbonplug.model.workload import ExternalEvent, Job, JobState, Placement

Forecaster: TypeAlias = Callable[[Intensity, float], Intensity | None]
"""What is expected of a series, as seen at a time. None while nothing can be said."""

# Looking a member up in an enum is slow enough to show in the time of a whole run.
_RUNNING, _FAILED, _JOB_START, _JOB_END = JobState.RUNNING, JobState.FAILED, Mark.JOB_START, Mark.JOB_END
_STATES = {0: JobState.COMPLETED, -1: JobState.TIMED_OUT, -2: JobState.KILLED}


class Cluster:
    """What a policy sees and decides. The same object serves every engine."""

    def __init__(
        self,
        platform: Platform,
        grids: Grids,
        policy: Policy,
        executor: Executor,
        forecaster: Forecaster,
        seed: int = 0,
        signal: Grids | None = None,
    ) -> None:
        """Carbon is accounted by `grids`. Policies see `signal`, which by default is the same."""
        signal = signal or grids
        self.platform = platform
        self.now = 0.0
        self.start_date = grids.start
        """The date of second 0, if the run has one."""
        self.jobs: list[Job] = []
        """Every job submitted so far."""
        self.waiting: dict[Job, None] = {}
        """In order of submission."""
        self.running: dict[Job, None] = {}
        self.random = random.Random(seed)
        self.zones = signal.members
        """The hosts that share each series of intensity."""
        self.pool = Pool(platform, signal.members)
        self.modes = Modes(platform, grids)
        self.agenda = Agenda()
        self.ledger = Ledger(self.modes, grids)
        self.tracer = Tracer(self.modes)
        self.mark: Callable[[float, Mark], None] = self.tracer.mark
        self.switchboard = Switchboard(self)
        self.policy, self.executor = policy, executor
        executor.cluster = self
        self.resizer = Resizer(executor)
        self.booting: dict[Job, HostSet] = {}
        """Jobs that have their hosts, and wait for some of them to boot."""
        self._awaited: dict[int, list[Job]] = {}
        """Each of those jobs, under one host that it waits for."""
        self.last_finish = 0.0
        self.last_progress = 0.0
        """When a job last arrived or ended."""
        self._grids, self._forecaster = signal, forecaster
        self._estimates = Estimates()
        self._jobs_on_shared: defaultdict[int, int] = defaultdict(int)

    # What a policy can ask.

    @property
    def idle_hosts(self) -> HostSet:
        """The hosts that are on, available and empty."""
        return HostSet.of(self.pool.idle)

    def fits(self, job: Job) -> bool:
        """Whether `start(job)` would find room."""
        return self.pool.find(self.pool.demands[job.request]) is not None

    def intensity(self, host: int = 0) -> float:
        """The intensity of a host's grid now, in g/kWh."""
        return float(self._grids.of(self._known(host)).at(np.array([self.now]))[0])

    def trailing_intensity(self, seconds: float, host: int = 0) -> float | None:
        """Its mean over so many seconds before now, or over all the known past. None without a past."""
        series = self._grids.of(self._known(host))
        since = self.now - seconds if series.repeats else max(self.now - seconds, float(series.times[0]))
        return float(series.mean(np.array([since]), np.array([self.now]))[0]) if since < self.now else None

    def forecast(self, host: int = 0) -> Intensity | None:
        """The expected intensity of a host's grid, or None while there is nothing to go by."""
        return self.forecaster(host)(self.now)

    def forecaster(self, host: int) -> Callable[[float], Intensity | None]:
        """The same as a function of `now`, which is quicker for a policy that asks for every job."""
        return partial(self._forecaster, self._grids.of(self._known(host)))

    def energy_joules(self, hosts: Iterable[int] | None = None) -> float:
        """The energy that these hosts, or all, have used so far."""
        return self._total(self.executor.cost_so_far().joules, hosts)

    def carbon_grams(self, hosts: Iterable[int] | None = None) -> float:
        """The carbon that these hosts, or all, have emitted so far."""
        return self._total(self.executor.cost_so_far().grams, hosts)

    # What a policy can decide.

    def start(
        self,
        job: Job,
        hosts: Iterable[int] | None = None,
        mapping: Sequence[int] = (),
        any_size: bool = False,
    ) -> None:
        """Start a job on the given idle hosts, or where there is room, booting hosts if need be.

        `mapping` gives each executor's position in `hosts`. `any_size` is for jobs that divide their work.
        """
        self._check_waiting(job, "start")
        if hosts is None:
            placement = self.pool.find(self.pool.demands[job.request])
            if placement is None:
                raise self.refusal(
                    f"job {job.name} cannot start: there is no room. Ask cluster.fits(job) first"
                )
        else:
            chosen = HostSet.of(hosts)
            if reason := objection(self, job, chosen, mapping, any_size):
                raise self.refusal(f"job {job.name} cannot start: {reason}")
            placement = Placement(chosen, chosen, (), tuple(mapping))
        self.launch(job, placement)

    def launch(self, job: Job, placement: Placement) -> float:
        """Start a job where `pool.find` has just found room. Returns the longest that it waits for a boot."""
        del self.waiting[job]
        job.placement = placement
        if down := self.pool.take(placement):
            self.booting[job] = down
            self._awaited.setdefault(down.bounds[-1] - 1, []).append(job)
            return self.switchboard.wake(down)
        self._run(job, placement)
        return 0.0

    def reject(self, job: Job) -> None:
        self._check_waiting(job, "be rejected")
        del self.waiting[job]
        job.state = JobState.REJECTED
        self.executor.reject(job)

    def kill(self, job: Job) -> dict[str, Any]:
        """Stop a running job. Returns its progress as Batsim reports it."""
        if job not in self.running:
            raise self.refusal(f"job {job.name} cannot be killed: it is not running")
        progress = self.executor.kill(job)
        self.finish(job, -2)
        return progress

    def set_pstate(self, hosts: Iterable[int], pstate: int) -> None:
        """Change the speed of hosts, put idle ones to sleep, or boot them."""
        chosen = HostSet.of(hosts)
        if not self.modes.everything.covers(chosen):
            unknown = (chosen - self.modes.everything).bounds[0]
            raise self.refusal(f"host {unknown} is unknown, so it cannot go to pstate {pstate}")
        if chosen.size:
            self.switchboard.request(chosen, pstate)

    def wake_at(self, time: float) -> None:
        """Have the policy's `decide` called at that time."""
        if not self.now <= time < math.inf:
            raise self.refusal(f"the scheduler asked to be woken at {time} s, which is not a time to come")
        self.agenda.at(time, id, None)

    # What an engine reports.

    def submit(self, job: Job) -> None:
        job.index = len(self.jobs)
        job.estimate = job.walltime or self._estimates.guess(job)
        self.jobs.append(job)
        self.waiting[job] = None
        self.last_progress = self.now
        if self.pool.demands[job.request].possible or self.policy.sees_oversized_jobs:
            self.policy.submitted(job)
        else:
            self.reject(job)

    def finish(self, job: Job, return_code: int) -> None:
        """End a running job. As in Batsim, -1 means that it reached its walltime, and -2 a kill."""
        placement, now = job.placement, self.now
        assert placement is not None
        del self.running[job]
        job.finish_time = self.last_progress = self.last_finish = now
        job.return_code = return_code
        job.state = _STATES.get(return_code, _FAILED)
        self.pool.give(placement)
        self.tracer.computing -= self._vacate(placement) if placement.parts else placement.whole.size
        self.mark(now, _JOB_END)
        resizer = self.resizer
        if resizer.doomed and job in resizer.doomed and return_code >= 0:
            self._resubmit(job)
            return
        self._estimates.finished.append(job)
        self.policy.finished(job)
        if resizer.asked:
            resizer.asked.pop(job, None)

    def happen(self, event: ExternalEvent) -> None:
        if event.hosts is not None:
            self.pool.set_available(event.hosts, event.type == "machine_available")
            self.tracer.availability_changes.append((self.now, event.hosts))
            self.mark = self._mark_available if self.pool.unavailable.size else self.tracer.mark
            self.tracer.count_absent(self.pool.unavailable)
            self.mark(self.now, Mark.AVAILABILITY)
        self.policy.happened(event)

    def start_booted(self, hosts: HostSet) -> None:
        """Hosts have come on. Start the jobs that waited for nothing else."""
        awaited = self._awaited
        few, many = (hosts, awaited) if hosts.size < len(awaited) else (awaited, hosts)
        for host in [host for host in few if host in many]:
            for job in awaited.pop(host):
                if self.pool.down.meets(self.booting[job]):
                    down = self.booting[job] & self.pool.down
                    awaited.setdefault(down.bounds[-1] - 1, []).append(job)
                elif job.placement:
                    del self.booting[job]
                    self._run(job, job.placement)

    def refusal(self, message: str) -> SchedulingError:
        return SchedulingError(f"at {self.now:.10g} s, {message}.")

    def _known(self, host: int) -> int:
        if not 0 <= host < len(self.platform.names):
            raise self.refusal(f"host {host} is unknown: hosts are numbered 0 to {len(self.platform) - 1}")
        return host

    def _total(self, by_host: Floats, hosts: Iterable[int] | None) -> float:
        return float((by_host if hosts is None else by_host[list(map(self._known, hosts))]).sum())

    def _run(self, job: Job, placement: Placement) -> None:
        job.state = _RUNNING
        job.start_time = self.now
        self.running[job] = None
        self.tracer.computing += self._occupy(placement) if placement.parts else placement.whole.size
        self.mark(self.now, _JOB_START)
        self.executor.start(job)

    def _resubmit(self, job: Job) -> None:
        """A log does not say when a job's use peaked, so one that outgrows its request fails at its very end.

        It stays one job: its wait runs on to its next start, and both runs' energy is attributed to it.
        """
        job.state = JobState.FAILED
        self.policy.finished(job)
        self.resizer.outgrown(job, self.now - (job.start_time or 0.0))
        job.state, job.return_code = JobState.SUBMITTED, 0
        job.placement = job.start_time = job.finish_time = None
        job.max_wait = 0.0  # a carbon-aware policy has had its chance to hold it
        self.waiting[job] = None
        self.policy.submitted(job)

    def _occupy(self, placement: Placement) -> int:
        """How many hosts begin to compute."""
        jobs, begun = self._jobs_on_shared, placement.whole.size
        for host, _ in placement.parts:
            jobs[host] += 1
            begun += jobs[host] == 1
        return begun

    def _vacate(self, placement: Placement) -> int:
        """How many hosts cease to compute."""
        jobs, ceased = self._jobs_on_shared, placement.whole.size
        for host, _ in placement.parts:
            jobs[host] -= 1
            ceased += jobs[host] == 0
        return ceased

    def _mark_available(self, now: float, kind: Mark) -> None:
        """As in Batsim, an unavailable host does not count as computing."""
        placements = (job.placement for job in self.running if job.placement)
        busy = HostSet.of_ranges(span for placement in placements for span in placement.hosts.ranges())
        absent = (busy & self.pool.unavailable).size
        self.tracer.computing -= absent
        self.tracer.mark(now, kind)
        self.tracer.computing += absent

    def _check_waiting(self, job: Job, action: str) -> None:
        if job not in self.waiting:
            raise self.refusal(f"job {job.name} cannot {action}: it is not waiting, but {job.state}")
