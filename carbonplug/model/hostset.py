"""Sets of hosts and maps over hosts, held as ranges so that their cost does not grow with the platform."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Generic, TypeVar

from msgspec import Struct

V = TypeVar("V")


class HostSet(Struct, gc=False):
    """A set of host numbers. `bounds` lists where each range starts and stops: 0-2 and 5 are [0, 3, 5, 6]."""

    bounds: list[int]
    size: int

    @classmethod
    def span(cls, start: int, stop: int) -> HostSet:
        return cls([start, stop] if start < stop else [], stop - start)

    @classmethod
    def of(cls, hosts: Iterable[int] = ()) -> HostSet:
        if isinstance(hosts, HostSet):
            return cls(hosts.bounds.copy(), hosts.size)
        return cls.of_ranges((int(host), int(host) + 1) for host in hosts)

    @classmethod
    def of_ranges(cls, ranges: Iterable[tuple[int, int]]) -> HostSet:
        bounds: list[int] = []
        for start, stop in sorted(ranges):
            if bounds and start <= bounds[-1]:
                bounds[-1] = max(stop, bounds[-1])
            else:
                bounds += start, stop
        return cls(bounds, sum(bounds[1::2]) - sum(bounds[::2]))

    @classmethod
    def parse(cls, text: str) -> HostSet:
        """Read Batsim's notation, `0-2 5`. Raises ValueError for anything else."""
        ranges = []
        for term in text.replace(",", " ").split():
            match = re.fullmatch(r"(\d+)(?:-(\d+))?", term)
            if not match or int(match[2] or match[1]) < int(match[1]):
                raise ValueError(f'"{text}" is not a set of hosts such as "0-2 5"')
            ranges.append((int(match[1]), int(match[2] or match[1]) + 1))
        return cls.of_ranges(ranges)

    def ranges(self) -> Iterator[tuple[int, int]]:
        bounds = iter(self.bounds)
        return zip(bounds, bounds)  # noqa: B905 (the keyword would double the cost of this call)

    def first(self, count: int) -> HostSet:
        """The `count` lowest-numbered hosts, or all if there are fewer."""
        bounds, left, index = self.bounds, count, 0
        if count >= self.size:
            return HostSet(bounds.copy(), self.size)
        if count <= 0:
            return HostSet([], 0)
        while (length := bounds[index + 1] - bounds[index]) < left:
            left -= length
            index += 2
        taken = bounds[: index + 1]
        taken.append(bounds[index] + left)
        return HostSet(taken, count)

    def covers(self, other: HostSet) -> bool:
        bounds, edges = self.bounds, iter(other.bounds)
        for start in edges:
            index = bisect_right(bounds, start)
            if not index & 1 or bounds[index] < next(edges):
                return False
        return True

    def meets(self, other: HostSet) -> bool:
        """Whether the sets have a host in common. It is quickest if `other` has the fewer ranges."""
        bounds, edges = self.bounds, iter(other.bounds)
        for start in edges:
            index = bisect_right(bounds, start)
            if index & 1 or bisect_left(bounds, next(edges), index) > index:
                return True
        return False

    def add(self, absent: HostSet) -> None:
        """Add, in place, hosts of which none is in the set."""
        if self.size:
            _flip(self.bounds, absent.bounds)
        else:
            self.bounds.extend(absent.bounds)
        self.size += absent.size

    def remove(self, present: HostSet) -> None:
        """Remove, in place, hosts of which all are in the set."""
        size = self.size = self.size - present.size
        if size:
            _flip(self.bounds, present.bounds)
        else:
            self.bounds.clear()

    def __and__(self, other: HostSet) -> HostSet:
        few, many = self.bounds, other.bounds
        if len(few) > len(many):
            few, many = many, few
        common: list[int] = []
        size, high, edges = 0, 0, iter(few)
        for start in edges:
            stop = next(edges)
            low = bisect_right(many, start, high)
            high = bisect_left(many, stop, low)
            if low & 1:
                common.append(start)
                size -= start
            while low < high:
                common.append(edge := many[low])
                size += edge if low & 1 else -edge
                low += 1
            if high & 1:
                common.append(stop)
                size += stop
        return HostSet(common, size)

    def __sub__(self, other: HostSet) -> HostSet:
        rest = HostSet(self.bounds.copy(), self.size)
        if other.size:
            rest.remove(self & other)
        return rest

    def __or__(self, other: HostSet) -> HostSet:
        union = self - other
        union.add(other)
        return union

    def __contains__(self, host: int) -> bool:
        return bool(bisect_right(self.bounds, host) & 1)

    def __iter__(self) -> Iterator[int]:
        return chain.from_iterable(range(start, stop) for start, stop in self.ranges())

    def __len__(self) -> int:
        return self.size

    def __str__(self) -> str:
        return _text(*self.bounds)

    def __repr__(self) -> str:
        return f'HostSet.parse("{self}")'


