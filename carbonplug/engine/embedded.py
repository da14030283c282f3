"""The embedded executor. It is exact wherever jobs do not communicate."""

import math
from collections.abc import Generator
from typing import Any, TypeAlias

from msgspec import Struct

from carbonplug.cluster.agenda import Appointment
from carbonplug.cluster.executor import Executor
from carbonplug.engine.overcount import Overcount
from carbonplug.engine.pacing import Pace, pace
from carbonplug.engine.usage_trace import replay
from carbonplug.model.hostset import HostSet
from carbonplug.model.profiles import Composed, Profile, UsageTrace
from carbonplug.model.workload import Job, Placement

Phases: TypeAlias = Generator[Pace, float, int]
"""Yields each pace in turn, is told how long that pace really lasted, and returns the return code."""


class _Run(Struct):
    job: Job
    deadline: float
    phases: Phases
    progress: dict[str, Any]
    since: float = 0.0
    seconds: float = 0.0
    appointment: Appointment = []


class EmbeddedExecutor(Executor):
    def __init__(self, profiles: list[Profile], overcount: Overcount) -> None:
        """`profiles` is indexed by `job.index`, and grows as jobs arrive."""
        self._profiles = profiles
        self._overcount = overcount
        self._runs: dict[Job, _Run] = {}

    def start(self, job: Job) -> None:
        assert job.placement is not None
        cluster = self.cluster
        deadline = cluster.now + job.walltime if job.walltime and job.killed_at_walltime else math.inf
        progress: dict[str, Any] = {}
        phases = self._phases(self._profiles[job.index], job, job.placement, progress)
        run = self._runs[job] = _Run(job, deadline, phases, progress)
        self._hold(run, next(phases))

    def kill(self, job: Job) -> dict[str, Any]:
        run = self._runs.pop(job)
        self.cluster.agenda.cancel(run.appointment)
        self.cluster.ledger.unload(job.index, self.cluster.now)
        run.phases.send(self._elapsed(run))  # brings the progress up to date
        return run.progress

    def speed_changed(self, hosts: HostSet) -> None:
        for job, run in self._runs.items():
            if job.placement and (job.placement.hosts & hosts).size:
                self.cluster.agenda.cancel(run.appointment)
                self._hold(run, run.phases.send(self._elapsed(run)))

    def _elapsed(self, run: _Run) -> float:
        """The time in the present phase, kept short of its end: only its appointment ends a phase."""
        return min(self.cluster.now - run.since, run.seconds * (1 - 1e-11) - 1e-300)

    def _hold(self, run: _Run, phase: Pace) -> None:
        cluster = self.cluster
        run.seconds, uses = phase
        run.since = now = cluster.now
        cluster.ledger.load(run.job.index, now, uses)
        if now + run.seconds < run.deadline:
            run.appointment = cluster.agenda.at(now + run.seconds, self._next_phase, run)
        else:  # as in Batsim, a job that needs exactly its walltime does not make it
            run.appointment = cluster.agenda.at(run.deadline, self._end, run)

    def _next_phase(self, run: _Run) -> None:
        try:
            phase = run.phases.send(run.seconds)
        except StopIteration as stop:
            self._end(run, stop.value)
        else:
            self._overcount.next_step(self.cluster, run.job, phase[1])
            self._hold(run, phase)

    def _end(self, run: _Run, return_code: int = -1) -> None:
        cluster, job = self.cluster, run.job
        del self._runs[job]
        run.appointment = []  # it refers back to the run
        cluster.ledger.unload(job.index, cluster.now)
        cluster.finish(job, return_code)

    def _phases(self, profile: Profile, job: Job, placement: Placement, progress: dict[str, Any]) -> Phases:
        """Every profile yields at least once. `progress` is kept as Batsim reports it for a killed job."""
        modes, logged_speed = self.cluster.modes.current, self.cluster.platform.fastest_speed
        progress["profile_name"] = profile.name
        if isinstance(profile, Composed) and profile.steps and profile.repeat:
            for index in range(profile.repeat * len(profile.steps)):
                progress.update(current_task_index=index, current_task={})
                step = profile.steps[index % len(profile.steps)]
                if return_code := (yield from self._phases(step, job, placement, progress["current_task"])):
                    return return_code
        elif isinstance(profile, UsageTrace) and any(flops for rank in profile.ranks for _, flops in rank):
            progress["current_task_index"] = -1
            yield from replay(profile, job, placement, modes)
        else:
            left = 1.0
            while True:
                progress["progress"] = 1 - left
                seconds, uses = pace(profile, job, placement, modes, logged_speed)
                elapsed = yield seconds * left, uses
                if elapsed >= seconds * left:
                    return profile.return_code
                left -= elapsed / seconds if seconds else 0.0
        return profile.return_code
