"""Makes any policy a pybatsim scheduler, which can drive a real Batsim."""

import math
from collections.abc import Callable
from typing import Any, ClassVar

from batsim.batsim import BatsimScheduler
from procset import ProcSet

from carbonplug.accounting.draws import Cost
from carbonplug.cluster.cluster import Cluster
from carbonplug.cluster.executor import Executor
from carbonplug.cluster.policy import Policy
from carbonplug.cluster.switchboard import Leg, Switch
from carbonplug.errors import InputError
from carbonplug.formats.grid.grids import load_grids
from carbonplug.formats.platform.reader import read_platform
from carbonplug.formats.workloads import parse_job
from carbonplug.model.hostset import HostSet
from carbonplug.model.intensity import Grids, Intensity
from carbonplug.model.modes import OFF
from carbonplug.model.platform import Platform
from carbonplug.model.workload import ExternalEvent, Job
from carbonplug.scheduling.catalogue import make_scheduler
from carbonplug.scheduling.forecast import make_forecaster
from carbonplug.scheduling.pybatsim.announced import announced_platform

_ROUNDING_SECONDS = 1e-5
"""Batsim rounds the times in its messages."""
_RUN_OPTIONS = ("platform", "intensity", "start", "timezone", "repeat_intensity", "forecast", "seed")
_BLIND_TO_SPEEDS = ("fcfs", "easy", "green-window", "traffic-light")


class RemoteExecutor(Executor):
    """Asks Batsim to do what the cluster has decided."""

    def __init__(self, batsim: Any) -> None:
        super().__init__()
        self._batsim = batsim
        self._awaited: list[tuple[Leg, HostSet, Callable[[Leg], None]]] = []

    def start(self, job: Job) -> None:
        assert job.placement is not None
        theirs = self._batsim.jobs[job.name]
        theirs.allocation = ProcSet.from_str(str(job.placement.hosts))
        if job.placement.mapping:
            theirs.mapping = {str(executor): str(host) for executor, host in enumerate(job.placement.mapping)}
        self._batsim.execute_job(theirs)

    def reject(self, job: Job) -> None:
        self._batsim.reject_jobs_by_id([job.name])

    def kill(self, job: Job) -> dict[str, Any]:
        self._batsim.kill_jobs([self._batsim.jobs[job.name]])
        return {}

    def speed_changed(self, hosts: HostSet) -> None:
        """Batsim paces its jobs itself."""

    def cost_so_far(self) -> Cost:
        raise self.cluster.refusal("the policy asked for energy or carbon, which it cannot know under Batsim")

    def switch(self, switch: Switch, arrive: Callable[[Leg], None]) -> None:
        if switch.pstate == OFF:
            raise InputError(
                "Batsim can only switch off hosts that have sleep_pstates. Add them to the platform."
            )
        self._batsim.set_resource_state(switch.hosts, switch.pstate)
        for leg in switch.legs:
            if leg.seconds is None:
                arrive(leg)
            else:
                self._awaited.append((leg, HostSet.of(leg.hosts), arrive))

    def switched(self, hosts: HostSet, pstate: int) -> None:
        for leg, left, _ in self._awaited:
            if leg.switch.pstate == pstate:
                left.remove(left & hosts)
        done = [entry for entry in self._awaited if not entry[1].size]
        self._awaited = [entry for entry in self._awaited if entry[1].size]
        for leg, _, arrive in done:
            arrive(leg)


