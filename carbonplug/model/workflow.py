"""The tasks of a workflow and what each waits for. It holds no run times, so policies may see it."""

from collections.abc import Container, Iterable, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, NamedTuple

from carbonplug.errors import InputError
from carbonplug.model.platform import Platform

if TYPE_CHECKING:
    from carbonplug.model.workload import Request


class Task(NamedTuple):
    kind: str
    request: "Request"
    parents: tuple[str, ...] = ()


class Workflow:
    def __init__(self, tasks: Mapping[str, Task], where: str = "the workflow") -> None:
        """`tasks` are by id. `where` starts any error."""
        order = parents_first({id: task.parents for id, task in tasks.items()}, where)
        self.tasks = {id: tasks[id] for id in order}
        """Parents come before their children."""
        self.children: dict[str, list[str]] = {id: [] for id in tasks}
        for id, task in tasks.items():
            for parent in task.parents:
                self.children[parent].append(id)

    def descendants(self, id: str, among: Container[str]) -> Iterator[str]:
        """The tasks that wait for this one, through tasks that are `among` the given ones."""
        seen, stack = {id}, [id]
        while stack:
            for child in self.children[stack.pop()]:
                if child in among and child not in seen:
                    seen.add(child)
                    stack.append(child)
                    yield child


def parents_first(parents: Mapping[str, Iterable[str]], where: str) -> list[str]:
    """The ids in an order in which they can run. An unknown parent or a cycle is refused."""
    for id, others in parents.items():
        for other in others:
            if other not in parents:
                raise InputError(
                    f'{where}: task "{id}" is linked to "{other}", which is no task. Mend the id.'
                )
    try:
        return list(TopologicalSorter(parents).static_order())
    except CycleError as error:
        cycle = " -> ".join(error.args[1][:8]) + " -> ..." * (len(error.args[1]) > 8)
        raise InputError(
            f"{where}: tasks wait for each other in a cycle: {cycle}. Remove one dependency."
        ) from None


def node_names(platform: Platform, host: int) -> tuple[str, ...]:
    """What a measurement or a prediction may call a host: its name, its `node` property, or its cluster."""
    name, kind = platform[host]
    return tuple(filter(None, (name, kind.properties.get("node"), *kind.zones[-1:])))


def node_speeds(platform: Platform) -> dict[str, float]:
    """The starting speed of the first host that goes by each such name."""
    speeds: dict[str, float] = {}
    for kind, hosts in platform.members.items():
        for name in (*node_names(platform, hosts.bounds[0]), *map(platform.names.__getitem__, hosts)):
            speeds.setdefault(name, kind.working_speed)
    return speeds
