"""A forecast, arranged for pricing all starts of a job at once."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import reduce

import numpy as np

from carbonplug.model.intensity import Intensity
from carbonplug.model.units import LONGEST_SECONDS

_ROUNDING = 1 + 1e-12


class Outlook:
    """A forecast that does not repeat, with no value below `floor`."""

    def __init__(self, forecast: Intensity, floor: float) -> None:
        self.forecast, self.floor = forecast, floor
        size = len(forecast.times)
        times, totals = self._times, self._totals = np.empty(size + 1), np.zeros(size + 1)
        times[:size] = forecast.times
        times[size] = self._end = min(forecast.end, 2 * LONGEST_SECONDS)
        areas = np.maximum(forecast.grams_per_kwh, floor)
        areas *= times[1:] - forecast.times
        np.add.accumulate(areas, out=totals[1:])
        self._steps, self._sums = times.data, totals.data  # for a few look-ups, these are quicker than NumPy

    @classmethod
    def mean(cls, outlooks: Sequence[Outlook], weights: Sequence[float]) -> Outlook:
        end = min(outlook._end for outlook in outlooks)
        times = reduce(np.union1d, (outlook.forecast.times for outlook in outlooks))
        times = times[: max(1, times.searchsorted(end))]
        values = [np.maximum(outlook.forecast.at(times), outlook.floor) for outlook in outlooks]
        return cls(Intensity(times, np.average(values, 0, weights if any(weights) else None), end), 0.0)

    def cheapest(self, earliest: float, latest: float, seconds: float, price: float) -> tuple[float, float]:
        """The least integral over `seconds` plus `price` for each second after `earliest`, and its start.

        The best start is one of the limits, or puts one end of the job on a step.
        """
        steps, times, totals = self._steps, self._times, self._totals
        first, last = bisect_right(steps, earliest), bisect_right(steps, earliest + seconds)
        if first and last < len(steps):
            floored = self.floor * (steps[last] - steps[first - 1])
            if self._sums[last] - self._sums[first - 1] <= floored * _ROUNDING:
                return self.floor * seconds, earliest
        if latest > self._end - seconds:
            latest = max(earliest, self._end - seconds)
        beginnings = times[first : bisect_right(steps, latest, first)]
        ends = times[last : bisect_right(steps, latest + seconds, last)]
        starts = np.concatenate(((earliest, latest), beginnings, ends - seconds))
        costs = np.interp(starts + seconds, times, totals)
        costs -= np.interp(starts, times, totals)
        costs += starts * price
        choice = costs.argmin()
        return costs.item(choice) - earliest * price, starts.item(choice)
