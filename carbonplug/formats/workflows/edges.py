"""Guesses the dependencies of a Nextflow run, whose trace records none."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from operator import attrgetter

from carbonplug.formats.workflows.nextflow import without_tag
from carbonplug.formats.workflows.task_records import TaskRecord


def infer_parents(records: Sequence[TaskRecord]) -> None:
    """Give each task parents among those that had succeeded when it was submitted. Ids must be unique.

    docs/workflows.md states the rules. A task without `submit` and `complete` gets none, and is none.
    """
    timed = [each for each in records if each.submit is not None and each.complete is not None]
    timed.sort(key=attrgetter("submit"))
    place = {each.id: number for number, each in enumerate(timed)}
    running = deque(sorted((each for each in timed if each.succeeded), key=_end))
    sizes = Counter(each.task for each in timed if each.succeeded)
    done = _Done()
    first_steps = set()
    for record in timed:
        submit = record.submit or 0.0
        while running and _end(running[0]) <= submit and place[running[0].id] < place[record.id]:
            done.add(running.popleft())
        if not done.latest:
            first_steps.add(record.task)
        if record.task not in first_steps:
            record.parents = done.parents(record, gathers=sizes[record.task] == 1)


class _Done:
    """The tasks that have succeeded so far."""

    def __init__(self) -> None:
        self.latest: dict[str, str] = {}
        """The last of each process, in the order in which those ended."""
        self._by_tag: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._unclaimed: defaultdict[str, dict[str, None]] = defaultdict(dict)
        """By process, those for which nothing waits yet."""

    def add(self, record: TaskRecord) -> None:
        self.latest.pop(record.task, None)
        self.latest[record.task] = record.id
        self._unclaimed[record.task][record.id] = None
        if tag := _tag(record):
            self._by_tag[tag][record.task] = record.id

    def parents(self, record: TaskRecord, gathers: bool) -> tuple[str, ...]:
        own = record.task
        parents = {id: process for process, id in self._by_tag[_tag(record)].items() if process != own}
        if not parents and (last := next((each for each in reversed(self.latest) if each != own), None)):
            parents[self.latest[last]] = last
            for process in self._unclaimed if gathers else [last]:
                parents |= dict.fromkeys(self._unclaimed[process], process)
        if record.succeeded:
            for id, process in parents.items():
                self._unclaimed[process].pop(id, None)
        return tuple(parents)


def _end(record: TaskRecord) -> float:
    """The clocks of two machines may put a task's end before its submission."""
    return max(record.complete or 0.0, record.submit or 0.0)


def _tag(record: TaskRecord) -> str:
    return record.name[len(without_tag(record.name)) :].strip()
