"""Holds the jobs whose saving is worth their wait, and fills the greenest hours with them."""

import math

from msgspec import Struct
from msgspec.structs import replace

from carbonplug.cluster.agenda import Appointment
from carbonplug.cluster.policy import Policy
from carbonplug.errors import InputError
from carbonplug.model.units import DAY, HOUR, JOULES_PER_KWH, WEEK, Seconds
from carbonplug.model.workload import ExternalEvent, Job, Request
from carbonplug.scheduling.green.gate import Gate
from carbonplug.scheduling.green.run_times import RunTimes
from carbonplug.scheduling.green.sites import Site, Zone, site
from carbonplug.scheduling.shelf import Shelf

USUAL_PRICE = 0.001
"""By default an hour of waiting is worth this share of the mean job's carbon."""
_NEGLIGIBLE_HOURS = 80
"""At that price, a job that could at best save less than so many hours are worth is not planned at all."""
_BUSY = 0.25
"""Below this load, jobs compete for the cleanest hours only if the held ones do not fit together."""
_FULLEST = 0.52
"""With a higher quantile, a very busy cluster would hardly ever hold a job."""
_REVIEW_SECONDS = 3 * HOUR
_LEAST_DELAY_SECONDS = HOUR
"""Once its start has come, a job is put off only for longer. Else it would slip from hour to hour."""
_DEEP_QUEUE = 200
"""Jobs are not taken back from a longer queue, since others would at once use the room that they leave."""
_PATIENCE_SECONDS = DAY
"""A job that finds no room for so long needs the reservation that only the queue can give it."""
_LONGEST_HOLD_SECONDS = 28 * DAY
_TIE_BREAK = 1e-6
"""In g/kWh: the least price of waiting, so that of starts that differ only by rounding the earliest wins."""
_NO_WATTS = 1e-9
_RANK_STEP = 2.0**-30


class _Plan(Struct, eq=False):
    job: Job
    sites: list[Site]
    deadline: float
    seconds: float
    """The expected run time."""
    rank: float
    """Its width, less a fraction by which the older of two equal jobs ranks higher."""
    site: Site
    start: float = math.inf
    """The latest start that it was given."""
    alarm: Appointment | None = None
    """While the job is held."""
    due: bool = False
    """Whether it waits for room, and not for its start."""


