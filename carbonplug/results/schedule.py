"""Batsim's one-row summary of a run."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from carbonplug.accounting.arrays import HostSets
from carbonplug.formats.csv_writer import Table
from carbonplug.model.modes import PowerState
from carbonplug.model.workload import Workload
from carbonplug.results.outcome import Outcome
from carbonplug.results.summary import Summary
from carbonplug.results.tables import tidy
from carbonplug.results.traces import host_counts

_CHUNK_ROWS = 1 << 16  # or this small table would set the peak of a large run's memory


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
    hosts, last = len(cluster.platform), float(times.max(initial=0.0))
    durations = np.diff(times, append=last)
    seconds = {state: float((counts * durations).sum()) for state, counts in host_counts(outcome).items()}
    first = float(times.min(initial=last))
    for host_type, members in cluster.platform.members.items():
        seconds["idle" if host_type.pstate in host_type.computing_pstates else "sleeping"] += (
            members.size * first
        )

    ran, switched = ~np.isnan(outcome.start), cluster.tracer.availability_changes
    changed = [job.placement.hosts for job in compress(outcome.jobs, ran.tolist()) if job.placement]
    changed += [members for _, members in switched]
    changes = np.append(np.nan_to_num(outcome.finish[ran], nan=last), [time for time, _ in switched])
    moves, states = outcome.moves, np.array([mode.state for mode in cluster.modes.known])
    latest = moves.hosts.greatest(moves.time * (states[moves.before] != states[moves.after]), hosts)
    for row in range(0, len(changed), _CHUNK_ROWS):
        rows = slice(row, row + _CHUNK_ROWS)
        latest = np.maximum(latest, HostSets.of(changed[rows]).greatest(changes[rows], hosts))
    since_change = last - latest
    unavailable = cluster.pool.unavailable
    seconds["unavailable"] -= since_change[list(unavailable)].sum()
    for mode, members in cluster.modes.current.split(cluster.modes.everything - unavailable):
        state = "idle" if mode.state is PowerState.ON else mode.state.name.lower()
        seconds[state] -= sum(since_change[start:stop].sum() for start, stop in members.ranges())
    return {state: max(0.0, round(float(value), 6)) for state, value in seconds.items()}
