"""Shrunken requests, and what it costs when a job outgrows one."""

from operator import gt

from msgspec.structs import replace

from carbonplug.cluster.executor import Executor
from carbonplug.cluster.sizing import Size, Use, size_for
from carbonplug.model.profiles import Logged
from carbonplug.model.workload import Job, Request


def size_of(request: Request) -> Size:
    """Of one unit."""
    return Size(request.cores or 0, request.memory_bytes, request.gpu_memory_bytes)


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
        return Use._make([None if total is None else total / units for total in totals])

    def shrink(self, job: Job, size: Size) -> None:
        """Give each unit of a waiting job a smaller size.

        A resource stays as asked if the log does not say how much of it the job used: nobody could tell
        whether it would have fitted.
        """
        asked, use = size_of(job.request), self.use_of(job)
        if None in use:
            size = Size._make(
                [old if used is None else new for used, old, new in zip(use, asked, size, strict=True)]
            )
        if size == asked:
            return
        self.shrunk += 1
        self.asked[job] = job.request
        job.request = replace(job.request, cores=size[0], memory_bytes=size[1], gpu_memory_bytes=size[2])
        if any(map(gt, size_for(use, asked), size)):
            self.doomed.add(job)

    def outgrown(self, job: Job, seconds: float) -> None:
        """A doomed job has failed after so long. It goes back to its original request."""
        self.doomed.remove(job)
        self.resubmitted += 1
        self.lost_core_seconds += seconds * job.request.count * (job.request.cores or 0)
        job.request = self.asked.pop(job)
