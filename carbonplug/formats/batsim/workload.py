"""Batsim's JSON workload."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from carbonplug.formats.batsim.extension import JobExtension, LogFacts
from carbonplug.formats.batsim.jobs import JobFields, parse_extended_job, plain_job
from carbonplug.formats.batsim.profiles import ProfileReader
from carbonplug.formats.files import File
from carbonplug.formats.json_values import checked, decode
from carbonplug.formats.zones import find_zone
from carbonplug.model.workload import Job, Workload

J = TypeVar("J")


class _Document(Struct, Generic[J]):
    jobs: list[J]
    profiles: dict[str, Any]
    carbonplug: LogFacts | None = None


class _WithoutExtras(JobFields, forbid_unknown_fields=True):
    pass


def read_batsim_workload(file: File, name: str, timezone: str | None) -> Workload:
    document, jobs, profile_names, extensions = _read_jobs(file, name)
    reader = ProfileReader(document.profiles, file.name, folder=Path(file.name).parent)
    named = reader.read_all()
    try:
        profiles = list(map(named.__getitem__, profile_names))
    except KeyError as unknown:
        name, job = unknown.args[0], jobs[profile_names.index(unknown.args[0])]
        raise file.error(
            f'job "{job.id}" has the unknown profile "{name}". Define it under "profiles".'
        ) from None
    ids = [job.id for job in jobs]
    if len(set(ids)) < len(ids):
        raise file.error(f'two jobs have the id "{Counter(ids).most_common(1)[0][0]}". Give each its own.')
    for place, extension in enumerate(extensions):
        if extension:
            profiles[place] = extension.apply(jobs[place], profiles[place], file.name)
        if reader.executors and not (extension and extension.used):
            _check_executors(file, jobs[place], profiles[place].name, reader.executors)
    log, times = document.carbonplug, [job.submit_time for job in jobs]
    # Among equal times, Batsim goes by id. A converted log keeps its own order.
    keys: list[Any] = times if log else list(zip(times, ids, strict=True))
    order = sorted(range(len(jobs)), key=keys.__getitem__)
    jobs, profiles = [jobs[place] for place in order], [profiles[place] for place in order]
    sources = (file.source, *reader.sources)
    workload = Workload(jobs, profiles, name, named, document.profiles, sources=sources)
    if log is not None:
        zone = log.timezone or timezone
        workload.start = log.start.astimezone(find_zone(zone)) if log.start and zone else log.start
        workload.logged_span_seconds = log.span_seconds
        workload.skipped, workload.assumed = Counter(log.skipped), Counter(log.assumed)
    return workload


def _read_jobs(
    file: File, workload: str
) -> tuple[_Document[Any], list[Job], list[str], list[JobExtension | None]]:
    """The document, its jobs in the file's order, and the name of each job's profile and its extension."""
    text = file.text
    try:
        plain = msgspec.json.decode(text, type=_Document[_WithoutExtras])
    except (msgspec.DecodeError, RecursionError):  # extra fields, or a fault to name: go job by job
        document = checked(decode(file, text), _Document[Any], file.name)
        parsed = [parse_extended_job(description, workload, file.name) for description in document.jobs]
        names = [description["profile"] for description in document.jobs]
        return document, [job for job, _ in parsed], names, [extension for _, extension in parsed]
    jobs = [plain_job(fields, workload, file.name) for fields in plain.jobs]
    return (
        plain,
        jobs,
        [fields.profile for fields in plain.jobs],
        [fields.carbonplug for fields in plain.jobs],
    )


def _check_executors(file: File, job: Job, name: str, executors: Mapping[str, frozenset[int]]) -> None:
    count, cores = job.request.count, job.request.cores
    if others := executors.get(name, frozenset()) - {count * (cores or 1)}:
        asked = f"asks for {count * cores} cores" if cores else f'has "res": {count}'
        raise file.error(
            f'job "{job.id}" {asked}, but its profile "{name}" has {min(others)} values in "cpu". '
            "Make them agree."
        )
