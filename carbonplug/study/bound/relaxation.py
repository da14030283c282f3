"""A lower bound on the carbon of any schedule.

Every host draws its floor all the time, and a job adds to that while it runs. Put any price on a host's time.
If each job then takes its cheapest start, as though it were alone, the total less the price of all the hosts
is at most the carbon of any schedule that fits (Lagrangian relaxation). That sum is exact in continuous time.
A linear program on a sample of the jobs, rounded to slots, only finds good prices, so its rounding can
loosen the bound but never break it.
"""

import numpy as np

from carbonplug.model.intensity import Intensity
from carbonplug.model.units import JOULES_PER_KWH, Floats, Ints
from carbonplug.scenario import Scenario
from carbonplug.study.bound.curves import Area, corners
from carbonplug.study.bound.prices import host_prices
from carbonplug.study.bound.search import searched_grams
from carbonplug.study.bound.ways import Ways, host_groups, job_ways

MOST_STARTS = 500_000_000
"""The most starts that are tried, over all jobs: one for each step of intensity in a job's window."""
MOST_WAYS = 5_000_000
"""The most jobs times groups of hosts times speeds."""
_BATCH = 200_000


def lower_bound(scenario: Scenario, latest_starts: Floats, horizon: float, can_sleep: bool) -> float | None:
    """The grams that any schedule emits at least, from second 0 to `horizon`.

    A schedule starts each job between its submission and its entry of `latest_starts` (in order of
    submission; NaN leaves it out), on what it asks for, with hosts at their starting speed. None if power
    comes from a fitted model, if a job communicates or has phases, or past `MOST_WAYS` or `MOST_STARTS`.
    """
    groups = host_groups(scenario.platform, scenario.grids, can_sleep)
    if groups is None:
        return None
    span = np.zeros(1), np.array([horizon])
    floor = sum(
        float(each.series.grams(np.array([each.floor_watts * each.hosts.size]), *span)[0]) for each in groups
    )
    everything = [pair for each in scenario.workloads for pair in zip(each.jobs, each.profiles, strict=True)]
    everything.sort(key=lambda pair: pair[0].submit_time)
    counted = np.flatnonzero(~np.isnan(latest_starts))
    if not len(counted) or horizon <= 0:
        return floor
    if len(counted) * len(groups) * len({group.speed for group in groups}) > MOST_WAYS:
        return None
    ways = job_ways(scenario.platform, groups, [everything[job] for job in counted], latest_starts[counted])
    if ways is None:
        return None
    if scenario.until is None:
        ways = ways.take(ways.first + ways.seconds <= horizon + 1e-6)
        ways = ways._replace(last=np.minimum(ways.last, np.maximum(ways.first, horizon - ways.seconds)))
    if not len(ways.job):
        return floor
    carbon = [_grams_per_watt(group.series, horizon) for group in groups]
    if (
        sum(_sizes(ways.take(rows), carbon[group].times).sum() for group, rows in ways.by_group())
        > MOST_STARTS
    ):
        return None
    capacities = np.array([group.hosts.size for group in groups], float)
    extra = max(0.0, _relaxed(ways, carbon, capacities))
    if len(groups) == 1:
        extra = max(extra, searched_grams(ways, carbon[0], capacities[0]))
    return floor + extra * (1 - 1e-7)  # the solver's tolerance


def _grams_per_watt(series: Intensity, horizon: float) -> Area:
    times = np.concatenate([[0.0], series.steps(0.0, horizon), [horizon]])
    return Area(times, series.integral(times) / JOULES_PER_KWH)


def _sizes(ways: Ways, steps: Floats) -> Ints:
    return steps.searchsorted(ways.last) - steps.searchsorted(ways.first) + 2


def _relaxed(ways: Ways, carbon: list[Area], capacities: Floats) -> float:
    """The sum of each job's cheapest start, hosts included, less the price of all the hosts."""
    prices = host_prices(ways, carbon, capacities)
    cheapest = np.full(ways.job.max() + 1, np.inf)
    for group, rows in ways.by_group():
        steps = np.union1d(carbon[group].times, prices[group].times)
        for batch in np.split(
            rows, np.flatnonzero(np.diff(np.cumsum(_sizes(ways.take(rows), steps)) // _BATCH)) + 1
        ):
            own = ways.take(batch)
            for lead in (np.zeros(len(batch)), own.seconds):
                way, start = corners(steps, own.first, own.last, lead)
                grams = own.watts[way] * carbon[group].over(start, own.seconds[way])
                grams += own.hosts[way] * prices[group].over(start, own.seconds[way])
                np.minimum.at(cheapest, own.job[way], grams)
    return float(cheapest[np.isfinite(cheapest)].sum() - capacities @ [price.totals[-1] for price in prices])
