"""Augur as its authors ran it (West et al., arXiv:2606.00348, sections III-E and III-F), faults included."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from carbonplug.errors import CarbonplugError
from carbonplug.formats.workflows.nodes import Node
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.model.units import Floats
from carbonplug.prediction.catalogue import Catalogue, values
from carbonplug.prediction.curve import SHORTEST_SECONDS
from carbonplug.prediction.predictor import Batch, Model, Predictor, counted, typical_memory

_WEAK, _STRONG = 0.5, 0.75
"""Pearson's correlation of input size and runtime."""


def paper_factor(local: Node, target: Node) -> float:
    """Equations 1 to 3. Unlike the printed equation 2, the authors' code divides each rate by the RAM."""
    if local.zip_score and target.zip_score:
        cpu = local.zip_score / target.zip_score
    else:
        cpu = local.cpu_score / target.cpu_score
    memory = local.io_score / target.io_score
    if local.memory_bytes and target.memory_bytes:
        memory *= target.memory_bytes / local.memory_bytes
    cores = local.cores / target.cores if local.cores and target.cores else 1.0
    if cores > 1:
        cpu = (cpu + cores) / 2
    weight = 0.5 if cores == 1 else 0.7
    return weight * cpu + (1 - weight) * memory


class PaperPredictor(Predictor):
    def __init__(
        self, profile: Sequence[TaskRecord], history: Sequence[TaskRecord], nodes: dict[str, Node]
    ) -> None:
        super().__init__(nodes)
        self._profile, self._history = Catalogue(map(_shortened, profile)), list(map(_shortened, history))
        self._reflectors: dict[str, Catalogue] = {}
        self._local = _busiest(profile)

    def _profiled(self) -> list[tuple[str, str]]:
        return list(self._profile.kinds)

    def _model(self, workflow: str, task: str, target: Node) -> Model | None:
        if target.node not in self._reflectors:
            self._reflectors[target.node] = Catalogue((), [r for r in self._history if r.node == target.node])
        reflected = self._reflectors[target.node].match(workflow, task)
        if (match := self._profile.match(workflow, task) or reflected) is None:
            return None
        kind = match.kind
        origin = max(kind.runs, key=lambda node: len(kind.runs[node]))
        runs = kind.runs[origin]
        shape, seconds = _fit(values(runs, "input_bytes"), values(runs, "runtime_seconds"))
        # Runs from the target's own history are translated too, as the authors' are.
        factor = paper_factor(self.nodes[origin if kind.profiled else self._local], target)

        def runtime(batch: Batch) -> tuple[Floats, Floats]:
            predicted = np.maximum(seconds(batch.input_bytes) * factor, SHORTEST_SECONDS)
            return predicted, np.full(len(predicted), np.nan)

        usage = _mean_usage(reflected.kind.runs[target.node]) if reflected else np.nan
        return Model(
            runtime,
            _mean_usage(runs) if np.isnan(usage) else usage,
            typical_memory(runs),
            kind.source,
            f"{shape} from {counted(runs)} of {kind.label} on {origin}; times {factor:.3g}",
        )


def _shortened(run: TaskRecord) -> TaskRecord:
    """Tasks whose names end in the same two parts share a model."""
    return replace(run, task=":".join(run.task.split(":")[-2:])) if run.task.count(":") > 1 else run


def _busiest(runs: Sequence[TaskRecord]) -> str:
    nodes = [run.node for run in runs]
    return max(dict.fromkeys(nodes), key=nodes.count)


def _mean_usage(runs: Sequence[TaskRecord]) -> float:
    usage = [run.cpu_percent for run in runs if run.cpu_percent is not None]
    return sum(usage) / len(usage) if usage else np.nan


def _fit(sizes: Floats, seconds: Floats) -> tuple[str, Callable[[Floats], Floats]]:
    """The paper's three cases. A task of unknown size gets the median."""
    median = float(np.median(seconds))
    sizes, seconds = sizes[~np.isnan(sizes)], seconds[~np.isnan(sizes)]
    varies = len(sizes) > 1 and np.ptp(sizes) > 0 and np.ptp(seconds) > 0
    correlation = np.corrcoef(sizes, seconds)[0, 1] if varies else 0.0
    if correlation < _WEAK:
        return "median", lambda new: np.full(len(new), median)
    if correlation < _STRONG:
        boosted = _boosted(sizes, seconds)
        return "gradient boosting", lambda new: np.where(np.isnan(new), median, boosted(np.nan_to_num(new)))
    slope = correlation * seconds.std() / sizes.std()
    return "line", lambda new: np.nan_to_num(seconds.mean() + slope * (new - sizes.mean()), nan=median)


def _boosted(sizes: Floats, seconds: Floats) -> Callable[[Floats], Floats]:
    try:
        from sklearn import config_context
        from sklearn.ensemble import GradientBoostingRegressor
    except ImportError:
        raise CarbonplugError(
            "The paper's method needs scikit-learn for this profile. Run: pip install scikit-learn"
        ) from None
    trees = GradientBoostingRegressor(n_estimators=100, max_depth=3, learning_rate=0.1, random_state=0)
    with config_context(assume_finite=True, skip_parameter_validation=True):  # checked for every tree
        trees.fit(sizes[:, None], seconds)
    return lambda new: trees.predict(new[:, None])
