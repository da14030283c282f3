"""Reads the log that recorder.cpp keeps inside SimGrid."""

import ctypes
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from carbonplug.errors import CarbonplugError
from carbonplug.simgrid.library import HOW_TO_GET_IT, beside_module, recorder_name

Rows: TypeAlias = np.ndarray[tuple[int, ...], np.dtype[Any]]

CHANGE = np.dtype([("time", "f8"), ("load", "f8"), ("host", "i4"), ("pstate", "i4")])
"""From `time` on, a host is in `pstate`, or -1 if it is off, with the share `load` of its cores busy."""
EVENT = np.dtype([("time", "f8"), ("type", "i8")])
"""A row of the trace. `type` is the code of the letter s, e or p."""


class Recorder:
    """Numbers hosts in the order of their creation."""

    def __init__(self) -> None:
        path = beside_module(recorder_name())
        if path is None:
            raise CarbonplugError(
                f"This SimGrid was built without the current carbon recorder. {HOW_TO_GET_IT}"
            )
        self._library = ctypes.PyDLL(str(path))
        self._library.settled_time.restype = ctypes.c_double
        self._library.host_name.restype = ctypes.c_char_p
        if self._library.has_platform():
            raise CarbonplugError("Call carbonplug.simgrid.enable() before loading or building the platform.")
        self._library.start_recording()
        self._names: list[str] = []

    @property
    def time(self) -> float:
        """The simulated time, up to which the log is complete."""
        return float(self._library.settled_time())

    @property
    def names(self) -> list[str]:
        new = range(len(self._names), self._library.host_count())
        self._names += [self._library.host_name(number).decode() for number in new]
        return self._names

    def sample(self, hosts: Sequence[int]) -> Rows:
        """The present state of each host, as a `CHANGE`."""
        rows = np.empty(len(hosts), CHANGE)
        for row, host in enumerate(hosts):
            self._library.sample_host(host, rows[row:].ctypes)
        return rows

    def take(self) -> tuple[Rows, Rows]:
        """The changes and the events since the last call, each in order of time."""
        changes = np.empty(self._library.change_count(), CHANGE)
        events = np.empty(self._library.event_count(), EVENT)
        self._library.take_changes(changes.ctypes)
        self._library.take_events(events.ctypes)
        return changes, events
