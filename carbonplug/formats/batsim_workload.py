"""Batsim's JSON workload."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import msgspec
from msgspec import Meta, Struct

from carbonplug.formats.batsim_jobs import JobFields, parse_job, plain_job
from carbonplug.formats.batsim_profiles import ProfileReader
from carbonplug.formats.files import File
from carbonplug.formats.json_values import Time, checked, decode
from carbonplug.formats.times import find_zone
from carbonplug.model.profiles import Profile
from carbonplug.model.workload import Job, Workload

J = TypeVar("J")


class LogFacts(Struct, omit_defaults=True):
    """What `carbonplug convert` adds to the file, and Batsim ignores."""

    span_seconds: Time
    start: Annotated[datetime, Meta(tz=True)] | None = None
    timezone: str | None = None
    skipped: dict[str, Annotated[int, Meta(ge=0)]] = {}


class _Document(Struct, Generic[J]):
    jobs: list[J]
    profiles: dict[str, Any]
    logged: LogFacts | None = None


class _WithoutExtras(JobFields, forbid_unknown_fields=True):
    pass


def read_batsim_workload(file: File, name: str, timezone: str | None) -> Workload:
    document, jobs, profile_names = _read_jobs(file, name)
    reader = ProfileReader(document.profiles, file.name, folder=Path(file.name).parent)
    named = reader.read_all()
    _check_profiles(file, zip(jobs, profile_names, strict=True), named, reader.executors)
    profile_of = {job.id: named[profile] for job, profile in zip(jobs, profile_names, strict=True)}
    if len(profile_of) < len(jobs):
        repeated = Counter(job.id for job in jobs).most_common(1)[0][0]
        raise file.error(f'two jobs have the id "{repeated}". Give each its own.')
    log = document.logged
    if log is None:  # Batsim's order among equal times; a converted log keeps its own
        jobs.sort(key=attrgetter("id"))
    jobs.sort(key=attrgetter("submit_time"))
    profiles = [profile_of[job.id] for job in jobs]
    sources = (file.source, *reader.sources)
    workload = Workload(jobs, profiles, name, named, document.profiles, sources=sources)
    if log is not None:
        zone = timezone or log.timezone
        workload.start = log.start.astimezone(find_zone(zone)) if log.start and zone else log.start
        workload.logged_span_seconds = log.span_seconds
        workload.skipped = Counter(log.skipped)
    return workload


def _read_jobs(file: File, workload: str) -> tuple[_Document[Any], list[Job], list[str]]:
    """The document, its jobs in the file's order, and the name of each job's profile."""
    text = file.text
    try:
        plain = msgspec.json.decode(text, type=_Document[_WithoutExtras])
    except (msgspec.DecodeError, RecursionError):  # extra fields, or a fault to name: go job by job
        document = checked(decode(file, text), _Document[Any], file.name)
        jobs = [parse_job(description, workload, file.name) for description in document.jobs]
        return document, jobs, [description["profile"] for description in document.jobs]
    jobs = [plain_job(fields, workload, file.name) for fields in plain.jobs]
    return plain, jobs, [fields.profile for fields in plain.jobs]


def _check_profiles(
    file: File,
    uses: Iterable[tuple[Job, str]],
    named: Mapping[str, Profile],
    executors: Mapping[str, frozenset[int]],
) -> None:
    for job, name in uses:
        if name not in named:
            raise file.error(f'job "{job.id}" has the unknown profile "{name}". Define it under "profiles".')
        if name in executors and (others := executors[name] - {job.request.count}):
            raise file.error(
                f'job "{job.id}" has "res": {job.request.count}, but its profile "{name}" has '
                f'{min(others)} values in "cpu". Make them agree.'
            )
