"""A queue in order of arrival that finds the jobs worth trying without a scan, however deep it is."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heappush
from itertools import count

from carbonplug.cluster.demand import Demand
from carbonplug.cluster.pool import Pool
from carbonplug.model.workload import Job, Placement
from carbonplug.scheduling.lane import Lane


class _Shelf:
    """Lanes in order of a size."""

    def __init__(self) -> None:
        self._sizes: list[int] = []
        self._lanes: list[Lane] = []

    def add(self, size: int, lane: Lane) -> None:
        position = bisect_right(self._sizes, size)
        self._sizes.insert(position, size)
        self._lanes.insert(position, lane)

    def remove(self, size: int, lane: Lane) -> None:
        position = self._lanes.index(lane, bisect_left(self._sizes, size))
        del self._sizes[position], self._lanes[position]

    def up_to(self, size: int) -> list[Lane]:
        return self._lanes[: bisect_right(self._sizes, size)]


class Queue:
    """Whether a `simple` demand fits is a matter of counting. Any other takes a search.

    So once its lane has been tried in vain, it rests until a host is freed that could take one of its units.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._order: deque[Job] = deque()
        self._places: dict[Job, tuple[Lane, int]] = {}
        self._lanes: dict[Demand, Lane] = {}
        self._tickets = count()
        self._simple = _Shelf()
        """By weight."""
        self._others: defaultdict[tuple[int, int], _Shelf] = defaultdict(_Shelf)
        """By the cores and GPUs of a unit, and then by its memory."""
        self._held_back: set[Lane] = set()
        """Lanes that rest although they may have room, because the policy let none of their jobs pass."""
        self._awake: set[Lane] = set()

    def push(self, job: Job, demand: Demand, has_room: bool) -> None:
        """Add a job that has just been tried."""
        lane, ticket = self._lanes.get(demand), next(self._tickets)
        if lane is None:
            lane = self._lanes[demand] = Lane(demand, ticket)
            shelf, size = self._shelf(demand)
            shelf.add(size, lane)
        self._order.append(job)
        self._places[job] = lane, lane.push(ticket, job)
        if not demand.simple:
            self._rest(lane, has_room)

    def pop(self) -> Job | None:
        """Take out the job that arrived first."""
        while self._order:
            if (job := self._order.popleft()) in self._places:
                self.remove(job)
                return job
        return None

    def remove(self, job: Job) -> None:
        lane, slot = self._places.pop(job)
        lane.remove(slot)
        if not lane.size:
            del self._lanes[lane.demand]
            shelf, size = self._shelf(lane.demand)
            shelf.remove(size, lane)
            self._held_back.discard(lane)

    def is_stalled(self, demand: Demand) -> bool:
        """True if it is known that there is no room for the demand."""
        return demand in self._lanes and self._lanes[demand].stalled

    def stall(self, demand: Demand) -> None:
        """There is no room for the job on offer."""
        self._rest(self._lanes[demand], has_room=False)

    def relent(self) -> None:
        """The policy may now let jobs pass that it held back."""
        if self._held_back:
            self._awake |= self._held_back
            self._held_back.clear()

    def wake_all(self) -> None:
        """Room may have come from somewhere else than jobs that ended."""
        self._awake.update(lane for lane in self._lanes.values() if not lane.demand.simple)

    def hopeful(self, freed: list[Placement]) -> list[Lane]:
        """The lanes that may fit now. `freed` is all that was given back since the last call."""
        room = self._pool.room()
        lanes = self._simple.up_to(room)
        if self._others:
            most, woken = self._pool.most_free(freed), set(self._awake)
            for (cores, gpus), shelf in self._others.items():
                if cores <= most[0] and gpus <= most[2]:
                    woken.update(shelf.up_to(most[1]))
            lanes += [lane for lane in woken if lane.weight <= room]
        return lanes

    def offers(
        self, lanes: list[Lane], freed: list[Placement], limit: Callable[[Demand], float]
    ) -> Iterator[tuple[Job, Demand]]:
        """Jobs to try, oldest first, among those whose estimate is within the `limit` for their demand.

        Before asking for the next, either `remove` the job, `stall` its demand, or lower its limit.
        """
        turns = [(lane.oldest, lane) for lane in lanes]
        heapify(turns)
        while turns:
            _, lane = heappop(turns)
            demand, entry = lane.demand, lane.first(limit(lane.demand))
            if entry is None:
                if not demand.simple:
                    self._rest(lane, has_room=True)
            elif turns and entry[0] > turns[0][0]:
                heappush(turns, (entry[0], lane))
            else:
                lane.stalled = False
                yield entry[1], demand
                if lane.stalled:
                    lane.stalled = not demand.simple
                    turns = self._without_larger(turns, lane) if lane.stalled else turns
                    continue
                if not (self._awake or self._pool.room()):
                    break
                if self._others and entry[1] not in self._places:
                    turns = self._still_hopeful(turns, freed)
                if lane.size:
                    heappush(turns, (entry[0], lane))
        self._awake.clear()

    def _shelf(self, demand: Demand) -> tuple[_Shelf, int]:
        if demand.simple:
            return self._simple, demand.weight
        cores, memory, gpus, _ = demand.unit
        return self._others[cores, gpus], memory

    def _rest(self, lane: Lane, has_room: bool) -> None:
        lane.stalled = not has_room
        (self._held_back.add if has_room else self._held_back.discard)(lane)

    def _without_larger(self, turns: list[tuple[int, Lane]], stalled: Lane) -> list[tuple[int, Lane]]:
        """Where one lane has found no room, those like it that ask for more need not look."""
        (cores, memory, gpus, gpu_memory), family, kept = stalled.unit, stalled.demand.family, []
        for turn in turns:
            its_cores, its_memory, its_gpus, its_gpu_memory = (lane := turn[1]).unit
            larger = (
                its_memory >= memory
                and its_cores >= cores
                and its_gpus >= gpus
                and its_gpu_memory >= gpu_memory
            )
            if larger and lane.demand.family == family and not lane.demand.simple:
                self._rest(lane, has_room=False)
            else:
                kept.append(turn)
        if len(kept) < len(turns):
            heapify(kept)
        return kept

    def _still_hopeful(self, turns: list[tuple[int, Lane]], freed: list[Placement]) -> list[tuple[int, Lane]]:
        """A job has taken room, so lanes that the freed hosts woke may go back to rest."""
        (cores, memory, gpus, _), awake = self._pool.most_free(freed), self._awake
        kept = [
            turn
            for turn in turns
            if ((unit := turn[1].unit)[1] <= memory and unit[0] <= cores and unit[2] <= gpus)
            or turn[1] in awake
            or turn[1].demand.simple
        ]
        if len(kept) < len(turns):
            heapify(kept)
        return kept
