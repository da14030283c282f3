"""The Standard Workload Format of the Parallel Workloads Archive: one job to a line, -1 for unknown."""

import io
import re
from collections import Counter
from datetime import datetime, timedelta
from datetime import timezone as fixed_offset
from functools import cache
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.batsim_jobs import shared_request
from carbonplug.formats.files import File
from carbonplug.formats.times import find_zone
from carbonplug.model.profiles import Logged, Profile
from carbonplug.model.units import LONGEST_SECONDS, Floats
from carbonplug.model.workload import Job, Workload

FIELDS = 18
_PARTIAL_STATUSES = (2, 3, 4)
_CHUNK_ROWS = 20_000


class _Columns(NamedTuple):
    """The first 13 fields. Memory is in KiB per processor; CPU time is the mean over the processors."""

    job_number: Floats
    submit_time: Floats
    wait_time: Floats
    run_time: Floats
    allocated_processors: Floats
    cpu_time: Floats
    used_memory: Floats
    requested_processors: Floats
    requested_time: Floats
    requested_memory: Floats
    status: Floats
    user: Floats
    group: Floats

    @property
    def processors(self) -> Floats:
        return np.where(self.allocated_processors > 0, self.allocated_processors, self.requested_processors)


_USED = len(_Columns._fields)


def read_swf(file: File, name: str, timezone: str | None) -> Workload:
    table, skipped = _runnable(_table(file))
    if not len(table):
        reasons = ", ".join(f"{count:,} with {reason}" for reason, count in skipped.items())
        raise file.error(f"has no job that can run: {reasons}. Check the order of its fields.")
    log = _Columns(*table.T)
    first = float(log.submit_time[0])
    log.submit_time[:] -= first
    jobs: list[Job] = []
    profiles: list[Profile] = []
    shared_profile = cache(Logged)
    for row in range(0, len(table), _CHUNK_ROWS):
        part = _Columns(*table[row : row + _CHUNK_ROWS].T)
        jobs += _jobs(part, name)
        profiles += map(shared_profile, part.run_time.tolist(), _busy_cores(part))
    if len(np.unique(log.job_number)) < len(jobs):
        _tell_apart(jobs)
    return Workload(
        jobs,
        profiles,
        name,
        start=_start(file, first, timezone),
        logged_span_seconds=float(np.max(log.submit_time + np.maximum(log.wait_time, 0) + log.run_time)),
        skipped=skipped,
        sources=(file.source,),
    )


def _lines(file: File) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(file.data), encoding="utf-8-sig", errors="replace")


def _words(line: str) -> list[str]:
    return line.partition(";")[0].split()


def _table(file: File) -> Floats:
    lines = _lines(file)
    first = next(filter(_words, lines), None)
    if first is None:
        raise file.error(f'has only ";" comments. Give a log with one job to a line, in {FIELDS} fields.')
    columns = (*range(_USED), FIELDS - 1)  # the last only to notice rows that were cut short
    try:
        table = np.loadtxt(chain([first], lines), _number_type(file), ";", usecols=columns, ndmin=2)
    except ValueError:
        raise _first_fault(file) from None
    if not -LONGEST_SECONDS <= table.min() <= table.max() <= LONGEST_SECONDS:
        raise _first_fault(file)
    return table[:, :_USED].astype(np.float64)


def _number_type(file: File) -> type[np.int64 | np.float64]:
    """Most logs hold only whole numbers, which NumPy reads three times as fast."""
    other_characters = file.data.translate(None, b"0123456789- \t")
    return np.float64 if re.search(rb"(?:\A|[\r\n])[^;\r\n]", other_characters) else np.int64


