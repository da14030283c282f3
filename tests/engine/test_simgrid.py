import gzip
import random
import subprocess

import pandas as pd
import pytest

from carbonplug import CarbonplugError, InputError, ProtocolOptions, SchedulingError, simulate
from carbonplug.api import Run
from carbonplug.engine.protocol import BatsimProtocol
from carbonplug.model.profiles import Composed, Delay, Homogeneous, Parallel
from carbonplug.model.workload import Request
from carbonplug.scenario import Scenario
from carbonplug.scheduling.catalogue import make_scheduler
from tests.batsim_files import children, execute, script, work, write_platform, write_workload
from tests.replay import needs_simgrid
from tests.support import column, host_type, job, logged, mixed_hosts, sleepy_type, workload

pytestmark = needs_simgrid


def scripted(*decisions, **flags):
    return BatsimProtocol(script(*decisions), ProtocolOptions(**flags))


def generated(seed):
    """Whole seconds make many ties, which both engines must break alike."""
    draw = random.Random(seed)
    kinds = [sleepy_type(cores=4), sleepy_type(), host_type(50, 300, 80, speed=3.0, cores=2, wattage_off=3.0)]

    def entry():
        seconds, at, size = draw.randint(1, 400), draw.randint(0, 3000), draw.randint(1, 4)
        walltime = draw.choice([seconds, draw.randint(1, 900)])
        if draw.random() < 0.3:
            return logged(seconds, at, Request(size, draw.choice([1, None])), walltime)
        vector = Parallel(tuple(draw.choice([0, 7, seconds]) for _ in range(size)))
        total = Homogeneous(seconds, total=True)
        profile = draw.choice([None, vector, total, Composed((vector, Delay(9), total), repeat=2)])
        return job(seconds, at, size, walltime, profile)

    return mixed_hosts(*draw.choices(kinds, k=6)), workload(*(entry() for _ in range(80)))


@pytest.mark.parametrize(
    ("seed", "scheduler"), list(enumerate(["fcfs", "easy", "easy+shutdown", "green-window"] * 2))
)
def test_the_engines_agree_without_communication(seed, scheduler):
    intensity = {0: 300, 700: 20, 1900: 650}
    embedded, simgrid = (
        simulate(*generated(seed), scheduler, engine=engine, intensity=intensity)
        for engine in ("embedded", "simgrid")
    )
    assert [result.summary.settings["engine"] for result in (embedded, simgrid)] == ["embedded", "simgrid"]
    for table in ("jobs", "hosts", "carbon_footprint"):
        pd.testing.assert_frame_equal(getattr(simgrid, table), getattr(embedded, table), rtol=1e-6, atol=1e-6)


def test_jobs_that_share_a_link_slow_each_other_and_draw_less(tmp_path):
    """Alone, a job's 200 bytes take 20 s, and its 10 flops load its hosts by half."""
    jobs = write_workload(tmp_path, ("p", 2), ("p", 2, {"subtime": 10}), p=work(10, 100))
    result = simulate(write_platform(tmp_path), jobs, "fcfs", intensity={0: 0, 10: 360, 30: 0})
    assert result.summary.settings["engine"] == "simgrid"
    assert column(result, "finish_time") == pytest.approx([30, 40])
    assert column(result, "consumed_energy") == pytest.approx([2 * (10 * 150 + 20 * 125)] * 2)
    assert result.summary.carbon_grams == pytest.approx(4 * 20 * 125 / 10_000)


def test_hosts_idle_during_the_latency(tmp_path):
    jobs = write_workload(tmp_path, ("p", 2), p=work(10, 1))
    result = simulate(write_platform(tmp_path, latency="5s"), jobs, intensity={0: 360, 5: 0})
    assert column(result, "finish_time") == pytest.approx([15])
    assert column(result, "carbon_emission") == pytest.approx([2 * 5 * 100 / 10_000])


def test_a_speed_profile_is_followed_from_the_platforms_folder(tmp_path):
    (tmp_path / "speed.txt").write_text("0 1\n10 0.5\n20 0\n30 1\n")
    platform = write_platform(tmp_path, 'speed_file="speed.txt"', names=["a"])
    packed = tmp_path / "platform.xml.gz"
    packed.write_bytes(gzip.compress(platform.read_bytes()))
    jobs = write_workload(tmp_path, ("p", 1, {"subtime": 5}), p=work(20))
    result = simulate(packed, jobs, intensity={0: 0, 10: 360, 30: 0})
    assert column(result, "finish_time") == pytest.approx([40])
    assert result.summary.carbon_grams == pytest.approx((10 * 150 + 10 * 100) / 10_000)


def test_a_job_on_a_host_that_stands_still_for_ever_is_an_error(tmp_path):
    (tmp_path / "speed.txt").write_text("0 1\n10 0\n")
    platform = write_platform(tmp_path, 'speed_file="speed.txt"', names=["a"])
    with pytest.raises(SchedulingError, match=r"would never end.*w0!0"):
        simulate(platform, write_workload(tmp_path, ("p", 1), p=work(20)))


def test_a_state_profile_is_refused_with_its_line(tmp_path):
    platform = write_platform(tmp_path, 'state_file="state.txt"')
    with pytest.raises(InputError, match=r"platform\.xml:5: has a state profile"):
        simulate(platform, write_workload(tmp_path, ("p", 1), p=work(20)))


