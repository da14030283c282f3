"""Slurm's accounting as JSON: `sacct --json`, and the replies of slurmrestd's `slurmdb` job calls."""

import math
from collections.abc import Iterable
from typing import Annotated, TypeAlias

import msgspec
import numpy as np
from msgspec import Meta, Struct

from carbonplug.formats.cells import Cells
from carbonplug.formats.files import File
from carbonplug.formats.json_values import checked, decode
from carbonplug.formats.logs import slurm_values
from carbonplug.formats.logs.records import LATEST_DATE, MIB, Records, first_known, positive
from carbonplug.formats.logs.slurm_jobs import Jobs, Steps, slurm_records
from carbonplug.model.units import MINUTE, Floats

_NO_VALUE = 0xFFFFFFFE
"""Slurm's mark for an unset number. The one after it means infinite."""
_Plain: TypeAlias = Annotated[int, Meta(ge=-(1 << 31), le=int(LATEST_DATE))]


class _Boxed(Struct, gc=False):
    number: Annotated[float, Meta(ge=0)] = 0
    set: bool = True
    infinite: bool = False


_Number: TypeAlias = _Plain | _Boxed | None
"""Since Slurm 23.02, many numbers come in a box."""


class _Resource(Struct, gc=False):
    type: str
    count: float | None = None
    name: str | None = None


class _Usage(Struct, frozen=True, gc=False):
    max: list[_Resource] = []
    total: list[_Resource] = []


class _CpuTime(Struct, frozen=True, gc=False):
    seconds: _Plain = 0
    microseconds: _Plain = 0


class _Time(Struct, frozen=True, gc=False):
    submission: _Number = None
    start: _Number = None
    end: _Number = None
    elapsed: _Number = None
    limit: _Number = None
    user: _CpuTime = _CpuTime()
    system: _CpuTime = _CpuTime()
    total: _CpuTime = _CpuTime()

    @property
    def cpu_seconds(self) -> float:
        total, user, system = (t.seconds + t.microseconds / 1e6 for t in (self.total, self.user, self.system))
        return total or user + system


class _StepResources(Struct, frozen=True, gc=False):
    requested: _Usage = _Usage()
    """Despite its name, this is sacct's `TRESUsageIn`, with memory in bytes."""


class _Tasks(Struct, frozen=True, gc=False):
    count: _Number = None


class _Step(Struct, gc=False):
    time: _Time = _Time()
    tres: _StepResources = _StepResources()
    tasks: _Tasks = _Tasks()


class _Resources(Struct, frozen=True, gc=False):
    allocated: list[_Resource] = []
    requested: list[_Resource] = []


class _Array(Struct, frozen=True, gc=False):
    job_id: _Number = None
    task_id: _Number = None


class _State(Struct, frozen=True, gc=False):
    current: str | list[str] = ""


class _Exit(Struct, frozen=True, gc=False):
    return_code: _Number = None


class _Job(Struct, gc=False):
    job_id: int
    time: _Time
    tres: _Resources
    user: str | None = None
    account: str | None = None
    name: str | None = None
    partition: str | None = None
    nodes: str | None = None
    allocation_nodes: _Number = None
    state: _State = _State()
    array: _Array = _Array()
    exit_code: _Exit = _Exit()
    steps: list[_Step] = []

    @property
    def id(self) -> str:
        """As sacct's table spells it."""
        array, task = _value(self.array.job_id), _value(self.array.task_id)
        return f"{array:.0f}_{task:.0f}" if array > 0 and task >= 0 else str(self.job_id)


class _Reply(Struct):
    jobs: list[_Job]


def read_slurm_json(file: File) -> Records:
    try:
        jobs = msgspec.json.decode(file.text, type=_Reply).jobs
    except (msgspec.DecodeError, RecursionError):  # the slower way names the fault
        jobs = checked(decode(file, file.text), _Reply, file.name).jobs
    ids = [job.id for job in jobs]
    nodes = Cells("nodes", [job.nodes or "" for job in jobs], lambda row: f'{file.name}: job "{ids[row]}"')
    held = [_amounts(job.tres.allocated or job.tres.requested) for job in jobs]
    start = positive(_column(job.time.start for job in jobs))
    cores, node_count, memory, gpus = (
        np.array([amounts.get(name, math.nan) for amounts in held], float)
        for name in ("cpu", "node", "mem", "gpu")
    )
    states = [job.state.current for job in jobs]
    found = Jobs(
        ids,
        [job.user or "" for job in jobs],
        [job.account or "" for job in jobs],
        [job.name or "" for job in jobs],
        [job.partition or "" for job in jobs],
        [state if isinstance(state, str) else " ".join(state) for state in states],
        nodes.parsed(slurm_values.node_names, "which is not a list of nodes such as node[01-04,07]."),
        positive(_column(job.time.submission for job in jobs)),
        start,
        first_known(_column(job.time.elapsed for job in jobs), _column(job.time.end for job in jobs) - start),
        _column(job.time.limit for job in jobs) * MINUTE,
        cores,
        first_known(node_count, _column(job.allocation_nodes for job in jobs)),
        memory * MIB,
        gpus,
        np.array([job.time.cpu_seconds for job in jobs], float),
        _column(job.exit_code.return_code for job in jobs).clip(0, 255),
    )
    owner = np.repeat(np.arange(len(jobs)), [len(job.steps) for job in jobs])
    used = np.array([_used(step) for job in jobs for step in job.steps], float).reshape(-1, 4)
    return slurm_records(found, Steps(owner, *used.T), {}, {})


def _value(number: _Number) -> float:
    plain = (
        (number.number if number.set and not number.infinite else None)
        if isinstance(number, _Boxed)
        else number
    )
    return math.nan if plain is None or not 0 <= plain < _NO_VALUE else plain


def _column(numbers: Iterable[_Number]) -> Floats:
    return np.array(list(map(_value, numbers)), float)


def _amounts(resources: list[_Resource]) -> dict[str, float]:
    """Generic resources go by their own names. Typed GPUs count if there is no total."""
    amounts = {
        each.name or each.type: each.count for each in resources if each.count is not None and each.count >= 0
    }
    typed = [count for name, count in amounts.items() if name.startswith("gpu:")]
    return {"gpu": sum(typed)} | amounts if typed else amounts


def _used(step: _Step) -> tuple[float, float, float, float]:
    total, tasks = _amounts(step.tres.requested.total), _value(step.tasks.count)
    memory = total.get("mem") or _amounts(step.tres.requested.max).get("mem", math.nan) * (
        tasks if tasks > 0 else 1
    )
    return step.time.cpu_seconds, memory, total.get("gpuutil", math.nan) / 100, total.get("gpumem", math.nan)
