import json
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from carbonplug.errors import InputError
from carbonplug.formats.logs.slurm_values import node_names
from carbonplug.formats.workloads import read_workload
from carbonplug.model.profiles import Logged
from carbonplug.model.workload import Request
from tests.logs import LOGS

MIB, GIB = 2**20, 2**30
SAMPLE = (LOGS / "sacct.txt").read_text()
ROW = {"JobID": "1", "Submit": "2024-05-16T10:00:00", "Elapsed": "01:00:00", "NCPUS": "4", "NNodes": "2"}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("sacct") / "log"

    def read(text, suffix="", **options):
        path.write_text(text)
        return read_workload(f"{path}{suffix}", **options)

    return read


def table(*rows):
    rows = [ROW | row for row in rows]
    names = list({name: None for row in rows for name in row})
    return "\n".join("|".join(cells) for cells in [names, *([row.get(n, "") for n in names] for row in rows)])


def essence(workload):
    return list(map(asdict, workload.jobs)), workload.profiles, workload.start, workload.skipped


def test_jobs_take_their_use_from_their_steps(read):
    log = read(SAMPLE)
    assert [
        (j.id, j.user, j.project, j.kind, j.submit_time, j.logged_start, j.walltime) for j in log.jobs
    ] == [
        ("101", "u1", "climate", "ocean", 0, 3600, 86400),
        ("102_1", "u2", "vision", "train", 39600, 41400, 14400),
        ("104", "u1", "vision", "plot", 50400, 50400, None),
    ]
    assert [(job.request, job.logged_hosts) for job in log.jobs[:2]] == [
        (Request(2, 16, 32 * GIB, one_per_host=True, partition="cpu"), ("cpu09", "cpu10")),
        (Request(1, 8, 32 * GIB, 2, partition="gpu"), ("gpu1",)),
    ]
    assert log.profiles == [
        Logged(14400, 24, peak_memory_bytes=16 * GIB),
        Logged(7200, 2, 1.5, 4 * GIB, 10 * GIB, return_code=3),
        Logged(3600),
    ]
    assert log.skipped == {"still waiting": 1, "cancelled before it started": 1}
    assert log.assumed == {"were still running, and end where the log does": 1}


@given(st.permutations(range(18)), st.sampled_from("|\t;☃^"), st.booleans(), st.booleans())
def test_order_separator_and_header_do_not_matter(read, order, separator, ended, headless):
    rows = [[line.split("|")[column] for column in order] for line in SAMPLE.splitlines()]
    text = "".join(separator.join(row) + separator * ended + "\n" for row in rows[headless:])
    assert essence(read(text, "#" + ",".join(rows[0]) if headless else "")) == essence(read(SAMPLE))


@pytest.mark.parametrize(
    ("memory", "each_node"),
    [("0n", 0), ("", 0), ("0?", 0), ("4000Mc", 8000 * MIB), ("3Gn", 3 * GIB), ("3G", 1536 * MIB)],
)
def test_requested_memory_of_four_cores_on_two_nodes(read, memory, each_node):
    assert read(table({"ReqMem": memory})).jobs[0].request.memory_bytes == each_node


def test_empty_elapsed_or_partition(read):
    dates = {"Start": "2024-05-16T10:00:00", "End": "2024-05-16T10:02:00"}
    log = read(table({"Elapsed": "", "Partition": "", **dates}, {"JobID": "2", "Elapsed": ""}))
    assert (log.profiles, log.jobs[0].request.partition, log.skipped) == (
        [Logged(120)],
        "",
        {"no run time": 1},
    )


def test_cpu_time_above_the_allocation_is_a_full_load_and_is_counted(read):
    log = read(table({"TotalCPU": "09:00:00"}))
    assert (log.profiles[0].busy_cores, list(log.assumed.values())) == (4, [1])


