"""How a task's runtime on one node grows with its input."""

from dataclasses import dataclass

import numpy as np

from carbonplug.model.units import Floats

SHORTEST_SECONDS = 0.001
"""Traces round short runs down to 0, but no task is free."""
_TIMER_SECONDS = 1.0
"""Nextflow times many tasks in whole seconds, so shorter runs earn no more weight than that."""
_LEAST_SCATTER = 0.05
_DRIFT = 0.1
"""How far, in log runtime, a task strays from its line when the input grows e-fold past the measured ones."""
_GUESS = 0.5
"""The same for a task that was measured at one size only, whose slope is a guess."""
UNSIZED = 1.0
"""The spread of log runtime when the size of the input is unknown."""


@dataclass(frozen=True)
class Curve:
    """A line that never falls. Its intercept takes up start-up time and inputs of fixed size."""

    centre: float
    level: float
    """The runtime at the size `centre`."""
    slope: float = 0.0
    slope_error: float = 0.0
    scatter: float = _LEAST_SCATTER
    smallest: float = 0.0
    largest: float = 0.0
    fastest: float = SHORTEST_SECONDS
    sizes: int = 0
    """How many different sizes were measured."""

    @property
    def shape(self) -> str:
        return ("median", "proportion", "line")[min(self.sizes, 2)]

    def seconds(self, sizes: Floats) -> Floats:
        line = self.level + self.slope * np.where(np.isnan(sizes), 0.0, sizes - self.centre)
        floor = self.fastest * np.fmin(1.0, (sizes + 1) / (self.smallest + 1))
        return np.maximum(line, np.maximum(floor, SHORTEST_SECONDS))

    def variance(self, sizes: Floats) -> Floats:
        """Of the log of the runtime."""
        if not self.sizes:
            return np.full(len(sizes), self.scatter**2 + UNSIZED**2)
        beyond = np.abs(np.log((sizes + 1) / (np.clip(sizes, self.smallest, self.largest) + 1)))
        drift = _DRIFT**2 * beyond if self.sizes > 1 else _GUESS**2 * beyond
        from_slope = np.log1p(self.slope_error * np.abs(sizes - self.centre) / self.seconds(sizes))
        return np.where(np.isnan(sizes), UNSIZED**2, drift + from_slope**2) + self.scatter**2


def fit_curve(sizes: Floats, seconds: Floats) -> Curve:
    """Weighted least squares, since longer runs vary by more seconds. Unknown sizes are NaN."""
    seconds = np.maximum(seconds, SHORTEST_SECONDS)
    if (known := ~np.isnan(sizes)).any():
        sizes, seconds = np.rint(sizes[known]), seconds[known]
    distinct = len(set(sizes.tolist())) if known.any() else 0
    if distinct < 2:
        level, size = float(np.median(seconds)), float(sizes[0]) if distinct else 0.0
        scatter = max(float(np.log(seconds).std()), _LEAST_SCATTER)
        slope = level / size if size else 0.0
        return Curve(size, level, slope, scatter=scatter, smallest=size, largest=size, sizes=distinct)
    weights = 1 / (seconds + _TIMER_SECONDS)
    centre, level = _mean(sizes, weights), _mean(seconds, weights)
    offsets = sizes - centre
    leverage = float(weights @ offsets**2)
    slope = float(weights @ (offsets * (seconds - level))) / leverage
    misses = seconds - level - slope * offsets
    freedom = max(len(sizes) - 2, 1)
    slope_error = float(weights @ misses**2 / freedom / leverage) ** 0.5
    # A slope no larger than its own error is noise, which a large input would multiply.
    slope = slope - slope_error**2 / slope if slope > slope_error else 0.0
    fitted = np.maximum(level + slope * offsets, seconds.min())
    scatter = (_mean(np.log(seconds / fitted) ** 2, fitted) * len(sizes) / freedom) ** 0.5
    return Curve(
        centre,
        level,
        slope,
        slope_error,
        max(scatter, _LEAST_SCATTER),
        smallest=float(sizes.min()),
        largest=float(sizes.max()),
        fastest=float(seconds.min()),
        sizes=distinct,
    )


def _mean(numbers: Floats, weights: Floats) -> float:
    return float(weights @ numbers / weights.sum())
