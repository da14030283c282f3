"""One job as Batsim spells it, in a workload file or in a message."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from carbonplug.errors import InputError
from carbonplug.formats.batsim.extension import JobExtension, shared_request
from carbonplug.formats.json_values import Count, invalid
from carbonplug.model.light import SPELLINGS
from carbonplug.model.units import LONGEST_SECONDS, parse_duration
from carbonplug.model.workload import Job

LATEST_SUBMISSION = 1e18
"""Beyond the limit for other times, because Batsim's own examples submit jobs as late as 1e17 s."""


class JobFields(Struct, gc=False):
    id: int | str
    subtime: Annotated[float, Meta(ge=0, le=LATEST_SUBMISSION)]
    res: Count
    profile: str
    walltime: Annotated[float, Meta(ge=-1, le=LONGEST_SECONDS)] | None = None
    carbonplug: JobExtension | None = None


def parse_job(description: Mapping[str, Any], workload: str, where: str) -> Job:
    """The job, without its profile, whose name is `description["profile"]`. `where` starts any error."""
    return parse_extended_job(description, workload, where)[0]


def parse_extended_job(
    description: Mapping[str, Any], workload: str, where: str
) -> tuple[Job, JobExtension | None]:
    """The job as Batsim would run it, and what only a workload file can add to that."""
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
        if "light" in extra or "flag" in extra:  # any other value belongs to somebody's own scheduler
            job.light = SPELLINGS.get(str(extra.get("light", extra.get("flag"))).lower())
    return job, fields.carbonplug


def plain_job(fields: JobFields, workload: str, where: str) -> Job:
    """The job without its extra fields."""
    name, walltime = str(fields.id), fields.walltime
    if "!" in name:
        name = name.removeprefix(f"{workload}!")
    if not name or "!" in name:
        raise InputError(f'{where}: job "{fields.id}" needs an id that is not empty and has no "!".')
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
        "subtime": _as_written(job.submit_time),
        "res": job.request.count,
        "profile": profile_name,
    }
    if job.walltime is not None:
        description["walltime"] = _as_written(job.walltime)
    if job.user:
        description["user"] = job.user
    if job.project:
        description["project"] = job.project
    if job.max_wait is not None:
        description["max_wait"] = job.max_wait
    if job.light is not None:
        description["light"] = int(job.light)
    return {**description, **job.extra} if job.extra else description


def _as_written(seconds: float) -> float:
    """Batsim passes a whole number on as an integer, and schedulers may count on that."""
    return int(seconds) if seconds == int(seconds) else seconds


def _label(value: object) -> str:
    return "" if value is None else str(value)


def _subject(description: object, where: str) -> str:
    if isinstance(description, Mapping) and "id" in description:
        return f'{where}: job "{description["id"]}"'
    return f"{where}: job {description!r:.80}"
