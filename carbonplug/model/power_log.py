"""Measured power, with the load that caused it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from carbonplug.model.power import Load
from carbonplug.model.units import Floats, Ints


class PowerLog(NamedTuple):
    """Readings of meters. Each reading has one or more rows of load, and the rows are in its order."""

    time: Floats
    watts: Floats
    reading: Ints
    """For each row."""
    machine: Ints
    """For each row, its position in `machines`."""
    hosts: Floats
    """For each row, how many hosts bear that load."""
    load: Load
    machines: list[str]

    def total(self, by_row: Floats) -> Floats:
        """For each reading, the sum of a value over its hosts."""
        return np.bincount(self.reading, by_row * self.hosts, len(self.time)).astype(float)

    def where(self, chosen: np.ndarray[tuple[int, ...], np.dtype[np.bool_]]) -> PowerLog:
        """Some of the readings."""
        rows = chosen[self.reading]
        return PowerLog(
            self.time[chosen],
            self.watts[chosen],
            (np.cumsum(chosen) - 1)[self.reading[rows]],
            self.machine[rows],
            self.hosts[rows],
            Load(*(column[rows] for column in self.load)),
            self.machines,
        )
