"""A job log as a Batsim workload.

What Batsim has no field for goes under "carbonplug" keys. Batsim ignores them, and our reader prefers them.
"""

import math
from collections import Counter
from collections.abc import Iterable
from datetime import UTC
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from carbonplug.errors import InputError
from carbonplug.formats.batsim.extension import KEY, JobExtension, LogFacts
from carbonplug.formats.batsim.jobs import job_description
from carbonplug.model.platform import UNLIMITED, Platform
from carbonplug.model.profiles import Logged
from carbonplug.model.workload import Job, Request, Workload

_WALLTIME_MARGIN_SECONDS = 1.0
"""Covers rounding, and the milliseconds that Batsim's own messages take."""

_DIFFERENCES = {
    "raised": "Walltimes raised: {:,}. Batsim kills a job at its walltime, and these jobs would reach "
    "theirs. Batsim's schedulers plan with the raised value.",
    "unbounded": "Jobs without a requested time: {:,}. They have no walltime, which most of Batsim's "
    "backfilling schedulers need.",
    "cores": "Jobs that ask for cores of multi-core hosts: {:,}. Batsim gives them whole hosts and loads one "
    "core of each, so its schedule and energy will differ.",
    "partial": "Jobs that left their cores partly idle: {:,}. Batsim loads a core fully.",
    "resources": "Jobs that ask for memory, GPUs or a partition: {:,}. Batsim ignores these requests.",
    "large": "Jobs that can never fit this platform: {:,}. They stay in the file; carbonplug rejects them, "
    "and a Batsim scheduler must too.",
    "order": "Jobs that Batsim submits before an earlier row with the same time: {:,}. It orders them by id "
    "as text.",
}


class Converted(NamedTuple):
    data: bytes
    losses: list[str]
    """Sentences on what the file leaves out, and on what Batsim would do differently from carbonplug."""


def refuse_workflow(workload: Workload) -> None:
    if workload.is_workflow:
        raise InputError(
            f"{workload.sources[0].path if workload.sources else workload.name}: is a workflow, and Batsim's "
            "workloads have no dependencies. Give it to `carbonplug run` with --engine auto or simgrid."
        )


def to_batsim(workload: Workload, platform: Platform) -> Converted:
    refuse_workflow(workload)
    runs = [profile for profile in workload.profiles if isinstance(profile, Logged)]
    if len(runs) < len(workload.jobs):
        where = workload.sources[0].path if workload.sources else workload.name
        raise InputError(f"{where}: is a Batsim workload already. Use it as it is, or give a job log.")
    converter = _Converter(platform)
    jobs = [converter.job(job, run) for job, run in zip(workload.jobs, runs, strict=True)]
    converter.differences["order"] = sum(
        earlier.submit_time == later.submit_time and later.id < earlier.id
        for earlier, later in pairwise(workload.jobs)
    )
    zone = getattr(workload.start.tzinfo, "key", None) if workload.start else None
    facts = LogFacts(
        1, workload.logged_span_seconds, workload.start, zone, dict(workload.skipped), dict(workload.assumed)
    )
    encode = msgspec.json.encode
    data = b'{"nb_res": %d,\n"carbonplug": %b,\n"jobs": [\n%b\n],\n"profiles": {\n%b\n}}\n' % (
        len(platform),
        encode(facts),
        b",\n".join(map(encode, jobs)),
        b",\n".join(encode(name) + b": " + encode(profile) for name, profile in converter.profiles()),
    )
    losses = [f"Rows left out ({reason}): {count:,}." for reason, count in workload.skipped.items()]
    if workload.start and workload.start.tzinfo is UTC:
        losses.append("Times without a zone were taken as UTC, for good. If they are local, give --timezone.")
    losses += [f"Jobs that {what}: {count:,}." for what, count in workload.assumed.items()]
    losses += [text.format(n) for kind, text in _DIFFERENCES.items() if (n := converter.differences[kind])]
    return Converted(data, losses)


class _Converter:
    def __init__(self, platform: Platform) -> None:
        self.platform = platform
        self.differences: Counter[str] = Counter()
        self._hosts = Counter(platform.types[index] for index in platform.type_index.tolist())
        self._slowdown = platform.fastest_speed / min(host_type.working_speed for host_type in platform.types)
        self._names: dict[tuple[float, int], str] = {}
        """The profile for each run time and return code."""
        self._requests: dict[Request, tuple[int, list[str]]] = {}

    def job(self, job: Job, run: Logged) -> dict[str, Any]:
        if job.request not in self._requests:
            self._requests[job.request] = self._whole_hosts(job.request)
        hosts, differences = self._requests[job.request]
        for kind in differences:
            self.differences[kind] += 1
        self.differences["partial"] += run.busy_cores is not None and run.busy_cores < job.request.count * (
            job.request.cores or 1
        )
        description = job_description(
            job, self._names.setdefault((run.seconds, run.return_code), f"p{len(self._names)}")
        )
        description.update(id=job.id, res=hosts)
        enough = run.seconds * self._slowdown + _WALLTIME_MARGIN_SECONDS
        if job.walltime is None:
            self.differences["unbounded"] += 1
        elif job.walltime < enough:
            self.differences["raised"] += 1
            description["walltime"] = math.ceil(enough)
        description[KEY] = JobExtension.of(job, run)
        return description

    def profiles(self) -> Iterable[tuple[str, dict[str, Any]]]:
        for (seconds, code), name in self._names.items():
            profile = {"type": "parallel_homogeneous", "cpu": seconds * self.platform.fastest_speed, "com": 0}
            yield name, profile | ({"ret": code} if code else {})

    def _whole_hosts(self, request: Request) -> tuple[int, list[str]]:
        """How many hosts hold the request whichever Batsim picks, and how Batsim then differs."""
        units = {host_type: request.units_on(host_type) for host_type in self._hosts}
        fits = sum(units[host_type] * count for host_type, count in self._hosts.items()) >= request.count
        hosts = math.ceil(request.count / min(filter(None, units.values()), default=1))
        limits_memory = any(host_type.memory_bytes < UNLIMITED for host_type in units)
        differences = {
            "large": not fits,
            "cores": request.cores is not None and any(host_type.cores > 1 for host_type in units),
            "resources": request.gpus or request.partition or (request.memory_bytes and limits_memory),
        }
        hosts = min(hosts, len(self.platform)) if fits else max(hosts, len(self.platform) + 1)
        return hosts, [kind for kind, applies in differences.items() if applies]
