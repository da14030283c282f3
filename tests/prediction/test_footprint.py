import pytest

from carbonplug import InputError
from carbonplug.formats.workflows.nodes import Node
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.prediction.fitting import fit_predictor
from carbonplug.prediction.footprint import simulate_predictions

GIB = 1 << 30


def predicted(parents=("a",), **more):
    """Three one-core tasks of an hour and 10 GiB, on two cores that draw 100 W idle and 200 W busy."""
    node = Node("n", 1, 1, **{"cores": 2, "idle_watts": 100, "watts_per_percent": 1, **more})
    runs = [TaskRecord("t", size, 3600, node="n", cpu_percent=100) for size in (1, 2, 3)]
    tasks = [TaskRecord("t", 2, id=id, memory_bytes=10 * GIB) for id in "abc"]
    tasks[1].parents = tasks[2].parents = parents
    return fit_predictor(runs, [node]).predict(tasks, "n")


def test_static_energy_is_idle_power_while_a_host_runs_any_task():
    predictions = predicted()
    footprint = simulate_predictions(predictions, hosts=3, intensity=500)
    watt_hours = [200, 400, 150, 3 * 3.92]
    assert footprint.makespan_seconds == pytest.approx(7200)
    assert [joules / 3600 for joules in footprint[1:5]] == pytest.approx(watt_hours)
    assert footprint.dynamic_energy_joules == pytest.approx(predictions.dynamic_energy_joules.sum())
    assert footprint.carbon_grams == pytest.approx(sum(watt_hours) / 2)


def test_overhead_adds_time_and_static_energy_only():
    footprint = simulate_predictions(predicted(overhead_seconds=100))
    assert (footprint.makespan_seconds, footprint.carbon_grams) == (pytest.approx(7400), None)
    assert (footprint.static_energy_joules, footprint.dynamic_energy_joules) == pytest.approx((740e3, 540e3))


def test_tasks_too_large_for_the_node_take_all_of_it():
    footprint = simulate_predictions(predicted((), memory_bytes=GIB))
    assert footprint.makespan_seconds == pytest.approx(3 * 3600)
    assert "Jobs that have no known dependencies, and are ready at once: 3." in footprint.notes


@pytest.mark.parametrize("until", ["1h", "1.5h"])
def test_a_span_that_cuts_the_workflow_short_is_refused(until):
    with pytest.raises(InputError, match="has not ended"):
        simulate_predictions(predicted(), intensity=500, until=until)
