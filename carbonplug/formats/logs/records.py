"""What any job log says, column by column, and the workload that it makes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from itertools import repeat
from typing import Any, Protocol, TypeAlias

import numpy as np
from msgspec.structs import replace

from carbonplug.formats.files import File
from carbonplug.model.profiles import Logged, Profile
from carbonplug.model.units import Floats, Ints
from carbonplug.model.workload import Job, Request, Workload

KIB, MIB = 2.0**10, 2.0**20
LATEST_DATE = 1e11
"""In Unix seconds: the year 5138."""
Flags: TypeAlias = np.ndarray[tuple[int, ...], np.dtype[np.bool_]]

_CHUNK_ROWS = 20_000
_LARGEST = 2.0**61


@dataclass(frozen=True, kw_only=True)
class Records:
    """One row for each job, in the log's order. NaN is an unknown value, and None a column that is absent.

    The fields are those of `Job`, `Request` and `Logged`. Times are in the log's own seconds.
    """

    ids: Sequence[str]
    submit: Floats
    start: Floats
    seconds: Floats
    count: Floats
    cores: Floats
    memory_bytes: Floats
    walltime: Floats
    busy_cores: Floats
    peak_memory_bytes: Floats
    return_code: Floats
    user: Sequence[str]
    project: Sequence[str]
    kind: Sequence[str]
    gpus: Floats | None = None
    gpu_memory_bytes: Floats | None = None
    one_per_host: Flags | None = None
    busy_gpus: Floats | None = None
    peak_gpu_memory_bytes: Floats | None = None
    light: Floats | None = None
    max_wait: Floats | None = None
    partition: Sequence[str] | None = None
    hosts: Sequence[tuple[str, ...]] | None = None
    faults: Mapping[str, Flags] = field(default_factory=dict)
    """The rows that cannot run, by reason."""
    assumptions: Mapping[str, Flags] = field(default_factory=dict)
    has_local_times: bool = False


def positive(values: Floats) -> Floats:
    """The values, with NaN for 0 and less, and for what is too small to divide by."""
    return np.where(values > 1e-100, values, np.nan)


def first_known(*columns: Floats | float) -> Floats:
    """For each row, the first value that is not NaN."""
    known = np.asarray(columns[0], float)
    for column in columns[1:]:
        known = np.where(np.isnan(known), column, known)
    return known


def greatest_by(keys: Ints, length: int, values: Floats) -> Floats:
    """For each key below `length`, the greatest of its known values."""
    greatest = np.full(length, np.nan)
    np.fmax.at(greatest, keys, values)
    return greatest


def repeats(ids: Sequence[str], users: Sequence[str], start: Floats, seconds: Floats) -> Flags:
    """The rows that tell of the same run as another, as in exports that overlap. The longest is kept.

    The clusters and access points of one site give out the same ids, so the user counts too.
    """
    repeated = np.zeros(len(ids), bool)
    if len(set(ids)) < len(ids):
        starts, order = np.nan_to_num(start).tolist(), np.argsort(np.nan_to_num(seconds), kind="stable")
        kept = {(ids[row], users[row], starts[row]): row for row in order.tolist()}
        repeated[:] = True
        repeated[list(kept.values())] = False
    return repeated


def to_workload(log: Records, file: File, name: str, date_of: Callable[[float], datetime | None]) -> Workload:
    """The jobs that can run, shifted to begin at second 0. `date_of` dates one of the log's times."""
    usable, skipped = _usable(log)
    if not usable.any():
        reasons = ", ".join(
            f"{count:,} with {reason}" if reason.startswith("no ") else f"{count:,} {reason}"
            for reason, count in skipped.items()
        )
        raise file.error(
            f"has no job that can run: {reasons or 'it is empty'}. Check its fields and its dates."
        )
    submit = np.fmin(log.submit, log.start)
    order = np.flatnonzero(usable)
    order = order[np.argsort(submit[order], kind="stable")]
    first = float(submit[order[0]])
    submit, start = submit - first, log.start - first
    busy_cores = np.minimum(log.busy_cores, log.count * log.cores)
    walltime, peak = positive(log.walltime), positive(log.peak_memory_bytes)

    jobs: list[Job] = []
    profiles: list[Profile] = []
    request = cache(Request)
    for position in range(0, len(order), _CHUNK_ROWS):
        rows = _Rows(order[position : position + _CHUNK_ROWS])
        sizes = (log.count, log.cores, log.memory_bytes, log.gpus, log.gpu_memory_bytes)
        apart = repeat(False) if log.one_per_host is None else log.one_per_host[rows.index].tolist()
        jobs += map(
            Job,
            rows.of(log.ids, ""),
            rows.numbers(submit),
            map(request, *(rows.whole(size, 0) for size in sizes), apart, rows.of(log.partition, "")),
            rows.numbers(walltime),
            repeat(name),
            repeat(False),
            rows.of(log.user, ""),
            rows.of(log.project, ""),
            rows.numbers(log.max_wait),
            repeat(None),
            rows.whole(log.light),
            rows.of(log.kind, ""),
            rows.numbers(start),
            rows.of(log.hosts, ()),
        )
        profiles += map(
            Logged,
            rows.numbers(log.seconds),
            rows.numbers(busy_cores),
            rows.numbers(log.busy_gpus),
            rows.whole(peak),
            rows.whole(log.peak_gpu_memory_bytes),
        )
    codes = log.return_code[order]
    for position in np.flatnonzero(codes).tolist():
        profiles[position] = replace(profiles[position], return_code=int(codes[position]))
    if len({job.id for job in jobs}) < len(jobs):
        tell_apart(jobs)
    assumptions = {
        **log.assumptions,
        "used more CPU time than their cores give, and load them fully": log.busy_cores
        > log.count * log.cores,
        "started before their submission, which was moved there": log.start < log.submit,
    }
    return Workload(
        jobs,
        profiles,
        name,
        start=date_of(first),
        logged_span_seconds=float(np.max((first_known(start, submit) + log.seconds)[order])),
        skipped=skipped,
        sources=(file.source,),
        assumed=+Counter({what: int(np.count_nonzero(rows & usable)) for what, rows in assumptions.items()}),
        has_local_times=log.has_local_times,
    )


