"""Where a job could run, and what it would hold and draw there."""

import math
from typing import NamedTuple

import numpy as np

from carbonplug.cluster.cluster import Cluster
from carbonplug.model.hostset import HostSet
from carbonplug.model.intensity import Intensity
from carbonplug.model.power import Load
from carbonplug.model.units import DAY, HOUR, WEEK, Floats
from carbonplug.model.workload import Request
from carbonplug.scheduling.outlook import SLOT_SECONDS, Bookings, Outlook

_AHEAD = np.arange(0, 2 * DAY, HOUR / 2)
_RENEWAL_SECONDS = 6 * HOUR
_MOST_STEPS = 2000
"""Of a longer forecast, only the next 30 days are arranged."""
_BUSY = 0.25
"""Below this load, the bookings alone say which hours are full."""
_HIGHEST_FLOOR = 0.48
"""With a higher quantile, a very busy cluster would hardly ever hold a job."""


class Zone:
    """The forecast and the bookings of the hosts on one grid.

    A cluster that is 40 % busy fills the cleanest 40 % of the hours anyway, so a job that moves into them
    only displaces another. Forecast values are therefore raised to that quantile.
    """

    def __init__(self, cluster: Cluster, hosts: HostSet) -> None:
        self._cluster, self.hosts = cluster, hosts
        self.cores = sum(int(cluster.platform.cores[start:stop].sum()) for start, stop in hosts.ranges())
        self.bookings = Bookings()
        self.core_seconds = 0.0
        """The expected work of the jobs that came here, fading over a week."""
        self.mean = self.spread = self.floor = 0.0
        """Of the intensity over the next two days."""
        self._forecast: Intensity | None = None
        self._outlook: Outlook | None = None
        self._renewed = -math.inf

    def glance(self) -> None:
        """Bring `mean` and `spread` up to date, which is seldom any work."""
        now = self._cluster.now
        if now - self._renewed >= _RENEWAL_SECONDS and (forecast := self._ask()):
            ahead = np.sort(forecast.at(now + _AHEAD))
            self.core_seconds *= math.exp(-min(now - self._renewed, now) / WEEK)
            load = min(self.core_seconds / self.cores / WEEK, _HIGHEST_FLOOR)
            self.floor = float(ahead[int(load * len(ahead))]) if load > _BUSY else 0.0
            self.mean, self.spread = (
                float(ahead.mean()),
                float(ahead[-1] - ahead[0] or np.ptp(forecast.grams_per_kwh)),
            )
            self.bookings.forget_before(now)
            self._renewed, self._outlook = now, None

    def look(self) -> Outlook | None:
        self.glance()
        if (forecast := self._ask()) is None:
            return None
        if self._outlook is None or forecast is not self._forecast:
            now, self._forecast = self._cluster.now, forecast
            if forecast.repeats or len(forecast.times) > _MOST_STEPS:
                end = now + 30 * DAY
                forecast = forecast.window(
                    now, end if forecast.repeats else max(min(end, forecast.end), now + 1)
                )
            self._outlook = Outlook(forecast, self.floor)
        return self._outlook

    def crowding(self, cores: float, starts: Floats, seconds: float, otherwise: float) -> Floats:
        """What a job loses, in g/kWh times seconds, by starting where bookings leave it too few cores.

        The work that does not fit costs at least `otherwise`, in g/kWh.
        """
        assert self._outlook is not None
        edges, booked = self.bookings.during(starts[0], starts[-1] + seconds)
        displaced = np.minimum(np.maximum((booked + (cores - self.cores)) / cores, 0), 1)
        areas, totals = self._outlook.until(edges), np.zeros(len(edges))
        own = areas[1:] - areas[:-1]
        (displaced * np.maximum(otherwise * SLOT_SECONDS - own, 0)).cumsum(out=totals[1:])
        return np.interp(starts + seconds, edges, totals) - np.interp(starts, edges, totals)

    def _ask(self) -> Intensity | None:
        return self._cluster.forecast(self.hosts.bounds[0])


class Share(NamedTuple):
    zone: Zone
    cores: float
    watts: float


class Site(NamedTuple):
    """One zone, or all of a job's zones together if none is large enough for it."""

    pin: int | None
    """The zone to keep the job to, if it could run in others."""
    shares: list[Share]
    watts: float


def site(cluster: Cluster, request: Request, zones: list[Zone], pin: int | None) -> Site:
    """A job is taken to load all that it asks for, and to be spread over the zones by their size."""
    shares, total = [], sum(zone.cores for zone in zones)
    for zone in zones:
        kind = cluster.platform[(cluster.pool.demands[request].eligible & zone.hosts).bounds[0]].type
        units, cores = request.count * zone.cores / total, request.cores or kind.cores
        watts = float(kind.power(kind.working_pstate).watts(Load.of(1.0, jobs=1.0))[0]) * cores / kind.cores
        if kind.gpu_wattage:
            watts += request.gpus * (kind.gpu_wattage.draws[-1] - kind.gpu_wattage.draws[0])
        slowdown = cluster.platform.fastest_speed / kind.speeds[kind.working_pstate]
        shares.append(Share(zone, units * cores, units * watts * slowdown))
    return Site(pin, shares, sum(share.watts for share in shares))
