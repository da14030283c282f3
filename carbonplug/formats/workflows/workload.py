"""A workflow's tasks as a workload."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, tzinfo

from carbonplug.errors import InputError
from carbonplug.formats.batsim.extension import shared_request
from carbonplug.formats.files import File
from carbonplug.formats.logs.records import tell_apart
from carbonplug.formats.table import Column, read_table
from carbonplug.formats.times import is_local
from carbonplug.formats.workflows.dax import read_dax
from carbonplug.formats.workflows.edges import infer_parents
from carbonplug.formats.workflows.nextflow import TRACE_COLUMNS, trace_records
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.formats.workflows.wfformat import read_wfformat
from carbonplug.model.profiles import Logged, Measured, Profile
from carbonplug.model.units import LONGEST_SECONDS
from carbonplug.model.workflow import Task, Workflow
from carbonplug.model.workload import Job, Request, Workload

INFERRED = "wait for parents that were guessed from the trace's times and tags"


def workflow_workload(
    records: Iterable[TaskRecord], name: str = "w0", where: str = "the workflow", *, spread: bool = False
) -> Workload:
    """Records with the same id are one task, as measured on different nodes. The first gives its request.

    With `spread`, a task's cores may be on several hosts. `where` starts any error.
    """
    runs: dict[str, dict[str, Logged]] = {}
    tasks: dict[str, Task] = {}
    assumed: Counter[str] = Counter()
    for record in records:
        id, seconds = record.id, record.runtime_seconds
        if not id or "!" in id or record.node in runs.setdefault(id, {}):
            raise InputError(f'{where}: "{id}" cannot be the id of a task. Give each its own, with no "!".')
        if seconds is None or not 0 <= seconds <= LONGEST_SECONDS:
            raise InputError(
                f'{where}: task "{id}" has no runtime from 0 to {LONGEST_SECONDS:g} s. '
                "Give a run that finished, or simulate predicted times with `carbonplug predict`."
            )
        busy = None if record.cpu_percent is None else record.cpu_percent / 100
        peak = None if record.peak_memory_bytes is None else math.ceil(record.peak_memory_bytes)
        code = int(not record.succeeded)
        runs[id][record.node] = Logged(seconds, busy, None, peak, name=record.task, return_code=code)
        if id not in tasks:
            tasks[id] = task = Task(record.task, _request(record, spread), tuple(record.parents))
            cores = task.request.count * (task.request.cores or 1)
            assumed["state no cores, and ask for those that they used, or one"] += not record.cpus
            assumed["state no CPU use, and load their cores fully"] += busy is None
            assumed["used more CPU time than their cores give, and load them fully"] += (busy or 0) > cores
    if not tasks:
        raise InputError(f"{where}: has no task that ran. Give a run that finished.")
    workflow = Workflow(tasks, where)
    jobs = [
        Job(id, 0.0, task.request, None, name, False, extra={"task": task.kind}, kind=task.kind)
        for id, task in tasks.items()
    ]
    for job in jobs:
        job.workflow = workflow
    profiles: list[Profile] = [Measured(runs[id], name=task.kind) for id, task in tasks.items()]
    return Workload(jobs, profiles, name, assumed=+assumed)


def read_workflow(file: File, kind: str, name: str, zone: tzinfo) -> Workload:
    """`kind` is `dax`, `wfformat` or `nextflow`."""
    if kind == "nextflow":
        table = read_table(file, TRACE_COLUMNS)
        workload = _from_trace(trace_records(table, zone), file, name, zone)
        workload.has_local_times = is_local(table[Column("submit")], zone)
    else:
        records = read_dax(file) if kind == "dax" else read_wfformat(file).tasks
        workload = workflow_workload(records, name, file.name, spread=kind == "dax")
    workload.sources = (file.source,)
    return workload


def link(records: Sequence[TaskRecord]) -> Counter[str]:
    """Make the ids of a trace's tasks unique, and guess their parents. Returns what was assumed."""
    tell_apart(records)
    infer_parents(records)
    untimed = sum(record.submit is None or record.complete is None for record in records)
    guessed = sum(bool(record.parents) for record in records)
    return +Counter({INFERRED: guessed, "have no known dependencies, and are ready at once": untimed})


def _from_trace(rows: list[TaskRecord], file: File, name: str, zone: tzinfo) -> Workload:
    timed = [row for row in rows if row.runtime_seconds is not None]
    # A resumed run lists the tasks that it did not run again with their earlier figures.
    records = list({(row.hash or id(row), row.name, row.submit): row for row in timed}.values())
    assumed = link(records)
    workload = workflow_workload(records, name, file.name)
    workload.assumed += assumed
    workload.skipped = +Counter(
        {"no run time": len(rows) - len(timed), "repeats another row": len(timed) - len(records)}
    )
    if submits := [record.submit for record in records if record.submit is not None]:
        first = min(submits)
        workload.start = datetime.fromtimestamp(first, zone)
        workload.logged_span_seconds = max(record.complete or first for record in records) - first
        for job, record in zip(workload.jobs, records, strict=True):
            job.logged_start = None if record.start is None else max(0.0, record.start - first)
            job.logged_hosts = (record.node,) if record.node else ()
    return workload


def cores_held(cpus: float | None, cpu_percent: float | None) -> int:
    """Those asked for, else those used. A single thread often shows a few percent over 100."""
    return math.ceil(cpus or 0) or max(1, math.ceil((cpu_percent or 0) / 100 - 0.05))


def _request(record: TaskRecord, spread: bool) -> Request:
    cores = cores_held(record.cpus, record.cpu_percent)
    memory = math.ceil(record.memory_bytes or record.peak_memory_bytes or 0)
    return shared_request(cores, 1) if spread else shared_request(1, cores, memory)
