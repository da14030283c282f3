"""Runs several schedulers side by side, and accounts for them all up to the latest end."""

import pickle
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from carbonplug.api import Progress, Run
from carbonplug.cluster.cluster import Cluster
from carbonplug.engine.messages import ProtocolOptions
from carbonplug.errors import CarbonplugError, InputError
from carbonplug.formats.files import PathLike
from carbonplug.model.modes import PowerState
from carbonplug.model.platform import Platform
from carbonplug.model.units import Floats
from carbonplug.model.workload import Job, JobState
from carbonplug.results.report.command import command
from carbonplug.results.report.standings import Entry
from carbonplug.results.result import Result
from carbonplug.scenario import Scenario, WorkloadSpec
from carbonplug.scheduling.catalogue import find_scheduler
from carbonplug.study.comparison import Comparison
from carbonplug.study.contenders import Contender, check_taken, contenders
from carbonplug.study.worker import Packed, Steps, Worker, usable_cores

_SIZE = attrgetter("count", "cores", "memory_bytes", "gpus", "gpu_memory_bytes")


class _Finish(NamedTuple):
    result: Result
    starts: Floats | None


def compare(
    platform: PathLike | Platform,
    workload: WorkloadSpec,
    schedulers: Iterable[Any] | Mapping[str, Any],
    options: Mapping[str, Any] | None = None,
    *,
    forecast: str = "history",
    seed: int = 0,
    engine: str = "auto",
    protocol: ProtocolOptions | None = None,
    bound: bool = True,
    traces: bool = True,
    title: str = "",
    processes: int | None = None,
    progress: Progress | None = None,
    **inputs: Any,
) -> Comparison:
    """Run each scheduler on the same inputs, over one horizon. The first is the baseline.

    A scheduler is anything that `simulate` takes, or a pair of that and its own options. A mapping gives them
    labels. `options` go to each scheduler that knows them. Without `traces`, the results keep no tables.
    `inputs` are `intensity`, `start` and the others of `simulate`. docs/comparing.md has the rest.
    """
    field, shared = contenders(schedulers), dict(options or {})
    if processes is not None and processes < 1:
        raise InputError(f"processes is {processes}. Give at least 1.")
    settings = {"forecast": forecast, "seed": seed, "engine": engine, "protocol": protocol}
    apart = [each.is_named and _can_travel((each, shared, platform, settings)) for each in field]
    with _Lanes(field, apart, processes or usable_cores(), progress) as lanes:
        scenario = Scenario.load(platform, workload, **inputs)
        check_taken(shared, lanes.start(shared, settings, traces))
        horizon = max(lanes.send(scenario, Packed(scenario) if any(apart) else None))
        finishes: list[_Finish] = lanes.send(horizon, horizon)
    results = {each.label: finish.result for each, finish in zip(field, finishes, strict=True)}
    first = Entry("", finishes[0].result.summary, finishes[0].result.timeline)
    flags = {"forecast": forecast, "engine": None if engine == "auto" else engine, "no_bound": not bound}
    flags |= asdict(protocol or ProtocolOptions())
    again = command("compare", first, [each.spec for each in field], shared, **flags, export="comparison")
    least = _lower_bound(scenario, finishes, horizon) if bound and len(field) > 1 else None
    return Comparison(results, least, again, title)


def _contend(
    progress: Progress,
    contender: Contender,
    is_apart: bool,
    shared: dict[str, Any],
    settings: dict[str, Any],
    traces: bool,
) -> Steps:
    """One run. It stops to give the options that it takes, then its end, and at last its result."""
    recipe, own = find_scheduler(contender.scheduler, settings["seed"]), dict(contender.options)
    forecast = own.pop("forecast", settings["forecast"])
    taken = {key: value for key, value in shared.items() if recipe.knows(key)}
    scheduler = recipe.make(taken | own)
    scenario = yield list(taken)
    run = Run(scenario, scheduler, **settings | {"forecast": forecast})
    horizon = yield run.advance(progress=progress)
    result = run.finish(horizon)
    starts = _for_bound(_submitted(scenario), result.outcome.cluster)
    yield _Finish(result if traces and not is_apart else result.detached(traces), starts)


