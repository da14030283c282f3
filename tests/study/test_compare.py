import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from carbonplug import InputError, Policy, simulate
from carbonplug.errors import CarbonplugError
from carbonplug.example_files import INTENSITY, PLATFORM, WORKLOAD
from carbonplug.model.platform import Footprint
from carbonplug.model.workload import Request
from carbonplug.study.compare import compare
from carbonplug.study.contenders import contenders
from tests.study.helpers import has_ended, logged_runs, run_at_gate, wait_for, write_inputs
from tests.support import HOUR, cli, hosts, job, sleepy_type, workload

LIST = ".carbonplug-files.json"
INPUTS = ("-p", "platform.xml", "-w", "jobs.json", "--intensity", "grid.csv")


class Eager(Policy):
    def begin(self):
        self.started = []

    def decide(self):
        for waiting in list(self.cluster.waiting):
            if self.cluster.fits(waiting):
                self.cluster.start(waiting)
                self.started.append(waiting.id)


class Refuse(Policy):
    def submitted(self, job):
        self.cluster.reject(job)

    def decide(self):
        pass


def test_the_run_that_ends_first_idles_until_the_other_ends_and_none_runs_twice():
    write_inputs()
    done = cli("compare", *INPUTS, "-s", "Now=delay.py", "-s", "delay.py:delay=3600", "-e", "out", "--traces")
    assert done.returncode == 0, done.stderr
    table = pd.read_csv("out/compare.csv")
    assert table.scheduler.tolist() == ["Now", "delay.py:delay=3600"]
    # 1 kWh at 300 and 0.1 kWh at 100, against 0.1 kWh at 300 and 1 kWh at 100, which is also the optimum.
    assert table.carbon_grams.tolist() == pytest.approx([310, 130])
    assert table.span_seconds.tolist() == [2 * HOUR, 2 * HOUR]
    assert table.makespan_seconds.tolist() == [HOUR, 2 * HOUR]
    assert table.carbon_saved_share.tolist() == pytest.approx([0, 180 / 310])
    assert table.share_of_possible_saving.tolist() == pytest.approx([0, 1], abs=1e-4)
    assert "emits 58.1% (180 g) less CO2e than Now, and jobs wait 1.0 h longer on average." in done.stdout
    assert pd.read_csv("out/traces/1_Now_jobs.csv").carbon_emission.tolist() == pytest.approx([300])
    (_, one, _), (_, other, _) = logged_runs()
    assert one != other


def test_each_run_is_what_simulate_gives_up_to_the_horizon_and_the_command_repeats_it():
    names = [
        "easy",
        "Short=green-window+shutdown:max_wait=3h,forecast=perfect",
        "green-window",
        "fillerSched",
    ]
    comparison = compare(PLATFORM, WORKLOAD, names, {"max_wait": "9h"}, intensity=INTENSITY, bound=False)
    horizon = comparison.table.makespan_seconds.max()
    for label, name, options, forecast in [
        ("easy", "easy", {}, "history"),
        ("Short", "green-window+shutdown", {"max_wait": "3h"}, "perfect"),
        ("green-window", "green-window", {"max_wait": "9h"}, "history"),
        ("fillerSched", "fillerSched", {}, "history"),
    ]:
        result = comparison.results[label]
        same = {"intensity": INTENSITY, "start": result.summary.start, "until": horizon, "forecast": forecast}
        alone = simulate(PLATFORM, WORKLOAD, name, options, **same)
        assert result.summary.carbon_grams == pytest.approx(alone.summary.carbon_grams, rel=1e-12)
        pd.testing.assert_frame_equal(result.jobs, alone.jobs)
    assert 'Short had the forecast "perfect"' in repr(comparison)

    done = cli(*shlex.split(comparison.command.replace("\\\n", ""))[1:])
    assert done.returncode == 0, done.stderr
    again = pd.read_csv("comparison/compare.csv", converters={"carbon_grams": float})
    assert again.scheduler.tolist() == list(comparison.results)
    assert again.carbon_grams.tolist() == comparison.table.carbon_grams.tolist()


