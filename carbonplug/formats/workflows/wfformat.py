"""WfCommons' WfFormat instances, from version 1.5: tasks, their dependencies and their measurements."""

import re
from typing import Annotated, Any, NamedTuple, TypeAlias

from msgspec import Meta, Struct, field

from carbonplug.formats.files import File
from carbonplug.formats.json_values import Time, checked, decode
from carbonplug.formats.workflows.task_records import LARGEST_AMOUNT, TaskRecord
from carbonplug.model.workflow import parents_first

_Amount: TypeAlias = Annotated[float, Meta(ge=0, le=LARGEST_AMOUNT)]
_INSTANCE_NUMBER = re.compile(r"(?<=.)_(?:ID\d+|\d{5,})$")


class Instance(NamedTuple):
    name: str
    tasks: list[TaskRecord]
    """In the file's order. Their `parents` exist and form no cycle. A task that never ran has no runtime."""
    makespan_seconds: float | None
    cores: dict[str, int]
    """Of each machine that states them."""


class _Task(Struct, rename="camel"):
    name: str
    id: str
    parents: list[str] = []
    children: list[str] = []
    input_files: list[str] = []


class _File(Struct, rename="camel"):
    id: str
    size_in_bytes: _Amount


class _Specification(Struct):
    tasks: Annotated[list[_Task], Meta(min_length=1)]
    files: list[_File] = []


class _Measured(Struct, rename="camel"):
    id: str
    runtime_in_seconds: Time | None = None
    core_count: _Amount | None = None
    cpu_percent: _Amount | None = field(default=None, name="avgCPU")
    read_bytes: _Amount | None = None
    written_bytes: _Amount | None = None
    memory_in_bytes: _Amount | None = None
    machines: list[str] = []
    machine: str = ""


class _Cpu(Struct, rename="camel"):
    core_count: int = 0


class _Machine(Struct, rename="camel"):
    node_name: str
    cpu: _Cpu = field(default_factory=_Cpu)


class _Execution(Struct, rename="camel"):
    makespan_in_seconds: Time | None = None
    tasks: list[_Measured] = []
    machines: list[_Machine] = []


class _Workflow(Struct):
    specification: _Specification
    execution: _Execution = field(default_factory=_Execution)


class _System(Struct):
    name: str = ""


class _Document(Struct, rename="camel"):
    workflow: _Workflow
    name: str = ""
    runtime_system: _System = field(default_factory=_System)


def read_wfformat(file: File) -> Instance:
    document = _document(file, decode(file, file.text))
    specification, execution = document.workflow.specification, document.workflow.execution
    parents = _parents(file, specification.tasks)
    sizes = {each.id: each.size_in_bytes for each in specification.files}
    measurements = {each.id: each for each in execution.tasks}
    if stray := next((id for id in measurements if id not in parents), None):
        raise file.error(f'the execution has a task "{stray}" that the specification lacks. Mend its id.')
    only_machine = execution.machines[0].node_name if len(execution.machines) == 1 else ""
    # The format's ids hold no colon, so Nextflow's process names come with dots instead.
    separator = ":" if document.runtime_system.name.lower() == "nextflow" else "."
    records = []
    for task in specification.tasks:
        measured = measurements.get(task.id) or _Measured(task.id)
        inputs = set(task.input_files)
        records.append(
            TaskRecord(
                task=_INSTANCE_NUMBER.sub("", task.name).replace(".", separator),
                input_bytes=sum(map(sizes.__getitem__, sorted(inputs))) if inputs <= sizes.keys() else None,
                runtime_seconds=measured.runtime_in_seconds,
                workflow=document.name,
                node=next(iter(measured.machines), measured.machine or only_machine),
                id=task.id,
                name=task.name,
                cpus=measured.core_count,
                cpu_percent=measured.cpu_percent,
                peak_memory_bytes=measured.memory_in_bytes,
                read_bytes=measured.read_bytes,
                write_bytes=measured.written_bytes,
                parents=tuple(parents[task.id]),
            )
        )
    cores = {each.node_name: each.cpu.core_count for each in execution.machines if each.cpu.core_count > 0}
    return Instance(document.name, records, execution.makespan_in_seconds, cores)


def _document(file: File, value: Any) -> _Document:
    workflow = value.get("workflow") if isinstance(value, dict) else None
    if isinstance(workflow, dict) and "specification" not in workflow and {"tasks", "jobs"} & workflow.keys():
        raise file.error(
            "is in a WfFormat older than 1.5. Convert it with WfFormat's wfcommons-migrate-instance.py."
        )
    return checked(value, _Document, file.name)


def _parents(file: File, tasks: list[_Task]) -> dict[str, dict[str, None]]:
    """For each task, an ordered set. An edge counts whether its parent or its child lists it."""
    parents: dict[str, dict[str, None]] = {}
    for task in tasks:
        if task.id in parents:
            raise file.error(f'two tasks have the id "{task.id}". Give each its own.')
        parents[task.id] = dict.fromkeys(task.parents)
    for task in tasks:
        for other in (*task.parents, *task.children):
            if other not in parents:
                raise file.error(f'task "{task.id}" is linked to "{other}", which is no task. Mend the id.')
        for child in task.children:
            parents[child][task.id] = None
    parents_first(parents, file.name)
    return parents
