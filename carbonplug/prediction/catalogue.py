"""Measured runs, sorted into kinds of task, and the search for the kind that a new task belongs to."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.model.units import Floats

_WORD = re.compile(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|[^\W\d_]+")


@dataclass(eq=False)
class Kind:
    workflow: str
    task: str
    profiled: bool
    runs: dict[str, list[TaskRecord]] = field(default_factory=dict)
    """By node."""

    @property
    def source(self) -> str:
        return "profile" if self.profiled else "history"

    @property
    def label(self) -> str:
        return f"{self.workflow}/{self.task}" if self.workflow and ":" not in self.task else self.task


class Match(NamedTuple):
    kind: Kind
    own: bool
    """Whether the runs are the task's own, and not a namesake's."""


class Catalogue:
    def __init__(self, profile: Iterable[TaskRecord], history: Iterable[TaskRecord] = ()) -> None:
        self.kinds: dict[tuple[str, str], Kind] = {}
        for profiled, records in ((True, profile), (False, history)):
            for record in records:
                key = record.workflow, record.task
                kind = self.kinds.get(key) or self.kinds.setdefault(key, Kind(*key, profiled))
                kind.runs.setdefault(record.node, []).append(record)
        self._by_ending: dict[tuple[bool, int, str], list[Kind]] = defaultdict(list)
        self._word_counts: dict[str, Counter[str]] = defaultdict(Counter)
        for kind in self.kinds.values():
            self._word_counts[kind.workflow].update(_words(kind.task))
            for parts in (0, 2, 1):
                self._by_ending[kind.profiled, parts, _ending(kind.task, parts)].append(kind)

    @property
    def profiled(self) -> list[Kind]:
        return [kind for kind in self.kinds.values() if kind.profiled]

    def match(self, workflow: str, task: str) -> Match | None:
        """By the whole name, its last two parts, then its last; among profiled tasks, then in history."""
        if kind := self.kinds.get((workflow, task)):
            return Match(kind, own=True)
        for profiled in (True, False):
            for parts in (0, 2, 1):
                if found := self._by_ending.get((profiled, parts, _ending(task, parts))):
                    kinds = [kind for kind in found if kind.workflow == workflow] or found
                    unlabelled = not workflow or not kinds[0].workflow
                    return Match(_pooled(kinds), own=not parts and unlabelled and len(kinds) == 1)
        return None

    def word_weights(self, kind: Kind) -> dict[str, float]:
        """A vector of length 1. A word that many tasks of a workflow share says little about any of them."""
        counts = self._word_counts[kind.workflow]
        weights = {word: 1 / max(counts[word], 1) for word in _words(kind.task)}
        length = sum(weight**2 for weight in weights.values()) ** 0.5
        return {word: weight / length for word, weight in weights.items()}


def values(runs: Sequence[TaskRecord], name: str) -> Floats:
    """One field of the records, with NaN where it is missing."""
    return np.array([getattr(run, name) for run in runs], float)


def _ending(task: str, parts: int) -> str:
    """The last parts of a name such as `PIPELINE:SUBWORKFLOW:PROCESS`; all of it for 0."""
    return ":".join(task.casefold().split(":")[-parts:])


def _words(task: str) -> list[str]:
    return sorted({word.casefold() for word in _WORD.findall(task.rpartition(":")[2])})


def _pooled(kinds: list[Kind]) -> Kind:
    if len(kinds) == 1:
        return kinds[0]
    workflows = "+".join(dict.fromkeys(kind.workflow for kind in kinds))
    pooled = Kind(workflows, kinds[0].task, kinds[0].profiled)
    for kind in kinds:
        for node, runs in kind.runs.items():
            pooled.runs.setdefault(node, []).extend(runs)
    return pooled
