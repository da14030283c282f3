"""Random runs against a plain, host-by-host reckoning from the output tables."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug import simulate
from carbonplug.accounting.arrays import HostSets
from carbonplug.model.hostset import HostSet
from carbonplug.model.modes import OFF
from carbonplug.model.platform import UNLIMITED
from carbonplug.scheduling.easy import Easy
from tests import strategies

runs = given(strategies.mixed_platforms, strategies.mixed_jobs, strategies.schedulers, strategies.series)


def run(platform, jobs, scheduler, series):
    options = {"max_wait": 500} if "green" in scheduler else {}
    return simulate(platform, jobs, scheduler, options, intensity=series, forecast="perfect")


def held_by(job, host, platform):
    return dict(job.placement.parts).get(host) or platform[host].type.resources


def jobs_on(result, host, time):
    started = (job for job in result.outcome.jobs if job.placement)
    return [
        job for job in started if host in job.placement.hosts and job.start_time <= time < job.finish_time
    ]


def watts_of(result, platform, profiles, host, time):
    kind, pstate = platform[host].type, 0
    for row in result.pstate_changes.itertuples():
        if row.time <= time and host in HostSet.parse(row.machine_id):
            pstate = row.new_pstate
    if not kind.sleep_states and pstate != 0:
        return kind.wattage_off
    assert pstate != OFF
    idle, epsilon, all_cores = kind.wattages[{-1: 4, -2: 3}.get(pstate, pstate)]
    busy_cores = 0
    for job in jobs_on(result, host, time):
        assert pstate == 0
        cores = {each: held_by(job, each, platform).cores for each in job.placement.hosts}
        wanted = profiles[job.index].busy_cores
        used = 1 if wanted is None else min(1, wanted / sum(cores.values()))
        slowest = min(platform[each].type.speeds[0] for each in cores)
        busy_cores += cores[host] * used * slowest / kind.speeds[0]
    return epsilon + busy_cores / kind.cores * (all_cores - epsilon) if busy_cores else idle


@runs
def test_energy_and_carbon_equal_a_brute_force_integral(platform, jobs, scheduler, series):
    result = run(platform, jobs, scheduler, series)
    end = result.summary.span_seconds
    edges = sorted(time for time in {0, end, *series, *result.consumed_energy.time} if time <= end)
    joules, grams = np.zeros(len(platform)), np.zeros(len(platform))
    so_far = {0: 0.0}
    for start, stop in pairwise(edges):
        intensity = series[max(time for time in series if time <= start)]
        for host in range(len(platform)):
            energy = watts_of(result, platform, jobs.profiles, host, (start + stop) / 2) * (stop - start)
            joules[host] += energy
            grams[host] += energy / 3.6e6 * intensity
        so_far[stop] = grams.sum()
    assert result.hosts.energy_joules.tolist() == pytest.approx(joules, rel=1e-9, abs=1e-5)
    assert result.hosts.carbon_grams.tolist() == pytest.approx(grams, rel=1e-9, abs=1e-9)
    trace = result.carbon_footprint
    assert trace.carbon_emission.tolist() == pytest.approx([so_far[time] for time in trace.time], abs=1e-9)


@runs
def test_attribution_adds_up(platform, jobs, scheduler, series):
    """The rest is the draw of hosts with no job, and the idle draw of cores that no job holds."""
    result = run(platform, jobs, scheduler, series)
    end = result.summary.span_seconds
    joules = grams = 0.0
    for start, stop in pairwise(
        sorted(time for time in {0, end, *series, *result.consumed_energy.time} if time <= end)
    ):
        for host in range(len(platform)):
            kind, present = platform[host].type, jobs_on(result, host, start)
            free = 1 - sum(held_by(job, host, platform).cores for job in present) / kind.cores
            watts = (
                free * kind.wattages[0].idle
                if present
                else watts_of(result, platform, jobs.profiles, host, start)
            )
            joules += watts * (stop - start)
            grams += watts * (stop - start) / 3.6e6 * series[max(time for time in series if time <= start)]
    summary = result.summary
    assert result.jobs.attributed_energy.sum() + joules == pytest.approx(summary.energy_joules)
    assert result.jobs.carbon_emission.sum() + grams == pytest.approx(summary.carbon_grams)
    assert summary.unallocated_energy_joules == pytest.approx(joules, abs=1e-3)
    seconds = result.hosts.filter(like="_seconds").sum(axis=1)
    assert seconds.tolist() == pytest.approx([end] * len(platform), abs=1e-5)


@runs
def test_no_host_is_over_committed_and_every_job_gets_what_it_asked_for(platform, jobs, scheduler, series):
    result = run(platform, jobs, scheduler, series)
    assert result.summary.jobs_completed + result.summary.jobs_rejected == len(jobs.jobs)
    for job in (job for job in result.outcome.jobs if job.placement):
        request, held = job.request, [held_by(job, host, platform) for host in job.placement.hosts]
        units = [1 if request.cores is None else each.cores // request.cores for each in held]
        assert sum(units) == request.count
        assert not request.one_per_host or len(held) == request.count
        for host, count, each in zip(job.placement.hosts, units, held, strict=True):
            unlimited = platform[host].type.memory_bytes == UNLIMITED
            assert unlimited or each.memory_bytes >= count * request.memory_bytes
            assert each.gpus >= count * request.gpus
            together = [held_by(other, host, platform) for other in jobs_on(result, host, job.start_time)]
            for resource, capacity in enumerate(platform[host].type.resources):
                assert sum(list(other)[resource] for other in together) <= capacity


@given(strategies.mixed_platforms, strategies.mixed_jobs, strategies.series)
def test_a_policy_reads_the_same_carbon_during_the_run_as_the_trace_shows(platform, jobs, series):
    readings = {}

    class Watcher(Easy):
        def decide(self):
            readings[self.cluster.now] = self.cluster.carbon_grams()
            super().decide()

    trace = simulate(platform, jobs, Watcher, intensity=series).carbon_footprint
    assert trace.carbon_emission.tolist() == pytest.approx([readings[time] for time in trace.time], abs=1e-9)


@given(st.lists(st.tuples(st.sets(st.integers(0, 39)), st.integers(1, 99))))
def test_bulk_totals_and_maxima_by_host(rows):
    sets, values = (
        HostSets.of([HostSet.of(hosts) for hosts, _ in rows]),
        np.array([v for _, v in rows], float),
    )
    by_host = [[value for hosts, value in rows if host in hosts] for host in range(40)]
    assert sets.total(values, 40).tolist() == [sum(each) for each in by_host]
    assert sets.greatest(values, 40).tolist() == [max(each, default=0) for each in by_host]