def test_classes_and_instances_that_no_other_process_could_import_can_be_compared():
    class Local(Eager):
        def __init__(self, colour: str):
            self.colour = colour

    mine = Eager()
    field = ["fcfs", Local, mine, (Local, {"colour": "red"})]
    comparison = compare(hosts(), workload(job(HOUR)), field, {"colour": "blue"}, bound=False)
    options = {label: result.summary.options for label, result in comparison.results.items()}
    assert options["Local"] == {"colour": "blue"}
    assert options["Local:colour=red"] == {"colour": "red"}
    assert mine.started == ["0"]
    assert comparison.table.carbon_grams.tolist() == pytest.approx([72] * 4)
    assert comparison.answer == "Local emits as much as fcfs, and jobs wait as long on average."


def test_a_policy_that_leaves_jobs_undone_is_not_the_answer():
    comparison = compare(hosts(), workload(job(HOUR)), {"a": Eager, "lazy": Refuse, "b": Eager})
    assert comparison.table.carbon_grams.tolist() == pytest.approx([72, 36, 72])
    assert comparison.answer.startswith("b emits as much as a")
    assert "lazy completes 0 jobs where another policy completes 1" in repr(comparison)
    assert np.isnan(comparison.table.share_of_possible_saving[1])


def test_the_bound_gets_each_jobs_latest_start(monkeypatch):
    seen = []
    monkeypatch.setattr("carbonplug.study.bound.lower_bound", lambda _, *rest: seen.extend(rest))
    jobs = workload(job(500), job(10, at=1), job(10, at=2, size=9), job(10, at=3, max_wait=900))
    compare(hosts(1, sleepy_type()), jobs, [Eager, "green-window:max_wait=100"])
    latest, horizon, can_sleep = seen
    np.testing.assert_array_equal(latest, [100, 500, np.nan, 903])
    assert (horizon, can_sleep) == (520, False)


def test_there_is_no_bound_if_a_policy_changes_speeds_or_requests():
    class Shrink(Eager):
        def submitted(self, job):
            job.request = Request(1)

    class Slow(Eager):
        def begin(self):
            super().begin()
            self.cluster.set_pstate([0], 1)

    assert compare(hosts(1, sleepy_type()), workload(job(HOUR)), [Eager, Slow]).bound_grams is None
    assert compare(hosts(2), workload(job(HOUR, size=2)), [Eager, Shrink]).bound_grams is None


@pytest.mark.parametrize(
    ("schedulers", "options", "message"),
    [
        (["easy", "green-window"], {"max_wiat": 1}, 'none of the schedulers has an option "max_wiat"'),
        (["easy:max_wait=1", "green-window"], {}, 'easy has no option "max_wait"'),
        (["easy", "green-window"], {"max_wait": "soon"}, "green-window: .* not a duration"),
        (["easy", "eazy"], {}, 'there is no scheduler "eazy"'),
        ([Eager()] * 2, {}, "cannot serve two runs"),
        ([], {}, "no scheduler was given"),
    ],
)
def test_bad_input_is_named(schedulers, options, message):
    with pytest.raises(InputError, match=message):
        compare(hosts(), workload(job(1)), schedulers, options)


def test_a_scheduler_can_have_a_label_and_options():
    found = contenders(["easy", "easy", r"My one=C:\x\a.py:sizes=[1,2], when=12:30"])
    assert [each.label for each in found] == ["easy", "easy (2)", "My one"]
    assert found[2][1:] == (r"C:\x\a.py", {"sizes": [1, 2], "when": "12:30"})
    assert contenders([each.spec for each in found]) == found


def test_a_failure_shows_the_users_traceback_stops_the_others_and_writes_nothing():
    write_inputs()
    Path("gate").write_text("5")
    done = cli("compare", *INPUTS, "-s", "delay.py:delay=5", "-s", "delay.py:delay=13", "-j", 2, "-e", "out")
    assert done.returncode == 1
    assert 'raise ValueError("an unlucky delay")' in done.stderr
    assert not Path("out").exists()
    assert all(has_ended(pid) for _, pid, _ in logged_runs())


