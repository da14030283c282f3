"""Places tasks where their predicted carbon is least, within a limit on the makespan."""

import math
from collections import defaultdict
from heapq import heappop, heappush
from itertools import count
from operator import attrgetter
from typing import Annotated, Literal

from msgspec import Meta

from carbonplug.cluster.policy import Layer, Policy
from carbonplug.formats.workflows.predictions import PredictionTable
from carbonplug.model.intensity import Intensity
from carbonplug.model.source import Source
from carbonplug.model.units import Seconds
from carbonplug.model.workload import ExternalEvent, Job, JobState
from carbonplug.scheduling.augur.hosts import Draw, Price, Timeline
from carbonplug.scheduling.augur.plan import Plan, Step, by_urgency, thriftier
from carbonplug.scheduling.augur.times import Expectations
from carbonplug.scheduling.shutdown import Shutdown

_REPLANS = 4
"""A new plan is made once this many times the tasks that have ended since the last exceed those left."""
_SMALL = 20
"""Or after each task, while no more than so many are left. Both keep a run linear."""


class Augur(Policy):
    """Plans all tasks that it knows of, starts each host's in the planned order, and plans again as they end.

    The plan ends within `slack` of the quickest that it finds, or by `max_makespan` if that is given.
    """

    def __init__(
        self,
        predictions: str = "",
        objective: Literal["carbon", "energy", "finish"] = "carbon",
        slack: Annotated[float, Meta(ge=0, le=1e6)] = 0.25,
        max_makespan: Seconds | None = None,
    ) -> None:
        self._table = PredictionTable(predictions) if predictions else None
        self.objective, self.slack, self.max_makespan = objective, slack, max_makespan

    def begin(self) -> None:
        self._expect = Expectations(self.cluster, self._table)
        self._group_of = {
            host: number for number, hosts in enumerate(self._expect.groups.values()) for host in hosts
        }
        outer = self.cluster.policy
        while isinstance(outer, Layer) and not isinstance(outer, Shutdown):
            outer = outer.inner
        timeout = outer.idle_timeout if isinstance(outer, Shutdown) else None
        self._draws = {kind: Draw.of(kind, timeout) for kind in self.cluster.platform.types}
        self._pending: dict[str, Step] = {}
        """The tasks that have not started, parents first."""
        self._new: list[Step] = []
        self._ready: dict[str, Job] = {}
        self._started: dict[Job, tuple[Step, float]] = {}
        self._unborn: dict[str, set[str]] = {}
        """For each workflow, the ids of the tasks that are planned for but not ready."""
        self._queues: defaultdict[int | None, list[tuple[float, int, Step]]] = defaultdict(list)
        self._order = count()
        self._idle_since: dict[int, float] = {}
        self._plan = self._as_it_stands()
        self._limit = self._first_end = 0.0
        self._ended = self._wide = 0
        self._broken = False

    def submitted(self, job: Job) -> None:
        if job.workflow and job.workload not in self._unborn:
            self._learn_workflow(job)
        if job.name not in self._pending:
            task = job.kind or str((job.extra or {}).get("task", ""))
            self._new.append(self._expect.step(job, job.id, task, job.request))
            self._pending[job.name] = self._new[-1]
        self._unborn.get(job.workload, set()).discard(job.id)
        self._ready[job.name] = job

    def finished(self, job: Job) -> None:
        now, (step, _) = self.cluster.now, self._started.pop(job)
        self._ended += 1
        step.end, step.parents = now, []
        self._idle_since.update(dict.fromkeys(job.placement.hosts if job.placement else (), now))
        if job.workflow and job.state is not JobState.COMPLETED:
            unborn = self._unborn[job.workload]
            for id in job.workflow.descendants(job.id, unborn):
                unborn.remove(id)
                del self._pending[f"{job.workload}!{id}"]

    def happened(self, event: ExternalEvent) -> None:
        self._broken |= event.hosts is not None

    def decide(self) -> None:
        left = len(self._pending)
        if self._broken or (self._ended and (left <= _SMALL or self._ended * _REPLANS >= left)):
            planned = sorted((*entry, host) for host, queue in self._queues.items() for entry in queue)
            kept = {step: host for _, _, step, host in planned if step.name in self._pending}
            kept = {} if self._broken or self._new else kept
            self._queues.clear()
            self._plan, self._ended, self._broken = self._as_it_stands(), 0, False
            self._extend(list(self._pending.values()), kept)
        elif self._new:
            self._extend(self._new, {})
        self._new = []
        for host, queue in list(self._queues.items()):
            while queue and (queue[0][2].name not in self._pending or self._start(queue[0][2], host)):
                heappop(queue)
            if not queue:
                del self._queues[host]

    def figures(self) -> dict[str, float]:
        return {"predicted_makespan_seconds": self._first_end, "makespan_limit_seconds": self._limit}

    def sources(self) -> dict[str, list[Source]]:
        return {"predictions": [self._table.source] if self._table else []}

    def notes(self) -> list[str]:
        counts = {
            "Jobs without a prediction, planned by their request or a guess": self._expect.unpredicted,
            "Jobs that no single host could take, started in order wherever there was room": self._wide,
            "Hosts without predictions, for which another node's were scaled by speed": bool(self._table)
            * sum(len(hosts) for group, hosts in self._expect.groups.items() if not group.node),
        }
        notes = [f"{what}: {number:,}." for what, number in counts.items() if number]
        if self.max_makespan is not None and self._first_end > self.max_makespan:
            notes.append("No plan was predicted to end by max_makespan, so augur went for the quickest.")
        if unknown := self._expect.unknown_nodes:
            notes.append(f"Predictions for nodes that no host is were not used: {', '.join(unknown[:5])}.")
        if self._table:
            if unused := self._table.unused_tasks():
                notes.append(f"Predictions for tasks that no job is were not used: {', '.join(unused[:5])}.")
            notes.append(f"Predictions: {self._table.source.path}, SHA-256 {self._table.source.sha256}.")
        return notes

    def _learn_workflow(self, job: Job) -> None:
        """Plan for all its tasks, but those that fit nowhere and what waits for them."""
        assert job.workflow is not None
        steps: dict[str, Step] = {}
        for id, task in job.workflow.tasks.items():
            if self.cluster.pool.demands[task.request].possible and all(up in steps for up in task.parents):
                steps[id] = step = self._expect.step(job, id, task.kind, task.request)
                step.parents = [steps[parent] for parent in task.parents]
                self._pending[step.name] = step
        self._new += steps.values()
        self._unborn[job.workload] = set(steps)

    def _extend(self, steps: list[Step], kept: dict[Step, int | None]) -> None:
        """Plan these tasks too. `kept` is their last plan, which only a better one replaces."""
        if not steps:
            return
        now, prices = self.cluster.now, self._prices()
        plan = self._plan.branch(now).add(by_urgency(steps), prices)
        if self._new:
            stretched = max(self._limit, plan.end + self.slack * (plan.end - now))
            self._limit = stretched if self.max_makespan is None else self.max_makespan
        plans = [plan, self._plan.branch(now).add(kept, prices, hosts=kept)] if kept else [plan]
        plan = min(plans, key=attrgetter("end"))
        if self.objective != "finish":
            limit = max(self._limit, plan.end)
            plans += thriftier(self._plan, plan, prices, limit)
            plan = min((each for each in plans if each.end <= limit), key=attrgetter("cost"))
        if self._new:
            self._first_end = plan.end
        self._plan = plan
        for step, (host, start, end) in plan.places.items():
            step.end = end
            heappush(self._queues[host], (start, next(self._order), step))

    def _prices(self) -> list[Price]:
        cluster, prices = self.cluster, []
        for hosts in cluster.zones:
            host, series = hosts.bounds[0] if hosts.size else 0, Intensity.constant(1)
            if self.objective == "carbon":
                series = cluster.forecast(host) or Intensity.constant(cluster.intensity(host))
            prices.append(Price(series, cluster.now))
        return prices

    def _as_it_stands(self) -> Plan:
        """A plan of nothing but the jobs that have started. One that is overdue gets a tenth more time."""
        now, pool = self.cluster.now, self.cluster.pool
        groups, opened, lines = [], [], {}
        busy = {host for job in self._started if job.placement for host in job.placement.hosts}
        for group, hosts in self._expect.groups.items():
            usable = [host for host in hosts if host not in pool.unavailable]
            usable.sort(key=lambda host: (host not in busy, host in pool.down))
            for host in usable:
                idle_since = -math.inf if host in pool.dormant else self._idle_since.get(host, 0.0)
                draw = self._draws[group.kind]
                lines[host] = Timeline(host, group.kind.resources, draw, group.zone, idle_since)
            groups.append([lines[host] for host in usable])
            opened.append(len(busy.intersection(usable)))
        plan = Plan(now, groups, opened)
        for job, (step, since) in self._started.items():
            assert job.placement is not None
            step.end = step.end if step.end > now else now + (now - since) / 10
            plan.end = max(plan.end, step.end)
            parts = dict(job.placement.parts)
            for host in filter(lines.__contains__, job.placement.hosts):
                lines[host].book(parts.get(host) or lines[host].capacity, since, step.end)
        return plan

    def _start(self, step: Step, host: int | None) -> bool:
        cluster, pool = self.cluster, self.cluster.pool
        if (job := self._ready.get(step.name)) is None:
            return False
        demand = pool.demands[job.request]
        if (placement := pool.find(demand) if host is None else pool.pack(demand, [host])) is None:
            return False
        del self._ready[step.name], self._pending[step.name]
        self._started[job] = step, cluster.now
        self._wide += host is None
        seconds = step.seconds if host is None else step.ways[self._group_of[host]].seconds
        step.end = cluster.now + cluster.launch(job, placement) + seconds
        return True
