from datetime import timedelta

import pandas as pd
import pytest

from carbonplug import InputError, compare, platform_xml, simulate
from carbonplug.model.workload import Request
from tests.support import HOUR, host_type, hosts, job, logged, workload

HEADER = "JobID|Submit|ElapsedRaw|NCPUS\n"


def test_rejections_are_counted_by_cause_and_qualify_a_comparison():
    kind = host_type(cores=4, memory_bytes=100, partitions=frozenset({"batch"}))
    requests = [
        Request(1, 1),
        Request(1, 8),
        Request(1, 1, 101),
        Request(1, 1, gpus=1),
        Request(1, 1, partition="old"),
    ]
    jobs = workload(*(logged(10, request=request) for request in requests))
    assert simulate(hosts(1, kind), jobs).summary.rejected_by_reason == {
        "the partition is unknown or too small": 1,
        "too few GPUs, or too little GPU memory": 1,
        "too few cores": 1,
        "too little memory": 1,
    }
    assert "4 of 5 jobs are rejected" in repr(compare(hosts(1, kind), jobs, ["fcfs", "easy"], bound=False))


@pytest.mark.parametrize(("gap", "noted"), [(30 * 24 * HOUR, True), (HOUR, False)])
def test_a_straggler_long_before_the_other_jobs_is_pointed_out(gap, noted):
    jobs = workload(job(1), *(job(1, at=gap + number) for number in range(99)))
    assert ("first 30.0 d: 1 of 100" in "".join(simulate(hosts(), jobs).summary.notes)) == noted


def test_placeholders_are_named_until_they_are_replaced(tmp_path):
    path = tmp_path / "site.xml"
    path.write_text(platform_xml(2))
    (note,) = simulate(path, workload(job(1))).summary.notes
    assert "wattage_per_state=95:95:190, carbon_intensity=300." in note
    path.write_text(platform_xml(2).replace('"95:95:190,', '"80:80:300,'))
    assert not simulate(path, workload(job(1)), intensity=300).summary.notes


def test_a_made_up_idle_draw_is_named_beside_a_given_busy_one(tmp_path):
    (tmp_path / "site.xml").write_text(platform_xml(2, busy_watts=500))
    (note,) = simulate(tmp_path / "site.xml", workload(job(1)), intensity=50).summary.notes
    assert "wattage_per_state=95:95:500." in note


def test_a_property_that_is_nearly_known_is_pointed_out():
    notes = simulate(
        hosts(properties={"PUE": "1.4", "mem": "4", "rack": "7"}), workload(job(1))
    ).summary.notes
    assert [note.split('"')[1::2] for note in notes] == [["PUE", "pue"], ["mem", "memory"]]


def test_monthly_exports_run_in_sequence_and_a_job_in_both_runs_once(tmp_path):
    (tmp_path / "may").write_text(HEADER + "1|2024-05-30T00:00:00|60|1\n2|2024-05-31T00:00:00|99|1\n")
    (tmp_path / "june").write_text(HEADER + "2|2024-05-31T00:00:00|500|1\n3|2024-06-02T00:00:00|60|1\n")
    result = simulate(hosts(), [tmp_path / "june", tmp_path / "may"])
    assert result.jobs.submission_time.tolist() == [0, 24 * HOUR, 72 * HOUR]
    assert result.jobs.execution_time.tolist() == [60, 500, 60]
    assert (result.summary.start, result.summary.jobs_skipped) == ("2024-05-30T00:00:00+00:00", 1)


def test_logs_of_different_years_start_together(tmp_path):
    for year in (2020, 2024):
        (tmp_path / str(year)).write_text(HEADER + f"1|{year}-05-30T00:00:00|60|1\n")
    result = simulate(hosts(2), [tmp_path / "2020", tmp_path / "2024"])
    assert result.summary.makespan_seconds == 60
    assert "different periods" in result.summary.notes[0]


def test_a_series_without_times_is_refused():
    with pytest.raises(InputError, match="set_index"):
        simulate(hosts(), workload(job(1)), intensity=pd.Series([100.0, 200.0]))


def test_a_duration_may_be_a_timedelta():
    assert simulate(hosts(), workload(), until=timedelta(hours=2)).summary.span_seconds == 2 * HOUR
