"""The power life cycle of hosts: changes of pstate, sleep and boot."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from msgspec import Struct

from carbonplug.accounting.tracer import Mark
from carbonplug.errors import SchedulingError
from carbonplug.model.hostset import HostSet
from carbonplug.model.modes import OFF, Mode, PowerState
from carbonplug.model.platform import HostType, SleepState

if TYPE_CHECKING:
    from carbonplug.cluster.cluster import Cluster

_SWITCHING_ON, _SWITCHING_OFF = -1, -2  # as Batsim's trace writes them
_ON, _SLEEPING = PowerState.ON, PowerState.SLEEPING  # looking a member up in an enum is slow
_PSTATE, _SWITCH_START, _SWITCH_END = Mark.PSTATE, Mark.SWITCH_START, Mark.SWITCH_END


class Switch(Struct, eq=False):
    """One request to change the pstate of some hosts."""

    hosts: HostSet
    text: str
    """The hosts, as the trace gives them."""
    pstate: int
    legs: list[Leg]
    arrived: int = 0


class Route(NamedTuple):
    passage: Mode
    target: Mode
    seconds: float | None
    """None for a change between computing pstates, which is immediate."""


class Leg(Struct, eq=False):
    """The like hosts of a switch, which go from one mode through another to a third."""

    switch: Switch
    hosts: HostSet
    source: Mode
    passage: Mode
    target: Mode
    seconds: float | None


class _WaysUp(dict[Mode, tuple[int, float]]):
    """The pstate that hosts of each mode boot into, and the longest that it can take until they are on."""

    def __missing__(self, mode: Mode) -> tuple[int, float]:
        seconds = _slowest(mode.type, "switching_on") * (mode.state is not _ON)
        seconds += mode.switch_seconds * (mode.state is PowerState.SWITCHING_OFF)
        return self.setdefault(mode, (mode.type.working_pstate, seconds))


def _slowest(kind: HostType, passage: str) -> float:
    speeds = (kind.speeds[getattr(state, passage)] for state in kind.sleep_states)
    return max((1 / speed for speed in speeds if speed), default=0.0)


class Switchboard:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._modes = cluster.modes
        self._routes: dict[tuple[Mode, int], Route] = {}
        self._ways_up = _WaysUp()
        self.under_way = 0
        self.longest_delay = max(
            _slowest(kind, "switching_on") + _slowest(kind, "switching_off")
            for kind in cluster.platform.types
        )
        """No `seconds_until_on` is greater."""

        by_pstate: dict[int, HostSet] = {}
        for mode, hosts in self._modes.current.split(self._modes.everything):
            by_pstate.setdefault(mode.pstate, HostSet.of()).add(hosts)
            if mode.state is not PowerState.ON:
                cluster.pool.put_down(hosts)
        for pstate, hosts in sorted(by_pstate.items()):
            cluster.tracer.pstate_changes += 0.0, str(hosts), pstate

    def request(self, hosts: HostSet, pstate: int) -> None:
        """Begin a switch, or refuse it."""
        groups, pool = self._modes.current.split(hosts), self._cluster.pool
        for mode, members in groups:
            target = self.route(mode, pstate, members.bounds[0]).target
            if target.state is _SLEEPING and not pool.idle.covers(members):
                busy = members - pool.idle - pool.parked
                if busy.size:
                    raise self._refusal(busy.bounds[0], pstate, "it is busy. Only idle hosts can sleep")
        self.send(hosts, groups, pstate)

    def send(self, hosts: HostSet, groups: Iterable[tuple[Mode, HostSet]], pstate: int) -> None:
        """Begin a switch that is known to be allowed. `groups` gives the hosts by mode."""
        cluster, switch = self._cluster, Switch(hosts, str(hosts), pstate, [])
        now, tracer = cluster.now, cluster.tracer
        cluster.mark(now, _PSTATE)
        for mode, members in groups:
            passage, target, seconds = self._routes.get((mode, pstate)) or self.route(mode, pstate)
            switch.legs.append(Leg(switch, members, mode, passage, target, seconds))
            if passage is not mode:
                self._move(members, mode, passage)
                if mode.state is _ON:
                    cluster.pool.put_down(members)
        falls_asleep = switch.legs[0].target.state is _SLEEPING
        tracer.pstate_changes += now, switch.text, _SWITCHING_OFF if falls_asleep else _SWITCHING_ON
        tracer.switches += 1
        tracer.switched_hosts += hosts.size
        self.under_way += 1
        cluster.executor.switch(switch, self._arrive)
        cluster.mark(now, _SWITCH_START)

    def wake(self, hosts: HostSet) -> float:
        """Boot those of the hosts that are asleep. Returns their `seconds_until_on`."""
        longest = 0.0
        for mode, members in self._modes.current.split(hosts):
            pstate, seconds = self._ways_up[mode]
            if seconds > longest:
                longest = seconds
            if mode.state is _SLEEPING:
                self.send(members, ((mode, members),), pstate)
        return longest

    def seconds_until_on(self, hosts: HostSet) -> float:
        """The longest that it can take until all these hosts can compute."""
        if not self._cluster.pool.down.meets(hosts):
            return 0.0
        return max([self._ways_up[mode][1] for mode, _ in self._modes.current.split(hosts)])

    def route(self, mode: Mode, pstate: int, host: int = 0) -> Route:
        """`host` is named if there is no way from the mode to the pstate."""
        if (mode, pstate) not in self._routes:
            passage, target = self._plan(mode, pstate, host)
            seconds = None if passage is mode else passage.switch_seconds
            self._routes[mode, pstate] = Route(passage, target, seconds)
        return self._routes[mode, pstate]

    def _plan(self, mode: Mode, pstate: int, host: int) -> tuple[Mode, Mode]:
        variant, computing = self._modes.variant, mode.type.computing_pstates
        sleeps = {state.pstate: state for state in mode.type.sleep_states}
        if mode.type.wattage_off is not None:
            sleeps[OFF] = SleepState(OFF, OFF, OFF)
        if mode.state is PowerState.ON and pstate in computing:
            return mode, variant(mode, pstate, PowerState.ON)
        if mode.state is PowerState.ON and pstate in sleeps:
            passage = variant(mode, sleeps[pstate].switching_off, PowerState.SWITCHING_OFF)
            return passage, variant(mode, pstate, PowerState.SLEEPING)
        if mode.state is PowerState.SLEEPING and pstate in computing:
            passage = variant(
                mode, sleeps.get(mode.pstate, SleepState(OFF, OFF, OFF)).switching_on, PowerState.SWITCHING_ON
            )
            return passage, variant(mode, pstate, PowerState.ON)
        if mode.state in (PowerState.SWITCHING_ON, PowerState.SWITCHING_OFF):
            raise self._refusal(host, pstate, "it is still switching. Wait until that ends")
        allowed = computing + [
            state.pstate for state in mode.type.sleep_states if mode.state is PowerState.ON
        ]
        raise self._refusal(host, pstate, f"from pstate {mode.pstate} it can only go to one of {allowed}")

    def _arrive(self, leg: Leg) -> None:
        cluster, switch, hosts = self._cluster, leg.switch, leg.hosts
        self._move(hosts, leg.passage, leg.target)
        booted = leg.source.state is _SLEEPING
        if booted:
            cluster.pool.bring_up(hosts)
        elif leg.seconds is None and leg.target is not leg.source:
            cluster.executor.speed_changed(hosts)
        switch.arrived += 1
        if switch.arrived == len(switch.legs):
            self.under_way -= 1
            cluster.tracer.pstate_changes += cluster.now, switch.text, switch.pstate
            cluster.mark(cluster.now, _PSTATE if leg.seconds is None else _SWITCH_END)
            switch.legs = []  # they refer back to it
            cluster.policy.switched(switch.hosts, switch.pstate)
        if leg.seconds is not None and cluster.booting:
            if booted:
                cluster.start_booted(hosts)
            elif not cluster.pool.dormant.covers(hosts):  # a job claimed some on their way down
                self.wake(hosts - cluster.pool.dormant - cluster.pool.parked)

    def _move(self, hosts: HostSet, before: Mode, after: Mode) -> None:
        cluster = self._cluster
        cluster.ledger.change_mode(cluster.now, hosts, before, after)
        cluster.tracer.moves += 1
        if cluster.pool.unavailable.size:
            cluster.tracer.count_absent(cluster.pool.unavailable)

    def _refusal(self, host: int, pstate: int, reason: str) -> SchedulingError:
        name = self._cluster.platform.describe(host)
        return self._cluster.refusal(f"{name} cannot go to pstate {pstate}: {reason}")
