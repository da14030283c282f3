import gzip
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from carbonplug import InputError, platform_xml
from carbonplug.study.sweep import sweep
from carbonplug.study.sweep.records import read_record
from carbonplug.study.sweep.study_file import read_study
from tests.logs import LOGS
from tests.study.helpers import HEAD, has_ended, logged_runs, run_at_gate, wait_for, write_inputs, write_study
from tests.support import cli

STORED = Path(__file__).parent / "stored"


def delays_run():
    delays = sorted(delay for delay, _, _ in logged_runs())
    Path("runs.log").unlink(missing_ok=True)
    return delays


def test_the_grid_is_one_row_a_run_and_compared_runs_share_their_horizon(monkeypatch):
    write_inputs()
    Path("study.toml").write_text(
        f'{HEAD}scheduler = ["easy", "delay.py"]\nseed = [1, 2]\n[options]\ndelay = [1800, 3600]\n'
        '[region.stepped]\nintensity = "grid.csv"\n[region.flat]\nintensity = 200\n'
    )
    study = Path("study.toml").resolve()
    monkeypatch.chdir("..")  # paths are relative to the study
    table = sweep(study).table
    monkeypatch.chdir(study.parent)
    assert table.region.tolist() == ["stepped"] * 6 + ["flat"] * 6
    assert table.seed.tolist() == [1, 1, 1, 2, 2, 2] * 2
    assert table.option_delay.fillna(-1).tolist() == [-1, 1800, 3600] * 4
    assert set(table.span_seconds) == {7200}
    assert table.carbon_grams.tolist() == pytest.approx([310, 220, 130] * 2 + [220] * 6)
    assert table.carbon_saved_share[:3].tolist() == pytest.approx([0, 90 / 310, 180 / 310])
    assert delays_run() == [1800] * 4 + [3600] * 4
    assert pd.read_csv("study-results/sweep.csv").carbon_grams.tolist() == pytest.approx(table.carbon_grams)


def test_the_order_of_the_runs_does_not_change_their_figures():
    write_study([3600, 0])
    assert sweep("study.toml").table.carbon_grams.tolist() == pytest.approx([130, 310])


def test_only_runs_that_are_new_damaged_or_whose_inputs_changed_are_done_again():
    write_study([0, 60], "until = 7200")
    first = sweep("study.toml")
    table = first.path.read_bytes()
    assert (delays_run(), first.kept) == ([0, 60], 0)
    assert (sweep("study.toml").kept, delays_run(), first.path.read_bytes()) == (2, [], table)

    Path(f"study-results/runs/{first.table.run[0]}.json").write_text('{"format_ver')
    write_study([0, 30, 60], "until = 7200")
    sweep("study.toml")
    assert delays_run() == [0, 30]

    write_inputs(hours=2)
    assert sweep("study.toml").table.carbon_grams[0] == pytest.approx(400)
    assert delays_run() == [0, 30, 60]


def test_a_new_file_that_matches_a_pattern_is_noticed():
    write_study([0], schedulers='"delay.py", "traffic-light:light=light*.csv"')
    for name, second, kept in (("light1.csv", 0, 0), ("light1.csv", 0, 2), ("light2.csv", 60, 1)):
        Path(name).write_text(f"time,light\n{second},green")
        assert sweep("study.toml").kept == kept


def test_a_change_in_a_file_that_an_option_names_is_noticed():
    write_study([0], schedulers='"delay.py:notes=zone=notes.txt"')
    Path("delay.py").write_text(Path("delay.py").read_text().replace("= 0)", "= 0, notes=None)"))
    for text, kept in (("a", 0), ("a", 1), ("b", 0)):
        Path("notes.txt").write_text(text)
        assert sweep("study.toml").kept == kept


def test_a_change_in_a_module_beside_the_scheduler_is_noticed():
    write_study([0])
    Path("delay.py").write_text("import neighbour\n" + Path("delay.py").read_text())
    for text, kept in (("x = 1", 0), ("x = 1", 1), ("x = 22", 0)):
        Path("neighbour.py").write_text(text)
        assert sweep("study.toml").kept == kept


def test_failed_runs_are_recorded_lose_no_other_and_are_tried_again():
    write_study([0, 13, 14, 3600])
    done = cli("sweep", "study.toml", "-j", 1, "-e", "out")
    assert done.returncode == 1
    assert 'raise ValueError("an unlucky delay")' in done.stderr
    table = pd.read_csv("out/sweep.csv")
    assert table.status.tolist() == ["done", "failed", "failed", "done"]
    assert table.error.dropna().tolist() == [
        "ValueError: an unlucky delay",
        "its process ended with status 3.",
    ]
    assert table.carbon_grams.dropna().tolist() == pytest.approx([310, 130])
    delays_run()
    assert len(sweep("study.toml", "out").errors) == 2
    assert delays_run() == [13, 14]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_sweep_leaves_no_child_and_resumes(number):
    write_study([0, 5, 9, 3600])
    Path("gate").write_text("5")
    with subprocess.Popen([sys.executable, "-m", "carbonplug", "sweep", "study.toml", "-j", "1"]) as parent:
        _, child, _ = run_at_gate(5)
        wait_for(lambda: len(list(Path("study-results/runs").glob("*.json"))) == 2)
        os.kill(parent.pid, number)
    wait_for(lambda: has_ended(child))
    Path("gate").unlink()
    assert delays_run() == [0, 5, 3600]
    resumed = sweep("study.toml")
    assert delays_run() == [5, 9]
    assert resumed.path.read_bytes() == sweep("study.toml", "afresh").path.read_bytes()


