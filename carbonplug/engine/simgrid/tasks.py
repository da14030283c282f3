"""Turns a job's step into a parallel task, with the matrices that Batsim would give it."""

from collections.abc import Mapping

from carbonplug.cluster.cluster import Cluster
from carbonplug.engine.pacing import executor_flops, executor_hosts
from carbonplug.engine.simgrid.wire import Start
from carbonplug.errors import InputError
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import FileSystemIO, Homogeneous, Logged, Parallel, Profile, Staging
from carbonplug.model.workload import Job

MAX_COMMUNICATING_EXECUTORS = 8192
"""SimGrid holds a matrix of every pair."""


def parallel_task(step: Profile, job: Job, cluster: Cluster, storage: Mapping[str, int]) -> Start:
    """`storage` gives the host for each label of storage, if the scheduler chose any."""
    assert job.placement is not None
    platform = cluster.platform
    if isinstance(step, Staging):
        ends = [_storage_host(label, job, platform, storage) for label in (step.source, step.target)]
        return Start(job.index, ends, [0.0, 0.0], [(0, 1, step.bytes)])
    if isinstance(step, Logged):
        hosts = list(job.placement.hosts)
        return Start(job.index, hosts, [step.seconds * platform.fastest_speed] * len(hosts))

    hosts = executor_hosts(job, cluster.modes.current)
    size = len(hosts)
    if step.communicates and size > MAX_COMMUNICATING_EXECUTORS:
        raise InputError(
            f"job {job.name} has {size:,} executors that communicate. "
            f'Keep to {MAX_COMMUNICATING_EXECUTORS:,}, the limit, or set its "com" to 0.'
        )
    if isinstance(step, FileSystemIO):
        transfers = [(executor, size, step.bytes_to_write) for executor in range(size)]
        transfers += [(size, executor, step.bytes_to_read) for executor in range(size)]
        hosts.append(_storage_host(step.storage, job, platform, storage, or_only=True))
        return Start(job.index, hosts, [0.0] * len(hosts), transfers)
    assert isinstance(step, Homogeneous | Parallel)
    flops = list(executor_flops(step, size))
    if isinstance(step, Homogeneous):
        return Start(job.index, hosts, flops, all_to_all=step.bytes / size if step.total else step.bytes)
    transfers = [(*divmod(cell, size), amount) for cell, amount in enumerate(step.bytes) if amount]
    return Start(job.index, hosts, flops, transfers)


def _storage_host(
    label: str, job: Job, platform: Platform, chosen: Mapping[str, int], or_only: bool = False
) -> int:
    named = {host.name: number for number, host in enumerate(platform.storage, len(platform))}
    if label in chosen or label in named:
        return chosen[label] if label in chosen else named[label]
    if or_only and len(named) == 1 and not chosen:
        return len(platform)
    mend = (
        f"Name one of {', '.join(named)} in its profile, or have the scheduler give a storage_mapping"
        if named
        else 'Give a host <prop id="role" value="storage"/>'
    )
    raise InputError(f'job {job.name} uses the storage "{label}", which is no storage host. {mend}.')
