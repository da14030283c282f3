"""Batsim's compute sharing, under which any number of jobs take turns on a whole host."""

from collections.abc import Sequence

from carbonplug.accounting.ledger import Ledger, Use
from carbonplug.model.hostset import HostSet


class TimeShares:
    """Stands before the ledger, and has the jobs on a host hold equal shares of it."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._uses: dict[int, Sequence[Use]] = {}
        self._jobs_on: dict[int, set[int]] = {}

    def load(self, job: int, now: float, uses: Sequence[Use]) -> None:
        affected, is_new = {job}, job not in self._uses
        self._uses[job] = uses
        for host in self._hosts(job) if is_new else ():
            self._jobs_on.setdefault(host, set()).add(job)
            affected |= self._jobs_on[host]
        self._record(affected, now)

    def unload(self, job: int, now: float) -> None:
        self._ledger.unload(job, now)
        affected: set[int] = set()
        for host in self._hosts(job):
            self._jobs_on[host].remove(job)
            affected |= self._jobs_on[host]
        del self._uses[job]
        self._record(affected, now)

    def _hosts(self, job: int) -> list[int]:
        return [host for hosts, *_ in self._uses[job] for host in hosts]

    def _record(self, jobs: set[int], now: float) -> None:
        for job in sorted(jobs):
            uses = [
                (HostSet.span(host, host + 1), mode, cpu, gpu, 1 / len(self._jobs_on[host]))
                for hosts, mode, cpu, gpu, _ in self._uses[job]
                for host in hosts
            ]
            self._ledger.load(job, now, uses)