def test_a_run_that_dies_is_named():
    write_inputs()
    with pytest.raises(CarbonplugError, match="delay=14: its process ended with status 3"):
        compare("platform.xml", "jobs.json", [Eager, "delay.py:delay=14"], intensity=1)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_comparison_leaves_no_child_and_no_file(number):
    write_inputs()
    Path("gate").write_text("5")
    arguments = ["compare", *INPUTS, "-s", "easy", "-s", "delay.py:delay=5", "-e", "out"]
    with subprocess.Popen(
        [sys.executable, "-m", "carbonplug", *arguments],
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    ) as parent:
        _, child, _ = run_at_gate(5)
        (os.killpg if number == signal.SIGINT else os.kill)(parent.pid, number)  # as a terminal does
        _, errors = parent.communicate(timeout=60)  # ends once no child holds the pipe
    wait_for(lambda: has_ended(child))
    assert parent.returncode != 0
    assert b"Traceback" not in errors
    assert not Path("out").exists()


def test_an_error_that_reads_like_an_unknown_option_does_not_drop_the_option():
    class Picky(Eager):
        def __init__(self, colour: str = "red"):
            if colour != "red":
                raise InputError('the printer has no option "colour"')

    class Easygoing(Eager):
        def __init__(self, colour: str = "red"):
            pass

    with pytest.raises(InputError, match="Picky: the printer"):
        compare(hosts(), workload(job(1)), [Picky, Easygoing], {"colour": "blue"})


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()}


def test_an_earlier_comparisons_figures_and_traces_go_and_the_users_files_stay():
    inputs = hosts(), workload(job(HOUR))
    compare(*inputs, {"a": Eager, "b": Eager}, bound=False).save("out", ["svg"])
    Path("out/figures/mine.svg").write_text("mine")
    with Path("out/figures/gantt.svg").open("a") as retouched:
        retouched.write("<!-- mine too -->")
    written = compare(*inputs, {"c": Eager}).save("out")
    theirs = {"figures/mine.svg", "figures/gantt.svg"}
    assert files_in("out") == {path.relative_to("out").as_posix() for path in written} | theirs | {LIST}

    write_inputs()
    done = cli("compare", *INPUTS, "-s", "easy", "-e", "out")
    assert files_in("out") == {"compare.csv", "report.html"} | theirs
    assert not Path("out/traces").exists()
    assert "not from this comparison: out/figures/gantt.svg, out/figures/mine.svg" in done.stdout


def test_only_files_of_a_comparisons_own_folders_go_by_a_stored_list_of_format_1():
    write_inputs()
    for name in ("figures/power.png", "traces/grid.csv", "notes.txt"):
        Path("out", name).parent.mkdir(parents=True, exist_ok=True)
        Path("out", name).write_text("time,carbon_intensity\n0,300\n")
    Path("out", LIST).write_bytes((Path(__file__).parent / "stored/files-1.json").read_bytes())
    compare("platform.xml", "jobs.json", [Eager], intensity="out/traces/grid.csv", traces=False).save("out")
    assert files_in("out") == {"compare.csv", "report.html", "traces/grid.csv", "notes.txt"}


def test_a_comparison_that_cannot_be_saved_removes_nothing():
    inputs = hosts(), workload(job(HOUR))
    compare(*inputs, {"a": Eager}).save("out")
    before = files_in("out")
    Path("out/traces/1_b_jobs.csv").mkdir()
    with pytest.raises(InputError, match="is a folder"):
        compare(*inputs, {"b": Eager}).save("out")
    assert files_in("out") == before


def test_the_terminal_shows_the_rest_of_the_footprint_if_the_platform_gives_it():
    def shown(**more):
        return repr(compare(hosts(**more), workload(job(HOUR)), {"a": Eager})).split("\n\n")

    # 0.2 kWh and 72 g.
    _, table, _ = shown(footprint=Footprint(pue=1.5, embodied_carbon=50, host_lifetime=10 * HOUR, wue=2))
    assert [re.split("  +", line) for line in table.splitlines()] == [
        ["Scheduler", "Overhead CO2e (g)", "Embodied CO2e (g)", "Overhead energy (Wh)", "Water on site (L)"],
        ["a", "36.00", "5.000", "100.0", "0.4000"],
    ]
    assert len(shown()) == 2


def test_a_policy_that_kills_jobs_does_not_beat_the_bound():
    class Kill(Eager):
        def decide(self):
            super().decide()
            for running in list(self.cluster.running):
                self.cluster.kill(running)

    comparison = compare(hosts(), workload(job(HOUR)), [Eager, Kill])
    assert comparison.table.carbon_grams.tolist() == pytest.approx([72, 36])
    assert comparison.bound_grams == pytest.approx(36)
