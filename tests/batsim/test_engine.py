import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import pytest

from carbonplug import CarbonplugError, InputError, Policy, ProtocolOptions, simulate
from carbonplug.api import Run
from carbonplug.engine.protocol import BatsimProtocol
from carbonplug.scenario import Scenario
from carbonplug.scheduling.catalogue import make_scheduler
from tests.batsim_files import children, execute, running, script, work, write_platform, write_workload
from tests.replay import Recording
from tests.support import column

INTENSITY = {hour * 3600: 100 + hour * 37 % 24 * 20 for hour in range(400)}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("case", "scheduler"),
    [
        ("shutdown", "green-window+shutdown"),
        ("external-events", "easy"),
        ("profiles", "fcfs"),
        ("kill", "easyBackfill"),
    ],
)
def test_it_gives_the_embedded_engines_result(batsim, case, scheduler):
    theirs, ours = (
        simulate(**Recording(case).inputs, scheduler=scheduler, intensity=INTENSITY, engine=engine)
        for engine in ("batsim", "embedded")
    )
    assert theirs.summary.settings["batsim_version"].startswith("4.")
    assert ("carbonplug" in theirs.summary.settings["batsim_version"]) == (batsim == "stand-in")
    jobs = [result.jobs.sort_values("job_id", ignore_index=True) for result in (theirs, ours)]
    pd.testing.assert_frame_equal(*jobs, rtol=1e-6, atol=1e-4)
    assert theirs.summary.carbon_grams == pytest.approx(ours.summary.carbon_grams, rel=1e-6)


@pytest.mark.parametrize("later", [-50_000, 5000])
def test_it_finishes_at_another_horizon_with_the_policy_still_at_work(batsim, later):
    scenario = Scenario.load(**Recording("shutdown").inputs)
    theirs, ours = (
        Run(scenario, make_scheduler("easy+shutdown", {}), engine=e) for e in ("batsim", "embedded")
    )
    horizon = theirs.advance() + later
    expected = ours.finish(horizon).summary.energy_joules
    assert theirs.finish(horizon).summary.energy_joules == pytest.approx(expected, rel=1e-6)


def test_registered_jobs_and_mappings_are_accounted_for(batsim, tmp_path):
    job = {"id": "late!1", "subtime": 0, "res": 4, "profile": "q"}
    exchange = script(
        ("REGISTER_PROFILE", {"workload_name": "late", "profile_name": "q", "profile": work(10)}),
        ("REGISTER_JOB", {"job_id": "late!1", "job": job}),
        execute(0, "0"),
        execute("late!1", "1-2", mapping={"0": "0", "1": "1", "2": "1", "3": "1"}),
        ("NOTIFY", {"type": "registration_finished"}),
    )
    inputs = write_platform(tmp_path, cores=4), write_workload(tmp_path, ("p", 1), p=work(10))
    scheduler = BatsimProtocol(exchange, ProtocolOptions(enable_dynamic_jobs=True))
    result = simulate(*inputs, scheduler, engine="batsim")
    assert list(result.hosts.energy_joules) == pytest.approx([1250, 1250, 1750, 1000])


def test_a_log_runs_as_its_conversion(batsim, tmp_path):
    log = tmp_path / "log.swf"
    log.write_text("1 0 0 50 2 -1 -1 2 20 -1 1 7 1 1 1 1 -1 -1\n2 5 0 30 4 -1 -1 4 60 -1 1 8 1 1 1 1 -1 -1\n")
    result = simulate(write_platform(tmp_path), log, engine="batsim")
    assert column(result, "finish_time") == pytest.approx([50, 80])
    assert result.summary.energy_joules == pytest.approx(100 * (4 * 80 + 2 * 50 + 4 * 30))


class Failing(Policy):
    def decide(self):
        raise KeyboardInterrupt


class Idle(Policy):
    def decide(self):
        pass


@pytest.mark.parametrize(("policy", "error"), [(Failing, KeyboardInterrupt), (Idle, CarbonplugError)])
def test_a_failure_leaves_no_child_and_no_files(batsim, policy, error, tmp_path, monkeypatch):
    inputs, before = (write_platform(tmp_path), write_workload(tmp_path, ("p", 1), p=work(1))), children()
    with tempfile.TemporaryDirectory() as scratch:
        monkeypatch.setattr(tempfile, "tempdir", scratch)
        with pytest.raises(error):
            simulate(*inputs, policy, engine="batsim")
        assert not list(Path(scratch).iterdir())
    assert children() == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends a child with its parent")
def test_a_killed_run_takes_batsim_with_it(batsim, tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text(
        "import sys, time, carbonplug\nclass Slow(carbonplug.Policy):\n"
        "    def decide(self):\n        print('thinking', file=sys.stderr, flush=True); time.sleep(600)\n"
    )
    inputs = "-p", write_platform(tmp_path), "-w", write_workload(tmp_path, ("p", 1), p=work(1))
    command = (
        sys.executable,
        "-m",
        "carbonplug",
        "run",
        *inputs,
        "-s",
        tmp_path / "slow.py",
        "--engine",
        "batsim",
    )
    with tempfile.TemporaryDirectory() as scratch:
        monkeypatch.setenv("TMPDIR", scratch)
        with running(*command) as run:
            assert run.stderr.readline() == "thinking\n"
            (child,) = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
    deadline = time.monotonic() + 10
    while is_alive(child):
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        return bool(Path(f"/proc/{pid}/cmdline").read_bytes())
    except OSError:
        return False


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (f"{sys.executable} -c \"print('5.0.0-rc1')\"", r"is Batsim 5\.0\.0-rc1.*works with Batsim 4"),
        ("no-such-batsim", "Put Batsim 4 on PATH"),
    ],
)
def test_a_missing_or_newer_batsim_is_named(command, message, monkeypatch):
    monkeypatch.setenv("CARBONPLUG_BATSIM", command)
    with pytest.raises(InputError, match=message):
        simulate(**Recording("kill").inputs, engine="batsim")
