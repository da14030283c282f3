"""Batsim 4's JSON protocol, from Batsim's side: a policy that leaves all decisions to a scheduler."""

import math
from collections import defaultdict
from collections.abc import Callable
from time import perf_counter
from typing import Any

from carbonplug.cluster.policy import Policy
from carbonplug.engine.exactness import check_executors
from carbonplug.engine.execution import Execution
from carbonplug.engine.messages import Message, ProtocolOptions, job_submitted, simulation_begins
from carbonplug.engine.simulation import Simulation
from carbonplug.errors import InputError
from carbonplug.formats.workloads import parse_job, parse_profile
from carbonplug.model.hostset import HostSet
from carbonplug.model.profiles import Profile
from carbonplug.model.workload import ExternalEvent, Job
from carbonplug.scheduling.pybatsim.queries import answer

_ROUNDING_SECONDS = 1e-5
"""Schedulers may round the times that they echo."""


class BatsimProtocol(Policy):
    """Sends what happens to `exchange`, and carries out the reply.

    Each decision takes effect at its own timestamp. Events that occur before the reply's `now` wait for it.
    """

    sees_oversized_jobs = True
    simulation: Simulation

    def __init__(self, exchange: Callable[[Message], Message], options: ProtocolOptions) -> None:
        self.exchange, self.options = exchange, options
        self.unanswerable: dict[str, str] = {}
        """Queries that this run cannot answer, each with the flag that it lacks."""
        self.announced: Message = {}
        """More for the "carbonplug" part of the first message."""
        self._outbox: list[Message] = []
        self._thinking = False
        self._calls_to_come = 0
        self._registering = options.enable_dynamic_jobs
        self._announced_last_job = False
        self._jobs: dict[str, Job] = {}
        self._killed: set[Job] = set()
        self._storage_held: dict[Job, HostSet] = {}
        self._profiles: defaultdict[str, dict[str, Profile]] = defaultdict(dict)
        self._descriptions: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self._handlers: dict[str, Callable[[Message], None]] = {
            "EXECUTE_JOB": self._execute,
            "REJECT_JOB": lambda data: self.cluster.reject(self._job(data["job_id"])),
            "KILL_JOB": self._kill,
            "CALL_ME_LATER": self._call_later,
            "SET_RESOURCE_STATE": self._set_pstate,
            "QUERY": self._answer,
            "REGISTER_PROFILE": self._register_profile,
            "REGISTER_JOB": self._register_job,
            "SET_JOB_METADATA": self._set_metadata,
            "NOTIFY": self._take_notice,
        }

    # What the scheduler hears.

    def begin(self) -> None:
        workloads = self.simulation.workloads
        for workload in workloads:
            self._profiles[workload.name].update(workload.named_profiles)
            self._descriptions[workload.name].update(workload.descriptions)
        self._events_to_come = len(self.simulation.events)
        opening = simulation_begins(self.cluster, workloads, self.options)
        opening["config"]["carbonplug"].update(self.announced)
        self._post("SIMULATION_BEGINS", opening)
        self._consult()

    def submitted(self, job: Job) -> None:
        is_static = job.name not in self._jobs
        self._jobs[job.name] = job
        if is_static or self.options.acknowledges:
            profile = self.simulation.profiles[job.index]
            data = job_submitted(self.cluster, job, profile)
            if self.options.forward_profiles_on_submission and "profile" not in data:
                data["profile"] = self._descriptions[job.workload][profile.name]
            self._post("JOB_SUBMITTED", data)

    def finished(self, job: Job) -> None:
        assert job.placement is not None
        hosts = job.placement.hosts
        if job in self._storage_held:
            hosts |= self._storage_held.pop(job)
        outcome = {"job_state": str(job.state), "return_code": job.return_code}
        self._post("JOB_COMPLETED", {"job_id": job.name, **outcome, "alloc": str(hosts)})

    def switched(self, hosts: HostSet, pstate: int) -> None:
        self._post("RESOURCE_STATE_CHANGED", {"resources": str(hosts), "state": str(pstate)})

    def happened(self, event: ExternalEvent) -> None:
        if event.hosts is not None:
            self._post("NOTIFY", {"type": f"event_{event.type}", "resources": str(event.hosts)})
        elif self.options.forward_unknown_events:
            self._post("NOTIFY", dict(event.description))
        self._events_to_come -= 1
        if not self._events_to_come:
            self._post("NOTIFY", {"type": "no_more_external_event_to_occur"})

    def decide(self) -> None:
        if not self._announced_last_job and not self.simulation.jobs_to_come:
            self._announced_last_job = True
            self._post("NOTIFY", {"type": "no_more_static_job_to_submit"})
        if self._outbox and not self._thinking:
            self._consult()
            if self._outbox:  # its decisions have led to more events at once
                self.cluster.wake_at(self.cluster.now)

    def has_business(self) -> bool:
        awaited = self._calls_to_come + self._events_to_come + self.cluster.switchboard.under_way
        return (
            bool(awaited or self._outbox)
            or self._thinking
            or self._registering
            or not self._announced_last_job
        )

    def end(self) -> None:
        self._post("SIMULATION_ENDS", {})
        self._send()

    def _post(self, kind: str, data: Message) -> None:
        self._outbox.append({"timestamp": self.cluster.now, "type": kind, "data": data})

    def _send(self) -> Message:
        events, self._outbox = self._outbox, []
        began = perf_counter()
        reply = self.exchange({"now": self.cluster.now, "events": events})
        self.simulation.scheduling_seconds += perf_counter() - began
        return reply

    # What the scheduler decides.

    def _consult(self) -> None:
        reply, now, agenda = self._send(), self.cluster.now, self.cluster.agenda
        try:
            timed = [(float(event["timestamp"]), event) for event in reply["events"]]
            ready = max(float(reply["now"]), *(time for time, _ in timed), now)
        except (KeyError, TypeError, ValueError) as error:
            raise self.cluster.refusal(f"the scheduler's reply is not a Batsim message ({error!r})") from None
        if not all(map(math.isfinite, [float(reply["now"]), *(time for time, _ in timed)])):
            raise self.cluster.refusal("the scheduler's reply has a time that is not a finite number")
        for time, event in timed:
            if time > now:
                agenda.at(time, self._carry_out, event)
            else:
                self._carry_out(event)
        if ready > now:
            self._thinking = True
            agenda.at(ready, self._set_thinking, False)

    def _set_thinking(self, thinking: bool) -> None:
        self._thinking = thinking

    def _carry_out(self, event: Message) -> None:
        kind = event.get("type", "")
        if kind not in self._handlers:
            raise self.cluster.refusal(f'the scheduler sent "{kind}". Supported: {", ".join(self._handlers)}')
        try:
            self._handlers[kind](event["data"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            if kind == "EXECUTE_JOB" and isinstance(error, InputError):  # the inputs are at fault
                raise
            raise self.cluster.refusal(
                f"the scheduler's {kind} {event.get('data')} is invalid: {str(error).rstrip('.')}"
            ) from None

    def _job(self, name: str) -> Job:
        if name not in self._jobs:
            raise self.cluster.refusal(f'the scheduler named the job "{name}", which has not been submitted')
        return self._jobs[name]

    def _execute(self, data: Message) -> None:
        job = self._job(data["job_id"])
        if "additional_io_job" in data:
            raise self.cluster.refusal(
                f"job {job.name} was given an additional_io_job, which only Batsim runs"
            )
        storage = Execution.parse(data).start(job, self.simulation, self.options.enable_compute_sharing)
        if storage.size:
            users = [other.name for other, held in self._storage_held.items() if (held & storage).size]
            if users and self.options.disable_storage_sharing:
                raise ValueError(f"storage sharing is disabled, and job {users[0]} is using that storage")
            self._storage_held[job] = storage

    def _kill(self, data: Message) -> None:
        jobs = [job for job in dict.fromkeys(map(self._job, data["job_ids"])) if job not in self._killed]
        self._killed.update(jobs)
        progress = {job.name: self.cluster.kill(job) for job in jobs if job.finish_time is None}
        if jobs:
            self._post("JOB_KILLED", {"job_ids": [job.name for job in jobs], "job_progress": progress})

    def _call_later(self, data: Message) -> None:
        time = float(data["timestamp"])
        if not time >= self.cluster.now - _ROUNDING_SECONDS:
            raise ValueError("that time has passed")
        self._calls_to_come += 1
        self.cluster.agenda.at(max(time, self.cluster.now), self._call, "REQUESTED_CALL")

    def _call(self, kind: str) -> None:
        self._calls_to_come -= 1
        self._post(kind, {})

    def _set_pstate(self, data: Message) -> None:
        self.cluster.set_pstate(HostSet.parse(data["resources"]), int(data["state"]))

    def _answer(self, data: Message) -> None:
        requests = dict(data["requests"])
        if barred := [request for request in requests if request in self.unanswerable]:
            raise ValueError(f"{barred[0]} is known only with {self.unanswerable[barred[0]]}")
        self._post("ANSWER", {name: answer(self.cluster, name, terms) for name, terms in requests.items()})

    def _register_profile(self, data: Message) -> None:
        workload, name, description = data["workload_name"], data["profile_name"], data["profile"]
        if self._descriptions[workload].setdefault(name, description) != description:
            raise ValueError("another profile has that name")
        known = self._profiles[workload]
        known[name] = parse_profile(name, description, known, f"workload {workload}")

    def _register_job(self, data: Message) -> None:
        workload, _, name = data["job_id"].partition("!")
        job = parse_job({**data["job"], "id": name}, workload, f"workload {workload}")
        profile = self._profiles[workload].get(data["job"]["profile"])
        if profile is None or job.name in self._jobs:
            raise ValueError("another job has that id" if profile else "its profile is not registered")
        check_executors(job, profile)
        self._jobs[job.name] = job
        self.simulation.register(job, profile)

    def _set_metadata(self, data: Message) -> None:
        self._job(data["job_id"]).metadata = str(data["metadata"])

    def _take_notice(self, data: Message) -> None:
        self._registering = {"registration_finished": False, "continue_registration": True}[data["type"]]
