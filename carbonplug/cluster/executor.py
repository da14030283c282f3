"""The interface of whatever really runs the jobs."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from carbonplug.accounting.draws import Cost
from carbonplug.model.hostset import HostSet
from carbonplug.model.profiles import Profile
from carbonplug.model.workload import Job

if TYPE_CHECKING:
    from carbonplug.cluster.cluster import Cluster
    from carbonplug.cluster.switchboard import Leg, Switch


class Executor(ABC):
    """Runs the jobs that a cluster starts, tells its ledger of their load, and calls its `finish`."""

    cluster: Cluster

    def __init__(self) -> None:
        self.profiles: list[Profile] = []
        """What each job of `cluster.jobs` really does. An engine appends to it before each submission."""

    @abstractmethod
    def start(self, job: Job) -> None:
        """Begin a job on `job.placement`. It must not finish within this call."""

    @abstractmethod
    def kill(self, job: Job) -> dict[str, Any]:
        """Stop a running job, and return its progress as Batsim reports it."""

    @abstractmethod
    def speed_changed(self, hosts: HostSet) -> None:
        """Hosts that may be running jobs are now in another computing pstate."""

    def cost_so_far(self) -> Cost:
        """Each host's energy and carbon up to now."""
        return self.cluster.ledger.so_far(self.cluster.now)

    def reject(self, job: Job) -> None:  # noqa: B027
        """The job will never run."""

    def switch(self, switch: Switch, arrive: Callable[[Leg], None]) -> None:
        """Call `arrive` with each leg of a switch once its hosts are in their new pstate."""
        for leg in switch.legs:
            if leg.seconds is None:
                arrive(leg)
            else:
                self.cluster.agenda.at(self.cluster.now + leg.seconds, arrive, leg)