def _first_fault(file: File) -> InputError:
    """Look for the line that NumPy refused: its message counts rows, and leaves comments out."""
    for number, line in enumerate(_lines(file), 1):
        words = _words(line)
        if 0 < len(words) < FIELDS:
            return file.error(
                f"has {len(words)} of the {FIELDS} fields of an SWF job. Separate them by spaces, "
                'write -1 for unknown ones, and start a comment with ";".',
                number,
            )
        for field, word in zip((*_Columns._fields, "think_time"), words[:_USED] + words[17:18], strict=False):
            is_number = re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", word, re.ASCII)
            if not is_number or abs(float(word)) > LONGEST_SECONDS:
                return file.error(
                    f'the {field.replace("_", " ")} is "{word}". Give a number up to {LONGEST_SECONDS:g}, '
                    "or -1 for unknown.",
                    number,
                )
    return file.error(f"is not an SWF log. Give one job to a line, as {FIELDS} numbers.")


def _runnable(table: Floats) -> tuple[Floats, Counter[str]]:
    """The rows that can run, in order of submission, and the others counted by their first fault."""
    log = _Columns(*table.T)
    partial = np.isin(log.status, _PARTIAL_STATUSES)
    faults = {
        "part of a job that another row sums up": partial & np.isin(log.job_number, log.job_number[~partial]),
        "no submit time": log.submit_time < 0,
        "no run time": log.run_time <= 0,
        "no processors": log.processors <= 0,
    }
    usable = np.ones(len(table), bool)
    skipped: Counter[str] = Counter()
    for reason, faulty in faults.items():
        skipped[reason] = int(np.count_nonzero(usable & faulty))
        usable &= ~faulty
    rows = np.flatnonzero(usable)
    return table[rows[np.argsort(log.submit_time[rows], kind="stable")]], +skipped


def _jobs(log: _Columns, workload: str) -> list[Job]:
    label = cache(lambda number: f"{number:.0f}" if number >= 0 else "")
    kibibytes = np.where(log.requested_memory > 0, log.requested_memory, np.maximum(log.used_memory, 0))
    return [
        Job(
            str(number),
            submitted,
            shared_request(count, 1, memory),
            asked or None,
            workload,
            False,
            user,
            group,
        )
        for number, submitted, count, memory, asked, user, group in zip(
            log.job_number.astype(np.int64).tolist(),
            log.submit_time.tolist(),
            np.ceil(log.processors).astype(np.int64).tolist(),
            (kibibytes * 1024).astype(np.int64).tolist(),
            np.maximum(log.requested_time, 0).tolist(),
            map(label, log.user.tolist()),
            map(label, log.group.tolist()),
            strict=True,
        )
    ]


def _busy_cores(log: _Columns) -> list[float | None]:
    """None for all cores. Logs write a CPU time of 0 where they measured none, so that is unknown too."""
    partly = (log.cpu_time > 0) & (log.cpu_time < log.run_time)
    cores = log.processors * np.where(partly, log.cpu_time, 0) / log.run_time
    return [busy or None for busy in cores.tolist()]


def _tell_apart(jobs: list[Job]) -> None:
    """Job numbers recur in logs that were joined, or whose counter wrapped. The second 7 becomes 7.2."""
    seen: Counter[str] = Counter()
    for job in jobs:
        seen[job.id] += 1
        if seen[job.id] > 1:
            job.id = f"{job.id}.{seen[job.id]}"


def _start(file: File, first_submission: float, timezone: str | None) -> datetime | None:
    comments = "".join(takewhile(lambda line: not _words(line), _lines(file)))
    fields = re.findall(r"^[ \t]*;[ \t]*(\w+)[ \t]*:[ \t]*(\S+)", comments, re.MULTILINE)
    header = {key.lower(): value for key, value in fields if value != "-1"}
    if "unixstarttime" not in header:
        return None
    zone = find_zone(timezone) if timezone else None
    try:
        if zone is None and "timezonestring" in header:
            zone = find_zone(header["timezonestring"])
        zone = zone or fixed_offset(timedelta(seconds=float(header.get("timezone", 0))))
        return datetime.fromtimestamp(float(header["unixstarttime"]) + first_submission, zone)
    except InputError as error:
        raise file.error(f"TimeZoneString: {error}") from None
    except (ValueError, OverflowError, OSError):
        raise file.error(
            "the header gives no valid date. UnixStartTime is in seconds since 1970, and TimeZone in "
            "seconds east of UTC."
        ) from None
