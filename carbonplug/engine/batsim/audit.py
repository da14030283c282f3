"""Recomputes the energy of a run of Batsim, and checks it against Batsim's own."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from carbonplug.accounting.arrays import sum_by
from carbonplug.engine.batsim.replay import (
    ROUNDING_SECONDS,
    HostsAreShared,
    Metered,
    Remarks,
    Replay,
    ReplayExecutor,
)
from carbonplug.engine.exactness import simple_steps
from carbonplug.engine.execution import Execution
from carbonplug.engine.options import EngineOptions
from carbonplug.engine.simulation import Simulation, resting_watts, storage_watts
from carbonplug.errors import InputError, SchedulingError
from carbonplug.formats.batsim.outputs import BatsimOutputs
from carbonplug.model.intensity import Grids
from carbonplug.model.platform import Platform
from carbonplug.model.profiles import BatsimOnly, Profile
from carbonplug.model.units import Floats
from carbonplug.model.workload import ExternalEvent, Job, Workload

TOLERANCE = 1e-6
"""Of the energy so far, at every row of Batsim's trace. What rounded times explain is allowed as well."""
_LINGER_SECONDS = 0.1
"""Batsim lets a computation that reached its walltime go on, until the master host has heard of its end."""
_MEND = "Give the platform and the workloads of that run, in the same order."


class Audit:
    def __init__(
        self,
        outputs: BatsimOutputs,
        platform: Platform,
        workloads: Sequence[Workload],
        grids: Grids,
        events: Sequence[ExternalEvent] = (),
        executions: Mapping[str, Execution] | None = None,
        opaque: Collection[str] = (),
    ) -> None:
        """`opaque` names jobs that did more than their profiles say."""
        self._outputs, self._platform, self._grids, self._events = outputs, platform, grids, events
        self._executions, self._opaque = executions or {}, opaque
        self._sharing = False
        self._metered: list[str] = []
        self.remarks = Remarks()
        _check_jobs(outputs, workloads)
        self._workloads = [
            replace(each, profiles=list(map(self._as_known, each.jobs, each.profiles))) for each in workloads
        ]

    def checked_replay(self, until: float | None = None, batsim_overcount: bool = False) -> Simulation:
        """The run, up to `until`, once its energy is known to be Batsim's but for Batsim's over-count."""
        plain = _as_simgrid_powers_it(self._platform)
        simulation = self._replay(plain, batsim_overcount)
        ours = self._joules(simulation)
        if self._first_disagreement(ours) is not None:
            sampled = ours if batsim_overcount else self._joules(self._replay(plain, batsim_overcount=True))
            self._require_agreement(sampled)
            theirs = self._outputs.joules[-1]
            self.remarks.notes.append(
                f"Batsim reports {theirs:,.0f} J where the hosts used {ours[-1]:,.0f} J "
                f"({theirs / ours[-1] - 1:+.3%}), because it samples their load only now and then. "
                "Its figure was reproduced, and these results give the right one."
            )
        if excess := self._misbilled_at_first(ours):
            self.remarks.notes.append(
                f"Batsim's energy is off by {excess:+,.0f} J, because until its first event it bills every "
                "host in pstate 0. These results use the pstates that the hosts start in."
            )
        if len(ours):
            self.remarks.figures["batsim_energy_joules"] = float(self._outputs.joules[-1])
        if self._metered:
            self.remarks.notes.append(
                f"Jobs that only Batsim can run: {len(self._metered):,}. Their energy is Batsim's, "
                "unchecked, and is spread evenly over their hosts and their time."
            )
        if plain is not self._platform:
            self.remarks.notes.append(
                "Batsim knows only wattage_per_state, and its energy was checked by that. These results use "
                "the platform's power curves, models and GPUs too."
            )
        stop = until if until is not None and until < simulation.cluster.now else None
        if stop is not None or plain is not self._platform:
            return self._replay(self._platform, batsim_overcount, stop)
        return simulation

    def _as_known(self, job: Job, profile: Profile) -> Profile:
        if job.name not in self._opaque and BatsimOnly not in map(type, simple_steps(profile)):
            return profile
        recorded = self._outputs.jobs[job.name]
        if recorded.return_code is not None:
            self._metered.append(job.name)
        return Metered(recorded.finish - recorded.start, recorded.joules, name=profile.name)

    def _replay(self, platform: Platform, batsim_overcount: bool, until: float | None = None) -> Simulation:
        policy = Replay(self._outputs, self._executions, self._sharing, self.remarks)
        policy.simulation = simulation = Simulation(
            platform,
            self._workloads,
            self._grids,
            policy,
            lambda series, now: None,
            self._events,
            options=EngineOptions("auto", batsim_overcount, self._sharing),
            make_executor=ReplayExecutor,
        )
        try:
            simulation.begin()
            simulation.run(until)
        except HostsAreShared:
            self._sharing = True
            return self._replay(platform, batsim_overcount, until)
        except InputError:
            raise
        except (SchedulingError, ValueError) as error:
            cause = str(error).split(". ")[0].rstrip(".")
            raise InputError(
                f"{self._outputs.prefix}: that run cannot have happened: {cause}. {_MEND}"
            ) from None
        finally:
            simulation.executor.close()
        return simulation

    def _joules(self, simulation: Simulation) -> Floats:
        """What Batsim should have counted at each row of its trace."""
        times = self._outputs.times
        bill = simulation.cluster.ledger.bill(float(times.max(initial=0.0)))
        return bill.cost_until(times).joules + storage_watts(self._platform) * times

    def _first_disagreement(self, ours: Floats) -> int | None:
        times, theirs = self._outputs.times, self._outputs.joules
        most_watts = sum(
            hosts.size * max(wattage.all_cores for wattage in kind.wattages)
            for kind, hosts in self._platform.members.items()
        )
        allowed = TOLERANCE * theirs + most_watts * (ROUNDING_SECONDS + np.spacing(times))
        excess = theirs - ours - self._misbilled_at_first(ours)
        wrong = ~((-allowed <= excess) & (excess <= allowed + self._lingering_joules()))
        for name in self._metered:  # their energy is known at their end only
            job = self._outputs.jobs[name]
            wrong[times.searchsorted(job.start, "right") : times.searchsorted(job.finish - 2e-6)] = False
        return int(wrong.argmax()) if wrong.any() else None

    def _misbilled_at_first(self, ours: Floats) -> float:
        """What Batsim counts too much if its SimGrid takes hosts to be in pstate 0 until it first looks."""
        if not len(ours):
            return 0.0
        members = self._platform.members.items()
        watts = sum(
            hosts.size * (resting_watts(kind, 0) - resting_watts(kind, kind.pstate))
            for kind, hosts in members
        )
        joules, seen = watts * self._outputs.times[0], self._outputs.joules[0] - ours[0]
        return float(joules) if abs(seen - joules) < abs(seen) else 0.0

    def _lingering_joules(self) -> Floats:
        """The most that jobs can have used after their walltime, up to each row."""
        watts = max(wattage.all_cores for kind in self._platform.types for wattage in kind.wattages)
        late = [job for job in self._outputs.jobs.values() if job.return_code == -1]
        rows = self._outputs.times.searchsorted([job.finish for job in late], "right")
        hosts = sum_by(rows, np.array([job.hosts.size for job in late], float), len(self._outputs.times) + 1)
        return np.cumsum(hosts[:-1]) * watts * _LINGER_SECONDS

    def _require_agreement(self, ours: Floats) -> None:
        row, outputs = self._first_disagreement(ours), self._outputs
        if row is not None:
            raise InputError(
                f"{outputs.sources[1].path}: Batsim counted {outputs.joules[row]:,.3f} J up to "
                f"{outputs.times[row]:.10g} s, but the platform and the jobs give {ours[row]:,.3f} J. "
                f"{_MEND} If they are those, the scheduler chose what Batsim does not record, such as a "
                "mapping of executors: run it with `carbonplug run --engine batsim`."
            )


