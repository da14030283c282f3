"""Records the moments at which the trace files get a row."""

from collections.abc import Callable
from enum import IntEnum
from struct import Struct
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from carbonplug.accounting.bill import Rests
from carbonplug.model.hostset import HostSet
from carbonplug.model.modes import Mode, Modes, PowerState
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


_MARK_ROW = np.dtype([("time", "f8"), ("kind", "i4"), ("computing", "i4"), ("moves", "i4")])
_MARK = Struct("=d3i")
_pack_mark = _MARK.pack


class Marks(NamedTuple):
    time: Floats
    kind: Counts
    computing: Counts
    moves: Counts
    """How many changes of mode the ledger had recorded."""


class Tracer:
    def __init__(self, modes: Modes) -> None:
        self._marks = bytearray()
        self.computing = 0
        """Hosts with a job."""
        self.moves = 0
        self._modes, self._at_first = modes, modes.current.split(modes.everything)
        self._absences = [[0] * (1 + len(PowerState))]
        """From which mark on, and how many unavailable hosts are in each power state."""
        self.availability_changes: list[tuple[float, HostSet]] = []
        self.pstate_changes: list[Any] = []
        """Rows of time, hosts and pstate, laid end to end."""
        self.switched_hosts = 0
        self.switches = 0

    def mark(self, now: float, kind: Mark) -> None:
        self._marks += _pack_mark(now, kind, self.computing, self.moves)

    def count_absent(self, unavailable: HostSet) -> None:
        """Call when these hosts, or their modes, have changed."""
        row = [len(self._marks) // _MARK_ROW.itemsize] + [0] * len(PowerState)
        for mode, hosts in self._modes.current.split(unavailable):
            row[1 + mode.state] += hosts.size
        self._absences.append(row)

    @property
    def last_time(self) -> float:
        return float(_MARK.unpack_from(self._marks, -_MARK.size)[0]) if self._marks else 0.0

    def marks(self) -> Marks:
        rows = np.frombuffer(bytes(self._marks), _MARK_ROW)
        return Marks(rows["time"].copy(), rows["kind"], rows["computing"], rows["moves"])

    def totals(self, figure: Callable[[Mode], float], moves: Rests) -> Floats:
        """A figure's sum over all hosts, at first and after each move."""
        by_mode = np.array([figure(mode) for mode in self._modes.known], float)
        first = sum(hosts.size * figure(mode) for mode, hosts in self._at_first)
        steps = moves.hosts.sizes() * (by_mode[moves.after] - by_mode[moves.before])
        return np.cumsum(np.append(first, steps))

    def absent(self, marks: int) -> Counts:
        """For each power state, how many unavailable hosts are in it at each of so many marks."""
        rows = np.array(self._absences, np.int32).T
        return np.repeat(rows[1:], np.diff(rows[0].clip(max=marks), append=marks), axis=1)
