"""Jobs: what they ask for, and what became of them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from carbonplug.model.hostset import HostSet
from carbonplug.model.platform import UNLIMITED, HostType, Resources
from carbonplug.model.profiles import Profile
from carbonplug.model.source import Source
from carbonplug.model.workflow import Workflow


class Request(Struct, frozen=True, gc=False, cache_hash=True):
    """`count` like units. A unit is a whole host, or so many cores, with memory and GPUs, on one host."""

    count: int
    cores: int | None = None
    """Cores in a unit. None asks for whole hosts, as Batsim's `res` does."""
    memory_bytes: int = 0
    gpus: int = 0
    gpu_memory_bytes: int = 0
    one_per_host: bool = False
    partition: str = ""
    zone: int | None = None
    """Set by a policy to keep the job to one of `cluster.zones`."""

    def units_in(self, free: Resources) -> int:
        """How many such units fit in what one host has free. For whole hosts, `free` is an empty one."""
        if free.memory_bytes < self.memory_bytes or free.cores < (self.cores or 1):
            return 0
        if self.count == 1 or self.one_per_host or self.cores is None:
            return 1 if free.gpus >= self.gpus and free.gpu_memory_bytes >= self.gpu_memory_bytes else 0
        units = free.cores // self.cores
        if free.memory_bytes < units * self.memory_bytes:
            units = free.memory_bytes // self.memory_bytes
        if free.gpus < units * self.gpus:
            units = free.gpus // self.gpus
        if free.gpu_memory_bytes < units * self.gpu_memory_bytes:
            units = free.gpu_memory_bytes // self.gpu_memory_bytes
        return units

    def units_on(self, host: HostType) -> int:
        """How many such units an empty host holds."""
        if self.partition and self.partition not in host.partitions:
            return 0
        has_no_gpu = not host.gpus and host.gpu_memory_bytes == UNLIMITED
        return 0 if self.gpu_memory_bytes and has_no_gpu else self.units_in(host.resources)


class Placement(Struct, frozen=True, gc=False):
    """Where a job runs."""

    hosts: HostSet
    whole: HostSet
    """The hosts that it has to itself."""
    parts: tuple[tuple[int, Resources], ...] = ()
    """The other hosts, each with what the job holds there."""
    mapping: tuple[int, ...] = ()
    """For each executor, the position of its host in `hosts`. Empty means one executor per host."""


class JobState(StrEnum):
    """Batsim's names for the states of a job."""

    SUBMITTED = "SUBMITTED"
    RUNNING = "RUNNING"
    COMPLETED = "COMPLETED_SUCCESSFULLY"
    FAILED = "COMPLETED_FAILED"
    TIMED_OUT = "COMPLETED_WALLTIME_REACHED"
    KILLED = "COMPLETED_KILLED"
    REJECTED = "REJECTED"


class Job(Struct, eq=False, gc=False):
    """A job as a policy sees it. Its true run time is in its profile, which policies do not get."""

    id: str
    submit_time: float
    request: Request
    walltime: float | None = None
    """The time that it asked for."""
    workload: str = "w0"
    killed_at_walltime: bool = True
    """False for a job from a log: one that outran its request there still finishes."""
    user: str = ""
    project: str = ""
    max_wait: float | None = None
    """How long a carbon-aware policy may hold this job, in place of the policy's own limit."""
    extra: Mapping[str, Any] | None = None
    """Fields of the workload file beyond Batsim's own."""
    light: int | None = None
    """The traffic light that it waits for: 0 red, 1 yellow, 2 green. None leaves that to the policy."""
    kind: str = ""
    """What marks jobs of one user as similar: the job's name, its executable or its workflow task."""
    logged_start: float | None = None
    """When it really started, for `as-logged` alone."""
    logged_hosts: tuple[str, ...] = ()
    """The names of the hosts on which it really ran, for `as-logged` alone."""
    workflow: Workflow | None = None
    """Shared by all jobs of a workload that is a workflow. A task is submitted when its parents succeed."""

    # Each run works on its own copy of the job, and fills in the rest.
    index: int = -1
    """Its place in the order of submission."""
    estimate: float = 0.0
    """The run time to plan with: `walltime`, or without one a guess from jobs that have finished."""
    state: JobState = JobState.SUBMITTED
    placement: Placement | None = None
    start_time: float | None = None
    finish_time: float | None = None
    return_code: int = 0
    metadata: str = ""

    @property
    def name(self) -> str:
        """The name that is unique across workloads, as Batsim writes it."""
        return f"{self.workload}!{self.id}"


@dataclass(repr=False)
class Workload:
    jobs: list[Job]
    """In order of submission."""
    profiles: list[Profile]
    """The profile of each job."""
    name: str = "w0"
    named_profiles: Mapping[str, Profile] = field(default_factory=dict)
    """All profiles of a Batsim workload, used or not."""
    descriptions: Mapping[str, Any] = field(default_factory=dict)
    """Those profiles as the file spells them, for schedulers that speak Batsim's protocol."""
    start: datetime | None = None
    """For a log, the date of second 0, in the log's own time zone."""
    logged_span_seconds: float = 0.0
    """For a log, the time from second 0 until its last job really ended."""
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows of a log that cannot run, by reason."""
    sources: tuple[Source, ...] = ()
    """The workload file, then any files that it refers to."""
    assumed: Counter[str] = field(default_factory=Counter)
    """Jobs of a log that were kept on an assumption, by what it was."""
    lacks_zone: bool = False
    """Whether `start` is in UTC only because no zone was known."""
    has_local_times: bool = False
    """Whether the log gives what a wall clock showed, and so means other moments in another zone."""

    @property
    def is_workflow(self) -> bool:
        return bool(self.jobs and self.jobs[0].workflow)

    def __repr__(self) -> str:
        return f"<Workload {self.name} of {len(self.jobs):,} jobs>"


class ExternalEvent(Struct, frozen=True):
    """One line of Batsim's events file."""

    time: float
    type: str
    hosts: HostSet | None = None
    """For `machine_unavailable` and `machine_available`."""
    description: Mapping[str, Any] = {}
    """The line as the file spells it."""
