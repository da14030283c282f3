"""The Python API with the values that notebooks hand it."""

import pickle
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from carbonplug import InputError, Policy, SchedulingError, compare, read_intensity, read_workload, simulate
from tests.support import hosts, job, workload

LOCAL_LOG = "JobID|Submit|Start|ElapsedRaw|NCPUS\n1|2024-06-15T12:00:00|2024-06-15T12:00:00|3600|1\n"
UNIX_LOG = "JobID|Submit|Start|ElapsedRaw|NCPUS\n1|1718445600|1718445600|3600|1\n"
"""The same job, if the first is in Berlin's time."""


@pytest.fixture
def file(tmp_path):
    def write(text, name="input"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_local_times_that_were_read_as_utc_are_not_run_in_another_zone(file):
    with pytest.raises(InputError, match="Give read_workload the timezone"):
        simulate(hosts(), read_workload(file(LOCAL_LOG)), timezone="Europe/Berlin")
    series = read_intensity(file("2024-06-15 12:00,100\n2024-06-15 13:00,300"))
    with pytest.raises(InputError, match="Give read_intensity the timezone"):
        simulate(hosts(), workload(job(1)), intensity=series, timezone="Europe/Berlin")


@pytest.mark.parametrize(
    ("text", "zone", "clock"),
    [(LOCAL_LOG, "Europe/Berlin", "12:00"), (LOCAL_LOG, "UTC", "14:00"), (UNIX_LOG, None, "12:00")],
)
def test_a_log_that_was_read_beforehand_keeps_its_time_of_day_in_another_year(file, text, zone, clock):
    log, year = read_workload(file(text), timezone=zone), {"2023-06-01": 100, "2023-06-02": 200}
    start = simulate(hosts(), log, intensity=year, timezone=ZoneInfo("Europe/Berlin"), repeat_intensity=True)
    assert start.summary.start == f"2024-06-15T{clock}:00+02:00"
    if zone != "UTC":
        moved = simulate(hosts(), log, intensity=year, timezone="Europe/Berlin")
        assert moved.summary.start == f"2023-06-01T{clock}:00+02:00"


def test_a_comparison_tells_of_a_moved_start_and_of_rows_left_out(file):
    log = file(f"{UNIX_LOG}2|1718445600|1718445600|3600|\n3|1718532000|1718532000|3600|1\n")
    june = {f"2024-06-{day} 10:30": 100 for day in range(15, 30)}
    text = repr(compare(hosts(), log, ["easy", "fcfs"], intensity=june, bound=False, processes=1))
    assert "Second 0 is 2024-06-22T10:00" in text and "lacks the log's first 30.0 min" in text
    assert "left out: 1 (no processors)" in text


def test_a_policy_that_holds_every_job_past_the_end_is_not_said_to_shorten_waits():
    jobs, dirty = workload(job(10), job(10)), {0: 500, 7200: 1}
    schedulers = ["easy", ("traffic-light", {"flag": "green", "light": {0: "red"}})]
    answer = compare(hosts(), jobs, schedulers, intensity=dirty, until=100, bound=False, processes=1).answer
    assert answer.endswith("leaves 2 jobs unfinished, not 0.")


def test_jobs_may_wait_for_an_unavailable_host_until_the_end(file):
    events = file('{"type": "machine_unavailable", "resources": "0", "timestamp": 0}')
    jobs = workload(job(1, at=5))
    assert simulate(hosts(), jobs, events=events, until=100).summary.jobs_unfinished == 1
    with pytest.raises(SchedulingError, match="The events leave hosts 0 unavailable"):
        simulate(hosts(), jobs, events=events)


def test_numpy_numbers_count_as_numbers():
    options = {"grams_per_hour": np.float64(2), "max_wait": np.int64(60)}
    summary = simulate(hosts(), workload(job(1)), "green-window", options, seed=np.int64(3)).summary
    assert (summary.options, summary.settings["seed"]) == ({"grams_per_hour": 2, "max_wait": 60}, 3)


def test_a_tilde_is_the_home_folder(file, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    file(UNIX_LOG)
    simulate(hosts(), "~/input").save("~/run/a")
    assert (tmp_path / "run/a_jobs.csv").is_file()


def test_a_result_can_come_back_from_another_process():
    result = simulate(hosts(), workload(job(1), job(2)), "green-window")
    copy = pickle.loads(pickle.dumps(result))
    assert copy.summary == result.summary and copy.jobs.equals(result.jobs)


def test_a_star_import_gives_the_interface_alone():
    names = {}
    exec("from carbonplug import *", names)
    assert names["simulate"] is simulate and "import_module" not in names


class Talkative(Policy):
    def decide(self):
        for each in list(self.cluster.waiting):
            self.cluster.start(each)

    def notes(self):
        return "One sentence."


class Vague(Talkative):
    def figures(self):
        return {"mood": "good"}


def test_a_single_note_and_a_figure_in_words_become_notes():
    result = simulate(hosts(), workload(job(1)), Vague)
    assert (result.summary.notes, result.summary.policy_figures) == (["One sentence.", "mood: good"], {})
    assert "mood: good" in repr(result)
