"""The program that runs SimGrid for the engine. It ends when its standard input closes."""

import ctypes
import math
import os
import sys
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import msgspec

from carbonplug.engine.simgrid.wire import Orders, Report, Setup, Start
from carbonplug.model.units import DAY
from carbonplug.simgrid.library import load

_LONGEST_STEP_SECONDS = 366 * DAY
"""SimGrid looks for a profile's next event only within a step of known length."""
_NOISE = 1e-15
"""Of the share of a task that is left."""


class _Kernel:
    """SimGrid's main loop, one step at a time, over which every rate is constant.

    The bindings only run to a date, or run actors. Actors are threads, and miss the changes of rate that come
    with the end of a latency or with a speed profile. So this calls what `Engine::run` calls.
    """

    def __init__(self) -> None:
        library = ctypes.PyDLL(None)
        self._engine = ctypes.c_void_p.in_dll(library, "_ZN7simgrid6kernel10EngineImpl9instance_E")
        self._solve = library["_ZNK7simgrid6kernel10EngineImpl5solveEd"]
        self._solve.argtypes, self._solve.restype = [ctypes.c_void_p, ctypes.c_double], ctypes.c_double
        self._clean = library["_ZNK7simgrid6kernel10EngineImpl20handle_ended_actionsEv"]
        library["_ZNK7simgrid6kernel10EngineImpl13seal_platformEv"](self._engine)

    def step(self, limit: float) -> float:
        """Returns the seconds that passed."""
        self._clean(self._engine)
        seconds: float = self._solve(self._engine, limit)
        return seconds


@dataclass(slots=True)
class _Task:
    activity: Any
    left: float = 1.0
    rate: float = -1.0


class Worker:
    def __init__(self, setup: Setup) -> None:
        self._simgrid = simgrid = load()
        settings = ["host/model:ptask_L07", *setup.config]
        self._engine = simgrid.Engine(
            ["simgrid", "--log=root.thres:error", *(f"--cfg={each}" for each in settings)]
        )
        if setup.file:
            self._engine.load_platform(setup.file)
        self._hosts = [
            self._host(name, *setup.kinds[kind], declared=bool(setup.file))
            for name, kind in zip(setup.hosts, setup.kind_of_host, strict=True)
        ]
        self._kernel = _Kernel()
        self._instant = setup.same_instant_seconds
        self._tasks: dict[int, _Task] = {}
        self._linked: defaultdict[int, set[int]] | None = defaultdict(set) if setup.lists_routes else None
        """For each host, those that it is known to have a route to."""

    def _host(self, name: str, speeds: tuple[float, ...], cores: int, declared: bool) -> Any:
        if not declared:
            host = self._engine.netzone_root.add_host(name, list(speeds))
            host.core_count = cores
        host = self._engine.host_by_name(name)
        theirs = map(host.pstate_speed, range(host.pstate_count))
        if host.core_count != cores or not all(map(math.isclose, theirs, speeds)):
            sys.exit(f'host "{name}" has other speeds or cores in the file than in the Platform object')
        return host

    def carry_out(self, orders: Orders) -> Report:
        for task in orders.cancelled:
            self._tasks.pop(task).activity.cancel()
        while self._engine.clock < orders.now and not self._tasks:
            self._kernel.step(orders.now)
        for pstate, ranges in orders.pstates:
            for start, stop in ranges:
                for host in self._hosts[start:stop]:
                    if host.pstate != pstate:
                        host.pstate = pstate
        for task_start in orders.started:
            self._start(task_start)
        return self._run(math.inf if orders.limit is None else orders.limit)

    def _start(self, task: Start) -> None:
        size, matrix = len(task.hosts), []
        if task.all_to_all or task.transfers:
            matrix = [task.all_to_all] * (size * size)
            matrix[:: size + 1] = [0.0] * size
            for source, target, amount in task.transfers:
                matrix[source * size + target] = amount
            self._check_routes(task)
        hosts = [self._hosts[host] for host in task.hosts]
        activity = self._simgrid.this_actor.exec_init(hosts, task.flops, matrix)
        activity.start()
        self._tasks[task.task] = _Task(activity)

    def _check_routes(self, task: Start) -> None:
        """SimGrid takes a missing route for one that is infinitely fast."""
        if self._linked is None:
            return
        wanted = [(task.hosts[row], {task.hosts[column]}) for row, column, amount in task.transfers if amount]
        if task.all_to_all:
            everyone = set(task.hosts)
            wanted = [(host, everyone) for host in everyone]
        for source, targets in wanted:
            for target in targets - self._linked[source] - {source}:
                if not self._hosts[source].route_to(self._hosts[target])[0]:
                    names = self._hosts[source].name, self._hosts[target].name
                    sys.exit("a job sends data from '{}' to '{}', but no route joins them".format(*names))
                self._linked[source].add(target)

    def _run(self, limit: float) -> Report:
        """Tasks that end within an instant of each other, or of the limit, end together."""
        tasks, instant, rates = self._tasks, self._instant, []
        now = self._engine.clock
        ended: list[int] = []
        while now < limit and not (ended and limit - now > instant):
            seconds = self._kernel.step(min(limit, now + _LONGEST_STEP_SECONDS))
            lasting, moving = seconds > 0 and limit - now > instant, False
            for number, task in list(tasks.items()):
                left = task.activity.remaining_ratio
                done, task.left = task.left - left, left
                moving = moving or done > 0
                if lasting and abs(done - task.rate * seconds) > _NOISE + 1e-10 * done:
                    task.rate = done / seconds
                    rates.append((now, number, task.rate))
                if left <= 0 or left < task.rate * instant:
                    tasks.pop(number).activity.cancel()
                    ended.append(number)
            if limit == math.inf and seconds >= _LONGEST_STEP_SECONDS / 2 and not moving:
                return Report(None, rates, ended)
            now = self._engine.clock
        return Report(min(now, limit), rates, ended)


def main() -> None:
    lines, replies = sys.stdin.buffer, sys.stdout.buffer
    worker = Worker(msgspec.json.decode(lines.readline(), type=Setup))
    decode = msgspec.json.Decoder(Orders).decode
    for line in lines:
        replies.write(msgspec.json.encode(worker.carry_out(decode(line))) + b"\n")
        replies.flush()
    os._exit(0)  # SimGrid would take its time to free everything


if __name__ == "__main__":
    main()
