"""Where a job could run, and what it would hold and draw there."""

import math

import numpy as np
from msgspec import Struct

from carbonplug.cluster.cluster import Cluster
from carbonplug.model.hostset import HostSet
from carbonplug.model.intensity import Intensity
from carbonplug.model.power import Load
from carbonplug.model.units import DAY, HOUR
from carbonplug.model.workload import Request
from carbonplug.scheduling.green.outlook import Outlook

_AHEAD = np.arange(0, 2 * DAY, HOUR)
_RENEWAL_SECONDS = 3 * HOUR
_MOST_STEPS = 2000
"""Of a longer forecast, only the next 30 days are arranged."""


class Zone:
    """The forecast for the hosts on one grid, and the work that was sent to them."""

    def __init__(self, cluster: Cluster, hosts: HostSet) -> None:
        self.hosts, self._ask = hosts, cluster.forecaster(hosts.bounds[0])
        self.cores = sum(int(cluster.platform.cores[start:stop].sum()) for start, stop in hosts.ranges())
        self.claimed_cores = self.claimed_core_seconds = 0.0
        """Of the planned jobs that queue or run here."""
        self.mean = self.spread = 0.0
        """Of the intensity over the next two days."""
        self._ranked: list[float] = []
        self._issued: Intensity | None = None
        self._outlook: Outlook | None = None
        self._renewed = -math.inf

    def glance(self, now: float) -> bool:
        """Bring `mean` and `spread` up to date, which is seldom any work. False without a forecast."""
        if now - self._renewed >= _RENEWAL_SECONDS and (forecast := self._ask(now)):
            ranked = self._ranked = sorted(forecast.at(now + _AHEAD).tolist())
            self.mean = sum(ranked) / len(ranked)
            self.spread = ranked[-1] - ranked[0] or float(np.ptp(forecast.grams_per_kwh))
            self._renewed, self._issued = now, None
        return bool(self._ranked)

    def look(self, now: float, fullness: float) -> Outlook:
        """The forecast, raised to its quantile `fullness` over the next two days. There must be one."""
        self.glance(now)
        floor = self._ranked[int(fullness * len(self._ranked) - 1e-9)] if fullness else 0.0
        if (issued := self._ask(now)) and issued is not self._issued:
            self._issued, self._outlook = issued, Outlook(self._near(issued, now), floor)
        assert self._outlook is not None
        if floor != self._outlook.floor:
            self._outlook = Outlook(self._outlook.forecast, floor)
        return self._outlook

    @staticmethod
    def _near(forecast: Intensity, now: float) -> Intensity:
        if not forecast.repeats and len(forecast.times) <= _MOST_STEPS:
            return forecast
        return forecast.ahead(now, 30 * DAY, 1.0)


class Share(Struct):
    zone: Zone
    cores: float
    watts: float


class Site(Struct):
    """One zone, or all of a job's zones together if none is large enough for it."""

    pin: int | None
    """The zone to keep the job to, if it could run in others."""
    shares: list[Share]
    cores: float
    watts: float

    def claim(self, seconds: float, sign: int) -> None:
        """Count a job that is sent here (1), or that has left (-1)."""
        for share in self.shares:
            share.zone.claimed_cores += sign * share.cores
            share.zone.claimed_core_seconds += sign * share.cores * seconds

    def look(self, now: float, fullness: float) -> Outlook:
        shares = self.shares
        if len(shares) == 1:
            return shares[0].zone.look(now, fullness)
        outlooks = [share.zone.look(now, fullness) for share in shares]
        return Outlook.mean(outlooks, [share.watts for share in shares])


def site(cluster: Cluster, request: Request, zones: list[Zone], pin: int | None) -> Site:
    """A job is taken to load all that it asks for, and to be spread over the zones by their size."""
    shares, total = [], sum(zone.cores for zone in zones)
    for zone in zones:
        kind = cluster.platform[(cluster.pool.demands[request].eligible & zone.hosts).bounds[0]].type
        units, cores = request.count * zone.cores / total, request.cores or kind.cores
        watts = float(kind.power(kind.working_pstate).watts(Load.of(1.0, jobs=1.0))[0]) * cores / kind.cores
        if kind.gpu_wattage:
            watts += request.gpus * (kind.gpu_wattage.draws[-1] - kind.gpu_wattage.draws[0])
        slowdown = cluster.platform.fastest_speed / kind.working_speed
        shares.append(Share(zone, units * cores, units * watts * slowdown))
    return Site(pin, shares, sum(share.cores for share in shares), sum(share.watts for share in shares))
