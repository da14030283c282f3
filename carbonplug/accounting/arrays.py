"""Bulk operations on many groups or many sets of hosts at once."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from carbonplug.model.hostset import HostSet
from carbonplug.model.units import Floats, Ints


def groups(keys: Ints) -> Iterator[tuple[int, Ints | slice]]:
    """Each distinct key, with the rows that have it."""
    if not len(keys):
        return
    if keys.min() == keys.max():
        yield int(keys[0]), slice(None)
        return
    order = np.argsort(keys, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
        yield int(keys[rows[0]]), rows


def sum_by(keys: Ints, values: Floats, length: int = 0) -> Floats:
    return np.bincount(keys, values, length).astype(float, copy=False)


def copies(counts: Ints) -> tuple[Ints, Ints]:
    """Each position as often as its count, and which of its copies that is."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]


class HostSets(NamedTuple):
    """One set of hosts per row, flattened into ranges. `row` says whose each range is."""

    row: Ints
    first: Ints
    stop: Ints

    @classmethod
    def unpack(cls, lengths: Ints, bounds: Ints) -> HostSets:
        """From the sets' `bounds` laid end to end, and the length of each."""
        return cls(np.repeat(np.arange(len(lengths)), lengths // 2), bounds[::2], bounds[1::2])

    @classmethod
    def of(cls, sets: Sequence[HostSet]) -> HostSets:
        bounds = [hosts.bounds for hosts in sets]
        lengths = np.fromiter(map(len, bounds), np.int64, len(bounds))
        return cls.unpack(lengths, np.fromiter(chain.from_iterable(bounds), np.int64))

    @classmethod
    def singles(cls, hosts: Ints) -> HostSets:
        return cls(np.arange(len(hosts)), hosts, hosts + 1)

    def where(self, chosen: np.ndarray[tuple[int, ...], np.dtype[np.bool_]]) -> HostSets:
        kept = chosen[self.row]
        return HostSets((np.cumsum(chosen) - 1)[self.row[kept]], self.first[kept], self.stop[kept])

    def sizes(self) -> Floats:
        return sum_by(self.row, (self.stop - self.first).astype(float))

    def total(self, values: Floats, hosts: int) -> Floats:
        """For each host, the sum of the values of the rows that include it."""
        spread = values[self.row]
        steps = sum_by(self.first, spread, hosts + 1) - sum_by(self.stop, spread, hosts + 1)
        return np.cumsum(steps[:-1])

    def greatest(self, values: Floats, hosts: int) -> Floats:
        """For each host, the greatest value of the rows that include it, or 0.

        Two blocks of a power-of-two length cover each range. Blocks are halved down to single hosts.
        """
        blocks = np.zeros(hosts)
        levels = np.log2(self.stop - self.first).astype(np.int64)
        for level in range(int(levels.max(initial=0)), -1, -1):
            width, here = 1 << level, levels == level
            blocks[width:] = np.maximum(blocks[width:], blocks[:-width])
            for starts in (self.first[here], self.stop[here] - width):
                np.maximum.at(blocks, starts, values[self.row[here]])
        return blocks
