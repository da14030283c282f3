"""How long a job's work takes on its hosts as they are now, and how it loads them.

A parallel job moves at the pace of its slowest executor, so faster hosts are only partly loaded. One executor
uses at most one core.
"""

from collections.abc import Sequence
from typing import TypeAlias

from carbonplug.accounting.ledger import Use
from carbonplug.model.hostset import HostMap, HostSet
from carbonplug.model.modes import Mode
from carbonplug.model.profiles import Delay, Homogeneous, Logged, Parallel, Profile
from carbonplug.model.workload import Job, Placement

Pace: TypeAlias = tuple[float, list[Use]]
"""Seconds, and the load meanwhile."""
Stake: TypeAlias = tuple[HostSet, Mode, float]
"""Hosts, their mode, and the share of each one's cores that a job holds."""


def stakes(placement: Placement, modes: HostMap[Mode]) -> list[Stake]:
    held = [(hosts, mode, 1.0) for mode, hosts in modes.split(placement.whole)]
    for host, resources in placement.parts:
        mode = modes[host]
        held.append((HostSet([host, host + 1], 1), mode, resources.cores / mode.type.cores))
    return held


def pace(profile: Profile, job: Job, placement: Placement, modes: HostMap[Mode], logged_speed: float) -> Pace:
    """The pace of all of a profile that has a single phase."""
    held = stakes(placement, modes)
    slowest = held[0][1].speed if len(held) == 1 else min([mode.speed for _, mode, _ in held])
    if isinstance(profile, Homogeneous) and not placement.mapping and job.request.cores is None:
        flops = profile.flops / placement.hosts.size if profile.total else profile.flops
        rate = slowest if flops else 0.0
        return flops / slowest, [
            (hosts, mode, rate / mode.speed / mode.type.cores, 0.0, 1.0) for hosts, mode, _ in held
        ]
    if isinstance(profile, Logged):
        rate = slowest * _busy_share(profile, job, held)
        uses = [(hosts, mode, share * rate / mode.speed, 0.0, share) for hosts, mode, share in held]
        return profile.seconds * (logged_speed / slowest), uses
    if not isinstance(profile, Homogeneous | Parallel):  # a delay, or a sequence with nothing in it
        seconds = profile.seconds if isinstance(profile, Delay) else 0.0
        return seconds, [(hosts, mode, 0.0, 0.0, share) for hosts, mode, share in held]
    hosts = executor_hosts(job, placement, modes)
    return _uneven_pace(executor_flops(profile, len(hosts)), hosts, held, modes)


def executor_hosts(job: Job, placement: Placement, modes: HostMap[Mode]) -> list[int]:
    """The host of each executor. A job that asks for cores has one executor on each."""
    hosts = list(placement.hosts)
    if placement.mapping:
        return [hosts[position] for position in placement.mapping]
    if job.request.cores is None:
        return hosts
    parts = dict(placement.parts)
    slots = [host for host in hosts for _ in range((parts.get(host) or modes[host].type).cores)]
    return slots[: job.request.count * job.request.cores]


def executor_flops(profile: Homogeneous | Parallel, executors: int) -> Sequence[float]:
    if isinstance(profile, Parallel):
        return profile.flops
    return [profile.flops / executors if profile.total else profile.flops] * executors


def uses_at(rates: dict[int, float], held: list[Stake]) -> list[Use]:
    """The load of a job that computes so many flop/s on each host."""
    uses: list[Use] = []
    for hosts, mode, share in held:
        by_rate: dict[float, list[int]] = {}
        for host in hosts:
            by_rate.setdefault(rates.get(host, 0.0), []).append(host)
        for rate, members in by_rate.items():
            uses.append((HostSet.of(members), mode, rate / (mode.speed * mode.type.cores), 0.0, share))
    return uses


def _busy_share(profile: Logged, job: Job, held: list[Stake]) -> float:
    """The share of the cores that it holds which a job from a log keeps busy."""
    busy = profile.busy_cores
    if busy is None:
        if job.request.cores is None:
            return 1.0
        busy = job.request.count * job.request.cores
    return min(1.0, busy / sum([hosts.size * mode.type.cores * share for hosts, mode, share in held]))


def _uneven_pace(flops: Sequence[float], hosts: list[int], held: list[Stake], modes: HostMap[Mode]) -> Pace:
    seconds = 0.0
    work: dict[int, float] = {}
    for host, amount in zip(hosts, flops, strict=False):
        mode = modes[host]
        work[host] = work.get(host, 0.0) + amount
        seconds = max(seconds, amount / mode.speed, work[host] / (mode.speed * mode.type.cores))
    return seconds, uses_at({host: amount / seconds for host, amount in work.items() if amount}, held)
