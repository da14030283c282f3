"""What both methods share: grouping the tasks, the fallback, and the table of results."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from carbonplug.formats.files import PathLike
from carbonplug.formats.workflows.nodes import Node, find_node
from carbonplug.formats.workflows.runs import read_tasks
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.model.units import Floats
from carbonplug.prediction.catalogue import values
from carbonplug.prediction.predictions import MEMORY_WATTS_PER_GIB, Predictions

_EIGHTY_PERCENT = NormalDist().inv_cdf(0.9)
_MOST_FALLBACK_KINDS = 200
"""Each predicts every unmatched task, so a huge profile is thinned to this many."""


@dataclass(frozen=True)
class Batch:
    """Tasks that share a model."""

    tasks: Sequence[TaskRecord]

    @cached_property
    def input_bytes(self) -> Floats:
        return values(self.tasks, "input_bytes")

    @cached_property
    def read_bytes(self) -> Floats:
        return values(self.tasks, "read_bytes")


class Model(NamedTuple):
    """Of one kind of task on one node."""

    runtime: Callable[[Batch], tuple[Floats, Floats]]
    """Seconds, and the variance of their log."""
    cpu_percent: float
    memory_bytes: float
    source: str
    basis: str


class Predictor(ABC):
    """Fitted to runs once, it predicts any tasks on any of its `nodes`."""

    def __init__(self, nodes: dict[str, Node]) -> None:
        self.nodes = nodes
        self.left_out: dict[str, int] = {}
        """How many runs of the history were not used, for each node that is not among `nodes`."""
        self._models: dict[tuple[str, str, str], Model | None] = {}

    @abstractmethod
    def _model(self, workflow: str, task: str, target: Node) -> Model | None:
        """None if no measured task matches."""

    @abstractmethod
    def _profiled(self) -> list[tuple[str, str]]:
        """The workflow and name of each kind of task in the profile."""

    def _memory_watts_per_gib(self, target: Node) -> float:
        return MEMORY_WATTS_PER_GIB

    def predict(self, tasks: PathLike | Sequence[TaskRecord], node: str) -> Predictions:
        """The runtime and CPU use that `tasks` may carry from a finished run are never looked at."""
        records = tasks if isinstance(tasks, Sequence) and not isinstance(tasks, str) else read_tasks(tasks)
        target = find_node(self.nodes, node, "The target node")
        groups: dict[tuple[str, str] | None, list[int]] = defaultdict(list)
        for row, record in enumerate(records):
            key = record.workflow, record.task
            groups[key if self._cached(*key, target) else None].append(row)
        seconds, variance, cpu_percent, memory_bytes = np.empty((4, len(records)))
        source, basis = np.empty((2, len(records)), object)
        for kind, rows in groups.items():
            model = (kind and self._cached(*kind, target)) or self._fallback(target)
            seconds[rows], variance[rows] = model.runtime(Batch([records[row] for row in rows]))
            cpu_percent[rows], memory_bytes[rows] = model.cpu_percent, model.memory_bytes
            source[rows], basis[rows] = model.source, model.basis
        unmeasured = np.isnan(cpu_percent)
        cpu_percent[unmeasured] = 100 * np.fmax(values(records, "cpus"), 1)[unmeasured]
        basis[unmeasured] += "; CPU use assumed"
        basis[np.isnan(values(records, "input_bytes"))] += "; no input size"
        requested = values(records, "memory_bytes")
        width = np.exp(_EIGHTY_PERCENT * np.sqrt(variance))
        return Predictions(
            records,
            target,
            runtime_seconds=seconds,
            runtime_low_seconds=seconds / width,
            runtime_high_seconds=seconds * width,
            cpu_percent=np.minimum(cpu_percent, self._most_cpu_percent(target)),
            memory_bytes=np.where(np.isnan(requested), memory_bytes, requested),
            source=source.tolist(),
            basis=basis.tolist(),
            memory_watts_per_gib=self._memory_watts_per_gib(target),
        )

    def _most_cpu_percent(self, target: Node) -> float:
        return np.inf

    def _cached(self, workflow: str, task: str, target: Node) -> Model | None:
        key = workflow, task, target.node
        if key not in self._models:
            self._models[key] = self._model(workflow, task, target)
        return self._models[key]

    def _fallback(self, target: Node) -> Model:
        """The middle of what the profiled tasks would take for the same input, and as wide as they differ."""
        kinds = self._profiled()
        kinds = kinds[:: len(kinds) // _MOST_FALLBACK_KINDS + 1]
        models = [model for key in kinds if (model := self._cached(*key, target))]

        def runtime(batch: Batch) -> tuple[Floats, Floats]:
            seconds, variances = np.array([model.runtime(batch) for model in models]).swapaxes(0, 1)
            spread = np.maximum(np.log(seconds).var(axis=0), 1.0)
            return np.median(seconds, axis=0), spread + np.median(variances, axis=0)

        return Model(
            runtime,
            middle(np.array([model.cpu_percent for model in models])),
            middle(np.array([model.memory_bytes for model in models])),
            "fallback",
            f"no task matches: the median of {len(models)} profiled tasks",
        )


def middle(numbers: Floats) -> float:
    """The median of the known numbers, or NaN."""
    known = numbers[~np.isnan(numbers)]
    return float(np.median(known)) if len(known) else np.nan


def typical_memory(runs: Sequence[TaskRecord]) -> float:
    """What the runs requested; failing that, the most that one used."""
    requested = middle(values(runs, "memory_bytes"))
    return float(np.fmax.reduce(values(runs, "peak_memory_bytes"))) if np.isnan(requested) else requested


def counted(runs: Sequence[TaskRecord]) -> str:
    return f"{len(runs)} run{'s' * (len(runs) > 1)}"