def test_io_and_staging_cross_the_network(tmp_path):
    profiles = {
        "io": {"type": "parallel_homogeneous_pfs", "bytes_to_read": 30, "bytes_to_write": 20},
        "copy": {"type": "data_staging", "nb_bytes": 200, "from": "near", "to": "far"},
    }
    scheduler = scripted(
        execute(0, "0-1", storage_mapping={"pfs": 4}),
        execute(1, "4-5", storage_mapping={"near": 4, "far": 5}),
    )
    platform = write_platform(tmp_path, storage=["s1", "s2"])
    result = simulate(platform, write_workload(tmp_path, ("io", 2), ("copy", 2), **profiles), scheduler)
    assert column(result, "finish_time") == pytest.approx([20, 30])
    assert result.summary.energy_joules == pytest.approx(4 * 30 * 100)
    assert "Storage hosts draw a steady 120 W" in result.summary.notes[0]
    assert result.save(tmp_path / "out")


def test_jobs_that_share_a_host_share_its_speed_and_its_bill(tmp_path):
    inputs = (
        write_platform(tmp_path, names=["a"]),
        write_workload(tmp_path, ("p", 1), ("q", 1), p=work(10), q=work(30)),
    )
    result = simulate(*inputs, scripted(execute(0, "0"), execute(1, "0"), enable_compute_sharing=True))
    assert column(result, "finish_time") == pytest.approx([20, 40])
    assert column(result, "attributed_energy") == pytest.approx([2000, 6000])
    assert column(result, "consumed_energy") == pytest.approx([4000, 8000])
    with pytest.raises(SchedulingError, match="busy with job w0!0"):
        simulate(*inputs, scripted(execute(0, "0"), execute(1, "0")))


def registration(profile, size=2):
    return (
        ("REGISTER_PROFILE", {"workload_name": "late", "profile_name": "p", "profile": profile}),
        (
            "REGISTER_JOB",
            {"job_id": "late!1", "job": {"id": "late!1", "subtime": 0, "res": size, "profile": "p"}},
        ),
    )


def test_auto_turns_to_simgrid_when_a_scheduler_registers_a_job_that_communicates(tmp_path):
    inputs = write_platform(tmp_path), write_workload(tmp_path, ("p", 1), p=work(7))
    decisions = execute(0, "0"), *registration(work(1, 100)), execute("late!1", "1-2")
    result = simulate(*inputs, scripted(*decisions))
    assert column(result, "finish_time") == pytest.approx([7, 20])
    assert result.summary.settings["engine"] == "simgrid"
    with pytest.raises(CarbonplugError, match="only SimGrid can run"):
        simulate(*inputs, scripted(*decisions), engine="embedded")


def test_a_registered_job_must_fit_its_vector_of_flops(tmp_path):
    scheduler = scripted(*registration({"type": "parallel", "cpu": [1], "com": [0]}))
    with pytest.raises(SchedulingError, match=r'"res": 2, but its profile "p" has 1 values'):
        simulate(write_platform(tmp_path), write_workload(tmp_path, ("p", 1), p=work(7)), scheduler)


@pytest.mark.parametrize(
    ("whole_part", "spoiled", "message"),
    [
        ('<route src="a" dst="b"><link_ctn id="wire"/></route>', "", "no route joins them"),
        ('<link id="wire"', '<link id="cable"', "wire"),
        ('bandwidth="10Bps"', 'bandwidth="10 bananas"', "bananas"),
    ],
)
def test_an_abort_of_simgrid_is_an_error_and_the_next_run_works(whole_part, spoiled, message, tmp_path):
    platform, before = write_platform(tmp_path), children()
    jobs = write_workload(tmp_path, ("p", 2), p=work(1, 100))
    whole = platform.read_text()
    platform.write_text(whole.replace(whole_part, spoiled))
    with pytest.raises(InputError, match=rf"platform\.xml: SimGrid stopped at 0 s: .*{message}"):
        simulate(platform, jobs)
    platform.write_text(whole)
    assert simulate(platform, jobs).summary.makespan_seconds == pytest.approx(20)
    assert children() == before


def test_a_run_can_stop_in_a_job_and_finish_at_a_later_horizon(tmp_path):
    scenario = Scenario.load(write_platform(tmp_path), write_workload(tmp_path, ("p", 2), p=work(10, 100)))
    run = Run(scenario, make_scheduler("easy", {}))
    assert run.advance(5) == 5
    assert run.advance() == pytest.approx(20)
    assert run.finish(50).summary.energy_joules == pytest.approx(4 * 50 * 100 + 2 * 20 * 50)


def test_without_simgrid_the_message_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setattr("carbonplug.simgrid.library.available", lambda: False)
    monkeypatch.delattr(subprocess, "Popen")
    with pytest.raises(InputError, match=r'"p" communicates.*carbonplug install-simgrid'):
        simulate(write_platform(tmp_path), write_workload(tmp_path, ("p", 2), p=work(1, 1)))


def test_smpi_points_to_the_batsim_engine(tmp_path):
    jobs = write_workload(tmp_path, ("p", 2), p={"type": "smpi", "trace": "traces.txt"})
    with pytest.raises(InputError, match="--engine batsim"):
        simulate(write_platform(tmp_path), jobs, engine="simgrid")


def test_times_too_late_to_be_exact_are_noted(tmp_path):
    jobs = write_workload(tmp_path, ("p", 2), ("p", 2, {"subtime": 1e17}), p=work(1, 100))
    summary = simulate(write_platform(tmp_path), jobs).summary
    assert summary.jobs_successful == 2
    assert "times are multiples of 16 s" in summary.notes[0]
