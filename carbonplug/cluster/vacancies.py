"""Finds the partly claimed hosts that have room, without looking at those that have none."""

from bisect import bisect_left, insort
from collections.abc import Iterator

from carbonplug.model.platform import Resources


class Vacancies:
    """Hosts with a free core, in order of their free cores and then of their free memory."""

    def __init__(self) -> None:
        self.cores = 0
        """Free, on all of them."""
        self._all: list[tuple[int, int, int, Resources]] = []
        self._with_gpus: list[tuple[int, int, int, Resources]] = []

    def add(self, host: int, free: Resources) -> None:
        if cores := free.cores:
            self.cores += cores
            insort(self._all, (cores, free.memory_bytes, host, free))
            if free.gpus:
                insort(self._with_gpus, (cores, free.memory_bytes, host, free))

    def remove(self, host: int, free: Resources) -> None:
        if cores := free.cores:
            self.cores -= cores
            del self._all[bisect_left(self._all, (cores, free.memory_bytes, host))]
            if free.gpus:
                del self._with_gpus[bisect_left(self._with_gpus, (cores, free.memory_bytes, host))]

    def fullest_first(self, needed: Resources) -> Iterator[tuple[int, Resources]]:
        """The hosts that have so much free, with all that they have free."""
        cores, memory, gpus = needed.cores, needed.memory_bytes, needed.gpus
        index = self._with_gpus if gpus else self._all
        position = bisect_left(index, (cores, memory))
        while position < len(index):
            free_cores, free_memory, host, free = index[position]
            if free_memory < memory:
                position = bisect_left(index, (free_cores, memory), position)
                continue
            if free.gpus >= gpus and free.gpu_memory_bytes >= needed.gpu_memory_bytes:
                yield host, free
            position += 1

    def emptiest_first(self, needed: Resources) -> Iterator[tuple[int, Resources]]:
        """The same, in the opposite order."""
        cores, memory, gpus = needed.cores, needed.memory_bytes, needed.gpus
        index = self._with_gpus if gpus else self._all
        position = len(index)
        while position and index[position - 1][0] >= cores:
            free_cores, free_memory, host, free = index[position - 1]
            if free_memory < memory:
                position = bisect_left(index, (free_cores,), 0, position)
                continue
            if free.gpus >= gpus and free.gpu_memory_bytes >= needed.gpu_memory_bytes:
                yield host, free
            position -= 1
