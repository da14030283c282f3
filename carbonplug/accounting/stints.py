"""What jobs add to the draw of their hosts, and what each job is charged.

A job that has a host to itself is charged all that the host draws. On a shared host, a job is charged the
idle draw of the cores that it holds, and of the draw above idle a part in proportion to what its load causes.
A draw below idle, or one that no job's load explains, is divided by the cores that the jobs hold.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carbonplug.accounting.arrays import HostSets, groups
from carbonplug.accounting.draws import Cost, Draws
from carbonplug.model.intensity import Intensity
from carbonplug.model.modes import Mode
from carbonplug.model.power import Load
from carbonplug.model.units import DAY, Floats, Ints

_FIXED_POINT = 2.0**40


class Stints(NamedTuple):
    """In each row, one job puts a steady load on hosts of one mode. A shared host has a row of its own."""

    job: Ints
    mode: Ints
    start: Floats
    end: Floats
    cpu: Floats
    gpu: Floats
    share: Floats
    """The share of a host's cores that the job holds."""
    gpu_seconds: Floats
    """How long the job has run, if it loads a GPU and its hosts' model asks."""
    hosts: HostSets

    @property
    def load(self) -> Load:
        return Load(
            self.cpu, self.gpu, np.ones(len(self.job)), (self.gpu > 0).astype(float), self.gpu_seconds
        )

    def where(self, chosen: np.ndarray[tuple[int, ...], np.dtype[np.bool_]]) -> Stints:
        if chosen.all():
            return self
        return Stints._make([*(column[chosen] for column in self[:-1]), self.hosts.where(chosen)])

    @property
    def host_seconds(self) -> Floats:
        """The time for which each row holds its hosts, with part of a host counted as that part."""
        return self.share * self.hosts.sizes() * (self.end - self.start)


class Charges(NamedTuple):
    """The outcome of pricing stints."""

    extra: Draws
    """The draw above rest, with one row for each span in which its hosts run a job."""
    job: Ints
    attributed: Cost
    """For each stint."""
    consumed_joules: Floats
    """For each stint, all that its hosts drew meanwhile, as Batsim counts."""


class Tariff:
    """Prices stints by the power models of their modes."""

    def __init__(self, modes: Sequence[Mode], series: Sequence[Intensity]) -> None:
        self.modes = modes
        self.series = series
        self.rest_watts = np.array([mode.rest_watts for mode in modes])
        self.grid = np.array([mode.grid for mode in modes], np.int64)

    def watts(self, mode: Ints, load: Load) -> Floats:
        watts = np.zeros(len(mode))
        for index, rows in groups(mode):
            model = self.modes[index].type.power(self.modes[index].pstate)
            watts[rows] = model.watts(Load(*(column[rows] for column in load)))
        return watts

    def alone(self, stints: Stints) -> Charges:
        watts = self.watts(stints.mode, stints.load)
        draws = Draws(stints.start, stints.end, watts, self.grid[stints.mode], stints.hosts)
        cost = draws._replace(watts=watts * stints.hosts.sizes()).cost(self.series)
        return Charges(
            draws._replace(watts=watts - self.rest_watts[stints.mode]), stints.job, cost, cost.joules
        )

    def shared(self, stints: Stints) -> Charges:
        timeline = _Timeline(stints)
        own = stints.load
        in_days = Load(
            *map(timeline.total, own._replace(gpu_seconds=own.gpu_seconds / DAY))
        )  # or they overflow
        load = in_days._replace(gpu_seconds=in_days.gpu_seconds * DAY)
        mode = stints.mode[timeline.stint]
        watts = self.watts(mode, load)
        extra = Draws(
            timeline.start, timeline.end, watts - self.rest_watts[mode], self.grid[mode], timeline.hosts
        )

        # Both figures include the step from idle to epsilon, so it cancels. The load keeps a flat model's
        # weights above zero.
        nothing = np.zeros(len(stints.job))
        barely = Load(np.minimum(stints.cpu, 1e-9), nothing, own.jobs, nothing, nothing)
        caused = self.watts(stints.mode, own) - self.watts(stints.mode, barely)
        weight = np.maximum(caused, 0) + (stints.cpu + stints.gpu) * 1e-3
        weight = np.rint(weight * _FIXED_POINT) / _FIXED_POINT  # as they are summed, so that the parts add up
        weights = timeline.total(weight)
        explained = (weights > 0) & (extra.watts > 0)
        per_weight = np.divide(extra.watts, weights, out=np.zeros(len(weights)), where=explained)
        above = extra._replace(watts=per_weight).cost(self.series)
        held_watts = stints.share * self.rest_watts[stints.mode]
        held = Draws(stints.start, stints.end, held_watts, self.grid[stints.mode], stints.hosts)
        parts = zip(held.cost(self.series), above, strict=True)
        attributed = Cost(*(idle + weight * timeline.during(rate) for idle, rate in parts))
        if (left := np.where(explained, 0, extra.watts)).any():
            # Cores that no job holds take their part of a shortfall, or a job could be charged less than 0.
            per_share = left / np.where(left > 0, timeline.total(stints.share), 1)
            for column, rate in zip(
                attributed, extra._replace(watts=per_share).cost(self.series), strict=True
            ):
                np.maximum(column + stints.share * timeline.during(rate), 0, out=column)
        return Charges(extra, stints.job, attributed, timeline.during(watts * (extra.end - extra.start)))


class _Timeline:
    """Cuts each shared host's time into the spans over which the same stints, at least one, are on it."""

    def __init__(self, stints: Stints) -> None:
        count = len(stints.job)
        hosts, times = np.tile(stints.hosts.first, 2), np.concatenate([stints.end, stints.start])
        self._order = np.lexsort((times, hosts))  # stable: at one instant, ends come before starts
        self._sign = np.where(self._order < count, -1, 1)
        self._spans = np.flatnonzero(np.cumsum(self._sign) > 0)
        opener = self._order[self._spans]
        self.start, self.end = times[opener], times[self._order[self._spans + 1]]
        self.hosts = HostSets.singles(hosts[opener])
        self.stint = opener % count
        """For each span, a stint that gives its mode: a change of mode ends and restarts all on the host."""
        self._ends, self._starts = np.split(self._spans.searchsorted(np.argsort(self._order)), 2)

    def total(self, values: Floats) -> Floats:
        """For each span, the sum over its stints. Integers keep a long run's sums from drifting."""
        if not values.any():
            return np.zeros(len(self._spans))
        fixed = np.tile(np.rint(values * _FIXED_POINT).astype(np.int64), 2)
        totals: Floats = np.cumsum(fixed[self._order] * self._sign)[self._spans] / _FIXED_POINT
        return totals

    def during(self, values: Floats) -> Floats:
        """For each stint, the sum over its spans."""
        running = np.append(0.0, np.cumsum(values, dtype=np.longdouble))
        return np.asarray(running[self._ends] - running[self._starts], float)
