"""A queue in order of arrival that finds the jobs worth trying without a scan, however deep it is."""

from bisect import insort
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from itertools import count
from operator import attrgetter

from carbonplug.cluster.demand import Demand
from carbonplug.cluster.pool import Pool
from carbonplug.model.platform import Resources
from carbonplug.model.workload import Job, Placement
from carbonplug.scheduling.lane import Lane
from carbonplug.scheduling.shelf import Shelf

_TURN = attrgetter("turn")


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
        self._simple = Shelf[Lane]()
        """By weight."""
        self._others: defaultdict[tuple[int, int], Shelf[Lane]] = defaultdict(Shelf)
        """By the cores and GPUs of a unit, and then by its memory."""
        self._held_back: set[Lane] = set()
        """Lanes that rest although they may have room, because the policy let none of their jobs pass."""
        self._awake: set[Lane] = set()
        self._heaviest = 0
        self._freed: list[int] | None = []
        """The hosts that `hopeful` last heard of."""

    def push(self, job: Job, demand: Demand, has_room: bool) -> None:
        """Add a job that has just been tried."""
        lane, ticket = self._lanes.get(demand), next(self._tickets)
        if lane is None:
            lane = self._lanes[demand] = Lane(demand, ticket)
            shelf, size = self._shelf(demand)
            shelf.add(size, lane)
            self._heaviest = max(self._heaviest, demand.weight)
        self._order.append(job)
        self._places[job] = lane, lane.push(ticket, job)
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
            self._awake.discard(lane)

    def is_stalled(self, demand: Demand) -> bool:
        """True if it is known that there is no room for the demand."""
        return demand in self._lanes and self._lanes[demand].stalled

    def stall(self, demand: Demand) -> None:
        """There is no room for the job on offer."""
        self._lanes[demand].stalled = True

    def relent(self) -> None:
        """The policy may now let jobs pass that it held back."""
        if self._held_back:
            self._awake |= self._held_back
            self._held_back.clear()

    def wake_all(self) -> None:
        """Room may have come from somewhere else than jobs that ended."""
        self._awake.update(lane for lane in self._lanes.values() if not lane.demand.simple)

    def hopeful(self, freed: list[Placement]) -> tuple[list[Lane], list[Lane]]:
        """The simple lanes that may fit, and the others. `freed` is all that came back since last time."""
        room = self._pool.room()
        if not self._others:
            return self._simple.up_to(room), []
        self._freed = _hosts_of(freed)
        return self._simple.up_to(room), self._woken(room)

    def offers(
        self, simple: list[Lane], others: list[Lane], limit: Callable[[Demand], float]
    ) -> Iterator[tuple[Job, Demand]]:
        """Jobs to try, oldest first, among those whose estimate is within the `limit` for their demand.

        Before asking for the next, either `remove` the job, `stall` its demand, or lower its limit.
        """
        roomless: dict[int, list[Resources]] = {}
        turns, again = sorted(simple + others, key=_TURN), []
        for position, lane in enumerate(turns, 1):  # the turns still to come may change
            demand = lane.demand
            if demand.family in roomless and any(map(demand.unit.holds, roomless[demand.family])):
                self._rest(lane, has_room=False)
                continue
            entry = lane.first(limit(demand))
            if entry is None:
                self._rest(lane, has_room=True)
                continue
            ticket, job = entry
            if position == len(turns) or ticket < turns[position].turn:
                was_stalled, lane.stalled = lane.stalled, False
                yield job, demand
                if lane.stalled:
                    lane.stalled = False
                    self._rest(lane, has_room=False)
                    roomless.setdefault(demand.family, []).append(demand.unit)
                    continue
            lane.turn = max(ticket, lane.oldest)
            again.append(lane)
            if job not in self._places:
                room = self._pool.room()
                if not (room or self._awake):
                    break
                if others:  # what woke some may have been taken
                    lane.stalled = was_stalled and lane not in self._awake
                    later = [each for each in simple + self._woken(room) if each.turn >= ticket]
                    turns[position:] = sorted(later, key=_TURN)
                    continue
            if lane.size:
                insort(turns, lane, position, key=_TURN)
        for lane in again:
            lane.turn = lane.oldest
        self._awake.clear()

    def _woken(self, room: int) -> list[Lane]:
        """The lanes that are awake, or of which a freed host could take a unit."""
        most_cores, memory, most_gpus = self._pool.most_free(self._freed)
        lanes: list[Lane] = []
        for (cores, gpus), shelf in self._others.items() if most_cores else ():
            if cores <= most_cores and gpus <= most_gpus:
                lanes += shelf.up_to(memory)
        if self._awake:
            lanes = list(self._awake.union(lanes))
        return [lane for lane in lanes if lane.demand.weight <= room] if room < self._heaviest else lanes

    def _shelf(self, demand: Demand) -> tuple[Shelf[Lane], int]:
        if demand.simple:
            return self._simple, demand.weight
        unit = demand.unit
        return self._others[unit.cores, unit.gpus], unit.memory_bytes

    def _rest(self, lane: Lane, has_room: bool) -> None:
        if not lane.demand.simple:
            lane.stalled = not has_room
            (self._held_back.add if has_room else self._held_back.discard)(lane)


def _hosts_of(placements: list[Placement]) -> list[int] | None:
    """None if they may be too many to list."""
    hosts: list[int] = []
    for placement in placements:
        if placement.whole.size > 1:
            return None
        hosts += placement.whole.bounds[:1]
        for host, _ in placement.parts:
            hosts.append(host)
    return hosts
