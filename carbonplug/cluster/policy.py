"""The interface of a scheduling policy."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from carbonplug.model.hostset import HostSet
from carbonplug.model.source import Source
from carbonplug.model.workload import ExternalEvent, Job

if TYPE_CHECKING:
    from carbonplug.cluster.cluster import Cluster


class Policy:
    """Sees `self.cluster` and decides. Override `decide`, and any of the other methods that you need.

    Keyword arguments of `__init__` are the policy's options, converted by their annotations.
    """

    cluster: Cluster
    sees_oversized_jobs = False
    """By default, a job that can never fit is rejected before the policy hears of it."""

    def attach(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.begin()

    def begin(self) -> None:
        """Called once, at second 0."""

    def submitted(self, job: Job) -> None:
        """A job has arrived."""

    def finished(self, job: Job) -> None:
        """A job that was running has ended, in whatever state."""

    def switched(self, hosts: HostSet, pstate: int) -> None:
        """Hosts have reached the pstate that was asked for."""

    def happened(self, event: ExternalEvent) -> None:
        """An external event has occurred."""

    def decide(self) -> None:
        """Called after the events of each instant, and when `wake_at` asked for it."""
        raise NotImplementedError(f"{type(self).__name__} must define decide(self)")

    def hosts_wanted(self, by: float) -> int:
        """How many idle hosts the policy expects to use by that time. `+shutdown` leaves them on."""
        return 0

    def withdraw(self) -> list[Job]:
        """Give up all waiting jobs, in the order of the queue. Only a policy inside a gate needs this."""
        raise NotImplementedError(f"{type(self).__name__} must define withdraw(self)")

    def has_business(self) -> bool:
        """Whether the run must go on although every job has ended."""
        return False

    def notes(self) -> list[str]:
        """Assumptions that a reader of the results should know of, for the summary."""
        return []

    def figures(self) -> dict[str, float]:
        """The policy's own counts and totals, for the summary."""
        return {}

    def sources(self) -> dict[str, list[Source]]:
        """The files that the policy has read, by role, for the summary's hashes."""
        return {}

    def end(self) -> None:
        """Called once, when the run is over."""


def notes_of(policy: Policy) -> list[str]:
    """A run is over by now, so a single sentence is taken as it was meant."""
    notes: Iterable[object] = policy.notes() or ()
    return [notes] if isinstance(notes, str) else list(map(str, notes))


class Layer(Policy):
    """A policy around another one, to which it passes all that it does not override."""

    def __init__(self, inner: Policy) -> None:
        self.inner = inner
        self.sees_oversized_jobs |= inner.sees_oversized_jobs
        for name in (
            "submitted",
            "finished",
            "switched",
            "happened",
            "decide",
            "hosts_wanted",
            "has_business",
            "notes",
            "figures",
            "sources",
            "end",
        ):
            if getattr(type(self), name) is getattr(Policy, name):
                setattr(self, name, getattr(inner, name))

    def attach(self, cluster: Cluster) -> None:
        self.inner.attach(cluster)
        super().attach(cluster)
