"""Joules, against arithmetic by hand and SimGrid's own plugin. The hosts are described in conftest.py."""

import pytest
from pytest import approx

PTASKS = ["--cfg=host/model:ptask_L07"]
BOTH_METERS = "show([carbon.energy_joules('a'), plugin_joules('a')])"
PAPER_HOST = """
<host id="a" speed="12Gf" pstate="0" core="6">
  <prop id="wattage_per_state" value="10:25:40"/>
  <prop id="wattage_off" value="1.0"/>
  <prop id="carbon_intensity" value="98.348"/>
</host>
<host id="master_host" speed="1Gf"/>
"""


@pytest.mark.parametrize(
    ("code", "seconds", "watts"),
    [
        pytest.param("a.turn_off(); sleep_for(100)", 100, 1, id="off"),
        pytest.param("sleep_for(100)", 100, 10, id="idle"),
        pytest.param("a.add_actor('one', execute, 182e9)", 182 / 12, 27.5, id="one core"),
        pytest.param(
            "for _ in range(6): a.add_actor('all', execute, 182e9 / 6)", 182 / 72, 40, id="all cores"
        ),
    ],
)
@pytest.mark.parametrize("changing", [False, True], ids=["fixed", "changing"])
def test_scenarios_of_the_paper(child, code, seconds, watts, changing):
    child.platform(PAPER_HOST)
    joules, grams = child.simulate(
        code,
        enable="intensity={0: 400, 1: 50, 2: 100}" if changing else "",
        plugin=True,
        after=f"{BOTH_METERS}; show(carbon.carbon_grams(a))",
    )
    integral = 400 + 50 + 100 * (seconds - 2) if changing else 98.348 * seconds
    assert joules == approx([watts * seconds] * 2)
    assert grams == approx(watts * integral / 3.6e6)


@pytest.mark.parametrize("flags", [[], PTASKS], ids=["default model", "ptask model"])
@pytest.mark.parametrize(
    ("code", "joules"),
    [
        pytest.param(
            "a.add_actor('x', execute, 20e9); sleep_for(10); a.pstate = 1",
            10 * 160 + 20 * 80,
            id="pstate changes under an execution",
        ),
        pytest.param("sleep_for(5); a.pstate = 2; sleep_for(10)", 5 * 100 + 10 * 20, id="pstate of speed 0"),
        pytest.param(
            "a.add_actor('x', execute, 1e12); a.add_actor('y', execute, 1e12); sleep_for(10); a.turn_off()",
            2000,
            id="10 s at 200 W, then turned off",
        ),
        pytest.param(
            "a.turn_off(); sleep_for(10); a.turn_on(); sleep_for(1)", 10 * 10 + 100, id="off and on"
        ),
        pytest.param(
            "for flops in (1e9, 4e9, 4e9): a.add_actor('x', execute, flops)",
            4.5 * 200,
            id="three executions share two cores",
        ),
        pytest.param(
            "x = a.add_actor('x', execute, 1e12); sleep_for(3); x.kill(); sleep_for(2)",
            3 * 160 + 2 * 100,
            id="killed",
        ),
    ],
)
def test_agrees_with_simgrids_plugin(child, code, joules, flags):
    assert child.simulate(code, flags=flags, plugin=True, after=BOTH_METERS) == [approx([joules, joules])]


def test_parallel_task_after_an_idle_gap_is_right_where_the_plugin_is_not(child):
    [(ours, plugins)] = child.simulate(
        "sleep_for(100); parallel_execute([a, b], [10e9, 10e9], [0] * 4)",
        flags=PTASKS,
        plugin=True,
        after=BOTH_METERS,
    )
    assert ours == approx(100 * 100 + 10 * 160)
    assert plugins == approx(110 * 160)


def test_parallel_task_draws_less_on_one_host_while_the_other_holds_it_back(child):
    [joules] = child.simulate(
        """
        task = exec_init([a, b], [10e9, 10e9], [0] * 4).start()
        sleep_for(4)
        b.pstate = 1
        sleep_for(4)
        b.pstate = 0
        task.wait()
        """,
        flags=PTASKS,
        after="show([Engine.clock, carbon.energy_joules(a)])",
    )
    assert joules == approx([12, 8 * 160 + 4 * 140])


def test_suspended_execution_draws_nothing(child):
    [joules] = child.simulate(
        """
        work = exec_init(5e9)
        work.host = a
        work.start()
        sleep_for(2)
        work.suspend()
        sleep_for(10)
        work.resume()
        work.wait()
        """,
        after="show(carbon.energy_joules(a))",
    )
    assert joules == approx(5 * 160 + 10 * 100)


def test_migrated_execution_is_paid_for_where_it_runs(child):
    [joules] = child.simulate(
        "x = a.add_actor('x', execute, 10e9); sleep_for(3); x.host = b",
        after="show([carbon.energy_joules(a), carbon.energy_joules(b)])",
    )
    assert joules == approx([3 * 160 + 7 * 100, 3 * 100 + 7 * 160])
    assert child.events() == "s0 e10"


def test_speed_profile_under_a_changing_intensity(child):
    [figures] = child.simulate(
        "a.add_actor('x', execute, 15e9)",
        enable="intensity={0: 360, 15: 720}",
        before=r"a.set_speed_profile('0 1\n10 0.5\n', -1)",
        plugin=True,
        after="show([carbon.energy_joules(a), plugin_joules('a'), carbon.carbon_grams(a)])",
    )
    assert figures == approx([3000, 3000, (10 * 160 + 5 * 140 + 2 * 5 * 140) / 10_000])


@pytest.mark.parametrize(("code", "watts"), [("pass", 100), ("a.add_actor('x', execute, 1e12)", 160)])
def test_state_profile_under_a_changing_intensity(child, code, watts):
    [figures] = child.simulate(
        f"{code}; sleep_for(40)",
        enable="intensity={0: 360, 20: 720}",
        before=r"a.set_state_profile('10 0\n30 1\n', -1)",
        after="show([carbon.energy_joules(a), carbon.carbon_grams(a)])",
    )
    early, late = 10 * watts + 10 * 10, 10 * 10 + 10 * 100
    assert figures == approx([early + late, (early + 2 * late) / 10_000])
    assert [event for event in child.events().split() if event[0] == "p"] == ["p10", "p30"]


def test_figures_can_be_read_during_the_run(child):
    shown = child.simulate("""
        a.add_actor('x', execute, 10e9)
        for _ in range(2):
            sleep_for(6)
            show([carbon.power_watts(a), carbon.energy_joules(a), carbon.carbon_grams(a)])
        b.turn_off()
        show([carbon.power_watts(), carbon.energy_joules(), carbon.grams_per_kwh(b)])
    """)
    assert shown == [approx([160, 960, 0.096]), approx([100, 1800, 0.18]), approx([110, 3000, 360])]
