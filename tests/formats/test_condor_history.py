"""The table and the JSON samples are what condor_history printed from the ads in condor_long.txt."""

import json

import pytest
from msgspec.structs import asdict

from carbonplug.errors import InputError
from carbonplug.formats.workloads import read_workload
from carbonplug.model.profiles import Logged
from carbonplug.model.workload import Request
from tests.logs import LOGS

MIB = 2**20
AD = {"ClusterId": 1, "ProcId": 0, "QDate": 1715900000, "RemoteWallClockTime": 100, "RequestCpus": 2}


@pytest.fixture
def read(tmp_path):
    def read(*ads, suffix=""):
        lines = [
            ad if isinstance(ad, str) else json.dumps(AD | {"ProcId": n} | ad) for n, ad in enumerate(ads)
        ]
        (tmp_path / "log").write_text("\n".join(lines))
        return read_workload(f"{tmp_path / 'log'}{suffix}")

    return read


@pytest.mark.parametrize("name", ["long.txt", "history.txt", "history.json", "history.jsonl"])
def test_every_form_gives_the_same_jobs(name):
    log = read_workload(LOGS / f"condor_{name}")
    assert [(j.id, j.user, j.project, j.light, j.max_wait, j.kind) for j in log.jobs] == [
        ("12.0", "u1", 'dark "matter", 2', 2, 86400, "/home/u1/my runs/fit.sh"),
        ("13.10", "u2", "physics", None, None, "/bin/scan"),
    ]
    assert [(j.request, j.submit_time, j.logged_start, j.logged_hosts) for j in log.jobs] == [
        (Request(1, 4, 8192 * MIB, 1), 0, 600, ("wn01.example.org",)),
        (Request(1, 1, 100 * MIB), 100, 200, ()),
    ]
    assert log.profiles == [
        Logged(3600, 2, 0.25, 245 * MIB),
        Logged(1500, 0.5, None, 100 * MIB, return_code=2),
    ]
    assert log.skipped == {"removed before it started": 1, "ran on the access point or on a grid": 1}


def test_table_without_a_header(read):
    header, _, rows = (LOGS / "condor_history.txt").read_text().partition("\n")
    with pytest.raises(InputError, match="no header"):
        read(rows)
    expected = read_workload(LOGS / "condor_history.txt")
    assert list(map(asdict, read(rows, suffix=f"#{header}").jobs)) == list(map(asdict, expected.jobs))


def test_ads_that_htcondors_own_library_prints(read):
    classad = pytest.importorskip("classad2")
    ad = classad.ClassAd(
        AD | {"CarbonplugProject": 'a "b" = c\\d é', "RemoteUserCpu": 1.5e-7, "JobStatus": 4}
    )
    for text in (ad.printOld(), ad.printJson()):
        log = read(text)
        assert (log.jobs[0].project, log.profiles[0].busy_cores) == (
            ad["CarbonplugProject"],
            pytest.approx(1.5e-9),
        )


def test_one_users_slip_does_not_spoil_the_log(read):
    log = read(
        {"CarbonplugLight": 7, "CarbonplugMaxWait": -1},
        {"CarbonplugLight": "Green", "carbonplugmaxwait": "2h"},
    )
    assert [(job.light, job.max_wait) for job in log.jobs] == [(None, None), (2, 7200)]
    assert list(log.assumed.values()) == [1, 1]


def test_no_cpu_time_means_idle_only_if_the_job_completed(read):
    log = read({"RemoteUserCpu": 0, "JobStatus": 4}, {"RemoteUserCpu": 0, "JobStatus": 3})
    assert log.profiles == [Logged(100, 0), Logged(100, return_code=1)]


def test_signal_gpu_memory_and_provisioned_memory(read):
    expression = {"RequestMemory": "/Expr(A + 1)/", "MemoryProvisioned": 3, "MaxRuntime": 60}
    log = read({"ExitBySignal": True, "ExitSignal": 9, "RequestGPUs": 2, "GPUsMinMemory": 5, **expression})
    assert (log.jobs[0].request, log.jobs[0].walltime) == (Request(1, 2, 3 * MIB, 2, 10 * MIB), 60)
    assert log.profiles[0].return_code == 137


def test_lines_that_end_in_a_carriage_return(read):
    assert len(read((LOGS / "condor_history.jsonl").read_text().replace("\n", "\r")).jobs) == 2


def test_attribute_that_only_late_ads_have(read):
    assert [job.light for job in read(*[{}] * 2500, {"CarbonplugLight": 1}).jobs[-2:]] == [None, 1]


@pytest.mark.parametrize(
    ("ads", "message"),
    [
        ([{}, {"RequestMemory": -5}], 'ad 2: RequestMemory is "-5"'),
        ([{"RequestCpus": 10**400}], "RequestCpus|JSON"),
        ([{}, '{"QDate": 1,'], "log:2: is not valid JSON"),
        (['[{"QDate": 1}, 5]'], "an ad"),
        (["```json", {}, "```"], "code fence"),
        (["[", "]"], "no job with QDate"),
        (["QDate = 1", "QDate = 2"], "log:2: sets QDate again"),
        (["QDate RemoteWallClockTime Cmd", "1715900000 10 my job"], "log:2: .*-af:th"),
        ([" ID  OWNER   SUBMITTED  RUN_TIME", "1.0 u1 11/14 22:13 0+00:01:40"], "summary"),
    ],
    ids=range(9),
)
def test_faults_name_their_place_and_mend(read, ads, message):
    with pytest.raises(InputError, match=message):
        read(*ads)


def test_two_access_points_may_give_out_the_same_id(read):
    assert len(read({"ProcId": 0, "Owner": "a"}, {"ProcId": 0, "Owner": "b"}).jobs) == 2


def test_json_dumps_can_be_joined(read):
    assert len(read(*(json.dumps([AD | {"ProcId": number}], indent=1) for number in range(2))).jobs) == 2


def test_a_point_that_may_mark_thousands_of_seconds_is_refused_in_a_table(read):
    with pytest.raises(InputError, match="may mark thousands"):
        read("QDate\tRemoteWallClockTime\n1715900000\t9.540")
    assert read({"RemoteWallClockTime": 9.541}).profiles[0].seconds == 9.541
