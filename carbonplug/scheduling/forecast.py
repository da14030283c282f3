"""What schedulers may know of the intensity to come."""

import math
import os

import numpy as np
from msgspec import Struct

from carbonplug.cluster.cluster import Forecaster
from carbonplug.errors import InputError
from carbonplug.formats.files import at_home, split_choice
from carbonplug.formats.grid.grids import describe_span, load_grids
from carbonplug.model.intensity import Grids, Intensity
from carbonplug.model.platform import Platform
from carbonplug.model.units import DAY, HOUR, Floats

SLOT_SECONDS = HOUR / 2
REACH_DAYS = 8
"""How far `history` and `noisy` look ahead."""
USUAL_NOISE = 0.15

_PER_DAY = int(DAY / SLOT_SECONDS)
_SLOTS = REACH_DAYS * _PER_DAY
_OFFSETS = SLOT_SECONDS * np.arange(_SLOTS)
_PAST_DAYS = 28
_HALF_LIFE_DAYS = 14
_WEIGHTS = 2 ** (np.arange(_PAST_DAYS) / _HALF_LIFE_DAYS)
_NOISY_SLOTS = 12
"""How long one draw of errors lasts: forecasts are issued a few times a day."""


class _Day(Struct):
    """The forecasts that are issued on one day, each at the start of its slot."""

    number: int
    slot_seconds: float
    times: Floats
    """Of the slots, from the day's first on."""
    values: Floats
    """A row for each slot of the day. It rests on earlier days, and on the value as that slot begins."""


