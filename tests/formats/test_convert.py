import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import asdict

from carbonplug.errors import InputError
from carbonplug.formats.batsim.convert import to_batsim
from carbonplug.formats.workloads import read_workload
from carbonplug.model.platform import HostType, Platform
from tests.logs import LOGS

HEADER = "; UnixStartTime: 1000000000\n; TimeZoneString: Europe/Paris\n"


def hosts(count, cores=1, **fields):
    return Platform({HostType(speeds=(2e9,), cores=cores, **fields): [f"n{n}" for n in range(count)]})


def row(number=1, submit=0, run=100, processors=2, cpu=-1, asked=200, memory=-1):
    return f"{number} {submit} 5 {run} {processors} {cpu} -1 -1 {asked} {memory} 1 3 4 -1 -1 -1 -1 -1\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("convert") / "workload"

    def read(text):
        path.write_text(text)
        return read_workload(path)

    return read


def test_batsim_gets_the_logged_time_as_flops(read):
    data, losses = to_batsim(read(row()), hosts(4))
    document = json.loads(data)
    (job,) = document["jobs"]
    profile = document["profiles"][job["profile"]]
    assert (document["nb_res"], job["res"], job["walltime"], job["user"], losses) == (4, 2, 200, "3", [])
    assert (profile["type"], profile["cpu"], profile["com"]) == ("parallel_homogeneous", 100 * 2e9, 0)


def test_walltime_is_raised_past_the_run_time_on_the_slowest_host(read):
    platform = Platform({HostType(speeds=(3e9,)): ["fast"], HostType(speeds=(1e9,)): ["slow"]})
    assert json.loads(to_batsim(read(row()), platform).data)["jobs"][0]["walltime"] == 301


def test_cores_become_whole_hosts(read):
    assert json.loads(to_batsim(read(row(processors=9)), hosts(4, cores=4)).data)["jobs"][0]["res"] == 3


@pytest.mark.parametrize(
    ("log", "platform", "loss"),
    [
        (row(asked=100), hosts(2), "Walltimes raised: 1."),
        (row(asked=-1), hosts(2), "Jobs without a requested time: 1."),
        (row(), hosts(2, cores=4), "Jobs that ask for cores of multi-core hosts: 1."),
        (row(cpu=50), hosts(2), "Jobs that left their cores partly idle: 1."),
        (row(memory=1), hosts(2, memory_bytes=4096), "Jobs that ask for memory"),
        (row(), hosts(1), "Jobs that can never fit this platform: 1."),
        (row(9) + row(10), hosts(2), "Jobs that Batsim submits before an earlier row"),
        (row() + row(2, run=0), hosts(2), "Rows left out (no run time): 1."),
    ],
    ids=range(8),
)
def test_each_difference_is_named(read, log, platform, loss):
    (named,) = to_batsim(read(log), platform).losses
    assert named.startswith(loss)


def test_batsim_workload_is_not_converted_again(read):
    job = {"id": 1, "subtime": 0, "res": 1, "profile": "p"}
    workload = read(json.dumps({"jobs": [job], "profiles": {"p": {"type": "delay", "delay": 1}}}))
    with pytest.raises(InputError, match="Batsim workload already"):
        to_batsim(workload, hosts(1))


def essence(workload):
    return (
        [asdict(job) | {"extra": None} for job in workload.jobs],
        [asdict(run) | {"name": ""} for run in workload.profiles],
        (
            workload.start,
            workload.start.tzinfo,
            workload.logged_span_seconds,
            workload.skipped,
            workload.assumed,
        ),
    )


rows = st.builds(
    row,
    number=st.integers(1, 12),
    submit=st.integers(5, 8),
    run=st.integers(0, 300),
    processors=st.integers(1, 20),
    cpu=st.integers(-1, 300),
    asked=st.integers(-1, 300),
    memory=st.integers(-1, 5),
)


@given(st.lists(rows), st.integers(1, 4))
def test_converted_file_reads_back_as_the_log(read, lines, cores):
    log = read(HEADER + row(submit=6) + "".join(lines))
    assert essence(read(to_batsim(log, hosts(4, cores)).data.decode())) == essence(log)


@pytest.mark.parametrize("name", ["sacct.txt", "condor_history.txt"])
def test_all_that_a_site_logs_survives_conversion(read, name):
    log = read_workload(LOGS / name, timezone="Europe/Berlin")
    assert essence(read(to_batsim(log, hosts(4, 64)).data.decode())) == essence(log)


def test_stored_file_of_version_one_opens():
    workload = read_workload(LOGS / "converted_v1.json")
    assert essence(workload) == essence(read_workload(LOGS / "sacct.txt", timezone="Europe/Berlin"))
