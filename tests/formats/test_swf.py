import pytest

from carbonplug import simulate
from carbonplug.errors import InputError
from carbonplug.formats.workloads import read_workload
from carbonplug.model.profiles import Logged
from carbonplug.model.workload import Request
from tests.support import hosts

FIELDS = "number submit wait run allocated cpu used_memory requested asked memory status user group rest"
ROW = dict.fromkeys(FIELDS.split(), -1)
ROW.update(number=1, submit=0, run=100, allocated=4, status=1, rest="-1 -1 7 -1 -1")


def row(**fields):
    return " ".join(map(str, {**ROW, **fields}.values()))


@pytest.fixture
def read(tmp_path):
    def read(*lines, **options):
        (tmp_path / "log.swf").write_text("\n".join(lines))
        return read_workload(tmp_path / "log.swf", **options)

    return read


def test_job_asks_for_cores_and_is_not_killed_at_its_request(read):
    workload = read(row(number=7, requested=3, asked=60, memory=2048, user=5, group=0))
    (job,) = workload.jobs
    assert (job.id, job.walltime, job.killed_at_walltime) == ("7", 60, False)
    assert (job.user, job.project, job.request) == ("5", "0", Request(4, cores=1, memory_bytes=2 * 1024**2))
    assert workload.profiles == [Logged(100)]


def test_unknown_fields(read):
    (job,) = read(row(allocated=-1, requested=3, used_memory=1)).jobs
    assert (job.request, job.walltime, job.user) == (Request(3, 1, 1024), None, "")


@pytest.mark.parametrize(("cpu", "busy"), [(25, 1), (12.5, 0.5), (100, 4), (400, 4), (0, None)])
def test_cpu_time_gives_the_busy_cores_of_four(read, cpu, busy):
    assert read(row(cpu=cpu)).profiles == [Logged(100, busy)]


def test_log_starts_at_second_zero_and_keeps_its_order_among_equal_times(read):
    workload = read(row(number=9, submit=70, wait=500), row(number=10, submit=70), row(number=2, submit=50))
    assert [(job.id, job.submit_time) for job in workload.jobs] == [("2", 0), ("9", 20), ("10", 20)]
    assert workload.logged_span_seconds == 20 + 500 + 100


@pytest.mark.parametrize(
    ("header", "timezone", "start"),
    [
        ("; TimeZone: 3600\n; TimeZoneString: Asia/Tokyo", None, "1970-01-02T09:01:00+09:00"),
        ("; TimeZone: 3600", None, "1970-01-02T01:01:00+01:00"),
        ("; TimeZoneString: Asia/Tokyo", "America/New_York", "1970-01-02T09:01:00+09:00"),
        ("", None, "1970-01-02T00:01:00+00:00"),
    ],
)
def test_start_is_the_date_of_the_first_submission(read, header, timezone, start):
    assert (
        read("; UnixStartTime: 86400", header, row(submit=60), timezone=timezone).start.isoformat() == start
    )


def test_rows_that_cannot_run_are_counted_once_each(read):
    workload = read(
        row(),
        row(status=2),
        row(number=2, run=0),
        row(number=3, run=-1, allocated=-1),
        row(number=4, allocated=0),
        row(number=5, submit=-1),
    )
    assert (len(workload.jobs), workload.start) == (1, None)
    assert workload.skipped == {
        "part of a job that another row sums up": 1,
        "no run time": 2,
        "no processors": 1,
        "no submit time": 1,
    }


def test_repeated_job_numbers_are_told_apart(read):
    assert [job.id for job in read(row(), row(), row()).jobs] == ["1", "1.2", "1.3"]


