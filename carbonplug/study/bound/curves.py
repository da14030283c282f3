"""The cost of a job as a function of its start. It bends only where an end of the job meets a step."""

from typing import NamedTuple

import numpy as np

from carbonplug.accounting.arrays import copies
from carbonplug.model.units import Floats, Ints


class Area(NamedTuple):
    """The integral of a step function that is zero outside its `times`."""

    times: Floats
    totals: Floats

    def over(self, start: Floats, seconds: Floats | float) -> Floats:
        return np.interp(start + seconds, self.times, self.totals) - np.interp(start, self.times, self.totals)


def corners(steps: Floats, first: Floats, last: Floats, lead: Floats) -> tuple[Ints, Floats]:
    """For each window, its limits and the starts that are `lead` before a step, beside its position."""
    window, step = ranges(steps.searchsorted(first + lead) - 1, steps.searchsorted(last + lead) + 1)
    starts = np.concatenate([steps, [np.inf, -np.inf]])[step] - lead[window]
    return window, starts.clip(first[window], last[window])


def ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """All the numbers of each range, beside the position of their range."""
    position, nth = copies(stops - starts)
    return position, starts[position] + nth
