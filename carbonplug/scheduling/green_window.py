"""Holds the jobs whose saving is worth their wait, each until its greenest window."""

import math
from heapq import nlargest
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from carbonplug.cluster.agenda import Appointment
from carbonplug.cluster.policy import Policy
from carbonplug.errors import InputError
from carbonplug.model.units import DAY, HOUR, JOULES_PER_KWH, Floats, Seconds
from carbonplug.model.workload import Job, Request
from carbonplug.scheduling.gate import Gate
from carbonplug.scheduling.green_sites import Site, Zone, site
from carbonplug.scheduling.run_times import RunTimes

USUAL_PRICE = 0.001
"""By default an hour of waiting is worth this share of the mean job's carbon."""
_NEGLIGIBLE_HOURS = 6
"""At that price, a job that could at best save less than so many hours are worth is not planned at all."""
_REVIEW_SECONDS = 3 * HOUR
_MOST_REVIEWED = 16
_DEEP_QUEUE = 200
"""Jobs are not taken back from a longer queue, since others would at once use the room that they leave."""
_CROWDED_ZONE = 1.1
"""Above 1, so that a zone with room beats a cleaner one without."""
_LONGEST_HOLD_SECONDS = 28 * DAY


class _Plan(Struct, eq=False):
    job: Job
    sites: list[Site]
    deadline: float
    seconds: float
    """The span that the job's work is expected to fall in."""
    duty: float
    """The share of that span for which it is expected to run."""
    joules: float
    site: Site
    start: float
    pin: int | None = None
    release: Appointment | None = None
    """While the job is held."""


