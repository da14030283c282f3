"""The files that a run of Batsim 4 leaves: what it did with each job and host, and the energy it counted."""

import math
import os
from collections import defaultdict, deque
from pathlib import Path
from typing import NamedTuple

import numpy as np

from carbonplug.errors import InputError
from carbonplug.formats.cells import Cells
from carbonplug.formats.files import File, PathLike, read_file
from carbonplug.formats.table import Column, Table, read_table
from carbonplug.model.hostset import HostSet
from carbonplug.model.source import Source
from carbonplug.model.units import Floats
from carbonplug.model.workload import JobState

_ID, _WORKLOAD, _STATE = Column("job_id"), Column("workload_name"), Column("final_state")
_SUBMIT, _START, _FINISH = Column("submission_time"), Column("starting_time"), Column("finish_time")
_HOSTS, _JOULES = Column("allocated_resources"), Column("consumed_energy")
_METADATA = Column("metadata", required=False)
_TIME, _ENERGY, _EVENT = Column("time"), Column("energy"), Column("event_type")
_MACHINES, _PSTATE = Column("machine_id"), Column("new_pstate")

_RETURN_CODES: dict[str, int | None] = {
    JobState.COMPLETED: 0,
    JobState.FAILED: 1,
    JobState.TIMED_OUT: -1,
    JobState.KILLED: -2,
    JobState.REJECTED: None,
}


class RecordedJob(NamedTuple):
    submit_time: float
    start: float
    finish: float
    return_code: int | None
    """None for a rejected job."""
    hosts: HostSet
    joules: float
    metadata: str


class RecordedSwitch(NamedTuple):
    start: float
    end: float
    hosts: HostSet
    pstate: int


class BatsimOutputs(NamedTuple):
    prefix: str
    jobs: dict[str, RecordedJob]
    switches: list[RecordedSwitch]
    times: Floats
    joules: Floats
    """The energy up to each of `times`."""
    sources: list[Source]


def read_batsim_outputs(prefix: PathLike) -> BatsimOutputs:
    """`prefix` is what Batsim's `-e` was, or the path of its jobs file."""
    stem = os.fspath(prefix).removesuffix(".gz").removesuffix("_jobs.csv")
    if Path(stem).is_dir() and not _path(stem, "jobs"):
        stem = str(Path(stem) / "out")
    jobs = _open(stem, "jobs", "Give the prefix that Batsim's -e had.")
    energy = _open(stem, "consumed_energy", "Batsim writes it with -E. Run it again with that flag.")
    sources = [jobs.source, energy.source]

    table = _table(jobs, [_ID, _WORKLOAD, _STATE, _SUBMIT, _START, _FINISH, _HOSTS, _JOULES, _METADATA])
    recorded = _jobs(table) if table else {}
    last = max((job.finish for job in recorded.values() if job.return_code is not None), default=0.0)
    times: Floats = np.zeros(0)
    joules, exact, switches = times, times, []
    if table := _table(energy, [_TIME, _ENERGY, _EVENT]):
        times, joules = table[_TIME].numbers(), table[_ENERGY].numbers()
        table[_TIME].require(np.diff(times, prepend=0.0) >= 0, "before the row above. Keep Batsim's order.")
        exact = times[[kind.lower() == "p" for kind in table[_EVENT].text()]]
    if times.max(initial=0.0) < last * (1 - 1e-12) - 1e-4:
        raise energy.error(f"stops before the last job ends, at {last:.10g} s. Give the whole file.")
    if len(exact):
        changes = _open(stem, "pstate_changes", "It says which hosts changed pstate. Copy it here too.")
        switches = _switches(read_table(changes, [_TIME, _MACHINES, _PSTATE]), exact.tolist())
        sources.append(changes.source)
    return BatsimOutputs(stem, recorded, switches, times, joules, sources)


def _path(stem: str, name: str) -> str | None:
    return next(filter(os.path.isfile, (f"{stem}_{name}.csv", f"{stem}_{name}.csv.gz")), None)


def _open(stem: str, name: str, mend: str) -> File:
    if path := _path(stem, name):
        return read_file(path)
    raise InputError(f"{stem}_{name}.csv: there is no such file. {mend}")


def _table(file: File, columns: list[Column]) -> Table | None:
    """None for a header alone, which Batsim writes when no job ran."""
    return None if len(file.text.strip().splitlines()) == 1 else read_table(file, columns)


def _host_sets(cells: Cells) -> list[HostSet]:
    texts, parsed = cells.text(), {}
    for row, text in enumerate(texts):
        try:
            if text not in parsed:
                parsed[text] = HostSet.parse(text)
        except ValueError:
            raise cells.error(
                row, 'which is not a set of hosts such as "0-2 5". Give Batsim\'s file.'
            ) from None
    return [parsed[text] for text in texts]


def _jobs(table: Table) -> dict[str, RecordedJob]:
    states = [state.upper() for state in table[_STATE].text()]
    table[_STATE].require(np.isin(states, list(_RETURN_CODES)), f"not one of {', '.join(_RETURN_CODES)}.")
    codes = [_RETURN_CODES[state] for state in states]
    rejected = np.array([code is None for code in codes])
    start, finish, joules = (table[column].numbers(blanks=True) for column in (_START, _FINISH, _JOULES))
    table[_START].require(rejected | (start >= 0), "but the job ran. Give the time in seconds.")
    table[_FINISH].require(rejected | (finish >= start), "which is not after the job's start.")
    hosts = _host_sets(table[_HOSTS])
    table[_HOSTS].require(rejected | np.array(list(map(bool, hosts))), "but the job ran. Give its hosts.")
    names = map("!".join, zip(table[_WORKLOAD].text(), table[_ID].text(), strict=True))
    times = (column.tolist() for column in (table[_SUBMIT].numbers(), start, finish))
    recorded = map(RecordedJob, *times, codes, hosts, joules.tolist(), table[_METADATA].text())
    jobs: dict[str, RecordedJob] = {}
    for row, (name, job) in enumerate(zip(names, recorded, strict=True)):
        if jobs.setdefault(name, job) is not job:
            raise table[_ID].error(row, "which an earlier row has too. Keep one row for each job.")
    return jobs


def _switches(table: Table, exact: list[float]) -> list[RecordedSwitch]:
    """Times here have six digits. After those for second 0, each row is a `p` row of the energy trace."""
    first, hosts = len(table) - len(exact), _host_sets(table[_MACHINES])
    rounded, pstates = table[_TIME].numbers().tolist(), table[_PSTATE].numbers().tolist()
    if first < 0:
        raise table.file.error("has fewer rows than the energy trace has changes. Give the whole file.")
    switches: list[RecordedSwitch] = []
    asked: defaultdict[str, deque[int]] = defaultdict(deque)
    for row, time in enumerate(exact, first):
        if not math.isclose(time, rounded[row], rel_tol=1e-5, abs_tol=1e-5):
            raise table[_TIME].error(row, f"but the energy trace has {time:.10g}. Give the files of one run.")
        under_way = asked[str(hosts[row])]
        if pstates[row] < 0:
            under_way.append(len(switches))
            switches.append(RecordedSwitch(time, time, hosts[row], -1))
        elif under_way:
            index = under_way.popleft()
            switches[index] = switches[index]._replace(end=time, pstate=int(pstates[row]))
        else:
            raise table[_PSTATE].error(row, "but no earlier row begins that change. Give Batsim's file.")
    if any(asked.values()):
        raise table.file.error("ends before its last change of pstate does. Give the whole file.")
    return switches