class PolicyScheduler(BatsimScheduler):  # type: ignore[misc]
    """Set `wrapped_policy` in a subclass, to a scheduler name or a `Policy` class.

    Its options are the policy's own, and `platform`, `intensity`, `start`, `timezone`, `repeat_intensity`,
    `forecast` and `seed` as for a run. Under `carbonplug batsim` they default to those of the simulation.
    """

    wrapped_policy: ClassVar[str | type[Policy]]
    needs_platform: ClassVar[bool] = True
    """Whether the policy reads speeds, cores or pstates, which Batsim does not tell."""

    def onSimulationBegins(self) -> None:
        self._executor = RemoteExecutor(self.bs)
        self._jobs: dict[str, Job] = {}
        self._alarms: set[float] = set()
        self._horizon = 0.0
        self.cluster = self.make_cluster(self._executor)
        self.cluster.policy.attach(self.cluster)

    def make_cluster(self, executor: Executor) -> Cluster:
        told = self.bs.batconf.get("carbonplug", {})
        run = dict.fromkeys(_RUN_OPTIONS) | told.get("options", {}) | self.options
        own = {name: value for name, value in self.options.items() if name not in _RUN_OPTIONS}
        platform = self._platform(run["platform"], told)
        if run["intensity"] is None and all(kind.intensity is None for kind in platform.types):
            self.logger.warning(
                'No host has an intensity, so no job is held for it. Give the option "intensity".'
            )
            grids = Grids.uniform(Intensity.constant(0), len(platform))
        else:
            calendar = {"start": run["start"], "timezone": run["timezone"]}
            grids = load_grids(
                platform, [], run["intensity"], **calendar, repeat=bool(run["repeat_intensity"])
            )
        policy = make_scheduler(self.wrapped_policy, own).decider
        forecast = make_forecaster(run["forecast"] or "history", platform, grids, run["seed"] or 0)
        return Cluster(platform, grids, policy, executor, forecast, run["seed"] or 0)

    def _platform(self, path: str | None, told: dict[str, Any]) -> Platform:
        resources = self.bs.machines["compute"]
        if path is None:
            if not told and self.needs_platform and self.wrapped_policy not in _BLIND_TO_SPEEDS:
                raise InputError(
                    f"{type(self).__name__} needs the speeds and pstates of the hosts, which Batsim does not "
                    """tell. Give it the platform file too: -o '{"platform": "platform.xml"}'."""
                )
            return announced_platform(resources, told)
        platform = read_platform(path)
        if platform.names != [resource["name"] for resource in resources]:
            raise InputError(f"{path}: its compute hosts are not Batsim's. Give the same platform.")
        return platform

    def make_job(self, theirs: Any) -> Job:
        return parse_job(theirs.json_dict, theirs.workload, f"workload {theirs.workload}")

    @property
    def out_of_jobs(self) -> bool:
        return bool(self.bs.no_more_static_jobs and not (self.cluster.waiting or self.cluster.running))

    def go_on_until(self, time: float) -> None:
        """Have Batsim go on waking the policy up to that time, although every job has ended."""
        self._horizon = time
        self._set_alarm()

    def onBeforeEvents(self) -> None:
        if self.bs.running_simulation:
            self.cluster.now = self.bs.time()

    def onJobSubmission(self, job: Any) -> None:
        self._jobs[job.id] = self.make_job(job)
        self.cluster.submit(self._jobs[job.id])

    def onJobCompletion(self, job: Any) -> None:
        if (ours := self._jobs.pop(job.id)) in self.cluster.running:
            self.cluster.finish(ours, job.return_code)

    def onMachinePStateChanged(self, nodeid: tuple[int, int], pstate: str) -> None:
        self._executor.switched(HostSet.span(nodeid[0], nodeid[1] + 1), int(pstate))

    def onNotifyEventMachineUnavailable(self, machines: Any) -> None:
        self.cluster.happen(
            ExternalEvent(self.bs.time(), "machine_unavailable", HostSet.parse(str(machines)))
        )

    def onNotifyEventMachineAvailable(self, machines: Any) -> None:
        self.cluster.happen(ExternalEvent(self.bs.time(), "machine_available", HostSet.parse(str(machines))))

    def onNotifyGenericEvent(self, event_data: dict[str, Any]) -> None:
        self.cluster.happen(ExternalEvent(self.bs.time(), event_data["type"], None, event_data))

    def onRequestedCall(self) -> None:
        """All that is due is done in `onNoMoreEvents`."""

    def onJobsKilled(self, jobs: list[Any]) -> None:
        """The cluster ended them when it asked for the kill."""

    def onNoMoreEvents(self) -> None:
        cluster = self.cluster
        if not self.bs.running_simulation:
            cluster.policy.end()
            return
        due = -math.inf
        while due <= cluster.now + _ROUNDING_SECONDS:
            cluster.agenda.advance(cluster.now + _ROUNDING_SECONDS)
            cluster.policy.decide()
            due = cluster.agenda.next_time()
        self._alarms = {alarm for alarm in self._alarms if alarm > cluster.now + _ROUNDING_SECONDS}
        self._set_alarm()

    def _set_alarm(self) -> None:
        due = self.cluster.agenda.next_time()
        if (due <= self._horizon or not self.out_of_jobs) and due < min(self._alarms, default=math.inf):
            self._alarms.add(due)
            self.bs.wake_me_up_at(due)
