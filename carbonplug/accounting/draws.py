"""Constant draws of power, and their price in joules and grams."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from carbonplug.accounting.arrays import HostSets, groups, sum_by
from carbonplug.model.intensity import Intensity
from carbonplug.model.units import JOULES_PER_KWH, Floats, Ints


class Cost(NamedTuple):
    joules: Floats
    grams: Floats


class Draws(NamedTuple):
    """In each row, every one of `hosts` draws `watts` from `start` to `end`. Rows may overlap, and add up."""

    start: Floats
    end: Floats
    watts: Floats
    grid: Ints
    hosts: HostSets

    def cost(self, series: Sequence[Intensity]) -> Cost:
        """What each row costs on one of its hosts."""
        grams = np.zeros(len(self.watts))
        for grid, rows in groups(self.grid):
            grams[rows] = series[grid].grams(self.watts[rows], self.start[rows], self.end[rows])
        return Cost(self.watts * (self.end - self.start), grams)


class PowerCurve(NamedTuple):
    """The draw of all the hosts on one grid: each value of `watts` holds from its time to the next."""

    times: Floats
    watts: Floats
    intensity: Intensity

    def cost_until(self, times: Floats) -> Cost:
        """The cost from the curve's start to each of `times`."""
        step = np.maximum(self.times.searchsorted(times, "right") - 1, 0)

        def total(at_steps: Floats, at_times: Floats, per: float) -> Floats:
            """The integral of the watts against a clock: time for joules, and that of intensity for grams."""
            whole: Floats = np.append(0.0, np.cumsum(self.watts[:-1] * np.diff(at_steps) / per))
            return np.asarray(whole[step] + self.watts[step] * (at_times - at_steps[step]) / per)

        integral = self.intensity.integral
        return Cost(total(self.times, times, 1), total(integral(self.times), integral(times), JOULES_PER_KWH))


def power_curves(draws: Sequence[Draws], series: Sequence[Intensity]) -> list[PowerCurve]:
    """Add up draws into one curve per grid."""
    start = np.concatenate([part.start for part in draws])
    end = np.concatenate([part.end for part in draws])
    watts = np.concatenate([part.watts * part.hosts.sizes() for part in draws])
    curves = []
    for grid, rows in groups(np.concatenate([part.grid for part in draws])):
        times, position = np.unique(np.concatenate([start[rows], end[rows]]), return_inverse=True)
        steps = sum_by(position, np.concatenate([watts[rows], -watts[rows]]))
        curves.append(PowerCurve(times, np.cumsum(steps), series[grid]))
    return curves
