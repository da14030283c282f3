"""How long jobs really run, as far as finished ones tell."""

from collections import defaultdict
from collections.abc import Hashable

from msgspec import Struct

from carbonplug.model.workload import Job

_MEMORY = 0.95
"""The weight that earlier jobs keep when one more of their kind ends."""


class _Sums(Struct, gc=False):
    """Over finished jobs, fading."""

    jobs: float = 0.0
    seconds: float = 0.0


class RunTimes:
    """Learns from jobs of the same size and walltime, and more closely from those of the same user.

    Requests are mostly far too long, and without one the last few jobs say little of a rare long one.
    """

    def __init__(self) -> None:
        self._wider: defaultdict[Hashable, _Sums] = defaultdict(_Sums)
        self._kinds: dict[Hashable, tuple[_Sums, _Sums]] = {}

    def record(self, job: Job, seconds: float) -> None:
        for sums in self._of(job):
            sums.jobs = sums.jobs * _MEMORY + 1.0
            sums.seconds = sums.seconds * _MEMORY + seconds

    def expect(self, job: Job) -> float:
        seconds = job.estimate
        for sums in self._of(job):
            seconds = (sums.seconds + seconds) / (sums.jobs + 1.0)
        return seconds

    def _of(self, job: Job) -> tuple[_Sums, _Sums]:
        kind = job.request.count, job.walltime, job.user, job.kind
        return self._kinds.get(kind) or self._kinds.setdefault(kind, (self._wider[kind[:2]], _Sums()))
