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
        self._sums: dict[Hashable, tuple[float, float, float]] = {}
        """Fading sums of 1, of seconds and of their squares."""

    def record(self, job: Job, seconds: float) -> None:
        for key in _kinds(job):
            count, total, squares = self._sums.get(key, (0.0, 0.0, 0.0))
            self._sums[key] = count * _MEMORY + 1, total * _MEMORY + seconds, squares * _MEMORY + seconds**2

    def expect(self, job: Job) -> tuple[float, float]:
        """The mean run time, and the span that the work falls in, for which long runs weigh more."""
        mean, square = job.estimate, job.estimate**2
        for key in _kinds(job):
            if sums := self._sums.get(key):
                mean, square = (sums[1] + mean) / (sums[0] + 1), (sums[2] + square) / (sums[0] + 1)
        return mean, square / mean


def _kinds(job: Job) -> tuple[Hashable, Hashable]:
    count, walltime = job.request.count, job.walltime
    return (count, walltime), (count, walltime, job.user, job.kind)
