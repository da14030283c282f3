"""A queue in order of arrival that finds backfilling candidates without a scan, however deep it is."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heappush
from itertools import count
from typing import TypeAlias

from carbonplug.cluster.demand import Demand
from carbonplug.cluster.pool import Pool, holds
from carbonplug.model.workload import Job, Placement


class Lane:
    """The waiting jobs of one demand. A tree over their order holds the least estimate in each span."""

    __slots__ = ("_entries", "_least", "_width", "demand", "size", "stalled", "unit")

    def __init__(self, demand: Demand) -> None:
        self.demand = demand
        self.unit = demand.unit
        self.size = 0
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


_Candidate: TypeAlias = tuple[tuple[int, Job], Lane]


class Queue:
    """It remembers which lanes found no room, and passes over them until a host that suits them is freed."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._has_stalled = False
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

    def hopeful(self, freed: list[Placement]) -> list[Lane]:
        """The lanes that may fit now. `freed` is all that was given back since the last call."""
        lanes = self._by_weight[: bisect_right(self._weights, self._pool.room())]
        if not (self._has_stalled and lanes):
            return lanes
        cores, memory, gpus, gpu_memory = self._pool.most_free(freed)
        return [
            lane
            for lane in lanes
            if not lane.stalled
            or (
                (unit := lane.unit)[1] <= memory
                and unit[0] <= cores
                and unit[2] <= gpus
                and unit[3] <= gpu_memory
            )
        ]

    def offers(
        self, lanes: list[Lane], freed: list[Placement], limit: Callable[[Demand], float]
    ) -> Iterator[tuple[Job, Demand]]:
        """Jobs to try, oldest first, among those whose estimate is within the `limit` for their demand.

        Before asking for the next, either `remove` the job, `stall` its demand, or lower its limit.
        """
        candidates: list[_Candidate] = []
        for lane in lanes:
            if entry := lane.first(limit(lane.demand)):
                candidates.append((entry, lane))
            else:
                lane.stalled = False
        heapify(candidates)
        while candidates:
            (_, job), lane = heappop(candidates)
            lane.stalled = False
            yield job, lane.demand
            if self._has_stalled and candidates and (lane.stalled or job not in self._places):
                candidates = self._still_hopeful(candidates, lane, freed)
            if not lane.stalled and (entry := lane.first(limit(lane.demand))):
                heappush(candidates, (entry, lane))

    def stall(self, demand: Demand) -> None:
        """There is no room for a demand that is in the queue."""
        self._lanes[demand].stalled = True
        self._has_stalled = self._has_stalled or not (demand.plain or demand.any_cores)

    def is_stalled(self, demand: Demand) -> bool:
        return self._has_stalled and demand in self._lanes and self._lanes[demand].stalled

    def revive(self) -> None:
        """Room may have come from somewhere else than jobs that ended."""
        for lane in self._by_weight:
            lane.stalled = False

    def push(self, job: Job, demand: Demand, stalled: bool) -> None:
        """`stalled` says that there is no room for it now."""
        lane = self._lanes.get(demand)
        if lane is None:
            lane = self._lanes[demand] = Lane(demand)
            position = bisect_right(self._weights, demand.weight)
            self._weights.insert(position, demand.weight)
            self._by_weight.insert(position, lane)
        self._order.append(job)
        self._places[job] = lane, lane.push(next(self._tickets), job)
        if stalled and not demand.plain:
            self.stall(demand)
        else:
            lane.stalled = False

    def remove(self, job: Job) -> None:
        lane, slot = self._places.pop(job)
        lane.remove(slot)
        if not lane.size:
            position = self._by_weight.index(lane, bisect_left(self._weights, lane.demand.weight))
            del self._lanes[lane.demand], self._weights[position], self._by_weight[position]

    def _still_hopeful(
        self, candidates: list[_Candidate], tried: Lane, freed: list[Placement]
    ) -> list[_Candidate]:
        """Without the lanes that are sure not to fit, now that one has found no room or has taken some."""
        if tried.stalled:
            family, kept = tried.demand.family, []
            for candidate in candidates:
                lane = candidate[1]
                if holds(lane.unit, tried.unit) and lane.demand.family == family:
                    lane.stalled = True
                else:
                    kept.append(candidate)
        else:
            most = self._pool.most_free(freed)
            kept = [each for each in candidates if not each[1].stalled or holds(most, each[1].unit)]
        heapify(kept)
        return kept
