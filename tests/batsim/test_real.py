"""What the engines assume of Batsim, put to the real one."""

import subprocess

import pytest

from carbonplug import ProtocolOptions, simulate
from carbonplug.batsim.account import account
from carbonplug.engine.protocol import BatsimProtocol
from tests.batsim_files import (
    execute,
    needs_batsim,
    pybatsim,
    running,
    script,
    work,
    write_platform,
    write_workload,
)
from tests.replay import Recording, needs_simgrid, same
from tests.support import ROOT, cli, column

pytestmark = [needs_batsim, needs_simgrid]
DELAY = {"type": "delay", "delay": 10}


def both(platform, workload, scheduler=lambda: "fcfs", **more):
    """Batsim's own energy and ours, once the schedules are known to be the same."""
    theirs, ours = (simulate(platform, workload, scheduler(), engine=e, **more) for e in ("batsim", "auto"))
    tables = (result.jobs.sort_values("job_id", ignore_index=True) for result in (theirs, ours))
    same(*tables, ["final_state", "starting_time", "finish_time"], atol=1e-4, rtol=1e-5)
    return theirs.summary.policy_figures["batsim_energy_joules"], ours


def sequence(*names):
    return {"type": "composed", "seq": names}


@pytest.mark.parametrize("profile", [work(10), DELAY, work(1, 50)], ids=["computing", "delay", "sending"])
def test_a_job_that_needs_exactly_its_walltime(profile, tmp_path):
    _, ours = both(write_platform(tmp_path), write_workload(tmp_path, ("p", 2, {"walltime": 10}), p=profile))
    assert column(ours, "final_state") == [
        "COMPLETED_WALLTIME_REACHED" if profile is DELAY else "COMPLETED_SUCCESSFULLY"
    ]


@pytest.mark.parametrize(
    ("first", "second", "cores", "too_much"),
    [
        ("delay", "work", 1, 1000),
        ("talk", "work", 1, 0),
        ("work", "delay", 1, 0),
        ("trace", "work", 1, 0),
        ("delay", "trace", 1, 0),
        ("delay", "trace", 4, 1000),
        ("trace", "trace", 4, 0),
    ],
)
def test_where_batsim_overcounts(first, second, cores, too_much, tmp_path):
    for rank in (0, 1):
        (tmp_path / f"rank{rank}.txt").write_text(f"{rank} m_usage 1 10\n{rank} m_usage 0.5 {5 + 5 * rank}\n")
    (tmp_path / "trace.txt").write_text("rank0.txt\nrank1.txt\n")
    trace = {"type": "usage_trace", "trace": "trace.txt"}
    profiles = {"delay": DELAY, "work": work(10), "talk": work(0, 5e9), "trace": trace}
    inputs = (
        write_platform(tmp_path, cores=cores, bandwidth="1GBps"),
        write_workload(tmp_path, ("p", 2), p=sequence(first, second), **profiles),
    )
    theirs, ours = both(*inputs)
    assert theirs - ours.summary.energy_joules == pytest.approx(too_much, abs=0.1)


def test_a_speed_profile_gives_the_same_schedule_and_can_be_accounted_for(tmp_path):
    (tmp_path / "speed.txt").write_text("0 1\n10 0.5\n20 0.25\n30 1\n")
    platform = write_platform(tmp_path, 'speed_file="speed.txt"', names=["a"])
    _, ours = both(platform, write_workload(tmp_path, ("p", 1, {"subtime": 5}), p=work(20)))
    assert column(ours, "finish_time") == pytest.approx([37.5])


def test_usage_traces_agree(shared):
    examples = shared / "batsim-examples"
    platform = examples / "batsim-platforms" / "small_platform_usage_replay.xml"
    inputs = platform, examples / "batsim-workloads" / "test_usage_trace.json"
    theirs, ours = (
        simulate(*inputs, "fcfs", intensity=100, engine=engine) for engine in ("batsim", "embedded")
    )
    assert list(theirs.jobs.execution_time) == pytest.approx(list(ours.jobs.execution_time), abs=0.01)
    assert theirs.summary.policy_figures["batsim_energy_joules"] == pytest.approx(
        ours.summary.energy_joules, rel=1e-4
    )


