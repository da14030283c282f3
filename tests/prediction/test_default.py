"""The default predictor, on synthetic runs whose truth is known."""

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from carbonplug.errors import InputError
from carbonplug.formats.workflows.nodes import Node
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.prediction.fitting import fit_predictor

NODES = [
    Node("local", 100, 100),
    Node("twin", 100, 100, cores=4, idle_watts=50, watts_per_percent=2, memory_watts_per_gib=0.5),
    Node("slow", 50, 50),
    Node("bad disk", 100, 10),
]


def runs(task="align", node="local", workflow="w", times=1.0, sizes=(1, 2, 4), fixed=0, **more):
    """5 s and 10 s for each unit of input."""
    return [TaskRecord(task, fixed + n, times * (5 + 10 * n), workflow, node, **more) for n in sizes]


def predicted(profile, node="local", history=(), task="align", size=100, **more):
    return fit_predictor(profile, NODES, history).predict(
        [TaskRecord(task, size, workflow="w", **more)], node
    )


def test_a_line_extends_far_and_its_interval_widens():
    near, far = predicted(runs(), size=3), predicted(runs(), size=100)
    assert (near.runtime_seconds[0], far.runtime_seconds[0]) == pytest.approx((35, 1005))
    assert 1 < near.runtime_high_seconds / 35 < far.runtime_high_seconds / 1005


def test_a_fixed_reference_file_changes_nothing():
    assert predicted(runs(fixed=3e9), size=3e9 + 100).runtime_seconds == pytest.approx(1005)


def test_noise_in_a_constant_task_is_not_extended():
    profile = [
        TaskRecord("align", size, seconds, node="local") for size, seconds in [(1, 20), (2, 24), (4, 21)]
    ]
    assert 20 < predicted(profile, size=1000).runtime_seconds[0] < 24


@pytest.mark.parametrize(
    ("node", "cpu_percent", "factor"),
    [("slow", 100, 2), ("bad disk", 100, 1), ("bad disk", 50, 5.5), ("twin", 100, 1), ("twin", 800, 2)],
)
def test_each_task_feels_only_what_it_uses(node, cpu_percent, factor):
    assert predicted(runs(cpu_percent=cpu_percent), node).runtime_seconds == pytest.approx(1005 * factor)


def test_history_corrects_like_named_tasks_and_narrows_their_interval():
    history = []
    for task, times in [("LIB_ALIGN", 1.3), ("LIB_SORT", 0.8), ("LIB_CALL", 1), ("LIB_PLOT", 1)]:
        history += runs(task, workflow="other") + runs(task, "twin", "other", times)
    profile = runs("align") + runs("sort") + runs("count")
    align, sort, count = (predicted(profile, "twin", history, task) for task in ("align", "sort", "count"))
    assert 1.1 < align.runtime_seconds / 1005 < 1.3
    assert 0.8 < sort.runtime_seconds / 1005 < 0.9
    assert count.runtime_seconds == pytest.approx(1005, rel=0.02)
    assert (
        align.runtime_high_seconds / align.runtime_seconds
        < count.runtime_high_seconds / count.runtime_seconds
    )


def test_history_overrules_a_benchmark_that_is_far_off():
    history = [run for task in "abc" for run in runs(task, workflow="x") + runs(task, "twin", "x", 3)]
    assert predicted(runs(), "twin", history).runtime_seconds == pytest.approx(3015, rel=0.03)


def test_the_targets_own_runs_are_not_translated():
    unseen = predicted(runs(), "slow", runs("index", "slow", "other"), "index")
    assert (unseen.runtime_seconds[0], unseen.source) == (pytest.approx(1005), ["history"])
    assert predicted(runs(), "slow", runs(node="slow", times=3, sizes=[50])).runtime_seconds == pytest.approx(
        3015
    )


def test_a_task_that_matches_nothing_gets_the_median_and_a_wide_interval():
    result = predicted(runs("a") + runs("b", times=2) + runs("c", times=9), task="new")
    assert (result.runtime_seconds[0], result.source) == (pytest.approx(2010), ["fallback"])
    assert result.runtime_high_seconds > 3 * 2010


def test_bytes_read_stand_in_for_unknown_sizes():
    profile = [TaskRecord("align", None, 5 + 10 * n, node="local", read_bytes=n) for n in (1, 2, 4)]
    assert predicted(profile, size=None, read_bytes=100).runtime_seconds == pytest.approx(1005)
    blind = predicted(profile, size=None)
    assert (blind.runtime_seconds[0], blind.basis[0].endswith("no input size")) == (25, True)


def test_energy_follows_the_power_line_and_is_unknown_without_one():
    profile = runs(cpu_percent=200, memory_bytes=2**32)
    result = predicted(profile, "twin", runtime_seconds=1, cpu_percent=1)
    assert result.dynamic_energy_joules == pytest.approx(1005 * 2 * 50)
    assert result.memory_energy_joules == pytest.approx(1005 * 4 * 0.5)
    assert predicted(profile).frame()[["dynamic_energy_joules", "memory_energy_joules"]].isna().all(axis=None)


def test_runs_must_say_where_they_ran(tmp_path):
    path = tmp_path / "trace.txt"
    path.write_text("name,realtime,input_bytes\nalign,15000,1\nalign,25000,2\n")
    with pytest.raises(InputError, match="NODE=FILE"):
        fit_predictor(path, NODES)
    assert predicted(f"slow={path}").runtime_seconds == pytest.approx(1005 / 2)


def test_history_on_unknown_nodes_is_counted(tmp_path):
    path = tmp_path / "history.csv"
    path.write_text("node,task,input_bytes,runtime_seconds\nslow,a,1,2\nretired,a,1,2\n")
    assert fit_predictor(runs(), NODES, path).left_out == {"retired": 1}


SIZES = st.none() | st.floats(0, 1e15)
RUNS = st.builds(
    TaskRecord,
    st.sampled_from("ab"),
    SIZES,
    st.floats(0, 1e7),
    st.sampled_from("vw"),
    st.sampled_from(["local", "twin"]),
    cpu_percent=st.none() | st.floats(0, 1e4),
)


@given(
    st.lists(RUNS, min_size=1), st.lists(RUNS), st.lists(st.tuples(st.sampled_from("abc"), SIZES), min_size=1)
)
@settings(suppress_health_check=[HealthCheck.too_slow])
@example([TaskRecord("a", size, 1.0, node="local") for size in (0, 5e-324)], [], [("a", 1e15)])
def test_every_task_gets_a_positive_time_within_its_interval_whatever_the_order(profile, history, rows):
    predictor, tasks = fit_predictor(profile, NODES, history), [TaskRecord(*row) for row in rows]
    result = predictor.predict(tasks, "twin")
    assert (result.runtime_low_seconds > 0).all()
    assert (result.runtime_low_seconds < result.runtime_seconds).all()
    assert (result.runtime_seconds < result.runtime_high_seconds).all()
    assert np.isfinite([result.runtime_high_seconds, result.dynamic_energy_joules]).all()
    assert predictor.predict(tasks[::-1], "twin").runtime_seconds[::-1] == pytest.approx(
        result.runtime_seconds
    )
