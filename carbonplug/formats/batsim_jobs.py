"""One job as Batsim spells it, in a workload file or in a message."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, TypeAlias

import msgspec
from msgspec import Meta, Struct

from carbonplug.errors import InputError
from carbonplug.formats.json_values import Count, Time, invalid
from carbonplug.model.platform import UNLIMITED
from carbonplug.model.units import LONGEST_SECONDS, parse_duration
from carbonplug.model.workload import Job, Request

LATEST_SUBMISSION = 1e18
"""Beyond the limit for other times, because Batsim's own examples submit jobs as late as 1e17 s."""

_Size: TypeAlias = Annotated[int, Meta(ge=0, lt=UNLIMITED)]


class LoggedRequest(Struct, frozen=True, omit_defaults=True, gc=False):
    """What `carbonplug convert` adds to a job, and Batsim ignores: a `Request`, and the time asked for."""

    count: Count
    cores: Count | None = None
    memory_bytes: _Size = 0
    gpus: _Size = 0
    gpu_memory_bytes: _Size = 0
    one_per_host: bool = False
    partition: str = ""
    walltime: Time | None = None


class JobFields(Struct, gc=False):
    id: int | str
    subtime: Annotated[float, Meta(ge=0, le=LATEST_SUBMISSION)]
    res: Count
    profile: str
    walltime: Annotated[float, Meta(ge=-1, le=LONGEST_SECONDS)] | None = None
    logged: LoggedRequest | None = None


shared_request = lru_cache(maxsize=1 << 16)(Request)
"""Makes a `Request`, or returns the equal one that it made before."""


def parse_job(description: Mapping[str, Any], workload: str, where: str) -> Job:
    """The job, without its profile, whose name is `description["profile"]`. `where` starts any error."""
    try:
        fields = msgspec.convert(description, JobFields, strict=False)
    except msgspec.ValidationError as error:
        raise invalid(_subject(description, where), error) from None
    job = plain_job(fields, workload, where)
    if extra := {key: value for key, value in description.items() if key not in JobFields.__struct_fields__}:
        job.extra = extra
        job.user, job.project = _label(extra.get("user")), _label(extra.get("project"))
        if extra.get("max_wait") is not None:
            job.max_wait = parse_duration(extra["max_wait"], f'{_subject(description, where)}: "max_wait"')
    return job


def plain_job(fields: JobFields, workload: str, where: str) -> Job:
    """The job without its extra fields."""
    name, walltime = str(fields.id), fields.walltime
    if "!" in name:
        name = name.removeprefix(f"{workload}!")
    if not name or "!" in name:
        raise InputError(f'{where}: job "{fields.id}" needs an id that is not empty and has no "!".')
    if logged := fields.logged:
        request = shared_request(*msgspec.structs.astuple(logged)[:-1])
        return Job(name, fields.subtime, request, logged.walltime or None, workload, killed_at_walltime=False)
    if walltime is not None and walltime <= 0:
        if walltime != -1:
            raise InputError(
                f'{where}: job "{name}" has the walltime {walltime:g}. Give seconds above 0, or -1 for none.'
            )
        walltime = None
    return Job(name, fields.subtime, shared_request(fields.res), walltime, workload)


def job_description(job: Job, profile_name: str) -> dict[str, Any]:
    """The "job" object of JOB_SUBMITTED."""
    description = {
        "id": job.name,
        "subtime": job.submit_time,
        "res": job.request.count,
        "profile": profile_name,
    }
    if job.walltime is not None:
        description["walltime"] = job.walltime
    if job.user:
        description["user"] = job.user
    if job.project:
        description["project"] = job.project
    if job.max_wait is not None:
        description["max_wait"] = job.max_wait
    return {**description, **job.extra} if job.extra else description


def _label(value: object) -> str:
    return "" if value is None else str(value)


def _subject(description: object, where: str) -> str:
    if isinstance(description, Mapping) and "id" in description:
        return f'{where}: job "{description["id"]}"'
    return f"{where}: job {description!r:.80}"
