import gzip
import json
import resource

import pytest

from carbonplug import simulate
from carbonplug.example_files import INTENSITY, PLATFORM, WORKLOAD
from tests.support import cli

EXAMPLE = ("run", "-p", PLATFORM, "-w", WORKLOAD)
LOG = """; UnixStartTime: 1700000000
1 100 0 600 4 -1 -1 4 900 -1 1 1 1 -1 -1 -1 -1 -1
2 130 0 500 7 -1 -1 7 100 -1 1 2 1 -1 -1 -1 -1 -1
3 140 0 50 2 25 -1 2 -1 -1 1 1 1 -1 -1 -1 -1 -1
4 150 0 -1 2 -1 -1 2 60 -1 5 1 1 -1 -1 -1 -1 -1
"""


def summary(prefix):
    return json.loads(prefix.with_name(f"{prefix.name}_summary.json").read_text())


def test_the_same_inputs_give_the_same_bytes(tmp_path):
    for name in "ab":
        done = cli(
            *EXAMPLE, "--intensity", INTENSITY, "--scheduler", "green-window+shutdown", "-e", tmp_path / name
        )
        assert "kg CO2e" in done.stdout, done.stderr
    for table in ("jobs", "hosts", "carbon_footprint", "consumed_energy", "machine_states", "pstate_changes"):
        assert (tmp_path / f"a_{table}.csv").read_bytes() == (tmp_path / f"b_{table}.csv").read_bytes()
    assert summary(tmp_path / "a") | {"timing": None} == summary(tmp_path / "b") | {"timing": None}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-w", "missing.json"], "missing.json: cannot be read"),
        (["-o", "max_wait"], "KEY=VALUE"),
        (["--until", "never"], "not a duration"),
        (["--intensity", INTENSITY, "--start", "2025-05-30"], "--repeat-intensity"),
    ],
)
def test_bad_input_gets_status_2_and_one_message_and_loses_nothing(arguments, message, tmp_path):
    earlier = tmp_path / "out_jobs.csv"
    earlier.write_text("earlier")
    done = cli(*EXAMPLE, *arguments, "-e", tmp_path / "out")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert message in done.stderr
    assert (list(tmp_path.iterdir()), earlier.read_text()) == ([earlier], "earlier")


def test_an_error_in_a_users_scheduler_shows_their_traceback(tmp_path):
    mine = tmp_path / "mine.py"
    mine.write_text(
        "import carbonplug\nclass Broken(carbonplug.Policy):\n    def decide(self):\n        1 / 0\n"
    )
    done = cli(*EXAMPLE, "--scheduler", mine)
    assert done.returncode == 1
    assert 'mine.py", line 4, in decide' in done.stderr


@pytest.mark.parametrize("cores", [1, 4])
def test_a_converted_log_gives_the_logs_own_energy(cores, tmp_path):
    platform, log, converted = tmp_path / "site.xml", tmp_path / "log.swf", tmp_path / "log.json"
    log.write_text(LOG)
    cli(
        "platform",
        "--hosts",
        8 // cores,
        "--cores",
        cores,
        "--idle-watts",
        100,
        "--busy-watts",
        180,
        "-e",
        platform,
    )
    assert "Wrote 3 jobs" in cli("convert", log, "-p", platform, "-e", converted).stdout
    busy_core_seconds = 4 * 600 + 7 * 500 + 2 * 25
    for jobs in (log, converted):
        result = simulate(platform, jobs)
        assert result.summary.energy_joules == pytest.approx(
            8 // cores * 100 * 1150 + 80 / cores * busy_core_seconds
        )


def test_a_platform_that_may_hold_edits_is_not_replaced(tmp_path):
    (tmp_path / "site.xml").write_text("my edits")
    assert cli("platform", "--hosts", 4, "-e", tmp_path / "site.xml").returncode == 2
    assert (tmp_path / "site.xml").read_text() == "my edits"


def test_a_real_log_on_a_real_grid(shared, tmp_path):
    data = shared / "data" / "clusters"
    done = cli(
        *("run", "-p", shared / "bench" / "hosts100.xml", "-w", data / "swf" / "KTH-SP2-1996.swf.gz"),
        *("--intensity", data / "intensity" / "electricitymaps" / "DE-LU_2024_hourly.csv.gz"),
        *("--scheduler", "green-window+shutdown", "-o", "max_wait=24h", "-e", tmp_path / "kth"),
    )
    assert done.returncode == 0, done.stderr
    figures = summary(tmp_path / "kth")
    assert (figures["jobs_completed"], figures["jobs_skipped"]) == (28_481, 8)
    assert figures["jobs_outran_request"] == 475


def test_a_gzip_bomb_is_refused_and_a_sound_run_works_under_a_cap_on_memory(tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (800 << 20, 800 << 20))

    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"0" * (32 << 20)) * 64)
    done = cli("run", "-p", PLATFORM, "-w", tmp_path / "bomb.gz", preexec_fn=cap)
    assert (done.returncode, "expands more than 200 times" in done.stderr) == (2, True)
    assert cli(*EXAMPLE, preexec_fn=cap).returncode == 0
