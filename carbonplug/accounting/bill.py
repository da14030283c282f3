"""The energy and carbon of a span of a run: by host, by job and over time."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from carbonplug.accounting.arrays import HostSets, sum_by
from carbonplug.accounting.draws import Cost, Draws, PowerCurve, power_curves
from carbonplug.accounting.footprint import Usage, footprint_columns
from carbonplug.accounting.stints import Stints, Tariff
from carbonplug.model.intensity import Grids
from carbonplug.model.modes import Mode, PowerState
from carbonplug.model.platform import Footprint, Platform
from carbonplug.model.units import Floats, Ints


class Rests(NamedTuple):
    """In each row, `hosts` were in mode `before` until `time`, and then in `after` (-1 if none follows)."""

    time: Floats
    before: Ints
    after: Ints
    hosts: HostSets


class Bill:
    """Prices what the ledger recorded between `start` and `end`."""

    def __init__(
        self, stints: Stints, rests: Rests, modes: Sequence[Mode], grids: Grids, start: float, end: float
    ) -> None:
        self.start, self.end = start, end
        self._modes, self._series, self._hosts = modes, grids.series, len(grids.index)
        self._rests = rests._replace(time=rests.time.clip(start, end))
        stints = stints._replace(start=stints.start.clip(start, end), end=stints.end.clip(start, end))
        stints = stints.where(stints.end > stints.start)

        host_seconds, cores = stints.host_seconds, np.array([mode.type.cores for mode in modes])
        self.held_core_seconds = float((cores[stints.mode] * host_seconds).sum())

        tariff = Tariff(modes, grids.series)
        shared = stints.share < 1
        self._charges = [tariff.alone(stints.where(~shared))]
        if shared.any():
            self._charges.append(tariff.shared(stints.where(shared)))
        self._has_footprint = any(mode.type.footprint != Footprint() for mode in modes)
        parts = (~shared, shared) if self._has_footprint else ()
        self._holdings = [(stints.mode[part], host_seconds[part]) for part in parts]
        since, grid = np.full(len(rests.time), start), tariff.grid[rests.before]
        resting = Draws(since, self._rests.time, self._undone(tariff.rest_watts), grid, rests.hosts)
        self._draws = [resting, *(charges.extra for charges in self._charges)]

    def _undone(self, by_mode: Floats) -> Floats:
        """Modes are known backwards from the last: each change is undone for all the time before it."""
        padded: Floats = np.append(by_mode, 0.0)
        return padded[self._rests.before] - padded[self._rests.after]

    @cached_property
    def by_host(self) -> Cost:
        total = Cost(np.zeros(self._hosts), np.zeros(self._hosts))
        for draws in self._draws:
            for column, values in zip(total, draws.cost(self._series), strict=True):
                column += draws.hosts.total(values, self._hosts)
        return total

    def by_job(self, jobs: int) -> tuple[Cost, Floats]:
        """What is attributed to each job, and Batsim's `consumed_energy`."""
        totals = np.zeros((3, jobs))
        for charges in self._charges:
            for row, values in zip(totals, (*charges.attributed, charges.consumed_joules), strict=True):
                row += sum_by(charges.job, values, jobs)
        return Cost(totals[0], totals[1]), totals[2]

    def footprint_by_host(self, platform: Platform) -> dict[str, Floats]:
        """Overhead, embodied carbon and water, as far as the platform gives them."""
        if not self._has_footprint:
            return {}
        usage = Usage(platform.type_index, *self.by_host, np.full(self._hosts, self.end - self.start))
        return dict(footprint_columns([host_type.footprint for host_type in platform.types], usage))

    def footprint_by_job(self, jobs: int) -> dict[str, Floats]:
        """The same figures for the energy attributed to each job, and for the cores that it held."""
        footprints = [mode.type.footprint for mode in self._modes]
        totals: dict[str, Floats] = {}
        for charges, (mode, host_seconds) in zip(self._charges, self._holdings, strict=False):
            for name, rows in footprint_columns(footprints, Usage(mode, *charges.attributed, host_seconds)):
                totals[name] = totals.get(name, 0) + sum_by(charges.job, rows, jobs)
        return totals

    @cached_property
    def curves(self) -> list[PowerCurve]:
        return power_curves(self._draws, self._series)

    def cost_until(self, times: Floats) -> Cost:
        """The cost of the whole platform from `start` to each of `times`."""
        total = Cost(np.zeros(len(times)), np.zeros(len(times)))
        for curve in self.curves:
            for column, values in zip(total, curve.cost_until(times), strict=True):
                column += values
        return total

    def seconds_in(self, state: PowerState) -> Floats:
        """For each host, its time in a power state."""
        inside = np.array([float(mode.state is state) for mode in self._modes])
        return self._rests.hosts.total(self._undone(inside) * (self._rests.time - self.start), self._hosts)

    def seconds_computing(self) -> Floats:
        """For each host, its time with at least one job."""
        busy = (charges.extra for charges in self._charges)
        return np.asarray(sum(draws.hosts.total(draws.end - draws.start, self._hosts) for draws in busy))

    def last_computing(self) -> Floats:
        """For each host, when it last had a job, or 0."""
        busy = (charges.extra for charges in self._charges)
        return np.asarray(np.max([draws.hosts.greatest(draws.end, self._hosts) for draws in busy], axis=0))
