"""Tasks from any file that lists them: a plain table, a Nextflow trace or a WfFormat instance."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.csv_writer import csv_chunks
from carbonplug.formats.files import File, PathLike, read_file
from carbonplug.formats.table import Column, Table, read_table
from carbonplug.formats.workflows import nextflow
from carbonplug.formats.workflows.dax import read_dax
from carbonplug.formats.workflows.task_records import TaskRecord, amounts, counts
from carbonplug.formats.workflows.wfformat import read_wfformat

_TASK = Column("task", "task name")
_INPUT = Column("input_bytes", "input size( bytes)?")
_RUNTIME = Column("runtime_seconds", "runtime s")
_TEXTS = (Column("node", "host(name)?|machine"), Column("workflow"))
_NUMBERS = (
    _INPUT,
    _RUNTIME,
    Column("cpu_percent", "% cpu|cpu %"),
    Column("cpus"),
    Column("memory_bytes"),
    Column("peak_memory_bytes"),
    Column("read_bytes"),
    Column("write_bytes"),
)
_INPUT_FILES = ("input.csv", "input.csv.gz")


def read_runs(path: PathLike) -> list[TaskRecord]:
    """The tasks that ran to their end, from a file or a folder."""
    records = _read(path, [_TASK, _INPUT, _RUNTIME])
    runs = [record for record in records if record.succeeded and record.runtime_seconds is not None]
    if not runs:
        raise InputError(f"{path}: has no completed task with a runtime. Give a run that finished.")
    return runs


def read_tasks(path: PathLike) -> list[TaskRecord]:
    """The tasks to predict, in the file's order. A failed attempt that was tried again is left out."""
    records = _read(path, [_TASK, _INPUT])
    done = {record.name for record in records if record.succeeded}
    return [record for record in records if record.succeeded or record.name not in done]


def run_files(path: PathLike) -> list[Path]:
    """The file itself; or a folder's `runs.csv`; or else every file below it with `trace` in its name."""
    path = Path(path)
    if not path.is_dir():
        return [path]
    if (path / "runs.csv").is_file():
        return [path / "runs.csv"]
    traces = sorted(found for found in path.rglob("*trace*") if is_trace_name(found))
    if not traces:
        raise InputError(f"{path}: holds no runs.csv and no trace, such as trace.txt. Name the files.")
    return traces


def is_trace_name(path: Path) -> bool:
    """Nextflow's work folders hold a `.command.trace` for each task, which is another thing."""
    return bool(re.fullmatch(r"(?!\.).*trace.*\.(txt|csv|tsv)(\.gz)?", path.name)) and path.is_file()


def runs_csv(records: Sequence[TaskRecord]) -> Iterator[bytes]:
    """A plain table, without the optional columns that would be empty."""
    table = {
        column.name: np.array(values, float) if column in _NUMBERS else values
        for column in (*_TEXTS, _TASK, *_NUMBERS)
        for values in [[getattr(record, column.name) for record in records]]
        if column == _INPUT or any(value not in (None, "") for value in values)
    }
    return csv_chunks(table)


def _read(path: PathLike, required: list[Column]) -> list[TaskRecord]:
    return [record for each in run_files(path) for record in _read_one(read_file(each), required)]


def _read_one(file: File, required: list[Column]) -> list[TaskRecord]:
    if re.match(rb"(\xef\xbb\xbf)?\s*\{", file.data):
        return read_wfformat(file).tasks
    if re.match(rb"(\xef\xbb\xbf)?\s*<", file.data):
        return read_dax(file)
    if table := _table(file, nextflow.TRACE_COLUMNS):
        records = nextflow.trace_records(table)
        _add_sizes_beside(file, records)
        return records
    try:
        return _plain(read_table(file, required), blanks=_RUNTIME not in required)
    except InputError:
        if _table(file, nextflow.INPUT_COLUMNS):
            raise file.error(
                "lists input files, not tasks. Name the trace instead, and keep this beside it as input.csv."
            ) from None
        raise


def _table(file: File, columns: Sequence[Column]) -> Table | None:
    """The table, if the file has these columns. Faults below the header are still errors."""
    head = file._replace(data=file.data[: 1 << 16])
    if not re.search("(?i)" + ".?".join(columns[-1].name), head.text):
        return None
    try:
        return read_table(file, columns)
    except InputError as error:
        if "It needs a header" in str(error):
            return None
        raise


def _add_sizes_beside(trace: File, records: Iterable[TaskRecord]) -> None:
    """A file of that name may be anything, such as a sample sheet, and then it is passed over."""
    for name in _INPUT_FILES:
        path = Path(trace.name).with_name(name)
        if path.is_file() and (table := _table(read_file(path), nextflow.INPUT_COLUMNS)):
            nextflow.add_input_sizes(records, nextflow.input_sizes(table))


def _plain(table: Table, *, blanks: bool) -> list[TaskRecord]:
    names = table[_TASK].text()
    table[_TASK].require(np.array(list(map(bool, names))), "but a task needs a name. Add it.")
    records = [
        TaskRecord(nextflow.without_tag(name), id=str(row), name=name) for row, name in enumerate(names, 1)
    ]
    for column in (*_TEXTS, *_NUMBERS):
        if column in table:
            for record, value in zip(records, _values(table, column, blanks), strict=True):
                setattr(record, column.name, value)
    return records


def _values(table: Table, column: Column, blanks: bool) -> Sequence[str | float | None]:
    cells = table[column]
    if column in _TEXTS:
        return cells.text()
    if column.name.endswith("bytes"):
        return counts(cells)
    if column.name.endswith("percent"):
        cells = replace(cells, raw=[text.removesuffix("%") for text in cells.text()])
    return amounts(cells, blanks=blanks or column != _RUNTIME)