class _Rows:
    """Picks rows from columns, as Python values."""

    def __init__(self, index: Ints) -> None:
        self.index = index
        self._list = index.tolist()

    def of(self, column: Sequence[Any] | None, absent: object) -> Iterable[Any]:
        return repeat(absent) if column is None else map(column.__getitem__, self._list)

    def numbers(
        self, column: Floats | None, unknown: int | None = None, whole: bool = False
    ) -> Iterable[Any]:
        if column is None or (missing := np.isnan(values := column[self.index])).all():
            return repeat(unknown, len(self.index))
        known: Any = np.fmin(np.ceil(values), _LARGEST).astype(np.int64) if whole else values
        if missing.any():
            known = known.astype(object)
            known[missing] = unknown
        picked: list[Any] = known.tolist()
        return picked

    def whole(self, column: Floats | None, unknown: int | None = None) -> Iterable[Any]:
        return self.numbers(column, unknown, whole=True)


def _usable(log: Records) -> tuple[Flags, Counter[str]]:
    """The rows that can run, and the others counted by their first fault."""
    faults = {
        **log.faults,
        "no submit time": np.isnan(log.submit),
        "no run time": ~(log.seconds > 0),
        "no processors": ~((log.count > 0) & (log.cores > 0)),
    }
    usable = np.ones(len(log.ids), bool)
    skipped: Counter[str] = Counter()
    for reason, faulty in faults.items():
        skipped[reason] = int(np.count_nonzero(usable & faulty))
        usable &= ~faulty
    return usable, +skipped


class _Identified(Protocol):
    id: str


def tell_apart(jobs: Iterable[_Identified]) -> None:
    """Ids recur for requeued jobs, and where logs were joined or a counter wrapped. The second 7 is 7.2."""
    seen: Counter[str] = Counter()
    for job in jobs:
        seen[job.id] += 1
        if seen[job.id] > 1:
            job.id = f"{job.id}.{seen[job.id]}"
