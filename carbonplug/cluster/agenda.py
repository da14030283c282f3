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
        self._heap: list[Appointment] = []
        self._order = count()
        self._cancelled = 0

    def at(self, time: float, call: Callable[[T], object], argument: T) -> Appointment:
        appointment = [time, next(self._order), call, argument]
        heappush(self._heap, appointment)
        return appointment

    def cancel(self, appointment: Appointment) -> None:
        appointment[2] = None
        self._cancelled += 1
        if self._cancelled > 64 + len(self._heap) // 2:  # they would slow every call that is still to come
            self._heap[:] = [each for each in self._heap if each[2] is not None]
            heapify(self._heap)
            self._cancelled = 0

    def next_time(self) -> float:
        heap = self._heap
        while heap and heap[0][2] is None:
            heappop(heap)
        return heap[0][0] if heap else math.inf

    def advance(self, now: float) -> None:
        """Make every call that is due by `now`."""
        heap = self._heap
        while heap and heap[0][0] <= now:
            _, _, call, argument = heappop(heap)
            if call is not None:
                call(argument)
