"""How much longer a task takes on another node: by the benchmarks, then by what other tasks did there."""

from collections.abc import Sequence
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np

from carbonplug.formats.workflows.nodes import Node

_CPU_WEIGHT = 0.7
"""The share of busy time that follows the CPU benchmark. The paper gives the CPU the same weight."""

# How far the benchmarks' factor is expected to be off, as standard deviations of its log.
_NODE = 0.1
"""For all tasks on a node alike."""
_WORKFLOW = 0.1
"""For the tasks of one workflow, which were measured together."""
_PROGRAM = 0.15
"""For tasks with one name, which run the same program."""
_TASK = 0.1
"""For one task alone."""


def benchmark_factor(origin: Node, target: Node, cpu_percent: float) -> float:
    """The runtime on `target` over that on `origin`, for a task that uses `cpu_percent` on `origin`."""
    cpu = origin.cpu_score / target.cpu_score
    if origin.zip_score and target.zip_score:
        cpu = geometric_mean([cpu, origin.zip_score / target.zip_score])
    io = origin.io_score / target.io_score
    # Memory and caches have no score. They are taken to differ as much as both scores agree that nodes do.
    computing: float = cpu**_CPU_WEIGHT * median([1.0, cpu, io]) ** (1 - _CPU_WEIGHT)
    threads = cpu_percent / 100
    crowding = max(1.0, threads / target.cores) if target.cores else 1.0
    busy = min(1.0, threads)
    return busy * computing * crowding + (1 - busy) * io


class Miss(NamedTuple):
    """How a task that ran on the target differed from what the benchmarks said."""

    workflow: str
    words: dict[str, float]
    log_ratio: float


class Correction:
    """Gaussian-process regression of the misses between two nodes, on workflows and the words in names."""

    def __init__(self, misses: Sequence[Miss]) -> None:
        self.count = len(misses)
        self._workflows = np.array([miss.workflow for miss in misses], object)
        self._holders: dict[str, list[tuple[int, float]]] = {}
        for position, miss in enumerate(misses):
            for word, weight in miss.words.items():
                self._holders.setdefault(word, []).append((position, weight))
        observed = np.array([miss.log_ratio for miss in misses])
        typical = float(np.median(observed)) if misses else 0.0
        self._node_variance = max(_NODE, abs(typical)) ** 2  # so that history can overrule a bad benchmark
        spread = 1.5 * float(np.median(np.abs(observed - typical))) if misses else 0.0  # a robust sigma
        limit = 3 * max(_PROGRAM, spread)
        covariance = _TASK**2 * np.eye(len(misses))
        for position, miss in enumerate(misses):
            covariance[position] += self._covariances(miss.workflow, miss.words)
        self._precision = np.linalg.inv(covariance)
        self._weights = self._precision @ np.clip(observed, typical - limit, typical + limit)

    def of(self, workflow: str, words: dict[str, float]) -> tuple[float, float]:
        """The mean and variance of the log of the factor that corrects the benchmarks' for a task."""
        shared = self._covariances(workflow, words)
        prior = self._node_variance + _WORKFLOW**2 + _PROGRAM**2 + _TASK**2
        return float(shared @ self._weights), prior - float(shared @ self._precision @ shared)

    def _covariances(self, workflow: str, words: dict[str, float]) -> np.ndarray:
        covariances: np.ndarray = self._node_variance + _WORKFLOW**2 * (self._workflows == workflow)
        for word, weight in words.items():
            for position, other in self._holders.get(word, ()):
                covariances[position] += _PROGRAM**2 * weight * other
        return covariances
