"""The power life cycle of hosts: changes of pstate, sleep and boot."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from carbonplug.accounting.tracer import Mark
from carbonplug.errors import SchedulingError
from carbonplug.model.hostset import HostSet
from carbonplug.model.modes import OFF, Mode, PowerState
from carbonplug.model.platform import SleepState

if TYPE_CHECKING:
    from carbonplug.cluster.cluster import Cluster

_SWITCHING_ON, _SWITCHING_OFF = -1, -2  # as Batsim's trace writes them
_ON, _SLEEPING = PowerState.ON, PowerState.SLEEPING  # looking a member up in an enum is slow


class Switch(Struct, eq=False):
    """One request to change the pstate of some hosts."""

    hosts: HostSet
    pstate: int
    legs: list[Leg]
    arrived: int = 0


class Leg(Struct, eq=False):
    """The like hosts of a switch, which go from one mode through another to a third."""

    switch: Switch
    hosts: HostSet
    source: Mode
    passage: Mode
    target: Mode
    seconds: float | None
    """None for a change between computing pstates, which is immediate."""


class Switchboard:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._modes = cluster.modes
        self._counts = [0] * len(PowerState)
        self._least_watts = 0.0
        self._routes: dict[tuple[Mode, int], tuple[Mode, Mode]] = {}
        self._delays: dict[Mode, float] = {}
        self.under_way = 0

        by_pstate: dict[int, HostSet] = {}
        for mode, hosts in self._modes.current.split(self._modes.everything):
            self._counts[mode.state] += hosts.size
            self._least_watts += hosts.size * mode.least_watts
            by_pstate.setdefault(mode.pstate, HostSet.of()).add(hosts)
            if mode.state is not PowerState.ON:
                cluster.pool.set_down(hosts, True)
        cluster.tracer.pstate_changes += [(0.0, hosts, pstate) for pstate, hosts in sorted(by_pstate.items())]
        self.take_census()

    def request(self, hosts: HostSet, pstate: int) -> None:
        cluster, switch = self._cluster, Switch(hosts, pstate, [])
        for mode, members in self._modes.current.split(hosts):
            passage, target = self.route(mode, pstate, members.bounds[0])
            seconds = None if passage is mode else passage.switch_seconds
            if target.state is _SLEEPING and not cluster.pool.idle.covers(members):
                busy = members - cluster.pool.idle - cluster.pool.parked
                if busy.size:
                    raise self._refusal(busy.bounds[0], pstate, "it is busy. Only idle hosts can sleep")
            switch.legs.append(Leg(switch, members, mode, passage, target, seconds))

        falls_asleep = switch.legs[0].target.state is _SLEEPING
        cluster.tracer.pstate_changes.append(
            (cluster.now, hosts, _SWITCHING_OFF if falls_asleep else _SWITCHING_ON)
        )
        cluster.tracer.switches += 1
        cluster.tracer.switched_hosts += hosts.size
        cluster.mark(Mark.PSTATE)
        self.under_way += 1
        for leg in switch.legs:
            if leg.passage is not leg.source:
                self._move(leg.hosts, leg.source, leg.passage)
        self.take_census()
        cluster.executor.switch(switch, self._arrive)
        cluster.mark(Mark.SWITCH_START)

    def route(self, mode: Mode, pstate: int, host: int) -> tuple[Mode, Mode]:
        """The mode on the way to a pstate, and the mode there. `host` is named if there is no way."""
        if (mode, pstate) not in self._routes:
            self._routes[mode, pstate] = self._plan(mode, pstate, host)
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
        cluster, switch = self._cluster, leg.switch
        self._move(leg.hosts, leg.passage, leg.target)
        self.take_census()
        if leg.seconds is None and leg.target is not leg.source:
            cluster.executor.speed_changed(leg.hosts)
        switch.arrived += 1
        if switch.arrived == len(switch.legs):
            self.under_way -= 1
            cluster.tracer.pstate_changes.append((cluster.now, switch.hosts, switch.pstate))
            cluster.mark(Mark.PSTATE if leg.seconds is None else Mark.SWITCH_END)
            switch.legs = []  # they refer back to it
            cluster.policy.switched(switch.hosts, switch.pstate)
        if leg.seconds is not None and cluster.booting:
            if leg.target.state is _ON:
                cluster.start_booted(leg.hosts)
            elif not cluster.pool.dormant.covers(leg.hosts):  # a job claimed some on their way down
                self.wake(leg.hosts - cluster.pool.dormant - cluster.pool.parked)

    def _move(self, hosts: HostSet, before: Mode, after: Mode) -> None:
        cluster = self._cluster
        cluster.ledger.change_mode(cluster.now, hosts, before, after)
        self._counts[before.state] -= hosts.size
        self._counts[after.state] += hosts.size
        self._least_watts += hosts.size * (after.least_watts - before.least_watts)
        if before.state is not after.state:
            cluster.tracer.state_changes.append((cluster.now, hosts))
            if before.state is _ON or after.state is _ON:
                cluster.pool.set_down(hosts, before.state is _ON)

    def take_census(self) -> None:
        """As in Batsim, an unavailable host counts as that alone."""
        counts, unavailable = self._counts, self._cluster.pool.unavailable
        if unavailable.size:
            counts = counts.copy()
            for mode, hosts in self._modes.current.split(unavailable):
                counts[mode.state] -= hosts.size
        self._cluster.tracer.count(counts[1], counts[2], counts[3], unavailable.size, self._least_watts)

    def wake(self, hosts: HostSet) -> None:
        """Boot those of the hosts that are asleep."""
        for mode, members in self._modes.current.split(hosts):
            if mode.state is _SLEEPING:
                self.request(members, mode.type.working_pstate)

    def seconds_until_on(self, hosts: HostSet) -> float:
        """The longest that it can take until all these hosts can compute."""
        if not self._cluster.pool.down.meets(hosts):
            return 0.0
        return max(
            [self._delays.get(mode) or self._delay(mode) for mode, _ in self._modes.current.split(hosts)]
        )

    def _delay(self, mode: Mode) -> float:
        if mode.state is _ON:
            return 0.0
        boots = (mode.type.speeds[state.switching_on] for state in mode.type.sleep_states)
        boot = max((1 / speed for speed in boots if speed), default=0.0)
        self._delays[mode] = boot + mode.switch_seconds * (mode.state is PowerState.SWITCHING_OFF)
        return self._delays[mode]

    def _refusal(self, host: int, pstate: int, reason: str) -> SchedulingError:
        name = self._cluster.platform.describe(host)
        return self._cluster.refusal(f"{name} cannot go to pstate {pstate}: {reason}")
