"""All that the figures need of a run, as arrays that can leave the process which made them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from carbonplug.accounting.arrays import HostSets, sum_by
from carbonplug.accounting.draws import Cost, PowerCurve
from carbonplug.model.intensity import Grids
from carbonplug.model.units import JOULES_PER_KWH, Floats
from carbonplug.model.workload import Workload
from carbonplug.results.outcome import Outcome
from carbonplug.results.traces import host_counts


class Started(NamedTuple):
    """The jobs that started. One that still runs at the end of the span finishes there."""

    ids: list[str]
    users: list[str]
    wait: Floats
    start: Floats
    finish: Floats
    cost: Cost
    hosts: HostSets

    @property
    def grams_per_kwh(self) -> Floats:
        """NaN for a job that used no energy."""
        joules, grams = self.cost
        return grams * JOULES_PER_KWH / np.where(joules > 0, joules, np.nan)


@dataclass(frozen=True)
class Timeline:
    grids: Grids
    curves: list[PowerCurve]
    state_times: Floats
    states: dict[str, Floats]
    """How many hosts are in each state from each of `state_times` on."""
    jobs: Started
    grams_by: dict[str, dict[str, float]]
    """For "user" and "project", the carbon of each one's jobs. Empty if the workload names none."""
    workload_files: list[str]
    shares_hosts: bool

    @classmethod
    def of(cls, outcome: Outcome, grids: Grids, workloads: Sequence[Workload]) -> Timeline:
        rows = np.flatnonzero(~np.isnan(outcome.start))
        jobs = [outcome.jobs[row] for row in rows.tolist()]
        cost = Cost(*(column[rows] for column in outcome.by_job[0]))
        started = Started(
            [job.id for job in jobs],
            [job.user for job in jobs],
            (outcome.start - outcome.submit)[rows],
            outcome.start[rows],
            np.fmin(outcome.finish[rows], outcome.end),
            cost,
            HostSets.of([job.placement.hosts for job in jobs if job.placement]),
        )
        platform = outcome.cluster.platform
        on = sum(
            hosts.size for kind, hosts in platform.members.items() if kind.pstate in kind.computing_pstates
        )
        at_first = {"idle": on, "sleeping": len(platform) - on}
        states: dict[str, Floats] = {
            state: np.append(float(at_first.get(state, 0)), counts)
            for state, counts in host_counts(outcome).items()
        }
        owners = {"user": started.users, "project": [job.project for job in jobs]}
        return cls(
            grids,
            outcome.bill.curves,
            np.append(0.0, outcome.marks.time),
            states,
            started,
            {kind: _totals(names, cost.grams) for kind, names in owners.items()},
            [each.sources[0].path if each.sources else "<Workload>" for each in workloads],
            any(job.placement and job.placement.parts for job in jobs),
        )

    @property
    def start(self) -> datetime | None:
        return self.grids.start

    def cost_until(self, times: Floats) -> Cost:
        return Cost(*np.sum([curve.cost_until(times) for curve in self.curves], axis=0))

    def mean_watts(self, edges: Floats) -> Floats:
        return np.diff(self.cost_until(edges).joules) / np.diff(edges)

    def mean_intensity(self, edges: Floats) -> Floats:
        """Over several grids, the mean of all hosts."""
        shares = np.bincount(self.grids.index, minlength=len(self.grids.series)) / len(self.grids.index)
        return np.asarray(shares @ np.array([each.mean(edges[:-1], edges[1:]) for each in self.grids.series]))

    def mean_hosts(self, state: str, edges: Floats) -> Floats:
        times = np.append(self.state_times, max(self.state_times[-1], edges[-1]) + 1)
        host_seconds = np.append(0.0, np.cumsum(self.states[state] * np.diff(times)))
        return np.asarray(np.diff(np.interp(edges, times, host_seconds)) / np.diff(edges))


def _totals(names: list[str], grams: Floats) -> dict[str, float]:
    if not any(names):
        return {}
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    sums = sum_by(np.fromiter(map(numbers.__getitem__, names), np.int64), grams)
    return dict(zip(numbers, sums.tolist(), strict=True))
