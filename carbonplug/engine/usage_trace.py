"""Replays Batsim's `usage_trace` profile, whose ranks go through their phases independently."""

import math
from collections.abc import Generator
from dataclasses import dataclass

from carbonplug.engine.pacing import Pace, executor_hosts, stakes, uses_at
from carbonplug.model.hostset import HostMap
from carbonplug.model.modes import Mode
from carbonplug.model.profiles import UsageTrace
from carbonplug.model.workload import Job, Placement


@dataclass
class _Rank:
    host: int
    phases: list[tuple[float, float]]
    """Those still to come, last first."""
    cores: int = 0
    flops_left: float = 0.0
    speed: float = 0.0

    def has_work(self, host_cores: int) -> bool:
        while self.flops_left <= 0 and self.phases:
            usage, self.flops_left = self.phases.pop()
            self.cores = max(1, math.floor(usage * host_cores + 0.5))
        return self.flops_left > 0


def replay(
    profile: UsageTrace, job: Job, placement: Placement, modes: HostMap[Mode]
) -> Generator[Pace, float, None]:
    """Yields the pace until a rank's phase ends, and is told how long it really lasted."""
    hosts = executor_hosts(job, placement, modes)
    ranks = [_Rank(hosts[rank % len(hosts)], list(phases[::-1])) for rank, phases in enumerate(profile.ranks)]
    while ranks := [rank for rank in ranks if rank.has_work(modes[rank.host].type.cores)]:
        rates = _share_cores(ranks, modes)
        seconds = min(rank.flops_left / rank.speed for rank in ranks)
        elapsed = yield seconds, uses_at(rates, stakes(placement, modes))
        for rank in ranks:
            done = rank.flops_left / rank.speed <= elapsed * (1 + 1e-12)
            rank.flops_left = 0.0 if done else rank.flops_left - rank.speed * elapsed


def _share_cores(ranks: list[_Rank], modes: HostMap[Mode]) -> dict[int, float]:
    """Set each rank's speed, and return each host's flop/s. Ranks that want more than a host has share it."""
    by_host: dict[int, list[_Rank]] = {}
    for rank in sorted(ranks, key=lambda rank: rank.cores):
        by_host.setdefault(rank.host, []).append(rank)
    rates = {}
    for host, guests in by_host.items():
        mode = modes[host]
        free = float(mode.type.cores)
        for served, rank in enumerate(guests):
            cores = min(rank.cores, free / (len(guests) - served))
            rank.speed = mode.speed * cores / rank.cores
            free -= cores
        rates[host] = (mode.type.cores - free) * mode.speed
    return rates
