"""The parts of Batsim 4's messages that describe a run's inputs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeAlias

import msgspec

from carbonplug.cluster.cluster import Cluster
from carbonplug.formats.workloads import job_description
from carbonplug.model.modes import PowerState
from carbonplug.model.platform import Host
from carbonplug.model.profiles import Logged, Measured, Profile
from carbonplug.model.workload import Job, Workload

Message: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class ProtocolOptions:
    """Batsim's flags of the same names, for schedulers that speak its protocol."""

    enable_dynamic_jobs: bool = False
    """The run then lasts until the scheduler says that registration has finished."""
    acknowledge_dynamic_jobs: bool = False
    """Without `enable_dynamic_jobs`, jobs that a scheduler registers are always acknowledged."""
    forward_profiles_on_submission: bool = False
    forward_unknown_events: bool = False
    enable_compute_sharing: bool = False
    disable_storage_sharing: bool = False
    enable_profile_reuse: bool = False
    """Profiles can always be reused here."""
    sched_cfg: str = ""

    @property
    def acknowledges(self) -> bool:
        return self.acknowledge_dynamic_jobs or not self.enable_dynamic_jobs

    def arguments(self) -> list[str]:
        """As Batsim's command line takes them."""
        flags = [f"--{name.replace('_', '-')}" for name, value in asdict(self).items() if value is True]
        return [*flags, f"--sched-cfg={self.sched_cfg}"] if self.sched_cfg else flags


def simulation_begins(cluster: Cluster, workloads: Sequence[Workload], options: ProtocolOptions) -> Message:
    platform = cluster.platform
    asleep = {mode.type for mode in cluster.modes.known if mode.state is PowerState.SLEEPING}

    def resource(number: int, host: Host) -> Message:
        return {
            "id": number,
            "name": host.name,
            "state": "sleeping" if host.type in asleep else "idle",
            "properties": {"role": "", **host.type.properties},
            "zone_properties": dict(host.type.zone_properties),
        }

    return {
        "nb_resources": len(platform) + len(platform.storage),
        "nb_compute_resources": len(platform),
        "nb_storage_resources": len(platform.storage),
        "allow_compute_sharing": options.enable_compute_sharing,
        "allow_storage_sharing": not options.disable_storage_sharing,
        "config": {
            "redis-enabled": False,
            "redis-hostname": "127.0.0.1",
            "redis-port": 6379,
            "redis-prefix": "default",
            "profiles-forwarded-on-submission": options.forward_profiles_on_submission,
            "dynamic-jobs-enabled": options.enable_dynamic_jobs,
            "dynamic-jobs-acknowledged": options.acknowledges,
            "profile-reuse-enabled": options.enable_profile_reuse,
            "sched-config": options.sched_cfg,
            "forward-unknown-events": options.forward_unknown_events,
            "carbonplug": _beyond_batsim(cluster),
        },
        "compute_resources": [resource(number, platform[number]) for number in range(len(platform))],
        "storage_resources": [resource(*numbered) for numbered in enumerate(platform.storage, len(platform))],
        "workloads": {each.name: each.sources[0].path if each.sources else each.name for each in workloads},
        # A copy, because schedulers in our own process change what they are sent.
        "profiles": {each.name: msgspec.to_builtins(each.descriptions) for each in workloads},
    }


def _beyond_batsim(cluster: Cluster) -> Message:
    """What Batsim does not tell of its hosts."""
    platform = cluster.platform
    kinds = [
        {
            "resources": str(hosts),
            "speeds": list(kind.speeds),
            "cores": kind.cores,
            "pstate": kind.pstate,
            "zones": list(kind.zones),
        }
        for kind, hosts in platform.members.items()
    ]
    folder = Path(platform.source.path).resolve().parent if platform.source else Path.cwd()
    return {"hosts": kinds, "platform_folder": str(folder)}


def job_submitted(cluster: Cluster, job: Job, profile: Profile) -> Message:
    """Such schedulers hand out whole hosts, and must not learn the true run time of a job from a log."""
    description = job_description(job, profile.name)
    data: Message = {"job_id": job.name, "job": description}
    if job.request.cores is not None:
        description["res"] = cluster.pool.demands[job.request].hosts
    if isinstance(profile, Logged | Measured):
        description.update(walltime=job.estimate, profile=f"requested-{job.estimate:.0f}s")
        flops = round(job.estimate) * cluster.platform.fastest_speed
        data["profile"] = {"type": "parallel_homogeneous", "cpu": flops, "com": 0}
    return data
