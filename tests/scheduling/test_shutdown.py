import pytest

from carbonplug import InputError, simulate
from carbonplug.model.power import Wattage
from carbonplug.model.workload import Request
from tests.support import column, host_type, hosts, job, logged, sleepy_type, workload

BREAK_EVEN = (10 * (100 - 10) + 100 * (120 - 10)) / (100 - 10)


def test_an_idle_host_sleeps_after_the_timeout_and_boots_on_demand():
    jobs = workload(job(100), job(50, at=2000))
    result = simulate(hosts(1, sleepy_type()), jobs, "easy+shutdown", {"idle_timeout": "10m"})
    assert column(result, "starting_time") == [0, 2100]
    host = result.hosts.iloc[0]
    assert list(host.filter(like="_seconds")) == [150, 600, 1290, 100, 10]
    assert host.energy_joules == 150 * 200 + 600 * 100 + 1290 * 10 + 100 * 120 + 10 * 100


def test_a_host_stays_on_until_a_sleep_would_have_paid_for_the_boot():
    result = simulate(hosts(1, sleepy_type()), workload(), "fcfs+shutdown", {"idle_timeout": 0}, until=1000)
    assert result.hosts.idle_seconds[0] == pytest.approx(BREAK_EVEN)


def test_a_host_stays_on_for_a_job_that_is_about_to_start():
    jobs = workload(job(350, walltime=351), job(10, size=2))
    result = simulate(hosts(2, sleepy_type()), jobs, "easy+shutdown", {"idle_timeout": 300})
    assert column(result, "starting_time") == [0, 350]
    assert result.schedule.nb_machine_switches[0] == 0


def test_a_host_that_draws_no_less_asleep_stays_on():
    kind = host_type(wattages=(Wattage(5, 5, 200),), wattage_off=5.0)
    assert simulate(hosts(1, kind), workload(), "easy+shutdown", until=1e6).hosts.idle_seconds[0] == 1e6


def test_a_job_that_finds_its_host_switching_off_waits_for_that_and_the_boot():
    result = simulate(hosts(1, sleepy_type()), workload(job(1, at=304)), "easy+shutdown")
    assert column(result, "starting_time") == [300 + 10 + 100]


def test_jobs_go_to_hosts_that_are_on_and_share_them():
    jobs = workload(logged(1000, request=Request(2, cores=1)), logged(10, at=500), logged(10, at=1100))
    result = simulate(hosts(3, sleepy_type(cores=4)), jobs, "easy+shutdown")
    assert column(result, "allocated_resources") == ["0", "0", "0"]
    assert result.summary.max_wait_seconds == 0


def test_hosts_without_sleep_pstates_switch_off_at_once_and_the_summary_says_so():
    result = simulate(hosts(wattage_off=2.0), workload(job(10, at=1300)), "easy+shutdown")
    assert result.summary.energy_joules == 300 * 100 + 1000 * 2 + 10 * 200
    assert "in no time" in result.summary.notes[0]


def test_a_platform_that_cannot_switch_off_is_refused():
    with pytest.raises(InputError, match="sleep_pstates or wattage_off"):
        simulate(hosts(), workload(job(1)), "easy+shutdown")
