"""The embedded executor. It is exact wherever jobs do not communicate."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from msgspec import Struct

from carbonplug.accounting.ledger import Use
from carbonplug.cluster.agenda import Appointment
from carbonplug.cluster.executor import Executor
from carbonplug.engine.dependencies import run_on
from carbonplug.engine.overcount import Overcount
from carbonplug.engine.pacing import pace
from carbonplug.engine.steps import steps
from carbonplug.engine.usage_trace import Replay
from carbonplug.model.hostset import HostSet
from carbonplug.model.profiles import Composed, Delay, Measured, Profile, UsageTrace
from carbonplug.model.workload import Job


class Running(Struct, gc=False):
    """A running job. Its load is steady from `since` for `seconds`, unless its hosts change speed."""

    job: Job
    step: Profile
    deadline: float
    left: float = 1.0
    """The share of the step that was still to do at `since`."""
    since: float = 0.0
    seconds: float = 0.0
    appointment: Appointment | None = None
    replay: Replay | None = None
    later_steps: Iterator[tuple[Profile, dict[str, Any]]] | None = None
    progress: dict[str, Any] | None = None
    step_progress: dict[str, Any] | None = None


class Books(Protocol):
    """The ledger, or what stands before it."""

    def load(self, job: int, now: float, uses: Sequence[Use]) -> None: ...

    def unload(self, job: int, now: float) -> None: ...


class EmbeddedExecutor(Executor):
    def __init__(self, overcount: Overcount) -> None:
        super().__init__()
        self._overcount = overcount
        self._delegating = False
        self._runs: dict[Job, Running] = {}
        self.on_reject: Callable[[Job], object] = id

    def attach(self) -> None:
        """Call once the cluster is set."""
        self._ledger: Books = self.cluster.ledger

    def start(self, job: Job) -> None:
        deadline = self.cluster.now + job.walltime if job.walltime and job.killed_at_walltime else math.inf
        run = self._runs[job] = Running(job, self.profiles[job.index], deadline)
        if type(run.step) is Composed:
            run.progress = {}
            run.later_steps = steps(run.step, run.progress)
            run.step, run.step_progress = next(run.later_steps)
        elif type(run.step) is Measured:
            run.step = run_on(run.step, job, self.cluster.platform)
        self._hold(run)

    def reject(self, job: Job) -> None:
        self.on_reject(job)

    def kill(self, job: Job) -> dict[str, Any]:
        run = self._runs.pop(job)
        self._interrupt(run)
        self._ledger.unload(job.index, self.cluster.now)
        own: dict[str, Any] = (
            {"profile_name": run.step.name} if run.step_progress is None else run.step_progress
        )
        own.update({"current_task_index": -1} if run.replay else {"progress": 1 - run.left})
        return run.progress or own

    def speed_changed(self, hosts: HostSet) -> None:
        for job, run in self._runs.items():
            if job.placement and (job.placement.hosts & hosts).size:
                self._interrupt(run)
                self._hold(run)

    def _hold(self, run: Running, follows: Profile | None = None) -> None:
        """Load the job's hosts for what is left of its step, as fast as they are now.

        `follows` is the step that the job has just ended, if any.
        """
        if self._delegating and self._delegate(run, follows):
            return
        cluster, job, step = self.cluster, run.job, run.step
        if type(step) is UsageTrace:
            run.replay = run.replay or Replay(step, job, cluster.modes.current)
            seconds, uses = run.replay.pace()
        else:
            seconds, uses = pace(step, job, cluster.modes.current, cluster.platform.fastest_speed)
        if follows:
            self._overcount.next_step(cluster, job, follows, step, uses)
        run.since = now = cluster.now
        run.seconds = seconds = seconds * run.left
        self._ledger.load(job.index, now, uses)
        # As in Batsim, a computation that needs exactly the walltime makes it, and a delay does not.
        if now + seconds < run.deadline or (now + seconds == run.deadline and type(step) is not Delay):
            run.appointment = cluster.agenda.at(now + seconds, self._go_on, run)
        else:
            run.appointment = cluster.agenda.at(run.deadline, self._end, run)

    def _delegate(self, run: Running, follows: Profile | None) -> bool:
        """Whether something else has taken the step on. It is asked only while `_delegating`."""
        return False

    def _interrupt(self, run: Running) -> None:
        assert run.appointment is not None
        self.cluster.agenda.cancel(run.appointment)
        run.appointment = None
        elapsed = min(self.cluster.now - run.since, run.seconds)
        if run.replay:
            run.replay.advance(elapsed)
        elif elapsed:
            run.left *= 1 - elapsed / run.seconds

    def _go_on(self, run: Running) -> None:
        ended = run.step
        if run.replay and run.replay.advance(run.seconds):
            self._hold(run, ended)
        elif run.later_steps and not run.step.return_code and (following := next(run.later_steps, None)):
            run.step, run.step_progress = following
            run.left, run.replay = 1.0, None
            self._hold(run, ended)
        else:
            self._end(run, run.step.return_code)

    def _end(self, run: Running, return_code: int = -1) -> None:
        cluster, job = self.cluster, run.job
        del self._runs[job]
        run.appointment = None  # it refers back to the run
        self._ledger.unload(job.index, cluster.now)
        cluster.finish(job, return_code)
