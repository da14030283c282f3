"""The Standard Workload Format of the Parallel Workloads Archive: one job to a line, -1 for unknown."""

import io
import re
from datetime import datetime, timedelta
from datetime import timezone as fixed_offset
from functools import cache
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.files import File
from carbonplug.formats.logs.records import KIB, Records, positive, repeats, to_workload
from carbonplug.formats.zones import find_zone
from carbonplug.model.units import LONGEST_SECONDS, Floats
from carbonplug.model.workload import Workload

FIELDS = 18
_PARTIAL_STATUSES = (2, 3, 4)
_FAILED_STATUSES = (0, 4, 5)
_START_TIME = rb";[ \t]*(?i:UnixStartTime)[ \t]*:[ \t]*(\d{1,12})\b"


class _Columns(NamedTuple):
    """The first 14 fields. Memory is in KiB per processor; CPU time is the mean over the processors."""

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
    executable: Floats

    @property
    def processors(self) -> Floats:
        return np.where(self.allocated_processors > 0, self.allocated_processors, self.requested_processors)


_USED = len(_Columns._fields)


def read_swf(file: File, name: str, timezone: str | None) -> Workload:
    log = _Columns(*_table(file).T)
    if (origins := _origins(file, len(log.submit_time))) is not None:
        log = log._replace(submit_time=np.where(log.submit_time >= 0, log.submit_time + origins, -1))
    partial = np.isin(log.status, _PARTIAL_STATUSES)
    numbers = log.job_number if origins is None else log.job_number + 1j * origins
    summed_up = partial & np.isin(numbers, numbers[~partial])
    processors = np.ceil(log.processors)
    kibibytes = np.where(log.requested_memory > 0, log.requested_memory, np.maximum(log.used_memory, 0))
    ids, users = list(map(str, log.job_number.astype(np.int64).tolist())), _labels(log.user)
    faults = {"part of a job that another row sums up": summed_up}
    if origins is not None:
        faults["repeats another row"] = repeats(ids, users, log.submit_time, log.run_time) & ~partial
    records = Records(
        ids=ids,
        submit=np.where(log.submit_time >= 0, log.submit_time, np.nan),
        start=np.where(log.wait_time >= 0, log.submit_time + log.wait_time, np.nan),
        seconds=log.run_time,
        count=processors,
        cores=np.ones(len(processors)),
        memory_bytes=kibibytes * KIB,
        walltime=log.requested_time,
        # Logs write a CPU time of 0 where they measured none.
        busy_cores=log.processors * positive(log.cpu_time) / positive(log.run_time),
        peak_memory_bytes=log.used_memory * KIB * processors,
        return_code=np.isin(log.status, _FAILED_STATUSES).astype(float),
        user=users,
        project=_labels(log.group),
        kind=_labels(log.executable),
        faults=faults,
    )
    least = 0.0 if origins is None else float(origins[0])  # the first header dates its own jobs
    return to_workload(records, file, name, lambda first: _start(file, first - least, timezone))


def _origins(file: File, jobs: int) -> Floats | None:
    """If logs were joined, how much later than the earliest each job's own log starts."""
    if len(re.findall(_START_TIME, file.data)) < 2:
        return None
    _, *parts = re.split(_START_TIME, file.data)
    sizes = [sum(map(bool, map(_words, _lines(file._replace(data=b";" + part))))) for part in parts[1::2]]
    if sum(sizes) < jobs:
        raise file.error(
            "joins logs of which the first has no UnixStartTime. Give each as a file of its own."
        )
    starts = np.array(list(map(float, parts[::2])))
    return np.repeat(starts - starts.min(), sizes)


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


def _labels(numbers: Floats) -> list[str]:
    return list(map(cache(lambda number: f"{number:.0f}" if number >= 0 else ""), numbers.tolist()))


def _start(file: File, first_submission: float, timezone: str | None) -> datetime | None:
    """In the log's own zone if it names one, so that it keeps its time of day wherever it is replayed."""
    comments = "".join(takewhile(lambda line: not _words(line), _lines(file)))
    fields = re.findall(r"^[ \t]*;[ \t]*(\w+)[ \t]*:[ \t]*(\S+)", comments, re.MULTILINE)
    header = {key.lower(): value for key, value in fields if value != "-1"}
    if "unixstarttime" not in header:
        return None
    zone = find_zone(timezone) if timezone else None
    try:
        if "timezonestring" in header:
            zone = find_zone(header["timezonestring"])
        elif "timezone" in header or zone is None:
            zone = fixed_offset(timedelta(seconds=float(header.get("timezone", 0))))
        return datetime.fromtimestamp(float(header["unixstarttime"]) + first_submission, zone)
    except InputError as error:
        raise file.error(f"TimeZoneString: {error}") from None
    except (ValueError, OverflowError, OSError):
        raise file.error(
            "the header gives no valid date. UnixStartTime is in seconds since 1970, and TimeZone in "
            "seconds east of UTC."
        ) from None
