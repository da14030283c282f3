"""Switches idle hosts off."""

import math
from typing import NamedTuple

from carbonplug.cluster.policy import Layer, Policy, notes_of
from carbonplug.errors import InputError
from carbonplug.model.hostset import HostMap, HostSet
from carbonplug.model.modes import OFF, Mode, PowerState
from carbonplug.model.units import MINUTE, Seconds
from carbonplug.model.workload import ExternalEvent, Job


class _Nap(NamedTuple):
    pstate: int
    break_even_seconds: float
    """The shortest idle time over which switching off and booting again saves energy."""
    idle_seconds: float
    """After which a host is switched off."""


class Shutdown(Layer):
    """Switches a host off once it has been idle for `idle_timeout`, and for long enough to pay for a boot.

    Hosts that the inner policy expects to use before a sleep would pay off stay on. Placing a job on a host
    that is off boots it.
    """

    def __init__(self, inner: Policy, idle_timeout: Seconds = 5 * MINUTE) -> None:
        super().__init__(inner)
        self.idle_timeout = idle_timeout

    def begin(self) -> None:
        cluster = self.cluster
        if not any(kind.sleep_states or kind.wattage_off is not None for kind in cluster.platform.types):
            raise InputError(
                f"{cluster.platform.types[0].origin}: +shutdown needs hosts that can switch off. Give them "
                'sleep_pstates or wattage_off; "carbonplug platform" writes an example.'
            )
        self._naps: dict[Mode, _Nap] = {}
        self._due: HostMap[float] = HostMap([(0, math.inf)], len(cluster.platform))
        self._expired: list[tuple[float, HostSet]] = []
        self._freed = [cluster.modes.everything]
        """Hosts that may have become idle at this instant."""

    def finished(self, job: Job) -> None:
        self.inner.finished(job)
        placement = job.placement
        if placement and (
            placement.whole.size
            or len(placement.parts) > 1
            or placement.parts[0][0] not in self.cluster.pool.shared
        ):
            self._freed.append(placement.hosts)

    def switched(self, hosts: HostSet, pstate: int) -> None:
        self.inner.switched(hosts, pstate)
        self._freed.append(hosts)

    def happened(self, event: ExternalEvent) -> None:
        self.inner.happened(event)
        if event.hosts is not None:
            self._freed.append(event.hosts)

    def decide(self) -> None:
        self.inner.decide()
        if self._freed:
            idle = self.cluster.pool.idle
            for hosts in self._freed:
                if idle.size and idle.meets(hosts):
                    self._watch(hosts)
            self._freed.clear()
        if self._expired:
            self._switch_off()

    def notes(self) -> list[str]:
        instant = any(nap.pstate == OFF and nap.break_even_seconds < math.inf for nap in self._naps.values())
        note = "Hosts without sleep_pstates switch off to wattage_off, and boot, in no time and at no cost."
        return notes_of(self.inner) + [note] * instant

    def _watch(self, hosts: HostSet) -> None:
        """Start the idle clock of hosts. For those that are not idle, it will start again when they are."""
        cluster = self.cluster
        for mode, members in cluster.modes.current.split(hosts):
            self._remind(members, cluster.now + (self._naps.get(mode) or self._nap(mode)).idle_seconds)

    def _remind(self, hosts: HostSet, due: float) -> None:
        if due < math.inf:
            self._due.assign(hosts, due)
            self.cluster.agenda.at(due, self._expired.append, (due, hosts))

    def _switch_off(self) -> None:
        cluster, expired = self.cluster, HostSet([], 0)
        for due, hosts in self._expired:
            for latest, members in self._due.split(hosts & cluster.pool.idle):
                if latest == due:  # else a job has run there since
                    expired = expired | members if expired.size else members
        self._expired.clear()
        for mode, hosts in cluster.modes.current.split(expired):
            pstate, break_even, _ = self._naps.get(mode) or self._nap(mode)
            if break_even and (wanted := self.inner.hosts_wanted(cluster.now + break_even)):
                kept = hosts.first(wanted - (cluster.pool.idle.size - hosts.size))
                if kept.size:
                    self._remind(kept, cluster.now + break_even)
                    hosts = hosts - kept
            if hosts.size and break_even < math.inf:
                cluster.switchboard.send(hosts, ((mode, hosts),), pstate)

    def _nap(self, mode: Mode) -> _Nap:
        pstates = [state.pstate for state in mode.type.sleep_states]
        if not pstates and mode.type.wattage_off is not None:
            pstates = [OFF]
        naps = [self._weigh(mode, pstate) for pstate in pstates if mode.state is PowerState.ON]
        return self._naps.setdefault(mode, min(naps)[1] if naps else _Nap(OFF, math.inf, math.inf))

    def _weigh(self, awake: Mode, pstate: int) -> tuple[float, _Nap]:
        """The draw in a sleep state, by which the deepest is chosen, and when it pays off."""
        route = self.cluster.switchboard.route
        down, asleep, _ = route(awake, pstate)
        up = route(asleep, awake.type.working_pstate).passage
        saved_watts = awake.rest_watts - asleep.rest_watts
        if saved_watts <= 0:
            return asleep.rest_watts, _Nap(pstate, math.inf, math.inf)
        extra_joules = sum(way.switch_seconds * (way.rest_watts - asleep.rest_watts) for way in (down, up))
        seconds = max(extra_joules / saved_watts, down.switch_seconds + up.switch_seconds)
        return asleep.rest_watts, _Nap(pstate, seconds, max(self.idle_timeout, seconds))
