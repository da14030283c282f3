"""The tables of jobs and of hosts."""

import numpy as np

from carbonplug.formats.csv_writer import Column, Table
from carbonplug.model.modes import PowerState
from carbonplug.model.profiles import Profile
from carbonplug.model.units import Floats
from carbonplug.model.workload import JobState
from carbonplug.results.outcome import Outcome

_STATE_NAMES = {state: state.value for state in JobState}


def tidy(values: Floats) -> Floats:
    """Joules or summed seconds, without the noise of floating-point sums. Batsim prints as many decimals."""
    return values.round(6) + 0.0  # adding zero turns -0.0 into 0.0


def jobs_table(outcome: Outcome, profiles: list[Profile]) -> Table:
    """Batsim's columns and ours, in Batsim's order: as the jobs ended."""
    order = np.argsort(np.where(outcome.ended, outcome.finish, outcome.submit), kind="stable")
    jobs = [outcome.jobs[index] for index in order.tolist()]
    submit, start, finish = outcome.submit[order], outcome.start[order], outcome.finish[order]
    attributed, consumed = outcome.by_job
    states = [_STATE_NAMES[job.state] for job in jobs]
    table: dict[str, Column] = {
        "job_id": [job.id for job in jobs],
        "workload_name": [job.workload for job in jobs],
        "profile": [profiles[index].name for index in order.tolist()],
        "submission_time": submit,
        "requested_number_of_resources": np.array([job.request.count for job in jobs], np.int64),
        "requested_time": np.array([job.walltime or -1.0 for job in jobs], float),
        "success": (np.array(states, object) == JobState.COMPLETED.value).astype(np.int64),
        "final_state": states,
        "starting_time": start,
        "execution_time": finish - start,
        "finish_time": finish,
        "waiting_time": start - submit,
        "turnaround_time": finish - submit,
        "stretch": outcome.stretch[order],
        "allocated_resources": [str(job.placement.hosts) if job.placement else "" for job in jobs],
        "consumed_energy": np.where(np.isnan(start), np.nan, tidy(consumed[order])),
        "metadata": [job.metadata for job in jobs],
        "attributed_energy": tidy(attributed.joules[order]),
        "carbon_emission": attributed.grams[order],
    }
    table |= {name: column[order] for name, column in outcome.bill.footprint_by_job(len(jobs)).items()}
    labels = {"user": [job.user for job in jobs], "project": [job.project for job in jobs]}
    return table | {name: column for name, column in labels.items() if any(column)}


def hosts_table(outcome: Outcome) -> Table:
    bill, platform = outcome.bill, outcome.cluster.platform
    computing = bill.seconds_computing()
    return {
        "host_id": np.arange(len(platform)),
        "name": platform.names,
        "energy_joules": tidy(bill.by_host.joules),
        "carbon_grams": bill.by_host.grams,
        "computing_seconds": tidy(computing),
        "idle_seconds": tidy(bill.seconds_in(PowerState.ON) - computing).clip(0),
        "sleeping_seconds": tidy(bill.seconds_in(PowerState.SLEEPING)).clip(0),
        "switching_on_seconds": tidy(bill.seconds_in(PowerState.SWITCHING_ON)).clip(0),
        "switching_off_seconds": tidy(bill.seconds_in(PowerState.SWITCHING_OFF)).clip(0),
        **bill.footprint_by_host(platform),
    }
