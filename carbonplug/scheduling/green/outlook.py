"""A forecast, arranged for pricing many starts of a job at once."""

from bisect import bisect_right

import numpy as np

from carbonplug.model.intensity import Intensity
from carbonplug.model.units import LONGEST_SECONDS, Floats


class Outlook:
    """A forecast that does not repeat, with no value below `floor`."""

    def __init__(self, forecast: Intensity, floor: float) -> None:
        self.floor = floor
        self._end = min(forecast.end, 2 * LONGEST_SECONDS)
        times = self._times = np.concatenate([forecast.times, [self._end]])
        values, self._totals = np.maximum(forecast.grams_per_kwh, floor), np.zeros(len(times))
        np.add.accumulate(values * (times[1:] - times[:-1]), out=self._totals[1:])
        self._steps = times.data  # for a few look-ups, bisect on this is quicker than NumPy

    def starts(self, earliest: float, latest: float, seconds: float) -> Floats:
        """The starts that may be best, unsorted: the limits, and those with an end of the job on a step."""
        times, latest = self._times, max(earliest, min(latest, self._end - seconds))
        steps = self._steps
        beginnings = times[bisect_right(steps, earliest) : bisect_right(steps, latest)]
        ends = times[bisect_right(steps, earliest + seconds) : bisect_right(steps, latest + seconds)]
        return np.concatenate([(earliest, latest), beginnings, ends - seconds])

    def areas(self, starts: Floats, seconds: float) -> Floats:
        """The integral over so many seconds from each start, in g/kWh times seconds."""
        times, totals = self._times, self._totals
        return np.interp(starts + seconds, times, totals) - np.interp(starts, times, totals)
