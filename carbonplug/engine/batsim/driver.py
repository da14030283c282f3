"""The `batsim` engine: the real Batsim runs the jobs, and its outputs are then accounted for."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from carbonplug.cluster.cluster import Cluster
from carbonplug.cluster.executor import Executor
from carbonplug.cluster.policy import Policy, notes_of
from carbonplug.engine.batsim.audit import Audit
from carbonplug.engine.batsim.binary import BatsimProcess
from carbonplug.engine.batsim.workloads import for_batsim
from carbonplug.engine.execution import Execution
from carbonplug.engine.failure import on_failure
from carbonplug.engine.messages import Message, ProtocolOptions
from carbonplug.engine.protocol import BatsimProtocol
from carbonplug.engine.simulation import MAX_IDLE_WAKEUPS, Simulation
from carbonplug.errors import InputError, SchedulingError
from carbonplug.formats.batsim.outputs import BatsimOutputs, read_batsim_outputs
from carbonplug.formats.files import File, read_file
from carbonplug.formats.workloads import parse_job, parse_profile
from carbonplug.model.intensity import Grids
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import Profile
from carbonplug.model.source import Source
from carbonplug.model.workload import ExternalEvent, Job, Workload
from carbonplug.scheduling.pybatsim.adapter import PolicyScheduler, RemoteExecutor
from carbonplug.scheduling.pybatsim.guest import Guest

MakeCluster = Callable[[Policy, Executor], Cluster]


class _Informed(PolicyScheduler):
    """The adapter for a policy that is already made, which knows all of the run's inputs."""

    def __init__(self, policy: Policy, make_cluster: MakeCluster, jobs: dict[str, Job]) -> None:
        super().__init__({})
        self._policy, self._make_cluster, self._known = policy, make_cluster, jobs

    def make_cluster(self, executor: Executor) -> Cluster:
        return self._make_cluster(self._policy, executor)

    def make_job(self, theirs: Any) -> Job:
        """A job from a log keeps its own request of time, which Batsim's walltime may have had to exceed."""
        return msgspec.structs.replace(self._known[theirs.id], request=super().make_job(theirs).request)


