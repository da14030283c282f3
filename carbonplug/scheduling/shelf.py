"""Things in order of a number."""

from array import array
from bisect import bisect_left, bisect_right
from typing import Generic, TypeVar

T = TypeVar("T")


class Shelf(Generic[T]):
    """The numbers lie side by side, so that a search through thousands stays in the processor's cache."""

    __slots__ = ("keys", "things")

    def __init__(self) -> None:
        self.keys = array("d")
        self.things: list[T] = []

    def add(self, key: float, thing: T) -> None:
        position = bisect_right(self.keys, key)
        self.keys.insert(position, key)
        self.things.insert(position, thing)

    def remove(self, key: float, thing: T) -> None:
        position = self.things.index(thing, bisect_left(self.keys, key))
        del self.keys[position], self.things[position]

    def last_up_to(self, key: float) -> T | None:
        position = bisect_right(self.keys, key)
        return self.things[position - 1] if position else None

    def up_to(self, key: float) -> list[T]:
        return self.things[: bisect_right(self.keys, key)]
