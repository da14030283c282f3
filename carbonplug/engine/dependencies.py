"""Holds a workflow's tasks back until their parents have succeeded."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from carbonplug.cluster.policy import Layer, Policy, notes_of
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import Logged, Measured, Profile
from carbonplug.model.workflow import node_names, node_speeds
from carbonplug.model.workload import Job, JobState, Workload

NEVER_RAN = "a parent failed or was rejected"


class Dependencies(Layer):
    """Stands between the engine and any policy, which hears of a task when it becomes ready."""

    def __init__(
        self,
        inner: Policy,
        platform: Platform,
        workloads: Sequence[Workload],
        submit: Callable[[Job, Profile], None],
    ) -> None:
        super().__init__(inner)
        self._submit = submit
        self.workloads = [dataclasses.replace(each, skipped=each.skipped.copy()) for each in workloads]
        """This run's copies, which count the tasks that never ran."""
        self.roots: list[Workload] = []
        """The same, with only the jobs that wait for no other."""
        self._skipped = {each.name: each.skipped for each in self.workloads}
        self._held: dict[str, dict[str, tuple[Job, Profile]]] = {each.name: {} for each in workloads}
        self._missing: dict[tuple[str, str], int] = {}
        self._ended: list[Job] = []
        speeds = node_speeds(platform)
        for workload in workloads:
            free = dataclasses.replace(workload, jobs=[], profiles=[])
            self.roots.append(free)
            for job, given in zip(workload.jobs, workload.profiles, strict=True):
                profile = _on_platform(given, speeds, platform) if isinstance(given, Measured) else given
                if job.workflow and (parents := job.workflow.tasks[job.id].parents):
                    self._held[workload.name][job.id] = job, profile
                    self._missing[workload.name, job.id] = len(parents)
                else:
                    free.jobs.append(job)
                    free.profiles.append(profile)

    @property
    def held(self) -> int:
        return sum(map(len, self._held.values()))

    def finished(self, job: Job) -> None:
        self.inner.finished(job)
        self.ended(job)

    def ended(self, job: Job) -> None:
        """A job has finished or was rejected. That may happen within `decide`, which must then come again."""
        if job.workflow:
            self._ended.append(job)
            if job.state is not JobState.COMPLETED:
                self.cluster.wake_at(self.cluster.now)

    def decide(self) -> None:
        while self._ended:
            ended, self._ended = self._ended, []
            for job in ended:
                self._settle(job)
        self.inner.decide()

    def has_business(self) -> bool:
        return bool(self._ended) or self.inner.has_business()

    def notes(self) -> list[str]:
        late = f"Tasks that still waited for their parents at the end, and count nowhere else: {self.held:,}."
        return notes_of(self.inner) + [late] * bool(self.held)

    def _settle(self, job: Job) -> None:
        assert job.workflow is not None
        held = self._held[job.workload]
        if job.state is JobState.COMPLETED:
            for child in job.workflow.children[job.id]:
                self._missing[job.workload, child] -= 1
                if not self._missing[job.workload, child]:
                    ready, profile = held.pop(child)
                    self._submit(replace(ready, submit_time=self.cluster.now), profile)
        elif job.state not in (JobState.SUBMITTED, JobState.RUNNING):  # else it is being tried again
            for child in job.workflow.descendants(job.id, held):
                del held[child]
                self._skipped[job.workload][NEVER_RAN] += 1


def _on_platform(profile: Measured, speeds: Mapping[str, float], platform: Platform) -> Profile:
    """Its runs on the platform's nodes, each as the time that it would take at the fastest speed."""
    runs = {}
    for node, run in profile.runs.items():
        host = None if node in speeds else platform.find(node)
        name = "" if host is None else platform.names[host]
        if name and name not in profile.runs and ("." in name) != ("." in node):  # m5.large is not m5.xlarge
            node = name
        if node in speeds:
            runs[node] = replace(run, seconds=run.seconds * (speeds[node] / platform.fastest_speed))
    return replace(profile, runs=runs) if len(runs) > 1 else next(iter((runs or profile.runs).values()))


def run_on(profile: Measured, job: Job, platform: Platform) -> Logged:
    """The run on the node where a job starts, else the first. On several nodes, the longest."""
    assert job.placement is not None
    runs, first = profile.runs, next(iter(profile.runs.values()))
    found = (
        next((runs[name] for name in node_names(platform, host) if name in runs), first)
        for host in job.placement.hosts
    )
    return max(found, key=lambda run: run.seconds)
