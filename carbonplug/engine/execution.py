"""Where a scheduler that speaks Batsim's protocol wants a job to run."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from carbonplug.cluster.allocation import start_on_storage, start_sharing
from carbonplug.engine.exactness import simple_steps
from carbonplug.engine.messages import Message
from carbonplug.engine.simulation import Simulation
from carbonplug.model.hostset import HostSet
from carbonplug.model.profiles import Composed, Delay, Homogeneous, Profile, Staging
from carbonplug.model.workload import Job


class Execution(NamedTuple):
    hosts: HostSet
    """Storage hosts are numbered after the compute hosts."""
    mapping: Sequence[int] = ()
    storage: Mapping[str, int] = {}

    @classmethod
    def parse(cls, data: Message) -> "Execution":
        """From the data of an EXECUTE_JOB."""
        hosts = HostSet.parse(data["alloc"])
        if "mapping" not in data and "storage_mapping" not in data:
            return cls(hosts)
        positions = {int(executor): int(position) for executor, position in data.get("mapping", {}).items()}
        storage = {label: int(host) for label, host in data.get("storage_mapping", {}).items()}
        return cls(hosts, [positions[executor] for executor in range(len(positions))], storage)

    def start(self, job: Job, simulation: Simulation, sharing: bool) -> HostSet:
        """Returns the storage hosts among those that the job was given."""
        cluster, hosts, held = simulation.cluster, self.hosts, HostSet([], 0)
        profile = simulation.profiles[job.index]
        if cluster.platform.storage or self.storage:
            first = len(cluster.platform)
            storage = HostSet.span(first, first + len(cluster.platform.storage))
            for label, host in self.storage.items():
                if host not in storage:
                    raise ValueError(f'it maps "{label}" to host {host}, which is no storage host')
            simulation.executor.storage[job] = self.storage
            held = hosts & storage
        if held.size:
            if not all(isinstance(step, Staging | Delay) for step in simple_steps(profile)):
                raise ValueError(f"storage hosts ({held}) can only be given to data_staging and delay jobs")
            hosts -= held
        any_size = bool(held.size) or divides_its_work(profile)
        if held.size and not hosts.size:
            start_on_storage(cluster, job)
        elif sharing:
            start_sharing(cluster, job, hosts, self.mapping, any_size)
        else:
            cluster.start(job, hosts, self.mapping, any_size)
        return held


def divides_its_work(profile: Profile) -> bool:
    """Batsim lets such a job run on any number of hosts."""
    if isinstance(profile, Composed):
        return all(map(divides_its_work, profile.steps))
    return isinstance(profile, Homogeneous) and profile.total
