import pytest

from carbonplug import InputError, compare, simulate
from carbonplug.cluster.policy import Policy
from carbonplug.engine.dependencies import NEVER_RAN
from carbonplug.formats.batsim.convert import to_batsim
from carbonplug.simgrid import library
from tests.support import ROOT, host_type, hosts, job, mixed_hosts, sleepy_type, workload
from tests.workflows import by_id, diamond, flow, random_tasks, task


@pytest.mark.parametrize("scheduler", ["fcfs", "easy", "first-fit", "fillerSched", "easyBackfill"])
def test_a_task_waits_from_when_it_became_ready(scheduler):
    result = simulate(hosts(1), diamond(), scheduler)
    assert by_id(result, "submission_time") == pytest.approx({"a": 0, "b": 10, "c": 10, "d": 60}, abs=0.1)
    assert by_id(result, "waiting_time") == pytest.approx({"a": 0, "b": 0, "c": 20, "d": 0}, abs=0.1)
    assert result.summary.energy_joules == pytest.approx(65 * 200, rel=1e-3)


@pytest.mark.skipif(not library.available(), reason="SimGrid is not installed")
def test_simgrid_runs_dependencies():
    results = [
        simulate(ROOT / "platforms/cluster32.xml", diamond(), intensity=100, engine=engine)
        for engine in ("embedded", "simgrid")
    ]
    assert results[1].summary.settings["engine"] == "simgrid"
    assert by_id(results[1], "finish_time") == pytest.approx({"a": 10, "b": 30, "c": 40, "d": 45})
    assert results[1].summary.energy_joules == pytest.approx(results[0].summary.energy_joules)


@pytest.mark.parametrize("scheduler", ["easy", "fillerSched"])
def test_what_waits_for_a_failed_task_never_runs(scheduler):
    tasks = flow(task("a", 1, status="FAILED"), task("b", 9), task("c", 1, "a", "b"), task("d", 1, "c", "a"))
    for _ in range(2):
        summary = simulate(hosts(2), tasks, scheduler).summary
        assert (summary.jobs, summary.skipped_by_reason) == (2, {NEVER_RAN: 2})


def test_what_waits_for_a_task_that_fits_nowhere_never_runs():
    summary = simulate(hosts(1), flow(task("a", 5), task("b", 1, "a", cpus=2), task("c", 1, "b"))).summary
    assert (summary.jobs_successful, summary.jobs_rejected, summary.jobs_skipped) == (1, 1, 1)


class Refuser(Policy):
    def decide(self):
        for waiting in list(self.cluster.waiting):
            self.cluster.reject(waiting)


def test_a_scheduler_may_reject_the_first_task():
    summary = simulate(hosts(1), diamond(), Refuser).summary
    assert (summary.jobs_rejected, summary.jobs_skipped) == (1, 3)


def test_tasks_that_are_not_ready_at_the_end_are_noted():
    assert "count nowhere else: 3." in simulate(hosts(1), diamond(), until=5).summary.notes[-1]


def test_a_cycle_is_refused():
    with pytest.raises(InputError, match="cycle: a -> b -> a"):
        flow(task("a", 1, "b"), task("b", 1, "a"))


def test_a_task_takes_the_time_measured_on_its_node():
    """The third host was not measured, so it scales the first run by speed."""
    platform = mixed_hosts(host_type(speed=2), host_type(speed=4, properties={"node": "big"}), host_type())
    runs = [task(id, seconds, node=node) for id in "abc" for node, seconds in (("h000000", 10), ("big", 70))]
    assert by_id(simulate(platform, flow(*runs), "fcfs"), "execution_time") == {"a": 10, "b": 70, "c": 20}


def test_workflows_run_beside_each_other_and_beside_jobs():
    result = simulate(hosts(5), [diamond(), workload(job(7, at=3)), diamond()])
    assert (result.summary.jobs_successful, result.summary.makespan_seconds) == (9, 45)


@pytest.mark.parametrize(
    "scheduler", ["easy+shutdown", "fastest-host+right-size", "green-window", "as-logged"]
)
@pytest.mark.parametrize("seed", range(5))
def test_a_task_runs_once_all_its_parents_have_succeeded(scheduler, seed):
    tasks = random_tasks(seed, failing=0.1)
    result = simulate(hosts(3, sleepy_type(cores=4)), flow(*tasks), scheduler)
    ready, ends, good = (by_id(result, name) for name in ("submission_time", "finish_time", "success"))
    for each in tasks:
        assert (each.id in ready) == all(good.get(up) for up in each.parents)
        if each.id in ready:
            assert ready[each.id] == max((ends[up] for up in each.parents), default=0)
    assert result.summary.jobs + result.summary.jobs_skipped == len(tasks)


def test_a_comparison_of_workflows_has_no_bound():
    comparison = compare(hosts(2), diamond(), ["fcfs", "first-fit"])
    assert [each.summary.makespan_seconds for each in comparison.results.values()] == [45, 45]
    assert comparison.bound_grams is None


def test_batsim_is_not_given_a_workflow():
    with pytest.raises(InputError, match="is a workflow"):
        to_batsim(diamond(), hosts(1))
    with pytest.raises(InputError, match="is a workflow"):
        simulate(ROOT / "platforms/cluster32.xml", diamond(), intensity=1, engine="batsim")
