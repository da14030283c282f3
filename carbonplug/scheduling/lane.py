"""The waiting jobs that ask for the same."""

import math

from carbonplug.cluster.demand import Demand
from carbonplug.model.workload import Job


class Lane:
    """The waiting jobs of one demand. A tree over their order holds the least estimate in each span."""

    __slots__ = (
        "_entries",
        "_least",
        "_start",
        "_width",
        "demand",
        "oldest",
        "shortest",
        "size",
        "stalled",
        "turn",
    )

    def __init__(self, demand: Demand, ticket: int) -> None:
        self.demand = demand
        self.size = 0
        self.oldest = self.turn = ticket
        """The ticket of its first job, and of the first that may still be offered."""
        self.shortest = math.inf
        """The least estimate of its jobs."""
        self._start = 0
        self.stalled = False
        """Whether there was no room for the demand when it was last tried."""
        self._entries: list[tuple[int, Job] | None] = []
        self._width = 1
        self._least = [math.inf, math.inf]

    def push(self, ticket: int, job: Job) -> int:
        """Returns the job's slot."""
        slot = len(self._entries)
        if slot == self._width:
            self._widen()
        self._entries.append((ticket, job))
        self.size += 1
        least, node, estimate = self._least, self._width + slot, job.estimate
        while node and estimate < least[node]:
            least[node] = estimate
            node >>= 1
        self.shortest = least[1]
        return slot

    def remove(self, slot: int) -> None:
        self._entries[slot] = None
        self.size -= 1
        if not self.size:  # an empty lane is not used again
            return
        if slot == self._start:
            while (entry := self._entries[self._start]) is None:
                self._start += 1
            self.oldest = self.turn = entry[0]
        least, node, value = self._least, self._width + slot, math.inf
        while node and least[node] != value:
            least[node] = value
            if least[node ^ 1] < value:
                value = least[node ^ 1]
            node >>= 1
        self.shortest = least[1]

    def first(self, seconds: float) -> tuple[int, Job] | None:
        """The ticket and the job that arrived first among those with an estimate of at most `seconds`."""
        least, node, width = self._least, 1, self._width
        if not self.size or least[1] > seconds:
            return None
        if least[width + self._start] <= seconds:
            return self._entries[self._start]
        while node < width:
            node <<= 1
            if least[node] > seconds or least[node] == math.inf:
                node += 1
        return self._entries[node - width]

    def _widen(self) -> None:
        """Make the tree the left half of one twice as wide."""
        wider, level = [math.inf, self._least[1]], 1
        while level <= self._width:
            wider += self._least[level : 2 * level] + [math.inf] * level
            level *= 2
        self._least, self._width = wider, 2 * self._width
