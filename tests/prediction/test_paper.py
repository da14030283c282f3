"""The paper's equations, by hand. The nodes are those of its Table II."""

import numpy as np
import pytest

from carbonplug.formats.workflows.nodes import Node
from carbonplug.formats.workflows.task_records import TaskRecord
from carbonplug.prediction.fitting import fit_predictor
from carbonplug.prediction.paper import paper_factor

GIB = 2**30
NEPTUNE = Node("neptune", 306.29, 91.7, 32, 64 * GIB, 58.5277, 0.649833, 0.262427, zip_score=1779)
JUPITER = Node("jupiter", 1056.95, 952, 32, 256 * GIB, 70.3309, 0.903594, zip_score=2711)
DIANA = Node("diana", 519.69, 127, 96, 192 * GIB, zip_score=2973)
FACTOR = 0.5 * 2711 / 1779 + 0.5 * (952 / 256) / (91.7 / 64)


def runs(seconds, task="a", node="jupiter", **more):
    return [TaskRecord(task, size, each, node=node, **more) for size, each in enumerate(seconds, 1)]


def predicted(profile, tasks, node="jupiter", history=()):
    return fit_predictor(profile, [NEPTUNE, JUPITER], history, "paper").predict(tasks, node)


def test_jupiter_to_neptune_is_2_06():
    assert round(paper_factor(JUPITER, NEPTUNE), 2) == 2.06
    assert predicted(runs([10]), [TaskRecord("a", 1)], "neptune").runtime_seconds == pytest.approx(
        10 * FACTOR
    )


def test_unequal_cores_weigh_the_cpu_more_and_count_only_downwards():
    memory = (127 / 192) / (91.7 / 64)
    assert paper_factor(DIANA, NEPTUNE) == pytest.approx(0.7 * (2973 / 1779 + 3) / 2 + 0.3 * memory)
    assert paper_factor(NEPTUNE, DIANA) == pytest.approx(0.7 * 1779 / 2973 + 0.3 / memory)


@pytest.mark.parametrize(
    ("seconds", "correlation", "shape", "expected"),
    [
        ([30, 10, 50, 20], 0.076, "median", 25),
        # Each of 100 trees closes a tenth of the gap between the mean and the last run.
        ([10, 40, 20, 50], 0.707, "gradient boosting", 50 - 20 * 0.9**100),
        ([10, 30, 20, 40], 0.8, "line", 5 + 8 * 100),
    ],
)
def test_the_three_cases(seconds, correlation, shape, expected):
    assert np.corrcoef([1, 2, 3, 4], seconds)[0, 1] == pytest.approx(correlation, abs=1e-3)
    result = predicted(runs(seconds), [TaskRecord("a", 100)])
    assert result.runtime_seconds == pytest.approx(expected, rel=1e-9)
    assert result.basis[0].startswith(shape)


def test_dynamic_and_memory_energy():
    result = predicted(runs([3600], cpu_percent=400), [TaskRecord("a", 1, memory_bytes=8 * GIB)], "neptune")
    assert result.dynamic_energy_joules == pytest.approx(3600 * FACTOR * 0.649833 * 400 / 32)
    assert result.memory_energy_joules == pytest.approx(3600 * FACTOR * 8 * 0.392)


def test_the_reflector_gives_unseen_tasks_a_model_and_profiled_ones_their_cpu_use():
    history = [
        *runs([999], "OTHER:X:A", "neptune", workflow="OTHER", cpu_percent=250),
        *runs([70], "OTHER:X:B", "neptune", workflow="OTHER", cpu_percent=50),
        *runs([5], "OTHER:X:C", "jupiter", workflow="OTHER"),
    ]
    tasks = [TaskRecord(f"P:Y:{name}", 1) for name in "ABC"]
    result = predicted(runs([10], "P:Y:A", cpu_percent=100), tasks, "neptune", history)
    assert result.source == ["profile", "history", "fallback"]
    assert result.runtime_seconds == pytest.approx(FACTOR * np.array([10, 70, 10]))
    assert result.cpu_percent.tolist() == [250, 50, 250]


def test_the_last_two_parts_of_a_name_come_before_the_last():
    profile = [*runs([10], "P:X:A"), *runs([20], "P:Y:A"), *runs([40], "P:Z:Y:A")]
    tasks = [TaskRecord("P:Y:A", 1), TaskRecord("Q:X:A", 1), TaskRecord("Q:W:A", 1)]
    assert predicted(profile, tasks).runtime_seconds.tolist() == [30, 10, 20]