def test_storage_io_and_staging_agree_and_batsim_counts_the_storage_hosts(tmp_path):
    profiles = {
        "io": {"type": "parallel_homogeneous_pfs", "bytes_to_read": 30, "bytes_to_write": 20},
        "copy": {"type": "data_staging", "nb_bytes": 200, "from": "near", "to": "far"},
    }
    decisions = (
        execute(0, "0-1", storage_mapping={"pfs": 4}),
        execute(1, "4-5", storage_mapping={"near": 4, "far": 5}),
    )
    inputs = (
        write_platform(tmp_path, storage=["s1", "s2"]),
        write_workload(tmp_path, ("io", 2), ("copy", 2), **profiles),
    )
    theirs, ours = both(*inputs, lambda: BatsimProtocol(script(*decisions), ProtocolOptions()))
    assert theirs == pytest.approx(ours.summary.energy_joules + 2 * 60 * 30)


def test_an_smpi_job_gets_batsims_energy(tmp_path):
    for rank in (0, 1):
        (tmp_path / f"rank{rank}.txt").write_text(
            f"{rank} init\n{rank} compute {10 + 20 * rank}\n{rank} finalize\n"
        )
    (tmp_path / "trace.txt").write_text("rank0.txt\nrank1.txt\n")
    jobs = write_workload(tmp_path, ("p", 2), p={"type": "smpi", "trace": "trace.txt"})
    result = simulate(write_platform(tmp_path, bandwidth="1GBps"), jobs, engine="batsim")
    assert column(result, "attributed_energy") == pytest.approx([2 * 30 * 100 + 40 * 100], rel=1e-4)
    assert "only Batsim can run: 1" in result.summary.notes[0]


def test_our_template_and_a_converted_log_run_in_it_and_can_be_accounted_for(endpoint, tmp_path):
    platform, log, converted = tmp_path / "platform.xml", tmp_path / "log.swf", tmp_path / "log.json"
    rows = (
        f"{n} {n * 700} 0 {90 + n * 13} {1 + n % 4} -1 -1 {1 + n % 4} 200 -1 1 7 1 1 1 1 -1 -1\n"
        for n in range(20)
    )
    log.write_text("".join(rows))
    assert cli("platform", "--hosts", 4, "--cores", 2, "-e", platform).returncode == 0
    assert cli("convert", log, "-p", platform, "-e", converted).returncode == 0
    with pybatsim(ROOT / "schedulers" / "easyShutdown.py", endpoint, platform=str(platform)):
        command = [
            "batsim",
            "-p",
            platform,
            "-w",
            converted,
            "-s",
            endpoint,
            "-E",
            "-q",
            "-e",
            tmp_path / "out",
        ]
        subprocess.run(command, check=True, timeout=120, capture_output=True)
    result = account(tmp_path / "out", platform, converted, intensity=100)
    assert result.summary.jobs_successful == 20
    assert result.hosts.sleeping_seconds.sum() > 0


def test_a_policy_that_needs_speeds_refuses_to_guess_them(endpoint, tmp_path):
    inputs = Recording("shutdown").inputs
    command = (
        "batsim",
        "-p",
        inputs["platform"],
        "-w",
        inputs["workload"],
        "-s",
        endpoint,
        "-e",
        tmp_path / "out",
        "-q",
    )
    with pybatsim(ROOT / "schedulers" / "easyShutdown.py", endpoint) as scheduler, running(*command):
        assert "Give it the platform file too" in scheduler.stderr.read()


def test_a_computation_goes_on_after_its_walltime_until_the_master_hears_of_it(tmp_path):
    platform = write_platform(tmp_path)
    platform.write_text(platform.read_text().replace('"1000TBps" latency="0s"', '"1000TBps" latency="5ms"'))
    jobs = write_workload(tmp_path, ("p", 2, {"walltime": 1}), ("p", 1, {"subtime": 5}), p=work(10))
    summary = simulate(platform, jobs, "fcfs", engine="batsim").summary
    assert summary.energy_joules == pytest.approx(400 * summary.span_seconds + 100 * (2 * 1 + 10))
    assert 0.5 < summary.policy_figures["batsim_energy_joules"] - summary.energy_joules < 20


def test_batsim_bills_pstate_0_until_its_first_event(tmp_path):
    platform = write_platform(tmp_path, 'pstate="1"', names=["a"])
    master, rest = platform.read_text().split('<host id="a" speed="1f"')
    platform.write_text(
        f'{master}<host id="a" speed="2f,1f"' + rest.replace("100:100:200", "100:100:200,50:50:80")
    )
    jobs = write_workload(tmp_path, ("p", 1, {"subtime": 1000}), p=work(10))
    summary = simulate(platform, jobs, "fcfs", engine="batsim").summary
    assert summary.energy_joules == pytest.approx(50 * 1000 + 80 * 10)
    assert "off by +50,000 J" in "".join(summary.notes)
