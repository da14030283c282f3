"""How long a job's work takes on its hosts as they are now, and how it loads them.

A parallel job moves at the pace of its slowest executor, so faster hosts are only partly loaded. One executor
uses at most one core.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

from carbonplug.accounting.ledger import Use
from carbonplug.model.hostset import HostMap, HostSet
from carbonplug.model.modes import Mode
from carbonplug.model.profiles import Delay, Homogeneous, Logged, Parallel, Profile
from carbonplug.model.workload import Job

Pace: TypeAlias = tuple[float, list[Use]]
"""Seconds, and the load meanwhile."""
Stake: TypeAlias = tuple[HostSet, Mode, float]
"""Hosts, their mode, and the share of each one's cores that a job holds."""


def stakes(job: Job, modes: HostMap[Mode]) -> list[Stake]:
    assert job.placement is not None
    whole = job.placement.whole
    held = [(hosts, mode, 1.0) for mode, hosts in modes.split(whole)] if whole.size else []
    for host, resources in job.placement.parts:
        mode = modes[host]
        held.append((HostSet([host, host + 1], 1), mode, resources.cores / mode.type.cores))
    return held


def pace(profile: Profile, job: Job, modes: HostMap[Mode], logged_speed: float) -> Pace:
    """The pace of all of a profile that has a single phase."""
    placement, request = job.placement, job.request
    assert placement is not None
    if type(profile) is Homogeneous and not placement.mapping and request.cores is None and not request.gpus:
        flops = profile.flops / placement.hosts.size if profile.total else profile.flops
        groups = modes.split(placement.hosts)
        if len(groups) > 1 or not flops:
            return _even_pace(flops, groups)
        mode = groups[0][0]
        return flops / mode.speed, [(placement.hosts, mode, 1 / mode.type.cores, 0.0, 1.0)]
    held = stakes(job, modes)
    if type(profile) is Logged:
        return _logged_pace(profile, job, held, logged_speed)
    if type(profile) is Delay:
        return profile.seconds, [(hosts, mode, 0.0, 0.0, share) for hosts, mode, share in held]
    assert isinstance(profile, Homogeneous | Parallel)
    hosts = executor_hosts(job, modes)
    seconds, uses = _uneven_pace(executor_flops(profile, len(hosts)), hosts, held, modes)
    return seconds, with_gpus(uses, job)


def executor_hosts(job: Job, modes: HostMap[Mode]) -> list[int]:
    """The host of each executor. A job that asks for cores has one executor on each."""
    placement = job.placement
    assert placement is not None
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


def _even_pace(flops: float, groups: list[tuple[Mode, HostSet]]) -> Pace:
    """One executor on each host, all with the same work."""
    slowest = min(mode.speed for mode, _ in groups)
    rate = slowest if flops else 0.0
    return flops / slowest, [
        (hosts, mode, rate / mode.speed / mode.type.cores, 0.0, 1.0) for mode, hosts in groups
    ]


def _logged_pace(profile: Logged, job: Job, held: list[Stake], logged_speed: float) -> Pace:
    """The job's busy cores are spread evenly over those that it holds."""
    request, slowest, cores = job.request, math.inf, 0.0
    for hosts, mode, share in held:
        slowest = mode.speed if mode.speed < slowest else slowest
        cores += hosts.size * mode.type.cores * share
    busy = profile.busy_cores
    if busy is None:
        busy = cores if request.cores is None else request.count * request.cores
    rate = slowest * (busy / cores) if busy < cores else slowest
    uses = [(hosts, mode, share * rate / mode.speed, 0.0, share) for hosts, mode, share in held]
    return profile.seconds * (logged_speed / slowest), with_gpus(uses, job, profile.busy_gpus)


def with_gpus(uses: list[Use], job: Job, busy_gpus: float | None = None) -> list[Use]:
    """The job's busy GPUs, by default all that it asked for, spread evenly over its units."""
    if busy_gpus is None:
        busy_gpus = job.request.count * job.request.gpus
    if not busy_gpus:
        return uses
    whole_hosts = job.request.cores is None
    parts = [
        (mode.type.gpus > 0) * (1 if whole_hosts else share * mode.type.cores) for _, mode, *_, share in uses
    ]
    total = sum(part * use[0].size for part, use in zip(parts, uses, strict=True))
    return [
        (hosts, mode, cpu, min(1.0, busy_gpus * part / total / mode.type.gpus) if part else 0.0, share)
        for part, (hosts, mode, cpu, _, share) in zip(parts, uses, strict=True)
    ]


def _uneven_pace(flops: Sequence[float], hosts: list[int], held: list[Stake], modes: HostMap[Mode]) -> Pace:
    seconds = 0.0
    work: dict[int, float] = {}
    for host, amount in zip(hosts, flops, strict=False):
        mode = modes[host]
        work[host] = work.get(host, 0.0) + amount
        seconds = max(seconds, amount / mode.speed, work[host] / (mode.speed * mode.type.cores))
    return seconds, uses_at({host: amount / seconds for host, amount in work.items() if amount}, held)
