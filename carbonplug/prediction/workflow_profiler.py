"""Runs a user's workflow on samples of its input, and collects what its tasks took."""

import re
import shlex
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.files import PathLike, check_not_input, write_files
from carbonplug.formats.workflows.runs import is_trace_name, read_runs, run_files, runs_csv
from carbonplug.formats.workflows.task_records import TaskRecord, optional
from carbonplug.prediction.catalogue import values
from carbonplug.prediction.node_profiler import this_node
from carbonplug.prediction.programs import run_program
from carbonplug.prediction.samples import cut_samples

FRACTIONS = (0.02, 0.04, 0.08)
_PLACEHOLDER = re.compile(r"(?<!\$)\{(inputs|here|[1-9]\d*)\}")


class WorkflowProfile(NamedTuple):
    runs: list[TaskRecord]
    tasks: list[TaskRecord]
    """The tasks that the full input is expected to give, with their input sizes. Empty for given traces."""


def profile_workflow(
    inputs: Sequence[PathLike],
    command: Sequence[str] | Mapping[str, str],
    export: PathLike,
    *,
    fractions: Sequence[float] = FRACTIONS,
    node: str | None = None,
    workflow: str | None = None,
    report: Callable[[str], object] = lambda _: None,
) -> WorkflowProfile:
    """`command` is a program with its arguments, or named shell commands that run one after another.

    It runs in a new folder for each sample, in which the samples have their inputs' names. The traces that it
    leaves there give the tasks; without any, each command is one task. Writes `runs.csv` and `tasks.csv`.
    """
    paths, fractions = [Path(each) for each in inputs], sorted(set(fractions))
    _check(paths, command, fractions)
    for name in ("runs.csv", "tasks.csv"):
        check_not_input(Path(export) / name, *paths)
    steps = _steps(command, paths)
    folders = _new_folders(Path(export), len(fractions))
    report("Cutting samples")
    shares = cut_samples(paths, fractions, folders)
    samples = []
    for folder, share in zip(folders, shares, strict=True):
        report(f"Running on {share:.1%} of the input, in {folder}")
        runs = _run(steps, folder, [folder / path.name for path in paths])
        samples.append(_labelled(runs, node or this_node(), workflow))
    profile = WorkflowProfile([run for runs in samples for run in runs], _full_tasks(samples, shares))
    outputs = {"runs.csv": profile.runs, "tasks.csv": profile.tasks}
    write_files({Path(export) / name: runs_csv(records) for name, records in outputs.items()})
    return profile


def collect_traces(
    traces: Sequence[PathLike], export: PathLike, *, node: str | None = None, workflow: str | None = None
) -> WorkflowProfile:
    """Write the completed tasks of runs that exist as one `runs.csv`."""
    output = Path(export) / "runs.csv"
    check_not_input(output, *(path for trace in traces for path in run_files(trace)))
    runs = _labelled((run for trace in traces for run in read_runs(trace)), node, workflow)
    write_files({output: runs_csv(runs)})
    return WorkflowProfile(runs, [])


def _check(inputs: list[Path], command: Sequence[str] | Mapping[str, str], fractions: list[float]) -> None:
    if not inputs or not command or isinstance(command, str):
        raise InputError("Give the inputs to cut, and a command as a list of arguments or as named steps.")
    if len(fractions) < 3 or not all(1e-12 <= fraction <= 1 for fraction in fractions):
        raise InputError("Give at least three different fractions, each above 0 and at most 1, such as 0.02.")
    names = [path.name for path in inputs]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"Two inputs are named {twice}, and so would their samples be. Rename one.")


