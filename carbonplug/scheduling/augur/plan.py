"""Plans tasks onto hosts by their predictions: list scheduling, with the longest chain of work first."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from carbonplug.model.platform import Resources
from carbonplug.scheduling.augur.hosts import Price, Timeline

_SHARES_OF_SLACK = (1.0, 0.5, 0.25, 0.1)
"""Tasks that each spend all the slack can overrun the limit together, so smaller shares are tried too."""
_MANY = 300
"""With more tasks than this, the first plan that keeps the limit will do."""


class Way(NamedTuple):
    """A task on one group of like hosts."""

    need: Resources
    seconds: float
    busy_cores: float


@dataclass(eq=False, slots=True)
class Step:
    """A task that has not finished."""

    name: str
    ways: dict[int, Way]
    """By group. Empty if no single host can hold it."""
    seconds: float
    """Its least time."""
    parents: list["Step"] = field(default_factory=list)
    end: float = 0.0
    """When it is expected to end, or did."""


class Plan:
    """Bookings on hosts. Of each group's empty hosts, only the first is considered."""

    def __init__(self, now: float, groups: Sequence[list[Timeline]], opened: Sequence[int]) -> None:
        """The first `opened[group]` timelines of a group may differ from each other, and the rest do not."""
        self.now, self._groups, self._opened = now, groups, list(opened)
        self._own: dict[int, Timeline] = {}
        self.places: dict[Step, tuple[int | None, float, float]] = {}
        """The host, start and end of each task that this plan added."""
        self.end = now
        self.cost = 0.0

    def branch(self, now: float) -> "Plan":
        plan = Plan(now, self._groups, self._opened)
        plan._own, plan.end = self._own.copy(), max(now, self.end)
        return plan

    def add(
        self,
        steps: Iterable[Step],
        prices: Sequence[Price],
        dues: Mapping[Step, float] | None = None,
        hosts: Mapping[Step, int | None] | None = None,
    ) -> "Plan":
        """Each task in turn goes where it costs least and ends when due, or else where it ends first.

        `hosts` leaves each no choice.
        """
        floors = [0.0] * len(prices)
        for lines in filter(None, self._groups):
            floors[lines[0].zone] += lines[0].draw.floor_watts * len(lines)
        places, own, began = self.places, self._own, self.end

        def overtime(start: float, end: float) -> float:
            return sum([watts * price.over(start, end) for watts, price in zip(floors, prices, strict=True)])

        for step in steps:
            ready = max([self.now, *[places[up][2] if up in places else up.end for up in step.parents]])
            due, best = dues[step] if dues else -math.inf, None
            for group, (need, seconds, busy) in step.ways.items():
                for rank, base in enumerate(
                    self._groups[group][: None if hosts else self._opened[group] + 1]
                ):
                    if hosts and hosts[step] != base.host:
                        continue
                    start, end, joules = own.get(base.host, base).slot(need, ready, seconds)
                    if best and max(end, due) > best[0]:
                        continue
                    joules += base.draw.core_watts * busy * seconds
                    cost = joules * prices[base.zone].over(start, end) / (end - start) if end > start else 0.0
                    whole = cost + overtime(self.end, end) if end > self.end else cost
                    choice = max(end, due), whole, end, group, rank, start, cost
                    if best is None or choice < best:
                        best = choice
            if best is None:
                places[step] = None, ready, ready + step.seconds
            else:
                _, _, end, group, rank, start, cost = best
                base = self._groups[group][rank]
                own[base.host] = own.get(base.host, base).copy()
                own[base.host].book(step.ways[group].need, start, end)
                self._opened[group] = max(self._opened[group], rank + 1)
                places[step] = base.host, start, end
                self.cost += cost
            self.end = max(self.end, places[step][2])
        self.cost += overtime(began, self.end)
        return self


def by_urgency(steps: Sequence[Step]) -> list[Step]:
    """From an order with parents first, one with the longest remaining chain first. Parents stay first."""
    after = dict.fromkeys(steps, 0.0)
    for step in reversed(steps):
        after[step] += step.seconds
        for parent in step.parents:
            if parent in after:
                after[parent] = max(after[parent], after[step])
    return sorted(steps, key=lambda step: -after[step])


def thriftier(base: Plan, quickest: Plan, prices: Sequence[Price], limit: float) -> Iterator[Plan]:
    """Plans in which each task may end later than in `quickest`: all by as much, or each by its own slack."""
    ends = {step: end for step, (_, _, end) in quickest.places.items()}
    own_slack = {step: latest - ends[step] for step, latest in _latest_ends(quickest, limit).items()}
    for slack in (dict.fromkeys(ends, limit - quickest.end), own_slack):
        for share in _SHARES_OF_SLACK:
            dues = {step: end + share * slack[step] for step, end in ends.items()}
            yield (plan := base.branch(quickest.now).add(ends, prices, dues))
            if plan.end <= limit and len(ends) > _MANY:
                return


def _latest_ends(plan: Plan, limit: float) -> dict[Step, float]:
    """When each task must end for all to end by `limit`, if none had to wait for a host."""
    latest = dict.fromkeys(plan.places, limit)
    for step, (_, start, end) in reversed(plan.places.items()):
        for parent in step.parents:
            if parent in latest:
                latest[parent] = min(latest[parent], latest[step] - (end - start))
    return latest