@pytest.mark.parametrize("limit", ["Partition_Limit", "UNLIMITED"])
def test_cancelled_job_without_a_limit_runs_for_its_logged_time(read, limit):
    log = read(table({"Timelimit": limit, "TimelimitRaw": limit, "State": "CANCELLED by 1001"}))
    assert (log.jobs[0].walltime, log.profiles) == (None, [Logged(3600, return_code=1)])


def test_uneven_jobs(read):
    log = read(
        table({"NCPUS": "5", "ReqMem": "5G"}, {"JobID": "2", "AllocTRES": "cpu=5,node=2,gres/gpu:a=3"})
    )
    assert [job.request for job in log.jobs] == [Request(5, 1, GIB), Request(2, 3, 0, 2, one_per_host=True)]
    assert log.profiles[1] == Logged(3600, 5, 3)


def test_memory_of_a_step_counts_all_its_tasks(read):
    log = read(
        table(
            {},
            {"JobID": "1.0", "MaxRSS": "2M", "NTasks": "4"},
            {"JobID": "1.1", "MaxRSS": "5M", "NTasks": "1"},
        )
    )
    assert log.profiles[0].peak_memory_bytes == 8 * MIB


def test_requeued_jobs_are_kept_and_overlapping_exports_count_once(read):
    first, again = {"Start": "2024-05-16T10:00:00"}, {"Start": "2024-05-16T12:00:00"}
    step = {"JobID": "1.batch", "MaxRSS": "1M", "NTasks": "1"}
    log = read(table(first | {"Elapsed": "10:00"}, first, again, step, step | {"JobID": "7.batch"}))
    assert [job.id for job in log.jobs] == ["1", "1.2"]
    assert log.profiles == [Logged(3600), Logged(3600, peak_memory_bytes=MIB)]
    assert log.skipped == {"repeats another row": 1, "step without its job": 1}


@pytest.mark.parametrize("name", ["a|b|", '"open', "5'' \"x\" y"])
def test_job_name_may_hold_the_separator_or_a_quote(read, name):
    log = read(table({"JobName": name, "User": "u1"}, {"JobID": "2", "JobName": "x", "User": "u2"}))
    assert [(job.kind, job.user) for job in log.jobs] == [(name, "u1"), ("x", "u2")]


def test_hour_that_repeats_in_autumn(read):
    """Berlin's clocks went from 03:00 back to 02:00 at 01:00 UTC."""
    rows = [
        ("01:30", "02:30", "02:30", "01:00:00"),
        ("01:40", "02:30", "03:30", "01:00:00"),
        ("02:50", "02:10", "02:20", "10:00"),
        ("02:15", "02:40", "02:50", "10:00"),
        ("02:45", "03:00", "03:10", "10:00"),
    ]
    text = table(
        *(
            {"JobID": str(n), "Elapsed": row[3]}
            | {k: f"2024-10-27T{t}:00" for k, t in zip(("Submit", "Start", "End"), row, strict=False)}
            for n, row in enumerate(rows)
        )
    )
    log = read(text, timezone="Europe/Berlin")
    assert log.start == datetime(2024, 10, 26, 23, 30, tzinfo=UTC)
    minutes = [(job.submit_time / 60, job.logged_start / 60) for job in log.jobs]
    assert (minutes, log.assumed) == ([(0, 60), (10, 120), (80, 100), (105, 130), (135, 150)], {})


def test_change_of_clocks_in_the_wrong_zone_is_noticed(read):
    text = table(
        {"Submit": "2024-03-31T01:30:00", "Start": "2024-03-31T01:30:00", "End": "2024-03-31T03:30:00"}
    )
    assert not read(text, timezone="Europe/Berlin").assumed
    assert "give --timezone" in next(iter(read(text).assumed))


