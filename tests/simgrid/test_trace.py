"""The rows of the trace, and that the simulation does not notice being watched."""

import pytest

ON_A = """
def start(flops):
    work = exec_init(flops)
    work.host = a
    return work.start()
"""


def test_rows_hold_the_running_totals_of_the_platform(child):
    child.simulate(
        "sleep_for(5); a.add_actor('x', execute, 10e9).join(); b.pstate = 1; sleep_for(2); b.turn_off()"
    )
    rows = child.trace()
    assert list(rows[0]) == ["time", "energy", "carbon_emission", "event_type", "ecarbon"]
    assert child.events() == "s5 e15 p15 p17"
    assert [float(row["energy"]) for row in rows] == pytest.approx([1000, 3600, 3600, 3900])
    assert [float(row["carbon_emission"]) for row in rows] == pytest.approx([0.1, 0.36, 0.36, 0.39])
    assert [float(rows[1]["ecarbon"]), rows[2]["ecarbon"]] == [pytest.approx(0.026), "NA"]


@pytest.mark.parametrize("flags", [[], ["--cfg=host/model:ptask_L07"]], ids=["default model", "ptask model"])
@pytest.mark.parametrize(
    ("code", "events"),
    [
        pytest.param(
            "x, y = start(3e9), start(7e9); sleep_for(20); y.wait(); x.wait()", "s0 s0 e3 e7", id="late"
        ),
        pytest.param("x = exec_async(3e9); sleep_for(20)", "s0 e3", id="never waited for"),
        pytest.param("x = exec_init(3e9); sleep_for(2); x.wait()", "s2 e5", id="started by its wait"),
        pytest.param("x = start(9e9); sleep_for(2); x.cancel(); sleep_for(20)", "s0 e2", id="cancelled"),
        pytest.param("ActivitySet([start(4e9), start(1e9)]).wait_all()", "s0 s0 e1 e4", id="in a set"),
        pytest.param("x = start(9e9); sleep_for(2)", "s0 e2", id="dies with its actor"),
    ],
)
def test_asynchronous_execution_ends_when_its_work_does(child, code, events, flags):
    child.simulate(code, before=ON_A, flags=flags)
    assert child.events() == events


def test_execution_whose_host_fails_ends_there(child):
    child.simulate("a.add_actor('x', execute, 9e9); sleep_for(2); a.turn_off(); sleep_for(20)")
    assert child.events() == "s0 e2 p2"


def test_reading_figures_meanwhile_leaves_the_trace_as_it_is(child):
    code = "x = start(3e9); sleep_for(1); {0}; y = start(4e9); {0}; y.wait(); {0}; a.pstate = 1"
    child.simulate(code.format("carbon.carbon_grams()"), before=ON_A)
    assert child.events() == "s0 s1 e3 e5 p5"
    assert [float(row["energy"]) for row in child.trace()] == pytest.approx([0, 260, 860, 1380, 1380])


def test_tasks_run_without_any_actor(child):
    [joules] = child.run("""
        carbon = carbonplug.simgrid.enable(trace="trace.csv")
        engine = Engine(["test"])
        engine.load_platform("platform.xml")
        task = ExecTask.init("task", 4e9, Host.by_name("a"))
        task.enqueue_firings(2)
        engine.run()
        show(carbon.energy_joules("a"))
    """)
    assert joules == pytest.approx(8 * 160)
    assert child.events().split()[-1] == "e8"


def test_simulation_without_events_gets_a_trace_without_rows(child):
    child.simulate("sleep_for(1)")
    assert (child.folder / "trace.csv").read_text() == "time,energy,carbon_emission,event_type,ecarbon\n"


def test_run_in_steps_is_traced_and_reported_once_at_exit(child):
    child.run("""
        def main():
            carbonplug.simgrid.enable(trace="trace.csv")
            engine = Engine(["test"])
            engine.load_platform("platform.xml")
            Host.by_name("a").add_actor("x", execute, 3e9)
            engine.run_until(2)
            engine.run_until(max_date=10)
        main()
    """)
    assert child.events() == "s0 e3"
    assert [line for line in child.stderr.splitlines() if "carbonplug" in line] == [
        "[carbonplug] host a: 1180.000 J, 0.118000 g CO2e",
        "[carbonplug] host b: 1000.000 J, 0.100000 g CO2e",
        "[carbonplug] all hosts: 2180.000 J, 0.218000 g CO2e",
    ]


def test_times_order_and_pids_are_the_same_to_the_last_bit(child):
    code = """
        import random
        random.seed(1)
        def work():
            for _ in range(20):
                execute(random.choice([0, 1e9, 1e9 / 3]))
                sleep_for(random.choice([0, 1, 0.7]))
                get_host().pstate = random.randrange(2)
                {}
                show([get_pid(), Engine.clock])
        for host in (a, a, a, b, b):
            host.add_actor("worker", work)
    """
    after = "show([Engine.clock, len(engine.all_actors)])"
    watched = child.simulate(
        code.format("carbon.carbon_grams()"),
        enable="intensity={0: 1, 0.3: 2}, repeat_intensity=True",
        after=after,
    )
    assert len(watched) == 101
    assert watched == child.simulate(code.format(""), enable=None, after=after)


def test_endless_series_does_not_keep_a_deadlock_alive(child):
    shown = child.simulate(
        "sleep_for(5); Mailbox.by_name('silent').get()",
        enable="intensity={0: 1, 60: 2}, repeat_intensity=True",
        after="show(Engine.clock)",
    )
    assert shown == [5]


def test_call_that_blocks_with_the_gil_does_not_hang_beside_a_starting_execution(child):
    shown = child.simulate(
        """
        work = exec_async(5e9)
        show(work.remaining)
        work.wait()
        """,
        before="b.add_actor('other', lambda: (yield_(), execute(1e9)))",
    )
    assert shown == [5e9]
