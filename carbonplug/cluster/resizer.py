"""Shrunken requests, and what it costs when a job outgrows one."""

from functools import lru_cache

from msgspec.structs import replace

from carbonplug.cluster.executor import Executor
from carbonplug.cluster.sizing import TOLERANCE, Size, Use
from carbonplug.model.profiles import Logged
from carbonplug.model.workload import Job, Request


@lru_cache(maxsize=1 << 14)
def size_of(request: Request) -> Size:
    """Of one unit."""
    return Size(request.cores or 0, request.memory_bytes, request.gpu_memory_bytes)


@lru_cache(maxsize=1 << 14)
def _resized(request: Request, size: Size, *kept: bool) -> Request:
    cores, memory, gpu_memory = (
        old if keep else new for old, new, keep in zip(size_of(request), size, kept, strict=True)
    )
    return replace(request, cores=cores, memory_bytes=memory, gpu_memory_bytes=gpu_memory)


def _outgrows(used: float | None, new: int, old: int) -> bool:
    return used is not None and new < old and used * (1 - TOLERANCE) > new


class Resizer:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor
        self.asked: dict[Job, Request] = {}
        """The original request of each job that has been shrunk and has not yet ended."""
        self.doomed: set[Job] = set()
        """Those of them that need more than they now ask for. An honest policy does not look."""
        self.shrunk = 0
        self.resubmitted = 0
        self.lost_core_seconds = 0.0

    def use_of(self, job: Job) -> Use:
        """What one unit of the job really uses. An honest policy asks only once the job has ended."""
        profiles, units = self._executor.profiles, job.request.count
        if job.index >= len(profiles) or type(logged := profiles[job.index]) is not Logged:
            return Use()
        totals = logged.busy_cores, logged.peak_memory_bytes, logged.peak_gpu_memory_bytes
        return tuple.__new__(Use, totals if units == 1 else [total and total / units for total in totals])

    def shrink(self, job: Job, size: Size) -> None:
        """Give each unit of a waiting job a smaller size.

        A resource stays as asked if the log does not say how much of it the job used: nobody could tell
        whether it would have fitted.
        """
        cores, memory, gpu_memory = self.use_of(job)
        asked = job.request
        request = _resized(asked, size, cores is None, memory is None, gpu_memory is None)
        if request == asked:
            return
        self.shrunk += 1
        if (
            _outgrows(cores, size.cores, asked.cores or 0)
            or _outgrows(memory, size.memory_bytes, asked.memory_bytes)
            or _outgrows(gpu_memory, size.gpu_memory_bytes, asked.gpu_memory_bytes)
        ):
            self.doomed.add(job)
        self.asked[job], job.request = asked, request

    def outgrown(self, job: Job, seconds: float) -> None:
        """A doomed job has failed after so long. It goes back to its original request."""
        self.doomed.remove(job)
        self.resubmitted += 1
        self.lost_core_seconds += seconds * job.request.count * (job.request.cores or 0)
        job.request = self.asked.pop(job)
