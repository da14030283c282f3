"""Does again what Batsim did, at the times that it recorded, so that the ledger sees the load of each job."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from carbonplug.cluster.policy import Policy
from carbonplug.cluster.switchboard import Leg, Switch
from carbonplug.engine.embedded import Running
from carbonplug.engine.execution import Execution, divides_its_work
from carbonplug.engine.pacing import stakes
from carbonplug.engine.simgrid.executor import SimgridExecutor
from carbonplug.engine.simulation import Simulation
from carbonplug.formats.batsim.outputs import BatsimOutputs, RecordedSwitch
from carbonplug.model.hostset import HostSet
from carbonplug.model.power import Load
from carbonplug.model.profiles import Delay, Homogeneous, Profile
from carbonplug.model.workload import Job

ROUNDING_SECONDS = 2e-5
"""Batsim writes microseconds, and gives a job of no length ten of them."""
_BARELY = 1e-12
_IDLING = Delay(math.inf)


class Metered(Profile, frozen=True):
    """A job that only Batsim can run, of which all that is known is how long it took and what it used."""

    seconds: float
    joules: float


class HostsAreShared(Exception):
    """The recorded run had compute sharing."""


@dataclass
class Remarks:
    """What a run's summary is to say of the scheduler and of the accounts."""

    notes: list[str] = field(default_factory=list)
    figures: dict[str, float] = field(default_factory=dict)


class ReplayExecutor(SimgridExecutor):
    """A job keeps its hosts until the replay ends it. A switch is over at the latest when Batsim says."""

    same_instant_seconds = ROUNDING_SECONDS
    switch_ends = math.inf

    def switch(self, switch: Switch, arrive: Callable[[Leg], None]) -> None:
        for leg in switch.legs:
            if leg.seconds is None:
                arrive(leg)
            else:
                self.cluster.agenda.at(min(self.cluster.now + leg.seconds, self.switch_ends), arrive, leg)

    def _end(self, run: Running, return_code: int = -1) -> None:
        ended, run.step = run.step, _IDLING
        run.deadline, run.left, run.later_steps, run.replay = math.inf, 1.0, None, None
        self._hold(run, ended)

    def _hold(self, run: Running, follows: Profile | None = None) -> None:
        if not isinstance(run.step, Metered):
            super()._hold(run, follows)
            return
        # A steady load that uses the job's energy. Below epsilon, the least load for a part of the time.
        cluster, held = self.cluster, stakes(run.job, self.cluster.modes.current)
        idle, least, most = (
            sum(
                hosts.size * float(mode.type.power(mode.pstate).watts(Load.of(load))[0])
                for hosts, mode, _ in held
            )
            for load in (0.0, _BARELY, 1.0)
        )
        watts = run.step.joules / run.step.seconds if run.step.seconds else idle
        load = min(1.0, (watts - least) / (most - least)) if least < watts and least < most else _BARELY
        busy = max(0.0, (watts - idle) / (least - idle)) if watts < least and idle < least else 1.0
        run.since, run.seconds = cluster.now, run.step.seconds * busy * run.left
        uses = [(hosts, mode, load, 0.0, share) for hosts, mode, share in held]
        self._ledger.load(run.job.index, cluster.now, uses)
        run.appointment = cluster.agenda.at(cluster.now + run.seconds, self._end, run)


class Replay(Policy):
    sees_oversized_jobs = True
    simulation: Simulation

    def __init__(
        self, outputs: BatsimOutputs, executions: Mapping[str, Execution], sharing: bool, remarks: Remarks
    ) -> None:
        """`executions` has what Batsim's files do not record, for the jobs of which it is known."""
        self._recorded, self._executions, self._sharing = outputs.jobs, executions, sharing
        self._remarks = remarks
        self._switches = outputs.switches
        self._due: list[Job | RecordedSwitch] = []

    def begin(self) -> None:
        self._switches_to_come = len(self._switches)
        for switch in self._switches:
            self.cluster.agenda.at(switch.start, self._due.append, switch)

    def submitted(self, job: Job) -> None:
        recorded = self._recorded[job.name]
        job.metadata = recorded.metadata
        if recorded.return_code is None:
            self.cluster.reject(job)
        else:
            self.cluster.agenda.at(max(recorded.start, self.cluster.now), self._due.append, job)

    def decide(self) -> None:
        jobs = [job for job in self._due if isinstance(job, Job)]
        for switch in self._due:
            if isinstance(switch, RecordedSwitch):
                self._switch(switch)
        self._due.clear()
        for job in sorted(jobs, key=lambda job: self._recorded[job.name].finish):
            self._start(job)

    def has_business(self) -> bool:
        return bool(self._switches_to_come or self.cluster.switchboard.under_way)

    def notes(self) -> list[str]:
        return self._remarks.notes

    def figures(self) -> dict[str, float]:
        return self._remarks.figures

    def _switch(self, switch: RecordedSwitch) -> None:
        assert isinstance(self.cluster.executor, ReplayExecutor)
        self._switches_to_come -= 1
        self._clear(switch.hosts)
        self.cluster.executor.switch_ends = switch.end
        self.cluster.set_pstate(switch.hosts, switch.pstate)

    def _start(self, job: Job) -> None:
        recorded, cluster = self._recorded[job.name], self.cluster
        if self._clear(recorded.hosts) and not self._sharing:
            raise HostsAreShared
        execution = self._executions.get(job.name) or Execution(recorded.hosts, self._likely_mapping(job))
        execution.start(job, self.simulation, self._sharing)
        instant = recorded.finish - recorded.start < ROUNDING_SECONDS
        cluster.agenda.at(cluster.now if instant else recorded.finish, self._finish, job)

    def _likely_mapping(self, job: Job) -> list[int]:
        """Batsim's files do not say where executors ran. If they were not spread evenly, the check fails."""
        recorded, profile = self._recorded[job.name], self.simulation.profiles[job.index]
        hosts, executors = recorded.hosts, job.request.count
        if divides_its_work(profile):
            executors = hosts.size
            seconds = recorded.finish - recorded.start
            if isinstance(profile, Homogeneous) and seconds and self.cluster.modes.everything.covers(hosts):
                modes = [mode for mode, _ in self.cluster.modes.current.split(hosts)]
                needed = profile.flops / seconds / (min(mode.speed for mode in modes) or math.inf)
                room = hosts.size * max(mode.type.cores for mode in modes)
                if hosts.size < round(needed) <= room and math.isclose(needed, round(needed), rel_tol=1e-4):
                    executors = round(needed)
        return [executor % hosts.size for executor in range(executors)] if executors != hosts.size else []

    def _clear(self, hosts: HostSet) -> bool:
        """End the jobs on these hosts that only rounding keeps running. Returns whether any others remain."""
        cluster = self.cluster
        if cluster.pool.idle.covers(hosts):
            return False
        there = [job for job in cluster.running if job.placement and (job.placement.hosts & hosts).size]
        ending = [job for job in there if self._recorded[job.name].finish < cluster.now + ROUNDING_SECONDS]
        for job in ending:
            self._finish(job)
        return len(ending) < len(there)

    def _finish(self, job: Job) -> None:
        if job in self.cluster.running:
            self.cluster.executor.kill(job)
            self.cluster.finish(job, self._recorded[job.name].return_code or 0)