def test_unix_times_need_no_zone(read):
    log = read(table({"Submit": "1715853600", "Start": "1715853660"}), timezone="Asia/Tokyo")
    assert (log.start.isoformat(), log.jobs[0].logged_start) == ("2024-05-16T19:00:00+09:00", 60)


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        (SAMPLE.partition("\n")[2], "", "no header.*log#JobID,User"),
        (SAMPLE.partition("\n")[2], "#JobID,Submit,Elapsed,NCPUS", "18 cells, but 4 columns"),
        ("JobID|Elapsed|NCPUS\n1|10:00|2", "", "no column Submit.*sacct --parsable2"),
        (table({}, {"Elapsed": "soon"}), "", 'log:3: Elapsed is "soon"'),
        (table({"NCPUS": "-4"}), "", 'log:2: NCPUS is "-4"'),
        (table({"AllocTRES": "cpu=inf"}), "", "log:2: AllocTRES"),
        (table({"NodeList": "n[1-999999999]"}), "", "up to 100,000 nodes"),
        ("JobID  User  Submit  Elapsed  NCPUS\n1.0    2024-05-16T10:00:00  10:00  2", "", "--parsable2"),
        (
            '{"meta": {"Slurm": {}}, "jobs": [{"job_id": 1, "time": {"start": "x"}}]}',
            "",
            r"jobs\[0\].time.start",
        ),
        ('{"meta": {"Slurm": {}}, "jobs": []}', "", "no job that can run"),
    ],
    ids=range(10),
)
def test_faults_name_their_place_and_mend(read, text, suffix, message):
    with pytest.raises(InputError, match=message):
        read(text, suffix)


def test_node_lists():
    assert node_names("a[08-10,7],b,r[1-2]n[0-1]") == (
        "a08",
        "a09",
        "a10",
        "a7",
        "b",
        "r1n0",
        "r1n1",
        "r2n0",
        "r2n1",
    )


@pytest.mark.parametrize("box", [lambda n: n, lambda n: {"set": True, "infinite": False, "number": n}])
def test_json_gives_the_same_job_as_the_table(read, box):
    def tres(**counts):
        return [
            {"type": "gres", "name": name, "count": n}
            if "gpu" in name
            else {"type": name, "name": "", "count": n}
            for name, n in counts.items()
        ]

    used = tres(mem=4 * GIB, gpuutil=150, gpumem=10 * GIB)
    job = {
        "job_id": 110,
        "user": "u2",
        "account": "vision",
        "name": "train",
        "partition": "gpu",
        "nodes": "gpu1",
        "array": {"job_id": 102, "task_id": box(1)},
        "state": {"current": ["FAILED"]},
        "exit_code": {"return_code": box(3)},
        "time": {"submission": 1715932800, "start": 1715934600, "elapsed": 7200, "limit": box(240)},
        "tres": {"allocated": tres(cpu=8, mem=32768, node=1, gpu=2, energy=-2)},
        "steps": [{"time": {"total": {"seconds": 14400}}, "tres": {"requested": {"total": used}}}],
    }
    lines = SAMPLE.splitlines()
    assert essence(read(json.dumps({"jobs": [job]}))) == essence(read("\n".join([lines[0], *lines[4:6]])))


def test_exports_with_a_bom_can_be_joined(read):
    assert len(read(f"\ufeff{table({})}\n\ufeff{table({'JobID': '2'})}").jobs) == 2


def test_the_same_id_and_times_of_another_user_are_another_job(read):
    assert len(read(table({"User": "a"}, {"User": "b"}, {"User": "b"})).jobs) == 2


@pytest.mark.parametrize(
    ("row", "message"),
    [({"ElapsedRaw": "9.540"}, "may mark thousands"), ({"Submit": "45457.4166666667"}, "day number")],
)
def test_what_a_spreadsheet_makes_of_seconds_and_dates_is_refused(read, row, message):
    with pytest.raises(InputError, match=message):
        read(table(row))


def test_a_state_with_a_stray_mark_is_still_that_state(read):
    log = read(table({"State": "Completed."}, {"JobID": "2", "State": "OUT_OF_MEMORY"}))
    assert [profile.return_code for profile in log.profiles] == [0, 1]
