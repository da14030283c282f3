"""What is expected in one zone: the carbon of a job by its start, and the room that other jobs leave."""

import numpy as np

from carbonplug.model.intensity import Intensity
from carbonplug.model.units import DAY, LONGEST_SECONDS, MINUTE, Floats

SLOT_SECONDS = 15 * MINUTE
_MOST_SLOTS = int(14 * DAY / SLOT_SECONDS)
"""How much of a job's length is planned for."""


class Outlook:
    """A forecast that does not repeat, with no value below `floor`, arranged for pricing many starts."""

    def __init__(self, forecast: Intensity, floor: float) -> None:
        self._end = min(forecast.end, 2 * LONGEST_SECONDS)
        times = self._times = np.concatenate([forecast.times, [self._end]])
        self._totals = np.zeros(len(times))
        (np.maximum(forecast.grams_per_kwh, floor) * (times[1:] - times[:-1])).cumsum(out=self._totals[1:])

    def starts(self, earliest: float, latest: float, seconds: float) -> Floats:
        """In order, the starts that may be best: the limits, and those with an end of the job on a step."""
        times, latest = self._times, max(earliest, min(latest, self._end - seconds))
        limits = earliest, latest, earliest + seconds, latest + seconds
        a, b, c, d = times.searchsorted(limits, "right").tolist()
        starts = np.concatenate([limits[:2], times[a:b], times[c:d] - seconds])
        starts.sort()
        return starts

    def until(self, times: Floats) -> Floats:
        """The integral up to each time, in g/kWh times seconds."""
        return np.interp(times, self._times, self._totals)


class Bookings:
    """The cores that jobs are expected to hold, in quarters of an hour."""

    def __init__(self) -> None:
        self._origin = 0
        self._cores = np.zeros(4 * _MOST_SLOTS)

    def add(self, start: float, seconds: float, cores: float) -> None:
        """Negative `cores` take a booking back. A job shorter than a slot counts for its share of it."""
        self._slots(start, seconds)[:] += cores * min(1.0, seconds / SLOT_SECONDS)

    def peak(self, start: float, seconds: float) -> float:
        return max(self._slots(start, seconds).tolist())  # type: ignore[no-any-return]

    def during(self, start: float, end: float) -> tuple[Floats, Floats]:
        """The edges of the slots from `start` to `end`, and the cores that are booked in each."""
        first = int(start / SLOT_SECONDS)
        after = min(int(end / SLOT_SECONDS) + 1, self._origin + len(self._cores))
        edges = np.arange(first, after + 1, dtype=np.float64) * SLOT_SECONDS
        return edges, self._cores[first - self._origin : after - self._origin]

    def forget_before(self, now: float) -> None:
        past = int(now / SLOT_SECONDS) - self._origin
        if past > _MOST_SLOTS:
            kept = self._cores[past:]
            self._origin, self._cores = self._origin + past, np.pad(kept, (0, len(self._cores) - len(kept)))

    def _slots(self, start: float, seconds: float) -> Floats:
        first = int(start / SLOT_SECONDS + 0.5) - self._origin
        after = first + min(round(seconds / SLOT_SECONDS) or 1, _MOST_SLOTS)
        if after > len(self._cores):
            self._cores = np.pad(self._cores, (0, after - len(self._cores) + _MOST_SLOTS))
        return self._cores[max(first, 0) : max(after, 0)]
