"""Replays Batsim's `usage_trace` profile, whose ranks go through their phases independently."""

import math
from dataclasses import dataclass

from carbonplug.engine.pacing import Pace, executor_hosts, stakes, uses_at, with_gpus
from carbonplug.model.hostset import HostMap
from carbonplug.model.modes import Mode
from carbonplug.model.profiles import UsageTrace
from carbonplug.model.workload import Job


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


class Replay:
    def __init__(self, profile: UsageTrace, job: Job, modes: HostMap[Mode]) -> None:
        self._job, self._modes = job, modes
        hosts = executor_hosts(job, modes)
        self._ranks = [
            _Rank(hosts[rank % len(hosts)], list(phases[::-1])) for rank, phases in enumerate(profile.ranks)
        ]
        self._drop_finished()

    def pace(self) -> Pace:
        """The time until a rank's phase ends, and the load meanwhile."""
        rates = _share_cores(self._ranks, self._modes)
        seconds = min((rank.flops_left / rank.speed for rank in self._ranks), default=0.0)
        return seconds, with_gpus(uses_at(rates, stakes(self._job, self._modes)), self._job)

    def advance(self, seconds: float) -> bool:
        """Work for a time at the latest pace. Returns whether any work is left."""
        for rank in self._ranks:
            done = rank.flops_left / rank.speed <= seconds * (1 + 1e-12)
            rank.flops_left = 0.0 if done else rank.flops_left - rank.speed * seconds
        self._drop_finished()
        return bool(self._ranks)

    def _drop_finished(self) -> None:
        self._ranks = [rank for rank in self._ranks if rank.has_work(self._modes[rank.host].type.cores)]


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
