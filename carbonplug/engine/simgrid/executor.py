"""The executor that hands SimGrid the steps of jobs, and the ledger the pace that SimGrid gave them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from carbonplug.accounting.ledger import Use
from carbonplug.cluster.agenda import Appointment
from carbonplug.engine.embedded import EmbeddedExecutor, Running
from carbonplug.engine.exactness import require_simgrid
from carbonplug.engine.options import EngineOptions
from carbonplug.engine.overcount import Overcount
from carbonplug.engine.pacing import pace
from carbonplug.engine.simgrid.sharing import TimeShares
from carbonplug.engine.simgrid.tasks import parallel_task
from carbonplug.engine.simgrid.wire import Orders, Start
from carbonplug.errors import InputError
from carbonplug.model.hostset import HostSet
from carbonplug.model.profiles import Delay, Profile, Transfer, UsageTrace
from carbonplug.model.workload import Job

if TYPE_CHECKING:
    from carbonplug.engine.simgrid.process import SimgridProcess


@dataclass(slots=True)
class _Task:
    run: Running
    uses: list[Use]
    """The load when nothing slows the task, which then takes `run.seconds`."""
    rate: float
    """The share of its work that it does each second."""
    since: float
    deadline: Appointment | None = None
    ended: bool = False


class SimgridExecutor(EmbeddedExecutor):
    """Gives SimGrid every computation if the engine is "simgrid", and else only those that need it."""

    same_instant_seconds = 1e-6

    def __init__(self, overcount: Overcount, options: EngineOptions) -> None:
        super().__init__(overcount)
        self._options = options
        self.tasks: dict[int, _Task] = {}
        """What SimGrid is running, by job."""
        self.storage: dict[Job, Mapping[str, int]] = {}
        """The storage hosts that a scheduler chose for a job, by label."""
        self.process: SimgridProcess | None = None
        self._started: dict[int, Start] = {}
        self._cancelled: list[int] = []
        self._changed = HostSet.of()

    def attach(self) -> None:
        cluster = self.cluster
        self._ledger = TimeShares(cluster.ledger) if self._options.compute_sharing else cluster.ledger
        self._unsteady = HostSet.of()
        """The hosts on which the pace of a computation is not known beforehand."""
        for kind, hosts in cluster.platform.members.items():
            if kind.follows_profile or self._options.compute_sharing:
                self._unsteady.add(hosts)
        self._has_pstates = any(len(kind.speeds) > 1 for kind in cluster.platform.types)

    def connect(self, reason: str) -> None:
        """Start SimGrid, unless it runs. `reason` says what needs it."""
        if self.process is None:
            from carbonplug.engine.simgrid.process import SimgridProcess

            require_simgrid(reason, self._options.engine)
            platform, config = self.cluster.platform, self._options.simgrid_config
            self.process = SimgridProcess(platform, config, self.same_instant_seconds)
            self._delegating = True

    def close(self) -> None:
        if self.process:
            self.process.close()

    def run_until(self, limit: float) -> None:
        """Let SimGrid run up to `limit` at most, and put the tasks that end on the agenda."""
        cluster = self.cluster
        if limit <= cluster.now:
            return
        groups = cluster.modes.current.split(self._changed) if self._changed.size else ()
        pstates = [(mode.pstate, list(hosts.ranges())) for mode, hosts in groups if mode.pstate >= 0]
        bound = limit if limit < math.inf else None
        assert self.process is not None
        report = self.process.ask(
            Orders(cluster.now, bound, self._cancelled, pstates, list(self._started.values()))
        )
        self._cancelled, self._started, self._changed = [], {}, HostSet([], 0)
        if report.now is None:
            names = ", ".join(task.run.job.name for task in self.tasks.values())
            raise cluster.refusal(f"these jobs would never end, as their hosts or links stand still: {names}")
        for time, number, rate in report.rates:
            task = self.tasks[number]
            if not math.isclose(rate, task.rate, rel_tol=1e-9):
                self._settle(task, max(time, cluster.now))
                task.rate = rate
                self._load(task)
        now = max(report.now, cluster.now)
        for number in report.ended:
            task = self.tasks[number]
            task.ended = True
            if task.run.appointment is None or task.run.appointment[0] != now:
                self._cancel(task.run.appointment)
                task.run.appointment = cluster.agenda.at(now, self._look_at, task)

    def _delegate(self, run: Running, follows: Profile | None) -> bool:
        if not self._belongs_in_simgrid(run):
            return False
        cluster, job, step = self.cluster, run.job, run.step
        assert job.placement is not None
        work = Delay(0.0) if isinstance(step, Transfer) else step
        run.seconds, uses = pace(work, job, cluster.modes.current, cluster.platform.fastest_speed)
        task = self.tasks.get(job.index)
        if task is None:
            self._started[job.index] = parallel_task(step, job, cluster, self.storage.get(job, {}))
            task = self.tasks[job.index] = _Task(run, uses, run.seconds and 1 / run.seconds, cluster.now)
            if follows:
                self._overcount.next_step(cluster, job, follows, step, uses)
        task.uses = uses
        self._load(task)
        if self._has_pstates:
            self._changed |= job.placement.hosts
        # If SimGrid ends the task within an instant of when it is due, it ends exactly then. So ties between
        # events break as on the embedded engine.
        due = cluster.now + run.seconds * run.left
        if not step.communicates and due < run.deadline:
            run.appointment = cluster.agenda.at(due, self._look_at, task)
        if task.deadline is None and run.deadline < math.inf:
            task.deadline = cluster.agenda.at(run.deadline, self._look_at, task)
        return True

    def _belongs_in_simgrid(self, run: Running) -> bool:
        step, placement = run.step, run.job.placement
        assert placement is not None
        if step.communicates or type(step) is Delay:
            return step.communicates
        unsteady = bool(self._unsteady.size and (placement.hosts & self._unsteady).size)
        if type(step) is UsageTrace:
            if unsteady:
                raise InputError(
                    f'job {run.job.name} has the usage trace "{step.name}", which cannot be replayed with '
                    "compute sharing or on a host with a speed profile. Describe it as a composed profile."
                )
            return False
        # A job that holds some of a host's cores has them to itself, which SimGrid cannot be told.
        return unsteady or (self._options.engine == "simgrid" and not placement.parts)

    def speed_changed(self, hosts: HostSet) -> None:
        for run in list(self._runs.values()):
            if run.job.placement and (run.job.placement.hosts & hosts).size:
                task = self.tasks.get(run.job.index)
                if task is None:
                    self._interrupt(run)
                elif task.ended:
                    continue
                else:
                    self._settle(task, self.cluster.now)
                    self._cancel(run.appointment)
                    run.appointment = None
                self._hold(run)

    def _interrupt(self, run: Running) -> None:
        if task := self.tasks.get(run.job.index):
            self._settle(task, self.cluster.now)
            self._drop(task)
        else:
            super()._interrupt(run)

    def _look_at(self, task: _Task) -> None:
        run = task.run
        if task.ended:
            self._drop(task)
            self._go_on(run)
        elif self.cluster.now >= run.deadline:
            self._drop(task)
            self._end(run)
        else:
            run.appointment = None

    def _drop(self, task: _Task) -> None:
        number = task.run.job.index
        del self.tasks[number]
        self._cancel(task.run.appointment)
        self._cancel(task.deadline)
        if self._started.pop(number, None) is None and not task.ended:
            self._cancelled.append(number)

    def _cancel(self, appointment: Appointment | None) -> None:
        if appointment:
            self.cluster.agenda.cancel(appointment)

    def _settle(self, task: _Task, now: float) -> None:
        task.run.left = max(0.0, task.run.left - task.rate * (now - task.since))
        task.since = now

    def _load(self, task: _Task) -> None:
        scale, uses = task.rate * task.run.seconds, task.uses
        if not math.isclose(scale, 1, rel_tol=1e-9):
            uses = [(hosts, mode, min(1.0, cpu * scale), gpu, share) for hosts, mode, cpu, gpu, share in uses]
        self._ledger.load(task.run.job.index, task.since, uses)