def _as_simgrid_powers_it(platform: Platform) -> Platform:
    """The platform without the power models that only carbonplug reads, or itself if it has none."""
    if not any(kind.measured or (kind.gpus and kind.gpu_wattage) for kind in platform.types):
        return platform
    hosts = {
        msgspec.structs.replace(kind, measured=None, gpus=0): [platform.names[host] for host in members]
        for kind, members in platform.members.items()
    }
    return Platform(hosts, platform.storage, platform.master, platform.source)


def _check_jobs(outputs: BatsimOutputs, workloads: Sequence[Workload]) -> None:
    given, where = {job.name: job for each in workloads for job in each.jobs}, outputs.sources[0].path
    if unknown := [name for name in outputs.jobs if name not in given]:
        raise InputError(
            f"{where}: {len(unknown):,} of its jobs, such as {unknown[0]}, are in no workload given, so "
            f"their profiles are lacking. {_MEND} Jobs that a scheduler registers are in no file: run that "
            "scheduler with `carbonplug run --engine batsim` or `carbonplug batsim -C`."
        )
    for name, job in given.items():
        if name not in outputs.jobs:
            raise InputError(f"{where}: has no row for job {name}. {_MEND} Check that Batsim finished.")
        if abs(job.submit_time - outputs.jobs[name].submit_time) > ROUNDING_SECONDS + 1e-9 * job.submit_time:
            raise InputError(
                f"{where}: job {name} was submitted at {outputs.jobs[name].submit_time:.10g} s, but its "
                f"workload says {job.submit_time:.10g} s. {_MEND}"
            )
