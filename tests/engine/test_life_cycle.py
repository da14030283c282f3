import pytest

from carbonplug import InputError, Policy, SchedulingError, simulate
from carbonplug.model.profiles import BatsimOnly, Composed, Delay, Homogeneous, Parallel, UsageTrace
from tests.support import column, host_type, hosts, job, logged, mixed_hosts, sleepy_type, workload


def scripted(**steps):
    """A policy that calls `at_10(cluster)` at second 10, and so on."""

    class Scripted(Policy):
        sees_oversized_jobs = True

        def begin(self):
            self.steps = {float(name.removeprefix("at_")): step for name, step in steps.items()}
            for time in self.steps:
                self.cluster.wake_at(time)

        def decide(self):
            if self.cluster.now in self.steps:
                self.steps.pop(self.cluster.now)(self.cluster)

    return Scripted


def test_a_change_of_pstate_slows_the_rest_of_a_running_job():
    policy = scripted(at_0=lambda c: c.start(c.jobs[0]), at_40=lambda c: c.set_pstate([1], 1))
    result = simulate(hosts(2, sleepy_type()), workload(job(100, size=2)), policy)
    assert result.summary.makespan_seconds == 40 + 60 * 2
    assert result.hosts.energy_joules.tolist() == [40 * 200 + 120 * 150] * 2  # the faster host is half loaded


def test_a_logged_job_takes_its_time_on_the_fastest_hosts_and_longer_on_others():
    platform = mixed_hosts(host_type(speed=4.0), host_type(speed=1.0))
    assert column(simulate(platform, workload(logged(10), logged(10))), "execution_time") == [10, 40]


def test_executors_with_nothing_to_compute_idle():
    result = simulate(hosts(3), workload(job(0, size=3, profile=Parallel((10.0, 0.0, 5.0)))))
    assert result.hosts.energy_joules.tolist() == [2000, 1000, 1500]


def test_more_executors_than_cores_share_them():
    policy = scripted(at_0=lambda c: c.start(c.jobs[0], [0], mapping=[0] * 4))
    assert simulate(hosts(cores=2), workload(job(10, size=4)), policy).summary.makespan_seconds == 20


def test_the_ranks_of_a_usage_trace_go_through_their_phases_independently():
    trace = UsageTrace((((0.1, 1000.0),), ((0.01, 1000.0), (0.97, 1000.0))))
    result = simulate(hosts(2, cores=100, speed=100.0), workload(job(0, size=2, profile=trace)))
    assert result.summary.makespan_seconds == 20
    assert result.hosts.energy_joules.tolist() == pytest.approx([10 * 110 + 10 * 100, 10 * 101 + 10 * 197])


def test_a_failing_step_ends_a_composed_job():
    profile = Composed((Delay(5), Delay(7, return_code=3), Delay(100)), repeat=2)
    result = simulate(hosts(), workload(job(0, profile=profile)))
    assert (result.summary.makespan_seconds, result.summary.jobs_failed) == (12, 1)


@pytest.mark.parametrize("profile", [Homogeneous(0.0), Delay(0.0), Composed(()), UsageTrace(((),))])
def test_a_job_of_no_length_ends_at_once(profile):
    summary = simulate(hosts(), workload(job(0, at=5, profile=profile))).summary
    assert (summary.makespan_seconds, summary.jobs_successful, summary.energy_joules) == (5, 1, 500)


def test_killing_a_composed_job_reports_where_it_was():
    reports = []
    policy = scripted(at_0=lambda c: c.start(c.jobs[0]), at_25=lambda c: reports.append(c.kill(c.jobs[0])))
    profile = Composed((Delay(10, name="rest"), Homogeneous(10, name="work")), repeat=2, name="both")
    assert simulate(hosts(), workload(job(0, profile=profile)), policy).summary.jobs_killed == 1
    step = {"profile_name": "rest", "progress": 0.5}
    assert reports == [{"profile_name": "both", "current_task_index": 2, "current_task": step}]


