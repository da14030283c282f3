"""What a Batsim workload can say under "carbonplug" keys. Batsim ignores them."""

from datetime import datetime
from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta, Struct

from carbonplug.errors import InputError
from carbonplug.formats.json_values import Amount, Count, Time
from carbonplug.formats.platform.host_type import SIZE_UNITS
from carbonplug.formats.quantities import quantity
from carbonplug.model.platform import UNLIMITED
from carbonplug.model.profiles import Delay, Logged, Profile
from carbonplug.model.workload import Job, Request

KEY = "carbonplug"

shared_request = lru_cache(maxsize=1 << 16)(Request)
"""Makes a `Request`, or returns the equal one that it made before."""


class _Strict(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """A misspelt field would silently change a result."""


class LogFacts(_Strict, frozen=True):
    """At the top of a converted log."""

    version: Literal[1]
    span_seconds: Time
    start: Annotated[datetime, Meta(tz=True)] | None = None
    timezone: str | None = None
    skipped: dict[str, Annotated[int, Meta(ge=0)]] = {}
    assumed: dict[str, Annotated[int, Meta(ge=0)]] = {}


class _Used(_Strict, frozen=True):
    seconds: Time | None = None
    cores: Amount | None = None
    gpus: Amount | None = None
    memory: str | None = None
    gpu_memory: str | None = None


class _History(_Strict, frozen=True):
    walltime: Time | None = None
    start: Time | None = None
    hosts: tuple[str, ...] = ()


class JobExtension(_Strict, frozen=True):
    count: Count | None = None
    cores: Count | None = None
    memory: str | None = None
    gpus: Annotated[int, Meta(ge=0, lt=1 << 31)] = 0
    gpu_memory: str | None = None
    one_per_host: bool = False
    partition: str = ""
    kind: str = ""
    used: _Used | None = None
    logged: _History | None = None

    @classmethod
    def of(cls, job: Job, run: Logged) -> "JobExtension":
        request = job.request
        peaks = map(_spelt, (run.peak_memory_bytes, run.peak_gpu_memory_bytes))
        return cls(
            request.count,
            request.cores,
            _spelt(request.memory_bytes or None),
            request.gpus,
            _spelt(request.gpu_memory_bytes or None),
            request.one_per_host,
            request.partition,
            job.kind,
            _Used(run.seconds, run.busy_cores, run.busy_gpus, *peaks),
            _History(job.walltime, job.logged_start, job.logged_hosts),
        )

    def apply(self, job: Job, profile: Profile, where: str) -> Profile:
        """Changes the job, and returns what it really does."""
        subject = f'{where}: job "{job.id}"'
        memory, gpu_memory = _bytes(self.memory, subject) or 0, _bytes(self.gpu_memory, subject) or 0
        count = self.count or job.request.count
        job.request = shared_request(
            count, self.cores, memory, self.gpus, gpu_memory, self.one_per_host, self.partition
        )
        job.kind = self.kind
        if logged := self.logged:
            job.walltime, job.killed_at_walltime = logged.walltime or None, False
            job.logged_start, job.logged_hosts = logged.start, logged.hosts
        if (used := self.used) is None:
            return profile
        seconds = profile.seconds if used.seconds is None and isinstance(profile, Delay) else used.seconds
        if seconds is None:
            raise InputError(
                f'{subject} has "used" without "seconds". Add them, or give it a "delay" profile.'
            )
        peaks = _bytes(used.memory, subject), _bytes(used.gpu_memory, subject)
        return Logged(
            seconds, used.cores, used.gpus, *peaks, name=profile.name, return_code=profile.return_code
        )


def _spelt(size: int | None) -> str | None:
    return None if size is None else f"{size >> 20}MiB" if size % (1 << 20) == 0 else f"{size}B"


def _bytes(text: str | None, subject: str) -> int | None:
    if text is None:
        return None
    size = quantity(text, SIZE_UNITS)
    if size is None or size >= UNLIMITED:
        raise InputError(f'{subject} has the size "{text}". Give it with a unit, such as "8GiB".')
    return round(size)