class BatsimDriver:
    def __init__(
        self,
        platform: Platform,
        workloads: Sequence[Workload],
        grids: Grids,
        events: Sequence[ExternalEvent],
        decider: Any,
        make_cluster: MakeCluster,
        options: ProtocolOptions,
    ) -> None:
        if platform.source is None or platform.master is None:
            raise InputError(
                f"{platform.source.path if platform.source else 'the platform'}: Batsim needs a platform "
                'file with a master host. Add <host id="master_host" speed="1Gf"/>, and routes to it.'
            )
        self._platform, self._grids, self._events = platform, grids, events
        self._inputs = [for_batsim(workload, platform) for workload in workloads]
        self._adapter = None
        if isinstance(decider, Policy) and not isinstance(decider, BatsimProtocol):
            jobs = {job.name: job for workload in workloads for job in workload.jobs}
            decider = self._adapter = _Informed(decider, make_cluster, jobs)
        guest = Guest(decider)
        guest.cluster = self._view = make_cluster(Policy(), RemoteExecutor(None))
        self._exchange = decider.exchange if isinstance(decider, BatsimProtocol) else guest.exchange
        self._executions: dict[str, Execution] = {}
        self._opaque: set[str] = set()
        self._registered: list[Message] = []
        self._reply: Message | None = None
        self._over = False
        self.last_finish = 0.0

        self._batsim = batsim = BatsimProcess()
        self.version = batsim.version
        arguments = ["-p", batsim.path_of(read_file(platform.source.path)), *options.arguments()]
        for each in self._inputs:
            arguments += "-w", batsim.path_of(each.file)
        if events:
            lines = b"".join(msgspec.json.encode(event.description) + b"\n" for event in events)
            arguments += "--events", batsim.path_of(File("", lines, Source("", "")))
        with on_failure(self._batsim.close):
            batsim.start(arguments)

    def run(self, until: float | None, report: Callable[[int], None] | None) -> None:
        """Run every job, even past `until`, since Batsim writes its files only then.

        Batsim is then kept waiting, as a policy may have more to do until a later end.
        """
        with on_failure(self._batsim.close):
            self._serve(lambda: bool(self._adapter and self._adapter.out_of_jobs), report)

    def finish(self, until: float | None, batsim_overcount: bool) -> Simulation:
        with on_failure(self._batsim.close):
            if self._adapter and until is not None and not self._over:
                self._adapter.go_on_until(until)
            self._serve(lambda: False)
            self._batsim.wait()
            outputs = read_batsim_outputs(self._batsim.prefix)
        self._batsim.close()
        workloads = [each.workload for each in self._inputs] + self._registered_workloads(outputs)
        audit = Audit(
            outputs, self._platform, workloads, self._grids, self._events, self._executions, self._opaque
        )
        audit.remarks.notes += [loss for each in self._inputs for loss in each.losses]
        if self._adapter:
            audit.remarks.notes += notes_of(self._adapter.cluster.policy)
            audit.remarks.figures |= self._adapter.cluster.policy.figures()
        return audit.checked_replay(until, batsim_overcount)

    def _serve(self, pause: Callable[[], bool], report: Callable[[int], None] | None = None) -> None:
        ended = idle_wakeups = 0
        while not self._over and not (self._reply and pause()):
            if self._reply:
                self._batsim.send(self._reply)
            message = self._batsim.receive()
            kinds = [event["type"] for event in message["events"]]
            if "SIMULATION_BEGINS" in kinds:
                self._check_hosts(message["events"][0]["data"])
            self._view.now = message["now"]
            self._reply = self._exchange(message)
            self._note_decisions(self._reply)
            if "SIMULATION_ENDS" in kinds:
                self._batsim.send(self._reply)
                self._over = True
            if "JOB_COMPLETED" in kinds or "JOB_KILLED" in kinds:
                self.last_finish, ended = message["now"], ended + kinds.count("JOB_COMPLETED")
                if report:
                    report(ended)
            idle_wakeups = idle_wakeups + 1 if kinds == ["REQUESTED_CALL"] else 0
            if idle_wakeups > MAX_IDLE_WAKEUPS:
                raise SchedulingError(
                    f"at {message['now']:.10g} s, the scheduler only asks to be woken again. "
                    "It must start or reject every job."
                )

    def _check_hosts(self, announced: Message) -> None:
        if [host["name"] for host in announced["compute_resources"]] != self._platform.names:
            raise InputError("Batsim found other compute hosts. Give hosts their roles in the platform file.")

    def _note_decisions(self, reply: Message) -> None:
        """Keep what Batsim's files will not say."""
        for event in reply["events"]:
            kind, data = event["type"], event["data"]
            if kind.startswith("REGISTER_"):
                self._registered.append(data)
            elif kind == "EXECUTE_JOB" and len(data) > 2:
                self._executions[data["job_id"]] = Execution.parse(data)
                if "additional_io_job" in data:
                    self._opaque.add(data["job_id"])

    def _registered_workloads(self, outputs: BatsimOutputs) -> list[Workload]:
        profiles: defaultdict[str, dict[str, Profile]] = defaultdict(dict)
        profiles.update({each.workload.name: dict(each.workload.named_profiles) for each in self._inputs})
        workload = Workload([], [], "registered")
        for data in self._registered:
            if "job" in data:
                name, _, job_id = data["job_id"].partition("!")
                submitted = outputs.jobs[data["job_id"]].submit_time
                workload.jobs.append(
                    parse_job({**data["job"], "id": job_id, "subtime": submitted}, name, name)
                )
                workload.profiles.append(profiles[name][data["job"]["profile"]])
            else:
                name, known = data["profile_name"], profiles[data["workload_name"]]
                known[name] = parse_profile(name, data["profile"], known, data["workload_name"])
        return [workload] if workload.jobs else []
