"""What schedulers may know of the intensity to come."""

import numpy as np

from carbonplug.cluster.cluster import Forecaster
from carbonplug.errors import InputError
from carbonplug.model.intensity import Grids, Intensity
from carbonplug.model.platform import Platform
from carbonplug.model.units import DAY, HOUR

_SLOT_SECONDS = HOUR / 2
_SLOTS_PER_DAY = int(DAY / _SLOT_SECONDS)
_DAYS = 7


class History:
    """Expects each half hour to be the mean of the same half hour on up to seven earlier days."""

    def __init__(self) -> None:
        self._latest: dict[Intensity, tuple[float, Intensity | None]] = {}

    def __call__(self, series: Intensity, now: float) -> Intensity | None:
        slot = now - (now - float(series.times[0])) % _SLOT_SECONDS
        if series not in self._latest or self._latest[series][0] != slot:
            self._latest[series] = slot, self._typical_day(series, slot)
        return self._latest[series][1]

    def _typical_day(self, series: Intensity, now: float) -> Intensity | None:
        days = min(
            _DAYS, int((now - (min(0.0, series.times[0]) if series.repeats else series.times[0])) // DAY)
        )
        if days < 1:
            return None
        edges = now + _SLOT_SECONDS * np.arange(-days * _SLOTS_PER_DAY, 1)
        means = (np.diff(series.integral(edges)) / _SLOT_SECONDS).reshape(days, -1).mean(axis=0)
        return Intensity(now + _SLOT_SECONDS * np.arange(_SLOTS_PER_DAY), means, now + DAY, repeats=True)


def perfect(series: Intensity, now: float) -> Intensity:
    return series


def make_forecaster(name: str, platform: Platform, grids: Grids, seed: int) -> Forecaster:
    if name == "history":
        return History()
    if name == "perfect":
        return perfect
    raise InputError(f'there is no forecast "{name}". Choose history or perfect.')
