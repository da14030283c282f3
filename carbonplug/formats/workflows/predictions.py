"""The table that `carbonplug predict` writes, as a scheduler reads it."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple, TypeAlias

import numpy as np

from carbonplug.formats.files import PathLike, read_file
from carbonplug.formats.table import Column, read_table
from carbonplug.formats.workflows.task_records import amounts

_REQUIRED = (Column("task"), Column("node"), Column("runtime_seconds"))


class Expected(NamedTuple):
    seconds: float
    busy_cores: float | None


ByNode: TypeAlias = dict[str, Expected]


class PredictionTable:
    def __init__(self, path: PathLike) -> None:
        file = read_file(path)
        table = read_table(file, _REQUIRED)
        self.source = file.source
        tasks, nodes, seconds = (table[column] for column in _REQUIRED)
        ids = [text.removesuffix(".0") for text in table[Column("id")].text()]
        self._labels = list(zip(tasks.text(), ids, strict=True))
        tasks.require(np.array(list(map(any, self._labels))), "but a row needs a task or an id. Add one.")
        cpu = table[Column("cpu_percent")]
        percents = amounts(replace(cpu, raw=[text.removesuffix("%") for text in cpu.text()]))
        self.nodes = list(dict.fromkeys(nodes.text()))
        rows: defaultdict[tuple[str, str], dict[str, list[Expected]]] = defaultdict(dict)
        for task, id, node, time, percent in zip(
            tasks.text(), ids, nodes.text(), amounts(seconds, blanks=False), percents, strict=True
        ):
            expected = Expected(time or 0.0, None if percent is None else percent / 100)
            for key in {(task.casefold(), id), (task.casefold(), ""), ("", id)} - {("", "")}:
                rows[key].setdefault(node, []).append(expected)
        self._rows = dict(rows)
        self._found: dict[tuple[str, str], ByNode] = {}

    def find(self, task: str, id: str) -> ByNode:
        """The rows of that task and id, else the mean of the task's rows. A job of no task goes by its id."""
        task = task.casefold()
        key = (task, id) if (task, id) in self._rows else (task, "")
        if key not in self._found:
            self._found[key] = {node: _mean(rows) for node, rows in self._rows.get(key, {}).items()}
        return self._found[key]

    def unused_tasks(self) -> list[str]:
        """The names that no call of `find` has led to, such as misspelt ones."""
        asked = {task for task, _ in self._found}
        used = {
            task for task, id in self._labels if task.casefold() in asked or (id and ("", id) in self._found)
        }
        return sorted({task for task, _ in self._labels if task} - used)


def _mean(rows: list[Expected]) -> Expected:
    if len(rows) == 1:
        return rows[0]
    busy = [row.busy_cores for row in rows if row.busy_cores is not None]
    return Expected(fmean(row.seconds for row in rows), fmean(busy) if busy else None)
