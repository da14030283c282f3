"""What the `augur` scheduler expects of a task on each group of like hosts."""

from typing import NamedTuple

from carbonplug.cluster.cluster import Cluster
from carbonplug.errors import InputError
from carbonplug.formats.workflows.predictions import ByNode, Expected, PredictionTable
from carbonplug.model.platform import HostType
from carbonplug.model.workflow import node_names, node_speeds
from carbonplug.model.workload import Job, Request
from carbonplug.scheduling.augur.plan import Step, Way

_LEAST_SECONDS = 1e-6
"""A task of no length would book nothing, and could find its host taken."""


class Group(NamedTuple):
    kind: HostType
    zone: int
    node: str
    """What the predictions call these hosts. Empty if they have none."""


class Expectations:
    def __init__(self, cluster: Cluster, table: PredictionTable | None) -> None:
        self._cluster, self._table = cluster, table
        platform, nodes = cluster.platform, set(table.nodes if table else ())
        self._speeds = node_speeds(platform)
        if table and not nodes & self._speeds.keys():
            raise InputError(
                f"{table.source.path}: predicts for {', '.join(table.nodes[:5]) or 'no node'}, but no host "
                'or cluster has such a name. Give the hosts <prop id="node" value="NAME"/>.'
            )
        self.groups: dict[Group, list[int]] = {}
        for zone, hosts in enumerate(cluster.zones):
            for host in hosts:
                node = next((name for name in node_names(platform, host) if name in nodes), "")
                self.groups.setdefault(Group(platform[host].type, zone, node), []).append(host)
        self.unpredicted = 0
        self.unknown_nodes = sorted(nodes - self._speeds.keys())

    def step(self, job: Job, id: str, task: str, request: Request) -> Step:
        """For the job itself, or for a task of its workflow."""
        predicted = self._predicted(job, id, task)
        node, first = next(iter(predicted.items()))
        fastest = self._cluster.platform.fastest_speed
        flops = first.seconds * self._speeds.get(node, fastest)
        demand, ways = self._cluster.pool.demands[request], {}
        for number, (group, hosts) in enumerate(self.groups.items()):
            kind = group.kind
            if hosts[0] in demand.eligible and demand.units_in(kind.resources) >= demand.count:
                scaled = Expected(flops / kind.working_speed, first.busy_cores)
                seconds, busy = predicted.get(group.node, scaled)
                seconds = max(seconds, _LEAST_SECONDS)
                need = kind.resources if demand.whole_hosts else demand.holding(demand.count)
                ways[number] = Way(need, seconds, need.cores if busy is None else min(busy, need.cores))
        least = min((way.seconds for way in ways.values()), default=flops / fastest)
        return Step(f"{job.workload}!{id}", ways, least)

    def _predicted(self, job: Job, id: str, task: str) -> ByNode:
        rows = self._table.find(task, id) if self._table else {}
        if found := {node: row for node, row in rows.items() if node in self._speeds}:
            return found
        if job.workflow:
            problem = f"{self._table.source.path}: has" if self._table else "augur was given"
            raise InputError(
                f'{problem} no prediction for task "{task}" on these hosts. Write the predictions with '
                "`carbonplug predict --tasks WORKFLOW --to NODE...`, and give -o predictions=FILE.csv."
            )
        self.unpredicted += 1
        return {"": Expected(job.estimate, None)}