class History:
    """Expects the usual day, corrected by how far the present is from it.

    The usual day is a mean of up to 28 earlier days, in which recent ones weigh more. The correction fades at
    a pace learnt from those days.
    """

    def __init__(self) -> None:
        self._forecasts: dict[Intensity, tuple[float, Intensity | None]] = {}
        self._days: dict[Intensity, _Day] = {}

    def __call__(self, series: Intensity, now: float) -> Intensity | None:
        latest = self._forecasts.get(series)
        if latest is None or now >= latest[0]:
            latest = self._forecasts[series] = self._issue(series, now)
        return latest[1]

    def _issue(self, series: Intensity, now: float) -> tuple[float, Intensity | None]:
        """When the next forecast is due, and this one."""
        origin = series.times.item(0)
        if series.repeats and origin > 0:  # the past begins with the run
            origin %= HOUR
        number, seconds = divmod(now - origin, DAY)
        if number < 1:
            return origin + DAY, None
        day = self._days.get(series)
        if day is None or day.number != number:
            day = self._days[series] = _learn(series, int(number), origin + number * DAY)
        slot = int(seconds // day.slot_seconds)
        times = day.times[slot : slot + day.values.shape[1]]
        return times.item(1), Intensity(times, day.values[slot], times.item(0) + REACH_DAYS * DAY)


def _learn(series: Intensity, number: int, now: float) -> _Day:
    days, slot_seconds = min(number, _PAST_DAYS), SLOT_SECONDS
    edges = now + SLOT_SECONDS * np.arange(-days * _PER_DAY, 1, dtype=np.float64)
    past = (np.diff(series.integral(edges)) / SLOT_SECONDS).reshape(days, _PER_DAY)
    if abs(past[:, ::2] - past[:, 1::2]).max() < 1e-4:  # an hourly series has no news at half past
        past, slot_seconds = past[:, ::2], HOUR
    usual = _WEIGHTS[:days] @ past / _WEIGHTS[:days].sum()
    slots, leads = np.arange(len(usual)), np.arange(0, REACH_DAYS * DAY, slot_seconds, dtype=float)
    times = now + slot_seconds * np.arange(len(slots) + len(leads))
    departures = series.at(times[slots]) - usual
    values = np.multiply.outer(departures, _persistence((past - usual).ravel(), leads))
    values += np.tile(usual[(slots[:, None] + slots) % len(slots)], REACH_DAYS)
    return _Day(number, slot_seconds, times, np.maximum(values, 0.0, out=values))


def _persistence(departures: Floats, leads: Floats) -> Floats:
    """The share of a departure from the usual that is left after so many seconds."""
    covariance = np.correlate(np.concatenate([departures, np.zeros(len(leads) - 1)]), departures)
    if covariance[0] <= 1e-6 * len(departures):  # the days were all alike, so they teach nothing of it
        return np.asarray(0.5 ** (leads / (DAY / 2)))
    # Fading twice as fast as the correlation saves more, since a job that waits can still plan again.
    return np.maximum(np.minimum.accumulate(covariance / covariance[0]), 0) ** 2


def perfect(series: Intensity, now: float) -> Intensity:
    return series


class Noisy:
    """The truth times a seeded random walk, whose standard deviation is about `size` at a day's lead."""

    def __init__(self, size: float, grids: Grids, seed: int) -> None:
        self._step = size / math.sqrt(_PER_DAY)
        self._seeds = {series: (seed % 2**64, zone) for zone, series in enumerate(grids.series)}
        self._forecasts: dict[Intensity, tuple[int, Intensity]] = {}

    def __call__(self, series: Intensity, now: float) -> Intensity:
        slot = int(now // SLOT_SECONDS)
        if series not in self._forecasts or self._forecasts[series][0] != slot:
            self._forecasts[series] = slot, self._issue(series, slot)
        return self._forecasts[series][1]

    def _issue(self, series: Intensity, slot: int) -> Intensity:
        draw, age = divmod(slot, _NOISY_SLOTS)
        random = np.random.default_rng([*self._seeds[series], draw])
        walk = np.cumsum(random.normal(-(self._step**2) / 2, self._step, _SLOTS + _NOISY_SLOTS))[age:]
        start = slot * SLOT_SECONDS
        truth = series.ahead(start, REACH_DAYS * DAY, SLOT_SECONDS)
        times = np.union1d(truth.times, start + _OFFSETS[start + _OFFSETS < truth.end])
        lead = ((times - start) // SLOT_SECONDS).astype(int)
        return Intensity(times, truth.at(times) * np.exp(walk[lead] - walk[0]), truth.end)


class Supplied:
    """The user's own series, as it stands. A zone that is given none gets `history`."""

    def __init__(self, spec: str, platform: Platform, grids: Grids) -> None:
        parts = [spec] if _exists(spec) else [part.strip() for part in spec.split(",")]
        by_zone = all("=" in part and not _exists(part) for part in parts)
        if not by_zone and not all(map(_exists, parts)):
            raise InputError(
                f'there is no forecast "{spec}". Choose history, perfect or noisy[:SIZE], or give a file.'
            )
        if not by_zone and len(grids.series) > 1:
            raise InputError(f"--forecast {spec}: the hosts are on several grids. Give ZONE=FILE,ZONE=FILE.")
        self._start, self._history = grids.start, History()
        unnamed = Intensity.constant(math.inf)
        zone = str(grids.start.tzinfo) if grids.start else None
        repeat = any(series.repeats for series in grids.series)
        given: list[str | Intensity] = [*parts, *[unnamed] * by_zone]
        own = load_grids(platform, [], given, start=grids.start, timezone=zone, repeat=repeat, forecast=True)
        if own.start and not grids.start:
            raise InputError(f"--forecast {spec}: has dates, but the run has none. Give --start DATE.")
        self.sources = own.sources
        pairs = zip(grids.series, (own.of(hosts.bounds[0]) for hosts in grids.members), strict=True)
        self._forecasts = {series: forecast for series, forecast in pairs if forecast is not unnamed}

    def __call__(self, series: Intensity, now: float) -> Intensity | None:
        forecast = self._forecasts.get(series)
        if forecast is None:
            return self._history(series, now)
        if not forecast.covers(now, now + 1e-3) or any(
            start <= now < end for start, end in forecast.long_holes
        ):
            raise InputError(
                f"{forecast.name}: has no forecast {describe_span(self._start, now, now + DAY)}, which the "
                "run needs. Give one that covers the run, or choose another --start."
            )
        return forecast


def _exists(spec: str) -> bool:
    return os.path.exists(at_home(split_choice(spec)[0]))  # noqa: PTH110


def make_forecaster(name: str | os.PathLike[str], platform: Platform, grids: Grids, seed: int) -> Forecaster:
    """From `history`, `perfect`, `noisy`, `noisy:SIZE`, a file, or `ZONE=FILE,...`."""
    spec = os.fspath(name)
    kind, _, size = spec.lower().partition(":")
    if kind == "noisy":
        return Noisy(_noise(size) if size else USUAL_NOISE, grids, seed)
    if spec.lower() in ("history", "perfect"):
        return History() if kind == "history" else perfect
    return Supplied(spec, platform, grids)


def _noise(text: str) -> float:
    try:
        size = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        size = math.nan
    if not 0 <= size <= 1:
        raise InputError(f"--forecast noisy:{text}: give the error at a day's lead, up to 1, as 0.2 or 20%.")
    return size