class _Lanes(ExitStack):
    """Moves all runs one step at a time. Those `apart` have a process each, and the rest run in this one."""

    def __init__(
        self, field: Sequence[Contender], apart: Sequence[bool], processes: int, progress: Progress | None
    ) -> None:
        super().__init__()
        self._field, self._progress = field, progress
        self._ended, self._lock = [0] * len(field), threading.Lock()
        self._here: dict[int, Steps] = {}
        self._threads = ThreadPoolExecutor(processes)
        self._workers = {lane: Worker() for lane, is_apart in enumerate(apart) if is_apart}
        self.callback(self._threads.shutdown, cancel_futures=True)
        for action in (Worker.close, Worker.stop):  # undone in reverse: all are told before any is awaited
            for worker in self._workers.values():
                self.callback(action, worker)

    def start(self, *arguments: Any) -> list[Any]:
        def begin(lane: int) -> Any:
            contender, hear = self._field[lane], partial(self._hear, lane)
            if lane in self._workers:
                return self._workers[lane].start(_contend, contender, True, *arguments, hear=hear)
            self._here[lane] = _contend(hear, contender, False, *arguments)
            return next(self._here[lane])

        return self._each(begin)

    def send(self, value: object, for_workers: object) -> list[Any]:
        here, workers = self._here, self._workers
        return self._each(
            lambda lane: here[lane].send(value) if lane in here else workers[lane].send(for_workers)
        )

    def _each(self, step: Callable[[int], Any]) -> list[Any]:
        """The first failure ends the wait for the others."""

        def labelled(lane: int) -> Any:
            with _blaming(self._field[lane].label):
                return step(lane)

        lanes = range(len(self._field))
        futures = {lane: self._threads.submit(labelled, lane) for lane in self._workers}
        values = {lane: labelled(lane) for lane in lanes if lane not in futures}
        done, _ = wait(futures.values(), return_when=FIRST_EXCEPTION)
        values |= {lane: future.result() for lane, future in futures.items() if future in done}
        return [values[lane] for lane in lanes]

    def _hear(self, lane: int, ended: int, jobs: int) -> None:
        with self._lock:
            self._ended[lane] = ended
            if self._progress:
                self._progress(sum(self._ended), jobs * len(self._ended))


@contextmanager
def _blaming(label: str) -> Iterator[None]:
    try:
        yield
    except CarbonplugError as error:
        if label in str(error).partition("\n")[0]:
            raise
        raise type(error)(f"{label}: {error}") from None


def _can_travel(value: object) -> bool:
    """Whether another process could rebuild it. What a notebook or a script defines stays at home."""
    try:
        return b"__main__" not in pickle.dumps(value)
    except (pickle.PicklingError, AttributeError, TypeError):
        return False


def _submitted(scenario: Scenario) -> list[Job]:
    """In the order in which a run submits them."""
    return sorted((job for each in scenario.workloads for job in each.jobs), key=lambda job: job.submit_time)


def _for_bound(submitted: list[Job], cluster: Cluster) -> Floats | None:
    """When each job started, or NaN if it was cut short. One submitted again as `name#1` starts then.

    None if the bound does not hold: it is for hosts at their starting speed, and requests as they were made.
    """
    on = [mode for mode in cluster.modes.known if mode.state is PowerState.ON]
    if any(mode.pstate != mode.type.working_pstate for mode in on):
        return None
    rows = {job.name: row for row, job in enumerate(submitted)}
    starts = [np.nan] * len(submitted)
    for job in cluster.jobs:
        row = rows.get(name := job.name)
        row = rows.get(name.rpartition("#")[0]) if row is None else row
        if row is not None and job.start_time is not None and job.finish_time is not None:
            if _SIZE(job.request) != _SIZE(submitted[row].request):
                return None
            if job.state is not JobState.KILLED:
                starts[row] = job.start_time
    return np.array(starts)


def _lower_bound(scenario: Scenario, finishes: Sequence[_Finish], horizon: float) -> float | None:
    from carbonplug.study.bound import lower_bound

    starts = [finish.starts for finish in finishes if finish.starts is not None]
    if len(starts) < len(finishes) or any(workload.is_workflow for workload in scenario.workloads):
        return None
    limits = [finish.result.summary.options.get("max_wait") for finish in finishes]
    max_wait = max((limit for limit in limits if isinstance(limit, int | float)), default=0.0)
    deadlines = [
        job.submit_time + (max_wait if job.max_wait is None else job.max_wait) for job in _submitted(scenario)
    ]
    latest = np.maximum(deadlines, np.maximum.reduce(starts))
    states = [finish.result.timeline.states for finish in finishes]
    can_sleep = any(each["sleeping"].any() or each["switching_off"].any() for each in states)
    least = lower_bound(scenario, latest, horizon, can_sleep)
    return None if least is None else float(least)