def test_until_cuts_the_run_short():
    result = simulate(hosts(), workload(job(100), job(100, at=10), job(1, at=60)), until=50)
    assert (result.summary.jobs, result.summary.jobs_unfinished, result.summary.energy_joules) == (
        2,
        2,
        10000,
    )
    assert column(result, "attributed_energy") == [10000, 0]


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        ([2], r"at 200 s, job w0!1 cannot start: it asked for 2 hosts but was given 1"),
        ([0, 2], r'at 200 s, job w0!1 cannot start: host 0 \("h000000"\) is busy with job w0!0'),
        ([1, 2], r'at 200 s, job w0!1 cannot start: host 1 \("h000001"\) is asleep'),
        ([2, 9], r"at 200 s, job w0!1 cannot start: host 9 is unknown"),
    ],
)
def test_a_bad_allocation_names_the_job_the_host_and_the_time(chosen, message):
    policy = scripted(
        at_0=lambda c: c.start(c.jobs[0], [0]),
        at_1=lambda c: c.set_pstate([1], 2),
        at_200=lambda c: c.start(c.jobs[1], chosen),
    )
    with pytest.raises(SchedulingError, match=message):
        simulate(hosts(3, sleepy_type()), workload(job(1000), job(1, size=2)), policy)


@pytest.mark.parametrize(
    ("host", "pstate", "message"),
    [
        (0, 2, "it is busy"),
        (1, 0, "still switching"),
        (2, 3, r"only go to one of \[0, 1, 2\]"),
        (7, 0, "unknown"),
    ],
)
def test_an_impossible_change_of_pstate_is_refused(host, pstate, message):
    policy = scripted(
        at_0=lambda c: c.start(c.jobs[0], [0]),
        at_1=lambda c: c.set_pstate([1], 2),
        at_2=lambda c: c.set_pstate([host], pstate),
    )
    with pytest.raises(SchedulingError, match=message):
        simulate(hosts(3, sleepy_type()), workload(job(1000)), policy)


def test_jobs_left_in_the_queue_are_an_error_that_lists_them():
    with pytest.raises(SchedulingError, match=r"at 7 s, nothing more can happen.*w0!0, w0!1"):
        simulate(hosts(), workload(job(1), job(1, at=7)), scripted())


def test_a_scheduler_that_only_ever_wakes_itself_does_not_hang():
    class Dithering(Policy):
        def decide(self):
            self.cluster.wake_at(self.cluster.now + 3600)

    with pytest.raises(SchedulingError, match=r"only asks to be woken again.*w0!0"):
        simulate(hosts(), workload(job(1)), Dithering)


@pytest.mark.parametrize("profile", [Composed((Homogeneous(1.0, 5.0),)), BatsimOnly("smpi")])
def test_the_embedded_engine_never_drops_communication(profile):
    with pytest.raises(InputError, match=r"SimGrid|Batsim"):
        simulate(hosts(2), workload(job(0, size=2, profile=profile)), engine="embedded")


def test_a_host_without_wattage_is_an_error():
    with pytest.raises(InputError, match='"h000000" has no wattage_per_state'):
        simulate(hosts(wattages=()), workload(job(1)))


def test_a_scheduler_that_stops_the_clock_does_not_hang():
    class Spinning(Policy):
        def decide(self):
            self.cluster.wake_at(self.cluster.now)

    with pytest.raises(SchedulingError, match="time stands still"):
        simulate(hosts(), workload(job(1, at=5)), Spinning)


@pytest.mark.parametrize("host", [-1, 2])
def test_a_question_about_an_unknown_host_is_refused(host):
    with pytest.raises(SchedulingError, match=f"host {host} is unknown"):
        simulate(hosts(2), workload(job(1)), scripted(at_0=lambda cluster: cluster.intensity(host)))