class GreenWindow(Gate):
    """Gives each job the start and the zone with the least carbon plus `grams_per_hour` for its wait.

    Run times are too uncertain to book room ahead. So whenever there is room, the widest job that is due and
    fits is planned: it starts if no later time is better, and else is not due again until that time.
    """

    def __init__(self, inner: Policy, max_wait: Seconds = DAY, grams_per_hour: float | None = None) -> None:
        super().__init__(inner, max_wait)
        if grams_per_hour is not None and not 0 <= grams_per_hour < math.inf:
            raise InputError(f"the option grams_per_hour is {grams_per_hour:g}. Give 0 or more, such as 10.")
        self.grams_per_hour = grams_per_hour

    def begin(self) -> None:
        self._zones = [Zone(self.cluster, hosts) for hosts in self.cluster.zones]
        self._cores = sum(zone.cores for zone in self._zones)
        self._sites: dict[Request, list[Site]] = {}
        self._run_times = RunTimes()
        self._held: dict[_Plan, None] = {}
        self._due = Shelf[_Plan]()
        self._woken: list[_Plan] = []
        """Those that have become due at this instant."""
        self._stirred = False
        """Whether a due job may now have room that it had not."""
        self._sent: dict[Job, _Plan] = {}
        """With several zones, the planned jobs that queue or run."""
        self._revocable: dict[Job, _Plan] = {}
        """The jobs that were sent since the last review because there seemed to be room."""
        self._review_due = False
        self._jobs = 0
        self._joules = self._held_cores = self._held_core_seconds = 0.0
        self._load = self._load_time = 0.0
        """The share of the cores that jobs have used, fading over a week."""

    def submitted(self, job: Job) -> None:
        request = job.request if job.request.zone is None else replace(job.request, zone=None)
        sites, seconds = self._sites.get(request) or self._find_sites(request), self._run_times.expect(job)
        joules, now = sites[0].watts * seconds, self.cluster.now
        self._jobs += 1
        self._joules += joules
        if not self._is_worth_a_plan(joules, now):
            self.admit(job)
            return
        rank = self.cluster.pool.demands[request].weight - job.index * _RANK_STEP
        plan = _Plan(job, sites, self.deadline(job), seconds, rank, sites[0])
        self._count(plan, 1)
        self._wake(plan)

    def finished(self, job: Job) -> None:
        now = self.cluster.now
        seconds, sites = now - (job.start_time or 0.0), self._sites.get(job.request)
        if self._sent:
            self._recall(job)
        self._run_times.record(job, seconds)
        self._load *= math.exp((self._load_time - now) / WEEK)
        self._load += (sites or self._find_sites(job.request))[0].cores * seconds / self._cores / WEEK
        self._load_time = now
        self._stirred = bool(self._due.things)
        self.inner.finished(job)

    def happened(self, event: ExternalEvent) -> None:
        self._stirred = True
        self.inner.happened(event)

    def decide(self) -> None:
        self.inner.decide()
        if self._stirred:
            self._fill()
        if not self._review_due and (self._held or self._revocable):
            self._review_due = True
            self.cluster.agenda.at(self.cluster.now + _REVIEW_SECONDS, self._review, None)

    # How jobs move between waiting for their start, waiting for room, and the queue.

    def _fill(self) -> None:
        """Plan the due jobs that there is room for. The others are planned when their patience ends."""
        cluster = self.cluster
        room, self._stirred = cluster.pool.room(), False
        while room and (plan := self._due.last_up_to(room)):
            if self._plan(plan):
                room -= math.ceil(plan.rank)
                self.inner.decide()
                if plan.job.placement is None:
                    self._revocable[plan.job], self._stirred = plan, True
        if self._woken:
            for plan in self._woken:
                if plan.due:
                    patience = min(plan.deadline, cluster.now + _PATIENCE_SECONDS)
                    # With a matchmaking interval, this may come after the deadline.
                    plan.alarm = cluster.agenda.at(max(patience, cluster.now), self._plan, plan)
            self._woken.clear()

    def _wake(self, plan: _Plan) -> None:
        """Let a held job wait for room."""
        plan.alarm = None
        if self.cluster.now >= plan.deadline:
            self._plan(plan)
        else:
            plan.due = self._stirred = True
            self._due.add(plan.rank, plan)
            self._woken.append(plan)

    def _plan(self, plan: _Plan) -> bool:
        """Send a held job to the queue (True), or keep it until a better start."""
        cluster = self.cluster
        if plan.alarm:
            cluster.agenda.cancel(plan.alarm)
        if plan.due:
            self._due.remove(plan.rank, plan)
        plan.alarm, plan.due = None, False
        place, start = self._best(plan, cluster.now)
        if start > cluster.now + (_LEAST_DELAY_SECONDS if plan.start <= cluster.now else 0.0):
            plan.start, plan.alarm = start, cluster.agenda.at(start, self._wake, plan)
            return False
        self._count(plan, -1)
        plan.site, pin = place or plan.sites[0], place.pin if place else None
        if len(self._zones) > 1:
            self._sent[plan.job] = plan
            plan.site.claim(plan.seconds, 1)
        self.admit(plan.job, pin)
        if pin is not None:  # a job whose wait is over gets one second to start in its zone
            cluster.agenda.at(max(plan.deadline, cluster.now + 1), self.free_from_zone, plan.job)
        return True

    def _count(self, plan: _Plan, sign: int) -> None:
        """A job is now held (1), or no longer (-1)."""
        if sign > 0:
            self._held[plan] = None
        else:
            del self._held[plan]
        self._held_cores += sign * plan.sites[0].cores
        self._held_core_seconds += sign * plan.sites[0].cores * plan.seconds

    def _recall(self, job: Job) -> None:
        """A job no longer queues or runs."""
        if plan := self._sent.pop(job, None):
            plan.site.claim(plan.seconds, -1)

    def _review(self, _: None) -> None:
        """The forecast has changed, so the largest job and those that still queue are planned again."""
        self._review_due = False
        cluster = self.cluster
        early = [plan for plan in self._held if not plan.due]
        largest = max(early, key=lambda plan: plan.site.watts * plan.seconds, default=None)
        if largest and largest.alarm:
            cluster.agenda.cancel(largest.alarm)
            self._wake(largest)
        stuck = {
            job: plan
            for job, plan in self._revocable.items()
            if job.placement is None and plan.deadline > cluster.now
        }
        self._revocable.clear()
        if stuck and len(cluster.waiting) - len(self._held) <= _DEEP_QUEUE:
            for job in self.inner.withdraw():
                if job in stuck:
                    self._recall(job)
                    self._count(stuck[job], 1)
                    self._wake(stuck[job])
                else:
                    self.inner.submitted(job)

    # What a start is worth.

    def _price(self, zone: Zone) -> float:
        """Grams for an hour of one job's wait."""
        if self.grams_per_hour is None:
            return USUAL_PRICE * self._joules / self._jobs * zone.mean / JOULES_PER_KWH
        return self.grams_per_hour

    def _is_worth_a_plan(self, joules: float, now: float) -> bool:
        for zone in self._zones:
            if not zone.glance(now):
                return False
        hours = _NEGLIGIBLE_HOURS if self.grams_per_hour is None else 0.25
        return len(self._zones) > 1 or joules * zone.spread / JOULES_PER_KWH > self._price(zone) * hours

    def _fullness(self, now: float) -> float:
        """The share of the coming hours that work will fill anyway, taking the cleanest first.

        A job that moves into them only displaces another, so they all count as the dirtiest of them. The load
        is steady but late, and the held work is prompt but leaves out jobs to come, so this is their mean.
        """
        load = self._load * math.exp((self._load_time - now) / WEEK)
        if load < _BUSY and self._held_cores < self._cores + 0.5:
            return 0.0
        return min((load + self._held_core_seconds / self._cores / DAY) / 2, _FULLEST)

    def _best(self, plan: _Plan, now: float) -> tuple[Site | None, float]:
        """The site, or None for any, and when to join the queue."""
        sites = plan.sites
        latest = plan.deadline if plan.deadline > now else now
        if latest > now + _LONGEST_HOLD_SECONDS:
            latest = now + _LONGEST_HOLD_SECONDS
        best: tuple[Site | None, float] = None, now
        if len(sites) == 1 and latest == now:
            return best
        least, fullness = math.inf, self._fullness(now)
        price = self._price(sites[0].shares[0].zone) * (JOULES_PER_KWH / HOUR)
        if price < (least_price := _TIE_BREAK * (sites[0].watts or 1.0)):
            price = least_price
        for place in sites:
            earliest = now if place.pin is None else now + self._queueing_seconds(plan.job, place)
            if earliest <= latest:
                outlook, watts = place.look(now, fullness), place.watts or _NO_WATTS
                area, start = outlook.cheapest(earliest, latest, plan.seconds, price / watts)
                if (cost := area * watts + (earliest - now) * price) < least:
                    least = cost
                    best = place, min(start, latest) if start > earliest else now
        return best

    def _queueing_seconds(self, job: Job, place: Site) -> float:
        """How long a job may expect to queue if it is kept to one zone."""
        pool, zone = self.cluster.pool, place.shares[0].zone
        demand = pool.demands[replace(job.request, zone=place.pin)]
        if pool.unavailable.size and demand.units_on(zone.hosts - pool.unavailable) < demand.count:
            return math.inf
        if zone.claimed_cores + place.cores < zone.cores + 0.5 and pool.find(demand):
            return 0.0
        return max(zone.claimed_core_seconds / zone.cores, 1.0)

    def _find_sites(self, request: Request) -> list[Site]:
        zones, homes = self.zones_of(request), self.homes(request)
        if homes and len(zones) > 1:
            sites = [site(self.cluster, request, [self._zones[home]], home) for home in homes]
        else:
            sites = [site(self.cluster, request, [self._zones[zone] for zone in zones], None)]
        return self._sites.setdefault(request, sites)
