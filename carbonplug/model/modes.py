"""The mode of a host: all that decides its speed, its draw and its carbon at one moment."""

from enum import IntEnum

from msgspec import Struct

from carbonplug.model.hostset import HostMap, HostSet
from carbonplug.model.intensity import Grids
from carbonplug.model.platform import HostType, Platform, run_starts
from carbonplug.model.power import Load

OFF = -3
"""The pstate of a host that is off and draws `wattage_off`. Batsim uses -1 and -2 for the switches."""


class PowerState(IntEnum):
    ON = 0
    SLEEPING = 1
    SWITCHING_ON = 2
    SWITCHING_OFF = 3


class Mode(Struct, frozen=True, eq=False):
    index: int
    type: HostType
    grid: int
    pstate: int
    state: PowerState
    speed: float
    rest_watts: float
    """The draw with no job."""
    least_watts: float
    """Batsim's `wattmin`: the `epsilon` of the pstate."""

    @property
    def switch_seconds(self) -> float:
        """A switch lasts as long as one flop takes. At speed 0 it is taken to be instant."""
        return 1 / self.speed if self.speed else 0.0


class Modes:
    """The current mode of every host, and all the modes met so far."""

    def __init__(self, platform: Platform, grids: Grids) -> None:
        self.known: list[Mode] = []
        self._cache: dict[tuple[HostType, int, int, PowerState], Mode] = {}
        self.everything = HostSet.span(0, len(platform))
        runs = []
        for host in run_starts(platform.type_index * len(grids.series) + grids.index):
            host_type = platform[host].type
            state = PowerState.ON if host_type.pstate in host_type.computing_pstates else PowerState.SLEEPING
            runs.append((host, self._get(host_type, int(grids.index[host]), host_type.pstate, state)))
        self.current = HostMap(runs, len(platform))

    def variant(self, mode: Mode, pstate: int, state: PowerState) -> Mode:
        """The mode of the same host in another pstate."""
        return self._get(mode.type, mode.grid, pstate, state)

    def _get(self, host_type: HostType, grid: int, pstate: int, state: PowerState) -> Mode:
        key = (host_type, grid, pstate, state)
        if key not in self._cache:
            self._cache[key] = Mode(len(self.known), *key, *_speed_and_watts(host_type, pstate, state))
            self.known.append(self._cache[key])
        return self._cache[key]


def _speed_and_watts(host_type: HostType, pstate: int, state: PowerState) -> tuple[float, float, float]:
    if pstate == OFF:
        watts = host_type.wattage_off or 0.0
        return 0.0, watts, watts
    speed = host_type.speeds[pstate]
    if speed == 0:
        load = 1.0  # SimGrid's rule
    elif state in (PowerState.SWITCHING_ON, PowerState.SWITCHING_OFF):
        load = 1 / host_type.cores  # the switch's one flop
    else:
        load = 0.0
    watts = float(host_type.power(pstate).watts(Load.of(load))[0])
    return speed, watts, host_type.wattages[pstate].epsilon if host_type.wattages else watts
