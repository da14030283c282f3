"""Batsim's over-count of energy.

SimGrid's energy plugin bills a host for all the time since it last looked at it, at the load that it has now.
It does not look when a parallel task starts, nor when other jobs slow one down. Batsim has it look at
every host at each job start, job end and change of pstate, which hides most of that. But when a computation
follows a delay within one job, the job's hosts but the first are billed at the new load for the delay too.
"""

from collections.abc import Sequence

from carbonplug.accounting.bill import Bill
from carbonplug.accounting.draws import Cost
from carbonplug.accounting.ledger import Ledger, Use
from carbonplug.cluster.cluster import Cluster
from carbonplug.model.hostset import HostMap, HostSet
from carbonplug.model.intensity import Grids
from carbonplug.model.modes import Mode, Modes
from carbonplug.model.profiles import Delay, Profile, UsageTrace
from carbonplug.model.workload import Job

_TIE_SECONDS = 2e-6
"""Times read from Batsim's files are rounded to microseconds."""


class SampledLedger(Ledger):
    """A ledger that sees loads only when Batsim would."""

    def __init__(self, modes: Modes, grids: Grids) -> None:
        super().__init__(modes, grids)
        self._all = modes.everything
        self._looked_at = HostMap([(0, 0.0)], self._all.size)
        self._loads: dict[int, tuple[float, Sequence[Use], Sequence[Use]]] = {}
        """For each job, when its load last changed, from what, and to what."""

    def look(self, now: float, hosts: HostSet | None = None) -> None:
        for since, members in self._looked_at.split(self._all if hosts is None else hosts):
            if since >= now:
                continue
            for job, (changed, before, after) in self._loads.items():
                uses = [
                    (use[0] & members, *use[1:])
                    for use in (after if changed < now - _TIE_SECONDS else before)
                ]
                super().load(job, since, [use for use in uses if use[0].size])
                super().unload(job, now)
            self._looked_at.assign(members, now)

    def load(self, job: int, now: float, uses: Sequence[Use]) -> None:
        if job not in self._loads:
            self.look(now)
        changed, before, after = self._loads.get(job, (now, (), ()))
        self._loads[job] = now, after if changed < now - _TIE_SECONDS else before, uses

    def current_load(self, job: int) -> tuple[float, Sequence[Use]]:
        return self._loads[job][::2]

    def unload(self, job: int, now: float) -> None:
        self.look(now)
        del self._loads[job]

    def change_mode(self, now: float, hosts: HostSet, before: Mode, after: Mode) -> None:
        self.look(now)
        super().change_mode(now, hosts, before, after)

    def bill(self, end: float) -> Bill:
        self.look(end)
        return super().bill(end)

    def so_far(self, now: float) -> Cost:
        self.look(now)
        return super().so_far(now)


class Overcount:
    """Notices where Batsim would over-count or, if the ledger is a `SampledLedger`, does the same."""

    def __init__(self, reproduce: bool) -> None:
        self._reproduce = reproduce
        self._jobs: set[Job] = set()

    def next_step(self, cluster: Cluster, job: Job, ended: Profile, step: Profile, uses: list[Use]) -> None:
        """Call before a job that has ended one step takes on the load of the next."""
        assert job.placement is not None
        hosts, ledger = job.placement.hosts, cluster.ledger
        seen = hosts.first(1) if type(ended) is Delay else hosts  # a job sleeps on its first host
        for members, mode, cpu, *_ in uses if type(step) is UsageTrace and seen is not hosts else ():
            if round(cpu * mode.type.cores) == 1:  # a rank on one core is no parallel task
                seen |= members
        if isinstance(ledger, SampledLedger):
            ledger.look(cluster.now, seen)
        if seen is hosts or max(ledger.current_load(job.index)[0], cluster.tracer.last_time) == cluster.now:
            return
        if any(use[2] and (use[0] - seen).size for use in uses):
            self._jobs.add(job)

    def notes(self) -> list[str]:
        cause = (
            f"the delay before a computation at that computation's load, in {len(self._jobs):,} of the jobs"
        )
        if not self._jobs:
            return ["As asked, loads are billed as Batsim 4 samples them."] * self._reproduce
        if self._reproduce:
            return [
                f"Energy and carbon are too high: as asked, this run follows Batsim 4 in billing {cause}."
            ]
        return [f"Batsim 4 would report more energy: it bills {cause}. --batsim-overcount reproduces that."]
