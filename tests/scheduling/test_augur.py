import random

import pytest

from carbonplug import InputError, simulate
from carbonplug.scheduling.pybatsim.adapter import PolicyScheduler
from tests.support import host_type, hosts, job, mixed_hosts, sleepy_type, workload
from tests.workflows import by_id, diamond, flow, random_tasks, task, write_predictions

A, B = "h000000", "h000001"


@pytest.fixture
def predict(tmp_path):
    return lambda *rows, **options: write_predictions(tmp_path / "predicted.csv", rows) | options


def placed(platform, tasks, options, scheduler="augur+shutdown"):
    return by_id(simulate(platform, tasks, scheduler, options), "allocated_resources")


@pytest.mark.parametrize(
    ("options", "host"),
    [
        ({"objective": "finish"}, "0"),
        ({"objective": "energy"}, "1"),
        ({"objective": "carbon"}, "2"),
        ({"slack": 0.15}, "1"),
        ({"max_makespan": "105s"}, "0"),
    ],
)
def test_each_objective_has_its_host(predict, options, host):
    """100 s at 400 W and 300 g/kWh; 110 s at 100 W and 300 g/kWh; 120 s at 200 W and 10 g/kWh."""
    kinds = [
        host_type(0, watts, wattage_off=0, intensity=grams)
        for watts, grams in ((400, 300), (100, 300), (200, 10))
    ]
    given = predict(("a", A, 100), ("a", B, 110), ("a", "h000002", 120), **options)
    assert placed(mixed_hosts(*kinds), flow(task("a", 1)), given) == {"a": host}


def test_idle_power_counts_only_where_a_task_keeps_the_host_awake(predict):
    """On the first host a core adds 50 W to 100 W. On the second it adds 10 W to 200 W."""
    platform = mixed_hosts(
        host_type(100, 200, cores=2, wattage_off=0), host_type(200, 220, cores=2, wattage_off=0)
    )
    tasks, given = flow(task("a", 100), task("b", 100)), predict(("a", A, 100), ("b", A, 100))
    assert placed(platform, tasks, given) == {"a": "0", "b": "0"}
    assert placed(platform, tasks, given, "augur") == {"a": "1", "b": "1"}


@pytest.mark.parametrize(("slack", "makespan"), [(0.5, 100), (1, 200)])
def test_a_task_waits_for_the_cleaner_host_within_the_limit(predict, slack, makespan):
    platform = mixed_hosts(host_type(0, 100, intensity=500), host_type(0, 100, intensity=10))
    given = predict(("a", A, 100), ("b", A, 100), slack=slack)
    assert (
        simulate(platform, flow(task("a", 100), task("b", 100)), "augur", given).summary.makespan_seconds
        == makespan
    )


def test_it_follows_predictions_and_the_engine_the_truth(predict):
    truth = flow(task("a", 10, node=A), task("a", 500, node=B))
    result = simulate(hosts(2), truth, "augur", predict(("a", A, 90), ("a", B, 20)))
    assert (by_id(result, "allocated_resources"), result.summary.makespan_seconds) == ({"a": "1"}, 500)


def test_a_task_that_is_late_sends_the_next_elsewhere(predict):
    given = predict(("a", A, 10), ("b", A, 10), ("c", A, 9), ("d", A, 9))
    result = simulate(hosts(2), flow(task("a", 1000), *(task(id, 1) for id in "bcd")), "augur", given)
    assert sorted(by_id(result, "finish_time").values()) == [1, 2, 3, 1000]


@pytest.mark.parametrize("seed", range(15))
def test_true_predictions_keep_the_limit(predict, seed):
    tasks = random_tasks(seed)
    kinds = [host_type(50, 90 * speed, speed=speed, cores=cores) for speed, cores in ((4, 4), (1, 8), (2, 2))]
    given = predict(*((each.id, A, each.runtime_seconds) for each in tasks))
    summary = simulate(mixed_hosts(*kinds), flow(*tasks), "augur", given).summary
    quickest = simulate(mixed_hosts(*kinds), flow(*tasks), "augur", given | {"objective": "finish"}).summary
    planned = quickest.policy_figures["predicted_makespan_seconds"]
    assert quickest.makespan_seconds <= planned + 1e-3
    assert summary.policy_figures["makespan_limit_seconds"] == pytest.approx(1.25 * planned)
    assert summary.makespan_seconds <= summary.policy_figures["makespan_limit_seconds"] + 1e-3


@pytest.mark.parametrize("scheduler", ["augur", "augur+shutdown", "augur+shutdown+right-size"])
@pytest.mark.parametrize("seed", range(10))
def test_wrong_predictions_failures_and_outages_leave_nothing_stuck(predict, tmp_path, scheduler, seed):
    tasks, chance = random_tasks(seed, 40, failing=0.05), random.Random(seed)
    given = predict(*((each.id, A, chance.randint(0, 300)) for each in tasks))
    events = tmp_path / "events.txt"
    events.write_text(
        '{"type": "machine_unavailable", "resources": "0-1", "timestamp": 30}\n'
        '{"type": "machine_available", "resources": "0-1", "timestamp": 900}\n'
    )
    platform = mixed_hosts(*(sleepy_type(cores=cores) for cores in (4, 4, 2)))
    inputs = [flow(*tasks), workload(job(50, at=20, size=2), job(5, at=70))]
    ours, plain = (
        simulate(platform, inputs, *how, events=events).summary for how in ((scheduler, given), ())
    )
    assert (ours.jobs_completed, ours.jobs_skipped) == (plain.jobs_completed, plain.jobs_skipped)


def test_plain_jobs_need_no_predictions():
    summary = simulate(hosts(2), workload(job(10, walltime=20), job(10, size=2)), "augur").summary
    assert summary.jobs_successful == 2
    assert "Jobs without a prediction, planned by their request or a guess: 2." in summary.notes


def test_a_workflow_needs_predictions(predict):
    for options, message in (
        ({}, "-o predictions=FILE.csv"),
        (predict(("a", A, 1)), 'no prediction for task "b"'),
    ):
        with pytest.raises(InputError, match=message):
            simulate(hosts(1), diamond(), "augur", options)
    with pytest.raises(InputError, match="predicts for elsewhere, but no host"):
        simulate(hosts(1), diamond(), "augur", predict(("a", "elsewhere", 1)))


def test_it_drives_batsims_protocol(predict):
    class Augur(PolicyScheduler):
        wrapped_policy = "augur"

    given = predict(*((id, node, seconds) for id in "abcd" for node, seconds in ((A, 100), (B, 10))))
    platform = hosts(2, properties={"wattage_per_state": "100:100:200", "carbon_intensity": "100"})
    result = simulate(platform, diamond(), Augur(given))
    assert by_id(result, "allocated_resources") == dict.fromkeys("abcd", "1")
