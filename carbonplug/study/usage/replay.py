"""Puts the jobs of a log where and when they ran, and has the ledger price them.

No job is ever delayed, slowed or dropped, so a platform that differs from the real site changes only the
hosts by which a job is priced.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from carbonplug.accounting.arrays import copies
from carbonplug.accounting.draws import Cost
from carbonplug.accounting.ledger import Ledger, Use
from carbonplug.cluster.demand import Demand
from carbonplug.cluster.pool import Pool
from carbonplug.engine.pacing import pace
from carbonplug.model.hostset import HostSet
from carbonplug.model.intensity import Grids
from carbonplug.model.modes import Modes, PowerState
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import Logged
from carbonplug.model.units import Floats, Ints
from carbonplug.model.workload import Job, Placement, Request

NO_START = "have no logged start, and count from their submission"
NO_HOSTS = "have no logged nodes, and were put on hosts that were free"
UNKNOWN_HOSTS = "ran on nodes that the platform lacks, and were put on other hosts"
SMALL_HOSTS = "are too large for their logged nodes in this platform, and were put on other hosts"
NO_ROOM = "found no room at their logged time, and were priced alone on spare hosts of the same kind"
RELAXED = "ask for a partition, memory or GPUs that their hosts lack, and were placed by their cores"
SPLIT = "have a shape that the hosts cannot hold, and were spread core by core"
TOO_LARGE = "have more cores than the platform, and were priced as a multiple of all of it"


class Stay(NamedTuple):
    """One job on its hosts."""

    start: float
    end: float
    uses: list[Use]
    spare: bool
    """Whether it is priced on a copy of its hosts."""
    scale: float
    """How many times the job is larger than what its `uses` hold."""
    cores: int


class _Site(NamedTuple):
    """Where jobs with the same request and logged nodes go."""

    hosts: tuple[int, ...]
    """Empty if they are not known."""
    demand: Demand
    alone: Placement
    """On an empty platform."""
    scale: float
    assumed: tuple[str, ...]


class Pieces(NamedTuple):
    """Stays, cut at the ends of days."""

    job: Ints
    day: Ints
    start: Floats
    end: Floats

    @classmethod
    def of(cls, stays: Sequence[Stay], midnights: Sequence[float]) -> "Pieces":
        start, end = np.array([stay.start for stay in stays]), np.array([stay.end for stay in stays])
        edges = np.array([-np.inf, *midnights, np.inf])
        first = edges.searchsorted(start, "right") - 1
        job, nth = copies(np.maximum(edges.searchsorted(end) - first, 1))
        day = first[job] + nth
        return cls(job, day, np.maximum(start[job], edges[day]), np.minimum(end[job], edges[day + 1]))


class Priced(NamedTuple):
    cost: Cost
    """For each piece."""
    footprint: dict[str, Floats]
    unallocated: tuple[float, float]
    """The joules and grams of the platform that fall to no job."""


class Replay:
    def __init__(self, platform: Platform, grids: Grids, jobs: Sequence[Job], runs: Sequence[Logged]) -> None:
        self._platform, self._grids = platform, grids
        self.assumed: Counter[str] = Counter()
        self._modes = Modes(platform, grids)
        for mode, hosts in list(self._modes.current.split(self._modes.everything)):
            self._modes.current.assign(
                hosts, self._modes.variant(mode, mode.type.working_pstate, PowerState.ON)
            )
        self._pool, self._empty = Pool(platform, grids.members), Pool(platform, grids.members)
        self._spares, self._anywhere = count(), cache(self._fit)
        self.stays = self._place(jobs, runs)

    def price(self, pieces: Pieces, *, idle: bool = False) -> Priced:
        """With `idle`, the jobs hold their hosts and do not load them."""
        ledgers = Ledger(self._modes, self._grids), Ledger(self._modes, self._grids)
        spans = zip(pieces.job.tolist(), pieces.start.tolist(), pieces.end.tolist(), strict=True)
        for piece, (job, start, end) in enumerate(spans):
            _, _, uses, spare, _, _ = self.stays[job]
            if idle:
                uses = [(hosts, mode, 0.0, 0.0, share) for hosts, mode, _, _, share in uses]
            ledgers[spare].load(piece, start, uses)
            ledgers[spare].unload(piece, end)
        size, scale = len(pieces.job), np.array([stay.scale for stay in self.stays])[pieces.job]
        bills = [ledger.bill(float(pieces.end.max(initial=0.0))) for ledger in ledgers]
        (placed, _), (on_spares, _) = (bill.by_job(size) for bill in bills)
        footprint: dict[str, Floats] = {}
        for bill in bills:
            for name, column in bill.footprint_by_job(size).items():
                footprint[name] = footprint.get(name, 0) + column * scale
        joules, grams = (
            float(whole.sum() - part.sum()) for whole, part in zip(bills[0].by_host, placed, strict=True)
        )
        cost = Cost(*((a + b) * scale for a, b in zip(placed, on_spares, strict=True)))
        return Priced(cost, footprint, (joules, grams))

    def _place(self, jobs: Sequence[Job], runs: Sequence[Logged]) -> list[Stay]:
        starts = [job.submit_time if job.logged_start is None else job.logged_start for job in jobs]
        self.assumed[NO_START] = sum(job.logged_start is None for job in jobs)
        pool, site_of, stays = self._pool, cache(self._site), {}
        sites = [site_of(job.request, job.logged_hosts) for job in jobs]
        self.assumed.update(what for site in sites for what in site.assumed)
        running: list[tuple[float, int, Placement]] = []
        # Jobs whose nodes are known choose first.
        for index in np.lexsort(([not job.logged_hosts for job in jobs], starts)).tolist():
            run, start, (hosts, demand, alone, scale, _) = runs[index], starts[index], sites[index]
            while running and running[0][0] <= start:
                pool.give(heappop(running)[2])
            if len(hosts) == 1:
                found = alone if pool.units_now(demand, hosts[0]) >= demand.count else None
            else:
                found = pool.spread(demand, hosts) if hosts else pool.find(demand)
            if found:
                pool.take(found)
                heappush(running, (start + run.seconds, index, found))
            else:
                self.assumed[NO_ROOM] += 1
            if scale > 1:
                busy = (None if each is None else each / scale for each in (run.busy_cores, run.busy_gpus))
                run = Logged(run.seconds, *busy)
            _, uses = pace(run, replace(jobs[index], placement=found or alone), self._modes.current, 1.0)
            cores = round(scale * sum([use[0].size * use[1].type.cores * use[4] for use in uses]))
            uses = uses if found else self._apart(uses)
            stays[index] = Stay(start, start + run.seconds, uses, not found, scale, cores)
        return [stays[index] for index in range(len(jobs))]

    def _apart(self, uses: list[Use]) -> list[Use]:
        """Each partly held host gets a number of its own, so that the ledger finds no other job on it."""
        return [use if use[-1] >= 1 else (HostSet.of([next(self._spares)]), *use[1:]) for use in uses]

    def _site(self, asked: Request, names: tuple[str, ...]) -> _Site:
        numbers = [host for host in map(self._platform.find, names) if host is not None]
        hosts = tuple(dict.fromkeys(numbers)) if len(numbers) == len(names) else ()
        if hosts and (site := self._fit(asked, hosts)):
            return site
        site = self._anywhere(asked)
        assert site is not None
        return site._replace(
            assumed=(SMALL_HOSTS if hosts else UNKNOWN_HOSTS if names else NO_HOSTS, *site.assumed)
        )

    def _fit(self, asked: Request, hosts: tuple[int, ...] = ()) -> _Site | None:
        for request, change in self._loosened(asked, bool(hosts)):
            demand = self._empty.demands[request]
            if alone := self._empty.spread(demand, hosts) if hosts else self._empty.find(demand):
                scale = max(1.0, self._cores(asked) / self._cores(request))
                return _Site(hosts, demand, alone, scale, (change,) if change else ())
        return None

    def _loosened(self, request: Request, named: bool) -> Iterator[tuple[Request, str]]:
        """The request, then ever less of it. On its logged nodes, a job's partition and memory are moot."""
        if not named:
            yield request, ""
            yield replace(request, partition=""), RELAXED
        request = replace(request, partition="", memory_bytes=0, gpu_memory_bytes=0)
        yield request, "" if named else RELAXED
        yield replace(request, gpus=0), RELAXED
        # Slurm logs only a job's total, which may have been uneven over nodes of different sizes.
        yield Request(self._cores(request), 1), SPLIT
        if not named:
            yield Request(int(self._platform.cores.sum()), 1), TOO_LARGE

    def _cores(self, request: Request) -> int:
        return request.count * (request.cores or int(self._platform.cores.max()))