def test_a_stored_record_and_table_of_format_1_can_be_read():
    record = read_record(STORED / "record-1.json")
    assert record.figures["carbon_grams"] == pytest.approx(310)
    write_study([0, 3600])
    stored, table = pd.read_csv(STORED / "sweep-1.csv"), pd.read_csv(sweep("study.toml").path)
    pd.testing.assert_frame_equal(table[stored.columns], stored)
    assert record.case.key == table.run[0]

    later = json.loads((STORED / "record-1.json").read_text()) | {"format_version": 2}
    Path(f"study-results/runs/{record.case.key}.json").write_text(json.dumps(later))
    with pytest.raises(InputError, match="written by a later carbonplug"):
        sweep("study.toml")


def test_a_study_reads_the_same_however_it_was_saved():
    Path("clean.toml").write_text(f'{HEAD}start = ["2024-03-01"]\nrepeat_intensity = true\n')
    text = '\ufeffPlatforms = ["platform.xml"]\r\nWORKLOAD = "jobs.json"\r\n\r\nstart = 2024-03-01\r\n'
    Path("saved.toml").write_bytes(gzip.compress(f"{text}repeat-intensity = true".encode()))
    assert read_study("saved.toml")[1:] == read_study("clean.toml")[1:]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "names no platform"),
        ("platform = a.xml", r"not valid TOML: .*line 1"),
        (HEAD + "shceduler = 'easy'", 'Did you mean "scheduler"'),
        (HEAD + "seed = [1.5]", "seed cannot be 1.5"),
        (HEAD + "timezone = ''", "timezone is empty"),
        (HEAD + "seed = []", "empty list"),
        (HEAD + "seed = 1\nseeds = 2", "gives seed twice"),
        (HEAD + "region = ['DE']", r"Write \[region.NAME\]"),
        (HEAD + "intensity = 1\n[region.a]\nintensity = 2", r"both in \[region.a\] and for all runs"),
        (HEAD + "[options]\nseed = 1", "Move it above"),
        (HEAD + "[options]\nmax_wait = 1", 'none of the schedulers has an option "max_wait"'),
        (HEAD + "[dask]\n[slurm]", "Keep one"),
        (HEAD + "format_version = 2", "Update carbonplug"),
        pytest.param(HEAD + "seed = " + "[" * 5000, "nested too deeply", id="deep"),
        pytest.param(f"{HEAD}seed = {[*range(999)]}\nuntil = {[*range(999)]}", "998,001 runs", id="large"),
    ],
)
def test_a_bad_study_is_refused_with_its_mend(text, message):
    Path("study.toml").write_text(text)
    with pytest.raises(InputError, match=f"study.toml: .*{message}"):
        sweep("study.toml")
    assert not Path("study-results").exists()


def test_a_change_in_a_file_that_only_names_a_policy_is_noticed():
    write_inputs()
    Path("study.toml").write_text(f'{HEAD}intensity = 1\nscheduler = "mine.py"')
    source = "from carbonplug import PolicyScheduler\nclass Mine(PolicyScheduler): wrapped_policy = '{}'"
    for name, kept in (("easy", 0), ("easy", 1), ("fcfs", 0)):
        Path("mine.py").write_text(source.format(name))
        assert sweep("study.toml").kept == kept


def test_the_runs_of_a_log_without_a_header_are_kept():
    header, _, rows = (LOGS / "sacct.txt").read_text().partition("\n")
    Path("log").write_text(rows)
    Path("site.xml").write_text(platform_xml(nodes=LOGS / "scontrol.txt"))
    Path("study.toml").write_text(f'platform = "site.xml"\nworkload = "log#{header.replace("|", ",")}"')
    assert [sweep("study.toml").kept for _ in range(2)] == [0, 1]
    Path("log").write_text(rows.replace("u1", "u9"))
    assert sweep("study.toml").kept == 0


@pytest.mark.parametrize(("delays", "status"), [(["soon", "later"], 2), (["soon", 0], 1), (["soon", 13], 1)])
def test_the_status_is_2_if_bad_input_fails_every_run(delays, status):
    write_study(delays)
    done = cli("sweep", "study.toml", "-j", 1)
    assert (done.returncode, 'delay cannot be "soon"' in done.stderr) == (status, True)
    assert len(pd.read_csv("study-results/sweep.csv")) == 2
