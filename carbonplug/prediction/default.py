"""The default predictor: a line for each task, carried to the target by benchmarks that history corrects."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from carbonplug.formats.workflows.nodes import Node
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.model.units import Floats
from carbonplug.prediction.catalogue import Catalogue, Kind, values
from carbonplug.prediction.curve import SHORTEST_SECONDS, UNSIZED, Curve, fit_curve
from carbonplug.prediction.predictor import Batch, Model, Predictor, counted, typical_memory
from carbonplug.prediction.translation import Correction, Miss, benchmark_factor

_NAMESAKE_VARIANCE = 0.4**2
"""Of log runtime, between tasks of one name in two workflows: their options and data differ."""
_MOST_MISSES = 2000
"""The correction takes cubic time, so it learns from at most this many kinds of task: the longest-running."""


class _Measured:
    """The runs of one kind of task on one node."""

    def __init__(self, runs: Sequence[TaskRecord]) -> None:
        self.runs, self.batch = runs, Batch(runs)
        self.seconds = np.maximum(values(runs, "runtime_seconds"), SHORTEST_SECONDS)
        self.by_input = fit_curve(self.batch.input_bytes, self.seconds)
        usage = values(runs, "cpu_percent")
        known = ~np.isnan(usage)
        self.cpu_percent = (
            float(np.average(usage[known], weights=self.seconds[known])) if known.any() else np.nan
        )

    @cached_property
    def by_reads(self) -> Curve:
        return fit_curve(self.batch.read_bytes, self.seconds)

    @property
    def shape(self) -> str:
        by_reads = not self.by_input.sizes and self.by_reads.sizes
        return f"{self.by_reads.shape} by bytes read" if by_reads else self.by_input.shape

    def runtime(self, batch: Batch) -> tuple[Floats, Floats]:
        """Where either side lacks the size of the input, the bytes that were read stand in for it."""
        sizes = batch.input_bytes
        seconds, variance = self.by_input.seconds(sizes), self.by_input.variance(sizes)
        if (unsized := np.isnan(sizes) | (not self.by_input.sizes)).any() and self.by_reads.sizes:
            reads = batch.read_bytes
            unsized &= ~np.isnan(reads)
            seconds[unsized] = self.by_reads.seconds(reads[unsized])
            variance[unsized] = self.by_reads.variance(reads[unsized])
        return seconds, variance

    def ratio_to(self, other: "_Measured") -> float:
        """How much longer these runs took than `other`'s would have. Long runs count most."""
        return float(self.seconds.sum() / other.runtime(self.batch)[0].sum())


class DefaultPredictor(Predictor):
    def __init__(
        self, profile: Sequence[TaskRecord], history: Sequence[TaskRecord], nodes: dict[str, Node]
    ) -> None:
        super().__init__(nodes)
        self._catalogue = Catalogue(profile, history)
        self._measurements: dict[tuple[Kind, str], _Measured] = {}
        self._corrections: dict[tuple[str, str], Correction] = {}

    def _profiled(self) -> list[tuple[str, str]]:
        return [(kind.workflow, kind.task) for kind in self._catalogue.profiled]

    def _memory_watts_per_gib(self, target: Node) -> float:
        measured = target.memory_watts_per_gib
        return super()._memory_watts_per_gib(target) if measured is None else measured

    def _most_cpu_percent(self, target: Node) -> float:
        return 100.0 * (target.cores or math.inf)

    def _model(self, workflow: str, task: str, target: Node) -> Model | None:
        if (match := self._catalogue.match(workflow, task)) is None:
            return None
        kind = match.kind
        origin = self._origin(kind, target.node)
        measured = self._measured(kind, origin)
        factor, variance, how = self._translation(kind, origin, target)
        variance += 0.0 if match.own else _NAMESAKE_VARIANCE

        def runtime(batch: Batch) -> tuple[Floats, Floats]:
            seconds, curve_variance = measured.runtime(batch)
            return seconds * factor, curve_variance + variance

        usage = self._measured(kind, target.node).cpu_percent if target.node in kind.runs else math.nan
        return Model(
            runtime,
            measured.cpu_percent if math.isnan(usage) else usage,
            typical_memory(measured.runs),
            kind.source,
            f"{measured.shape} from {counted(measured.runs)} of {kind.label} on {origin}{how}",
        )

    def _measured(self, kind: Kind, node: str) -> _Measured:
        if (kind, node) not in self._measurements:
            self._measurements[kind, node] = _Measured(kind.runs[node])
        return self._measurements[kind, node]

    def _origin(self, kind: Kind, target: str) -> str:
        """The node whose runs show best how the task grows: the target, if its runs give a line as long."""

        def merit(node: str) -> tuple[bool, bool, float, int]:
            curve = curves[node]
            reaches = node == target and 2 * curve.largest >= max(each.largest for each in curves.values())
            return curve.sizes > 1, reaches, curve.largest - curve.smallest, len(kind.runs[node])

        curves = {node: self._measured(kind, node).by_input for node in kind.runs}
        return max(kind.runs, key=merit)

    def _translation(self, kind: Kind, origin: str, target: Node) -> tuple[float, float, str]:
        """The factor, the variance of its log, and how it was found."""
        if origin == target.node:
            return 1.0, 0.0, ""
        measured = self._measured(kind, origin)
        if target.node in kind.runs:
            there = self._measured(kind, target.node)
            how = f"; scaled to its {counted(there.runs)} on {target.node}"
            return there.ratio_to(measured), there.by_input.scatter**2, how
        correction = self._correction(origin, target)
        mean, variance = correction.of(kind.workflow, self._catalogue.word_weights(kind))
        how = "; scaled by benchmarks" + f" and {correction.count} other tasks" * bool(correction.count)
        return self._benchmark_factor(measured, origin, target) * math.exp(mean), variance, how

    def _benchmark_factor(self, measured: _Measured, origin: str, target: Node) -> float:
        usage = 100.0 if math.isnan(measured.cpu_percent) else measured.cpu_percent
        return benchmark_factor(self.nodes[origin], target, usage)

    def _correction(self, origin: str, target: Node) -> Correction:
        if (origin, target.node) not in self._corrections:
            kinds = [kind for kind in self._catalogue.kinds.values() if target.node in kind.runs]
            kinds.sort(key=lambda kind: -self._measured(kind, target.node).seconds.sum())
            misses = [miss for kind in kinds if (miss := self._miss(kind, origin, target))]
            self._corrections[origin, target.node] = Correction(misses[:_MOST_MISSES])
        return self._corrections[origin, target.node]

    def _miss(self, kind: Kind, origin: str, target: Node) -> Miss | None:
        """Only a task's own runs on both nodes count. Namesakes differ by more than benchmarks err."""
        if origin not in kind.runs:
            return None
        here, there = self._measured(kind, origin), self._measured(kind, target.node)
        if here.runtime(there.batch)[1].min() >= UNSIZED**2:  # the runs may differ in size, for all we know
            return None
        ratio = there.ratio_to(here) / self._benchmark_factor(here, origin, target)
        return Miss(kind.workflow, self._catalogue.word_weights(kind), math.log(ratio))
