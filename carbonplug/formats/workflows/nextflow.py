"""Nextflow's trace files, raw and human-readable, and the input sizes that nf-datatrail records."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, tzinfo
from typing import TypeAlias

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.cells import BLANKS, Cells
from carbonplug.formats.files import File
from carbonplug.formats.table import Column, Table, read_table, simplified
from carbonplug.formats.times import parse_times
from carbonplug.formats.workflows.task_records import TaskRecord, amounts, counts, optional
from carbonplug.model.units import parse_duration

_NAME = Column("name", "process")
_REALTIME = Column("realtime")
TRACE_COLUMNS = (_NAME, _REALTIME)
INPUT_COLUMNS = (Column("hash"), Column("path"), Column("size"))

InputSizes: TypeAlias = dict[str, dict[str, float]]
"""For the first eight digits of a hash, which is all that a trace has: the bytes of each task, by name."""

_STATUSES = ("COMPLETED", "CACHED", "FAILED", "ABORTED", "NEW", "SUBMITTED", "RUNNING")
_BYTES = {f"{prefix}b": 1024.0**power for power, prefix in enumerate(("", "k", "m", "g", "t", "p"))}
_WITH_UNIT = re.compile(r"(?i)(.*\d)\s*([kmgtp]?b|%)")
_MILLISECONDS = re.compile(r"(?i)(\d+)\s*ms")


def read_trace(file: File, zone: tzinfo = UTC) -> list[TaskRecord]:
    """Every row, failed ones too, in the file's order. `zone` applies to human-readable dates.

    A trace without `start` or `complete` gets them from `submit`, `duration` and `realtime`.
    """
    return trace_records(read_table(file, TRACE_COLUMNS), zone)


def trace_records(table: Table, zone: tzinfo = UTC) -> list[TaskRecord]:
    def cells(*names: str) -> Cells:
        return table[next((Column(name) for name in names if Column(name) in table), Column(names[0]))]

    def texts(*names: str) -> list[str]:
        return ["" if text == "-" else text.replace("\xa0", " ") for text in cells(*names).text()]

    def moments(name: str) -> np.ndarray:
        column = cells(name)
        unset = replace(column, raw=[re.sub(r"^0$|(?<=^\d{13})\.0$", "", text) for text in column.text()])
        return parse_times(unset, zone, blanks=True)[0]

    names = texts("name", "process")
    cells("name", "process").require(np.array(list(map(bool, names))), "but a task needs a name. Add it.")
    processes = [without_tag(process or name) for process, name in zip(texts("process"), names, strict=True)]
    runtimes = _seconds(cells("realtime"))
    submit, start, complete = moments("submit"), moments("start"), moments("complete")
    duration = cells("duration")  # negative where the clocks of two machines disagree
    duration = replace(duration, raw=["" if text.startswith("-") else text for text in duration.text()])
    complete = np.where(np.isnan(complete), submit + np.array(_seconds(duration), float), complete)
    start = np.where(np.isnan(start), np.maximum(complete - np.array(runtimes, float), submit), start)
    columns = [  # in the order of TaskRecord's fields
        processes,
        _quantities(cells("input_bytes")),
        runtimes,
        [process.partition(":")[0] if ":" in process else "" for process in processes],
        texts("hostname"),
        [text.removesuffix(".0") or str(row) for row, text in enumerate(texts("task_id"), 1)],
        names,
        amounts(cells("cpus")),
        _quantities(cells("%cpu")),
        _quantities(cells("memory")),
        _quantities(cells("peak_rss", "rss")),
        _quantities(cells("rchar", "read_bytes")),
        _quantities(cells("wchar", "write_bytes")),
        *map(optional, (submit, start, complete)),
        _statuses(cells("status")),
        [_short(text) or _hash_in(path) for text, path in zip(texts("hash"), texts("workdir"), strict=True)],
    ]
    return [TaskRecord(*row) for row in zip(*columns, strict=True)]


def without_tag(name: str) -> str:
    """`ALIGN (sample 1)` gives `ALIGN`."""
    return re.split(r"\s\(", name, maxsplit=1)[0] if name.endswith(")") else name


def input_sizes(table: Table) -> InputSizes:
    """The total for each task in nf-datatrail's `input.csv`, which has one row for each file."""
    hashes, paths, sizes = (table[column] for column in INPUT_COLUMNS)
    files = zip(
        hashes.text(), [" ".join(name.split()) for name in table[_NAME].raw], paths.text(), strict=True
    )
    totals: InputSizes = defaultdict(dict)
    for (digits, name, _), size in dict(zip(files, _quantities(sizes), strict=True)).items():
        tasks = totals[_short(digits)]
        tasks[name] = tasks.get(name, 0.0) + (size or 0.0)
    return dict(totals)


def add_input_sizes(records: Iterable[TaskRecord], sizes: InputSizes) -> None:
    """Join by hash, since names repeat. Names only tell apart hashes that start alike."""
    for record in records:
        if record.hash and (tasks := sizes.get(record.hash)):
            record.input_bytes = next(iter(tasks.values())) if len(tasks) == 1 else tasks.get(record.name)


def _statuses(cells: Cells) -> list[str]:
    meanings = {text: simplified(text).upper() or "COMPLETED" for text in set(cells.raw)}
    statuses = [meanings[text] for text in cells.raw]
    cells.require(np.isin(statuses, _STATUSES), f"which is none of {', '.join(_STATUSES)}. Mend it.")
    return statuses


def _short(digits: str) -> str:
    return digits.replace("/", "").lower()[:8]


def _hash_in(workdir: str) -> str:
    match = re.search(r"/([0-9a-f]{2}/[0-9a-f]{30})/?$", workdir)
    return _short(match[1]) if match else ""


def _quantities(cells: Cells) -> list[float | None]:
    """Plain numbers, `121.7%`, or `8.9 MB`, whose units are powers of 1024."""
    matches = list(map(_WITH_UNIT.fullmatch, cells.text()))
    if not any(matches):
        return counts(cells)
    numbers = [match[1] if match else text for match, text in zip(matches, cells.raw, strict=True)]
    scale = np.array([_BYTES.get(match[2].lower(), 1.0) if match else 1.0 for match in matches])
    return amounts(replace(cells, raw=numbers), scale)


def _seconds(cells: Cells) -> list[float | None]:
    """Plain numbers of milliseconds, `523ms` or `4h 41m 19s`."""
    texts = cells.text()
    spelt = {row for row, text in enumerate(texts) if text[-1:].isalpha() and text.lower() not in BLANKS}
    plain = replace(cells, raw=["" if row in spelt else text for row, text in enumerate(texts)])
    seconds = [None if number is None else number / 1000 for number in counts(plain)]
    for row in sorted(spelt):
        text = _MILLISECONDS.sub(lambda match: f"{float(match[1]) / 1000:f}s", texts[row].replace(",", "."))
        try:
            seconds[row] = parse_duration(text, cells.name)
        except InputError:
            raise cells.error(row, "which is not a duration. Give milliseconds, or 1h 2m 3s.") from None
    return seconds
