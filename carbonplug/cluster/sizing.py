"""How large a request needs to be, going by what similar jobs used. It needs only the standard library."""

import math
from collections import deque
from collections.abc import Hashable
from typing import NamedTuple

GRAIN_BYTES = 128 << 20
"""Memory is asked for in multiples of this, to which HTCondor rounds requests up by default."""
TOLERANCE = 1e-12
"""A share of the use that is put down to floating-point error."""


class Size(NamedTuple):
    """What a job asks for."""

    cores: int
    memory_bytes: int
    gpu_memory_bytes: int


class Use(NamedTuple):
    """The cores that a job kept busy on average, and its peak memory. None where that was not measured."""

    cores: float | None = None
    memory_bytes: float | None = None
    gpu_memory_bytes: float | None = None


def size_for(use: Use, asked: Size, margin: float = 0.0) -> Size:
    """The smallest request that holds the use and a margin. It is never more than was asked for."""
    scale = (1 + margin) * (1 - TOLERANCE)
    return Size(
        _enough(use[0], scale, 1, asked[0]),
        _enough(use[1], scale, GRAIN_BYTES, asked[1]),
        _enough(use[2], scale, GRAIN_BYTES, asked[2]),
    )


def _enough(used: float | None, scale: float, grain: int, most: int) -> int:
    """Large amounts of memory go in 16 steps to each doubling, so that like jobs get equal requests."""
    if used is None:
        return most
    if grain > 1:
        grain = max(grain, (1 << int(used * scale).bit_length()) >> 5)
    return min(most, grain * (math.ceil(used * scale / grain) or 1))


class Sizer:
    """Advises the most that recent similar jobs used, plus a margin.

    Jobs are similar if they have the same `key`, such as their user and name, and asked for the same.
    """

    def __init__(self, margin: float = 0.2, recent_jobs: int = 20, least_jobs: int = 3) -> None:
        self.margin, self.recent_jobs, self.least_jobs = margin, recent_jobs, least_jobs
        self._uses: dict[tuple[Hashable, Size], deque[Use]] = {}
        self._advice: dict[tuple[Hashable, Size], Size] = {}

    def record(self, key: Hashable, asked: Size, use: Use) -> None:
        """Learn from a job that has finished. Give jobs in the order in which they did."""
        uses = self._uses.get((key, asked))
        if uses is None:
            uses = self._uses[key, asked] = deque(maxlen=self.recent_jobs)
        uses.append(use)
        self._advice.pop((key, asked), None)

    def similar(self, key: Hashable, asked: Size) -> list[Use]:
        """What the recent similar jobs used, oldest first."""
        return list(self._uses.get((key, asked), ()))

    def advise(self, key: Hashable, asked: Size) -> Size:
        """A resource stays as asked until it has been measured for `least_jobs` similar jobs."""
        if (key, asked) not in self._advice:
            columns = zip(*self.similar(key, asked), strict=True)
            measured = ([used for used in column if used is not None] for column in columns)
            peak = Use(*[max(column) if len(column) >= self.least_jobs else None for column in measured])
            self._advice[key, asked] = size_for(peak, asked, self.margin)
        return self._advice[key, asked]
