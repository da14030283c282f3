"""How long jobs really run, as far as finished ones tell."""

from collections.abc import Hashable

from carbonplug.model.workload import Job

_MEMORY = 0.95
"""The weight that earlier jobs keep when one more of their kind ends."""


class RunTimes:
    """Learns from jobs of the same size and walltime, and more closely from those of the same user.

    Requests are mostly far too long, and without one the last few jobs say little of a rare long one.
    """

    def __init__(self) -> None:
        self._sums: dict[Hashable, tuple[float, float]] = {}
        """Fading sums of 1 and of seconds."""

    def record(self, job: Job, seconds: float) -> None:
        for key in _kinds(job):
            count, total = self._sums.get(key, (0.0, 0.0))
            self._sums[key] = count * _MEMORY + 1, total * _MEMORY + seconds

    def expect(self, job: Job) -> float:
        seconds = job.estimate
        for key in _kinds(job):
            if sums := self._sums.get(key):
                seconds = (sums[1] + seconds) / (sums[0] + 1)
        return seconds


def _kinds(job: Job) -> tuple[Hashable, Hashable]:
    count, walltime = job.request.count, job.walltime
    return (count, walltime), (count, walltime, job.user, job.kind)