class GreenWindow(Gate):
    """Gives each job the start and the zone with the least carbon plus `grams_per_hour` for its wait.

    Starts for which other plans leave no room are passed over. A plan is made again when it falls due, and
    every three hours for the largest jobs that have not started.
    """

    def __init__(self, inner: Policy, max_wait: Seconds = DAY, grams_per_hour: float | None = None) -> None:
        super().__init__(inner, max_wait)
        if grams_per_hour is not None and not 0 <= grams_per_hour < math.inf:
            raise InputError(f"the option grams_per_hour is {grams_per_hour:g}. Give 0 or more, such as 10.")
        self.grams_per_hour = grams_per_hour

    def begin(self) -> None:
        self._zones = [Zone(self.cluster, hosts) for hosts in self.cluster.zones]
        self._sites: dict[Request, list[Site]] = {}
        self._run_times = RunTimes()
        self._booked: dict[Job, _Plan] = {}
        self._open: dict[_Plan, None] = {}
        """The plans that may still change."""
        self._review_due = False
        self._holding = self._jobs = 0
        self._joules = 0.0

    def submitted(self, job: Job) -> None:
        request = job.request if job.request.zone is None else replace(job.request, zone=None)
        sites = self._sites.get(request) or self._sites.setdefault(request, self._find_sites(request))
        mean, span = self._run_times.expect(job)
        joules, zone = sites[0].watts * mean, sites[0].shares[0].zone
        self._jobs += 1
        self._joules += joules
        zone.glance()
        if len(self._zones) == 1 and self._is_negligible(joules, zone):
            zone.core_seconds += sites[0].shares[0].cores * mean
            self.admit(job)
            return
        plan = _Plan(job, sites, self.deadline(job), span, mean / span, joules, sites[0], self.cluster.now)
        self._booked[job], self._open[plan] = plan, None
        if not self._decide(plan):
            self._queue(plan)
        for share in plan.site.shares:
            share.zone.core_seconds += share.cores * mean
        self._keep_reviewing()

    def finished(self, job: Job) -> None:
        if plan := self._booked.pop(job, None):
            self._open.pop(plan, None)
            self._book(plan, -1)
        self._run_times.record(job, self.cluster.now - (job.start_time or 0.0))
        self.inner.finished(job)

    def _price(self, zone: Zone) -> float:
        """Grams for an hour of one job's wait."""
        if self.grams_per_hour is None:
            return USUAL_PRICE * self._joules / self._jobs * zone.mean / JOULES_PER_KWH
        return self.grams_per_hour

    def _is_negligible(self, joules: float, zone: Zone) -> bool:
        hours = _NEGLIGIBLE_HOURS if self.grams_per_hour is None else 0.25
        return joules * zone.spread / JOULES_PER_KWH < self._price(zone) * hours

    def _decide(self, plan: _Plan) -> bool:
        """Choose and book a start. Returns whether the job is held for it."""
        now = self.cluster.now
        best = self._best(plan)
        plan.site, plan.start = best or (plan.sites[0], now)
        plan.pin = plan.site.pin if best else None
        self._book(plan, 1)
        if plan.start > now:
            plan.release = self.cluster.agenda.at(plan.start, self._plan_again, plan)
            self._holding += 1
        return plan.start > now

    def _queue(self, plan: _Plan) -> None:
        self.admit(plan.job, plan.pin)
        if plan.pin is not None:  # a job whose wait is over gets one second to start in its zone
            self.cluster.agenda.at(max(plan.deadline, self.cluster.now + 1), self.free_from_zone, plan.job)

    def _plan_again(self, plan: _Plan) -> None:
        """For a job that is held."""
        assert plan.release is not None
        self.cluster.agenda.cancel(plan.release)
        plan.release = None
        self._holding -= 1
        self._book(plan, -1)
        if not self._decide(plan):
            self._queue(plan)

    def _review(self, _: None) -> None:
        cluster, now = self.cluster, self.cluster.now
        self._open = {plan: None for plan in self._open if plan.deadline > now and not plan.job.placement}
        deep = len(cluster.waiting) - self._holding > _DEEP_QUEUE
        changed = {}
        for plan in nlargest(_MOST_REVIEWED, self._open, key=attrgetter("joules")):
            if plan.release:
                self._plan_again(plan)
            elif not deep:
                self._book(plan, -1)
                if self._decide(plan) or plan.pin != plan.job.request.zone:
                    changed[plan.job] = plan
        for job in self.inner.withdraw() if changed else ():
            if job not in changed:
                self.inner.submitted(job)
            elif not changed[job].release:
                self._queue(changed[job])
        self._review_due = False
        self._keep_reviewing()

    def _keep_reviewing(self) -> None:
        if self._open and not self._review_due:
            self._review_due = True
            self.cluster.agenda.at(self.cluster.now + _REVIEW_SECONDS, self._review, None)

    def _book(self, plan: _Plan, sign: int) -> None:
        for zone, cores, _ in plan.site.shares:
            zone.bookings.add(plan.start, plan.seconds, sign * cores * plan.duty)

    def _best(self, plan: _Plan) -> tuple[Site, float] | None:
        """None if the job should join the queue at once, for any zone."""
        now, seconds, one_site = self.cluster.now, plan.seconds, len(plan.sites) == 1
        latest = max(now, min(plan.deadline, now + _LONGEST_HOLD_SECONDS))
        if one_site and latest == now:
            return None
        best, least = None, math.inf
        for place in plan.sites:
            outlooks = [outlook for share in place.shares if (outlook := share.zone.look())]
            if len(outlooks) < len(place.shares):
                return None
            starts = outlooks[0].starts(now, latest, seconds)
            ends = starts + seconds
            grams = (starts - now) * (self._price(plan.sites[0].shares[0].zone) / HOUR)
            for outlook, share in zip(outlooks, place.shares, strict=True):
                grams += (outlook.until(ends) - outlook.until(starts)) * (
                    share.watts * plan.duty / JOULES_PER_KWH
                )
            choice = _first_least(grams)
            if one_site and not choice and place.shares[0].zone.floor:
                return None  # a busy cluster has no emptier, cleaner time to offer
            for zone, cores, watts in place.shares:
                if zone.bookings.peak(starts[choice], seconds) + cores > zone.cores + 1e-6:
                    # Work that does not fit runs at some other time, or in a zone that may be the worst.
                    usual = max(each.zone.mean for other in plan.sites for each in other.shares)
                    lost = zone.crowding(cores, starts, seconds, usual if one_site else usual * _CROWDED_ZONE)
                    grams += lost * (watts * plan.duty / JOULES_PER_KWH)
                    choice = _first_least(grams)
            if grams[choice] < least:
                best, least = (place, min(max(now, float(starts[choice])), latest)), grams[choice]
        return best

    def _find_sites(self, request: Request) -> list[Site]:
        zones, homes = self.zones_of(request), self.homes(request)
        if homes and len(zones) > 1:
            return [site(self.cluster, request, [self._zones[home]], home) for home in homes]
        return [site(self.cluster, request, [self._zones[zone] for zone in zones], None)]


def _first_least(cost: Floats) -> int:
    """Of starts that differ only by rounding, the earliest."""
    return int((cost <= cost[cost.argmin()] * (1 + 1e-7)).argmax())
