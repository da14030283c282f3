import csv
import hashlib
import json

import pandas as pd
import pytest

from carbonplug import simulate
from carbonplug.example_files import INTENSITY, PLATFORM, WORKLOAD
from carbonplug.formats import files
from carbonplug.results import result as result_module
from tests.support import hosts, job, workload


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.filterwarnings("ignore")  # evalys is old
def test_evalys_loads_the_jobs_file(tmp_path):
    from evalys.jobset import JobSet

    result = simulate(PLATFORM, WORKLOAD)
    result.save(tmp_path / "out")
    jobs = JobSet.from_csv(tmp_path / "out_jobs.csv")
    assert (len(jobs.df), jobs.MaxProcs) == (420, 32)
    assert jobs.df.proc_alloc.sum() == result.jobs.requested_number_of_resources.sum()


def test_the_files_hold_exactly_what_the_frames_hold(tmp_path):
    result = simulate(PLATFORM, WORKLOAD, "easy+shutdown", intensity=INTENSITY)
    result.save(tmp_path / "deep" / "out")
    for name in result.tables:
        saved = pd.read_csv(tmp_path / "deep" / f"out_{name}.csv")
        frame = getattr(result, name)
        assert list(saved.columns) == list(frame.columns)
        numbers = frame.select_dtypes("number")
        pd.testing.assert_frame_equal(saved[numbers.columns], numbers, check_exact=True)


def test_the_summary_tells_how_to_reproduce_the_run(tmp_path):
    simulate(PLATFORM, WORKLOAD, "green-window", {"max_wait": "2h"}, intensity=INTENSITY).save(
        tmp_path / "out"
    )
    summary = json.loads((tmp_path / "out_summary.json").read_text())
    assert (summary["format_version"], summary["options"]["max_wait"]) == (1, 7200)
    hashes = {each["role"]: each["sha256"] for each in summary["inputs"]}
    inputs = {"platform": PLATFORM, "workload": WORKLOAD, "intensity": INTENSITY}
    assert hashes == {role: hashlib.sha256(path.read_bytes()).hexdigest() for role, path in inputs.items()}


def test_users_text_stays_text(tmp_path):
    names = ['a,"b"', "=1+1", "line\nbreak", "],[", "null", "-5", "é"]
    simulate(hosts(), workload(*(job(1, user=name) for name in names))).save(tmp_path / "out")
    with (tmp_path / "out_jobs.csv").open(newline="", encoding="utf-8") as stream:
        assert [row["user"] for row in csv.DictReader(stream)] == [names[0], "'=1+1", *names[2:]]


def test_an_interrupted_save_leaves_earlier_outputs_whole(tmp_path, monkeypatch):
    simulate(hosts(), workload(job(1))).save(tmp_path / "out")
    before = contents(tmp_path)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(result_module, "schedule_table", interrupt)
    with pytest.raises(KeyboardInterrupt):
        simulate(hosts(), workload(job(2))).save(tmp_path / "out")
    assert contents(tmp_path) == before


def test_ctrl_c_while_files_are_replaced_waits_until_all_are(tmp_path, monkeypatch):
    replace = files.Path.replace

    def interrupted(draft, path):
        files.signal.raise_signal(files.signal.SIGINT)
        return replace(draft, path)

    monkeypatch.setattr(files.Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        files.write_files({tmp_path / "a": [b"1"], tmp_path / "b": [b"2"]})
    assert contents(tmp_path) == {"a": b"1", "b": b"2"}


def test_a_run_without_jobs_gives_empty_tables(tmp_path):
    result = simulate(hosts(), workload())
    result.save(tmp_path / "out")
    assert result.summary.carbon_grams == 0
    assert (
        tmp_path / "out_carbon_footprint.csv"
    ).read_text() == "time,energy,carbon_emission,event_type,ecarbon\n"


def test_several_workloads_run_together():
    jobs = simulate(hosts(), [workload(job(10, at=1)), workload(job(5))]).jobs
    assert jobs[["workload_name", "starting_time"]].to_numpy().tolist() == [["w1", 0], ["w0", 5]]
