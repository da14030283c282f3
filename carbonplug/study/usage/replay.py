"""Puts the jobs of a log where and when they ran, and has the ledger price them.

No job is ever delayed, slowed or dropped, so a platform that differs from the real site changes only the
hosts by which a job is priced.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import count, pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from carbonplug.accounting.draws import Cost
from carbonplug.accounting.ledger import Ledger, Use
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

    @property
    def cores(self) -> float:
        return round(
            self.scale * sum(hosts.size * mode.type.cores * share for hosts, mode, *_, share in self.uses)
        )


class Pieces(NamedTuple):
    """Stays, cut at the ends of days."""

    job: Ints
    day: Ints
    start: Floats
    end: Floats

    @classmethod
    def of(cls, stays: Sequence[Stay], midnights: Sequence[float]) -> "Pieces":
        rows = []
        for job, (start, end, *_) in enumerate(stays):
            first = bisect_right(midnights, start)
            cuts = [time for time in midnights[first : bisect_right(midnights, end, first)] if time < end]
            rows += [(job, day, *span) for day, span in enumerate(pairwise([start, *cuts, end]), first)]
        jobs, days, starts, ends = np.array(rows, float).reshape(-1, 4).T
        return cls(jobs.astype(np.int64), days.astype(np.int64), starts, ends)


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
        short = Counter(name.partition(".")[0] for name in platform.names)
        self._numbers = {name: host for host, name in enumerate(platform.names)}
        self._by_short_name = {
            label: host for name, host in self._numbers.items() if short[label := name.partition(".")[0]] == 1
        }
        self._fitted: dict[tuple[Request, tuple[int, ...]], tuple[Request, Placement, str] | None] = {}
        self._spares = count()
        self.stays = self._place(jobs, runs)

    def price(self, pieces: Pieces, *, idle: bool = False) -> Priced:
        """With `idle`, the jobs hold their hosts and do not load them."""
        ledgers = Ledger(self._modes, self._grids), Ledger(self._modes, self._grids)
        spans = zip(pieces.job.tolist(), pieces.start.tolist(), pieces.end.tolist(), strict=True)
        for piece, (job, start, end) in enumerate(spans):
            _, _, uses, spare, _ = self.stays[job]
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
        stays: dict[int, Stay] = {}
        running: list[tuple[float, int, Placement]] = []
        # Jobs whose nodes are known choose first.
        for index in sorted(
            range(len(jobs)), key=lambda index: (starts[index], not jobs[index].logged_hosts)
        ):
            job, run, start = jobs[index], runs[index], starts[index]
            while running and running[0][0] <= start:
                self._pool.give(heappop(running)[2])
            hosts, request, alone = self._where(job)
            demand = self._pool.demands[request]
            found = self._pool.spread(demand, hosts) if hosts else self._pool.find(demand)
            if found:
                self._pool.take(found)
                heappush(running, (start + run.seconds, index, found))
            self.assumed[NO_ROOM] += not found
            scale = max(1.0, self._cores(job.request) / self._cores(request))
            if scale > 1:
                busy = (None if each is None else each / scale for each in (run.busy_cores, run.busy_gpus))
                run = Logged(run.seconds, *busy)  # type: ignore[arg-type]
            _, uses = pace(run, replace(job, placement=found or alone), self._modes.current, 1.0)
            stays[index] = Stay(
                start, start + run.seconds, uses if found else self._apart(uses), not found, scale
            )
        return [stays[index] for index in range(len(jobs))]

    def _apart(self, uses: list[Use]) -> list[Use]:
        """Each partly held host gets a number of its own, so that the ledger finds no other job on it."""
        return [use if use[-1] >= 1 else (HostSet.of([next(self._spares)]), *use[1:]) for use in uses]

    def _where(self, job: Job) -> tuple[tuple[int, ...], Request, Placement]:
        """The job's hosts if they are known, what to ask of them, and its placement on an empty platform."""
        numbers = [
            self._numbers.get(name, self._by_short_name.get(name.partition(".")[0], -1))
            for name in job.logged_hosts
        ]
        hosts = () if -1 in numbers else tuple(dict.fromkeys(numbers))
        fitted = self._fit(job.request, hosts) if hosts else None
        if fitted is None:
            self.assumed[SMALL_HOSTS if hosts else UNKNOWN_HOSTS if numbers else NO_HOSTS] += 1
            hosts, fitted = (), self._fit(job.request, ())
        assert fitted is not None
        request, alone, change = fitted
        self.assumed[change] += bool(change)
        return hosts, request, alone

    def _fit(self, request: Request, hosts: tuple[int, ...]) -> tuple[Request, Placement, str] | None:
        if (request, hosts) not in self._fitted:
            self._fitted[request, hosts] = None
            for candidate, change in self._loosened(request, bool(hosts)):
                demand = self._empty.demands[candidate]
                if alone := self._empty.spread(demand, hosts) if hosts else self._empty.find(demand):
                    self._fitted[request, hosts] = candidate, alone, change
                    break
        return self._fitted[request, hosts]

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
