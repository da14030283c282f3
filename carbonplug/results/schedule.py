"""Batsim's one-row summary of a run."""

from collections.abc import Sequence

import numpy as np

from carbonplug.accounting.arrays import HostSets
from carbonplug.formats.csv_writer import Table
from carbonplug.model.modes import PowerState
from carbonplug.model.units import Floats
from carbonplug.model.workload import Workload
from carbonplug.results.outcome import Outcome
from carbonplug.results.summary import Summary
from carbonplug.results.tables import tidy
from carbonplug.results.traces import host_counts


def schedule_table(outcome: Outcome, summary: Summary, workloads: Sequence[Workload]) -> Table:
    """As in Batsim, means are over all jobs, rejected ones too, and a job that failed counts as "killed"."""
    cluster, jobs = outcome.cluster, max(1, summary.jobs)
    figures: dict[str, float] = {
        "consumed_joules": _joules_from_first_submission(outcome, workloads),
        "makespan": outcome.makespan,
        "nb_computing_machines": len(cluster.platform) + len(cluster.platform.storage),
        "nb_grouped_switches": cluster.tracer.switches,
        "nb_machine_switches": cluster.tracer.switched_hosts,
        "nb_jobs": summary.jobs,
        "nb_jobs_finished": summary.jobs_completed,
        "nb_jobs_killed": summary.jobs_completed - summary.jobs_successful,
        "nb_jobs_rejected": summary.jobs_rejected,
        "nb_jobs_success": summary.jobs_successful,
        "scheduling_time": summary.timing.scheduling_seconds,
        "simulation_time": summary.timing.simulation_seconds,
        "success_rate": summary.jobs_successful / jobs,
    }
    for name, values in {
        "slowdown": outcome.stretch,
        "turnaround_time": outcome.finish - outcome.submit,
        "waiting_time": outcome.start - outcome.submit,
    }.items():
        figures[f"max_{name}"] = values[outcome.ended].max(initial=0.0)
        figures[f"mean_{name}"] = values[outcome.ended].sum() / jobs
    figures |= {f"time_{state}": seconds for state, seconds in _seconds_by_state(outcome).items()}
    columns = {name: np.array([figures[name]]) for name in sorted(figures)}
    return {"batsim_version": [f"carbonplug-{summary.version}"], **columns}


def _joules_from_first_submission(outcome: Outcome, workloads: Sequence[Workload]) -> float:
    """Jobs that a scheduler registers do not open Batsim's span."""
    first = min((workload.jobs[0].submit_time for workload in workloads if workload.jobs), default=0.0)
    span = np.array([min(first, outcome.makespan), outcome.makespan])
    return float(tidy(np.diff(outcome.bill.cost_until(span).joules))[0])


def _seconds_by_state(outcome: Outcome) -> dict[str, float]:
    """Host-seconds in each state. Batsim leaves out the time after each host's last change of state."""
    cluster, times = outcome.cluster, outcome.marks.time
    last = float(times.max(initial=0.0))
    durations = np.diff(times, append=last)
    seconds = {state: float((counts * durations).sum()) for state, counts in host_counts(outcome).items()}
    first = float(times.min(initial=last))
    for host_type, members in cluster.platform.members.items():
        seconds["idle" if host_type.pstate in host_type.computing_pstates else "sleeping"] += (
            members.size * first
        )

    since_change = last - _last_changes(outcome, last)
    unavailable = cluster.pool.unavailable
    seconds["unavailable"] -= since_change[list(unavailable)].sum()
    for mode, members in cluster.modes.current.split(cluster.modes.everything - unavailable):
        state = "idle" if mode.state is PowerState.ON else mode.state.name.lower()
        seconds[state] -= sum(since_change[start:stop].sum() for start, stop in members.ranges())
    return {state: max(0.0, round(float(value), 6)) for state, value in seconds.items()}


def _last_changes(outcome: Outcome, last: float) -> Floats:
    """For each host, when its state last changed, or `last` if it still computes."""
    cluster, moves = outcome.cluster, outcome.moves
    hosts, states = len(cluster.platform), np.array([mode.state for mode in cluster.modes.known])
    unbilled = np.flatnonzero(~(outcome.finish > outcome.start) & ~np.isnan(outcome.start)).tolist()
    changes = cluster.tracer.availability_changes + [
        (last if job.finish_time is None else job.finish_time, job.placement.hosts)
        for job in map(outcome.jobs.__getitem__, unbilled)
        if job.placement
    ]
    latest = [
        outcome.bill.last_computing().clip(max=last),
        moves.hosts.greatest(moves.time * (states[moves.before] != states[moves.after]), hosts),
        HostSets.of([each for _, each in changes]).greatest(np.array([time for time, _ in changes]), hosts),
    ]
    return np.asarray(np.max(latest, axis=0))
