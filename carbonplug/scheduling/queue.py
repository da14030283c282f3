"""A queue in order of arrival that finds backfilling candidates without a scan, however deep it is."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from itertools import count

from carbonplug.cluster.demand import Demand
from carbonplug.model.workload import Job


class Lane:
    """The waiting jobs of one demand. A tree over their order holds the least estimate in each span."""

    __slots__ = ("_entries", "_least", "_width", "demand", "size")

    def __init__(self, demand: Demand) -> None:
        self.demand = demand
        self.size = 0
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
        return slot

    def remove(self, slot: int) -> None:
        self._entries[slot] = None
        self.size -= 1
        least, node, value = self._least, self._width + slot, math.inf
        while node and least[node] != value:
            least[node] = value
            if least[node ^ 1] < value:
                value = least[node ^ 1]
            node >>= 1

    def first(self, seconds: float) -> tuple[int, Job] | None:
        """The ticket and the job that arrived first among those with an estimate of at most `seconds`."""
        least, node, width = self._least, 1, self._width
        if not self.size or least[1] > seconds:
            return None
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


class Queue:
    def __init__(self) -> None:
        self._order: deque[Job] = deque()
        self._places: dict[Job, tuple[Lane, int]] = {}
        self._lanes: dict[Demand, Lane] = {}
        self._by_weight: list[Lane] = []
        self._weights: list[int] = []
        self._tickets = count()

    def pop(self) -> Job | None:
        """Take out the job that arrived first."""
        while self._order:
            if (job := self._order.popleft()) in self._places:
                self.remove(job)
                return job
        return None

    def lanes_within(self, room: int) -> list[Lane]:
        return self._by_weight[: bisect_right(self._weights, room)]

    def push(self, job: Job, demand: Demand) -> None:
        lane = self._lanes.get(demand)
        if lane is None:
            lane = self._lanes[demand] = Lane(demand)
            position = bisect_right(self._weights, demand.weight)
            self._weights.insert(position, demand.weight)
            self._by_weight.insert(position, lane)
        self._order.append(job)
        self._places[job] = lane, lane.push(next(self._tickets), job)

    def remove(self, job: Job) -> None:
        lane, slot = self._places.pop(job)
        lane.remove(slot)
        if not lane.size:
            position = self._by_weight.index(lane, bisect_left(self._weights, lane.demand.weight))
            del self._lanes[lane.demand], self._weights[position], self._by_weight[position]
