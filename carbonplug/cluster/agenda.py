"""Calls that are due at later moments of simulated time."""

import math
from collections.abc import Callable
from heapq import heapify, heappop, heappush
from itertools import count
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Appointment: TypeAlias = list[Any]


class Agenda:
    """Calls that are due at the same time are made in the order in which they were asked for."""

    def __init__(self) -> None:
        self.upcoming: list[Appointment] = [[math.inf, math.inf, id, None]]
        """A heap that is never empty. Its first appointment is not a cancelled one."""
        self._order = count()
        self._cancelled = 0

    def at(self, time: float, call: Callable[[T], object], argument: T) -> Appointment:
        appointment = [time, next(self._order), call, argument]
        heappush(self.upcoming, appointment)
        return appointment

    def cancel(self, appointment: Appointment) -> None:
        heap = self.upcoming
        appointment[2] = None
        self._cancelled += 1
        if self._cancelled > 64 + len(heap) // 2:  # they would slow every call that is still to come
            heap[:] = [each for each in heap if each[2] is not None]
            heapify(heap)
            self._cancelled = 0
        while heap[0][2] is None:
            heappop(heap)

    def next_time(self) -> float:
        return float(self.upcoming[0][0])

    def advance(self, now: float) -> None:
        """Make every call that is due by `now`, which is finite."""
        heap = self.upcoming
        while heap[0][0] <= now:
            _, _, call, argument = heappop(heap)
            while heap[0][2] is None:
                heappop(heap)
            call(argument)