def _steps(command: Sequence[str] | Mapping[str, str], inputs: list[Path]) -> dict[str, list[str]]:
    """The arguments of each step, as they must read in a sample's folder."""
    samples = [f"./{path.name}" for path in inputs]
    meanings = {"inputs": samples, "here": [str(Path.cwd())]}
    meanings |= {str(number): [sample] for number, sample in enumerate(samples, 1)}
    originals = {str(path.resolve()): sample for path, sample in zip(inputs, samples, strict=True)}

    def filled(text: str, join: Callable[[list[str]], str]) -> str:
        return _PLACEHOLDER.sub(
            lambda match: join(meanings[match[1]]) if match[1] in meanings else match[0], text
        )

    def moved(text: str) -> str:
        """An input becomes its sample, and any other file stays the same file."""
        try:
            found = Path(text).is_file()
        except OSError:  # too long for a name
            found = False
        return originals.get(str(Path(text).resolve()), str(Path(text).absolute())) if found else text

    def arguments(text: str) -> list[str]:
        if text == "{inputs}":
            return samples
        option, equals, value = text.partition("=")
        if _PLACEHOLDER.search(text):
            return [filled(text, shlex.join if " " in text else " ".join)]
        return [f"{option}={moved(value)}" if equals and text.startswith("-") else moved(text)]

    if isinstance(command, Mapping):
        return {name: ["sh", "-ec", filled(text, shlex.join)] for name, text in command.items()}
    program = moved(command[0]) if "/" in command[0] else command[0]
    rest = [argument for text in command[1:] for argument in arguments(text)]
    return {Path(program).name: [filled(program, " ".join), *rest]}


def _new_folders(export: Path, count: int) -> list[Path]:
    """Never an earlier profile's, whose traces would be taken for new ones."""
    try:
        export.mkdir(parents=True, exist_ok=True)
        parent = Path(tempfile.mkdtemp(prefix="samples-", dir=export))
        folders = [parent / str(number) for number in range(1, count + 1)]
        for folder in folders:
            folder.mkdir()
    except OSError as error:
        raise CarbonplugError(f"{export}: cannot be written: {error.strerror}.") from None
    return folders


def _run(steps: dict[str, list[str]], folder: Path, samples: list[Path]) -> list[TaskRecord]:
    size = float(sum(sample.stat().st_size for sample in samples))
    timed = []
    for number, (name, arguments) in enumerate(steps.items(), 1):
        done = run_program(arguments, folder, folder / f".step{number}.log")
        timed.append(TaskRecord(name, size, done.seconds, cpu_percent=100 * done.cpu_seconds / done.seconds))
    traces = [path for path in sorted(folder.rglob("*trace*")) if is_trace_name(path) and path not in samples]
    runs = [run for trace in traces for run in read_runs(trace)] or timed
    if all(run.input_bytes is None for run in runs):
        return [replace(run, input_bytes=size) for run in runs]
    return runs


def _labelled(runs: Iterable[TaskRecord], node: str | None, workflow: str | None) -> list[TaskRecord]:
    return [replace(run, node=node or run.node, workflow=workflow or run.workflow) for run in runs]


def _full_tasks(samples: list[list[TaskRecord]], shares: list[float]) -> list[TaskRecord]:
    """Each kind's number of tasks and their total input, extended as lines to the whole input."""
    kinds: dict[tuple[str, str], dict[float, list[TaskRecord]]] = defaultdict(lambda: defaultdict(list))
    for runs, share in zip(samples, shares, strict=True):
        for run in runs:
            kinds[run.workflow, run.task][share].append(run)
    tasks = []
    for (workflow, task), by_share in kinds.items():
        count = round(_at_whole({share: len(runs) for share, runs in by_share.items()}))
        totals = {share: float(values(runs, "input_bytes").sum()) for share, runs in by_share.items()}
        models = list(islice(cycle(by_share[max(by_share)]), count))
        sizes = values(models, "input_bytes")
        sizes *= _at_whole(totals) / max(float(sizes.sum()), 1.0)
        tasks += [
            TaskRecord(task, size, workflow=workflow, cpus=run.cpus, memory_bytes=run.memory_bytes)
            for run, size in zip(models, optional(np.rint(sizes)), strict=True)
        ]
    return tasks


def _at_whole(by_share: Mapping[float, float]) -> float:
    largest = by_share[max(by_share)]
    if len(by_share) < 2 or np.isnan(list(by_share.values())).any():
        return largest
    return max(largest, float(np.polyfit(list(by_share), list(by_share.values()), 1).sum()))
