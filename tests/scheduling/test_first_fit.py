import pytest
from hypothesis import given
from hypothesis import strategies as st

from carbonplug import Policy, simulate
from carbonplug.model.workload import Request
from carbonplug.scheduling.first_fit import Matcher
from tests import strategies
from tests.support import column, host_type, hosts, job, logged, mixed_hosts, sleepy_type, workload


def cores(count):
    return Request(1, cores=count)


def test_nothing_is_kept_free_for_a_large_job():
    jobs = workload(job(100), job(10, at=1, size=2), job(500, at=2))
    assert column(simulate(hosts(2), jobs, "first-fit"), "starting_time") == [0, 502, 2]


def test_first_fit_takes_the_first_host_and_easy_the_fullest():
    jobs = workload(logged(9, request=cores(2)), logged(9, request=cores(3)), logged(9, request=cores(1)))
    where = [
        column(simulate(hosts(2, cores=4), jobs, name), "allocated_resources")
        for name in ("first-fit", "easy")
    ]
    assert where == [["0", "1", "0"], ["0", "1", "1"]]


def test_first_fit_boots_no_host_while_one_that_is_on_has_room():
    jobs = workload(logged(10, request=cores(2)), logged(5000), logged(10, at=1000))
    result = simulate(hosts(2, sleepy_type(cores=2)), jobs, "first-fit+shutdown")
    assert (column(result, "allocated_resources"), result.summary.max_wait_seconds) == (["0", "1", "1"], 0)


def test_fastest_host_takes_the_fastest_that_fit():
    platform = mixed_hosts(*(host_type(speed=speed) for speed in (1.0, 4.0, 2.0, 3.0)))
    result = simulate(platform, workload(job(12), job(12, size=2), job(12)), "fastest-host")
    assert column(result, "allocated_resources") == ["1", "2-3", "0"]
    assert column(result, "finish_time") == [3, 6, 12]


class TriesEveryJob(Policy):
    def decide(self):
        for each in list(self.cluster.waiting):
            if self.cluster.fits(each):
                self.cluster.start(each)


@given(strategies.mixed_platforms, strategies.mixed_jobs)
def test_the_queue_passes_over_no_job_that_fits(platform, jobs):
    assert simulate(platform, jobs, Matcher).jobs.equals(simulate(platform, jobs, TriesEveryJob).jobs)


@pytest.mark.parametrize(
    "name", ["fcfs", "easy", "first-fit", "fastest-host", "green-window", "traffic-light"]
)
def test_jobs_and_freed_hosts_wait_for_the_next_negotiation(name):
    jobs = workload(job(70, at=1), job(60, at=2), job(5, at=3), job(5, at=600))
    result = simulate(hosts(), jobs, name, {"match_interval": "1m"})
    assert column(result, "starting_time") == [60, 180, 240, 600]
    assert result.summary.options["match_interval"] == 60


def test_a_host_stays_on_for_a_job_that_waits_for_the_next_negotiation():
    result = simulate(
        hosts(1, sleepy_type()), workload(job(5, at=295)), "easy+shutdown", {"match_interval": 70}
    )
    assert column(result, "starting_time") == [350]


@given(
    strategies.mixed_platforms, strategies.mixed_jobs, st.sampled_from(["easy", "first-fit", "fastest-host"])
)
def test_every_start_falls_on_a_negotiation(platform, jobs, name):
    result = simulate(platform, jobs, name, {"match_interval": 45})
    assert not (result.jobs.starting_time.dropna() % 45).any()
    assert result.summary.jobs_unfinished == 0
