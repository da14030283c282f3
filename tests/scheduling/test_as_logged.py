from hypothesis import given
from msgspec.structs import replace

from carbonplug import simulate
from carbonplug.model.workload import Request
from tests import strategies
from tests.support import column, host_type, hosts, logged, mixed_hosts, sleepy_type, workload

A, B, C = "h000000", "h000001", "h000002"


def test_jobs_start_when_and_where_the_log_says():
    jobs = workload(
        logged(10, logged_start=500, logged_hosts=(C,)),
        logged(10, at=1, logged_start=20, logged_hosts=(B,)),
        logged(10, at=2, logged_start=30, logged_hosts=(B,)),
    )
    result = simulate(hosts(3), jobs, "as-logged")
    assert column(result, "starting_time") == [500, 20, 30]
    assert column(result, "allocated_resources") == ["2", "1", "1"]
    assert not any(result.summary.policy_figures.values())
    assert result.summary.notes == []


def test_a_job_is_spread_over_all_its_logged_hosts_as_evenly_as_they_allow():
    jobs = workload(
        logged(99, request=Request(7, cores=1), logged_start=0, logged_hosts=(A,)),
        logged(10, request=Request(7, cores=1), logged_start=1, logged_hosts=(A, B, C)),
    )
    parts = simulate(hosts(3, cores=8), jobs, "as-logged").outcome.jobs[1].placement.parts
    assert {host: held.cores for host, held in parts} == {0: 1, 1: 3, 2: 3}


def test_what_cannot_be_honoured_is_counted():
    jobs = workload(
        logged(100, logged_start=0, logged_hosts=(A,)),
        logged(100, logged_start=10, logged_hosts=(A,)),
        logged(100, logged_start=20),
        logged(10, logged_start=500, logged_hosts=("retired",)),
        logged(10, at=600),
    )
    result = simulate(hosts(2), jobs, "as-logged")
    assert column(result, "starting_time") == [0, 10, 100, 500, 600]
    assert result.summary.policy_figures == {
        "jobs_started_late": 1,
        "mean_lateness_seconds": 80,
        "max_lateness_seconds": 80,
        "jobs_moved": 1,
        "jobs_on_unknown_hosts": 1,
        "jobs_on_slower_hosts": 0,
        "jobs_without_logged_start": 1,
    }
    assert result.summary.notes[0] == "1 of 5 jobs started later than logged, by up to 80 s."


def test_with_shutdown_a_job_waits_for_its_host_to_boot():
    jobs = workload(logged(10, at=1000, logged_start=1000, logged_hosts=(B,)))
    result = simulate(hosts(2, sleepy_type()), jobs, "as-logged+shutdown")
    assert (column(result, "starting_time"), column(result, "allocated_resources")) == ([1100], ["1"])
    assert result.summary.policy_figures["max_lateness_seconds"] == 100


def test_without_keep_hosts_jobs_are_packed():
    jobs = workload(*(logged(10, logged_start=5, logged_hosts=(name,)) for name in (B, C)))
    result = simulate(hosts(3, cores=2), jobs, "as-logged", {"keep_hosts": "false"})
    assert column(result, "allocated_resources") == ["0", "0"]


@given(strategies.mixed_platforms, strategies.mixed_jobs)
def test_replays_any_schedule_of_one_host_jobs_exactly(platform, jobs):
    jobs.jobs = [replace(job, request=replace(job.request, count=1)) for job in jobs.jobs]
    real = simulate(platform, jobs, "easy")
    for job, ran in zip(jobs.jobs, real.outcome.jobs, strict=True):
        if ran.placement:
            job.logged_start = ran.start_time
            job.logged_hosts = tuple(platform.names[host] for host in ran.placement.hosts)
    replayed = simulate(platform, jobs, "as-logged")
    for name in ("starting_time", "allocated_resources", "attributed_energy"):
        assert str(column(replayed, name)) == str(column(real, name))


def test_jobs_that_slower_hosts_stretch_are_counted():
    platform = mixed_hosts(host_type(speed=2.0), host_type(speed=1.0))
    jobs = workload(*(logged(10, logged_start=0, logged_hosts=(name,)) for name in platform.names))
    assert simulate(platform, jobs, "as-logged").summary.policy_figures["jobs_on_slower_hosts"] == 1