def _flip(bounds: list[int], ranges: list[int]) -> None:
    """Turn over ranges that each lie wholly in the set, or each wholly outside it."""
    index, edges = 0, iter(ranges)
    for start in edges:
        stop = next(edges)
        index = bisect_left(bounds, start, index)
        if index == len(bounds):
            bounds += start, stop
        elif bounds[index] == stop:
            bounds[index] = start
        elif bounds[index] != start:
            bounds.insert(index, stop)
            bounds.insert(index, start)
        elif index + 1 < len(bounds) and bounds[index + 1] == stop:
            del bounds[index], bounds[index]
        else:
            bounds[index] = stop


@lru_cache(maxsize=1 << 13)
def _text(*bounds: int) -> str:
    return " ".join(map(_range_text, bounds[::2], bounds[1::2]))


@lru_cache(maxsize=1 << 14)
def _range_text(start: int, stop: int) -> str:
    return f"{start}-{stop - 1}" if stop - start > 1 else str(start)


class HostMap(Generic[V]):
    """A hashable value for each host, held once per run of neighbours that share it."""

    __slots__ = ("_starts", "_values")

    def __init__(self, runs: Iterable[tuple[int, V]], size: int) -> None:
        """`runs` gives the first host and the value of each run, from host 0 up."""
        starts, values = zip(*runs, strict=True)
        self._starts: list[int] = [*starts, size]
        self._values: list[V] = list(values)

    def __getitem__(self, host: int) -> V:
        return self._values[bisect_right(self._starts, host) - 1]

    def split(self, hosts: HostSet) -> list[tuple[V, HostSet]]:
        """`hosts`, grouped by their value."""
        starts, values = self._starts, self._values
        if len(values) == 1 and hosts.size:
            return [(values[0], hosts)]
        edges, only = iter(hosts.bounds), None
        for start in edges:
            index = bisect_right(starts, start)
            if starts[index] < next(edges) or (only and values[only - 1] != values[index - 1]):
                break
            only = index
        else:
            return [(values[only - 1], hosts)] if only else []
        groups: dict[V, HostSet] = {}
        for start, stop in hosts.ranges():
            index = bisect_right(starts, start)
            while start < stop:
                end = min(starts[index], stop)
                group = groups.get(values[index - 1])
                if group is None:
                    groups[values[index - 1]] = HostSet([start, end], end - start)
                else:
                    group.bounds += start, end
                    group.size += end - start
                start = end
                index += 1
        return list(groups.items())

    def assign(self, hosts: HostSet, value: V) -> None:
        starts, values, edges = self._starts, self._values, iter(hosts.bounds)
        for start in edges:
            stop = next(edges)
            low = bisect_left(starts, start)
            high = bisect_left(starts, stop, low)
            if starts[high] > stop:  # cut the run that goes on past these hosts
                starts.insert(high, stop)
                values.insert(high, values[high - 1])
            if high < len(values) and values[high] == value:
                high += 1
            if not low or values[low - 1] != value:
                if low == high:
                    starts.insert(low, start)
                    values.insert(low, value)
                    continue
                starts[low], values[low] = start, value
                low += 1
            if low < high:
                del starts[low:high], values[low:high]
