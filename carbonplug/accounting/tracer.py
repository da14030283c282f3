"""Records the moments at which the trace files get a row."""

from array import array
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from carbonplug.model.hostset import HostSet
from carbonplug.model.units import Floats, Ints


class Mark(IntEnum):
    """The first four are rows of the energy and carbon traces."""

    JOB_START = 0
    JOB_END = 1
    SWITCH_END = 2
    """A sleep or a boot ends."""
    PSTATE = 3
    """A change of pstate is asked for, or an immediate one is made. It is no row of the machine states."""
    SWITCH_START = 4
    """The hosts have acted on that request. It is a row of the machine states alone."""
    AVAILABILITY = 5
    """An external event. Batsim writes no row for it."""


class Census(NamedTuple):
    """How many hosts are in each state other than idle and computing, and Batsim's `wattmin`."""

    sleeping: int
    switching_on: int
    switching_off: int
    unavailable: int
    least_watts: float


class Marks(NamedTuple):
    time: Floats
    kind: Ints
    computing: Ints
    census: dict[str, Floats]


class Tracer:
    def __init__(self) -> None:
        self._marks = array("d")
        self._censuses = array("d")
        self._latest = -1
        self.pstate_changes: list[tuple[float, HostSet, int]] = []
        self.state_changes: list[tuple[float, HostSet]] = []
        """Changes of power state and of availability."""
        self.switched_hosts = 0
        self.switches = 0

    def count(self, census: Census) -> None:
        self._censuses.extend(census)
        self._latest += 1

    def mark(self, now: float, kind: Mark, computing: int) -> None:
        self._marks.fromlist([now, kind, computing, self._latest])

    @property
    def last_time(self) -> float:
        return self._marks[-4] if self._marks else 0.0

    def marks(self) -> Marks:
        time, *counts = np.array(self._marks).reshape(-1, 4).T
        kind, computing, census = (column.astype(np.int64) for column in counts)
        columns = np.array(self._censuses).reshape(-1, len(Census._fields))[census].T
        return Marks(time, kind, computing, dict(zip(Census._fields, columns, strict=True)))
