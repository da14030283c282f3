"""Turns the recorder's log into joules and grams, a stretch at a time."""

from collections.abc import Sequence

import numpy as np

from carbonplug.accounting.arrays import HostSets, groups, sum_by
from carbonplug.accounting.draws import Cost, Draws, power_curves
from carbonplug.model.intensity import Grids
from carbonplug.model.platform import HostType
from carbonplug.model.power import Load, PowerModel, Wattage
from carbonplug.model.units import Floats
from carbonplug.simgrid.recorder import Rows


class Meter:
    def __init__(self) -> None:
        self.time = 0.0
        self.by_host = Cost(np.zeros(0), np.zeros(0))
        self._watts: Floats = np.zeros(0)
        """Each host's draw as `time` was reached."""
        self._models: list[PowerModel] = []
        self._pstate_zero = np.zeros(0, np.int64)
        """For each host, where its pstates begin in `_models`, or -1. The model before them is for off."""
        self._places: dict[HostType | None, int] = {None: -1}

    def add_hosts(self, types: Sequence[HostType | None]) -> None:
        """None stands for a host that is left out."""
        for host_type in types:
            if host_type is not None and host_type not in self._places:
                off = host_type.wattage_off or 0.0
                self._places[host_type] = len(self._models) + 1
                self._models += Wattage(off, off, off), *map(host_type.power, range(len(host_type.speeds)))
        self._pstate_zero = np.append(self._pstate_zero, [self._places[each] for each in types])
        self._watts, *costs = (np.pad(each, (0, len(types))) for each in (self._watts, *self.by_host))
        self.by_host = Cost(*costs)

    def watts(self, changes: Rows) -> Floats:
        first = self._pstate_zero[changes["host"]]
        watts = np.zeros(len(changes))
        for model, rows in groups(np.where(first < 0, -1, first + changes["pstate"])):
            if model >= 0:
                cpu = changes["load"][rows]
                watts[rows] = self._models[model].watts(Load(cpu, np.zeros(len(cpu)), np.ceil(cpu)))
        return watts

    def advance(self, until: float, changes: Rows, grids: Grids, moments: Floats) -> Cost:
        """Price the time up to `until`. Returns the whole platform's running totals at each of `moments`."""
        count = len(self._watts)
        hosts = np.append(np.arange(count), changes["host"])
        order = np.argsort(hosts, kind="stable")
        hosts = hosts[order]
        start = np.append(np.full(count, self.time), changes["time"])[order]
        watts = np.append(self._watts, self.watts(changes))[order]
        latest = np.diff(hosts, append=count) > 0
        end = np.where(latest, until, np.roll(start, -1))
        draws = Draws(start, end, watts, grids.index[hosts], HostSets.singles(hosts))

        totals = Cost(*(np.full(len(moments), column.sum()) for column in self.by_host))
        for curve in power_curves([draws], grids.series) if len(moments) else ():
            for column, values in zip(totals, curve.cost_until(moments), strict=True):
                column += values
        for column, values in zip(self.by_host, draws.cost(grids.series), strict=True):
            column += sum_by(hosts, values, count)
        self.time, self._watts = until, watts[latest]
        return totals
