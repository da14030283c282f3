"""Batsim's JSON workload."""

from collections import Counter
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any

from msgspec import Meta, Struct

from carbonplug.formats.batsim_jobs import parse_job
from carbonplug.formats.batsim_profiles import ProfileReader, executor_counts
from carbonplug.formats.files import File
from carbonplug.formats.json_values import Time, checked, decode
from carbonplug.formats.log_dates import zone_named
from carbonplug.model.profiles import Profile
from carbonplug.model.workload import Job, Workload


class LogFacts(Struct, omit_defaults=True):
    """What `carbonplug convert` adds to the file, and Batsim ignores."""

    span_seconds: Time
    start: Annotated[datetime, Meta(tz=True)] | None = None
    timezone: str | None = None
    skipped: dict[str, Annotated[int, Meta(ge=0)]] = {}


class _Document(Struct):
    jobs: list[Any]
    profiles: dict[str, Any]
    logged: LogFacts | None = None


def read_batsim_workload(file: File, name: str, timezone: str | None) -> Workload:
    document = checked(decode(file, file.text), _Document, file.name)
    reader = ProfileReader(document.profiles, file.name, folder=Path(file.name).parent)
    named = {profile: reader.get(profile) for profile in document.profiles}
    jobs = [parse_job(description, name, file.name) for description in document.jobs]
    profile_of = _profiles_by_job(file, jobs, document.jobs, named)
    log = document.logged
    if log is None:  # Batsim's order among equal times; a converted log keeps its own
        jobs.sort(key=attrgetter("id"))
    jobs.sort(key=attrgetter("submit_time"))
    profiles = [profile_of[job.id] for job in jobs]
    workload = Workload(
        jobs, profiles, name, named, document.profiles, sources=(file.source, *reader.sources)
    )
    if log is not None:
        zone = timezone or log.timezone
        workload.start = log.start.astimezone(zone_named(zone, file)) if log.start and zone else log.start
        workload.logged_span_seconds = log.span_seconds
        workload.skipped = Counter(log.skipped)
    return workload


def _profiles_by_job(
    file: File, jobs: list[Job], descriptions: list[Any], named: dict[str, Profile]
) -> dict[str, Profile]:
    insisting = {name: counts for name, profile in named.items() if (counts := executor_counts(profile))}
    profile_of: dict[str, Profile] = {}
    for job, description in zip(jobs, descriptions, strict=True):
        name = description["profile"]
        if name not in named:
            raise file.error(f'job "{job.id}" has the unknown profile "{name}". Define it under "profiles".')
        if job.id in profile_of:
            raise file.error(f'two jobs have the id "{job.id}". Give each its own.')
        if name in insisting and (others := insisting[name] - {job.request.count}):
            raise file.error(
                f'job "{job.id}" has "res": {job.request.count}, but its profile "{name}" has '
                f'{min(others)} values in "cpu". Make them agree.'
            )
        profile_of[job.id] = named[name]
    return profile_of
