"""Checks the hosts that a scheduler chose for a job."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from carbonplug.model.hostset import HostSet
from carbonplug.model.platform import Resources
from carbonplug.model.workload import Job, Placement

if TYPE_CHECKING:
    from carbonplug.cluster.cluster import Cluster


def objection(
    cluster: Cluster, job: Job, hosts: HostSet, mapping: Sequence[int], any_size: bool
) -> str | None:
    """Why the job cannot have these hosts to itself now, if it cannot."""
    if not cluster.pool.idle.covers(hosts):
        return _why_not_idle(cluster, (hosts - cluster.pool.idle).bounds[0])
    return _misfit(cluster, job, hosts, mapping, any_size)


def start_sharing(cluster: Cluster, job: Job, hosts: HostSet, mapping: Sequence[int], any_size: bool) -> None:
    """Start a job as Batsim does with compute sharing: on whole hosts, whatever else runs there."""
    pool = cluster.pool
    barred = (hosts - cluster.modes.everything) | (hosts & pool.unavailable) | (hosts & pool.down)
    _check_start(
        cluster,
        job,
        _why_not_idle(cluster, barred.bounds[0])
        if barred.size
        else _misfit(cluster, job, hosts, mapping, any_size),
    )
    overbooked = tuple((host, Resources(cluster.platform[host].type.cores, 0, 0, 0)) for host in hosts)
    cluster.launch(job, Placement(hosts, HostSet.of(), overbooked, tuple(mapping)))


def start_on_storage(cluster: Cluster, job: Job) -> None:
    """Start a job that only moves data between storage hosts, and holds no compute host."""
    _check_start(cluster, job, None)
    cluster.launch(job, Placement(HostSet.of(), HostSet.of()))


def _check_start(cluster: Cluster, job: Job, reason: str | None) -> None:
    if job not in cluster.waiting:
        reason = f"it is not waiting, but {job.state}"
    if reason:
        raise cluster.refusal(f"job {job.name} cannot start: {reason}")


def _misfit(cluster: Cluster, job: Job, hosts: HostSet, mapping: Sequence[int], any_size: bool) -> str | None:
    demand = cluster.pool.demands[job.request]
    if not hosts.size:
        return "it was given no hosts"
    if not demand.plain and not demand.eligible.covers(hosts):
        unfit = (hosts - demand.eligible).bounds[0]
        return (
            f"{cluster.platform.describe(unfit)} is too small for it, or in another partition. A scheduler "
            "that only counts hosts, as pybatsim's do, needs a platform on which any host suits every job"
        )
    if not all(0 <= position < hosts.size for position in mapping):
        return f"its mapping must give positions from 0 to {hosts.size - 1} in hosts {hosts}"
    if any_size:
        return None
    if not demand.whole_hosts:
        enough = demand.units_on(hosts) >= demand.count
        return None if enough else f"it asked for {demand.weight} cores, more than hosts {hosts} can give it"
    if mapping and len(mapping) != demand.count:
        return f"it has {demand.count} executors, but its mapping places {len(mapping)}"
    if not mapping and hosts.size != demand.count:
        return (
            f"it asked for {demand.count} hosts but was given {hosts.size} ({hosts}). "
            "Give it as many, or a mapping of its executors"
        )
    return None


def _why_not_idle(cluster: Cluster, host: int) -> str:
    if not 0 <= host < len(cluster.platform):
        return f"host {host} is unknown: compute hosts are numbered 0 to {len(cluster.platform) - 1}"
    name = cluster.platform.describe(host)
    if host in cluster.pool.unavailable:
        return f"{name} is unavailable"
    if host in cluster.pool.down:
        state = cluster.modes.current[host].state.name.lower().replace("_", " ")
        return f"{name} is {state.replace('sleeping', 'asleep')}. Boot it, and wait until it is on"
    others = [job.name for job in cluster.running if job.placement and host in job.placement.hosts]
    return (
        f"{name} is busy with job {others[0]}"
        if others
        else f"{name} is kept for a job that waits for a boot"
    )