def test_extra_fields_comments_and_blank_lines_are_passed_over(read):
    workload = read("\ufeff; é", row() + " gpu 3", "", "; a pause", row(number=2, run=1.5) + " ; late\r", "")
    assert workload.profiles == [Logged(100), Logged(1.5)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (row(rest="-1"), "has 14 of the 18 fields"),
        (row(run="nan"), 'the run time is "nan"'),
        (row(run="1,5"), 'the run time is "1,5"'),
        (row(submit="1e300"), 'the submit time is "1e300"'),
        (row(submit="9" * 30), "the submit time is"),
    ],
)
def test_faulty_row_is_named_by_its_line(read, line, message):
    with pytest.raises(InputError, match=f"log.swf:4: {message}"):
        read("; header", row(), "", line)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["; header"], "only .* comments"),
        ([row(run=-1)], "no job that can run: 1 with no run time"),
        (["; UnixStartTime: May", row()], "no valid date"),
        (
            ["; UnixStartTime: 1", "; TimeZoneString: Mars/Base", row()],
            "log.swf: TimeZoneString: .*Mars/Base",
        ),
    ],
)
def test_unusable_log_is_refused(read, lines, message):
    with pytest.raises(InputError, match=message):
        read(*lines)


@pytest.mark.parametrize(
    ("name", "rows", "start"),
    [
        ("KTH-SP2-1996", 28_489, "1996-09-23 14:00:31+02:00"),
        ("NASA-iPSC-1993-3.1-cln", 18_239, "1993-10-01 00:00:03-07:00"),
        ("RICC-2010-2", 447_794, "2010-05-01 00:04:55+09:00"),
        ("CEA-Curie-sample", 29_998, "None"),
    ],
)
def test_archive_logs_load(shared, name, rows, start):
    workload = read_workload(shared / f"data/clusters/swf/{name}.swf.gz")
    assert (len(workload.jobs) + workload.skipped.total(), str(workload.start)) == (rows, start)


def test_logged_wait_memory_executable_and_failure(read):
    workload = read(
        row(submit=50), row(number=2, submit=60, wait=7, used_memory=3, status=0, rest="12 -1 7 -1 -1")
    )
    assert [(job.logged_start, job.kind) for job in workload.jobs] == [(None, ""), (17, "12")]
    assert workload.profiles[1] == Logged(100, peak_memory_bytes=4 * 3 * 1024, return_code=1)


def test_a_log_keeps_its_time_of_day_on_a_grid_elsewhere(tmp_path):
    log = tmp_path / "log.swf"
    log.write_text(
        "; UnixStartTime: 0\n; TimeZoneString: Asia/Tokyo\n1 0 0 5 1 -1 -1 1 9 -1 1 1 1 1 1 1 1 1\n"
    )
    series = {f"2024-01-{day:02}": 100 for day in range(1, 9)}
    summary = simulate(hosts(), log, intensity=series, timezone="America/New_York").summary
    assert summary.start == "2024-01-04T09:00:00-05:00"  # a Thursday at nine, as it was in Tokyo


def test_a_run_time_too_small_to_divide_by_does_not_overflow(read):
    workload = read("1 0 0 1e-320 2 50 -1 2 9 -1 1 1 1 1 1 1 1 1", row(submit=5))
    assert all(profile.busy_cores is None or profile.busy_cores <= 2 for profile in workload.profiles)


@pytest.mark.parametrize("starts", [(1_700_000_000, 1_700_086_400), (1_700_086_400, 1_700_000_000)])
def test_joined_logs_keep_their_own_dates(read, starts):
    log = read(*(line for start in starts for line in (f"; UnixStartTime: {start} ", row(submit=60))))
    assert [job.submit_time for job in log.jobs] == [0, 86400]
    assert log.start.timestamp() == 1_700_000_060


def test_an_endless_start_time_does_not_overflow(read):
    with pytest.raises(InputError, match="no valid date"):
        read(f"; UnixStartTime: {'9' * 400}", row(), "; UnixStartTime: 5", row(number=2))


def test_a_job_that_two_joined_logs_hold_runs_once(read):
    log = read("; UnixStartTime: 1700000000", row(submit=60), "; UnixStartTime: 1700000060", row(submit=0))
    assert (len(log.jobs), log.skipped) == (1, {"repeats another row": 1})
