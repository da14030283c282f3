"""Records the moments at which the trace files get a row."""

from enum import IntEnum
from struct import Struct
from typing import NamedTuple, TypeAlias

import numpy as np

from carbonplug.model.hostset import HostSet
from carbonplug.model.units import Floats

Counts: TypeAlias = np.ndarray[tuple[int, ...], np.dtype[np.int32]]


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


CENSUS = ("sleeping", "switching_on", "switching_off", "unavailable", "least_watts")
"""How many hosts are in each state other than idle and computing, and Batsim's `wattmin`."""
_CENSUS_ROW = Struct("5d")
_MARK_ROW = np.dtype([("time", "f8"), ("kind", "i4"), ("computing", "i4"), ("census", "i4")])
_pack_mark = Struct("=d3i").pack


class Marks(NamedTuple):
    time: Floats
    kind: Counts
    computing: Counts
    latest_census: Counts
    censuses: Floats

    def census(self, figure: str) -> Floats:
        """One figure of the census, at each mark."""
        return self.censuses[:, CENSUS.index(figure)][self.latest_census]


class Tracer:
    def __init__(self) -> None:
        self._marks = bytearray()
        self._censuses = bytearray()
        self._latest = -1
        self.pstate_changes: list[tuple[float, HostSet, int]] = []
        self.state_changes: list[tuple[float, HostSet]] = []
        """Changes of power state and of availability."""
        self.switched_hosts = 0
        self.switches = 0

    def count(self, *census: float) -> None:
        self._censuses += _CENSUS_ROW.pack(*census)
        self._latest += 1

    def mark(self, now: float, kind: Mark, computing: int) -> None:
        self._marks += _pack_mark(now, kind, computing, self._latest)

    @property
    def last_time(self) -> float:
        return (
            float(np.frombuffer(self._marks[-_MARK_ROW.itemsize :], _MARK_ROW)["time"][0])
            if self._marks
            else 0.0
        )

    def marks(self) -> Marks:
        rows = np.frombuffer(bytes(self._marks), _MARK_ROW)
        censuses = np.frombuffer(bytes(self._censuses)).reshape(-1, len(CENSUS))
        return Marks(rows["time"].copy(), rows["kind"], rows["computing"], rows["census"], censuses)
