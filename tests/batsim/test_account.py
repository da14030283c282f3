import gzip
import shutil
from contextlib import nullcontext

import pandas as pd
import pytest
from msgspec.structs import replace

from carbonplug import InputError, read_platform, simulate
from carbonplug.batsim.account import account
from carbonplug.engine.protocol import BatsimProtocol
from carbonplug.model.platform import Platform
from carbonplug.model.power import Curve
from tests.batsim_files import work, write_platform, write_workload
from tests.replay import CASES, NEED_SIMGRID, Recording, check_jobs, needs_simgrid
from tests.support import RECORDINGS, cli

INTENSITY = {0: 300, 100: 20, 9000: 650}


def account_for(folder, **more):
    return account(folder / "out", folder / "platform.xml", folder / "workload.json", **more)


def copy_of(case, tmp_path):
    return shutil.copytree(RECORDINGS / case, tmp_path / case)


@pytest.mark.parametrize(
    "case",
    [
        pytest.param(case, marks=[needs_simgrid] * (case in NEED_SIMGRID))
        for case in CASES
        if case != "dynamic-jobs"
    ],
)
def test_each_recording_gets_batsims_energy_and_the_carbon_of_a_simulation(case, tmp_path):
    recording = Recording(case)
    account_for(recording.folder, batsim_overcount=True).save(tmp_path / "out")
    check_jobs(pd.read_csv(tmp_path / "out_jobs.csv"), pd.read_csv(recording.folder / "out_jobs.csv"))

    accounted = account_for(recording.folder, intensity=INTENSITY)
    scheduler = BatsimProtocol(recording.exchange, recording.options)
    simulated = simulate(**recording.inputs, scheduler=scheduler, intensity=INTENSITY)
    assert list(accounted.hosts.carbon_grams) == pytest.approx(list(simulated.hosts.carbon_grams), rel=1e-6)


def test_batsims_overcount_is_reproduced_then_left_out():
    summary = account_for(RECORDINGS / "profiles").summary
    assert summary.policy_figures["batsim_energy_joules"] == 887_870
    assert summary.energy_joules == 846_070
    assert "Batsim reports 887,870 J where the hosts used 846,070 J (+4.940%)" in summary.notes[0]


def test_a_run_on_a_platform_with_latency(shared):
    folder = shared / "batsim-examples" / "recording-with-latency"
    theirs = pd.read_csv(folder / "out_consumed_energy.csv").energy.iloc[-1]
    assert account_for(folder, intensity=100).summary.energy_joules == pytest.approx(theirs, rel=1e-6)


def test_it_says_what_it_lacks(monkeypatch):
    with pytest.raises(InputError, match="5 of its jobs, such as dynamic!0, are in no workload"):
        account_for(RECORDINGS / "dynamic-jobs")
    monkeypatch.setattr("carbonplug.simgrid.library.available", lambda: False)
    with pytest.raises(InputError, match=r"communicates.*SimGrid is not installed"):
        account_for(RECORDINGS / "network")


@pytest.mark.parametrize(
    ("name", "spoil", "message"),
    [
        ("platform.xml", lambda text: text.replace("95:95:190", "95:95:190.1"), "Batsim counted .* but"),
        ("platform.xml", lambda text: text.replace("0-15", "0-11"), "cannot have happened.*host 12"),
        ("workload.json", lambda text: text.replace("7810.862", "7000"), "was submitted at 7810.862"),
        ("out_jobs.csv", lambda text: "".join(text.splitlines(True)[:-1]), "has no row for job"),
        ("out_jobs.csv", lambda text: text + text.splitlines()[1], "an earlier row has too"),
        ("out_consumed_energy.csv", lambda text: "".join(text.splitlines(True)[:99]), "stops before"),
        ("out_pstate_changes.csv", lambda text: text.replace("7810.86,", "7000,"), "files of one run"),
    ],
)
def test_inputs_of_another_run_give_no_figure(name, spoil, message, tmp_path):
    path = copy_of("shutdown", tmp_path) / name
    path.write_text(spoil(path.read_text()))
    with pytest.raises(InputError, match=message):
        account_for(path.parent)


def test_a_power_curve_does_not_spoil_the_check_and_is_used():
    recording = Recording("laptop-one-core")
    hosts = read_platform(recording.inputs["platform"])
    kind = replace(hosts.types[0], measured=Curve((0.0, 1.0), (60.0, 60.0)))
    curved = Platform({kind: hosts.names}, source=hosts.source)
    summary = account(recording.folder / "out", curved, recording.inputs["workload"]).summary
    assert summary.energy_joules == pytest.approx(60 * 182 / 12)


def test_a_run_without_energy_names_the_flag(tmp_path):
    folder = copy_of("kill", tmp_path)
    (folder / "out_consumed_energy.csv").unlink()
    with pytest.raises(InputError, match="with -E"):
        account_for(folder)


def test_the_command_reads_packed_files_and_never_overwrites_batsims(tmp_path):
    folder = copy_of("dvfs", tmp_path)
    jobs = folder / "out_jobs.csv"
    (folder / "out_jobs.csv.gz").write_bytes(gzip.compress(jobs.read_bytes()))
    jobs.unlink()
    inputs = ["account", folder / "out", "-p", folder / "platform.xml", "-w", folder / "workload.json"]
    assert cli(*inputs, "--intensity", 360, "-e", tmp_path / "carbon").returncode == 0
    assert pd.read_csv(tmp_path / "carbon_hosts.csv").carbon_grams.sum() == pytest.approx(56_625.076992)
    refused = cli(*inputs, "-e", folder / "out")
    assert refused.returncode == 2
    assert "is an input" in refused.stderr


def outputs_by_hand(folder, *rows):
    """Two jobs on one host, of which the first times out, and the energy at each start and end."""
    write_workload(folder, ("p", 1, {"subtime": 10, "walltime": 2}), ("p", 1, {"subtime": 20}), p=work(5))
    (folder / "out_jobs.csv").write_text(
        "job_id,workload_name,final_state,submission_time,starting_time,finish_time,allocated_resources,"
        "consumed_energy\n0,w0,COMPLETED_WALLTIME_REACHED,10,10,12,0,0\n1,w0,COMPLETED_SUCCESSFULLY,20,20,25,0,0\n"
    )
    lines = map("{},{},{}".format, (10, 12, 20, 25), rows, "sese")
    (folder / "out_consumed_energy.csv").write_text("\n".join(["time,energy,event_type", *lines]))


@pytest.mark.parametrize(("excess", "passes"), [(0, True), (1, True), (-1, False), (50, False)])
def test_only_a_little_more_energy_is_allowed_after_a_walltime(excess, passes, tmp_path):
    write_platform(tmp_path, names=["a"])
    outputs_by_hand(tmp_path, 1000, 1400, 2200 + excess, 3200 + excess)
    with nullcontext() if passes else pytest.raises(InputError, match="Batsim counted"):
        assert account_for(tmp_path).summary.energy_joules == 3200
