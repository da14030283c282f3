"""Records what loads the hosts during a run. Recording is a few appends; pricing is done in bulk."""

import math
import struct
from array import array
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from msgspec import Struct

from carbonplug.accounting.ageing import aged
from carbonplug.accounting.arrays import HostSets
from carbonplug.accounting.bill import Bill, Rests
from carbonplug.accounting.draws import Cost
from carbonplug.accounting.stints import Stints
from carbonplug.model.hostset import HostSet
from carbonplug.model.intensity import Grids
from carbonplug.model.modes import Mode, Modes
from carbonplug.model.units import Floats

Use: TypeAlias = tuple[HostSet, Mode, float, float, float]
"""Hosts, their mode, and the shares of each one's cores that a job loads, of GPUs that it loads, and of cores
that it holds. A job that holds less than all the cores has one `Use` per host."""

_pack_stint, _pack_rest = struct.Struct("8d").pack, struct.Struct("4d").pack


class _Page(Struct):
    """Rows of numbers, each of which ends with the length of its hosts' bounds."""

    numbers: bytearray
    bounds: "array[int]"

    @classmethod
    def blank(cls) -> "_Page":
        return cls(bytearray(), array("q"))

    def position(self) -> tuple[int, int]:
        return len(self.numbers), len(self.bounds)

    def copy_from(self, position: tuple[int, int]) -> "_Page":
        return _Page(self.numbers[position[0] :], self.bounds[position[1] :])

    def read(self, width: int) -> tuple[Floats, HostSets]:
        columns = np.frombuffer(self.numbers).reshape(-1, width + 1).T
        return columns[:-1], HostSets.unpack(
            columns[-1].astype(np.int64), np.frombuffer(self.bounds, np.int64)
        )

    def add_stints(self, job: int, start: float, end: float, uses: Sequence[Use]) -> None:
        numbers, bounds = self.numbers, self.bounds
        for hosts, mode, cpu, gpu, share in uses:
            numbers += _pack_stint(job, mode.index, start, end, cpu, gpu, share, len(hosts.bounds))
            bounds.fromlist(hosts.bounds)

    def add_rest(self, time: float, hosts: HostSet, before: int, after: int) -> None:
        self.numbers.extend(_pack_rest(time, before, after, len(hosts.bounds)))
        self.bounds.fromlist(hosts.bounds)

    def rests(self) -> Rests:
        (time, before, after), hosts = self.read(3)
        return Rests(time, before.astype(np.int64), after.astype(np.int64), hosts)


class Ledger:
    def __init__(self, modes: Modes, grids: Grids) -> None:
        self._modes, self._grids = modes, grids
        self._stints, self._rests = _Page.blank(), _Page.blank()
        self._open: dict[int, tuple[float, Sequence[Use]]] = {}
        self._began: dict[int, float] = {}
        """The start of each job whose load has changed since."""
        self._reading = Cost(np.zeros(len(grids.index)), np.zeros(len(grids.index)))
        self._read_at = 0.0
        self._read_up_to = ((0, 0), (0, 0))

    def load(self, job: int, now: float, uses: Sequence[Use]) -> None:
        """From now on, the job puts this load on its hosts, in place of any earlier one."""
        if job in self._open:
            self._began.setdefault(job, self._open[job][0])
            self.unload(job, now)
        self._open[job] = now, uses

    def current_load(self, job: int) -> tuple[float, Sequence[Use]]:
        """Since when the job has put which load on its hosts."""
        return self._open[job]

    def unload(self, job: int, now: float) -> None:
        start, uses = self._open.pop(job)
        self._stints.add_stints(job, start, now, uses)

    def change_mode(self, now: float, hosts: HostSet, before: Mode, after: Mode) -> None:
        self._modes.current.assign(hosts, after)
        self._rests.add_rest(now, hosts, before.index, after.index)

    def moves(self) -> Rests:
        """The changes of mode so far."""
        return self._rests.copy_from((0, 0)).rests()

    def bill(self, end: float) -> Bill:
        """The bill from second 0. Past the last record, everything stays as it is."""
        return self._bill(0.0, end, (0, 0), (0, 0))

    def so_far(self, now: float) -> Cost:
        """Each host's cost up to now. Only what happened since the last call is priced."""
        if now > self._read_at:
            recent = self._bill(self._read_at, now, *self._read_up_to).by_host
            self._reading = Cost(self._reading.joules + recent.joules, self._reading.grams + recent.grams)
            self._read_at, self._read_up_to = now, (self._stints.position(), self._rests.position())
        return self._reading

    def _bill(self, start: float, end: float, stint: tuple[int, int], rest: tuple[int, int]) -> Bill:
        page = self._stints.copy_from(stint)
        for index, (since, uses) in self._open.items():
            page.add_stints(index, since, math.inf, uses)
        (job, mode, *columns), hosts = page.read(7)
        stints = Stints._make(
            [job.astype(np.int64), mode.astype(np.int64), *columns, np.zeros(len(job)), hosts]
        )
        stints = aged(stints, self._modes.known, self._began, end)

        page = self._rests.copy_from(rest)
        for current, members in self._modes.current.split(self._modes.everything):
            page.add_rest(math.inf, members, current.index, -1)
        return Bill(stints, page.rests(), self._modes.known, self._grids, start, end)
