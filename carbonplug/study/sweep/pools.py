"""Where the runs of a sweep take place: in processes on this machine, or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, TypeAlias

from carbonplug.errors import CarbonplugError, InputError
from carbonplug.study.sweep.records import Case, Record
from carbonplug.study.sweep.study_file import Study
from carbonplug.study.sweep.tasks import perform
from carbonplug.study.worker import Worker
from carbonplug.version import __version__

Pool: TypeAlias = Callable[[Sequence[tuple[Case, float]]], Iterator[tuple[Case, Record | CarbonplugError]]]
"""Takes cases with their horizons, and gives each one's record, or why it failed, as soon as it is known."""

_CONNECT_SECONDS = 30
_QUEUES = {"slurm": "SLURMCluster", "htcondor": "HTCondorCluster"}


@contextmanager
def local_pool(folder: Path, processes: int) -> Iterator[Pool]:
    """Each thread minds one worker, and replaces it if it dies."""
    workers: dict[int, Worker] = {}
    lock, is_open = threading.Lock(), True

    def attempt(case: Case, horizon: float) -> tuple[Case, Record | CarbonplugError]:
        thread = threading.get_ident()
        with lock:
            if thread in workers and not workers[thread].alive:
                workers.pop(thread).close()
            if is_open and thread not in workers:
                workers[thread] = Worker(folder)
        return case, _attempt(workers[thread], case, horizon)

    def run(cases: Sequence[tuple[Case, float]]) -> Iterator[tuple[Case, Record | CarbonplugError]]:
        return (done.result() for done in as_completed([threads.submit(attempt, *each) for each in cases]))

    with ThreadPoolExecutor(processes) as threads:
        try:
            yield run
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
            with lock:
                is_open = False
                for action in (Worker.stop, Worker.close):
                    for worker in workers.values():
                        action(worker)


@contextmanager
def dask_pool(study: Study, given: Any) -> Iterator[Pool]:
    """`given` is a client, a cluster or a scheduler's address. Without it, the study says where to run."""
    distributed = _library("distributed")
    with ExitStack() as stack:
        client = given or _place(study, stack)
        if not isinstance(client, distributed.Client):
            try:
                client = distributed.Client(client, timeout=_CONNECT_SECONDS, set_as_default=False)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"no Dask scheduler answers at {client} ({error}). Check the address."
                ) from None
            stack.enter_context(closing(client))

        def run(cases: Sequence[tuple[Case, float]]) -> Iterator[tuple[Case, Record | CarbonplugError]]:
            task = _Remote(study.folder)
            futures = {client.submit(task, _Sealed(*each), pure=False): each[0] for each in cases}
            stack.callback(client.cancel, list(futures))
            for future in distributed.as_completed(futures, loop=client.loop):
                try:
                    yield futures[future], future.result()
                except Exception as error:  # such as a run that has lost too many workers
                    yield (
                        futures[future],
                        CarbonplugError(f"Dask could not run it: {type(error).__name__}: {error}"),
                    )
                future.release()

        yield run


class _Sealed:
    """Keeps Dask from looking into a case for tasks."""

    def __init__(self, case: Case, horizon: float) -> None:
        self.case, self.horizon = case, horizon


class _Remote:
    """On Dask too a run has a process of its own, so that it shares no state and takes no worker down."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._version = folder, __version__

    def __call__(self, sealed: _Sealed) -> Record | CarbonplugError:
        if self._version != __version__:
            return CarbonplugError(
                f"a Dask worker has carbonplug {__version__}. Install {self._version} there."
            )
        if not self._folder.is_dir():
            return CarbonplugError(
                f"a Dask worker cannot see {self._folder}. Put the study on a shared file system."
            )
        with closing(Worker(self._folder)) as worker:
            return _attempt(worker, sealed.case, sealed.horizon)


def _attempt(worker: Worker, case: Case, horizon: float) -> Record | CarbonplugError:
    try:
        record: Record = worker.start(perform, case, horizon)
    except CarbonplugError as error:
        return error
    return record


def _place(study: Study, stack: ExitStack) -> Any:
    """The address in [dask], or a new cluster of the batch jobs that [slurm] or [htcondor] describes."""
    assert study.cluster
    kind, table = study.cluster
    if kind == "dask":
        if list(table) != ["address"] or not isinstance(table["address"], str):
            raise InputError(f'{study.name}: [dask] takes one key, as in address = "tcp://HOST:8786".')
        return table["address"]
    # Whoever reaches an open Dask scheduler can run code as its owner, so it gets TLS and no dashboard.
    arguments = {"security": True, **table}
    jobs = arguments.pop("jobs", 1)
    if type(jobs) is not int or jobs < 1:
        raise InputError(
            f"{study.name}: jobs in [{kind}] is {jobs}. Give the number of batch jobs to submit."
        )
    queue = getattr(_library("dask_jobqueue"), _QUEUES[kind])
    try:
        quiet = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
        arguments["scheduler_options"] = {**quiet, **arguments.get("scheduler_options", {})}
        cluster = stack.enter_context(queue(**arguments))
    except (TypeError, ValueError) as error:
        raise InputError(f"{study.name}: dask-jobqueue refuses [{kind}]: {error}") from None

    async def submit() -> None:
        cluster.scale(jobs=jobs)
        await cluster  # or a job that the queue refuses would be waited for for ever

    try:
        cluster.sync(submit)
    except (OSError, RuntimeError) as error:
        raise CarbonplugError(
            f"{study.name}: the batch jobs of [{kind}] were not submitted: {error}"
        ) from None
    return cluster


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise CarbonplugError('a sweep on Dask needs the extra "dask": pip install ".[dask]"') from None
