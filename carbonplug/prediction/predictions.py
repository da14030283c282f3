"""What a predictor says about tasks on one node, and the energy that follows from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from carbonplug.formats.csv_writer import Column, csv_chunks
from carbonplug.formats.files import PathLike, write_files
from carbonplug.formats.workflows.nodes import Node
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.model.units import Floats
from carbonplug.prediction.catalogue import values

if TYPE_CHECKING:
    import pandas as pd

GIB = 1 << 30
MEMORY_WATTS_PER_GIB = 0.392
"""The paper's constant, for nodes whose memory was not measured."""


@dataclass(frozen=True)
class Predictions:
    """Each array and list has one entry for each task, in the order given. NaN stands for unknown."""

    tasks: Sequence[TaskRecord]
    node: Node
    runtime_seconds: Floats
    runtime_low_seconds: Floats
    runtime_high_seconds: Floats
    """With `runtime_low_seconds`, the central 80 % interval."""
    cpu_percent: Floats
    memory_bytes: Floats
    source: list[str]
    """`profile`, `history` or `fallback`."""
    basis: list[str]
    """In words: the model, its runs, and how it was carried over to the node."""
    memory_watts_per_gib: float

    @property
    def dynamic_energy_joules(self) -> Floats:
        """The paper's equation 5. `cpu_percent` counts threads, and the power line the whole machine."""
        if self.node.watts_per_percent is None or self.node.cores is None:
            return np.full(len(self.tasks), np.nan)
        return self.runtime_seconds * self.node.watts_per_percent * self.cpu_percent / self.node.cores

    @property
    def memory_energy_joules(self) -> Floats:
        """The paper's equation 7."""
        watts_per_gib = np.nan if self.node.watts_per_percent is None else self.memory_watts_per_gib
        return self.runtime_seconds * self.memory_bytes / GIB * watts_per_gib

    def columns(self) -> dict[str, Column]:
        numbers = ["runtime_seconds", "runtime_low_seconds", "runtime_high_seconds", "cpu_percent"]
        numbers += ["memory_bytes", "dynamic_energy_joules", "memory_energy_joules"]
        return {
            "workflow": [task.workflow for task in self.tasks],
            "task": [task.task for task in self.tasks],
            "name": [task.name or task.task for task in self.tasks],
            "node": [self.node.node] * len(self.tasks),
            "input_bytes": values(self.tasks, "input_bytes"),
            **{name: getattr(self, name) for name in numbers},
            "source": self.source,
            "basis": self.basis,
            "id": [task.id for task in self.tasks],
        }

    def frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.columns())

    def save(self, path: PathLike) -> None:
        save_predictions([self], path)


def save_predictions(by_node: Sequence[Predictions], path: PathLike) -> None:
    """One table, with the rows of each node in turn. The `augur` scheduler reads it."""
    tables = [each.columns() for each in by_node]
    joined = {
        name: np.concatenate([table[name] for table in tables])
        if isinstance(column, np.ndarray)
        else [cell for table in tables for cell in table[name]]
        for name, column in tables[0].items()
    }
    write_files({Path(path): csv_chunks(joined)})
